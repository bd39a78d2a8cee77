"""Cut a stream of bytes at a delimiter."""


class Splitter:
    """Holds at most `longest` bytes and one chunk, however long the delimiter stays away."""

    def __init__(self, delimiter: bytes, longest: int) -> None:
        self._delimiter, self._longest = delimiter, longest
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        """The pieces that `chunk` completes. One that is too long is cut short, but stays too long."""
        *pieces, rest = chunk.split(self._delimiter)
        if pieces:
            pieces[0] = bytes(self._pending) + pieces[0]
            self._pending.clear()
        if len(self._pending) <= self._longest:
            self._pending += rest
        return pieces
