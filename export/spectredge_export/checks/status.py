"""The status output, and the withholding of values for what is not a spectrum."""

import numpy as np
import onnx

from spectredge.arrays import Array
from spectredge.result import Status
from spectredge_export.compiler.graph import Graph


def plateau_limit(spectra: Array) -> int:
    """How many channels at exactly the highest value mean clipping: well beyond any in the calibration."""
    ties = (spectra == spectra.max(axis=1, keepdims=True)).sum(axis=1)
    # A high quantile, so that a few clipped calibration spectra do not switch the check off.
    return 2 * int(np.quantile(ties, 0.95, method="lower")) + 2


def emit_status(
    graph: Graph, value: str, outputs: int, channels: int, plateau: int, passes: dict[Status, str]
) -> None:
    """Add `prediction` (the float32 `value`, or NaN) and `status`.

    `passes` holds a [batch] truth value for each further check, false also where a score is NaN.
    One count serves three checks: the channels that equal the highest are all of a flat spectrum, many of
    a clipped one, and none once a non-finite channel or value has made the highest NaN.
    """
    total = graph.add(
        "Add", graph.reduce("Sum", "spectrum"), graph.reduce("Sum", value) if outputs > 1 else value
    )
    highest = graph.add("Add", graph.reduce("Max", "spectrum"), graph.add("Sub", total, total))
    count = graph.reduce("Sum", graph.cast(graph.add("Equal", "spectrum", highest), np.int32), keep=False)

    fault_of_count = np.full(channels + 1, Status.OK)
    fault_of_count[plateau:] = Status.SATURATED
    fault_of_count[[0, channels]] = Status.NON_FINITE, Status.FLAT
    nan_if_fault = graph.constant(np.where(fault_of_count, np.nan, 0)[:, None], np.float32)
    graph.output(
        graph.add("Add", value, graph.add("Gather", nan_if_fault, count), name="prediction"), outputs
    )

    faults = graph.constant(fault_of_count, np.int64)
    fault = graph.add("Gather", faults, count, name=None if passes else "status")
    if passes:
        ok = flag = graph.constant(Status.OK, np.int64)
        for status in sorted(passes, reverse=True):
            flag = graph.add("Where", passes[status], flag, graph.constant(status, np.int64))
        graph.add("Where", graph.add("Equal", fault, ok), flag, fault, name="status")
    graph.output("status", kind=onnx.TensorProto.INT64)


def emit_at_most_one(graph: Graph, score: str) -> str:
    return graph.add("LessOrEqual", score, graph.constant(1, np.float32))


def emit_in_range(graph: Graph, value: str, lowest: Array, highest: Array) -> str:
    """[batch] whether every target lies within its range."""
    offset = graph.add("Sub", value, graph.constant((lowest + highest) / 2, np.float32))
    distance = graph.add("Abs", graph.add("Div", offset, graph.constant((highest - lowest) / 2, np.float32)))
    return emit_at_most_one(graph, graph.reduce("Max", distance, keep=False))
