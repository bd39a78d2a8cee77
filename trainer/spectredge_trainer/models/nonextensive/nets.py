"""Many nets of one tanh layer and linear outputs, evaluated together on the same rows."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from spectredge.arrays import Array

# Hidden activations computed at a time, few enough to stay in a core's cache, and the most rows among them.
_BLOCK, _ROWS = 100_000, 512


@dataclass(frozen=True)
class Nets:
    """Each net is one row of weights, padded with zeros to the widest net.

    A unit whose weights are all zero has no effect and no gradient, so the padding stays zero.
    """

    inputs: Array  # [rows, features + 1], the last column all ones
    targets: Array  # [outputs, rows]
    widest: int

    @classmethod
    def on(cls, X: Array, Y: Array, widest: int) -> "Nets":
        """Nets that map X [rows, features] to Y [rows, outputs]. Steps by sign need only single precision."""
        inputs = np.column_stack([X, np.ones(len(X))])
        return cls(inputs.astype(np.float32), Y.T.astype(np.float32, order="C"), widest)

    def layers(self, weights: Array) -> tuple[Array, Array, Array]:
        """Hidden [nets, units, features + 1], output [nets, outputs, units], bias [nets, outputs, 1]."""
        nets, outputs, end = len(weights), len(self.targets), self.widest * self.inputs.shape[1]
        return (
            weights[:, :end].reshape(nets, self.widest, -1),
            weights[:, end:-outputs].reshape(nets, outputs, self.widest),
            weights[:, -outputs:, None],
        )

    def start(self, units: Array, generator: np.random.Generator) -> Array:
        """Glorot's uniform weights for nets of these sizes."""
        columns, outputs = self.inputs.shape[1], len(self.targets)
        shape = (len(units), self.widest * (columns + outputs) + outputs)
        weights = generator.uniform(-1, 1, shape).astype(self.inputs.dtype)
        hidden, output, bias = self.layers(weights)
        size = units[:, None, None]
        hidden *= np.sqrt(6 / (size + columns - 1)) * (np.arange(self.widest)[:, None] < size)
        output *= np.sqrt(6 / (size + outputs)) * (np.arange(self.widest) < size)
        bias[:] = 0
        return weights

    def scores(self, weights: Array) -> Array:
        """[nets, outputs, rows]."""
        layers = zip(*self.layers(weights), strict=True)
        return np.array([output @ np.tanh(hidden @ self.inputs.T) + bias for hidden, output, bias in layers])

    def merged(self, weights: Array, units: int) -> tuple[Array, Array, Array]:
        """The mean of equal-sized nets as one net: [features + 1, units], [units, outputs], [outputs]."""
        hidden, output, bias = self.layers(weights.astype(float))
        return (
            np.concatenate(hidden[:, :units]).T,
            np.concatenate(output[..., :units], axis=1).T / len(weights),
            bias.mean(axis=0)[:, 0],
        )

    def evaluate(self, weights: Array, units: Array, shares: Array) -> tuple[Array, Array]:
        """Each net's squared error in each row, and the gradient of their sum weighted by `shares`.

        `shares` and the errors are [nets, rows]; an error is the mean over the outputs.
        """
        errors, gradient = np.empty_like(shares), np.zeros_like(weights)
        hidden, output, bias = self.layers(weights)
        d_hidden, d_output, d_bias = self.layers(gradient)
        outputs, length = self.targets.shape
        count = max(_BLOCK // (self.widest * min(length, _ROWS)), 1)
        for first, top in product(range(0, len(weights), count), range(0, length, _ROWS)):
            block, rows = slice(first, first + count), slice(top, top + _ROWS)
            inputs, width = self.inputs[rows], units[block].max()
            # The units of all the block's nets go through one matrix product, and back through another.
            flat = hidden[block, :width].reshape(-1, inputs.shape[1]) @ inputs.T
            active = np.tanh(flat, out=flat).reshape(-1, width, len(inputs))
            residual = output[block, :, :width] @ active + bias[block] - self.targets[:, rows]
            errors[block, rows] = np.square(residual).sum(axis=1) / outputs

            delta = residual * (shares[block, None, rows] * (2 / outputs))
            d_bias[block] += delta.sum(axis=2, keepdims=True)
            d_output[block, :, :width] += delta @ active.swapaxes(1, 2)
            np.subtract(1, np.square(flat, out=flat), out=flat)
            back = output[block, :, :width].swapaxes(1, 2)
            # With one output, a unit's output weight can wait until the rows are summed.
            active *= delta if outputs == 1 else back @ delta
            summed = (flat @ inputs).reshape(len(active), width, -1)
            d_hidden[block, :width] += back * summed if outputs == 1 else summed
        return errors, gradient
