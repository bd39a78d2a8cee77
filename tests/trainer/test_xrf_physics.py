import numpy as np
import pytest
import xraylib

from spectredge_trainer.simulators.xrf.detector import escape_share
from tests.xrf_cases import IDEAL, TUBE, setup_of

AXIS = {"keV": [3, 16], "step_eV": 5}
ENERGIES = np.arange(3, 16 - 0.0025, 0.005)


def drawn(matrix, n=3, detector=None, tube=None, mass=1e4, elements=("Fe",)):
    trace = {"elements": list(elements), "ppm": 0}
    setup = setup_of(
        elements=list(elements),
        axis=AXIS,
        detector=IDEAL | (detector or {}),
        tube=[TUBE | {"continuum_error": 0} | (tube or {})],
        sample=[{"matrix": matrix, "mass_mg_cm2": mass, "content": [trace]}],
    )
    return setup.simulator, setup.simulator.draw(n, np.random.default_rng(0))


def lines_alone(matrix, **settings):
    simulator, batch = drawn(matrix, **settings)
    return simulator.fluorescence(batch.fractions, batch.exposures, batch.detectors)[0]


def peak(counts, keV, reach=0.28):
    """Area, centre and FWHM in eV, from the moments."""
    near = np.abs(ENERGIES - keV) < reach
    centre = np.average(ENERGIES[near], weights=counts[near])
    variance = np.average((ENERGIES[near] - centre) ** 2, weights=counts[near])
    return counts[near].sum(), centre, 2354.8 * np.sqrt(variance)


@pytest.mark.parametrize(("symbol", "keV"), [("Ti", 4.509), ("Mn", 5.895), ("Zn", 8.631)])
def test_a_line_has_its_tabulated_energy_and_fanos_width(symbol, keV):
    _, centre, fwhm = peak(lines_alone(symbol, elements=[symbol]), keV, 0.22)
    assert centre == pytest.approx(keV, abs=0.002)
    assert fwhm == pytest.approx(np.sqrt(150**2 + 2.3548**2 * 0.115 * 3.64 * 1000 * (keV - 5.895)), rel=0.02)


def test_a_thin_film_has_xraylibs_ratio_of_k_beta_to_k_alpha():
    counts = lines_alone("Fe", mass=0.001)
    ratio = xraylib.RadRate(26, xraylib.KB_LINE) / xraylib.RadRate(26, xraylib.KA_LINE)
    assert peak(counts, 7.058)[0] / peak(counts, 6.4)[0] == pytest.approx(ratio, rel=0.02)


def test_a_thick_sample_weakens_the_line_above_its_edge():
    def ratio(mass):
        counts = lines_alone("Cu9Zn", mass=mass, elements=["Zn"], tube={"anode": "Mo", "kV": 19})
        return peak(counts, 9.572)[0] / peak(counts, 8.041)[0]

    def chi(keV):
        return xraylib.CS_Total_CP("Cu9Zn", keV) + xraylib.CS_Total_CP("Cu9Zn", 12)

    assert ratio(0.001) == pytest.approx(ratio(0.01), rel=0.01)
    assert ratio(1e4) / ratio(0.001) == pytest.approx(chi(8.041) / chi(9.572), rel=0.15)


def test_the_escape_peak_lies_one_silicon_line_lower():
    counts = lines_alone("Fe")
    area, centre, _ = peak(counts, 4.66)
    assert centre == pytest.approx(6.4 - 1.74, abs=0.003)
    # By hand: μ is 350 cm²/g at 1.74 keV and 122 at 6.4 keV. Each detector's share is drawn within 25%.
    by_hand = 0.5 * 0.043 * (1 - 350 / 122 * np.log(1 + 122 / 350))
    assert escape_share(np.array([6.4])) == pytest.approx(by_hand, rel=0.03)
    assert area / peak(counts, 6.4)[0] == pytest.approx(by_hand, rel=0.26)
    assert escape_share(np.array([1.8])) == 0


def test_a_sum_peak_holds_half_the_share_that_piles_up():
    quiet, piled = (drawn("Fe", detector={"pile_up": share})[1].expected[0] for share in (0, 0.04))
    area, centre, _ = peak(piled - quiet, 12.8)
    alpha = peak(quiet, 6.4)[0]
    assert centre == pytest.approx(12.8, abs=0.005)
    assert area == pytest.approx(0.02 * alpha**2 / quiet.sum(), rel=0.05)


def test_the_continuum_ends_at_the_tubes_voltage_and_holds_the_counts_asked_for():
    expected = drawn("CH2", tube={"kV": 12})[1].expected
    assert expected.sum(axis=1) == pytest.approx(1e5, rel=0.01)
    assert expected[:, ENERGIES > 12.4].sum() < 1e-4 * expected[:, ENERGIES < 12].sum()


def test_a_tungsten_anode_shows_its_l_line_in_the_scatter():
    tungsten, rhodium = (drawn("SiO2", tube={"anode": anode})[1].expected[0] for anode in ("W", "Rh"))
    assert peak(tungsten, 8.39)[0] > 3 * peak(tungsten, 7.6)[0]
    assert peak(rhodium, 8.39)[0] < 1.5 * peak(rhodium, 7.6)[0]


@pytest.mark.parametrize(("matrix", "is_excited"), [("Zn", True), ("Co", False)])
def test_only_photons_above_its_edge_excite_a_stray_line(matrix, is_excited):
    without, stray = (
        drawn(matrix, 40, tube={"stray": "Ni", "stray_share": share})[1].expected for share in (0, 0.01)
    )
    area = peak((stray - without).max(axis=0) + 1e-9, 7.472)[0]
    assert (area > 500) == is_excited and area < 1000


def test_the_signal_to_noise_ratio_is_the_line_over_the_root_of_the_rest():
    setup = setup_of(detector=IDEAL, axis={"keV": [5, 9.5], "step_eV": 5})
    batch = setup.simulator.draw(30, np.random.default_rng(0))
    iron = batch.fractions * (np.arange(92) == 25)
    own = setup.simulator.fluorescence(iron, batch.exposures, batch.detectors)
    window = np.abs(setup.axis.energies - 6.4) < 1.2 * 0.154
    by_hand = own[:, window].sum(axis=1) / np.sqrt((batch.expected - own)[:, window].sum(axis=1))
    assert batch.snr[:, 0] == pytest.approx(by_hand, rel=0.05)
    assert 5 < np.count_nonzero(by_hand) < 25
