"""Pair up files for a model that takes several spectra of a sample, such as one for each tube setting."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from spectredge.arrays import Array
from spectredge.axis import alignment
from spectredge.errors import InputError
from spectredge.formats import read_spectra, stream_spectra
from spectredge.formats.source import unpacked_name
from spectredge.formats.tables.headings import count_parts
from spectredge.model import Model
from spectredge.spectra import Spectra

log = logging.getLogger(__name__)


def holds_all_parts(model: Model, file: Path) -> bool:
    """Whether the file is a table with the parts side by side."""
    try:
        block = next(stream_spectra(file))
    except (InputError, OSError):  # reported when its sample's turn comes
        return False
    if block.axis is None or model.axis is None:
        return len(block.values.T) == model.manifest.channels
    return count_parts(block.axis) > 1


def pair_files(files: Sequence[Path], parts: list[str], in_given_order: bool) -> list[tuple[str, list[Path]]]:
    """Each sample's name and files: by the parts in their names, or else as they were given."""
    samples: dict[tuple[Path, str], list[Path]] = {}
    mentions = {file: mention for file in files if (mention := _mention(file, parts))}
    for file, (_, rest) in mentions.items():
        samples.setdefault((file.parent, rest), []).append(file)
    one_sample = in_given_order and len(files) == len(parts)
    if len(mentions) == len(files):
        groups = (
            {(files[0].parent, _shared_name(files)): list(files)}
            if one_sample and len(samples) > 1
            else samples
        )
        return [
            (rest or folder.resolve().name, sorted(group, key=lambda file: parts.index(mentions[file][0])))
            for (folder, rest), group in groups.items()
        ]
    if not in_given_order or len(files) % len(parts):
        raise InputError(
            f"the model needs {len(parts)} files for each sample ({', '.join(parts)}) and got {len(files)}; "
            "list them in that order, or put each part's name in its file's name"
        )
    runs = [list(files[start : start + len(parts)]) for start in range(0, len(files), len(parts))]
    return [(_shared_name(run), run) for run in runs]


def read_parts(model: Model, name: str, files: list[Path]) -> tuple[Spectra, Array]:
    """The first part as it was read, and all the parts side by side on the model's axis."""
    parts = model.manifest.parts
    mentioned = [(_mention(file, parts) or (part,))[0] for file, part in zip(files, parts, strict=False)]
    if len(files) != len(parts) or mentioned != parts:
        raise InputError(
            f"sample {name} needs one file for each of {', '.join(parts)}, in that order, "
            f"but has {', '.join(file.name for file in files)}"
        )
    first, *_ = sets = [read_spectra(file) for file in files]
    if any(len(each) != len(first) or (len(each) > 1 and each.ids != first.ids) for each in sets):
        raise InputError(f"{', '.join(map(str, files))} must list the same samples in the same order")
    pieces = [_on_axis(model, file, each) for file, each in zip(files, sets, strict=True)]
    fits = all(piece.shape[1] * len(parts) == model.manifest.channels for piece in pieces)
    values = np.hstack(pieces) if fits else np.empty((len(first), 0))  # wrong_length, whatever the sum
    return first if len(first) > 1 else replace(first, ids=[name]), values


def _on_axis(model: Model, file: Path, part: Spectra) -> Array:
    if part.axis is None or model.axis is None:
        return part.values
    unit, counts = model.manifest.axis_unit, model.manifest.counts
    try:
        change = alignment(part.axis, model.axis, source_unit=part.unit, target_unit=unit, counts=counts)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if change.note:
        log.warning(change.note)
    return change.apply(part.values)


def _mention(file: Path, parts: list[str]) -> tuple[str, str] | None:
    """The part that a file's name mentions, as soil_15kV does "15 kV", and the rest of the name."""
    for part in sorted(parts, key=len, reverse=True):
        words = "[ _-]?".join(map(re.escape, re.findall(r"[^\W\d_]+|[\d.]+", part)))
        rest, found = re.subn(rf"(?i)(?:^|[ _.-]){words}(?=$|[ _.-])", "", unpacked_name(file).stem, count=1)
        if found:
            return part, rest.strip(" _.-")
    return None


def _shared_name(files: Sequence[Path]) -> str:
    stems = [unpacked_name(file).stem for file in files]
    words = zip(*(re.split(r"(?=[ _.-])", stem) for stem in stems), strict=False)
    return "".join(same[0] for same in takewhile(lambda alike: len(set(alike)) == 1, words)) or stems[0]
