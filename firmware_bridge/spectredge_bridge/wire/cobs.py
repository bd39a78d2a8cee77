"""Consistent Overhead Byte Stuffing, which frees the zero byte to mark where frames end.

Each block is a code byte n and n − 1 bytes that are not zero. A zero is implied between two blocks,
unless the first is full (n = 255). The cobs package is compiled, and has no wheel for 64-bit ARM.
"""

import numpy as np

from spectredge.arrays import Array

_FULL = 255
_DOUBLINGS = 4
# Leaping pays once more than one byte in this many is a code.
_DENSE = 8


def encode(data: bytes) -> bytes:
    framed = np.frombuffer(b"\0" + data + b"\0", np.uint8)
    zeros = np.flatnonzero(framed == 0)
    long_runs = np.flatnonzero(np.diff(zeros) >= _FULL)
    breaks = [at for run in long_runs for at in range(zeros[run] + _FULL, zeros[run + 1] + 1, _FULL - 1)]
    encoded = np.insert(framed, breaks, 0)
    codes = np.flatnonzero(encoded == 0)
    encoded[codes[:-1]] = np.diff(codes)
    return encoded[:-1].tobytes()


def decode(encoded: bytes) -> bytearray | None:
    """None where the blocks do not end with the data. `encoded` holds no zero."""
    # In place: each code byte becomes the zero before its block, or is taken out where none is implied.
    data = bytearray(encoded)
    octets = np.frombuffer(encoded, np.uint8)
    is_dense = _DENSE * np.count_nonzero(octets <= _DENSE) > len(data)
    end, after_full = _leap(octets, data) if is_dense else _walk(data)
    if end != len(data):
        return None
    for position in [*reversed(after_full), 0]:
        del data[position : position + 1]
    return data


def _walk(data: bytearray) -> tuple[int, list[int]]:
    """Zero the codes one by one. Returns where the last block ends, and where each full block does."""
    position, size, after_full = 0, len(data), []
    while position < size:
        code = data[position]
        data[position] = 0
        position += code
        if code == _FULL:
            after_full.append(position)
    return position, after_full


def _leap(octets: Array, data: bytearray) -> tuple[int, list[int]]:
    """The same for low counts, whose thousands of zero bytes would take `_walk` thirty times as long.

    Table k gives, for any position, the one 2ᵏ blocks on. Python follows only the last table, and the
    others fill in the codes between its stops.
    """
    size = len(data)
    following = np.arange(size + _FULL)  # positions past the end lead to themselves
    following[:size] += octets
    tables = [following]
    for _ in range(_DOUBLINGS):
        tables.append(tables[-1].take(tables[-1]))
    farthest, stops, position = tables.pop().data, [], 0
    while position < size:
        stops.append(position)
        position = farthest[position]
    codes = np.array(stops)
    for table in tables:
        codes = np.concatenate([codes, table.take(codes)])
    codes = codes[codes < size]
    np.frombuffer(data, np.uint8)[codes] = 0
    return position, sorted((codes[octets.take(codes) == _FULL] + _FULL).tolist())
