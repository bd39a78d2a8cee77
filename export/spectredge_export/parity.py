"""Prove a graph: run it in onnxruntime against the float64 reference."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.manifest import SelfTest
from spectredge.result import Status
from spectredge.session import open_session
from spectredge_export.blueprint import SCORES, Blueprint
from spectredge_export.compiler.lower import lower
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.reference import stages

# Precision, whether the mean is subtracted first, and the share of the tolerance that may be used:
# float32 leaves most of it for other processors and for unseen spectra.
_ATTEMPTS = ((np.float32, False, 0.1), (np.float32, True, 0.3), (np.float64, True, 1.0))
_SCORE_TOLERANCE = 0.01
_ROWS_A_RUN = 256


def tolerance(expected: Array, errors: Array | None, spread: Array, probabilities: bool) -> Array:
    """For each output: 1% of its cross-validated error, or 1e-4 of its `spread`; 1e-3 in a probability.

    Never finer than the float32 in which the value leaves the graph.
    """
    if probabilities:
        return np.full(expected.shape[1], 1e-3)
    allowed = 1e-4 * spread if errors is None else 0.01 * np.sqrt(np.nanmean(errors**2, axis=0))
    resolution = np.spacing(np.abs(expected).max(axis=0).astype(np.float32))
    finest: Array = np.maximum(allowed, resolution)
    return finest


@dataclass(frozen=True, eq=False)
class Proof:
    """`drift` is the largest difference from the reference, as a share of the tolerance."""

    model: onnx.ModelProto
    precision: str
    drift: float
    self_test: SelfTest


def prove(
    blueprint: Blueprint, chain: Any, spectra: Array, expected: Array, allowed: Array, scores: Array | None
) -> Proof:
    """The quickest graph that is close enough."""
    # The outlier scores need the centred spectrum anyway.
    for dtype, centred, share in _ATTEMPTS[1:] if blueprint.scores else _ATTEMPTS:
        model = blueprint.build(dtype, centred)
        outputs = _run(model, spectra)
        given = ~np.isin(outputs["status"], (Status.FLAT, Status.SATURATED))
        drift = float(np.max(np.abs(outputs["prediction"] - expected)[given] / allowed))
        scores_agree = scores is None or np.allclose(
            np.column_stack([outputs[name] for name in SCORES]), scores, _SCORE_TOLERANCE, _SCORE_TOLERANCE
        )
        if drift <= share and scores_agree:
            return Proof(model, dtype.__name__, drift, _self_test(spectra, expected, allowed, outputs))
    if drift <= 1:
        raise InputError("the exported outlier scores differ from the reference's; export with guard=False")
    stage = type(_drifting_stage(chain, blueprint, spectra)).__name__
    raise InputError(
        f"the exported model differs from the reference by {drift:.3g} times the tolerance, "
        f"and drifts at {stage}; replace that stage. No file was written"
    )


def _run(model: onnx.ModelProto, spectra: Array) -> dict[str, Array]:
    session = open_session(model.SerializeToString())
    batches = np.array_split(spectra.astype(np.float32), -(-len(spectra) // _ROWS_A_RUN))
    outputs = zip(*(session.run(None, {"spectrum": batch}) for batch in batches), strict=True)
    return {
        output.name: np.concatenate(parts) for output, parts in zip(model.graph.output, outputs, strict=True)
    }


def _drifting_stage(chain: Any, blueprint: Blueprint, spectra: Array) -> Any:
    """The first stage whose output is further off than float32 rounding explains."""
    steps = stages(chain)
    x, expected = Tensor.input(spectra.shape[1]), spectra
    for step in steps[:-1]:
        x, expected = lower(step, x), step.transform(expected)
        exported = _run(Blueprint(x, [], blueprint.centre, spectra.shape[1]).build(np.float64), spectra)
        if not np.nanmax(np.abs(exported["prediction"] - expected)) <= 1e-6 * np.abs(expected).max():
            return step
    return steps[-1]


def _self_test(spectra: Array, expected: Array, allowed: Array, outputs: dict[str, Array]) -> SelfTest:
    """Three spectra across the range, far enough from every limit, then a non-finite and a flat one."""
    status = outputs["status"]
    score = np.max([outputs.get(name, np.zeros(len(status))) for name in SCORES], axis=0)
    safe = np.flatnonzero((status == Status.OK) & (score < 0.9))
    if len(safe) == 0:
        raise InputError("the model finds none of its own calibration spectra ok; do they belong to it?")
    rows = safe[np.argsort(expected[safe, 0])][[len(safe) // 10, len(safe) // 2, -1 - len(safe) // 10]]
    broken = np.tile(spectra[rows[0]], (2, 1))
    broken[0, -1], broken[1] = np.nan, broken[1].mean()
    tests = np.vstack([spectra[rows], broken]).astype("<f4")
    return SelfTest(
        spectra=base64.b64encode(tests.tobytes()).decode(),
        prediction=expected[rows].tolist() + [[None] * expected.shape[1]] * 2,
        status=[Status.OK, Status.OK, Status.OK, Status.NON_FINITE, Status.FLAT],
        tolerance=allowed.tolist(),
    )
