"""Which files a list of files and folders stands for."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from spectredge.errors import InputError
from spectredge.formats.source import unpacked_name

log = logging.getLogger(__name__)

# What people keep beside their spectra. Any other file is expected to hold spectra, and reported if not.
_OTHER_SUFFIXES = {
    *(".md", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".html", ".png", ".jpg", ".jpeg", ".tif", ".svg"),
    *(".json", ".toml", ".yaml", ".yml", ".ini", ".log", ".py", ".ipynb", ".onnx", ".fit", ".bak", ".lnk"),
}
_OTHER_NAMES = ("readme", "license", "licence", "notes", "thumbs")


def list_files(paths: Iterable[str | Path], without: Iterable[str | Path] = ()) -> list[Path]:
    """The named files, and under each folder those in natural order that are not named, or in `without`."""
    named = list(map(Path, paths))
    seen = {Path(path).resolve() for path in (*without, *named)}
    files = []
    for path in named:
        if not path.is_dir():
            files.append(path)
            continue
        for file in _under(path):
            if (resolved := file.resolve()) not in seen:
                seen.add(resolved)
                files.append(file)
    if not files:
        raise InputError("there is no file of spectra to read")
    return files


def _under(folder: Path) -> list[Path]:
    files = [
        path
        for path in folder.rglob("*")
        if not path.is_dir()
        and not any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    files.sort(key=_natural_order)
    others = [
        path for path in files if path.suffix.lower() in _OTHER_SUFFIXES or path.stem.lower() in _OTHER_NAMES
    ]
    if others:
        log.info("passed over, as no spectra: %s", some([str(path.relative_to(folder)) for path in others]))
    if len(others) == len(files):
        raise InputError(f"the folder {folder} holds no files of spectra")
    passed_over = set(others)
    return [path for path in files if path not in passed_over]


def _natural_order(path: Path) -> list[str | int]:
    """s2 comes before s10."""
    return [
        int(piece) if index % 2 else piece
        for index, piece in enumerate(re.split(r"(\d+)", str(path).lower()))
    ]


def distinct_names(files: Sequence[Path]) -> dict[Path, str]:
    """For files that share a stem, as a.0 and a.1 or x/a.csv and y/a.csv do, names that tell them apart."""
    by_stem = defaultdict(list)
    for file in dict.fromkeys(files):
        by_stem[unpacked_name(file).stem].append(file)
    names = {}
    for alike in by_stem.values():
        if len(alike) > 1:
            folders = [file.parent.resolve() for file in alike]
            shared = os.path.commonpath(folders)
            for file, folder in zip(alike, folders, strict=True):
                names[file] = (folder.relative_to(shared) / file.name).as_posix()
    return names


def some(names: Sequence[str], most: int = 20, separator: str = ", ") -> str:
    """A list short enough to read."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more
