"""A fitted reference with all that is needed to export it, report on it and transfer it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spectredge.arrays import Array
from spectredge.model import Model
from spectredge_export import export


@dataclass(frozen=True, eq=False)
class Chart:
    """Lines for the report: each of `series` has a value for each `x`."""

    title: str
    caption: str
    x_label: str
    y_label: str
    x: Array
    series: dict[str, Array]
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Candidate:
    """A recipe that was tried. `error` is cross-validated: an RMSE, or the share of wrong labels.

    `weight` is its share in the model. `baseline` marks the best PLS, which is the tuned one.
    """

    target: str
    recipe: str
    error: float
    weight: float = 0.0
    baseline: bool = False


@dataclass(frozen=True)
class Suspect:
    """A training spectrum that looks wrong. It stays in the calibration."""

    id: str
    reason: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration:
    """`spectra` is [spectra, channels]. `y` is [spectra] labels or [spectra, targets], NaN where missing.

    `out_of_fold` is what the estimator answered for `spectra` while it had not seen them: quantities, or
    probabilities. `groups` is equal for replicates. `baseline` holds the cross-validated error of tuned
    PLS for each target. `charts` and `details` go into the report. `model` is the id of the file that was
    published with it. The rest are as in `export`.
    """

    estimator: Any
    spectra: Array
    y: Array
    out_of_fold: Array
    targets: list[str]
    ids: list[str]
    recipe: str
    groups: Array | None = None
    axis: Array | None = None
    axis_unit: str | None = None
    units: dict[str, str] = field(default_factory=dict)
    energies: dict[str, Any] = field(default_factory=dict)
    conditions: dict[str, Any] = field(default_factory=dict)
    counts: bool = False
    parts: list[str] = field(default_factory=list)
    thresholds: list[float] | None = None
    guard: Any = True
    parent: str | None = None
    seed: int = 0
    model: str | None = None
    candidates: list[Candidate] = field(default_factory=list)
    baseline: dict[str, float] = field(default_factory=dict)
    suspects: list[Suspect] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)

    def predict(self, spectra: Array) -> Array:
        """The float64 reference, as scikit-learn shapes it: quantities, labels, or 0/1 for elements."""
        predicted: Array = self.estimator.predict(spectra)
        return predicted

    def predict_proba(self, spectra: Array) -> Array:
        """[spectra, classes or elements]."""
        probabilities: Array = self.estimator.predict_proba(spectra)
        return probabilities

    def export(self, path: str | Path, track: bool = False) -> Model:
        shared = (
            "spectra y groups axis guard out_of_fold targets units axis_unit energies conditions counts "
            "parts thresholds recipe parent"
        )
        settings = {name: getattr(self, name) for name in shared.split()}
        return export(self.estimator, path, track=track, **settings)
