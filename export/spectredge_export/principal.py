"""The leading principal axes, for the models that use them inside."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from spectredge.arrays import Array

_LARGEST_GRAM = 700  # beyond this, sampling the range is quicker than a full decomposition


def principal_axes(centred: Array, most: int) -> tuple[Array, Array]:
    """Axes [columns, components] and the scores' deviations, without components that are only rounding.

    There is always one component, also for constant data.
    """
    rows, columns = centred.shape
    if min(rows, columns) > _LARGEST_GRAM:
        _, singular, axes = randomized_svd(centred, most, n_iter=2, random_state=0)
        squares, axes = singular**2, axes.T
    else:
        squares, axes = np.linalg.eigh(centred @ centred.T if rows < columns else centred.T @ centred)
        squares, axes = squares[::-1][:most], axes[:, ::-1][:, :most]
    if not squares[0] > 0:
        return np.eye(columns, 1), np.ones(1)
    kept = squares > 1e-13 * squares[0]
    squares, axes = squares[kept], axes[:, kept]
    if len(axes) != columns:
        axes = centred.T @ (axes / np.sqrt(squares))
    return axes, np.sqrt(squares / rows)
