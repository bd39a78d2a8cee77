"""What a fitted chain itself answers, in float64: the numbers that its file must match."""

import copy
import sys
import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from spectredge.arrays import Array
from spectredge.errors import InputError


def is_torch_module(stage: Any) -> bool:
    return "torch" in sys.modules and isinstance(stage, sys.modules["torch"].nn.Module)


def stages(chain: Any) -> list[Any]:
    """The steps of a chain in order, with nested pipelines and finished searches opened."""
    chain = getattr(chain, "best_estimator_", chain)
    if isinstance(chain, Pipeline):
        chain = [step for _, step in chain.steps if step not in (None, "passthrough")]
    return [stage for step in chain for stage in stages(step)] if isinstance(chain, list) else [chain]


def reference_output(chain: Any, spectra: Array) -> Array:
    """[spectra, outputs]: quantities, probabilities or, from a chain with no model, transformed values."""
    values = np.asarray(spectra, dtype=float)
    *leading, last = stages(chain)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        for stage in leading:
            values = _through_module(stage, values) if is_torch_module(stage) else stage.transform(values)
        values = _answer(last, values)
    return np.asarray(values, dtype=float).reshape(len(spectra), -1)


def _answer(stage: Any, values: Array) -> Any:
    if is_torch_module(stage):
        return _through_module(stage, values)
    if not is_classifier(stage):
        return stage.predict(values) if hasattr(stage, "predict") else stage.transform(values)
    if not hasattr(stage, "predict_proba"):
        raise InputError(
            f"{type(stage).__name__} gives no probabilities; wrap that step in CalibratedClassifierCV"
        )
    if isinstance(probabilities := stage.predict_proba(values), list):
        raise InputError(f"{type(stage).__name__} has several sets of classes; export a model for each")
    return probabilities


def _through_module(module: Any, values: Array) -> Any:
    import torch

    with torch.no_grad():
        return copy.deepcopy(module).double().eval().cpu()(torch.tensor(values)).numpy()
