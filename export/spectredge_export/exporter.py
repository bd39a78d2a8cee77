"""`export`: lower, fold, emit, prove, and only then write."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from spectredge.arrays import Array
from spectredge.digest import seal
from spectredge.errors import InputError
from spectredge.manifest import METADATA_KEY, Manifest, fingerprint
from spectredge.model import Model
from spectredge.saving import check_output, replacing
from spectredge.session import runtime
from spectredge.spectra import Spectra, find_heading
from spectredge_export.blueprint import Blueprint
from spectredge_export.checks.clipping import plateau_limit
from spectredge_export.checks.guard import outlier_scores
from spectredge_export.checks.intervals import Intervals
from spectredge_export.compiler.lower import lower
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.evidence import Evidence, as_float32
from spectredge_export.parity import prove, tolerance
from spectredge_export.reference import reference_output, stages

_RESULT_KEYS = {"id", "status", "sequence", "time", "model", "health", "reason", "dropped", "key"}


def export(
    chain: Any,
    path: str | Path,
    *,
    spectra: Any,
    y: Any = None,
    groups: Any = None,
    axis: Any = None,
    guard: Any = True,
    track: bool = False,
    out_of_fold: Any = None,
    targets: Sequence[str] | None = None,
    units: Mapping[str, str] | None = None,
    axis_unit: str | None = None,
    energies: Mapping[str, Any] | None = None,
    conditions: Mapping[str, Any] | None = None,
    counts: bool = False,
    parts: Sequence[str] = (),
    thresholds: Sequence[float] | None = None,
    recipe: str | None = None,
    parent: str | None = None,
) -> Model:
    """Write a fitted chain as one ONNX file, and return it loaded.

    chain: a scikit-learn estimator or pipeline, a torch module, or a list of such stages.
    spectra: the calibration set, as `Spectra` or [spectra, channels]. It sets the limits and proves the file.
    y: its lab values or labels. They give the intervals, through cross-validation of a copy of the chain.
    groups: equal for replicates of one sample, which then share a fold.
    axis: the channels' positions. Without it only a spectrum's length is checked.
    guard: False leaves out `outlier` and `out_of_range`. A fitted transformer, such as a count
        transform, has the outlier scores computed on its output.
    track: add the Kalman filter over time.
    out_of_fold: the chain's predictions of `spectra` while it had not seen them, to use in place of
        cross-validation.
    The rest describe the model; see `Manifest`.
    """
    check_output(path)
    if isinstance(spectra, Spectra):
        axis, axis_unit = spectra.axis if axis is None else axis, axis_unit or spectra.unit
        counts, spectra = counts or spectra.counts, spectra.values
    spectra = as_float32(spectra)
    expected = _expected(chain, spectra)
    x = Tensor.input(spectra.shape[1])
    value = lower(chain, x)
    evidence = Evidence.collect(chain, spectra, y, groups, out_of_fold)
    if evidence.y is not None and evidence.task != "classes" and evidence.y.shape[1] != value.width:
        raise InputError(f"the chain gives {value.width} outputs, but y has {evidence.y.shape[1]} columns")
    if out_of_fold is None:
        evidence.require_fit(expected)
    names = target_names(targets, y, 1 if evidence.task == "classes" else value.width)
    if evidence.task == "elements" and thresholds is None:
        thresholds = [0.5] * len(names)

    scores, expected_scores = ([], None) if guard is False else outlier_scores(guard, x, evidence, names)
    errors, is_quantities = evidence.errors, evidence.task == "quantities"
    if track and errors is None:
        raise InputError("tracking needs a model of quantities with lab values, whose error sets the filter")
    allowed = tolerance(expected, errors, expected.std(axis=0), probabilities=not is_quantities)
    intervals = None if errors is None else Intervals.fit(errors + evidence.y, errors, allowed)
    blueprint = Blueprint(
        value,
        scores,
        centre=spectra.mean(axis=0),
        plateau=plateau_limit(spectra),
        intervals=intervals,
        value_range=_value_range(evidence.y, expected, intervals) if scores and is_quantities else None,
        track=track,
    )
    proof = prove(blueprint, chain, spectra, expected, allowed, expected_scores)

    manifest = Manifest(
        task=evidence.task,
        channels=spectra.shape[1],
        axis=_checked_axis(axis, spectra.shape[1], parts),
        axis_unit=axis_unit,
        energies=dict(energies or {}),
        conditions=dict(conditions or {}),
        counts=counts,
        parts=list(parts),
        targets=names,
        units=target_units(units, names),
        classes=evidence.classes,
        thresholds=[float(threshold) for threshold in (() if thresholds is None else thresholds)],
        recipe=recipe or ",".join(type(stage).__name__ for stage in stages(chain)),
        limits=_limits(blueprint, names),
        validation={
            "cross_validation": evidence.figures(names, list(() if thresholds is None else thresholds)),
            "parity": {
                "precision": proof.precision,
                "share_of_tolerance": proof.drift,
                "spectra": len(spectra),
            },
        },
        tracking=track,
        parent=parent,
        libraries={name: version(name) for name in ("spectredge", "numpy", "scikit-learn", "onnx")}
        | {"onnxruntime": runtime().__version__},
        fingerprints="".join(sorted(set(map(fingerprint, spectra)))),
        self_test=proof.self_test,
    )
    proof.model.metadata_props.add(key=METADATA_KEY, value=manifest.to_json())
    content = seal(proof.model.SerializeToString())
    model = Model(content, str(path))
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return model


def _expected(chain: Any, spectra: Array) -> Array:
    try:
        return reference_output(chain, spectra)
    except InputError:
        raise
    except NotFittedError as error:
        raise InputError(f"fit the chain before exporting it: {error}") from error
    except ValueError as error:
        raise InputError(f"the chain does not take these spectra: {error}") from error


def target_names(targets: Sequence[str] | None, y: Any, count: int) -> list[str]:
    """As given, or as a pandas `y` has them, or numbered."""
    if targets is None:
        targets = getattr(y, "columns", None)
    if targets is None:
        targets = [getattr(y, "name", None) or "y"] if count == 1 else [f"y{n + 1}" for n in range(count)]
    names = [targets] if isinstance(targets, str) else [str(target) for target in targets]
    if len(set(names)) != count or len(names) != count:
        raise InputError(
            f"the chain predicts {count} targets, so it needs as many different names; got {names}"
        )
    columns = list(map(str, getattr(y, "columns", names)))
    if columns != names and set(columns) == set(names):
        raise InputError(f"targets are {names}, but the columns of y are in the order {columns}")
    derived = {f"{name}_{suffix}" for name in names for suffix in ("low", "high", "tracked", "probability")}
    if taken := (_RESULT_KEYS | derived) & set(names):
        raise InputError(
            f"a target cannot be called {min(taken)!r}, as results use that name; rename the column"
        )
    return names


def target_units(units: Mapping[str, str] | None, names: list[str]) -> dict[str, str]:
    """Under the targets' own spelling."""
    for name in units or {}:
        if find_heading(name, names) is None:
            raise InputError(f"there is a unit for {name!r}, but the targets are: {', '.join(names)}")
    return {find_heading(name, names) or name: unit for name, unit in (units or {}).items()}


