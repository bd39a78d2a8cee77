"""Each use of simulated spectra has random numbers of its own. Stream 0 is that of `simulate`."""

from enum import IntEnum


class Stream(IntEnum):
    PILOT = 1
    TRAINING = 2
    SCALING = 3
    THRESHOLDS = 4
    KEPT = 5
    GUARD = 6
