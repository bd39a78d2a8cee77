"""A lowered chain and its checks, built as a graph in either precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from spectredge.arrays import Array
from spectredge.result import Status
from spectredge_export.checks.intervals import Intervals
from spectredge_export.checks.status import Check, emit_verdict, soundness_checks
from spectredge_export.checks.tracking import emit_tracking
from spectredge_export.compiler.emit import emit
from spectredge_export.compiler.graph import Graph
from spectredge_export.compiler.tensor import Tensor

SCORES = ("leverage", "residual")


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

    def build(self, dtype: type[np.floating[Any]], centred: bool = True) -> onnx.ModelProto:
        graph = Graph(dtype)
        channels, outputs = len(self.centre), self.value.width
        spectrum = graph.widened(graph.input("spectrum", "batch", channels))
        centre = self.centre if centred else None
        value, *scores = map(graph.narrowed, emit(graph, spectrum, [self.value, *self.scores], centre))

        checks = soundness_checks(graph, value, outputs, channels, self.plateau)
        checks += [Check(Status.OUTLIER, score, [1.0]) for score in scores]
        if self.value_range is not None:
            checks.append(Check(Status.OUT_OF_RANGE, value, *reversed(self.value_range)))
        emit_verdict(graph, value, outputs, checks)

        half_width = self.intervals and self.intervals.emit(graph)
        for name, score in zip(SCORES, scores, strict=False):
            graph.output(graph.add("Reshape", score, graph.constant([-1], np.int64), name=name))
        if self.track and half_width:
            emit_tracking(graph, half_width, outputs)
        return graph.model()
