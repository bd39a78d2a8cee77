"""Training samples that look wrong. They are pointed out, never dropped: only the analyst can tell."""

from collections.abc import Iterator

import numpy as np

from spectredge_export.checks.clipping import plateau_limit, top_channels
from spectredge_export.checks.outliers import OutlierModel
from spectredge_export.folds import sample_numbers
from spectredge_trainer.calibration import Calibration, Suspect

_DEVIATIONS = 4.0
_SURE = 0.9


def find_suspects(calibration: Calibration) -> list[Suspect]:
    check = _mislabelled if hasattr(calibration.estimator, "classes_") else _misfitting
    return [
        Suspect(calibration.ids[row], reason) for row, reason in (*check(calibration), *_odd(calibration))
    ]


def _odd(calibration: Calibration) -> Iterator[tuple[int, str]]:
    spectra = calibration.spectra.astype(float)
    seen = spectra if calibration.guard is True else calibration.guard.transform(spectra)
    scores = OutlierModel.fit(seen, sample_numbers(spectra, calibration.groups)).scores(seen).max(axis=1)
    ties = top_channels(spectra)
    clipped = ties >= plateau_limit(spectra)
    for row in np.flatnonzero(clipped):
        yield int(row), f"its spectrum is clipped: {ties[row]} channels are at {spectra[row].max():g}"
    for row in np.flatnonzero((scores > 1) & ~clipped):
        yield int(row), f"its spectrum is unlike the others, at {scores[row]:.1f} times the outlier limit"


def _misfitting(calibration: Calibration) -> Iterator[tuple[int, str]]:
    for target, lab, predicted in zip(
        calibration.targets, calibration.y.T, calibration.out_of_fold.T, strict=True
    ):
        sizes = np.abs(predicted - lab)
        # The deviation of a normal distribution, from a quantile that a few gross errors do not move.
        deviation = np.nanquantile(sizes, 0.8) / 1.2816
        for row in np.flatnonzero(sizes > _DEVIATIONS * deviation):
            digits = max(4, 2 + int(np.log10(abs(lab[row]) / sizes[row] + 1)))  # enough to tell them apart
            given, found = (f"{value:.{digits}g}" for value in (lab[row], predicted[row]))
            yield int(row), f"its {target} is {given}, but the other samples predict {found}"


def _mislabelled(calibration: Calibration) -> Iterator[tuple[int, str]]:
    y, probabilities = calibration.y, calibration.out_of_fold
    if y.ndim == 2:
        for row, column in np.argwhere(np.abs(probabilities - y) > _SURE):
            yield (
                row,
                f"its {calibration.targets[column]} is {y[row, column]:g}, but the other samples disagree",
            )
        return
    likeliest = calibration.estimator.classes_[probabilities.argmax(axis=1)]
    # Where most of a class is missed, the fault is the model's and not the labels'.
    learnt = np.isin(y, [label for label in set(y) if np.mean(likeliest[y == label] == label) >= 0.5])
    for row in np.flatnonzero((likeliest != y) & (probabilities.max(axis=1) > _SURE) & learnt):
        yield int(row), f"it is labelled {y[row]}, but the other samples say {likeliest[row]}"
