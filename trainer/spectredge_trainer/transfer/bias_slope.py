"""Transfer from spectra of the secondary instrument alone, with lab values."""

import logging
from collections.abc import Callable

import numpy as np
from scipy import linalg
from sklearn.pipeline import make_pipeline

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.spectra import Spectra
from spectredge_export.folds import sample_numbers
from spectredge_trainer.calibration import Calibration, Candidate
from spectredge_trainer.transfer.channels import Channels
from spectredge_trainer.transfer.estimators import BiasSlope, InstrumentMap
from spectredge_trainer.transfer.renewal import answered, renewed, require_samples, stand_ins, warn_if_weak

log = logging.getLogger(__name__)

_ENOUGH = 8  # samples for a slope

Line = tuple[float, float]  # slope, bias


def _bias(predicted: Array, lab: Array) -> Line:
    return 1.0, float(np.mean(lab - predicted))


def _bias_and_slope(predicted: Array, lab: Array) -> Line:
    centred = predicted - predicted.mean()
    slope = float(centred @ lab / (centred @ centred or 1))
    return slope, float(lab.mean() - slope * predicted.mean())


_METHODS: dict[str, Callable[[Array, Array], Line]] = {"bias": _bias, "bias and slope": _bias_and_slope}


def correct_bias_and_slope(parent: Calibration, model: Model, secondary: Spectra) -> Calibration:
    """The intervals come from the secondary's samples alone, each left out in turn."""
    lab = _lab_values(model, secondary)
    channels = Channels.between(parent, secondary, least_cover=1)
    resampled = InstrumentMap.of(channels.forward, np.zeros(model.manifest.channels))
    on_axis = resampled.transform(secondary.values)
    result = answered(model, on_axis, secondary.ids, "secondary")

    samples = sample_numbers(on_axis, secondary.text("group") if secondary.find("group") else secondary.ids)
    if len(set(samples)) < _ENOUGH:
        log.warning(
            "with so few samples only the bias is corrected, and the intervals may well be too narrow"
        )
    left_out, lines, candidates = np.full(lab.shape, np.nan), [], []
    corrections = {}
    for index, target in enumerate(parent.targets):
        rows = np.isfinite(lab[:, index])
        require_samples(len(set(samples[rows])), f"secondary samples have a lab value for {target}")
        predicted, known = (
            result.values[rows, index].astype(float),
            parent.y.reshape(len(parent.y), -1)[:, index],
        )
        _check_lab_values(target, predicted, lab[rows, index], known, np.array(secondary.ids)[rows])
        # On few or similar samples, a slope near 0 fits best, and would give every sample their mean.
        can_slope = len(set(samples[rows])) >= _ENOUGH and lab[rows, index].std() > 0.4 * np.nanstd(known)
        methods = _METHODS if can_slope else {"bias": _METHODS["bias"]}
        line, left_out[rows, index], tried = _choose(
            target, methods, predicted, lab[rows, index], samples[rows]
        )
        corrections[f"Correction of {target}"] = _in_words(line)
        log.info("%s = %s", target, _in_words(line))
        lines.append(line)
        candidates += tried

    warn_if_weak(
        np.sqrt(np.nanmean((left_out - lab) ** 2, axis=0)) / np.nanstd(parent.y, axis=0), parent.targets
    )
    slopes, biases = np.transpose(lines)
    primary = _as_primary(parent, on_axis)
    spectra, kept = stand_ins(parent, model, primary, secondary.values, channels.backward, resampled)
    parents_y = parent.y.reshape(len(parent.y), -1)[kept]
    groups = sample_numbers(parent.spectra, parent.groups)[kept]
    return renewed(
        parent,
        secondary,
        channels,
        resampled,
        candidates,
        estimator=make_pipeline(resampled, BiasSlope(parent.estimator, slopes, biases)),
        spectra=np.vstack([secondary.values, spectra]).astype(np.float32),
        y=np.vstack([lab, parents_y]),
        ids=[*secondary.ids, *(f"{name} (estimated)" for name in np.array(parent.ids)[kept])],
        groups=np.concatenate([samples, groups + len(samples)]),
        out_of_fold=np.vstack([left_out, np.full(parents_y.shape, np.nan)]),
        suspects=[],
        details=corrections,
    )


def _in_words(line: Line) -> str:
    slope, bias = line
    return f"{slope:.4g} × " * (slope != 1) + f"the parent's answer {'+−'[bias < 0]} {abs(bias):.4g}"


def _lab_values(model: Model, secondary: Spectra) -> Array:
    targets = model.manifest.targets
    if model.manifest.task != "quantities":
        raise InputError(
            f"a model of {model.manifest.task} has no bias or slope to correct; give --primary too"
        )
    if missing := [target for target in targets if not secondary.find(target)]:
        raise InputError(
            f"the secondary spectra have no lab values for {', '.join(missing)}; add them, or give "
            "--primary with the same samples on the first instrument"
        )
    return np.column_stack([secondary.numbers(target) for target in targets])


def _check_lab_values(target: str, predicted: Array, lab: Array, known: Array, ids: Array) -> None:
    """Every answer would inherit another unit, or a typing slip. `known` are the parent's lab values."""
    low, high = np.nanmin(known), np.nanmax(known)
    if not 2 * low - high <= np.median(lab) <= 2 * high - low:
        raise InputError(
            f"the lab values of {target} lie around {np.median(lab):.4g}, but the model's run from {low:.4g} "
            f"to {high:.4g}; are they in another unit?"
        )
    misses = np.abs(lab - predicted - np.median(lab - predicted))
    if misses.max() > 6 * max(1.4826 * np.median(misses), 0.25 * np.nanstd(known)):
        worst = misses.argmax()
        raise InputError(
            f"the {target} of {str(ids[worst])!r}, {lab[worst]:g}, disagrees with its spectrum far more "
            "than any other does; correct or empty that cell"
        )


def _choose(
    target: str,
    methods: dict[str, Callable[[Array, Array], Line]],
    predicted: Array,
    lab: Array,
    samples: Array,
) -> tuple[Line, Array, list[Candidate]]:
    """The line of the method that does better on left-out samples, and its answers for them."""
    answers = {name: np.empty(len(lab)) for name in methods}
    for sample in np.unique(samples):
        out = samples == sample
        for name, method in methods.items():
            answers[name][out] = np.polyval(method(predicted[~out], lab[~out]), predicted[out])
    errors = {name: float(np.sqrt(np.mean((own - lab) ** 2))) for name, own in answers.items()}
    best = min(errors, key=errors.__getitem__)
    candidates = [Candidate(target, name, error, float(name == best)) for name, error in errors.items()]
    return methods[best](predicted, lab), answers[best], candidates


def _as_primary(parent: Calibration, on_axis: Array) -> Array:
    """A guess at the samples' primary spectra: what the training set's main directions explain."""
    mean = parent.spectra.mean(axis=0)
    directions = linalg.svd(parent.spectra - mean, full_matrices=False)[2][
        : min(len(parent.spectra) // 4, 10)
    ]
    guessed: Array = mean + (on_axis - on_axis.mean(axis=0)) @ directions.T @ directions
    return guessed
