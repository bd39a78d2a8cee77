"""The paper's form: a Kalman stage, a few features a channel, and a class a channel."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline, make_pipeline

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor, concatenate
from spectredge_trainer.models.attention import AttentionClassifier, EachChannel
from spectredge_trainer.models.base import labels
from spectredge_trainer.simulators.xrf.detector import FWHM_PER_SIGMA, sigma, typical_fwhm
from spectredge_trainer.simulators.xrf.streams import Stream
from spectredge_trainer.stages import KalmanSmoother
from spectredge_trainer.stages.base import Stage

if TYPE_CHECKING:
    from spectredge_trainer.simulators.xrf.setup import XrfSetup

ROWS_A_SPECTRUM = 12
_STEPS = 16_000
_SMOOTHING_FWHM, _BASELINE_FWHM = 0.3, 0.7  # the reaches of the Kalman smoothers, 1 / gain


class ChannelFeatures(Stage):
    """For each of `channels`: its number, then the count and the gradient at each tube setting.

    The counts are smoothed by `KalmanSmoother(noise_ratio)` and taken as logarithms. With `baseline_ratio`
    each is taken relative to a slower smoother's, since a count by itself tells more of the exposure and the
    continuum than of a line.
    """

    def __init__(self, channels: Array, parts: int, noise_ratio: float, baseline_ratio: float | None) -> None:
        self.channels = channels
        self.parts = parts
        self.noise_ratio = noise_ratio
        self.baseline_ratio = baseline_ratio

    def _learn(self, spectra: Array) -> None:
        part = np.hsplit(spectra, self.parts)[0]
        self.smoother_ = KalmanSmoother(self.noise_ratio).fit(part)
        self.baseline_ = KalmanSmoother(self.baseline_ratio).fit(part) if self.baseline_ratio else None

    @property
    def _following(self) -> Array:
        following: Array = np.minimum(self.channels + 1, self.smoother_.n_features_in_ - 1)
        return following

    def _apply(self, spectra: Array) -> Array:
        features = [np.broadcast_to(self.channels, (len(spectra), len(self.channels)))]
        for part in np.hsplit(np.maximum(spectra, 0), self.parts):
            level = np.log(self.smoother_.transform(part) + 1)
            net = level - self.baseline_.transform(level) if self.baseline_ else level
            features += [net[:, self.channels], level[:, self._following] - level[:, self.channels]]
        return np.stack(features, axis=2).reshape(len(spectra), -1)

    def lower(self, x: Tensor) -> Tensor:
        counts = x.apply("Relu")
        features = [counts.columns(self.channels) * 0.0 + self.channels]
        for part in np.split(np.arange(x.width), self.parts):
            level = (self.smoother_.lower(counts.columns(part)) + 1).apply("Log")
            net = level - self.baseline_.lower(level) if self.baseline_ else level
            gradient = level.columns(self._following) - level.columns(self.channels)
            features += [net.columns(self.channels), gradient]
        return concatenate(features).columns(
            np.arange(len(features) * len(self.channels)).reshape(len(features), -1).T.ravel()
        )


class LinePooling(ClassifierMixin, BaseEstimator):
    """An element's probability is a mean over channels. `weights` is [channels × classes, elements]."""

    def __init__(self, weights: Array) -> None:
        self.weights = weights

    def fit(self, X: Any, y: Any = None) -> "LinePooling":
        self.multilabel_, self.classes_ = True, np.arange(self.weights.shape[1])
        return self

    def predict_proba(self, X: Array) -> Array:
        probabilities: Array = X @ self.weights
        return probabilities

    def predict(self, X: Array) -> Array:
        return labels(self, self.predict_proba(X))

    def lower(self, x: Tensor) -> Tensor:
        return x @ self.weights


def distances(setup: "XrfSetup") -> Array:
    """[channels, elements] from each element's main line, in FWHM."""
    widths = FWHM_PER_SIGMA * sigma(setup.centres, typical_fwhm(setup.detector))
    apart: Array = np.abs(setup.axis.energies[:, None] - setup.centres) / widths
    return apart


