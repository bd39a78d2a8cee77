"""The calibration of the secondary instrument, with the spectra from which its outlier limits are set."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.spectra import Spectra
from spectredge_trainer.calibration import Calibration
from spectredge_trainer.transfer.channels import Channels
from spectredge_trainer.transfer.estimators import InstrumentMap

FEWEST_SAMPLES = 5


def require_samples(count: int, what: str) -> None:
    if count < FEWEST_SAMPLES:
        raise InputError(
            f"too few samples: {count} {what}; at least {FEWEST_SAMPLES} are needed, and 20 are better"
        )


def stand_ins(parent: Calibration, primary: Array, secondary: Array, backward: Any) -> Array:
    """The parent's training spectra as the secondary instrument would have measured them.

    Each is the secondary spectrum of the most similar transfer sample, plus the difference between the two
    samples. So it carries the real noise and faults of that instrument.
    """
    partners = cdist(parent.spectra, primary).argmin(axis=1)
    differences = secondary - primary @ backward
    # Stand-ins that share a partner would explain each other's difference, which no new spectrum can count
    # on. So each also gets noise as large as the part of that difference which no other sample shows.
    signs = np.random.default_rng(parent.seed).choice([-1, 1], (len(partners), secondary.shape[1]))
    spectra: Array = (
        parent.spectra @ backward + differences[partners] + signs * _unshared(differences)[partners]
    )
    return np.maximum(spectra, 0) if parent.counts else spectra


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
    method: str,
    **changes: Any,
) -> Calibration:
    """`seen` takes a secondary spectrum to the parent's outlier checks, and must not filter faults out of it."""
    guard = parent.guard and make_pipeline(seen, "passthrough" if parent.guard is True else parent.guard)
    details = {key: text for key, text in parent.details.items() if key != "Data"} | changes.pop("details")
    return replace(
        parent,
        guard=guard,
        axis=channels.axis,
        axis_unit=channels.unit,
        counts=parent.counts or secondary.counts,
        recipe=f"transfer({method}), then {parent.recipe}",
        parent=parent.model,
        model=None,
        baseline={},
        charts=[],
        details=details,
        **changes,
    )
