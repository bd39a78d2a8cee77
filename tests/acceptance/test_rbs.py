"""RBS models, trained on pyrump alone, on spectra from other simulators and from an accelerator."""

import csv
import io
import time

import numpy as np
import pytest

from spectredge import Model, read_spectra
from spectredge_trainer.simulators.rbs.setup import RbsSetup
from tests.rbs_cases import reference_case

pytestmark = pytest.mark.acceptance


def judged(name, result, truth):
    """Each target's RMS error in percent, the share that is ok, and the shares within the intervals."""
    errors = 100 * np.sqrt(np.mean((result.values / truth - 1) ** 2, axis=0))
    ok, covered = (
        np.mean(result.status == "ok"),
        np.mean((result.low <= truth) & (truth <= result.high), axis=0),
    )
    widths = np.mean(100 * (result.high / result.values - 1), axis=0)
    print(f"\n{name}: {result.manifest.targets}, RMS error {errors.round(2)}%, intervals ±{widths.round(1)}%")
    print(f"ok {ok:.1%}, covered {covered.round(2)}")
    return errors, ok, covered


def lab_values(spectra):
    return np.column_stack([spectra.numbers(name) for name in ("thickness", "Sn", "S")])


@pytest.fixture(scope="module")
def snso(cli, tmp_path_factory):
    path, start = tmp_path_factory.mktemp("snso") / "snso.onnx", time.perf_counter()
    cli("train", "rbs-snso", "-o", path)
    print(f"\ntrain rbs-snso took {time.perf_counter() - start:.0f} s")
    return Model.load(path)


def test_snso_on_jabs_spectra(snso, references):
    test = read_spectra(references / "rbs/snso/test.csv.gz")
    result = snso.predict(test)
    errors, ok, _ = judged("snso", result, lab_values(test))
    assert errors.max() <= 1
    assert ok >= 0.9
    assert result.values[:, 1] + result.values[:, 2] == pytest.approx(0.87, abs=1e-5)


@pytest.mark.parametrize("gain", [0.995, 1.005])
def test_snso_with_a_gain_error_and_more_fluence(snso, references, gain):
    clean = read_spectra(references / "rbs/snso/noise-free.csv.gz")
    clean = clean.take(np.isin(clean.ids, read_spectra(references / "rbs/snso/test.csv.gz").ids))
    edges = np.arange(401)
    means = [np.diff(np.interp(edges * gain, edges, np.cumsum([0, *row]))) for row in clean.values]
    spectra = np.random.default_rng(0).poisson(1.03 * np.array(means))
    errors, ok, _ = judged(f"snso, gain {gain}", snso.predict(spectra), lab_values(clean))
    assert errors.max() <= 1.2
    assert ok >= 0.9


def test_snso_intervals_hold_for_thin_and_thick_films(snso, cli, tmp_path):
    cli("simulate", "rbs-snso", "-n", 400, "-o", tmp_path / "fresh.csv")
    fresh = read_spectra(tmp_path / "fresh.csv")
    is_thin = fresh.numbers("thickness") < 1400
    for name, half in (("thin", fresh.take(is_thin)), ("thick", fresh.take(~is_thin))):
        _, ok, covered = judged(f"snso, simulated, {name}", snso.predict(half), lab_values(half))
        assert ok >= 0.95
        assert covered.min() >= 0.89


MEASURED = """
kind = "rbs"
beam = { ion = "4He", energy_keV = 2027, fluence_particles = 2e13 }
geometry = { scattering_angle_deg = 160 }
layer = [
    { name = "gold", thickness = [10, 80], composition = "Au" },
    { name = "oxide", thickness = [3000, 10000], composition = "SiO2" },
    { composition = "Si" },
]

[detector]
keV_per_channel = 1.714
offset_keV = 19.4
channels = 1280
fwhm_keV = 14
solid_angle_msr = 5
"""


def test_the_measured_oxide_agrees_with_the_jabs_fit(cli, references, tmp_path):
    (tmp_path / "oxide.toml").write_text(MEASURED)
    cli("train", "oxide.toml", "-o", "oxide.onnx", cwd=tmp_path)
    done = cli("predict", tmp_path / "oxide.onnx", references / "rbs/outside/jyu_au_sio2_si_2027keV.csv")
    [row] = csv.DictReader(io.StringIO(done.stdout))
    print(f"\nmeasured: {row}")
    assert float(row["oxide_thickness"]) == pytest.approx(6861.6, rel=0.05)
    assert float(row["gold_thickness_low"]) < 32.65 < float(row["gold_thickness_high"])
    assert row["status"] == "ok"


# For each layer, what is taken as unknown.
CASES = {
    "cases/au_on_si": [{"thickness": [5, 300]}],
    "cases/protons": [{"thickness": [500, 5000]}, {"thickness": [1000, 10000]}],
    "cases/sio2_on_si": [{"thickness": [500, 5000], "composition": {"Si": [0.25, 0.5], "O": "rest"}}],
    "cases/three_layer": [
        {"thickness": [50, 400]},
        {"thickness": [300, 1500], "composition": {"Ti": [0.35, 0.7], "N": "rest"}},
        {"thickness": [200, 1200], "composition": {"Ni": [0.6, 0.95], "Cr": "rest"}},
    ],
    "cases/tilted": [
        {"thickness": [300, 2500], "composition": {"Sn": [0.3, 0.6], "S": [0.25, 0.55], "O": [0.05, 0.25]}}
    ],
    "outside/simnra_tio_si": [{"thickness": [400, 2500], "composition": {"Ti": [0.25, 0.6], "O": "rest"}}],
}


@pytest.mark.parametrize("name", CASES)
def test_other_samples_and_instruments(references, tmp_path, name):
    table, counts = reference_case(references, name)
    known = [layer | layer["composition"] for layer in table["layer"]]
    for layer, ranges in zip(table["layer"], CASES[name], strict=False):
        layer.update(ranges)
    setup = RbsSetup.from_table(table)
    model = setup.calibrate().export(tmp_path / "case.onnx")
    result = model.predict(np.random.default_rng(0).poisson(counts, (50, len(counts))))
    _, ok, covered = judged(name, result, [known[layer][key] for layer, key in setup.unknowns.values()])
    assert ok >= 0.9
    assert covered.min() >= 0.8
