import re

import numpy as np
import pytest

from spectredge import InputError
from spectredge_trainer.simulators import load_setup, setup_text
from tests.xrf_cases import CONTENT, TUBE, setup_of, write_spectrum


def sample(**content):
    return [{"matrix": "C2F4", "mass_mg_cm2": 1, "content": [CONTENT | content]}]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"element": ["Fe"]}, "unknown key 'element'; did you mean 'elements'?"),
        ({"elements": ["FE"]}, "elements[1]: unknown element 'FE'; did you mean 'Fe'?"),
        ({"elements": ["Fe", "Fe"]}, "elements: each may stand once"),
        ({"elements": ["Fe", "Ni"]}, "elements: no sample holds Ni"),
        ({"elements": ["Fe", "Ca"]}, "elements: Ca has no Kα or Lα line"),
        ({"false_alarms": 1}, "false_alarms: must be less than or equal to 0.2"),
        ({"form": "Paper"}, "form: must be 'default' or 'paper'"),
        ({"axis": {"keV": [3000, 9000]}}, "axis.keV: must lie between 1 and 40"),
        ({"axis": {"keV": [1, 40], "step_eV": 2}}, "axis: step_eV gives 19500 channels"),
        ({"geometry": {"takeoff_deg": 135}}, "geometry.takeoff_deg: must be less than or equal to 90"),
        ({"geometry": {"takeoff_deg": True}}, "geometry.takeoff_deg: must be a valid number"),
        ({"detector": {}}, "detector.fwhm_eV is missing"),
        ({"detector": {"fwhm_eV": 0.15}}, "detector.fwhm_eV: must lie between 120 and 400, not 0.15"),
        ({"tube": [TUBE | {"kV": [50, 30]}]}, "tube[1].kV: a range is [low, high]"),
        ({"tube": [TUBE, TUBE | {"kV": 5}]}, "tube[2].kV must be at least 1 above"),
        ({"tube": [TUBE | {"filter": "Al"}]}, "tube[1]: filter and filter_um go together"),
        ({"tube": [TUBE | {"stray": "Zr"}]}, "tube[1].stray: Zr has no Kα or Lα line"),
        ({"tube": [TUBE | {"name": "a"}] * 2}, "tube: each setting needs a name of its own"),
        ({"tube": [TUBE | {"blank": "nowhere.csv"}]}, "tube[1].blank: "),
        ({"sample": [{"matrix": "teflon"}]}, "sample[1].matrix[1]: 'teflon' is not a formula"),
        ({"sample": sample(ppm=5)}, "sample[1].content[1]: give the amount as either ppm or ng_cm2"),
        ({"sample": sample(chance=60)}, "sample[1].content[1].chance: must be less than or equal to 1"),
    ],
)
def test_a_wrong_setup_names_the_key(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        setup_of(**changes)


@pytest.mark.parametrize(
    ("content", "message"),
    [({"chance": 1}, "too many to set its false alarms"), ({"ng_cm2": 0.001}, "too few to learn from")],
)
def test_samples_that_cannot_teach_an_element_are_refused_before_training(content, message):
    with pytest.raises(InputError, match=message):
        setup_of(sample=sample(**content)).calibrate()


@pytest.mark.parametrize(("name", "parts"), [("xrf-filter", ["high", "medium", "low"]), ("xrf-bulk", [])])
def test_the_built_in_setups_give_labelled_counts(name, parts):
    setup = load_setup(name)
    spectra = setup.simulate(40)
    assert (setup.elements, setup.parts) == (["Mn", "Fe", "Ni", "Cu"], parts)
    assert spectra.values.shape == (40, len(setup.axis.energies) * len(setup.tube))
    assert spectra.values.min() >= 0 and np.array_equal(spectra.values, spectra.values.round())
    assert np.array_equal(spectra.numbers("Ni"), spectra.numbers("Ni_snr") >= 2)
    assert np.array_equal(spectra.values, setup.simulate(40).values)


def test_a_blank_is_found_beside_its_setup_and_is_never_overwritten(tmp_path, cli):
    axis = np.arange(2, 12, 0.01)
    blank = write_spectrum(tmp_path / "blank.csv", axis, np.full(len(axis), 50))
    (tmp_path / "own.toml").write_text(setup_text("xrf-bulk").replace("# blank =", "blank ="), "utf-8")
    assert load_setup(tmp_path / "own.toml").blanks[0] == pytest.approx(100)
    before = blank.read_bytes()
    cli("simulate", tmp_path / "own.toml", "-o", blank, status=2)
    assert blank.read_bytes() == before


@pytest.mark.parametrize(
    ("axis", "level", "message"),
    [(np.arange(6, 12, 0.01), 50, "do not cover"), (np.arange(2, 12, 0.01), 0.3, "must hold raw counts")],
)
def test_a_blank_that_cannot_serve_is_refused(tmp_path, axis, level, message):
    path = write_spectrum(tmp_path / "blank.csv", axis, np.full(len(axis), level))
    with pytest.raises(InputError, match=rf"tube\[1\]\.blank: .*{message}"):
        setup_of(tube=[TUBE | {"blank": str(path)}])