def _checked_axis(axis: Any, channels: int, parts: Sequence[str]) -> list[float] | None:
    if axis is None:
        return None
    positions = np.asarray(axis, dtype=float)
    if positions.ndim != 1 or len(positions) * max(len(parts), 1) != channels:
        raise InputError(f"the axis has {positions.size} positions but the spectra have {channels} channels")
    if not np.isfinite(positions).all():
        raise InputError("the axis has a position that is not a finite number")
    return list(map(float, positions))


def _value_range(y: Array | None, expected: Array, intervals: Intervals | None) -> tuple[Array, Array]:
    """The calibrated range, widened so that a sample at its very end is not flagged for its own error.

    A new sample of the same kind also lies beyond the n known ones now and then, by a few n-ths of the range.
    """
    known = expected if y is None else y
    ends = np.array([np.nanmin(known, axis=0), np.nanmax(known, axis=0)])
    share = np.minimum(3 / np.isfinite(known).sum(axis=0), 0.05)
    margins = np.maximum(share * (ends[1] - ends[0]), 1e-6 * np.abs(ends) + 1e-30)
    if intervals:
        margins = np.maximum(margins, intervals.at(ends))
    return ends[0] - margins[0], ends[1] + margins[1]


def _limits(blueprint: Blueprint, names: list[str]) -> dict[str, Any]:
    limits: dict[str, Any] = {"saturated_channels": blueprint.plateau}
    if intervals := blueprint.intervals:
        limits["half_width"] = {
            name: {"constant": float(constant), "proportion": float(proportion)}
            for name, constant, proportion in zip(
                names, intervals.constant, intervals.proportion, strict=True
            )
        }
    if blueprint.value_range is not None:
        limits["range"] = dict(zip(names, np.transpose(blueprint.value_range).tolist(), strict=True))
    return limits
