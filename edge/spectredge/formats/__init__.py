"""Spectrum files: tables, instrument files and folders of them, through one reader."""

from collections.abc import Iterator
from pathlib import Path

from spectredge.spectra import Spectra

# `import spectredge` runs this module, so the readers are imported only when a file is read.


def read_spectra(path: str | Path) -> Spectra:
    """All the spectra of a file, or of a folder's files, on one axis. Any fault raises InputError."""
    from spectredge.formats.collection import read_strictly

    return read_strictly(Path(path))


def stream_spectra(path: str | Path) -> Iterator[Spectra]:
    """A file's spectra, a block at a time. A table with a spectrum a row takes constant memory."""
    from spectredge.formats.detect import read_blocks
    from spectredge.formats.source import Source

    yield from read_blocks(Source(path, streamed=True))
