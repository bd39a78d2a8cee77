"""The status output, and the withholding of values for what is not a spectrum."""

import numpy as np
import onnx

from spectredge.arrays import Array
from spectredge.result import WITHHELD, Status
from spectredge_export.compiler.graph import Graph


def plateau_limit(spectra: Array) -> int:
    """How many channels at exactly the highest value mean clipping: well beyond any in the calibration."""
    ties = (spectra == spectra.max(axis=1, keepdims=True)).sum(axis=1)
    # A high quantile, so that a few clipped calibration spectra do not switch the check off.
    return 2 * int(np.quantile(ties, 0.95, method="lower")) + 2


def emit_status(graph: Graph, total: str, channels: int, plateau: int, passes: dict[Status, str]) -> None:
    """Add `status`. `total` is [batch, 1], and finite for a finite spectrum.

    One count serves three checks: the channels that equal the highest are all of a flat spectrum, many of
    a clipped one, and none once `total` has made the highest NaN. `passes` holds a [batch] truth value for
    each further check, false also where a score is NaN.
    """
    highest = graph.add("Add", graph.reduce("Max", "spectrum"), graph.add("Sub", total, total))
    # onnxruntime sums float32 three times as fast as integers.
    ties = graph.reduce("Sum", graph.cast(graph.add("Equal", "spectrum", highest), np.float32), keep=False)
    faults = np.full(channels + 1, Status.OK)
    faults[plateau:] = Status.SATURATED
    faults[[0, channels]] = Status.NON_FINITE, Status.FLAT
    table, count = graph.constant(faults, np.int64), graph.cast(ties, np.int32)
    fault = graph.add("Gather", table, count, name=None if passes else "status")
    if passes:
        ok = flag = graph.constant(Status.OK, np.int64)
        for status in sorted(passes, reverse=True):
            flag = graph.add("Where", passes[status], flag, graph.constant(status, np.int64))
        graph.add("Where", graph.add("Equal", fault, ok), flag, fault, name="status")
    graph.output("status", kind=onnx.TensorProto.INT64)


def emit_prediction(graph: Graph, value: str, outputs: int) -> None:
    """Add `prediction`: `value`, or NaN where the status withholds it."""
    additions = graph.constant([[np.nan if status in WITHHELD else 0] for status in Status], np.float32)
    graph.output(
        graph.add("Add", value, graph.add("Gather", additions, "status"), name="prediction"), outputs
    )


def emit_at_most(graph: Graph, score: str, limit: float = 1.0) -> str:
    return graph.add("LessOrEqual", score, graph.constant(limit, np.float32))


def emit_in_range(graph: Graph, value: str, lowest: Array, highest: Array) -> str:
    """[batch] whether every target lies within its range."""
    offset = graph.add("Sub", value, graph.constant((lowest + highest) / 2, np.float32))
    distance = graph.add("Abs", graph.add("Div", offset, graph.constant((highest - lowest) / 2, np.float32)))
    return emit_at_most(graph, graph.reduce("Max", distance, keep=False))
