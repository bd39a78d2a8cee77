import numpy as np
import pytest
from joblib import parallel_config

from spectredge_trainer.simulators import load_setup
from spectredge_trainer.simulators.rbs.detection import expected_counts
from spectredge_trainer.simulators.rbs.setup import RbsSetup
from tests.rbs_cases import EXACT, reference_case, snso

SILICON = {"composition": "Si"}


def noise_free(table):
    """The counts with every tolerance at 0, and the energy of each channel's middle."""
    setup, rng = RbsSetup.from_table(table | {"tolerance": EXACT}), np.random.default_rng(0)
    edges = setup.detector.edges_keV
    counts = expected_counts(
        setup.draw_yields(1, rng)[0], edges, setup.beam, setup.detector, setup.tolerance, rng
    )
    return counts[0], (edges[1:] + edges[:-1]) / 2


@pytest.mark.parametrize(("incidence", "leaving"), [(0, 15), (60, 45)])
def test_a_thin_film_gives_rutherfords_peak(incidence, leaving):
    geometry = {"incidence_angle_deg": incidence, "exit_angle_deg": leaving}
    counts, energy = noise_free(snso(layer=[{"thickness": 0.5, "composition": "Co"}], geometry=geometry))
    angle, ratio = np.radians(165), 4.0026 / 58.933
    root = np.sqrt(1 - (ratio * np.sin(angle)) ** 2)
    cm2_per_sr = (
        (2 * 27 * 1.44e-10 / (4 * 2000)) ** 2 * 4 / np.sin(angle) ** 4 * (root + np.cos(angle)) ** 2 / root
    )
    screening = 1 - 0.049 * 2 * 27 ** (4 / 3) / 2000
    atoms = 0.5e15 / np.cos(np.radians(incidence))
    assert counts.sum() == pytest.approx(3e13 * 0.01 * atoms * cm2_per_sr * screening, rel=0.004)
    edge = 2000 * ((root + ratio * np.cos(angle)) / (1 + ratio)) ** 2
    assert np.average(energy, weights=counts) == pytest.approx(edge, abs=0.5)


@pytest.mark.parametrize("name", ["au_on_si", "bulk_si", "protons", "sio2_on_si", "three_layer", "tilted"])
def test_spectra_agree_with_jabs(references, name):
    table, theirs = reference_case(references, f"cases/{name}")
    window = RbsSetup.from_table(table).window
    ours, theirs = noise_free(table)[0][window], theirs[window]
    assert np.abs(ours - theirs).sum() < 0.03 * theirs.sum()


def test_hydrogen_slows_helium_and_does_not_scatter_it():
    gold = {"thickness": 10, "composition": "Au"}
    bare, energy = noise_free(snso(layer=[gold]))
    covered, _ = noise_free(snso(layer=[{"thickness": 5000, "composition": "H"}, gold]))
    assert covered.sum() == pytest.approx(bare.sum(), rel=0.05)
    # About 7 eV for each 1e15 atoms/cm², in and out.
    assert 55 < np.average(energy, weights=bare) - np.average(energy, weights=covered) < 85


def test_roughness_keeps_the_area_and_adds_its_variance():
    def moments(roughness):
        counts, energy = noise_free(
            snso(layer=[{"thickness": 200, "roughness": roughness, "composition": "Au"}])
        )
        return counts.sum(), np.average(energy, weights=counts)

    (area, centre), (rough_area, rough_centre) = moments(0), moments(100)
    edge = 2000 * 0.9232
    assert rough_area == pytest.approx(area, rel=0.01)
    # The mean depth of an atom is E[t²] / 2 E[t], which a deviation of t / 2 raises by a quarter.
    assert (edge - rough_centre) / (edge - centre) == pytest.approx(1.25, abs=0.03)


@pytest.mark.parametrize(
    "changes",
    [
        {"beam": {"ion": "7Li", "energy_keV": 3000}, "layer": [{"composition": "LiCoO2"}]},
        {
            "beam": {"ion": "12C"},
            "layer": [{"thickness": [0, 500], "composition": "ThO2"}, {"composition": "SiC"}],
        },
        {
            "beam": {"ion": "H", "energy_keV": 100},
            "detector": {"keV_per_channel": 0.3, "discriminator_keV": 0},
        },
        {"geometry": {"scattering_angle_deg": 95, "exit_angle_deg": 85}},
        {"geometry": {"scattering_angle_deg": 179.5, "exit_angle_deg": None}},
        {"layer": [{"thickness": [0, 1], "roughness": [0, 30], "composition": "Au"}, SILICON]},
        {"layer": [{"thickness": [1e5, 1e7], "composition": "W"}, SILICON]},
    ],
)
def test_unusual_setups_give_counts(changes):
    spectra = RbsSetup.from_table(snso(**changes)).simulate(2)
    assert np.isfinite(spectra.values).all()
    assert spectra.values.sum(axis=1).min() > 1e4


def test_a_seed_gives_the_same_spectra_on_any_number_of_workers():
    setup = load_setup("rbs-snso")
    alone = setup.simulate(30, seed=3)
    with parallel_config("threading", n_jobs=2):
        together = setup.simulate(30, seed=3)
    assert np.array_equal(alone.values, together.values)
    assert alone.columns == together.columns
    assert not np.array_equal(alone.values[:2], setup.simulate(2, seed=4).values)
    assert alone.numbers("Sn") + alone.numbers("S") == pytest.approx(0.87, abs=1e-6)
    assert not alone.values[:, :20].any()
