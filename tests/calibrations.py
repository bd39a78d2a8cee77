"""Small calibrations of each kind, with test spectra, made without the search."""

import numpy as np

from spectredge import Spectra
from spectredge_export.folds import gather, make_folds, predict_left_out
from spectredge_trainer.calibration import Calibration
from spectredge_trainer.models.pls import PLSClassifier, PLSRegressor
from tests.synthetic import mixtures

CLASSES = np.array(["lean", "medium", "rich"])


def _lab(task, amounts, seed):
    measured = amounts + np.random.default_rng(seed).normal(0, 0.5, amounts.shape)
    if task == "classes":
        return CLASSES[np.digitize(measured[:, 0], [12, 18])]
    return measured[:, :2] if task == "quantities" else (measured[:, :2] > 15).astype(int)


def calibration_of(task, count=80, channels=64, **settings):
    spectra, amounts, axis = mixtures(count, channels)
    y = _lab(task, amounts, 0)
    estimator = PLSRegressor(6) if task == "quantities" else PLSClassifier(5)
    samples = np.arange(count)
    folds = make_folds(samples, y)
    defaults = {
        "estimator": estimator.fit(spectra, y),
        "spectra": spectra,
        "y": y,
        "out_of_fold": gather(
            folds, [predict_left_out(estimator, spectra, y, samples, fold) for fold in folds]
        ),
        "targets": {"quantities": ["fat", "water"], "classes": ["grade"], "elements": ["Fe", "Cu"]}[task],
        "ids": [f"c{row}" for row in range(count)],
        "recipe": "pls",
        "axis": axis,
        "axis_unit": "nm",
    }
    return Calibration(**defaults | settings)


def new_spectra(task, targets, count=40, channels=64):
    """Spectra that `calibration_of` never saw, with lab values."""
    spectra, amounts, axis = mixtures(count, channels, seed=1)
    cells = _lab(task, amounts, 1).reshape(count, -1).astype(str).T.tolist()
    return Spectra(
        spectra, axis, [f"t{row}" for row in range(count)], "nm", dict(zip(targets, cells, strict=True))
    )
