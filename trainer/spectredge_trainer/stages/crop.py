"""Keep one range of the axis."""

from typing import Any

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_trainer.stages.base import Stage


class Crop(Stage):
    """Keep the channels from `low` to `high`, both included: positions on `axis`, or else channel numbers."""

    def __init__(self, low: float | None = None, high: float | None = None, axis: Any = None) -> None:
        self.low = low
        self.high = high
        self.axis = axis

    def _learn(self, spectra: Array) -> None:
        channels = spectra.shape[1]
        axis = np.arange(channels) if self.axis is None else np.asarray(self.axis, dtype=float)
        if axis.shape != (channels,):
            raise InputError(f"crop has an axis of {axis.size} positions but gets {channels} channels")
        low, high = sorted(
            (-np.inf if self.low is None else self.low, np.inf if self.high is None else self.high)
        )
        self.channels_ = np.flatnonzero((axis >= low) & (axis <= high))
        if len(self.channels_) == 0:
            raise InputError(
                f"crop keeps nothing: it asks for {low:g} to {high:g}, "
                f"and the axis runs from {axis[0]:g} to {axis[-1]:g}"
            )

    def _apply(self, spectra: Array) -> Array:
        return spectra[:, self.channels_]

    def lower(self, x: Tensor) -> Tensor:
        return x.columns(self.channels_)
