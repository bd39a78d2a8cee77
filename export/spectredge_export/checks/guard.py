"""The outlier scores of a whole calibration."""

import logging
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from spectredge.arrays import Array
from spectredge_export.checks.outliers import OutlierModel
from spectredge_export.compiler.lower import lower
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.evidence import Evidence, require_samples
from spectredge_export.folds import labelled
from spectredge_export.reference import reference_output

log = logging.getLogger(__name__)

_MOST_UNLIKE = 0.25  # of the spectra without a lab value; missing at random, a few in a hundred are outliers


def outlier_scores(
    guard: Any, x: Tensor, evidence: Evidence, targets: Sequence[str]
) -> tuple[list[Tensor], Array]:
    """Leverage and residual of `x`, and what they must be for the calibration spectra."""
    require_samples(evidence.samples, evidence.y)
    seen = evidence.spectra
    if guard is not True:
        x, seen = lower(guard, x), reference_output(guard, seen)
    models = [OutlierModel.fit(seen, evidence.samples), *_narrower(seen, evidence, targets)]
    scores = zip(*(model.lower(x) for model in models), strict=True)
    return (
        [reduce(lambda one, other: one.node("Max", other), kind) for kind in scores],
        np.max([model.scores(seen) for model in models], axis=0),
    )


def _narrower(seen: Array, evidence: Evidence, targets: Sequence[str]) -> list[OutlierModel]:
    """A model for each target whose lab values cover only one kind of the spectra."""
    if evidence.y is None or evidence.task == "classes":
        return []
    models = []
    for target, rows in zip(targets, labelled(evidence.y).T, strict=True):
        if np.sum(~rows) < 5 or len(set(evidence.samples[rows])) < 5:
            continue
        model = OutlierModel.fit(seen[rows], evidence.samples[rows])
        if (unlike := np.mean(model.scores(seen[~rows]).max(axis=1) > 1)) > _MOST_UNLIKE:
            log.warning(
                "%.0f%% of the spectra with no lab value for %s are unlike those with one. Such spectra "
                "will be outliers, for every target; train %s alone to avoid that",
                *(100 * unlike, target, target),
            )
            models.append(model)
    return models
