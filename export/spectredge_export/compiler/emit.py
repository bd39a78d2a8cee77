"""Turn folded tensors into ONNX nodes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from spectredge.arrays import Array
from spectredge_export.compiler.graph import Graph
from spectredge_export.compiler.products import dense_product, is_selection, sparse_product
from spectredge_export.compiler.tensor import Node, Tensor


def emit(graph: Graph, value: str, tensors: Sequence[Tensor], centre: Array | None = None) -> list[str]:
    """Compute `tensors` from the input `value`, all in the graph's precision.

    `centre` is a typical input. It is subtracted before anything is multiplied, which float32 does almost
    exactly, so that a large offset costs no digits.
    """
    emitter = _Emitter(graph, value, centre)
    for tensor in tensors:
        emitter.plan(tensor)
    return [emitter.tensor(tensor) for tensor in tensors]


class _Emitter:
    def __init__(self, graph: Graph, value: str, centre: Array | None) -> None:
        self.graph = graph
        self.input = value
        self.centre = None if centre is None else centre.astype(graph.dtype).astype(float)
        self.centred = Node("Centred", (), 0 if centre is None else len(centre))
        self.planned: dict[bytes, Tensor] = {}
        self.dense_users: dict[Node, list[Tensor]] = defaultdict(list)
        self.names: dict[Node | Tensor | tuple[Node, Tensor], str] = {}

    def plan(self, tensor: Tensor) -> None:
        """Find every dense product of each node, so that they can sit side by side in one."""
        key = tensor.fingerprint()
        if key in self.planned:
            return
        self.planned[key] = tensor = self._from_centred(tensor)
        for node, matrix in tensor.terms.items():
            if not sparse.issparse(matrix):
                self.dense_users[node].append(tensor)
            for source in node.inputs:
                self.plan(source)

    def _from_centred(self, tensor: Tensor) -> Tensor:
        """x @ M + b as (x − c) @ M + (b + c @ M), unless that would add the offset only to take it off."""
        node = next((node for node in tensor.terms if node.operator == "Input"), None)
        if node is None or self.centre is None:
            return tensor
        bias = tensor.bias + self.centre @ tensor.terms[node]
        if is_selection(tensor.terms[node]) and np.abs(bias).sum() >= np.abs(tensor.bias).sum():
            return tensor
        terms = {self.centred if other is node else other: matrix for other, matrix in tensor.terms.items()}
        return Tensor(terms, bias, tensor.nodes)

    def tensor(self, tensor: Tensor) -> str:
        tensor = self.planned[tensor.fingerprint()]
        if tensor not in self.names:
            parts = [self._term(node, tensor) for node in tensor.terms]
            if _bias_carrier(tensor) is None and tensor.bias.any():
                parts.append(self.graph.constant(tensor.bias))
            operator = "Add" if len(parts) == 2 else "Sum"
            self.names[tensor] = parts[0] if len(parts) == 1 else self.graph.add(operator, *parts)
        return self.names[tensor]

    def _term(self, node: Node, tensor: Tensor) -> str:
        value = self._node(node)
        if sparse.issparse(tensor.terms[node]):
            return sparse_product(self.graph, value, tensor.terms[node])
        if (node, tensor) not in self.names:
            users = self.dense_users[node]
            matrix = np.hstack([user.terms[node] for user in users])
            bias = np.concatenate([user.bias * (_bias_carrier(user) is node) for user in users])
            product = dense_product(self.graph, value, matrix, bias)
            for user, name in zip(
                users, self.graph.split(product, [user.width for user in users]), strict=True
            ):
                self.names[node, user] = name
        return self.names[node, tensor]

    def _node(self, node: Node) -> str:
        if node not in self.names:
            self.names[node] = self._compute(node, [self.tensor(source) for source in node.inputs])
        return self.names[node]

    def _compute(self, node: Node, inputs: list[str]) -> str:
        graph = self.graph
        match node.operator:
            case "Input":
                return self.input
            case "Centred":
                return graph.add("Sub", self.input, graph.constant(self.centre))
            case "Identity":
                return inputs[0]
            case "Splice":
                return graph.cast(self._splice(node, graph.narrowed(inputs[0])), graph.dtype)
            case "ReduceSumSquare" if node.inputs[0].width > 400:  # two vectorised nodes beat one that is not
                return graph.reduce("Sum", graph.add("Mul", inputs[0], inputs[0]))
            case operator if operator.startswith("Reduce"):
                return graph.reduce(operator.removeprefix("Reduce"), inputs[0])
            case operator:
                return graph.add(operator, *inputs)

    def _splice(self, node: Node, value: str) -> str:
        """Foreign operators may raise on a NaN or swallow it, so it goes round them and not through."""
        graph = self.graph
        zero_or_nan = graph.add("Sub", value, value)
        finite = graph.add("Where", graph.add("IsNaN", zero_or_nan), graph.constant(0, np.float32), value)
        output = graph.reshape(graph.cast(graph.splice(node.foreign, finite), np.float32), node.width)
        return graph.add("Add", output, graph.reduce("Sum", zero_or_nan))


def _bias_carrier(tensor: Tensor) -> Node | None:
    """The term whose dense product adds the bias, which saves a node."""
    return next((node for node, matrix in tensor.terms.items() if not sparse.issparse(matrix)), None)
