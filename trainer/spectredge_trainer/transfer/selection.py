"""Weigh the transfer methods by how well each restores the parent's answers for left-out samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.model import Model
from spectredge_trainer.calibration import Candidate
from spectredge_trainer.transfer.methods import METHODS, WINDOWS, Method, Standardisation

_FOLDS = 5
_LEAST_PROBABILITY = 1e-6
_FAMILIES = np.array([method.family for method in METHODS])
# The settings of one family share its odds. A window has many numbers to fit, and more often wins by luck.
_ODDS = np.array([(1 if method.window else 5) / np.sum(method.family == _FAMILIES) for method in METHODS])


@dataclass(frozen=True, eq=False)
class Selection:
    """`shifts` [samples, methods, outputs] is how far a left-out sample's answer lies from the primary's.

    `spread` [outputs] is the standard deviation of the parent's answers over its training set.
    `window` is that of the direct map which brings the left-out spectra themselves closest.
    """

    model: Model
    shifts: Array
    spread: Array
    window: int

    @classmethod
    def cross_validate(
        cls, model: Model, secondary: Array, primary: Array, others: Array, resampling: Any
    ) -> "Selection":
        """Neighbours are left out together: they were often measured together, and share the drift."""
        answers, misfits = [], np.zeros(len(WINDOWS))
        for left_out in np.array_split(np.arange(len(primary)), _FOLDS):
            S, P = np.delete(secondary, left_out, axis=0), np.delete(primary, left_out, axis=0)
            fitted = Standardisation(S, P, np.vstack([others, P]), resampling)
            mapped = [fitted.blend({method: 1}).transform(secondary[left_out]) for method in METHODS]
            answers.append(np.stack([_answers(model, spectra) for spectra in mapped], axis=1))
            misfits += [np.sum((spectra - primary[left_out]) ** 2) for spectra in mapped[: len(WINDOWS)]]
        shifts = np.concatenate(answers) - _answers(model, primary)[:, None]
        if not np.isfinite(shifts).all(axis=(0, 2)).any():
            raise InputError("no method gives the model a value for every secondary spectrum; check them")
        spread = np.nanstd(_answers(model, np.vstack([others, primary])), axis=0)
        return cls(model, shifts, spread, WINDOWS[misfits.argmin()])

    @property
    def weights(self) -> dict[Method, float]:
        weights = _weigh(np.sum(self.shifts**2, axis=0))
        return {method: float(weight) for method, weight in zip(METHODS, weights, strict=True) if weight}

    @property
    def blended_shifts(self) -> Array:
        """[samples, outputs], each under weights that were found without it."""
        squares = self.shifts**2
        weights = _weigh(np.maximum(squares.sum(axis=0) - squares, 0))
        return np.asarray(np.einsum("sm,smo->so", weights, np.nan_to_num(self.shifts)))

    def shifted(self, out_of_fold: Array) -> Array:
        """The parent's left-out answers, each moved as one of the transfer samples was."""
        answers = _linear(self.model, out_of_fold.reshape(len(out_of_fold), -1))
        # Widened as Student's t is, since the size of the shifts is known from few samples.
        widening = stats.t.ppf(0.975, len(self.shifts)) / 1.96
        moved: Array = answers + widening * np.resize(self.blended_shifts, answers.shape)
        task = self.model.manifest.task
        if task == "quantities":
            return moved
        return np.asarray(special.expit(moved) if task == "elements" else special.softmax(moved, axis=1))

    def candidates(self) -> list[Candidate]:
        """For each target and family: its weight, and the RMS shift of its best setting."""
        squares, manifest = np.mean(self.shifts**2, axis=0), self.model.manifest
        weights = _weigh(squares)
        errors = np.sqrt(squares.mean(axis=1, keepdims=True) if manifest.classes else squares)
        families = {str(family): family == _FAMILIES for family in _FAMILIES}
        return [
            Candidate(target, family, float(np.nanmin(column[rows])), float(weights[rows].sum()))
            for target, column in zip(manifest.targets, errors.T, strict=True)
            for family, rows in families.items()
            if np.isfinite(column[rows]).any()
        ]


def _weigh(squares: Array) -> Array:
    """[..., methods] weights from [..., methods, outputs] squared errors, falling with their fourth power.

    So few samples cannot tell the best method from the next, and a blend of those that tie beats the winner.
    """
    merits = np.nan_to_num(np.log(_ODDS) - 4 * np.log(squares + 1e-30).mean(axis=-1), nan=-np.inf)
    is_close = merits > merits.max(axis=-1, keepdims=True) - 4
    return np.asarray(special.softmax(np.where(is_close, merits, -np.inf), axis=-1))


def _answers(model: Model, spectra: Array) -> Array:
    return _linear(model, model.predict(spectra).values.astype(float))


def _linear(model: Model, outputs: Array) -> Array:
    """Quantities as they are, and probabilities as log-odds, which still differ where those are 0 or 1."""
    if model.manifest.task == "quantities":
        return outputs
    outputs = np.clip(outputs, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if model.manifest.task == "elements":
        return np.asarray(special.logit(outputs))
    return np.asarray(np.log(outputs) - np.log(outputs).mean(axis=1, keepdims=True))
