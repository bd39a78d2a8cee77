"""The status output, and the withholding of values for what is not a spectrum."""

from dataclasses import dataclass

import numpy as np
import onnx

from spectredge.arrays import Array
from spectredge.result import WITHHELD, Status
from spectredge_export.compiler.graph import Graph

_FINITE = [1e38], [-1e38]


@dataclass(frozen=True, eq=False)
class Check:
    """Gives `status` unless every column of the float32 `value` is at most `high`, and above `low`."""

    status: Status
    value: str
    high: Array | list[float]
    low: Array | list[float] | None = None


def soundness_checks(graph: Graph, value: str, outputs: int, channels: int, plateau: int) -> list[Check]:
    """For what is not a spectrum. A flat one may make the value NaN, and must still be called flat."""
    is_highest = graph.add("Equal", "spectrum", graph.reduce("Max", "spectrum"))
    ties = graph.reduce("Sum", graph.cast(is_highest, np.float32))  # summed three times as fast as integers
    return [
        Check(Status.NON_FINITE, graph.reduce("Sum", _witness(graph)), *_FINITE),
        Check(Status.FLAT, ties, [channels - 1]),
        Check(Status.SATURATED, ties, [plateau - 1]),
        Check(Status.NON_FINITE, graph.reduce("Sum", value) if outputs > 1 else value, *_FINITE),
    ]


def _witness(graph: Graph) -> str:
    """The spectrum's first dense product if it has one, which is narrower: NaN and ∞ spread through that."""
    whole = {"spectrum"}
    for node in graph.nodes:
        if node.op_type in ("Gemm", "MatMul") and node.input[0] in whole:
            return str(node.output[0])
        if node.op_type == "Sub" and node.input[0] in whole:
            whole.add(node.output[0])
    return "spectrum"


def emit_verdict(graph: Graph, value: str, outputs: int, checks: list[Check]) -> None:
    """Add `status`, that of the first check to fail, and `prediction`: `value`, or NaN where it is withheld.

    A node costs more than its arithmetic here, so all limits are compared at once. Each check's number of
    passing columns is then one digit of an index into a table of statuses. NaN passes no comparison.
    """
    table, columns = np.array([Status.OK]), []
    for check in reversed(checks):
        for limits, sign in ((check.high, 1), (check.low, -1)):
            if limits is not None:
                columns.append((check.value, limits, np.full(len(limits), sign * len(table))))
        table = np.concatenate([np.full(len(check.high) * len(table), check.status), table])
    values, bounds, places = zip(*columns, strict=True)
    at_most = graph.add(
        "LessOrEqual",
        graph.add("Concat", *values, axis=1),
        graph.constant(np.concatenate(bounds), np.float32),
    )
    digits = graph.add("Mul", graph.cast(at_most, np.int32), graph.constant(np.concatenate(places), np.int32))
    graph.add(
        "Gather", graph.constant(table, np.int64), graph.reduce("Sum", digits, keep=False), name="status"
    )
    additions = graph.constant([[np.nan if status in WITHHELD else 0] for status in Status], np.float32)
    graph.output(
        graph.add("Add", value, graph.add("Gather", additions, "status"), name="prediction"), outputs
    )
    graph.output("status", kind=onnx.TensorProto.INT64)
