"""From a set-up to a calibration: simulate, fit, and set each element's threshold on fresh spectra."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from joblib import parallel_config
from scipy import stats
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_trainer.calibration import Calibration
from spectredge_trainer.simulators.xrf import charts, paper
from spectredge_trainer.simulators.xrf.elements import fit_elements
from spectredge_trainer.simulators.xrf.faults import fit_faults
from spectredge_trainer.simulators.xrf.guard import CountingOutline, XrfGuard
from spectredge_trainer.simulators.xrf.streams import Stream

if TYPE_CHECKING:
    from spectredge_trainer.simulators.xrf.setup import XrfSetup

CONFIDENCE = 0.999
_PILOT_SPECTRA = 500
_KEPT_SPECTRA = 1500
_LOWEST_THRESHOLD = 0.05  # where the cases lie far apart, a lower one would find nothing more
_FALSE_ALARMS_EXPECTED = 120


def calibrate(setup: "XrfSetup", seed: int) -> Calibration:
    needed = _spectra_for_thresholds(setup, seed)
    with threadpool_limits(1):  # a sum split over more threads rounds in another way
        chain, classifier = (paper.fit_pooled if setup.form == "paper" else fit_elements)(setup, seed)
        faults = fit_faults(setup, seed)
    probabilities, snr = setup.gather(
        partial(_judged, setup, chain), needed, seed, Stream.THRESHOLDS, "Thresholds"
    )
    thresholds = [
        threshold(p[ratios == 0], setup.false_alarms)
        for p, ratios in zip(probabilities.T, snr.T, strict=True)
    ]
    figures = [
        charts.detection(setup.elements, snr, probabilities >= thresholds),
        charts.evolution(classifier),
    ]

    counts, snr = setup.gather(setup.measure, min(_KEPT_SPECTRA, setup.training_spectra), seed, Stream.KEPT)
    if setup.form == "default":
        figures.insert(1, charts.attention(setup, chain, counts, snr))
    return Calibration(
        estimator=chain,
        spectra=counts,
        y=(snr > 0).astype(float),
        out_of_fold=chain.predict_proba(counts),
        targets=list(setup.elements),
        ids=[f"simulated-{number + 1}" for number in range(len(counts))],
        recipe="kalman,channel features,attention"
        if setup.form == "paper"
        else "peak significance,attention",
        axis=setup.axis.energies,
        axis_unit="keV",
        counts=True,
        parts=setup.parts,
        thresholds=thresholds,
        guard=XrfGuard(CountingOutline(setup.axis.step_eV, len(setup.tube)).fit(counts), faults).fit(counts),
        seed=seed,
        charts=figures,
        details=_details(setup),
    )


def threshold(absent: Array, rate: float) -> float:
    """The lowest probability at which, with `CONFIDENCE`, at most `rate` of absent elements are flagged.

    The share of new cases above the k-th highest of n is Beta(k, n + 1 − k), whatever the distribution.
    """
    rank = max(int(stats.binom.ppf(1 - CONFIDENCE, len(absent), rate)), 1)
    return float(max(np.sort(absent)[-rank], _LOWEST_THRESHOLD))


def _spectra_for_thresholds(setup: "XrfSetup", seed: int) -> int:
    """Also refuses, before any long work, a set-up whose samples cannot teach an element."""
    # joblib takes a worker that imports torch after its first task for one that leaks, and restarts it.
    with parallel_config("sequential"):
        _, snr = setup.gather(setup.measure, _PILOT_SPECTRA, seed, Stream.PILOT)
    absent = np.mean(snr == 0, axis=0)
    for symbol, share in zip(setup.elements, absent, strict=True):
        if share < 0.1:
            raise InputError(
                f"{symbol} shows in {1 - share:.0%} of the simulated spectra, too many to set its false "
                "alarms; lower its chance in [[sample.content]], or add a matrix without it"
            )
        if share > 0.98:
            raise InputError(
                f"{symbol} rises above the noise in {1 - share:.0%} of the simulated spectra, too few to "
                "learn from; raise its amount or its chance in [[sample.content]], or the tube's counts or kV"
            )
    wanted = _FALSE_ALARMS_EXPECTED / setup.false_alarms / absent.min()
    fewest = -2 * np.log(1 - CONFIDENCE) / setup.false_alarms / absent.min()
    return int(max(min(wanted, setup.training_spectra), fewest))


def _judged(setup: "XrfSetup", chain: Pipeline, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    counts, snr = setup.measure(n, rng)
    return chain.predict_proba(counts), snr


def _details(setup: "XrfSetup") -> dict[str, str]:
    measured = "only the blank was measured" if setup.inputs else "no measured spectrum was used"
    details = {
        "Data": f"Simulated from a set-up; {measured}. The figures hold as far as it fits your instrument.",
        "False alarms": f"At most {100 * setup.false_alarms:g}% for each element, on the set-up's samples",
    }
    if stray := [symbol for symbol in setup.elements if any(symbol in tube.stray for tube in setup.tube)]:
        details["Stray lines"] = (
            f"A weak line of {', '.join(stray)} is taken for the instrument's own and is not reported, even "
            "where it stands well above the noise. A blank in place of the key stray lifts this limit."
        )
    return details
