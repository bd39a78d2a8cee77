"""The hybrid training schemes: Rprop on an error with annealed weight decay, and noise in its steps.

After Kalamatianos, Anastasiadis and Liatsis (2009). The equations are a reconstruction from the paper's
prose; docs/methods/nonextensive-mlp.md says which parts are certain.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import boxcox, inv_boxcox

from spectredge.arrays import Array

GROWTH, SHRINKAGE = 1.2, 0.5
FIRST_STEP, SMALLEST_STEP, LARGEST_STEP = 0.1, 1e-6, 50.0


@dataclass(frozen=True)
class Scheme:
    temperature: float  # T, or T₀ where it cools
    decay: float  # μ
    noise: float  # ρ
    cools: bool
    q_limit: int

    def annealing(self, q: Array, epoch: int) -> Array:
        """Q = [1 + (q − 1) T k ln 2]^(−1/(q−1)), with T = T₀ (2^(q−1) − 1) / ((1 + k)^(q−1) − 1) if it cools.

        Box-Cox is the q-logarithm and its inverse the q-exponential, each with its limit at q = 1.
        """
        cooling = boxcox(2, q - 1) / boxcox(1 + epoch, q - 1) if self.cools else 1
        factor = inv_boxcox(-self.temperature * cooling * epoch * np.log(2), 1 - q)
        return np.asarray(np.fmax(factor, 0))  # for q < 1 it reaches zero, and is NaN beyond


# The paper tries q below 5. From q = 2 up, cooling stops T k from growing, and nothing anneals.
SCHEMES = {
    "hts": Scheme(temperature=0.01, decay=0.01, noise=0.01, cools=False, q_limit=5),
    "ahts": Scheme(temperature=2.0, decay=0.1, noise=0.01, cools=True, q_limit=2),
}


class HybridRule:
    """Moves [nets, weights] by one epoch of a scheme. Each net has its own `q`."""

    def __init__(self, scheme: Scheme, q: Array, weights: Array, generator: np.random.Generator) -> None:
        self.scheme, self.q, self.generator = scheme, q, generator
        self.steps = np.full_like(weights, FIRST_STEP)
        self.signs = np.zeros_like(weights)

    def update(self, weights: Array, gradient: Array, errors: Array, epoch: int) -> None:
        annealing = self.scheme.annealing(self.q, epoch).astype(weights.dtype)[:, None]
        # The gradient of E + ½ μ Q Σ w² / (1 + w²).
        signs = np.sign(
            gradient + self.scheme.decay * annealing * weights / np.square(1 + np.square(weights))
        )
        agreement = signs * self.signs
        kept, changed = agreement > 0, agreement < 0

        # A step below ρQ² that changes sign gains 2cρQ². Masks multiply, as `where` is slow on random ones.
        threshold = self.scheme.noise * np.square(annealing)
        shaken = changed & (self.steps < threshold)
        number = weights.dtype.type
        self.steps *= 1 + kept * number(GROWTH - 1) + changed * number(SHRINKAGE - 1)
        self.steps += self.generator.random(weights.shape, weights.dtype) * (2 * threshold) * shaken
        self.steps.clip(SMALLEST_STEP, LARGEST_STEP, out=self.steps)

        weights -= self.steps * signs
        self.signs = signs

    def keep(self, nets: Array) -> None:
        self.q, self.steps, self.signs = self.q[nets], self.steps[nets], self.signs[nets]
