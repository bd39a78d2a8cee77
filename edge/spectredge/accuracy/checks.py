"""The checks that a validation passes or fails."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spectredge.accuracy.assessment import Assessment
from spectredge.accuracy.figures import QuantityFigures
from spectredge.accuracy.wording import number, spectra_count
from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.manifest import Manifest
from spectredge.model import Model


@dataclass(frozen=True)
class Check:
    """`value` passes when it is at most `limit`, in the checks that have them."""

    name: str
    passed: bool
    finding: str
    value: float | None = None
    limit: float | None = None


def self_test(model: Model) -> Check:
    """A `Model` exists only once it has passed, so this records the fact."""
    count = len(model.manifest.self_test.status) if model.manifest.self_test else 0
    return Check(
        "self-test", True, f"the digest matches, and {count} stored spectra give their stored answers"
    )


def parity(model: Model, values: Array, reference: Callable[[Array], Array]) -> Check:
    """Hold the file against the float64 `reference`, on the same float32 `values` [spectra, channels]."""
    predicted = model.predict(values).values
    given = ~np.isnan(predicted[:, 0])
    if not given.any() or model.manifest.self_test is None:
        return Check("parity", False, "the model withholds every value, so there is nothing to compare")
    expected = reference(values[given].astype(np.float32).astype(float))
    shares = np.abs(predicted[given] - expected) / model.manifest.self_test.tolerance
    if not np.isfinite(shares).all():
        return Check("parity", False, "the file gives a value where the reference gives none")
    return parity_result(float(shares.max()), int(given.sum()))


def parity_result(share: float, spectra: int) -> Check:
    """`share` is the largest difference from the reference, as a share of the tolerance."""
    size = f"{number(100 * share)}% of" if share <= 1 else f"{number(share)} times"
    finding = (
        f"on {spectra_count(spectra)}, the file differs from the reference by at most {size} the tolerance"
    )
    return Check("parity", share <= 1, finding, share, 1.0)


def rmsep_limits(texts: Sequence[str], manifest: Manifest) -> dict[str, float]:
    """Read limits written as "X", for every target, or as "TARGET=X", which overrides that."""
    if texts and manifest.task != "quantities":
        raise InputError(f"--max-rmsep is for quantities, but this model gives {manifest.task}")
    spelling = {target.casefold(): target for target in manifest.targets} | {t: t for t in manifest.targets}
    limits: dict[str, float] = {}
    for text in texts:
        name, _, limit = (part.strip() for part in text.rpartition("="))
        target = spelling.get(name) or spelling.get(name.casefold(), "")
        if name and not target:
            raise InputError(
                f"--max-rmsep names {name!r}, but the targets are: {', '.join(manifest.targets)}"
            )
        if target in limits:
            raise InputError(f"--max-rmsep is given twice for {target or 'all targets'}; give one limit")
        try:
            limits[target] = float(limit)
        except ValueError:
            limits[target] = math.nan
        if not 0 <= limits[target] < math.inf:
            raise InputError(f"--max-rmsep got {text!r}; give a number from 0 up, such as 0.5 or TARGET=0.5")
    return {
        target: limits[key]
        for target in manifest.targets
        if (key := target if target in limits else "") in limits
    }


def accuracy_checks(assessment: Assessment, limits: Mapping[str, float]) -> list[Check]:
    """A check for each limit on RMSEP, and a failed one for each target that got no answer at all."""
    checks = []
    for target, figures in assessment.figures.items():
        if target in limits and isinstance(figures, QuantityFigures):
            checks.append(_rmsep_gate(target, figures, limits[target]))
        elif figures.withheld and not figures.compared:
            checks.append(
                Check(f"accuracy of {target}", False, "every spectrum with a lab value was withheld")
            )
    return checks


def _rmsep_gate(target: str, figures: QuantityFigures, limit: float) -> Check:
    within = figures.rmsep is not None and figures.rmsep <= limit
    findings = []
    if figures.rmsep is not None:
        findings.append(f"{figures.rmsep:.4g} is {'within' if within else 'above'} the limit of {limit:g}")
    if figures.withheld:
        # The withheld spectra may be the worst, so the error of the rest proves nothing.
        findings.append(f"the model withheld {spectra_count(figures.withheld)} with a lab value")
    finding = (", but " if within else ", and ").join(findings) or "there are no lab values"
    return Check(f"RMSEP of {target}", within and not figures.withheld, finding, figures.rmsep, limit)
