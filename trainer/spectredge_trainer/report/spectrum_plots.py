"""Charts of the spectra: what they look like, how usual they are, and which regions count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectredge.arrays import Array
from spectredge.manifest import Manifest
from spectredge.model import Model
from spectredge.result import Result, Status
from spectredge_trainer.report.influence import evenly, influence
from spectredge_trainer.report.plot import Marks, Plot, Scale

MOST_LINES = 24
_QUANTITY_OF_UNIT = {
    "nm": "Wavelength",
    "um": "Wavelength",
    "cm-1": "Wavenumber",
    "keV": "Energy",
    "eV": "Energy",
}


@dataclass(frozen=True, eq=False)
class SpectrumSet:
    """`values` is [spectra, channels], and `result` the exported file's answer for them."""

    name: str
    style: str
    values: Array
    result: Result

    def some(self, rows: Array, most: int) -> Array:
        """At most `most` of the spectra where `rows` is true."""
        indices = np.flatnonzero(rows)
        return self.values[indices[evenly(len(indices), most)]]


def spectra_plots(sets: Sequence[SpectrumSet], manifest: Manifest) -> list[Plot]:
    """A chart for each part of the spectrum. Withheld spectra would set the scale, so they are not drawn."""
    most = MOST_LINES // len(sets)
    groups = [(each.some(each.result.codes == Status.OK, most), each.style, each.name) for each in sets]
    for each in sets:
        is_flagged = np.isin(each.result.codes, (Status.OUTLIER, Status.OUT_OF_RANGE))
        groups.append((each.some(is_flagged, 4), "flagged", "Flagged"))
    groups = [group for group in groups if len(group[0])]
    if not groups:
        return []
    positions, x_label = _axis(manifest)
    caption = f"A selection of {sum(len(values) for values, *_ in groups)}, as the model receives them."
    plots = []
    for index, part in enumerate(manifest.parts or [""]):
        channels = slice(index * len(positions), (index + 1) * len(positions))
        lines = [
            Marks("line", positions, values[:, channels], style, label) for values, style, label in groups
        ]
        x, y = Scale.around([positions], 0), Scale.around([marks.y for marks in lines], 0.05, manifest.counts)
        title, y_label = f"Spectra, {part}" if part else "Spectra", "Counts" if manifest.counts else "Signal"
        plots.append(Plot(title, x_label, y_label, lines, x, y, caption))
    return plots


def outlier_map(sets: Sequence[SpectrumSet]) -> list[Plot]:
    """One chart, or none for a model without outlier scores."""
    points, flagged = [], []
    for each in sets:
        leverage, residual, codes = each.result.leverage, each.result.residual, each.result.codes
        if leverage is None or residual is None:
            return []
        inside, outside = np.isin(codes, (Status.OK, Status.OUT_OF_RANGE)), codes == Status.OUTLIER
        points.append(Marks("points", leverage[inside], residual[inside], each.style, each.name))
        flagged.append(Marks("points", leverage[outside], residual[outside], "flagged", "Outlier"))
    points += flagged
    if not any(len(marks.x) for marks in points):
        return []
    around_limit = np.array([0.1, 2])
    x = Scale.around([around_limit, *(marks.x for marks in points)], logarithmic=True)
    y = Scale.around([around_limit, *(marks.y for marks in points)], logarithmic=True)
    limits = Marks("line", np.array([0, 1, 1]), np.array([1, 1, 0]), "guide", "Limits")
    caption = (
        "Leverage is the distance from the calibration set's centre, and the residual is what it cannot "
        "explain. Its own spectra tend to score lower than new ones."
    )
    return [Plot("Outlier map", "Leverage ÷ limit", "Residual ÷ limit", [limits, *points], x, y, caption)]


def influence_plots(model: Model, spectra: SpectrumSet) -> dict[str, Plot]:
    """A chart for each target that moves, with the mean spectrum as a landmark."""
    manifest = model.manifest
    usual = spectra.some(spectra.result.codes == Status.OK, 200)
    if len(usual) < 2:
        return {}
    centres, movements = influence(model, usual)
    if manifest.task == "classes":
        movements = np.linalg.norm(movements, axis=1, keepdims=True)
    positions, x_label = _axis(manifest)
    mean = usual.mean(axis=0, dtype=float).reshape(-1, len(positions)).mean(axis=0)
    mean = np.log1p(np.maximum(mean, 0)) if manifest.counts else mean
    landmark = Marks("line", positions, 100 * Scale.around([mean]).share(mean), "landmark", "Mean spectrum")
    regions = np.interp(centres, np.arange(len(positions)), positions)
    return {
        target: Plot(
            "Regions that drive the model",
            x_label,
            "Influence (% of largest)",
            [Marks("area", regions, 100 * movement / movement.max(), "influence", "Influence"), landmark],
            Scale.around([positions], 0),
            Scale(0, 105),
            "How far the answer moves when one region is drawn towards the mean spectrum.",
        )
        for target, movement in zip(manifest.targets, movements.T, strict=True)
        if movement.any()
    }


def _axis(manifest: Manifest) -> tuple[Array, str]:
    """The positions of one part's channels, and their label."""
    unit = manifest.axis_unit
    if manifest.axis is None:
        return np.arange(manifest.channels // max(len(manifest.parts), 1)), "Channel"
    label = (
        f"{_QUANTITY_OF_UNIT[unit]} ({unit})"
        if unit in _QUANTITY_OF_UNIT
        else (unit or "position").capitalize()
    )
    return np.array(manifest.axis), label
