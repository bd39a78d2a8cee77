"""Transfer from samples that were measured on both instruments."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import special, stats
from sklearn.pipeline import make_pipeline

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.spectra import Spectra
from spectredge_export.evidence import as_float32
from spectredge_export.folds import gather, make_folds, sample_numbers
from spectredge_trainer.calibration import Calibration, Candidate, Suspect
from spectredge_trainer.transfer.channels import Channels
from spectredge_trainer.transfer.methods import METHODS, WINDOWS, Standardisation, direct_map
from spectredge_trainer.transfer.renewal import renewed, require_samples, stand_ins

log = logging.getLogger(__name__)

_FOLDS = 10
_LEAST_COVER = 0.5
_MOST_METHODS = 5
# A window has many more numbers to fit than an offset, and more often wins by luck.
_ODDS = np.array([1 if method.window else 5 for method in METHODS])
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True, eq=False)
class Pairs:
    """A spectrum of each transfer sample on each instrument; the primary's are on the model's axis."""

    ids: list[str]
    primary: Array
    secondary: Array

    @classmethod
    def match(cls, model: Model, primary: Spectra, secondary: Spectra) -> "Pairs":
        """Replicates, which share an id, are averaged."""
        ids = sorted(set(primary.ids) & set(secondary.ids))
        first, other = primary.ids[0], secondary.ids[0]
        require_samples(
            len(ids),
            f"ids are in both the primary spectra ({first!r}, ...) and the secondary ({other!r}, ...)",
        )
        for side, spectra in (("primary", primary), ("secondary", secondary)):
            if alone := sorted(set(spectra.ids) - set(ids)):
                log.warning(
                    "leaving out %d ids that only the %s spectra have, such as %r", len(alone), side, alone[0]
                )
        on_axis = as_float32(model.aligned(primary), primary.ids)
        if on_axis.shape[1] != model.manifest.channels:
            raise InputError(
                f"the primary spectra have {on_axis.shape[1]} channels, the model {model.manifest.channels}"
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
    others = _other_samples(parent, pairs)
    shifts, misfits = _cross_validate(model, pairs, others, channels)

    weights, shift = _weigh(shifts)
    chosen = {METHODS[index]: float(weights[index]) for index in np.argsort(-weights) if weights[index]}
    fitted = Standardisation(
        pairs.secondary, pairs.primary, np.vstack([others, pairs.primary]), channels.forward
    )
    to_primary, window = fitted.blend(chosen), WINDOWS[misfits.argmin()]
    backward = direct_map(pairs.primary, pairs.secondary, channels.backward, window).band
    spectra = stand_ins(parent, pairs.primary, pairs.secondary, backward)
    # A logarithm in the parent may have no value for a stand-in.
    kept = np.isfinite(model.predict(to_primary.transform(spectra)).values).all(axis=1)

    best = next(iter(chosen))
    return renewed(
        parent,
        secondary,
        channels,
        fitted.direct[window],
        str(best) if len(chosen) == 1 else f"{best} and {len(chosen) - 1} more",
        estimator=make_pipeline(to_primary, parent.estimator),
        spectra=spectra[kept].astype(np.float32),
        y=parent.y[kept],
        ids=np.array(parent.ids)[kept].tolist(),
        groups=sample_numbers(parent.spectra, parent.groups)[kept],
        out_of_fold=_with_shift(model, parent.out_of_fold, shift)[kept],
        candidates=_candidates(model, shifts, weights),
        suspects=_suspects(pairs, shift),
        details={
            "Data": f"Estimated for the second instrument: each of the parent's left-out answers has the left-out "
            f"error of one of the {len(pairs.ids)} transfer samples added. Confirm it with a test set.",
        },
    )


def _means(values: Array, ids: list[str], wanted: list[str]) -> Array:
    names = np.array(ids)
    return np.array([values[names == name].mean(axis=0) for name in wanted])


def _check_primary(model: Model, pairs: Pairs) -> None:
    """The parent's answers for the primary spectra are the goal, so it must trust them."""
    result = model.predict(pairs.primary)
    for name, status, value in zip(pairs.ids, result.status, result.values[:, 0], strict=True):
        if np.isnan(value):
            raise InputError(f"the primary spectrum {name!r} is {status}; remove it or measure it again")
    outliers = Counter(result.status)["outlier"]
    if 2 * outliers > len(pairs.ids):
        raise InputError(
            f"the model finds {outliers} of the {len(pairs.ids)} primary spectra unlike its calibration set. Are "
            "--primary and --secondary swapped? If not, use ordinary samples, or --secondary alone with lab values"
        )


