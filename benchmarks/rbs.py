"""RBS models on samples that their set-up misdescribes, and against a fit of pyrump; and transfer."""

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


def layers(cap=(), substrate="Si", roughness=0, **fractions):
    composition = {"Sn": [0.32, 0.5], "S": "rest", "O": 0.13} | fractions
    film = {"thickness": [400, 4000], "roughness": roughness, "composition": composition}
    return {"layer": [*cap, film, {"composition": substrate}], "targets": ["thickness", "Sn"]}


MISTAKES = {
    "nothing": layers(),
    "0.5e15 atoms/cm² of gold on top": layers([{"thickness": 0.5, "composition": "Au"}]),
    "a substrate of SiO₂": layers(substrate="SiO2"),
    "a roughness of 150e15 atoms/cm²": layers(roughness=150),
    "4% more gain": layers() | {"detector": {"keV_per_channel": 5.2}},
    "a tenth of the fluence": layers() | {"beam": {"fluence_particles": 3e12}},
    "20% oxygen in place of 13%": layers(O=0.2),
    "10% hydrogen": layers(H=0.1),
    "a tilt of 7°": layers() | {"geometry": {"incidence_angle_deg": 7, "exit_angle_deg": 22}},
}


def mistaken(model, mistake):
    spectra = RbsSetup.from_table(snso(tolerance=EXACT, **MISTAKES[mistake])).simulate(100)
    result, truth = (
        model.predict(spectra),
        np.column_stack([spectra.numbers("thickness"), spectra.numbers("Sn")]),
    )
    errors = np.mean(result.values[:, :2] / truth - 1, axis=0)
    return [mistake, f"{np.mean(result.status == 'ok'):.0%}", *(f"{error:+.1%}" for error in errors)]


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
        model = RbsSetup.from_table(snso()).calibrate().export(Path(folder) / "snso.onnx")
        print_table(
            ["Not in the set-up", "`ok`", "Thickness", "Sn"], [mistaken(model, name) for name in MISTAKES]
        )
        rows = [reading(Path(folder), channels) for channels in (400, 4096)]
    print_table(["Channels", "Model, µs", "Model in a batch, µs", "Fit of pyrump, µs"], rows)
    print_table(["Transfer samples", "Channels", "Seconds"], [transferring(20, 700), transferring(100, 4096)])
