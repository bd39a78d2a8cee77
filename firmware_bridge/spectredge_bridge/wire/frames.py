"""The frame protocol of docs/instruments.md. firmware/spectredge_frame.c is the other end."""

import struct
import zlib
from collections import Counter

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_bridge.conditioning.saturation import Counts
from spectredge_bridge.wire import cobs
from spectredge_bridge.wire.splitting import Splitter

VERSION = 1
MOST_CHANNELS = 0xFFFF
# version, sample type, channels, sequence, exposure in µs, saturation level
_HEADER = struct.Struct("<BBHIII")
_SAMPLES: dict[int, np.dtype[np.generic]] = {1: np.dtype("<u2"), 2: np.dtype("<u4"), 3: np.dtype("<f4")}
_TYPES = {dtype: code for code, dtype in _SAMPLES.items()}
_OPENINGS = {bytes([VERSION, code]) for code in _SAMPLES}
# The CRC-32 of any message followed by its own CRC-32.
_RESIDUE = 0x2144DF1C
_LONGEST = 5 * MOST_CHANNELS
_SEQUENCES = 1 << 32


def encode(values: Array, sequence: int, exposure_us: int = 0, saturation: int = 0) -> bytes:
    """uint16 and uint32 values are sent as they are, and all others as float32."""
    if not 0 < len(values) <= MOST_CHANNELS:
        raise InputError(f"a frame holds 1 to {MOST_CHANNELS} channels, not {len(values)}")
    kind = _TYPES.get(values.dtype, 3)
    header = _HEADER.pack(VERSION, kind, len(values), sequence % _SEQUENCES, exposure_us, saturation)
    body = header + values.astype(_SAMPLES[kind]).tobytes()
    return b"\0" + cobs.encode(body + zlib.crc32(body).to_bytes(4, "little")) + b"\0"


class FrameParser:
    """Counts in `faults` the frames that are damaged, missed or repeated, and the sender's restarts."""

    def __init__(self, faults: Counter[str]) -> None:
        self._faults = faults
        self.restart(mid_stream=False)

    def restart(self, mid_stream: bool) -> None:
        self._splitter = Splitter(b"\0", _LONGEST)
        self._in_fragment = mid_stream
        self._last_sequence: int | None = None
        self._last_piece = b""
        self._damaged = 0  # since the last good frame

    def feed(self, chunk: bytes) -> list[Counts]:
        readings = []
        for piece in self._splitter.feed(chunk):
            if piece and (reading := self._parse(piece)):
                readings.append(reading)
        return readings

    def _parse(self, piece: bytes) -> Counts | None:
        in_fragment, self._in_fragment = self._in_fragment, False
        body = cobs.decode(piece)
        if body is None or len(body) < _HEADER.size + 4 or zlib.crc32(body) != _RESIDUE:
            # Noise that holds zeros cuts one frame into many pieces, of which one opens as a frame does.
            if piece[1:3] in _OPENINGS or not (self._damaged or in_fragment):
                self._damaged += 1
                self._faults["damaged"] += 1
            return None
        version, kind, channels, sequence, exposure_us, saturation = _HEADER.unpack_from(body)
        if version != VERSION:
            raise InputError(
                f"the instrument sends frames of version {version}; this release reads {VERSION}"
            )
        size = len(body) - _HEADER.size - 4
        if kind not in _SAMPLES or not channels or size != channels * _SAMPLES[kind].itemsize:
            raise InputError(
                f"a frame with a good CRC declares {channels} channels of sample type {kind} and holds "
                f"{size} bytes of them; correct the firmware (the types are 1 uint16, 2 uint32 and 3 float32)"
            )
        if piece == self._last_piece:
            self._faults["repeated"] += 1
            return None
        self._count_gap(sequence)
        self._last_sequence, self._last_piece, self._damaged = sequence, piece, 0
        details = {"frame": sequence, "exposure_s": exposure_us / 1e6} if exposure_us else {"frame": sequence}
        values = np.frombuffer(body, _SAMPLES[kind], channels, _HEADER.size)
        return Counts(values, details=details, level=saturation or None)

    def _count_gap(self, sequence: int) -> None:
        if self._last_sequence is None:
            return
        gap = (sequence - self._last_sequence - 1) % _SEQUENCES
        if gap >= _SEQUENCES // 2:
            self._faults["restarted"] += 1
        elif gap > self._damaged:
            self._faults["missed"] += gap - self._damaged
