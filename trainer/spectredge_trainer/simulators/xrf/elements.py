"""The default form: attention across the spectrum, and one probability for each element."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from spectredge.arrays import Array
from spectredge_trainer.models.attention import AttentionClassifier
from spectredge_trainer.models.probabilities import logistic_scaling
from spectredge_trainer.simulators.xrf.detector import typical_fwhm
from spectredge_trainer.simulators.xrf.features import PeakSignificance
from spectredge_trainer.simulators.xrf.streams import Stream

if TYPE_CHECKING:
    from spectredge_trainer.simulators.xrf.setup import XrfSetup

_PASSES, _BATCH = 16, 256
_POINTS_A_TOKEN = 9


class ElementClassifier(AttentionClassifier):
    """Takes 0/1 columns, even a single one, and keeps a large float32 set as it is."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> "ElementClassifier":
        self.n_features_in_, self.multilabel_, self.classes_ = X.shape[1], True, np.arange(y.shape[1])
        self._learn(X, y.astype(float), np.arange(len(X)))
        self.slopes_, self.offsets_ = 1 / self.unit_, -self.intercept_ / self.unit_
        return self

    def rescale(self, X: Array, y: Array) -> None:
        """Make the probabilities right for these rows, which it was not trained on."""
        self.slopes_, self.offsets_ = logistic_scaling(self._checked_scores(X), y.astype(float))


def peak_features(setup: "XrfSetup", seed: int) -> PeakSignificance:
    weights = setup.simulator.setting_weights(np.random.default_rng([seed, Stream.PILOT]))
    features = PeakSignificance(setup.axis.energies, setup.centres, typical_fwhm(setup.detector), weights)
    return features.fit(np.zeros((1, len(setup.axis.energies) * len(setup.tube))))


def fit_elements(setup: "XrfSetup", seed: int) -> tuple[Pipeline, AttentionClassifier]:
    features = peak_features(setup, seed)
    n = setup.training_spectra
    classifier = ElementClassifier(
        (128, 64),
        width=48,
        tokens=max(len(features.points_) // _POINTS_A_TOKEN, 1),
        queries=max(len(setup.elements), 4),
        members=1,
        linear=False,
        population=32,
        generations=40,
        steps=max(_PASSES * n // _BATCH, 200),
        batch_size=_BATCH,
        weight_decay=0.05,
        random_state=seed,
    )
    classifier.fit(*setup.gather(partial(_draw, setup, features, True), n, seed, Stream.TRAINING))
    # Faint lines were over-represented in training, so the odds are set on the set-up's own samples.
    classifier.rescale(
        *setup.gather(partial(_draw, setup, features, False), max(n // 40, 500), seed, Stream.SCALING)
    )
    return make_pipeline(features, classifier), classifier


def _draw(
    setup: "XrfSetup", features: PeakSignificance, borderline: bool, n: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    counts, snr = setup.measure(n, rng, borderline)
    return features.transform(counts).astype(np.float32), snr > 0
