"""Match the names of spectra to those in a sheet, as people spell them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from spectredge.errors import InputError
from spectredge.formats.source import unpacked_name

_EXTENSION = re.compile(
    r"\.(?:csv|tsv|txt|dat|dpt|asc|prn|jdx|dx|jcm|spc|mca|spe|e?msa|t[tra]t|npz|xlsx)(?:\.gz)?$"
)
# What marks one of several scans of a sample: S1_2, S1-b, S1a, S1 (2), S1_rep2, S1#2.
_REPLICATE = re.compile(
    r"(?:[ _#-]+(?:(?:rep|replicate|scan|run|r|s|m)[ _-]?)?\d+|[ _-]+[a-z]|(?<=\d)[a-z]| ?\(\d+\))$"
)


def row_matcher(ids: Sequence[str], origins: Sequence[Path]) -> Callable[[Sequence[str]], list[int | None]]:
    """Gives each spectrum's row in a column of names. `origins` holds each spectrum's file."""
    return partial(_match_rows, [list(_spellings(*pair)) for pair in zip(ids, origins, strict=True)], origins)


def _match_rows(
    candidates: Sequence[list[tuple[str, bool]]], origins: Sequence[Path], names: Sequence[str]
) -> list[int | None]:
    """In 2/1.csv the sample may be 1 or 2. It is whichever accounts for far more of the rows."""
    by_file = _match(candidates, names)
    distinct = set(origins)
    if len({file.name for file in distinct}) == len(distinct):
        return by_file
    by_folder = _match([[(plain(file.parent.name), False)] for file in origins], names)
    pairs = zip(origins, by_file, by_folder, strict=True)
    clash = next((file for file, *rows in pairs if None not in rows and rows[0] != rows[1]), None)
    files, folders = (len(set(rows) - {None}) for rows in (by_file, by_folder))
    if clash is None or files > 2 * folders or files == len(distinct):
        return by_file
    if folders > 2 * files:
        return by_folder
    raise InputError(
        f"the lab values have one row for the folder of {clash} and another for its name; "
        "rename whichever is not the sample"
    )


def has_scan_number(name: str) -> bool:
    return bool(_REPLICATE.search(plain(name)))


def without_scan_number(name: str) -> str:
    """Such as "s1" for S01_2.txt."""
    return _loose(_REPLICATE.sub("", plain(name)))


def plain(name: str) -> str:
    return _EXTENSION.sub("", unicodedata.normalize("NFC", name).casefold().replace("\\", "/"))


def _loose(name: str) -> str:
    """Without what a spreadsheet or a typist changes: leading zeros, and the kind of separator."""
    return re.sub(r"(?<![\d.])0+(?=\d)", "", re.sub(r"[ _-]+", "_", name))


def _spellings(sample: str, file: Path) -> Iterator[tuple[str, bool]]:
    """Names under which a spectrum may be listed, the closest first, and whether each is its own."""
    name = plain(sample)
    yield name, True
    stem = plain(unpacked_name(file).stem)
    named_after_file = stem in name
    if named_after_file:
        yield plain(file.name), True
        yield stem, True
        name = name if name.startswith(f"{stem}#") else stem
    while (shorter := _REPLICATE.sub("", name)) not in (name, ""):
        yield (name := shorter), False
    if named_after_file:
        yield plain(file.parent.name), False


def _match(candidates: Sequence[list[tuple[str, bool]]], names: Sequence[str]) -> list[int | None]:
    """For each spectrum, the first row that names it."""
    exact: dict[str, int] = {}
    typed: dict[str, set[str]] = defaultdict(set)
    for row, name in enumerate(map(plain, names)):
        if name:
            exact.setdefault(name, row)
            typed[_loose(name)].add(name)
    # Where the sheet lists S1_1 beside S1, a file S1_2 is a sample that it lacks, and no scan of S1.
    subdivided = {_loose(base) for name in exact if (base := _REPLICATE.sub("", name)) != name}
    # Nor is S01 the sheet's S1 if there is a spectrum S1 as well.
    taken = {spellings[0][0] for spellings in candidates}

    def row_of(spellings: list[tuple[str, bool]]) -> int | None:
        for name, is_own in spellings:
            if not is_own and _loose(name) in subdivided:
                return None
            if name in exact:
                return exact[name]
            if len(alike := typed.get(_loose(name), set())) == 1 and not (is_own and alike & taken):
                return exact[next(iter(alike))]
        return None

    return list(map(row_of, candidates))
