"""`frames:PORT`: firmware that sends our checked frames."""

from spectredge.live.options import Options
from spectredge_bridge.drivers.stream import Stream
from spectredge_bridge.port import SerialPort
from spectredge_bridge.wire.frames import FrameParser


class Frames(Stream):
    def __init__(self, port: SerialPort) -> None:
        super().__init__(port)
        self.parser = FrameParser(self.faults)


def create(target: str, options: Options) -> Frames:
    return Frames(SerialPort.from_url(target, options))
