"""A lowered chain and its checks, built as a graph in either precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from spectredge.arrays import Array
from spectredge.result import Status
from spectredge_export.checks.intervals import Intervals
from spectredge_export.checks.status import emit_at_most, emit_in_range, emit_prediction, emit_status
from spectredge_export.checks.tracking import emit_tracking
from spectredge_export.compiler.emit import emit
from spectredge_export.compiler.graph import Graph
from spectredge_export.compiler.tensor import Tensor

SCORES = ("leverage", "residual")
_UNDEFINED_SOMEWHERE = {"Div", "Log", "Sqrt", "Splice"}


@dataclass(frozen=True, eq=False)
class Blueprint:
    """`scores` holds leverage and residual, or nothing. `value_range` has an entry for each target."""

    value: Tensor
    scores: list[Tensor]
    centre: Array
    plateau: int
    intervals: Intervals | None = None
    value_range: tuple[Array, Array] | None = None
    track: bool = False

    def build(self, dtype: type[np.floating[Any]]) -> onnx.ModelProto:
        graph = Graph(dtype)
        channels, outputs = len(self.centre), self.value.width
        spectrum = graph.widened(graph.input("spectrum", "batch", channels))
        value, *scores = map(graph.narrowed, emit(graph, spectrum, [self.value, *self.scores], self.centre))

        total, passes = graph.reduce("Sum", "spectrum"), {}
        if any(node.operator in _UNDEFINED_SOMEWHERE for node in self.value.nodes.values()):
            # A flat spectrum may make this value NaN, and must still be called flat.
            passes[Status.NON_FINITE] = emit_at_most(graph, graph.reduce("L1", value, keep=False), 1e38)
        else:
            total = graph.add("Add", total, graph.reduce("Sum", value) if outputs > 1 else value)
        if scores:
            flat = graph.constant([-1], np.int64)
            named = [graph.add("Reshape", x, flat, name=name) for name, x in zip(SCORES, scores, strict=True)]
            passes[Status.OUTLIER] = emit_at_most(graph, graph.add("Max", *named))
        if self.value_range is not None:
            passes[Status.OUT_OF_RANGE] = emit_in_range(graph, value, *self.value_range)
        emit_status(graph, total, channels, self.plateau, passes)
        emit_prediction(graph, value, outputs)
        graph.outputs.reverse()  # callers who take outputs by position expect the prediction first

        half_width = self.intervals and self.intervals.emit(graph)
        for name in SCORES[: len(scores)]:
            graph.output(name)
        if self.track and half_width:
            emit_tracking(graph, half_width, outputs)
        return graph.model()
