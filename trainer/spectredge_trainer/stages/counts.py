"""Transforms that even out the noise of a counting detector."""

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_trainer.stages.base import Stage


class Log10(Stage):
    """log10(x + offset). The default keeps empty channels finite; an offset of 0 suits transmittance."""

    def __init__(self, offset: float = 10.0) -> None:
        self.offset = offset

    def _learn(self, spectra: Array) -> None:
        if spectra.min() + self.offset <= 0:
            raise InputError(
                f"log10 needs values above {0 - self.offset:g}, but the lowest is {spectra.min():g}; "
                "raise its offset, or apply it before any derivative or SNV"
            )

    def _apply(self, spectra: Array) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            logarithms: Array = np.log10(spectra + self.offset)
        return logarithms

    def lower(self, x: Tensor) -> Tensor:
        return (x + self.offset).apply("Log") / float(np.log(10))


class Anscombe(Stage):
    """2 √(x + 3/8), which gives Poisson counts a variance near 1 (Anscombe, Biometrika 35, 1948).

    Counts that a dark subtraction took below −3/8 give 0.
    """

    def _apply(self, spectra: Array) -> Array:
        roots: Array = 2 * np.sqrt(np.maximum(spectra + 3 / 8, 0))
        return roots

    def lower(self, x: Tensor) -> Tensor:
        return (x + 3 / 8).apply("Relu").apply("Sqrt") * 2.0
