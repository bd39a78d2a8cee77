"""From an RBS set-up to a calibration, trained on simulation and judged on samples that it has not seen."""

import logging
from functools import partial

import numpy as np
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_trainer.calibration import Calibration
from spectredge_trainer.simulators.rbs import tables
from spectredge_trainer.simulators.rbs.estimators import BinnedRoots, LayerNetwork, Misfit
from spectredge_trainer.simulators.rbs.layer import depth_floor
from spectredge_trainer.simulators.rbs.setup import RbsSetup

log = logging.getLogger(__name__)

# Training reaches this share of each range beyond its ends, so that the ends are not pulled inwards.
_MARGIN = 0.1
# The ion physics is the slow part, so each sample is measured up to this often, by a differing detector.
_REPEATS, _MOST_SPECTRA = 30, 80_000
_MOST_BINS = 400
_FEWEST_COUNTS = 1000
# A fluence known this well tells more about a thickness than the stopping powers do.
_KNOWN_FLUENCE = 0.1


def calibrate(setup: RbsSetup, seed: int) -> Calibration:
    names = setup.target_names
    _check_measurable(setup)
    cautions = _beyond_rutherford(setup)
    for caution in cautions:
        log.warning(caution)

    samples = setup.training.samples
    judged = max(samples // 5, 100)
    log.info(
        "Simulating %d samples to train on and %d to judge by, for %s", samples, judged, ", ".join(names)
    )
    spectra, y = _simulate(setup, setup.detector.edges_keV, judged, seed, stream=1)
    bins = _bins(setup).fit(spectra)
    edges = setup.detector.edges_keV[bins.edges(setup.detector.channels)]
    repeats = min(_REPEATS, _MOST_SPECTRA // samples)
    sums, values = _simulate(setup, edges, samples, seed, stream=2, margin=_MARGIN, repeats=repeats)

    roots = bins.roots(sums)
    del sums
    # Besides the unknowns, a spectrum varies with each element's stopping power and with the instrument.
    factors = len(setup.unknowns) + len(setup.scatterers) + 9
    with threadpool_limits(1):
        reader = LayerNetwork([_floor(setup, name) for name in names], random_state=seed).fit(roots, values)
        checker = Misfit(factors, random_state=seed).fit(roots)
        estimator = make_pipeline(bins, reader)
        predicted = estimator.predict(spectra)
    for caution in _undetermined(names, y, predicted):
        log.warning(caution)
        cautions.append(caution)

    return Calibration(
        estimator=estimator,
        guard=make_pipeline(bins, checker),
        spectra=spectra,
        y=y,
        out_of_fold=predicted,
        targets=names,
        ids=[f"simulated-{row + 1}" for row in range(judged)],
        recipe="rbs",
        axis=np.arange(setup.detector.channels, dtype=float),
        axis_unit="channel",
        units={
            name: setup.layer[index].unit(key)
            for name, (index, key) in setup.unknowns.items()
            if name in names
        },
        energies={
            "offset_keV": setup.detector.offset_keV,
            "keV_per_channel": setup.detector.keV_per_channel,
            "window": [setup.window.start, setup.window.stop],
        },
        counts=True,
        seed=seed,
        details=_details(setup, edges, cautions),
    )


def _simulate(
    setup: RbsSetup, edges_keV: Array, n: int, seed: int, stream: int, margin: float = 0.0, repeats: int = 1
) -> tuple[Array, Array]:
    """[n × repeats, bins] counts and [n × repeats, targets] values."""
    chunks = setup.in_chunks(partial(_measured, setup, edges_keV, margin, repeats), n, seed, stream)
    counts, values = map(np.concatenate, zip(*chunks, strict=True))
    return counts, values


def _measured(
    setup: RbsSetup, edges_keV: Array, margin: float, repeats: int, n: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    yields, values = setup.draw_yields(n, rng, margin)
    return setup.measure(np.tile(yields, (repeats, 1)), edges_keV, rng), np.tile(values, (repeats, 1))


def _bins(setup: RbsSetup) -> BinnedRoots:
    """Bins of up to half the resolution lose next to nothing."""
    window, detector = setup.window, setup.detector
    channels = window.stop - window.start
    width = min(int(detector.fwhm_keV / 2 / detector.keV_per_channel), channels // 32)
    low, high = setup.beam.fluence_particles
    is_known = setup.tolerance.fluence + np.log(high / low) / 2 < _KNOWN_FLUENCE
    return BinnedRoots(
        window.start, window.stop, max(width, -(-channels // _MOST_BINS)), normalise=not is_known
    )


def _floor(setup: RbsSetup, name: str) -> float:
    index, key = setup.unknowns[name]
    depths = setup.layer[index].depths
    return depth_floor(depths[key][1]) if key in depths else 0.0


def _check_measurable(setup: RbsSetup) -> None:
    if not setup.unknowns:
        raise InputError(
            "layer: nothing is unknown; give a thickness or some fractions as a range [low, high]"
        )
    counts = setup.draw(5, np.random.default_rng(0)).values[:, setup.window].sum(axis=1).min()
    if counts < _FEWEST_COUNTS:
        raise InputError(
            f"a spectrum would have about {counts:.0f} counts in the window, and {_FEWEST_COUNTS} are "
            "needed; check beam.fluence_particles, detector.solid_angle_msr and detector.window_keV"
        )


def _beyond_rutherford(setup: RbsSetup) -> list[str]:
    ion, energy = tables.ion(setup.beam.ion), setup.beam.energy_keV
    limits = {symbol: tables.rutherford_limit_keV(ion, symbol) for symbol in setup.scatterers}
    return [
        f"{setup.beam.ion} on {symbol} departs from Rutherford's cross-section above about {limit:.0f} keV, "
        f"which is not simulated; lower beam.energy_keV, or start detector.window_keV above its edge"
        for symbol, limit in limits.items()
        if energy > 1.001 * limit and _edge_keV(setup, symbol) > setup.detector.edges_keV[setup.window.start]
    ]


def _edge_keV(setup: RbsSetup, symbol: str) -> float:
    share = tables.kinematic_share(tables.ion(setup.beam.ion), symbol, setup.geometry.scattering_angle_deg)
    return share * setup.beam.energy_keV


def _undetermined(names: list[str], y: Array, predicted: Array) -> list[str]:
    shares = np.sqrt(np.mean((predicted - y) ** 2, axis=0)) / y.std(axis=0)
    return [
        f"the spectrum says little about {name}: its error is {share:.0%} of its spread within the range"
        for name, share in zip(names, shares, strict=True)
        if share > 0.7
    ]


def _details(setup: RbsSetup, edges_keV: Array, cautions: list[str]) -> dict[str, str]:
    beam, geometry = setup.beam, setup.geometry
    details = {
        "Data": "Simulated with pyrump, within the set-up's tolerances; no measured spectrum was used."
        + " Read the cautions at the end of this page." * bool(cautions),
        "Beam": f"{beam.energy_keV:g} keV {beam.ion}, scattered by {geometry.scattering_angle_deg:g}°; in at "
        f"{geometry.incidence_angle_deg:g}° and out at {geometry.exit_deg:g}° from the normal",
        "Window": f"{edges_keV[0]:.0f} to {edges_keV[-1]:.0f} keV, in {len(edges_keV) - 1} bins",
        **{f"Layer {index + 1}": layer.describe() for index, layer in enumerate(setup.layer)},
        "Tolerances": ", ".join(f"{key} {value:g}" for key, value in setup.tolerance),
    }
    return details | ({"Cautions": "; ".join(cautions)} if cautions else {})
