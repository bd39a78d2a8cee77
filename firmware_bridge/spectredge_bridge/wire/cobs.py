"""Consistent Overhead Byte Stuffing, which frees the zero byte to mark where frames end.

Each block is a code byte n and n − 1 bytes that are not zero. A zero is implied between two blocks,
unless the first is full (n = 255).
"""

_FULL = 255


def encode(data: bytes) -> bytes:
    encoded = bytearray()
    for run in data.split(b"\0"):
        while len(run) >= _FULL - 1:
            encoded.append(_FULL)
            encoded += run[: _FULL - 1]
            run = run[_FULL - 1 :]
        encoded.append(len(run) + 1)
        encoded += run
    return bytes(encoded)


def decode(encoded: bytes | bytearray) -> bytearray | None:
    """None where the blocks do not end with the data. `encoded` holds no zero."""
    # In place: each code byte becomes the zero before its block, or is taken out where none is implied.
    data, size = bytearray(encoded), len(encoded)
    surplus = [0]
    position = 0
    while position < size:
        code = data[position]
        data[position] = 0
        position += code
        if code == _FULL:
            surplus.append(position)
    if position != size:
        return None
    for position in reversed(surplus):
        del data[position : position + 1]
    return data
