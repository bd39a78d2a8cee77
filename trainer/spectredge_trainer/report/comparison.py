"""Answers beside lab values, with a plain statement of where the answers came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spectredge.accuracy import Assessment, wording
from spectredge.accuracy.assessment import compare
from spectredge.accuracy.figures import Figures
from spectredge.arrays import Array
from spectredge.manifest import Manifest
from spectredge.result import Status

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration

_CROSS_VALIDATION = "Cross-validation"
# What a set is called when most of it is calibration spectra, whatever it was given as.
_FIT = "Fit to calibration spectra"


@dataclass(frozen=True, eq=False)
class Comparison:
    """`lab` is [spectra, targets] and `predicted` [spectra, outputs]. Only the file gives a `status`."""

    name: str
    explanation: str
    manifest: Manifest
    ids: list[str]
    lab: Array
    predicted: Array
    figures: dict[str, Figures]
    caveats: list[str]
    status: Array | None = None

    @classmethod
    def of_test(cls, assessment: Assessment, name: str) -> "Comparison":
        result = assessment.result
        return cls(
            _FIT if 2 * assessment.repeats > len(result) else name,
            f"Predicted by the exported file. {wording.status_summary(assessment)}.",
            assessment.manifest,
            assessment.ids,
            assessment.lab,
            result.values,
            assessment.figures,
            wording.caveats(assessment),
            result.status,
        )

    @classmethod
    def of_calibration(cls, calibration: "Calibration", manifest: Manifest) -> "Comparison":
        """Its left-out answers. A simulation or a transfer says in its "Data" detail what they are."""
        origin = calibration.details.get("Data")
        lab, predicted = (
            np.reshape(part, (len(part), -1)) for part in (calibration.y, calibration.out_of_fold)
        )
        rows = np.flatnonzero(~np.isnan(predicted).all(axis=1))  # a transfer may judge by its standards alone
        lab, predicted = lab[rows].astype(str if manifest.task == "classes" else float), predicted[rows]
        figures = compare(manifest, lab, predicted)
        return cls(
            "Estimate" if origin else _CROSS_VALIDATION,
            origin or "The calibration spectra, each predicted by a model that was fitted without it.",
            manifest,
            [calibration.ids[row] for row in rows],
            lab,
            predicted,
            figures,
            wording.target_caveats(figures, manifest),
        )

    @property
    def is_cross_validation(self) -> bool:
        return self.name == _CROSS_VALIDATION

    @property
    def is_from_file(self) -> bool:
        return self.status is not None

    @property
    def is_fit(self) -> bool:
        return self.name == _FIT

    @property
    def measured(self) -> dict[str, Figures]:
        return {target: figures for target, figures in self.figures.items() if figures.compared}

    @property
    def flagged(self) -> Array:
        """[spectra] whether the model gave any status but ok."""
        return np.zeros(len(self.ids), bool) if self.status is None else self.status != Status.OK.name.lower()

    def cells(self, target: str) -> dict[str, str]:
        """A row of figures. A cross-validated error goes by its own name."""
        cells = wording.cells(self.figures[target])
        if not self.is_from_file:  # these errors set the intervals, which so cover them by construction
            cells.pop("In interval", None)
        names = {"RMSEP": "RMSECV", "SEP": "SECV"} if self.is_cross_validation else {}
        return {names.get(name, name): text for name, text in cells.items()}

    def worst(self, target: str, most: int = 5) -> list[dict[str, str]]:
        """The spectra with the largest errors, or with the most confident wrong verdicts."""
        manifest, index = self.manifest, self.manifest.targets.index(target)
        lab, predicted = self.lab[:, index], self.predicted[:, index].astype(float)
        columns: dict[str, tuple[Array, Callable[[Any], str]]]
        if manifest.task == "quantities":
            badness = np.abs(predicted - lab)
            columns = {"Lab": (lab, "{:.6g}".format), "Predicted": (predicted, "{:.5g}".format)}
            columns["Error"] = (predicted - lab, wording.number)
        elif manifest.task == "classes":
            answers, probability = np.array(manifest.classes)[self.predicted.argmax(1)], self.predicted.max(1)
            badness = probability * ((lab != "") & (lab != answers))
            columns = {"Lab": (lab, str), "Predicted": (answers, str)}
            columns["Probability"] = (probability, wording.percent)
        else:
            badness = np.abs(predicted - lab) * (lab != (predicted >= manifest.thresholds[index]))
            columns = {"Lab": (np.where(lab == 1, "present", "absent"), str)}
            columns["Probability"] = (predicted, wording.percent)
        if self.status is not None:
            columns["Status"] = (self.status, str)
        return [
            {"Spectrum": self.ids[row]}
            | {name: text(column[row]) for name, (column, text) in columns.items()}
            for row in np.argsort(-badness)[:most]
            if badness[row] > 0
        ]
