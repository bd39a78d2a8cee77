"""How much a file may hold. Each limit is checked before the memory is taken."""

CHANNELS = 262_144
ROWS = 2_000_000
LINE_BYTES = 16 << 20
# Values held at once, 2 GiB as float64. A table that is streamed, row by row, may hold more.
VALUES = 1 << 28
SHEET_CELLS = 30_000_000
UNPACKED_BYTES = 1 << 30
# Spectra pack 2 to 20 times. Up to this size any ratio is harmless.
PACKING_RATIO = 100
FREELY_UNPACKED_BYTES = 128 << 20


def unpacked_bytes(packed: int) -> int:
    """The most that `packed` bytes may unpack to."""
    return min(max(PACKING_RATIO * packed, FREELY_UNPACKED_BYTES), UNPACKED_BYTES)
