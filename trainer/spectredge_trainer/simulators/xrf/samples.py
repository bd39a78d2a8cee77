"""Random samples: what they are made of, and how much of it the beam meets."""

from dataclasses import dataclass

import numpy as np

from spectredge.arrays import Array
from spectredge_trainer.simulators.xrf import atoms
from spectredge_trainer.simulators.xrf.keys import Sample, log_uniform

_MATRIX_WEIGHTS = (0.01, 1.0)
_DIFFRACTION_PEAKS = 6


@dataclass(frozen=True, eq=False)
class Samples:
    """`fractions` [n, 92] are by mass, and `matrix` is the part of them that the contents did not add.

    `mass` is [n, 1] in g/cm². `diffraction` [n, peaks] holds heights as multiples of the continuum.
    """

    fractions: Array
    matrix: Array
    mass: Array
    diffraction: Array

    @classmethod
    def draw(cls, kinds: list[Sample], n: int, rng: np.random.Generator) -> "Samples":
        chosen = rng.integers(len(kinds), size=n)
        drawn = [_of_kind(kind, int(np.sum(chosen == index)), rng) for index, kind in enumerate(kinds)]
        order = rng.permutation(n)
        return cls(*(np.concatenate(column)[order].astype(np.float32) for column in zip(*drawn, strict=True)))


def _of_kind(kind: Sample, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
    formulas = np.array([atoms.fractions(formula) for formula in kind.matrix])
    weights = log_uniform(rng, _MATRIX_WEIGHTS, n, kind.mixed)
    weights *= np.arange(kind.mixed) <= rng.integers(kind.mixed, size=(n, 1))
    matrix = np.einsum("nk,nkz->nz", weights, formulas[rng.integers(len(formulas), size=weights.shape)])
    matrix /= weights.sum(axis=1, keepdims=True)

    mass = log_uniform(rng, kind.mass_mg_cm2, n, 1) / 1000
    added = np.zeros_like(matrix)
    for content in kind.content:
        shape = n, len(content.elements)
        amounts = log_uniform(rng, content.ppm or content.ng_cm2 or (0, 0), *shape)
        amounts *= (1e-6 if content.ppm else 1e-9 / mass) * (rng.random(shape) < content.chance)
        added[:, [atoms.SYMBOLS.index(symbol) for symbol in content.elements]] += amounts
    total = 1 + added.sum(axis=1, keepdims=True)

    # Half of the samples are taken to be crystalline, each with a strongest reflection of its own.
    heights = log_uniform(rng, kind.diffraction, n, 1) * (rng.random((n, 1)) < 0.5)
    heights = heights * rng.random((n, _DIFFRACTION_PEAKS)) ** 2
    return (matrix + added) / total, matrix / total, mass * total, heights
