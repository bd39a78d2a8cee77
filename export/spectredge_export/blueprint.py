"""A lowered chain and its checks, built as a graph in either precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from spectredge.arrays import Array
from spectredge.result import Status
from spectredge_export.checks.intervals import emit_intervals
from spectredge_export.checks.status import emit_at_most_one, emit_in_range, emit_status
from spectredge_export.checks.tracking import emit_tracking
from spectredge_export.compiler.emit import emit
from spectredge_export.compiler.graph import Graph
from spectredge_export.compiler.tensor import Tensor

SCORES = ("leverage", "residual")


@dataclass(frozen=True, eq=False)
class Blueprint:
    """`scores` holds leverage and residual, or nothing. The arrays have an entry for each target."""

    value: Tensor
    scores: list[Tensor]
    centre: Array
    plateau: int
    half_widths: Array | None = None
    value_range: tuple[Array, Array] | None = None
    tracking_deviations: Array | None = None

    def build(self, dtype: type[np.floating[Any]]) -> onnx.ModelProto:
        graph = Graph(dtype)
        channels = len(self.centre)
        spectrum = graph.widened(graph.input("spectrum", "batch", channels))
        value, *scores = map(graph.narrowed, emit(graph, spectrum, [self.value, *self.scores], self.centre))

        passes = {}
        if scores:
            flat = graph.constant([-1], np.int64)
            named = [
                graph.add("Reshape", score, flat, name=name)
                for name, score in zip(SCORES, scores, strict=True)
            ]
            passes[Status.OUTLIER] = graph.add("And", *(emit_at_most_one(graph, score) for score in named))
        if self.value_range is not None:
            passes[Status.OUT_OF_RANGE] = emit_in_range(graph, value, *self.value_range)
        emit_status(graph, value, self.value.width, channels, self.plateau, passes)

        if self.half_widths is not None:
            emit_intervals(graph, self.half_widths)
        for name in SCORES[: len(scores)]:
            graph.output(name)
        if self.tracking_deviations is not None:
            emit_tracking(graph, self.tracking_deviations)
        return graph.model()
