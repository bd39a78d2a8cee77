import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from spectredge import InputError
from spectredge_trainer.simulators import load_setup, setup_text
from spectredge_trainer.simulators.rbs.layer import Layer
from spectredge_trainer.simulators.rbs.setup import RbsSetup
from tests.rbs_cases import snso

SILICON = {"composition": "Si"}


def film(**keys):
    return [{"thickness": [100, 900], "composition": "TiO2"} | keys, SILICON]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"beam": {"energy_kev": 2000}}, "beam: unknown key 'energy_kev'; did you mean 'energy_keV'?"),
        ({"layers": []}, "unknown key 'layers'; did you mean 'layer'?"),
        ({"beam": {"energy_keV": None}}, "beam.energy_keV is missing"),
        ({"beam": {"energy_keV": 2.0}}, "beam.energy_keV: must be greater than or equal to 100, not 2.0"),
        ({"beam": {"ion": "alpha"}}, "beam.ion: unknown element 'alpha'"),
        ({"beam": {"ion": "40He"}}, "beam.ion: He has no isotope of mass 40"),
        ({"beam": {"ion": "197Au"}}, "beam.ion: no element of the sample is heavier"),
        ({"beam": {"fluence_particles": 10}}, "beam.fluence_particles: must be a number of ions"),
        ({"geometry": {"scattering_angle_deg": 15}}, "geometry.scattering_angle_deg: must be greater"),
        ({"geometry": {"scattering_angle_deg": 195}}, "geometry.scattering_angle_deg: must be less"),
        ({"geometry": {"incidence_angle_deg": 95}}, "geometry.incidence_angle_deg: must be less"),
        ({"geometry": {"exit_angle_deg": 40}}, "geometry: exit_angle_deg 40 is impossible"),
        ({"geometry": {"incidence_angle_deg": 45, "exit_angle_deg": None}}, "it may be from 30 to 60"),
        ({"detector": {"keV_per_channel": True}}, "detector.keV_per_channel: must be a valid number"),
        ({"detector": {"fwhm_keV": float("nan")}}, "detector.fwhm_keV: must be a finite number"),
        ({"detector": {"keV_per_channel": 0.005}}, "detector: keV_per_channel, offset_keV and channels span"),
        ({"detector": {"window_keV": [2500, 3000]}}, "window_keV"),
        ({"tolerance": {"gain": 1}}, "tolerance.gain: must be less than or equal to 0.5"),
        ({"targets": ["O"]}, "targets: 'O' has no range; those that do are thickness, Sn, S"),
        ({"layer": film(composition={"Xx": 1})}, "layer[1].composition: unknown element 'Xx'"),
        ({"layer": film(composition={"SN": 1})}, "did you mean 'Sn'?"),
        ({"layer": film(composition="tio2")}, "layer[1].composition: must be a table"),
        (
            {"layer": film(composition={"Ti": 0.3, "O": 0.6})},
            "layer[1].composition: the atomic fractions add up to 0.9,",
        ),
        ({"layer": film(composition={"Ti": [0.1, 0.2], "O": [0.5, 0.7]})}, "add up to between 0.6 and 0.9"),
        ({"layer": film(composition={"Ti": [0.3, 0.5], "O": 0.6})}, "Ti cannot vary alone"),
        (
            {"layer": film(composition={"Ti": 33, "O": 67})},
            "layer[1].composition.Ti: an atomic fraction must lie",
        ),
        ({"layer": film(thickness=[900, 100])}, "layer[1].thickness: a range is [low, high]"),
        ({"layer": film(thickness=-5)}, "layer[1].thickness: a thickness must lie between 0"),
        ({"layer": film(thickness_nm=5)}, "layer[1]: give thickness or thickness_nm, not both"),
        ({"layer": film(density_g_cm3=4.2)}, "layer[1]: thickness_nm and density_g_cm3 go together"),
        ({"layer": film(name="=A1")}, "layer[1].name: must be letters, digits and underscores"),
        ({"layer": [SILICON, SILICON]}, "layer[1].thickness is missing"),
        ({"layer": film(name="a")[:1] + film(name="a")}, "layer[2].name: another layer is called 'a'"),
        ({"layer": film(roughness=5)[:1] * 3}, "at most 2 layers may have a roughness"),
    ],
)
def test_a_wrong_setup_names_its_key(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        RbsSetup.from_table(snso(**changes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind = rbs", "is not valid TOML"),
        ("[beam]", "kind is missing"),
        ('kind = "pixe"', "kind is 'pixe'"),
        ('format = 2\nkind = "pixe"', "has format 2, and this release reads up to 1"),
    ],
)
def test_a_file_that_is_no_setup_is_refused(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_setup(tmp_path / "a.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_setup_saved_on_windows_is_the_same(tmp_path, encoding):
    (tmp_path / "A.TOML").write_text(setup_text("rbs-snso"), encoding, newline="\r\n")
    assert load_setup(tmp_path / "A.TOML") == load_setup("rbs-snso")


def test_the_built_in_setup_shows_the_true_defaults():
    table = snso()
    del table["tolerance"], table["training"]
    assert RbsSetup.from_table(table).model_dump() == load_setup("rbs-snso").model_dump()


def test_targets_are_named_by_layer_where_there_are_several():
    gold = {"thickness": [5, 50], "composition": "Au"}
    oxide = film(name="oxide", composition={"Ti": [0.3, 0.4], "O": "rest"})
    assert load_setup("rbs-snso").target_names == ["thickness", "Sn", "S"]
    assert RbsSetup.from_table(snso(layer=[gold, *oxide])).target_names == [
        *("layer1_thickness", "oxide_thickness", "oxide_Ti", "oxide_O")
    ]


def test_the_rest_is_what_the_others_leave():
    assert load_setup("rbs-snso").layer[0].composition == {
        "Sn": (0.32, 0.55),
        "S": (0.32, 0.55),
        "O": (0.13, 0.13),
    }
    assert Layer(composition={"Ti": 0.4, "O": "rest"}).unknowns == {}


def test_nanometres_become_atoms():
    # Silicon has 4.99e22 atoms/cm³.
    layer = Layer(thickness_nm=100, density_g_cm3=2.329, composition="Si")
    assert layer.film(layer.draw(1, np.random.default_rng(0)), 0).thickness == pytest.approx(499.4, abs=0.1)


@given(
    st.lists(st.tuples(st.floats(0.01, 1), st.floats(0, 0.3), st.floats(0.001, 0.3)), min_size=2, max_size=6)
)
def test_random_fractions_add_up_within_their_ranges(parts):
    total = sum(share for share, _, _ in parts)
    ranges = [[max(share / total - below, 0), min(share / total + above, 1)] for share, below, above in parts]
    symbols = ["Fe", "Ni", "Cr", "Co", "Mn", "Cu"][: len(parts)]
    drawn = Layer(composition=dict(zip(symbols, ranges, strict=True))).draw(50, np.random.default_rng(0))
    assert sum(drawn[symbol] for symbol in symbols) == pytest.approx(1, abs=1e-8)
    for symbol, (low, high) in zip(symbols, ranges, strict=True):
        assert np.all((low - 1e-8 <= drawn[symbol]) & (drawn[symbol] <= high + 1e-8))


def test_free_fractions_are_uniform_over_all_mixtures():
    layer = Layer(composition={symbol: [0, 1] for symbol in ("Fe", "Ni", "Cr", "Co")})
    assert stats.kstest(layer.draw(4000, np.random.default_rng(0))["Ni"], stats.beta(1, 3).cdf).pvalue > 0.01
