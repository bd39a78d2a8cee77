"""The geometry of a chart: its ticks, and its marks as SVG paths whose size does not grow with the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from spectredge.arrays import Array

# Paths are drawn on a square of this many units, which the page stretches over the chart.
SIDE = 2000
MOST_POINTS = 1500
LINE_COLUMNS = 300
MOST_DECADES = 12


@dataclass(frozen=True, eq=False)
class Marks:
    """`x` is [positions]; `y` is [positions] or, for several lines of one `style`, [lines, positions].

    `style` is a class of the style sheet.
    """

    kind: Literal["points", "line", "area"]
    x: Array
    y: Array
    style: str
    label: str = ""


@dataclass(frozen=True)
class Scale:
    """`low` and `high` are powers of ten on a `logarithmic` scale."""

    low: float
    high: float
    logarithmic: bool = False

    @classmethod
    def around(cls, values: Sequence[Array], margin: float = 0.05, logarithmic: bool = False) -> "Scale":
        every = np.concatenate([np.empty(0), *map(np.ravel, values)])
        every = every[np.isfinite(every)]
        if logarithmic:
            every = np.log10(every[every > 0])
            every = np.maximum(every, every.max(initial=-np.inf) - MOST_DECADES)
        low, high = (float(every.min()), float(every.max())) if len(every) else (0.0, 1.0)
        level = high - low <= 1e-9 * max(abs(low), abs(high))
        room = (0.05 * abs(low) or 1.0) if level else margin * (high - low)
        return cls(low - room, high + room, logarithmic)

    @property
    def ends(self) -> Array:
        ends = np.array([self.low, self.high], dtype=float)
        return 10.0**ends if self.logarithmic else ends

    def share(self, values: Array) -> Array:
        """0 at the low end and 1 at the high end. On a logarithmic scale, zero sits at the low end."""
        values = np.asarray(values, dtype=float)
        if self.logarithmic:
            values = np.log10(np.maximum(values, 10.0**self.low))
        shares: Array = (values - self.low) / (self.high - self.low)
        return shares

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each as its share of the scale and its text."""
        low, high = self.ends.tolist()
        decades = self.high - self.low if self.logarithmic else 0
        if decades >= 2.2:
            values = 10.0 ** _multiples(math.ceil(decades / 6), self.low, self.high)
        elif decades >= 1:
            values = np.outer(10.0 ** _multiples(1, self.low - 1, self.high), (1, 2, 5)).ravel()
            values = values[(low <= values) & (values <= high)]
        else:
            decade = 10.0 ** math.floor(math.log10((high - low) / 6))
            values = _multiples(
                next(decade * n for n in (1, 2, 5, 10, 20) if decade * n * 6 >= high - low), low, high
            )
        return list(zip(self.share(values).tolist(), map(_tick_text, values), strict=True))


@dataclass(frozen=True, eq=False)
class Plot:
    title: str
    x_label: str
    y_label: str
    marks: list[Marks]
    x: Scale
    y: Scale
    caption: str = ""

    def paths(self) -> list[tuple[Marks, str]]:
        """Each of the marks that has something to show, with its path."""
        drawn = [(marks, self._path(marks)) for marks in self.marks]
        return [(marks, path) for marks, path in drawn if path]

    def _path(self, marks: Marks) -> str:
        x = SIDE * self.x.share(marks.x)
        paths = []
        for y in SIDE * (1 - self.y.share(np.atleast_2d(marks.y))):
            points = np.column_stack([x, y])[np.isfinite(x) & np.isfinite(y)]
            if len(points) == 0:
                continue
            if marks.kind == "points":
                paths += [
                    f"M{across} {down}h.1"
                    for across, down in _spread_out(points).round().astype(int).tolist()
                ]
            else:
                paths.append(_polyline(_envelope(points), closed=marks.kind == "area"))
        return "".join(paths)


def _multiples(step: float, low: float, high: float) -> Array:
    return step * np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1, dtype=float)


def _tick_text(value: float) -> str:
    if value == 0 or 1e-4 <= abs(value) < 1e6:
        return f"{value:.10g}".replace("-", "−")
    digits, power = f"{value:.9e}".split("e")
    return f"{float(digits):.10g}e{int(power)}".replace("-", "−")


def _spread_out(points: Array) -> Array:
    """One point from each cell of a grid, so that a crowd is thinned and a lone point always stays."""
    cell = 8.0
    while len(points) > MOST_POINTS:
        points = points[np.unique((points // cell) @ [2 * SIDE, 1], return_index=True)[1]]
        cell *= 1.3
    return points


def _envelope(points: Array) -> Array:
    """The lowest and highest point of each run of neighbours, so that a peak one channel wide stays."""
    run = -(-len(points) // LINE_COLUMNS)
    if run <= 2:
        return points
    runs = np.pad(points[:, 1], (0, -len(points) % run), "edge").reshape(-1, run)
    starts = run * np.arange(len(runs))
    kept = np.concatenate([starts + runs.argmin(axis=1), starts + runs.argmax(axis=1), [0, len(points) - 1]])
    return points.take(np.unique(kept), axis=0)


def _polyline(points: Array, closed: bool) -> str:
    if closed:
        points = np.vstack([[points[0, 0], SIDE], points, [points[-1, 0], SIDE]])
    start, *steps = (f"{x} {y}" for x, y in np.diff(points.round().astype(int), axis=0, prepend=0).tolist())
    return f"M{start}l{' '.join(steps) or '.1 0'}".replace(" -", "-")