def channel_labels(setup: "XrfSetup", snr: Array) -> Array:
    """[spectra, channels] 1, 2, ... within the FWHM of a present element's main line, and 0 for "other"."""
    apart = distances(setup)
    nearest = apart.argmin(axis=1)
    numbers: Array = (nearest + 1) * ((apart.min(axis=1) <= 0.5) & (snr[:, nearest] > 0))
    return numbers


def channel_features(setup: "XrfSetup", channels: Array | None = None, net: bool = True) -> ChannelFeatures:
    """Fitted, for every channel unless some are given. Without `net` the counts keep their baseline."""
    count, parts = len(setup.axis.energies), len(setup.tube)
    reaches = np.array([_SMOOTHING_FWHM, _BASELINE_FWHM]) * typical_fwhm(setup.detector)
    gains = np.minimum(setup.axis.step_eV / reaches, 0.9)
    quick, slow = (gains**2 / (1 - gains)).tolist()
    channels = np.arange(count) if channels is None else channels
    stage = ChannelFeatures(channels, parts, quick, slow if net else None)
    return stage.fit(np.zeros((1, count * parts)))


def draw_rows(setup: "XrfSetup", n: int, rng: np.random.Generator, net: bool = True) -> tuple[Array, Array]:
    """Features and labels of a few channels from each of `n` spectra, most of them near a line."""
    counts, snr = setup.measure(n, rng)
    odds = np.where(distances(setup).min(axis=1) < 1, 1, 0.1)
    rows = np.arange(n)[:, None], rng.choice(len(odds), (n, ROWS_A_SPECTRUM), p=odds / odds.sum())
    features = channel_features(setup, net=net).transform(counts).reshape(n, len(odds), -1)
    return features[rows].reshape(n * ROWS_A_SPECTRUM, -1), channel_labels(setup, snr)[rows].ravel()


def paper_classifier(seed: int, **changes: Any) -> AttentionClassifier:
    """Self-attention among the features, then ten hidden units."""
    settings = {"across": "features", "hidden": 10, "width": 4, "population": 40, "generations": 40}
    descent = {"steps": _STEPS, "batch_size": 512, "learning_rate": 0.05, "weight_decay": 0.0}
    classifier = AttentionClassifier(members=1, linear=False, random_state=seed)
    classifier.set_params(**settings | descent | changes)
    return classifier


def per_channel(setup: "XrfSetup", classifier: AttentionClassifier) -> Pipeline:
    """From counts to [spectra, channels × classes] probabilities, "other" first. It can be exported."""
    channels = np.arange(len(setup.axis.energies))
    return _chain(setup, classifier, channels, sparse.identity(len(channels) * len(classifier.classes_)))


def _chain(setup: "XrfSetup", classifier: AttentionClassifier, channels: Array, weights: Any) -> Pipeline:
    features = channel_features(setup, channels)
    example = features.transform(np.zeros((1, features.n_features_in_)))
    return make_pipeline(features, EachChannel(classifier).fit(example), LinePooling(weights).fit(None))


def pooled(setup: "XrfSetup", classifier: AttentionClassifier) -> Pipeline:
    """A verdict for each element, from the channels at the top of its line."""
    apart = distances(setup)
    on_top = apart <= np.maximum(apart.min(axis=0), 0.3)
    channels = np.flatnonzero(on_top.any(axis=1))
    is_own = classifier.classes_[:, None] == np.arange(1, len(setup.elements) + 1)
    weights = (on_top / on_top.sum(axis=0))[channels, None] * is_own
    return _chain(setup, classifier, channels, weights.reshape(-1, len(setup.elements)))


def fit_pooled(setup: "XrfSetup", seed: int) -> tuple[Pipeline, AttentionClassifier]:
    X, y = setup.gather(partial(draw_rows, setup), setup.training_spectra // 5, seed, Stream.TRAINING)
    classifier = paper_classifier(seed, steps=min(len(X) // 20, _STEPS)).fit(X, y)
    return pooled(setup, classifier), classifier
