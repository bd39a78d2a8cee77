"""Clipping, which only the raw counts show."""

from dataclasses import dataclass

import numpy as np

from spectredge.arrays import Array
from spectredge.live.source import Reading

_CONVERTER_LIMITS = {(1 << bits) - 1 for bits in (10, 12, 14, 16, 18, 24)}
_FLAT_TOP_CHANNELS = 5
# Whole numbers that span less than this tie by rounding, with no clipping at all.
_LEAST_SPAN_COUNTS = 200


@dataclass(frozen=True, eq=False)
class Counts(Reading):
    """A reading from an instrument that knows the `level` where it clips.

    `raw` holds the counts as converted, where the driver has corrected `values`.
    """

    level: float | None = None
    raw: Array | None = None


def looks_clipped(raw: Array) -> bool:
    """For an instrument whose level is unknown: a flat top, or two channels at a converter's limit."""
    top = raw.max()
    at_top = np.flatnonzero(raw == top)
    if len(at_top) < 2:
        return False
    span = float(top - raw.min())
    if float(top) in _CONVERTER_LIMITS and (span > top / 2 or span == 0):
        return True
    if span == 0 or (span < _LEAST_SPAN_COUNTS and not np.any(raw % 1)):
        return False
    reach = _FLAT_TOP_CHANNELS - 1
    return bool(np.any(at_top[reach:] - at_top[:-reach] == reach))
