"""What the report shows of an XRF model."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.pipeline import Pipeline

from spectredge.arrays import Array
from spectredge_trainer.calibration import Chart
from spectredge_trainer.models.attention import AttentionClassifier

if TYPE_CHECKING:
    from spectredge_trainer.simulators.xrf.setup import XrfSetup

_SNR_EDGES = np.array([2, 3, 4, 5, 7, 10, 15, 30, 100, 1000])
_FEWEST_IN_A_BIN = 10


def detection(elements: list[str], snr: Array, flagged: Array) -> Chart:
    series = {}
    for symbol, ratios, found in zip(elements, snr.T, flagged.T, strict=True):
        present, hits = (np.histogram(each, _SNR_EDGES)[0] for each in (ratios, ratios[found]))
        series[symbol] = np.where(present >= _FEWEST_IN_A_BIN, 100 * hits / np.maximum(present, 1), np.nan)
    return Chart(
        "Detection against signal-to-noise",
        "The share of simulated spectra, none of them used in training, in which an element that is there is "
        "flagged. The ratio is the main line's net area over the root of all other counts within 1.2 FWHM.",
        "Signal-to-noise ratio",
        "Found (%)",
        np.sqrt(_SNR_EDGES[1:] * _SNR_EDGES[:-1]),
        series,
        log_x=True,
    )


def attention(setup: "XrfSetup", chain: Pipeline, counts: Array, snr: Array) -> Chart:
    features, classifier = chain
    received = 100 * classifier.attention(features.transform(counts))
    received = received.reshape(len(counts), len(features.points_), -1).mean(axis=2)
    series = {"all spectra": received.mean(axis=0)}
    for symbol, centre, present in zip(setup.elements, setup.centres, snr.T > 0, strict=True):
        if present.any():
            series[f"with {symbol} ({centre:.2f} keV)"] = received[present].mean(axis=0)
    return Chart(
        "Attention over the spectrum",
        "The share of the attention that each stretch of the spectrum receives, averaged over simulated "
        "spectra. A line may draw attention to its stretch or turn it away; the net reads either.",
        "Energy (keV)",
        "Attention (%)",
        features.points_,
        series,
    )


def evolution(classifier: AttentionClassifier) -> Chart:
    best, mean = classifier.evolution_.T
    return Chart(
        "The genetic algorithm's progress",
        "Cross-entropy of the candidate starting weights. Gradient descent started from the best of the last "
        f"generation, and took it to {classifier.loss_curve_[-1]:.3g}.",
        "Generation",
        "Loss",
        np.arange(len(best)),
        {"best": best, "mean": mean},
    )
