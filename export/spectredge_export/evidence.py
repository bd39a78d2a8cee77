"""Check what `export` is given, and find how well the chain predicts samples that it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.manifest import Task
from spectredge_export.folds import (
    FOLDS,
    count_samples,
    gather,
    labelled,
    make_folds,
    predict_left_out,
    sample_numbers,
)
from spectredge_export.reference import is_torch_module, stages

FEWEST_SAMPLES = 10


def as_float32(spectra: Any, ids: list[str] | None = None) -> Array:
    """Calibration spectra as the graph will see them, held in float64."""
    with np.errstate(over="ignore"):
        values = np.asarray(spectra, dtype=np.float32)
    if values.ndim != 2 or values.shape[1] < 2 or len(values) == 0:
        raise InputError(f"spectra must be [spectra, channels] with at least 2 channels; got {values.shape}")
    for fault, is_bad in (
        ("has an empty or non-finite channel", ~np.isfinite(values).all(axis=1)),
        ("is flat", (values == values[:, :1]).all(axis=1)),
    ):
        if is_bad.any():
            row = int(np.argmax(is_bad))
            name = repr(ids[row]) if ids else f"in row {row}"
            raise InputError(f"the calibration spectrum {name} {fault}; remove it or measure it again")
    return values.astype(float)


def require_samples(samples: Array, y: Array | None, what: str = "the calibration") -> None:
    count = count_samples(samples, y)
    if count < FEWEST_SAMPLES:
        raise InputError(
            f"too few samples: {what} has {count} (replicates and duplicates count once), and at least "
            f"{FEWEST_SAMPLES}, in at least {FOLDS} groups, are needed to estimate its error"
        )


@dataclass(frozen=True, eq=False)
class Evidence:
    """`y` is [spectra] labels or [spectra, targets]; `out_of_fold` is like the chain's output."""

    task: Task
    classes: list[str]
    spectra: Array
    samples: Array
    y: Array | None
    out_of_fold: Array | None

    @classmethod
    def collect(cls, chain: Any, spectra: Array, y: Any, groups: Any, out_of_fold: Any) -> "Evidence":
        for name, column in (("y", y), ("groups", groups), ("out_of_fold", out_of_fold)):
            if column is not None and len(column) != len(spectra):
                raise InputError(f"there are {len(spectra)} spectra but {name} has {len(column)} rows")
        samples = sample_numbers(spectra, groups)
        task, classes = _task(stages(chain)[-1], y)
        if y is None:
            return cls(task, classes, spectra, samples, None, None)
        y = np.asarray(y) if task == "classes" else _numbers(y)
        require_samples(samples, y)
        if out_of_fold is None:
            out_of_fold = _cross_validate(chain, spectra, y.ravel() if task == "classes" else y, samples)
        y = y.astype(str).ravel() if task == "classes" else y.reshape(len(y), -1)
        return cls(task, classes, spectra, samples, y, np.reshape(out_of_fold, (len(y), -1)))

    @property
    def errors(self) -> Array | None:
        """[spectra, targets] out-of-fold errors of quantities, NaN where there is no lab value."""
        if self.task != "quantities" or self.y is None or self.out_of_fold is None:
            return None
        errors: Array = self.out_of_fold - self.y
        return errors

    def require_fit(self, predicted: Array) -> None:
        """Refuse a chain whose `predicted` is far worse than its refitted copies, which set the intervals."""
        if self.y is None or self.out_of_fold is None:
            return
        truth = self.y[:, None] == self.classes if self.task == "classes" else self.y
        own, refitted = (np.sqrt(np.mean((p - truth) ** 2, axis=0)) for p in (predicted, self.out_of_fold))
        slack = 1e-4 * np.std(truth, axis=0) if self.task == "quantities" else 0.1
        if np.any(worse := own > 2 * refitted + slack):
            raise InputError(
                f"the chain does not predict this y: its error is {own[worse][0]:.3g}, and that of a copy "
                f"fitted to y is {refitted[worse][0]:.3g}. Was it fitted to other columns, a transformed y "
                "or preprocessed spectra? Put each step in the chain, with TransformedTargetRegressor for y"
            )

    def figures(self, targets: list[str], thresholds: list[float]) -> dict[str, Any]:
        """The cross-validated figures of each target."""
        if self.y is None or self.out_of_fold is None:
            return {}
        known = labelled(self.y).reshape(len(self.y), -1)
        if self.errors is not None:
            known = np.isfinite(self.errors)
            name, values = "rmse", np.sqrt(np.nanmean(self.errors**2, axis=0))
        else:
            if self.task == "classes":
                hits = (np.array(self.classes)[self.out_of_fold.argmax(axis=1)] == self.y)[:, None]
            else:
                hits = (self.out_of_fold >= thresholds) == self.y
            name, values = "accuracy", hits.mean(axis=0, where=known)
        return {
            target: {"spectra": int(count), name: float(value)}
            for target, count, value in zip(targets, known.sum(axis=0), values, strict=True)
        }


def _numbers(y: Any) -> Array:
    try:
        return np.asarray(y, dtype=float)
    except ValueError as error:
        raise InputError(f"the chain predicts quantities, so y must hold numbers: {error}") from error


def _task(model: Any, y: Any) -> tuple[Task, list[str]]:
    if is_torch_module(model) or not is_classifier(model):
        return "quantities", []
    if getattr(model, "multilabel_", False) or (np.ndim(y) == 2 and np.shape(y)[1] > 1):
        return "elements", []
    return "classes", np.asarray(model.classes_).astype(str).tolist()


def _cross_validate(chain: Any, spectra: Array, y: Array, samples: Array) -> Array:
    # Refitting changes neither of these, so their errors on the calibration set would flatter.
    for stage in stages(chain):
        if is_torch_module(stage) or type(stage).__name__ == "FrozenEstimator":
            raise InputError(
                f"{type(stage).__name__} cannot be refitted to cross-validate it; give spectra and y that it "
                "was not trained on, with its predictions for them as out_of_fold"
            )
    if not labelled(y).all():
        raise InputError(f"y has no value in row {np.argwhere(~labelled(y))[0, 0]}; leave such spectra out")
    folds = make_folds(samples, y)
    try:
        return gather(folds, [predict_left_out(chain, spectra, y, samples, fold) for fold in folds])
    except (ValueError, IndexError) as error:
        raise InputError(
            f"a copy of the chain cannot be fitted to part of the spectra ({error}); give its left-out "
            "predictions as out_of_fold"
        ) from error