def _other_samples(parent: Calibration, pairs: Pairs) -> Array:
    """The training spectra without those of the transfer samples, which would flatter the filter."""
    count = len(parent.spectra)
    samples = sample_numbers(np.vstack([parent.spectra, pairs.primary]), [*parent.ids, *pairs.ids])
    groups = sample_numbers(parent.spectra, parent.groups)
    others: Array = parent.spectra[~np.isin(groups, groups[np.isin(samples[:count], samples[count:])])]
    return others


def _cross_validate(model: Model, pairs: Pairs, others: Array, channels: Channels) -> tuple[Array, Array]:
    """[samples, methods, outputs] how far each method moves a left-out sample's answer from the primary's;
    and for each of `WINDOWS`, how far it leaves the spectra apart.
    """
    goal = _answers(model, pairs.primary)
    folds = make_folds(sample_numbers(pairs.primary), goal, count=_FOLDS)
    answers, misfits = [], np.zeros(len(WINDOWS))
    for fit, left_out in folds:
        population = np.vstack([others, pairs.primary[fit]])
        fitted = Standardisation(pairs.secondary[fit], pairs.primary[fit], population, channels.forward)
        mapped = [fitted.blend({method: 1}).transform(pairs.secondary[left_out]) for method in METHODS]
        answers.append(np.stack([_answers(model, spectra) for spectra in mapped], axis=1))
        misfits += [np.sum((spectra - pairs.primary[left_out]) ** 2) for spectra in mapped[: len(WINDOWS)]]
    return gather(folds, answers) - goal[:, None], misfits


def _weigh(shifts: Array) -> tuple[Array, Array]:
    """A weight for each method, and each sample's [samples, outputs] shift under weights found without it.

    So few samples cannot tell the best method from the next, and a blend of those that tie beats the winner.
    """
    usable = np.isfinite(shifts).all(axis=(0, 2))
    if not usable.any():
        raise InputError(
            "no method gives the model a value for every secondary spectrum; are they of its kind?"
        )
    shifts = np.where(usable[:, None], shifts, 0)
    squares = shifts**2

    def weights(totals: Array) -> Array:
        merits = np.where(usable, np.log(_ODDS) - 4 * np.log(totals + 1e-30).mean(axis=-1), -np.inf)
        ranks = np.argsort(-merits, axis=-1, kind="stable").argsort(axis=-1)
        is_in = (ranks < _MOST_METHODS) & (merits > merits.max(axis=-1, keepdims=True) - 3)
        return np.asarray(special.softmax(np.where(is_in, merits, -np.inf), axis=-1))

    totals = squares.sum(axis=0)
    return weights(totals), np.einsum("sm,smo->so", weights(np.maximum(totals - squares, 0)), shifts)


def _answers(model: Model, spectra: Array) -> Array:
    return _linear(model, model.predict(spectra).values.astype(float))


def _linear(model: Model, outputs: Array) -> Array:
    """Quantities as they are, and probabilities as log-odds, which still differ where they are near 0 or 1."""
    if model.manifest.task == "quantities":
        return outputs
    outputs = np.clip(outputs, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if model.manifest.task == "elements":
        return np.asarray(special.logit(outputs))
    return np.asarray(np.log(outputs) - np.log(outputs).mean(axis=1, keepdims=True))


def _with_shift(model: Model, out_of_fold: Array, shift: Array) -> Array:
    """The parent's left-out answers, each moved as one of the transfer samples was."""
    answers = _linear(model, out_of_fold.reshape(len(out_of_fold), -1))
    # Widened as Student's t is, since the size of the shifts is known from few samples.
    moved = answers + np.resize(shift, answers.shape) * stats.t.ppf(0.975, len(shift)) / 1.96
    if model.manifest.task == "quantities":
        return np.asarray(moved)
    return np.asarray(
        special.expit(moved) if model.manifest.task == "elements" else special.softmax(moved, axis=1)
    )


def _candidates(model: Model, shifts: Array, weights: Array) -> list[Candidate]:
    squares = np.mean(shifts**2, axis=0)
    errors = np.sqrt(squares.mean(axis=1, keepdims=True) if model.manifest.classes else squares)
    return [
        Candidate(target, str(method), float(error), float(weight))
        for target, column in zip(model.manifest.targets, errors.T, strict=True)
        for method, error, weight in zip(METHODS, column, weights, strict=True)
        if np.isfinite(error)
    ]


def _suspects(pairs: Pairs, shift: Array) -> list[Suspect]:
    deviations = np.abs(shift) / np.maximum(1.4826 * np.median(np.abs(shift), axis=0), 1e-30)
    reason = "the two instruments agree far worse on it than on the others; is it the same sample on both?"
    return [
        Suspect(name, reason)
        for name, size in zip(pairs.ids, deviations.max(axis=1), strict=True)
        if size > 5
    ]
