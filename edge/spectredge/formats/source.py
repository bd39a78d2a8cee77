"""A file as bytes or lines, unpacked and within the limits, and errors that point into it."""

import codecs
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import numpy as np

from spectredge.errors import InputError
from spectredge.formats import limits

if TYPE_CHECKING:
    from zipfile import ZipFile

CHUNK_BYTES = 1 << 20
_HEAD_BYTES = 8192
_DEFLATE_RATIO = 1032  # the most that gzip can pack
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x10-\x19\x1c-\x1f]")


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 come from Windows. Guessing among code pages misreads short Western names."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("spectredge.cp1252", _as_windows_text)


class NoSpectraError(InputError):
    """The file or sheet is sound, but holds something other than spectra."""


class Source:
    """`name` is what a lone spectrum in the file is called. `streamed` means its rows are not all kept."""

    def __init__(self, path: str | Path, streamed: bool = False, name: str | None = None) -> None:
        self.path = Path(path)
        self.label = str(path)
        self.streamed = streamed
        self.line_count, self.ends_in_newline = 0, True  # known once the lines are read
        unpacked = unpacked_name(self.path)
        self.name, self.suffix = name or unpacked.stem, unpacked.suffix.lower()
        if self.path.exists() and not self.path.is_file():
            raise self.error("this is a folder, a pipe or a device; name a file")
        with self.path.open("rb") as raw:
            self.gzipped = raw.read(2) == b"\x1f\x8b"
        with self._open() as (stream, _):
            self.head = stream.read(_HEAD_BYTES)
        if not self.head:
            raise self.error("the file is empty")
        self._utf16 = self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))

    def error(self, message: str, line: int | None = None, offset: int | None = None) -> InputError:
        place = f", line {line}" if line is not None else f", offset {offset}" if offset is not None else ""
        return InputError(f"{self.label}{place}: {message}")

    def check_size(
        self, spectra: int, channels: int, line: int | None = None, offset: int | None = None
    ) -> None:
        for count, limit, what in (
            (channels, limits.CHANNELS, "channels"),
            (spectra, limits.ROWS, "spectra"),
            (spectra * channels, limits.VALUES, "values"),
        ):
            if count > limit:
                raise self.error(f"{count:,} {what} are past the limit of {limit:,}", line, offset)

    @property
    def is_text(self) -> bool:
        return self._utf16 or not _CONTROL_BYTE.search(self.head)

    def text_head(self) -> str:
        return self._text(io.BytesIO(self.head[: len(self.head) // 2 * 2])).read()

    def content(self) -> bytes:
        self._check_unpacked(self.path.stat().st_size, limits.UNPACKED_BYTES)
        return b"".join(self._chunks())

    def lines(self) -> Iterator[str]:
        """Lines that end in \\n, as far as the file's do. A quick first pass checks the limits."""
        self._count_lines()
        with self._open() as (stream, _), self._text(stream) as text:
            yield from text

    @contextmanager
    def archive(self) -> Iterator["ZipFile"]:
        """The file as a zip archive. No member unpacks to more than it declares, and that is checked."""
        import zipfile

        try:
            with zipfile.ZipFile(self.path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                self._check_unpacked(size, limits.unpacked_bytes(self.path.stat().st_size))
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            message = f"the archive is cut short or damaged ({error})"
            raise self.error(message, offset=self.path.stat().st_size) from None

    def _text(self, stream: IO[bytes]) -> IO[str]:
        return io.TextIOWrapper(stream, "utf-16" if self._utf16 else "utf-8-sig", "spectredge.cp1252")

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The unpacked stream, and the file under it."""
        with self.path.open("rb") as raw:
            if not self.gzipped:
                yield raw, raw
                return
            import gzip

            try:
                with gzip.GzipFile(fileobj=raw) as stream:
                    yield cast(IO[bytes], stream), raw
            except (gzip.BadGzipFile, zlib.error, EOFError) as error:
                message = f"the gzip file is cut short or damaged ({error})"
                raise self.error(message, offset=raw.tell()) from None

    def _chunks(self) -> Iterator[bytes]:
        with self._open() as (stream, raw):
            if self.gzipped:
                packed = raw.seek(-4, io.SEEK_END)
                declared = int.from_bytes(raw.read(4), "little")
                raw.seek(0)
                if limits.UNPACKED_BYTES < declared <= _DEFLATE_RATIO * packed:
                    limit = limits.UNPACKED_BYTES >> 20
                    message = f"the gzip file is cut short, or unpacks past the limit of {limit:,} MiB"
                    raise self.error(message, offset=packed)
            while chunk := stream.read(CHUNK_BYTES):
                if self.gzipped:
                    self._check_unpacked(stream.tell(), limits.unpacked_bytes(raw.tell()))
                yield chunk

    def _check_unpacked(self, size: int, limit: int) -> None:
        if size > limit:
            raise self.error(f"its unpacked size is past the limit of {limit >> 20:,} MiB; split the file")

    def _count_lines(self) -> None:
        count = unfinished = 0
        for chunk in self._chunks():
            ending = b"\n" if b"\n" in chunk else b"\r"
            count += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ending[0]))
            last = chunk.rfind(ending)
            self.ends_in_newline = last >= 0 and not chunk[last + 1 :].strip(b" \0\x1a")
            unfinished = unfinished + len(chunk) if last < 0 else len(chunk) - last - 1
            if unfinished > limits.LINE_BYTES:
                raise self.error(f"the line is past the limit of {limits.LINE_BYTES >> 20} MiB", count + 1)
            if count > limits.ROWS:
                raise self.error(f"the file is past the limit of {limits.ROWS:,} rows; split it", count)
        self.line_count = count + 1


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path
