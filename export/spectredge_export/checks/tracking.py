"""A Kalman filter over time, for a level that drifts slowly and sometimes steps.

The state is [estimates, variances], a variance in units of the measurement's own, R. A variance of 0
means that nothing has been measured yet.
"""

import numpy as np

from spectredge.result import Status
from spectredge_export.compiler.graph import Graph

DRIFT = 0.05  # Q / R. The gain settles at 0.2, which takes independent noise down to a third.
STEP_DEVIATIONS = 4.0  # an innovation beyond this is a real step: noise does that once in 16,000


def emit_tracking(graph: Graph, half_width: str, targets: int) -> None:
    """Add the optional input `state`, and `tracked` and `next_state`. √R is `half_width` / 1.96."""

    def number(value: float) -> str:
        return graph.constant(value, np.float32)

    graph.constant(np.zeros((1, 2 * targets)), np.float32, name=graph.input("state", "streams", 2 * targets))
    estimate, variance = graph.split("state", [targets, targets])

    # P⁻ = P + Q, S = P⁻ + R, K = P⁻ / S; and with R = 1 the new variance (1 − K) P⁻ is K itself.
    prior = graph.add("Add", variance, number(DRIFT))
    spread = graph.add("Add", prior, number(1))
    gain = graph.add("Div", prior, spread)
    innovation = graph.add("Sub", "prediction", estimate)
    limit = graph.add(
        "Mul", graph.add("Sqrt", spread), graph.add("Mul", half_width, number(STEP_DEVIATIONS / 1.96))
    )
    continues = graph.add(
        "And",
        graph.add("Less", graph.add("Abs", innovation), limit),
        graph.add("Greater", variance, number(0)),
    )
    filtered = graph.add("Add", estimate, graph.add("Mul", gain, innovation))
    updated = graph.add("Where", continues, filtered, "prediction")
    state = graph.add("Concat", updated, graph.add("Where", continues, gain, number(1)), axis=1)

    is_ok = graph.reshape(graph.add("Equal", "status", graph.constant(Status.OK, np.int64)), 1)
    graph.output(graph.add("Where", is_ok, updated, number(np.nan), name="tracked"), targets)
    graph.output(graph.add("Where", is_ok, state, "state", name="next_state"), 2 * targets)
