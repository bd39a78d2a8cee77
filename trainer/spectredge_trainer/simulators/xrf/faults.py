"""A small net that knows a spectrum on which no verdict can rest: miscalibrated, reversed or nearly empty.

The verdicts are learnt for the set-up's calibration errors. Beyond those, a line is missed or taken for its
neighbour's, and the spectrum's outline hardly changes.
"""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from spectredge.arrays import Array
from spectredge_trainer.simulators.xrf.detector import typical_fwhm
from spectredge_trainer.simulators.xrf.elements import ElementClassifier, peak_features
from spectredge_trainer.simulators.xrf.features import PeakSignificance
from spectredge_trainer.simulators.xrf.keys import log_uniform
from spectredge_trainer.simulators.xrf.streams import Stream

if TYPE_CHECKING:
    from spectredge_trainer.simulators.xrf.setup import XrfSetup

_SOUND, _MISCALIBRATED, _REVERSED, _EMPTY = range(4)
_SHARES = (0.6, 0.3, 0.07, 0.03)
_LEAST_DEVIATIONS, _LEAST_FWHM = 4.0, 0.3  # of a drift that counts as a fault
_MOST_KEV = 1.0  # the simulator's margin
_STRETCH, _STRETCHED = (1.1, 2.1), 0.3  # the factor of a wrong channel width, and its share of the drifts
_EMPTY_COUNTS = (1e-4, 0.1)  # of the fewest that the set-up allows
_MOST_SPECTRA, _PASSES, _BATCH = 50_000, 20, 256


def fit_faults(setup: "XrfSetup", seed: int) -> Pipeline:
    """From counts to the probability of a fault."""
    features, n = peak_features(setup, seed), min(setup.training_spectra, _MOST_SPECTRA)
    classifier = ElementClassifier(
        (64, 32),
        across=None,
        members=1,
        linear=False,
        generations=0,
        steps=max(_PASSES * n // _BATCH, 200),
        batch_size=_BATCH,
        learning_rate=0.005,
        random_state=seed,
    )
    classifier.fit(*setup.gather(partial(_draw, setup, features), n, seed, Stream.GUARD))
    return make_pipeline(features, classifier)


def _draw(
    setup: "XrfSetup", features: PeakSignificance, n: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    kinds = rng.choice(len(_SHARES), (n, 1), p=_SHARES)
    expected = setup.simulator.draw(n, rng, drift=_drifts(setup, n, rng) * (kinds == _MISCALIBRATED)).expected
    flipped = np.hstack([part[:, ::-1] for part in np.hsplit(expected, len(setup.tube))])
    few = sum(tube.counts[0] for tube in setup.tube) * log_uniform(rng, _EMPTY_COUNTS, n, 1)
    dimmed = expected * few / expected.sum(axis=1, keepdims=True)
    counts = rng.poisson(np.select([kinds == _REVERSED, kinds == _EMPTY], [flipped, dimmed], expected))
    return features.transform(counts).astype(np.float32), kinds != _SOUND


def _drifts(setup: "XrfSetup", n: int, rng: np.random.Generator) -> Array:
    """[n, channels] in keV, part gain and part offset, or from a wrong channel width."""
    keys, middle = setup.detector, setup.centres.mean()
    usual = np.hypot(keys.gain_error * middle, keys.offset_error_eV / 1000)
    least = max(_LEAST_DEVIATIONS * usual, _LEAST_FWHM * typical_fwhm(keys) / 1000)
    sizes = log_uniform(rng, (least, max(least, _MOST_KEV)), n, 1) * rng.choice([-1, 1], (n, 1))
    drifts = sizes * (1 + rng.random((n, 1)) * (setup.axis.energies / middle - 1))
    stretches = setup.axis.energies * (1 / log_uniform(rng, _STRETCH, n, 1) - 1)
    return np.where(rng.random((n, 1)) < _STRETCHED, stretches, drifts)
