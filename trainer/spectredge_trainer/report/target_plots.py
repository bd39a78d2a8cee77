"""Charts of one target's answers against the lab's."""

from collections.abc import Sequence

import numpy as np

from spectredge.accuracy.wording import with_unit
from spectredge.arrays import Array
from spectredge_trainer.report.comparison import Comparison
from spectredge_trainer.report.plot import Marks, Plot, Scale


def target_plots(comparisons: Sequence[Comparison], target: str) -> list[Plot]:
    """The first of `comparisons` is drawn on top."""
    comparisons = [comparison for comparison in comparisons if target in comparison.measured]
    if not comparisons or comparisons[0].manifest.task == "classes":
        return []
    index = comparisons[0].manifest.targets.index(target)
    if comparisons[0].manifest.task == "elements":
        return [_separation(comparisons[0], index)]
    points = [marks for comparison in comparisons[1:] for marks in _points(comparison, index, "calibration")]
    points += _points(comparisons[0], index, "test")
    name = with_unit(target, comparisons[0].manifest)
    return [_against_lab(points, name), _residuals(points, name)]


def _points(comparison: Comparison, index: int, style: str) -> list[Marks]:
    lab, predicted = comparison.lab[:, index], comparison.predicted[:, index]
    paired, flagged = np.isfinite(lab - predicted), comparison.flagged
    usual, unusual = paired & ~flagged, paired & flagged
    return [
        Marks("points", lab[usual], predicted[usual], style, comparison.name),
        Marks("points", lab[unusual], predicted[unusual], "flagged", "Flagged"),
    ]


def _against_lab(points: list[Marks], name: str) -> Plot:
    scale = Scale.around([values for marks in points for values in (marks.x, marks.y)])
    diagonal = Marks("line", scale.ends, scale.ends, "guide")
    return Plot("Predicted against reference", f"Lab {name}", "Predicted", [diagonal, *points], scale, scale)


def _residuals(points: list[Marks], name: str) -> Plot:
    errors = [Marks("points", marks.x, marks.y - marks.x, marks.style, marks.label) for marks in points]
    x = Scale.around([marks.x for marks in errors])
    y = Scale.around([sign * marks.y for marks in errors for sign in (1, -1)])
    zero = Marks("line", x.ends, np.zeros(2), "guide")
    return Plot("Residuals", f"Lab {name}", "Predicted − lab", [zero, *errors], x, y)


def _separation(comparison: Comparison, index: int) -> Plot:
    """What any other threshold would do."""
    lab, probability = comparison.lab[:, index], comparison.predicted[:, index]
    thresholds = np.linspace(0, 1, 201)
    x, y = Scale(0, 1), Scale(-3, 103)
    marks = [Marks("line", np.full(2, comparison.manifest.thresholds[index]), y.ends, "guide", "Threshold")]
    for truth, style, label in ((1, "series-0", "Present"), (0, "series-1", "Absent")):
        ranked: Array = np.sort(probability[(lab == truth) & ~np.isnan(probability)])
        if len(ranked):
            reported = 100 * (1 - np.searchsorted(ranked, thresholds) / len(ranked))
            marks.append(Marks("line", thresholds, reported, style, label))
    caption = f"{comparison.name}: the share of spectra that would be reported at each threshold."
    return Plot("Detection and false alarms", "Probability", "Reported (%)", marks, x, y, caption)
