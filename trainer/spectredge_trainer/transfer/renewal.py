"""The calibration of the secondary instrument, with the spectra from which its outlier limits are set."""

import logging
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline

from spectredge.arrays import Array
from spectredge.conditions import recorded_conditions
from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.result import Result
from spectredge.spectra import Spectra
from spectredge_trainer.calibration import Calibration, Candidate
from spectredge_trainer.transfer.channels import Channels
from spectredge_trainer.transfer.estimators import InstrumentMap

log = logging.getLogger(__name__)

FEWEST_SAMPLES = 5


def require_samples(count: int, what: str) -> None:
    if count < FEWEST_SAMPLES:
        raise InputError(
            f"too few samples: {count} {what}; at least {FEWEST_SAMPLES} are needed, and 20 are better"
        )


def warn_if_weak(shares: Array, outputs: list[str]) -> None:
    """`shares` holds each output's left-out error over its standard deviation in the parent's samples."""
    if shares.max() > 0.7:
        log.warning(
            "the transfer's error in %s is %.0f%% of its spread; check that no ids are mixed up",
            *(outputs[int(shares.argmax())], 100 * shares.max()),
        )


def answered(model: Model, spectra: Array, ids: list[str], side: str) -> Result:
    """The parent's result, which must hold a value for every spectrum."""
    result = model.predict(spectra)
    for name, status, value in zip(ids, result.status, result.values[:, 0], strict=True):
        if np.isnan(value):
            raise InputError(f"the {side} spectrum {name!r} is {status}; remove it or measure it again")
    return result


def stand_ins(
    parent: Calibration, model: Model, primary: Array, secondary: Array, backward: Any, forward: InstrumentMap
) -> tuple[Array, Array]:
    """The parent's training spectra as the secondary instrument would have measured them, and their rows.

    Each takes on the difference between the instruments that its most similar transfer sample shows, and
    with it the real noise and faults of the secondary.
    """
    partners = cdist(parent.spectra, primary).argmin(axis=1)
    differences = secondary - primary @ backward
    # Stand-ins that share a partner would explain each other's difference, which no new spectrum can count
    # on. So each also gets noise as large as the part of that difference which no other sample shows.
    signs = np.random.default_rng(parent.seed).choice([-1, 1], (len(partners), secondary.shape[1]))
    spectra = parent.spectra @ backward + differences[partners] + signs * _unshared(differences)[partners]
    if parent.counts:
        spectra = np.maximum(spectra, 0)
    # A logarithm in the parent may have no value for one of them.
    kept = np.flatnonzero(np.isfinite(model.predict(forward.transform(spectra)).values).all(axis=1))
    return spectra[kept], kept


def _unshared(rows: Array) -> Array:
    """What is left of each row after regression on all the others."""
    gram = rows @ rows.T
    inverse = np.linalg.inv(gram + (1e-12 * np.trace(gram) or 1) * np.eye(len(gram)))
    left: Array = inverse @ rows / np.diag(inverse)[:, None]
    return left


def renewed(
    parent: Calibration,
    secondary: Spectra,
    channels: Channels,
    seen: InstrumentMap,
    candidates: list[Candidate],
    details: dict[str, str],
    **changes: Any,
) -> Calibration:
    """`seen` takes a secondary spectrum to the outlier checks, so it must not filter faults out of it."""
    shares: dict[str, float] = defaultdict(float)
    for candidate in candidates:
        shares[candidate.recipe] += candidate.weight
    methods = " + ".join(sorted(filter(shares.get, shares), key=shares.__getitem__, reverse=True))
    return replace(
        parent,
        guard=parent.guard and make_pipeline(seen, "passthrough" if parent.guard is True else parent.guard),
        axis=channels.axis,
        axis_unit=channels.unit,
        energies={},
        conditions=recorded_conditions(secondary),
        counts=parent.counts or secondary.counts,
        recipe=f"transfer by {methods}, of {parent.recipe}",
        parent=parent.model,
        model=None,
        candidates=candidates,
        baseline={},
        charts=[],
        details={key: text for key, text in parent.details.items() if key != "Data"} | details,
        **changes,
    )
