"""Quantiles of Student's t and Fisher's F, for a board that has no scipy."""

import math
from functools import cache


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
    """Iₓ(a, b) = xᵃ (1 − x)ᵇ / (a B(a, b)) / (1 + d₁ / (1 + d₂ / (1 + …)))."""
    front = math.exp(
        a * math.log(x) + b * math.log1p(-x) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    )
    # The fraction converges quickly only below the mean. Above it, Iₓ(a, b) = 1 − I₁₋ₓ(b, a).
    if x < (a + 1) / (a + b + 2):
        return front / a / _continued_fraction(x, a, b)
    return 1 - front / b / _continued_fraction(1 - x, b, a)


def _continued_fraction(x: float, a: float, b: float) -> float:
    """From the tail upwards. The depth needed grows at most as the root of the larger parameter."""
    tail = 1.0
    for m in range(100 + math.isqrt(int(max(a, b))), -1, -1):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        tail = 1 + odd / (1 + even / tail)
    return tail
