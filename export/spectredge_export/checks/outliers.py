"""Leverage and spectral residual against a principal-component model of the calibration set.

Each channel is first divided by its own residual deviation, so that noisy regions do not hide a fault in a
quiet one. Each score is then the largest of a few squared distances, as multiples of their limits:

    leverage    Hotelling's T²; the plain distance from the mean; the shift along the axis
    residual    Q, the sum over the channels; the worst single channel
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.folds import make_folds
from spectredge_export.principal import principal_axes

_MOST_COMPONENTS = 20
_MOST_ROWS = 2000
_ENOUGH_LEFT_OUT = 500
_DISTANCE, _SHIFT = 1, 2  # their places among the distances
# Times each distance's 90th percentile. An unusual but real sample may have 30 times its residual.
_GROSS = np.array([20, 8, np.inf, 50, 50])
# In channels. A smaller shift is let pass, and where the samples themselves vary by more, it tells nothing.
_LEAST_SHIFT, _MOST_SHIFT = 0.4, 0.6


@dataclass(frozen=True, eq=False)
class OutlierModel:
    """`shift` turns a weighted, centred spectrum into the channels by which it has moved."""

    mean: Array
    weights: Array
    axes: Array
    deviations: Array
    shift: Array
    limits: Array

    @classmethod
    def fit(cls, spectra: Array, samples: Array) -> "OutlierModel":
        """The limits come from spectra that were left out, whose residuals are far above those fitted.

        A spectrum that the others cannot explain at all takes no part, or it would let its like pass.
        """
        components = int(np.clip(min(len(set(samples)), spectra.shape[1]) // 3, 1, _MOST_COMPONENTS))
        rows, left_out = cls._left_out(spectra, samples, components)
        far = left_out > _GROSS * (np.quantile(left_out, 0.9, axis=0, method="lower") + 1e-3)
        # A small group of its own kind is far from the mean too, but its members explain each other.
        far[:, _DISTANCE] &= len(set(samples[rows][far[:, _DISTANCE]])) <= 2
        gross = far.any(axis=1)
        if gross.any():
            spectra, samples = (np.delete(part, rows[gross], axis=0) for part in (spectra, samples))
            _, left_out = cls._left_out(spectra, samples, components)
        model = cls._of(spectra, np.arange(len(spectra)), components)
        # Components that hold only noise are larger in the fitted spectra than in any others.
        limits = np.maximum(_limits(left_out), _limits(model._distances(spectra)))
        limits[_SHIFT] = max(limits[_SHIFT], _LEAST_SHIFT**2) if limits[_SHIFT] < _MOST_SHIFT**2 else np.inf
        return replace(model, limits=limits)

    @classmethod
    def _left_out(cls, spectra: Array, samples: Array, components: int) -> tuple[Array, Array]:
        """Enough rows, and their distances from a model of the other folds."""
        rows: list[int] = []
        distances: list[Array] = []
        for fit, out in make_folds(samples, np.zeros(len(spectra))):
            if len(rows) < _ENOUGH_LEFT_OUT:
                rows.extend(out)
                distances.extend(cls._of(spectra, fit, components)._distances(spectra[out]))
        return np.array(rows), np.array(distances)

    @classmethod
    def _of(cls, spectra: Array, rows: Array, components: int) -> "OutlierModel":
        mean = spectra[rows].mean(axis=0).astype(np.float32).astype(float)  # as the graph subtracts it anyway
        spectra = spectra[np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]]
        centred = spectra - mean
        noise = _residuals(centred, principal_axes(centred, components)[0]).var(axis=0)
        # The last term is float32's resolution, for spectra that were computed and have no noise.
        floor = 0.1 * np.median(noise) + 1e-3 * noise.mean() + 1e-12 * np.mean(centred**2)
        weights = 1 / np.sqrt(np.maximum(noise, uniform_filter1d(noise, 9)) + floor + 1e-300)
        centred *= weights
        axes, deviations = principal_axes(centred, components)
        shift = _shift_gauge(centred, np.gradient(spectra, axis=1) * weights, 3 * components)
        return cls(mean, weights, axes, deviations, shift, np.ones(5))

    def _distances(self, spectra: Array) -> Array:
        centred = (spectra - self.mean) * self.weights
        scores, residuals = (centred @ self.axes) ** 2, _residuals(centred, self.axes) ** 2
        leverages = scores @ self.deviations**-2, scores.sum(axis=1), (centred @ self.shift) ** 2
        return np.column_stack([*leverages, residuals.sum(axis=1), residuals.max(axis=1)])

    def scores(self, spectra: Array) -> Array:
        """[spectra, 2]: leverage and residual."""
        return np.maximum.reduceat(self._distances(spectra) / self.limits, [0, _SHIFT + 1], axis=1)

    def lower(self, x: Tensor) -> list[Tensor]:
        count, centred, weights = len(self.deviations), x - self.mean, self.weights[:, None]
        scores = (centred @ (weights * np.column_stack([self.axes, self.shift]))).kept()
        sums = np.zeros((count + 1, 3))
        sums[:count, 0], sums[:count, 1], sums[count, _SHIFT] = self.deviations**-2, 1, 1
        total, worst = self.limits[_SHIFT + 1 :]
        # Q is taken from the residual itself: ‖x‖² − ‖scores‖² would cancel in float32.
        residuals = (centred - scores.columns(slice(count)) @ (self.axes / weights).T).kept()
        residuals = residuals * (self.weights / np.sqrt(worst))
        squares = residuals * residuals
        return [
            ((scores * scores) @ (sums / self.limits[: _SHIFT + 1])).reduce("Max"),
            squares.reduce("Max").node("Max", squares.reduce("Sum") * (worst / total)),
        ]


def _residuals(centred: Array, axes: Array) -> Array:
    residuals: Array = centred - centred @ axes @ axes.T
    return residuals


def _limits(distances: Array) -> Array:
    """Well beyond the bulk, yet not set by the one or two worst spectra of a large set."""
    common, rare = np.quantile(distances, [0.9, 0.98], axis=0)
    limits: Array = np.maximum(2.5 * common, 2 * rare) + 1e-2
    return limits


def _shift_gauge(centred: Array, slopes: Array, components: int) -> Array:
    """A shift adds the spectrum's slope. This is its generalised least-squares estimate, C⁻¹ s / sᵀ C⁻¹ s.

    C holds how the spectra vary and, in smaller part, how their slopes do.
    """
    slope = slopes.mean(axis=0)
    variation = np.vstack([centred, 0.3 * (slopes - slope)])
    axes, deviations = principal_axes(variation, max(min(components, len(centred) // 2), 1))
    rest = min(_residuals(variation, axes).var(axis=0).sum() / 10, deviations[-1] ** 2)
    gauge: Array = slope - axes @ (
        slope @ axes * deviations**2 / (deviations**2 + rest + 1e-9 * deviations[-1] ** 2)
    )
    return gauge / (gauge @ slope or 1.0)
