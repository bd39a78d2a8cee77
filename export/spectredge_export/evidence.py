"""Check what `export` is given, and find how well the chain predicts samples that it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.manifest import Task
from spectredge_export.folds import gather, labelled, make_folds, predict_left_out, sample_numbers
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


def require_samples(samples: Array, what: str = "the calibration") -> None:
    count = len(np.unique(samples))
    if count < FEWEST_SAMPLES:
        raise InputError(
            f"too few samples: {what} has {count} (replicates and duplicates count once), "
            f"and at least {FEWEST_SAMPLES} are needed to estimate its error"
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
        require_samples(samples)
        y = np.asarray(y, dtype=None if task == "classes" else float)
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
    folds = make_folds(samples, y)
    return gather(folds, [predict_left_out(chain, spectra, y, samples, fold) for fold in folds])
