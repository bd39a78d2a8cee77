"""PLS scores, as the input of a network."""

import numpy as np

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor
from spectredge_trainer.models.pls import PLSRegressor, components
from spectredge_trainer.stages.base import SupervisedStage


class PLSScores(SupervisedStage):
    """The scores at their natural sizes. `n_components=None` takes as many as suit PLS itself."""

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def _learn_from(self, spectra: Array, Y: Array, samples: Array) -> None:
        count = PLSRegressor(self.n_components).fit(spectra, Y, samples).n_components_
        self.mean_ = spectra.mean(axis=0)
        rotations, _ = components(spectra - self.mean_, Y - Y.mean(axis=0), count)
        self.rotations_ = rotations / (np.linalg.norm(rotations, axis=0) + 1e-300)

    def _apply(self, spectra: Array) -> Array:
        scores: Array = (spectra - self.mean_) @ self.rotations_
        return scores

    def lower(self, x: Tensor) -> Tensor:
        scores: Tensor = (x - self.mean_) @ self.rotations_
        return scores
