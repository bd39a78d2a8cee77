"""A model's answers for a set of spectra, held against the lab's."""

import re
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from spectredge.accuracy.figures import Figures, class_figures, element_figures, quantity_figures
from spectredge.accuracy.lab import lab_values
from spectredge.arrays import Array
from spectredge.manifest import Manifest, fingerprint
from spectredge.model import Model
from spectredge.result import Result, Status
from spectredge.spectra import Spectra


@dataclass(frozen=True, eq=False)
class Assessment:
    """`values` are the spectra as the model saw them; `lab` is as `lab_values` gives it.

    `repeats` counts the spectra that are calibration spectra.
    """

    ids: list[str]
    values: Array
    lab: Array
    result: Result
    figures: dict[str, Figures]
    repeats: int

    @property
    def manifest(self) -> Manifest:
        return self.result.manifest

    @property
    def statuses(self) -> dict[str, int]:
        """How many spectra have each status that occurs."""
        counts = Counter(self.result.codes.tolist())
        return {status.name.lower(): counts[status] for status in Status if counts[status]}

    def not_ok(self) -> list[tuple[str, str]]:
        """The id and status of each spectrum that is withheld or flagged, the withheld first."""
        rows = np.flatnonzero(self.result.codes != Status.OK)
        rows = rows[np.argsort(~np.isnan(self.result.values[rows, 0]), kind="stable")]
        return [(self.ids[row], status) for row, status in zip(rows, self.result.status[rows], strict=True)]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with None for a figure that the data cannot give."""
        return {
            "spectra": len(self.ids),
            "statuses": self.statuses,
            "repeats_of_calibration_spectra": self.repeats,
            "targets": {target: asdict(figures) for target, figures in self.figures.items()},
            "not_ok": [{"id": name, "status": status} for name, status in self.not_ok()],
        }


def assess(model: Model, spectra: Spectra) -> Assessment:
    """Predict `spectra` and compare with their lab values. Flagged values count like any others."""
    manifest = model.manifest
    lab = lab_values(spectra, manifest)
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(model.aligned(spectra), np.float32)
    result = model.predict(values)
    known = set(re.findall(".{8}", manifest.fingerprints))
    repeats = sum(fingerprint(spectrum) in known for spectrum in values)
    return Assessment(
        spectra.ids, values, lab, result, compare(manifest, lab, result.values, result), repeats
    )


def compare(
    manifest: Manifest, lab: Array, predicted: Array, result: Result | None = None
) -> dict[str, Figures]:
    """The figures of each target. `predicted` is like the graph's `prediction`.

    Without the `result` it came from, it is taken for the cross-validation itself. That set the intervals
    and the expected error, so neither is tested against it.
    """
    if manifest.task == "classes":
        return {manifest.targets[0]: class_figures(lab[:, 0], predicted, manifest.classes)}
    figures: dict[str, Figures] = {}
    for index, target in enumerate(manifest.targets):
        pair = lab[:, index], predicted[:, index]
        if manifest.task == "elements":
            figures[target] = element_figures(*pair, manifest.thresholds[index])
        elif result is None or result.low is None or result.high is None:
            figures[target] = quantity_figures(*pair)
        else:
            expected = manifest.validation.get("cross_validation", {}).get(target)
            figures[target] = quantity_figures(*pair, (result.low[:, index], result.high[:, index]), expected)
    return figures
