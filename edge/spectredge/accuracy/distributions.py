"""Quantiles of Student's t and Fisher's F, for a board that has no scipy."""

import math
from functools import cache
from itertools import count


def t_limit(degrees: int, alpha: float = 0.05) -> float:
    """The value that |t| exceeds with probability `alpha`."""
    return math.sqrt(f_limit(1, degrees, alpha))  # t² follows F(1, degrees)


@cache
def f_limit(numerator: int, denominator: int, alpha: float = 0.05) -> float:
    """The value that F, with these degrees of freedom, exceeds with probability `alpha`."""
    # x = d₁F / (d₁F + d₂) follows Beta(d₁/2, d₂/2). Its quantile is found by bisection.
    below, above = 0.0, 1.0
    for _ in range(52):
        x = (below + above) / 2
        if _incomplete_beta(x, numerator / 2, denominator / 2) < 1 - alpha:
            below = x
        else:
            above = x
    return denominator * x / (numerator * (1 - x))


def _incomplete_beta(x: float, a: float, b: float) -> float:
    """Iₓ(a, b) = xᵃ (1 − x)ᵇ / (a B(a, b)) · Σₙ xⁿ (a + b)ₙ / (a + 1)ₙ, with rising factorials."""
    if x > (a + 1) / (a + b + 2):  # on this side the terms would grow before they fall
        return 1 - _falling_series(1 - x, b, a)
    return _falling_series(x, a, b)


def _falling_series(x: float, a: float, b: float) -> float:
    total = term = 1.0
    for n in count():
        term *= x * (a + b + n) / (a + 1 + n)
        total += term
        if term < 1e-15 * total:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return total * math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
