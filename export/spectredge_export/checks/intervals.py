"""95% prediction intervals from out-of-fold errors."""

import numpy as np
from scipy import stats

from spectredge.arrays import Array
from spectredge_export.compiler.graph import Graph

COVERAGE = 0.95


def half_width(errors: Array) -> float:
    """The conformal quantile of |error|: the ⌈0.95 (n + 1)⌉-th smallest, whatever the distribution.

    With fewer than 19 errors there is no such rank, and Student's t stands in.
    """
    sizes = np.sort(np.abs(errors[np.isfinite(errors)]))
    rank = int(np.ceil(COVERAGE * (len(sizes) + 1) - 1e-9))
    if rank <= len(sizes):
        return float(sizes[rank - 1])
    return float(max(sizes[-1], stats.t.ppf((1 + COVERAGE) / 2, len(sizes)) * np.sqrt(np.mean(sizes**2))))


def emit_intervals(graph: Graph, half_widths: Array) -> None:
    widths = graph.constant(half_widths, np.float32)
    graph.output(graph.add("Sub", "prediction", widths, name="low"), len(half_widths))
    graph.output(graph.add("Add", "prediction", widths, name="high"), len(half_widths))
