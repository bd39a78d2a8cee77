"""The operations in which a stage says what it is.

A `Tensor` stands for a [batch, width] value as Σ node @ matrix + bias, in float64. An affine step only
changes the matrices, so a run of such steps is folded as it is written. Any other step adds a `Node`.
Equal steps on equal inputs give the same node, so a committee's members share what they have in common.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from spectredge.arrays import Array

Matrix = Any  # a dense array, or a sparse one for a map that is diagonal, a selection or banded

# Running one more node takes about as long as this many multiplications.
_NODE_COST = 8000


@dataclass(eq=False)
class Node:
    """`operator` is an ONNX operator, "Input", "Identity" for a kept value, or "Splice" for `foreign`."""

    operator: str
    inputs: tuple["Tensor", ...]
    width: int
    foreign: Any = None


@dataclass(eq=False)
class Tensor:
    terms: dict[Node, Matrix]
    bias: Array
    nodes: dict[bytes, Node] = field(repr=False)

    __array_ufunc__ = None  # so that `array * tensor` comes here

    @classmethod
    def input(cls, width: int) -> "Tensor":
        return cls._of(Node("Input", (), width), {})

    @classmethod
    def _of(cls, node: Node, nodes: dict[bytes, Node]) -> "Tensor":
        return cls({node: sparse.identity(node.width, format="csr")}, np.zeros(node.width), nodes)

    @property
    def width(self) -> int:
        return len(self.bias)

    def __matmul__(self, matrix: Matrix) -> "Tensor":
        """Multiply by a [width, outputs] matrix: dense, or scipy.sparse where it is banded."""
        if sparse.issparse(matrix):
            matrix = sparse.csr_matrix(matrix, dtype=float)
        else:
            matrix = np.asarray(matrix, dtype=float)
            if self._is_bottleneck(matrix.shape[1]):
                return self.kept().__matmul__(matrix)
        terms = {node: own @ matrix for node, own in self.terms.items()}
        return Tensor(terms, self.bias @ matrix, self.nodes)

    def _is_bottleneck(self, outputs: int) -> bool:
        """Whether two thin products are quicker than the one wide product that folding would leave."""
        rows = sum(node.width for node, matrix in self.terms.items() if not sparse.issparse(matrix))
        return rows * outputs > (rows + outputs) * self.width + _NODE_COST

    def __add__(self, other: "Tensor | Array | float") -> "Tensor":
        if not isinstance(other, Tensor):
            return Tensor(self.terms, self.bias + other, self.nodes)
        if other.width != self.width:
            return self.node("Add", other)
        terms = dict(self.terms)
        for node, matrix in other.terms.items():
            total = terms[node] + matrix if node in terms else matrix
            terms[node] = total if sparse.issparse(total) else np.asarray(total)
        return Tensor(terms, self.bias + other.bias, self.nodes)

    def __sub__(self, other: "Tensor | Array | float") -> "Tensor":
        if isinstance(other, Tensor) and other.width != self.width:
            return self.node("Sub", other)
        return self + other * -1.0

    def __mul__(self, other: "Tensor | Array | float") -> "Tensor":
        if isinstance(other, Tensor):
            return self.node("Mul", other)
        scaled: Tensor = self @ sparse.diags(np.broadcast_to(other, self.width).astype(float))
        return scaled

    def __truediv__(self, other: "Tensor | Array | float") -> "Tensor":
        return self.node("Div", other) if isinstance(other, Tensor) else self * (1 / np.asarray(other, float))

    __radd__ = __add__
    __rmul__ = __mul__

    def columns(self, which: slice | Sequence[int] | Array) -> "Tensor":
        chosen: Tensor = self @ sparse.identity(self.width, format="csc")[:, which]
        return chosen

    def apply(self, function: str) -> "Tensor":
        """An ONNX operator of one input, such as "Tanh", "Sigmoid", "Relu", "Exp", "Log" or "Softmax"."""
        return self.node(function)

    def reduce(self, how: str) -> "Tensor":
        """One number a spectrum, which broadcasts: "Mean", "Sum", "SumSquare" or "Max"."""
        return self.node(f"Reduce{how}", width=1)

    def kept(self) -> "Tensor":
        """The same value, computed here and not folded into what follows."""
        return self.node("Identity")

    def node(
        self, operator: str, *others: "Tensor", width: int | None = None, foreign: Any = None
    ) -> "Tensor":
        inputs = (self, *others)
        key = repr((operator, id(foreign), [tensor.fingerprint() for tensor in inputs])).encode()
        node = Node(operator, inputs, width or max(tensor.width for tensor in inputs), foreign)
        return Tensor._of(self.nodes.setdefault(key, node), self.nodes)

    def fingerprint(self) -> bytes:
        digest = hashlib.sha256(self.bias.tobytes())
        for node, matrix in self.terms.items():
            digest.update(id(node).to_bytes(8, "little"))
            for array in (
                (matrix.data, matrix.indices, matrix.indptr) if sparse.issparse(matrix) else (matrix,)
            ):
                digest.update(array.tobytes())
        return digest.digest()


def gaussians(x: Tensor, centres: Array, widths: Array | float) -> Tensor:
    """exp(−width ‖x − centre‖²) for each centre."""
    closeness = x @ (2 * centres.T) - np.sum(centres**2, axis=1)
    closeness = closeness - x.reduce("SumSquare") @ np.ones((1, len(centres)))
    # Broad units are all near 1, and their large weights cancel. exp(z) = 1 − 2t / (t − 1), with
    # t = tanh(z / 2), keeps the 1 out of float32, and with it the digits that matter.
    t = (closeness * (widths / 2)).apply("Tanh")
    units: Tensor = t / (t - 1.0) * -2.0 + 1.0
    return units


def concatenate(tensors: Sequence[Tensor]) -> Tensor:
    """Side by side."""
    total = sum(tensor.width for tensor in tensors)
    starts = np.cumsum([0, *(tensor.width for tensor in tensors)])
    first, *others = (
        tensor @ sparse.eye(tensor.width, total, start)
        for tensor, start in zip(tensors, starts, strict=False)
    )
    joined: Tensor = sum(others, first)
    return joined
