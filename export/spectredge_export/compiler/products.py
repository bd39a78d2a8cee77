"""The cheapest nodes for one matrix product: dense, a selection, a convolution, or banded blocks."""

import numpy as np
from scipy import sparse

from spectredge.arrays import Array
from spectredge_export.compiler.graph import Graph
from spectredge_export.compiler.tensor import Matrix

_BLOCK_COLUMNS = 32


def dense_product(graph: Graph, value: str, matrix: Array, bias: Array | None = None) -> str:
    weights = graph.constant(matrix)
    if bias is None or not bias.any():
        return graph.add("MatMul", value, weights)
    if graph.dtype is np.float32:
        return graph.add("Gemm", value, weights, graph.constant(bias))
    # onnxruntime 1.16 cannot load a float64 Gemm before Tanh or Sigmoid.
    return graph.add("Add", graph.add("MatMul", value, weights), graph.constant(bias))


def is_selection(matrix: Matrix) -> bool:
    """Whether each output is at most one input, scaled."""
    return bool(sparse.issparse(matrix) and matrix.getnnz(axis=0).max() <= 1)


def sparse_product(graph: Graph, value: str, matrix: Matrix) -> str:
    matrix = sparse.csc_matrix(matrix).sorted_indices()
    if is_selection(matrix):
        return _selection(graph, value, matrix)
    if graph.dtype is np.float32:  # Conv has no float64 kernel
        first, last = _shift_invariant_columns(matrix)
        if 2 * (last - first) > matrix.shape[1]:
            return _convolution(graph, value, matrix, first, last)
    return _blocks(graph, value, matrix)


def _selection(graph: Graph, value: str, matrix: Matrix) -> str:
    filled = np.diff(matrix.indptr) > 0
    rows, factors = np.zeros(len(filled), int), np.zeros(len(filled))
    rows[filled], factors[filled] = matrix.indices, matrix.data
    value = graph.take(value, rows, matrix.shape[0])
    return value if np.all(factors == 1) else graph.add("Mul", value, graph.constant(factors))


def _column(matrix: Matrix, index: int) -> tuple[Array, Array]:
    span = slice(matrix.indptr[index], matrix.indptr[index + 1])
    return matrix.indices[span], matrix.data[span]


def _shift_invariant_columns(matrix: Matrix) -> tuple[int, int]:
    """The run of columns around the middle one that repeat its kernel, each one row further down."""
    middle = matrix.shape[1] // 2
    rows, kernel = _column(matrix, middle)
    if len(rows) == 0:
        return middle, middle
    slack = 1e-10 * np.abs(kernel).max()

    def repeats(index: int) -> bool:
        own_rows, own = _column(matrix, index)
        return np.array_equal(own_rows, rows + index - middle) and np.abs(own - kernel).max() <= slack

    first, last = middle, middle + 1
    while first > 0 and repeats(first - 1):
        first -= 1
    while last < matrix.shape[1] and repeats(last):
        last += 1
    return first, last


def _convolution(graph: Graph, value: str, matrix: Matrix, first: int, last: int) -> str:
    """Conv for columns `first` to `last`, and small dense products for the edge channels."""
    rows, taps = _column(matrix, first)
    kernel = np.zeros(rows[-1] - rows[0] + 1)
    kernel[rows - rows[0]] = taps
    # Negative pads are not allowed, so the rows that the kernel never reaches are cut off first.
    reached = np.arange(rows[0], rows[-1] + last - first)
    signal = graph.reshape(graph.take(value, reached, matrix.shape[0]), 1, len(reached))
    inside = graph.reshape(graph.add("Conv", signal, graph.constant(kernel[None, None])), last - first)

    def edge(block: Matrix) -> list[str]:
        if block.shape[1] == 0:
            return []
        used = _rows_used(block)
        return [dense_product(graph, graph.take(value, used, matrix.shape[0]), block[used].toarray())]

    return graph.add("Concat", *edge(matrix[:, :first]), inside, *edge(matrix[:, last:]), axis=1)


def _blocks(graph: Graph, value: str, matrix: Matrix) -> str:
    """Any banded map, as one batched product of the dense blocks along its band."""
    columns = matrix.shape[1]
    blocks = [matrix[:, start : start + _BLOCK_COLUMNS] for start in range(0, columns, _BLOCK_COLUMNS)]
    used = [_rows_used(block) for block in blocks]
    rows = np.zeros((len(blocks), 1, max(map(len, used))), int)
    weights = np.zeros((len(blocks), rows.shape[2], _BLOCK_COLUMNS))
    for index, (block, own) in enumerate(zip(blocks, used, strict=True)):
        rows[index, 0, : len(own)] = own
        weights[index, : len(own), : block.shape[1]] = block[own].toarray()
    windows = graph.add("Gather", value, graph.constant(rows, np.int64), axis=1)
    padded = len(blocks) * _BLOCK_COLUMNS
    return graph.take(
        graph.reshape(dense_product(graph, windows, weights), padded), np.arange(columns), padded
    )


def _rows_used(block: Matrix) -> Array:
    return np.unique(block.indices) if block.nnz else np.zeros(1, int)
