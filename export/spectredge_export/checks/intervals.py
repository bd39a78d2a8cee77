"""95% prediction intervals from out-of-fold errors."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from spectredge.arrays import Array
from spectredge_export.compiler.graph import Graph

COVERAGE = 0.95
_CLEAR_TREND = 3.0  # standard errors of a rank correlation


@dataclass(frozen=True, eq=False)
class Intervals:
    """A target's half-width is `constant` + `proportion` · |value|."""

    constant: Array
    proportion: Array

    @classmethod
    def fit(cls, predicted: Array, errors: Array, finest: Array) -> "Intervals":
        """From out-of-fold values and errors [spectra, targets], NaN where there is no lab value."""
        known = np.isfinite(errors)
        lines = [
            _half_width(np.abs(p[k]), np.abs(e[k]))
            for p, e, k in zip(predicted.T, errors.T, known.T, strict=True)
        ]
        constant, proportion = np.transpose(lines)
        return cls(np.maximum(constant, finest), proportion)

    def at(self, values: Array) -> Array:
        half_widths: Array = self.constant + self.proportion * np.abs(values)
        return half_widths

    def emit(self, graph: Graph) -> str:
        """Add the outputs `low` and `high`, and name the half-width."""
        width = graph.constant(self.constant, np.float32)
        if self.proportion.any():
            growth = graph.add(
                "Mul", graph.add("Abs", "prediction"), graph.constant(self.proportion, np.float32)
            )
            width = graph.add("Add", growth, width)
        graph.output(graph.add("Sub", "prediction", width, name="low"), len(self.constant))
        graph.output(graph.add("Add", "prediction", width, name="high"), len(self.constant))
        return width


def _half_width(levels: Array, sizes: Array) -> Array:
    """Constant, unless the errors clearly grow with the value, as those of a thickness or a trace do."""
    ranks = stats.rankdata([levels, sizes], axis=1)
    line = np.array([1.0, 0.0])
    if ranks.std(axis=1).all() and np.corrcoef(ranks)[0, 1] * np.sqrt(len(sizes)) > _CLEAR_TREND:
        terms = np.column_stack([np.ones(len(levels)), levels])
        weights = 1 / (levels + np.median(levels) + 1e-300)  # the sizes scatter in proportion too
        line = optimize.nnls(terms * weights[:, None], sizes * weights)[0]
        line[0] = max(line[0], 0.1 * np.median(sizes), 1e-300)  # no value, not even 0, is known exactly
    widened: Array = line * _quantile(sizes / (line[0] + line[1] * levels))
    return widened


def _quantile(sizes: Array) -> float:
    """The conformal quantile: the ⌈0.95 (n + 1)⌉-th smallest, whatever the distribution.

    With fewer than 19 errors there is no such rank, and Student's t stands in.
    """
    rank = int(np.ceil(COVERAGE * (len(sizes) + 1) - 1e-9))
    if rank <= len(sizes):
        return float(np.sort(sizes)[rank - 1])
    return float(
        max(sizes.max(), special.stdtrit(len(sizes), (1 + COVERAGE) / 2) * np.sqrt(np.mean(sizes**2)))
    )
