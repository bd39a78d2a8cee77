"""Which regions of the spectrum drive a model, found by asking the exported file."""

import numpy as np

from spectredge.arrays import Array
from spectredge.model import Model

MOST_REGIONS = 64
# About this many values go through the model, however wide the spectra.
_PROBE_VALUES = 1 << 20
# Only this share of the way: the whole way makes spectra that no sample gives, and answers at random.
_STEP = 0.1
_SMALLEST_PROBABILITY = 1e-7


def influence(model: Model, spectra: Array) -> tuple[Array, Array]:
    """How far each output moves when one region of a spectrum is drawn towards the mean of `spectra`.

    Returns the regions' centres [regions], in channels, and the root mean square of the movement
    [regions, outputs]. A model in several parts has the same region moved in all of them.
    """
    manifest = model.manifest
    parts = max(len(manifest.parts), 1)
    channels = manifest.channels // parts
    centres, spacing = np.linspace(0, channels - 1, min(MOST_REGIONS, channels), retstep=True)
    # Overlapping cos² windows add up to one, and have no edges for a derivative to pick up.
    distance = np.abs(np.arange(channels) - centres[:, None]).astype(np.float32) / np.float32(spacing)
    windows = np.tile(np.cos(np.pi / 2 * np.minimum(distance, 1)) ** 2, parts)

    probes = spectra[evenly(len(spectra), int(np.clip(_PROBE_VALUES // windows.size, 6, 32)))]
    mean = spectra.mean(axis=0)
    movements = [
        _answers(model, probe + _STEP * (mean - probe) * windows) - _answers(model, probe[None])
        for probe in probes
    ]
    return centres, np.sqrt(np.mean(np.nan_to_num(movements) ** 2, axis=0)) / _STEP


def evenly(count: int, most: int) -> Array:
    """The indices of at most `most` of `count` rows, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _answers(model: Model, spectra: Array) -> Array:
    """Quantities, or probabilities as log odds, which still move where a probability is near 0 or 1."""
    values = model.predict(spectra).values.astype(float)
    if model.manifest.task == "quantities":
        return values
    probability = np.clip(values, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    odds: Array = np.log(probability / (1 - probability))
    return odds
