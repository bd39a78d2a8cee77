"""Ask, and get an undamaged answer.

Waiting is written as generators that yield at least every 50 ms, so that the driver can hand control
back in the middle of a long transfer or exposure.
"""

import time
from collections import Counter
from collections.abc import Generator
from typing import TypeVar

from spectredge.errors import InputError
from spectredge_bridge.drivers.amptek.transports import Transport
from spectredge_bridge.wire import amptek as wire
from spectredge_bridge.wire.amptek import Ack, Packet, Request

T = TypeVar("T")
Waiting = Generator[None, None, T]

TICK_S = 0.05
ANSWER_S = 1.0
# The device drops a request after a pause of 100 ms; an answer that pauses for longer has ended.
_PAUSE_S = 0.2
_ATTEMPTS, _UNANSWERED_ATTEMPTS = 6, 2
_ACKS = {wire.ACKNOWLEDGEMENT + Ack.OK: 0, wire.ACKNOWLEDGEMENT + Ack.OK_ANOTHER_HOST_ASKS: 0}
_ANSWER_SIZES = {
    Request.STATUS: {wire.STATUS_ANSWER: wire.STATUS_SIZE},
    Request.SPECTRUM_AND_STATUS: {wire.spectrum_kind(n): wire.spectrum_size(n) for n in wire.CHANNELS},
}


class Dialogue:
    def __init__(self, transport: Transport, faults: Counter[str]) -> None:
        self._transport, self._faults = transport, faults

    def ask(self, request: Request, text: str = "") -> Waiting[bytes]:
        """The answer's payload. Every `Request` is harmless to repeat, so a spoilt exchange is made again."""
        unanswered = 0
        for _ in range(_ATTEMPTS):
            self._transport.drain()
            self._transport.send(Packet(request, text.encode()).encode())
            received = bytearray()
            answer = yield from self._listen(received)
            if answer and _ANSWER_SIZES.get(request, _ACKS).get(answer.kind) == len(answer.payload):
                return answer.payload
            if answer:
                _raise_if_refused(request, answer)
            self._faults["damaged" if received else "unanswered"] += 1
            unanswered += not received
            if unanswered == _UNANSWERED_ATTEMPTS:
                raise OSError("the Amptek device does not answer")
        raise OSError(
            f"{_ATTEMPTS} answers in a row from the Amptek device were damaged; check cable and baud rate"
        )

    def _listen(self, received: bytearray) -> Waiting[Packet | None]:
        deadline = time.monotonic() + ANSWER_S
        while len(received) < 2 * wire.LONGEST:
            if chunk := self._transport.receive(TICK_S):
                received += chunk
                if packet := wire.find_packet(received):
                    return packet
                deadline = time.monotonic() + _PAUSE_S
            elif time.monotonic() > deadline:
                break
            yield
        return None


def _raise_if_refused(request: Request, answer: Packet) -> None:
    code = answer.kind - wire.ACKNOWLEDGEMENT
    if code <= 0 or code in (Ack.WRONG_SYNC, Ack.WRONG_LENGTH, Ack.WRONG_CHECKSUM, Ack.OK_ANOTHER_HOST_ASKS):
        return
    reason = {ack.value: ack.name.lower().replace("_", " ") for ack in Ack}.get(code, f"error {code:#04x}")
    what = answer.payload.decode("ascii", "replace") or f"the request {request.name.lower()}"
    is_final = code in (Ack.UNKNOWN_REQUEST, Ack.BAD_PARAMETER, Ack.UNKNOWN_COMMAND)
    raise (InputError if is_final else OSError)(f"the Amptek device refuses {what}: {reason}")
