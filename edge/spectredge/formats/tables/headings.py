"""What a heading means: a position on the axis, the sample's name, or another named column."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.units import UNIT, axis_unit

_POSITION = re.compile(
    r"(?P<prefix>[^\W\d]+(?:[ ._][^\W\d]+)*[ ._]?|cm-1[ _])?"
    r"(?P<number>[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?)"
    rf"(?:[ ._]?[(\[]?(?P<unit>{UNIT})[)\]]?)?",
    re.IGNORECASE,
)
_ID_HEADINGS = (
    r"ids?",
    r"(?:sample|spectrum|lab|proben?) ?(?:ids?|names?|no|nr|number|code)|identifier",
    r"file ?(?:names?)?|samples?|names?|spectrum|probe|[eé]chantillon|muestra|datei",
)
SHORTEST_AXIS = 2


@dataclass(frozen=True)
class Channels:
    """Cells `start` to `stop` of a header. `prefix` is the text before each number, such as "X" or "nm_"."""

    start: int
    stop: int
    positions: Array
    prefix: str
    unit: str | None

    @property
    def only_numbered(self) -> bool:
        """V1, V2, ... count columns and say nothing of an axis."""
        return bool(
            self.prefix and not self.unit and self.positions[0] in (0, 1) and is_serial(self.positions)
        )


def id_rank(heading: str) -> float:
    """0 for "id", more for vaguer headings of the sample's name, and infinite for any other."""
    words = re.sub(r"[\W_]+", " ", heading).strip().lower()
    return next((rank for rank, pattern in enumerate(_ID_HEADINGS) if re.fullmatch(pattern, words)), math.inf)


def position(heading: str) -> tuple[float, str, str] | None:
    """The number, prefix and unit of a heading such as 850, 850 nm, X850.0 or nm_850."""
    if heading.replace(".", "", 1).isdecimal():
        return float(heading), "", ""
    match = _POSITION.fullmatch(heading)
    if match is None:
        return None
    value = float(match["number"].replace(",", "."))
    return (value, match["prefix"] or "", match["unit"] or "") if math.isfinite(value) else None


def channel_runs(header: Sequence[str]) -> list[Channels]:
    """Each run of neighbouring headings that are positions written in one style, the longest first."""
    runs, start = [], 0
    for style, group in groupby(map(position, header), _style):
        members = list(group)
        if style:
            positions = np.array([member[0] for member in members if member])
            unit = axis_unit(style[1] or style[0])
            runs.append(Channels(start, start + len(members), positions, style[0], unit))
        start += len(members)
    return sorted(runs, key=lambda run: run.start - run.stop)


def _style(parsed: tuple[float, str, str] | None) -> tuple[str, str] | None:
    return parsed[1:] if parsed else None


def is_monotonic(positions: Array) -> bool:
    steps = np.diff(positions)
    return bool((steps > 0).all() or (steps < 0).all())


def is_serial(positions: Array) -> bool:
    """Whether these could be sample numbers: whole, and somewhere one apart."""
    return bool((positions % 1 == 0).all() and (np.abs(np.diff(positions)) == 1).any())


def is_even(positions: Array) -> bool:
    """Whether nearly every step is like the one before, as on an instrument's axis and in no spectrum."""
    steps = np.diff(positions)
    return len(steps) > 1 and bool(np.mean(np.abs(np.diff(steps)) < 0.05 * np.abs(steps[1:])) > 0.8)


def count_parts(axis: Array) -> int:
    """How many spectra stand side by side: the axis starts again, at equal intervals, for each."""
    steps = np.diff(axis)
    if not len(steps):
        return 1
    restarts = np.flatnonzero(steps * np.sign(steps[0]) < 0) + 1
    parts = len(restarts) + 1
    if parts == 1 or len(axis) % parts or (restarts % (len(axis) // parts)).any():
        return 1
    pieces = axis.reshape(parts, -1)
    return parts if pieces.min(axis=1).max() < pieces.max(axis=1).min() else 1
