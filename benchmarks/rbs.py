"""An RBS model against the usual way, a least-squares fit of pyrump to each spectrum; and transfer."""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import least_squares

from benchmarks.tables import print_table
from benchmarks.timing import race
from spectredge import Spectra
from spectredge_trainer.simulators.rbs.detection import expected_counts, fine_edges_keV
from spectredge_trainer.simulators.rbs.layer import Film
from spectredge_trainer.simulators.rbs.scattering import backscatter
from spectredge_trainer.simulators.rbs.setup import RbsSetup
from spectredge_trainer.transfer import transfer
from tests.calibrations import calibration_of
from tests.rbs_cases import EXACT, snso
from tests.synthetic import mixtures


def fit_with_pyrump(setup, spectrum):
    """Thickness, Sn, fluence and gain, started from the middle of their ranges."""
    beam, detector, exact = setup.beam, setup.detector, setup.tolerance

    def misfit(values):
        thickness, tin, fluence, gain = values
        films = [Film(thickness, 0, {"Sn": tin, "S": 0.87 - tin, "O": 0.13}), Film(np.inf, 0, {"Si": 1})]
        rng = np.random.default_rng(0)
        yields = backscatter(films, beam, setup.geometry, exact, fine_edges_keV(beam, detector), rng)
        counts = (
            fluence * expected_counts(yields[None], gain * detector.edges_keV, beam, detector, exact, rng)[0]
        )
        return (np.sqrt(counts + 1) - np.sqrt(spectrum + 1))[setup.window]

    start, bounds = [2200, 0.43, 1, 1], ([300, 0.3, 0.5, 0.97], [4500, 0.6, 2, 1.03])
    return least_squares(misfit, start, bounds=bounds, x_scale=start, diff_step=1e-3, ftol=1e-4).x


def reading(folder, channels):
    # The network's size, and so its speed, does not depend on the number of samples.
    detector = {"channels": channels, "keV_per_channel": 2000 / channels}
    setup = RbsSetup.from_table(snso(detector=detector, training={"samples": 200}))
    model, exact = (
        setup.calibrate().export(folder / "rbs.onnx"),
        RbsSetup.from_table(snso(detector=detector, tolerance=EXACT)),
    )
    spectrum = setup.simulate(1).values[0]
    batch = np.tile(spectrum.astype(np.float32), (1000, 1))
    seconds = race(
        {
            "one": lambda: model.predict(spectrum),
            "batch": lambda: model.predict(batch),
            "fit": lambda: fit_with_pyrump(exact, spectrum),
        },
        rounds=3,
    )
    return [channels, 1e6 * seconds["one"], 1e3 * seconds["batch"], 1e6 * seconds["fit"]]


def transferring(samples, channels):
    parent = calibration_of("quantities", 4 * samples, channels)
    values, _, axis = mixtures(samples, channels, seed=1)
    primary, start = Spectra(values, axis, list(map(str, range(samples))), "nm"), time.perf_counter()
    transfer(parent, replace(primary, values=0.9 * np.roll(values, 1, axis=1) + 0.1), primary)
    return [samples, channels, time.perf_counter() - start]


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        rows = [reading(Path(folder), channels) for channels in (400, 4096)]
    print_table(["Channels", "Model, µs", "Model in a batch, µs", "Fit of pyrump, µs"], rows)
    print_table(["Transfer samples", "Channels", "Seconds"], [transferring(20, 700), transferring(100, 4096)])
