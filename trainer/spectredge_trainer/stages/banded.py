"""The matrix of a linear filter, read off the filter itself."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Matrix


def banded_matrix(apply: Callable[[Array], Array], channels: int, reach: int) -> Matrix:
    """M with x @ M = apply(x), for a filter whose output depends on channels at most `reach` away.

    Impulses more than two reaches apart do not meet, so each probe is a whole comb of them.
    """
    spacing = min(2 * reach + 1, channels)
    responses = apply((np.arange(channels) % spacing == np.arange(spacing)[:, None]).astype(float))
    offsets = range(-min(reach, channels - 1), min(reach, channels - 1) + 1)
    rows = [np.arange(max(-offset, 0), min(channels - offset, channels)) for offset in offsets]
    diagonals = [responses[row % spacing, row + offset] for row, offset in zip(rows, offsets, strict=True)]
    return sparse.diags(diagonals, offsets, format="csr")
