"""The figures of one target. A figure that the data cannot give is None."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from spectredge.accuracy.distributions import f_limit, t_limit
from spectredge.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Each spectrum is counted once: it was compared, or has no lab value, or its answer was withheld."""

    compared: int
    no_lab_value: int
    withheld: int


@dataclass(frozen=True)
class SignificanceTest:
    """`limit` is the furthest that chance explains at the 5% level: from 0, or from 1 for the slope."""

    limit: float
    significant: bool


@dataclass(frozen=True, kw_only=True)
class QuantityFigures(Figures):
    """An error is predicted minus lab. The line is lab = intercept + slope × predicted, as in ISO 12099."""

    rmsep: float | None = None
    sep: float | None = None
    bias: float | None = None
    slope: float | None = None
    intercept: float | None = None
    r2: float | None = None
    rpd: float | None = None
    coverage: float | None = None
    bias_test: SignificanceTest | None = None
    slope_test: SignificanceTest | None = None
    sep_test: SignificanceTest | None = None


@dataclass(frozen=True, kw_only=True)
class ClassFigures(Figures):
    """`confusion[lab class][predicted class]` counts spectra. The lab may name further classes."""

    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    confusion: dict[str, dict[str, int]]


@dataclass(frozen=True, kw_only=True)
class ElementFigures(Figures):
    found: int
    missed: int
    false_alarms: int
    precision: float | None
    recall: float | None
    f1: float | None
    false_alarm_rate: float | None


def quantity_figures(
    lab: Array,
    predicted: Array,
    interval: tuple[Array, Array] | None = None,
    cross_validation: dict[str, Any] | None = None,
) -> QuantityFigures:
    """All arrays are [spectra], with NaN for none. SEP is tested against `cross_validation`'s error."""
    rows, counts = _paired(~np.isnan(lab), ~np.isnan(predicted))
    y, fitted, n = lab[rows], predicted[rows].astype(float), counts["compared"]
    errors = fitted - y
    figures: dict[str, Any] = {**counts}
    if n >= 1:
        rmsep, bias = math.sqrt(np.mean(errors**2)), float(errors.mean())
        bias = bias if abs(bias) > 1e-12 * rmsep else 0.0  # what a bias correction leaves is rounding
        figures |= {"rmsep": rmsep, "bias": bias}
        if interval is not None:
            figures["coverage"] = float(np.mean((interval[0][rows] <= y) & (y <= interval[1][rows])))
    if n >= 2:
        figures["sep"] = sep = float(errors.std(ddof=1))
        figures["bias_test"] = _test(bias, t_limit(n - 1) * sep / math.sqrt(n))
        if cross_validation:
            spread = math.sqrt(f_limit(n - 1, cross_validation["spectra"] - 1))
            figures["sep_test"] = _test(sep, cross_validation["rmse"] * spread)
        if np.ptp(y) > 0:  # one check sample, measured again and again, has no R², RPD or slope
            figures |= {"r2": 1 - rmsep**2 / float(y.var()), "rpd": _ratio(y.std(ddof=1), sep)}
            if n >= 3 and np.ptp(fitted) > 0:
                figures |= _line(y, fitted)
    return QuantityFigures(**figures)


def _line(y: Array, fitted: Array) -> dict[str, Any]:
    dy, dx, degrees = y - y.mean(), fitted - fitted.mean(), len(y) - 2
    slope = float(dx @ dy / (dx @ dx))
    standard_error = math.sqrt(np.sum((dy - slope * dx) ** 2) / degrees / (dx @ dx))
    return {
        "slope": slope,
        "intercept": float(y.mean() - slope * fitted.mean()),
        "slope_test": _test(slope - 1, t_limit(degrees) * standard_error),
    }


def class_figures(lab: Array, probabilities: Array, classes: list[str]) -> ClassFigures:
    """`lab` is [spectra] names, with "" for none; `probabilities` is [spectra, classes]."""
    rows, counts = _paired(lab != "", ~np.isnan(probabilities[:, 0]))
    truths = lab[rows].tolist()
    pairs = Counter(zip(truths, np.array(classes)[probabilities[rows].argmax(axis=1)].tolist(), strict=True))
    right = sum(pairs[name, name] for name in classes)
    return ClassFigures(
        **counts,
        accuracy=_ratio(right, len(truths)),
        accuracy_interval=_wilson_interval(right, len(truths)) if truths else None,
        confusion={
            truth: {answer: pairs[truth, answer] for answer in classes}
            for truth in dict.fromkeys(classes + truths)
        },
    )


def element_figures(lab: Array, probability: Array, threshold: float) -> ElementFigures:
    """`lab` is [spectra] 1 for present, 0 for absent and NaN for unknown."""
    rows, counts = _paired(~np.isnan(lab), ~np.isnan(probability))
    # In float64, as `predict` decides.
    present, reported = lab[rows] == 1, probability[rows].astype(float) >= threshold
    found, missed, false_alarms = (
        int(np.sum(case)) for case in (present & reported, present & ~reported, ~present & reported)
    )
    return ElementFigures(
        **counts,
        found=found,
        missed=missed,
        false_alarms=false_alarms,
        precision=_ratio(found, found + false_alarms),
        recall=_ratio(found, found + missed),
        f1=_ratio(2 * found, 2 * found + missed + false_alarms),
        false_alarm_rate=_ratio(false_alarms, np.sum(~present)),
    )


def _paired(known: Array, answered: Array) -> tuple[Array, dict[str, int]]:
    cases = {"compared": known & answered, "no_lab_value": ~known, "withheld": known & ~answered}
    return cases["compared"], {name: int(case.sum()) for name, case in cases.items()}


def _test(departure: float, limit: float) -> SignificanceTest:
    return SignificanceTest(limit, abs(departure) > limit)


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share. Unlike ± 2 standard errors, it has a width when all are right."""
    z2 = 1.959964**2
    centre, half = right + z2 / 2, math.sqrt(z2 * (right * (total - right) / total + z2 / 4))
    return max((centre - half) / (total + z2), 0.0), min((centre + half) / (total + z2), 1.0)
