"""Packets of the Amptek DP5 family, after the DP5 Programmer's Guide, revision B1, section 4."""

import struct
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from spectredge.arrays import Array

SYNC = b"\xf5\xfa"
CHANNELS = (256, 512, 1024, 2048, 4096, 8192)
FULL_CHANNEL = (1 << 24) - 1
STATUS_SIZE = 64
OVERHEAD = 8
LONGEST = 32767 + OVERHEAD
MCA8000D = 3
# Answers, as PID1 × 256 + PID2.
STATUS_ANSWER, SPECTRUM_ANSWER, ACKNOWLEDGEMENT = 0x8001, 0x8100, 0xFF00


class Request(IntEnum):
    """All that the bridge can ask. Writing flash (20 02) and firmware (30) is left out on purpose."""

    STATUS = 0x0101
    SPECTRUM_AND_STATUS = 0x0203
    CONFIGURE_UNSAVED = 0x2004
    CLEAR = 0xF001
    ENABLE = 0xF002
    DISABLE = 0xF003


class Ack(IntEnum):
    OK = 0x00
    WRONG_SYNC = 0x01
    UNKNOWN_REQUEST = 0x02
    WRONG_LENGTH = 0x03
    WRONG_CHECKSUM = 0x04
    BAD_PARAMETER = 0x05
    UNKNOWN_COMMAND = 0x07
    FPGA_NOT_INITIALISED = 0x08
    OK_ANOTHER_HOST_ASKS = 0x0C
    BUSY_WITH_ANOTHER_INTERFACE = 0x0D


@dataclass(frozen=True)
class Packet:
    kind: int
    payload: bytes = b""

    def encode(self) -> bytes:
        body = SYNC + struct.pack(">HH", self.kind, len(self.payload)) + self.payload
        return body + _checksum(body)


def find_packet(received: bytes | bytearray) -> Packet | None:
    """The first whole packet with a good checksum, wherever in `received` it starts."""
    start = received.find(SYNC)
    while 0 <= start <= len(received) - OVERHEAD:
        kind, size = struct.unpack_from(">HH", received, start + 2)
        end = start + 6 + size
        if end + 2 <= len(received) and received[end : end + 2] == _checksum(received[start:end]):
            return Packet(kind, bytes(received[start + 6 : end]))
        start = received.find(SYNC, start + 1)
    return None


def _checksum(body: bytes | bytearray) -> bytes:
    return (-int(np.frombuffer(body, np.uint8).sum()) & 0xFFFF).to_bytes(2, "big")


# Guide 4.2.1. The high voltage and the detector's temperature are big-endian, unlike the rest.
_STATUS = struct.Struct("<II4xIIIBxI2s2sbBBBxB24x")


@dataclass(frozen=True)
class Status:
    fast_counts: int = 0
    slow_counts: int = 0
    accumulation_s: float = 0.0
    live_s: float = 0.0
    """Only the MCA8000D reports it."""
    real_s: float = 0.0
    firmware: tuple[int, int] = (6, 9)
    serial: int = 0
    high_voltage_v: float = 0.0
    detector_k: float = 0.0
    board_c: int = 0
    counting: bool = False
    rebooted: bool = False
    device: int = 0

    @classmethod
    def decode(cls, block: bytes) -> "Status":
        fast, slow, accumulated, live, real, firmware, serial, *rest = _STATUS.unpack(block)
        voltage, cold, board, state, events, _, device = rest
        preset_reached = state & (0xD0 if device == MCA8000D else 0x90)
        return cls(
            fast_counts=fast,
            slow_counts=slow,
            accumulation_s=((accumulated & 0xFF) + 100 * (accumulated >> 8)) / 1000,
            live_s=live / 1000,
            real_s=real / 1000,
            firmware=divmod(firmware, 16),
            serial=serial,
            high_voltage_v=int.from_bytes(voltage, "big", signed=True) / 2,
            detector_k=(int.from_bytes(cold, "big") & 0xFFF) / 10,
            board_c=board,
            counting=bool(state & 0x20 and not preset_reached),
            rebooted=bool(events & 0x20),
            device=device,
        )

    def encode(self) -> bytes:
        tenths, milliseconds = divmod(round(1000 * self.accumulation_s), 100)
        return _STATUS.pack(
            *(self.fast_counts, self.slow_counts, tenths << 8 | milliseconds),
            *(round(1000 * self.live_s), round(1000 * self.real_s)),
            *(16 * self.firmware[0] + self.firmware[1], self.serial),
            round(2 * self.high_voltage_v).to_bytes(2, "big", signed=True),
            round(10 * self.detector_k).to_bytes(2, "big"),
            *(self.board_c, 0x02 | 0x20 * self.counting, 0x20 * self.rebooted, 0, self.device),
        )

    @property
    def exposure_s(self) -> float:
        """The clock that the preset runs on."""
        return self.live_s if self.device == MCA8000D else self.accumulation_s

    @property
    def dead_time(self) -> float:
        """The share of events that were lost."""
        kept, seen = (
            (self.live_s, self.real_s) if self.device == MCA8000D else (self.slow_counts, self.fast_counts)
        )
        return max(1 - kept / seen, 0.0) if seen else 0.0


def spectrum_kind(channels: int) -> int:
    return SPECTRUM_ANSWER + 2 * (CHANNELS.index(channels) + 1)


def spectrum_size(channels: int) -> int:
    return 3 * channels + STATUS_SIZE


def encode_spectrum(counts: Array, status: Status) -> Packet:
    three_bytes = counts.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    return Packet(spectrum_kind(len(counts)), three_bytes.tobytes() + status.encode())


def decode_spectrum(payload: bytes) -> tuple[Array, Status]:
    three_bytes = np.frombuffer(payload[:-STATUS_SIZE], np.uint8).reshape(-1, 3)
    return three_bytes @ np.array([1, 1 << 8, 1 << 16], np.uint32), Status.decode(payload[-STATUS_SIZE:])
