"""Transfer from samples that were measured on both instruments."""

import logging
from dataclasses import dataclass

import numpy as np
from sklearn.pipeline import make_pipeline

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.spectra import Spectra
from spectredge_export.evidence import as_float32
from spectredge_export.folds import sample_numbers
from spectredge_trainer.calibration import Calibration, Suspect
from spectredge_trainer.transfer.channels import Channels
from spectredge_trainer.transfer.methods import METHODS, Standardisation, direct_map
from spectredge_trainer.transfer.renewal import answered, renewed, require_samples, stand_ins, warn_if_weak
from spectredge_trainer.transfer.selection import Selection

log = logging.getLogger(__name__)

_LEAST_COVER = 0.5


@dataclass(frozen=True, eq=False)
class Pairs:
    """A spectrum of each transfer sample on each instrument; the primary's are on the model's axis."""

    ids: list[str]
    primary: Array
    secondary: Array

    @classmethod
    def match(cls, model: Model, primary: Spectra, secondary: Spectra) -> "Pairs":
        """In the order of the ids, with 9 before 10. Replicates, which share an id, are averaged."""
        ids = sorted(set(primary.ids) & set(secondary.ids), key=lambda name: (len(name), name))
        examples = (
            f"the primary spectra ({primary.ids[0]!r}, ...) and the secondary ({secondary.ids[0]!r}, ...)"
        )
        require_samples(len(ids), f"ids are in both {examples}")
        for side, spectra in (("primary", primary), ("secondary", secondary)):
            if alone := sorted(set(spectra.ids) - set(ids)):
                log.warning("leaving out %d of the %s ids, such as %r: no match", len(alone), side, alone[0])

        on_axis = as_float32(model.aligned(primary), primary.ids)
        if on_axis.shape[1] != model.manifest.channels:
            raise InputError(
                f"the primary spectra have {on_axis.shape[1]} channels, not {model.manifest.channels}"
            )
        pairs = cls(ids, _means(on_axis, primary.ids, ids), _means(secondary.values, secondary.ids, ids))
        for side, values in (("primary", pairs.primary), ("secondary", pairs.secondary)):
            require_samples(len(np.unique(values, axis=0)), f"of the {side} spectra differ from each other")
        return pairs


def standardise(parent: Calibration, model: Model, primary: Spectra, secondary: Spectra) -> Calibration:
    channels = Channels.between(parent, secondary, _LEAST_COVER)
    pairs = Pairs.match(model, primary, secondary)
    _check_primary(model, pairs)
    log.info("comparing %d methods on %d samples measured on both instruments", len(METHODS), len(pairs.ids))
    S, P, others = pairs.secondary, pairs.primary, _other_samples(parent, pairs)
    selection = Selection.cross_validate(model, S, P, others, channels.forward)
    _check_agreement(selection, model.manifest.columns)
    fitted = Standardisation(S, P, np.vstack([others, P]), channels.forward)
    to_primary = fitted.blend(selection.weights)

    backward = direct_map(P, S, channels.backward, selection.window).band
    spectra, kept = stand_ins(parent, model, P, S, backward, to_primary)
    return renewed(
        parent,
        secondary,
        channels,
        fitted.direct[selection.window],
        selection.candidates(),
        estimator=make_pipeline(to_primary, parent.estimator),
        spectra=spectra.astype(np.float32),
        y=parent.y[kept],
        ids=np.array(parent.ids)[kept].tolist(),
        groups=sample_numbers(parent.spectra, parent.groups)[kept],
        out_of_fold=selection.shifted(parent.out_of_fold)[kept],
        suspects=_suspects(pairs, selection.blended_shifts),
        details={
            "Data": "Estimated for the second instrument: each of the parent's left-out answers has the "
            f"left-out error of one of the {len(P)} transfer samples added. Confirm it with a test set.",
        },
    )


def _means(values: Array, ids: list[str], wanted: list[str]) -> Array:
    names = np.array(ids)
    return np.array([values[names == name].mean(axis=0) for name in wanted])


def _check_primary(model: Model, pairs: Pairs) -> None:
    """The parent's answers for the primary spectra are the goal, so it must trust them."""
    outliers = np.sum(answered(model, pairs.primary, pairs.ids, "primary").status == "outlier")
    if 2 * outliers > len(pairs.ids):
        raise InputError(
            f"the model finds {outliers} of the {len(pairs.ids)} primary spectra unlike its calibration set; "
            "are --primary and --secondary swapped? If not, use --secondary alone, with lab values"
        )


def _check_agreement(selection: Selection, outputs: list[str]) -> None:
    """Where ids are mixed up, the best that a method can do is to give every sample the mean answer."""
    shares = np.sqrt(np.mean(selection.blended_shifts**2, axis=0)) / np.maximum(selection.spread, 1e-30)
    if shares.min() > 0.9:
        raise InputError(
            "no method comes closer to the primary's answers than always giving the mean would; does each id "
            "name the same sample in both files?"
        )
    warn_if_weak(shares, outputs)


def _other_samples(parent: Calibration, pairs: Pairs) -> Array:
    """The training spectra without those of the transfer samples, which would flatter the filter."""
    count = len(parent.spectra)
    samples = sample_numbers(np.vstack([parent.spectra, pairs.primary]), [*parent.ids, *pairs.ids])
    groups = sample_numbers(parent.spectra, parent.groups)
    others: Array = parent.spectra[~np.isin(groups, groups[np.isin(samples[:count], samples[count:])])]
    return others


def _suspects(pairs: Pairs, shifts: Array) -> list[Suspect]:
    typical = np.maximum(1.4826 * np.median(np.abs(shifts), axis=0), 1e-30)
    sizes = np.max(np.abs(shifts) / typical, axis=1)
    reason = "the instruments agree far worse on it than on the others; is it the same sample on both?"
    return [Suspect(name, reason) for name, size in zip(pairs.ids, sizes, strict=True) if size > 5]
