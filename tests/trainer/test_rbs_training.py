import logging
from dataclasses import replace

import numpy as np
import pytest

from spectredge import InputError, Model, Spectra
from spectredge_trainer import load, publish
from spectredge_trainer.simulators.rbs.estimators import BinnedRoots
from spectredge_trainer.simulators.rbs.setup import RbsSetup
from spectredge_trainer.transfer import transfer
from tests.rbs_cases import EXACT, snso

SILICON = {"composition": "Si"}
SMALL = {"samples": 200}


def film(**keys):
    return {"thickness": [500, 1500], "composition": {"Ni": [0.3, 0.7], "Al": "rest"}} | keys


def spectra_of(layers, seed=0, **changes):
    return RbsSetup.from_table(snso(layer=layers, **changes)).simulate(15, seed)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("rbs") / "film.onnx"
    publish(RbsSetup.from_table(snso(layer=[film(), SILICON], training=SMALL)).calibrate(), path)
    return path


def test_fresh_spectra_are_read_within_a_few_percent(trained):
    spectra, model = spectra_of([film(), SILICON]), Model.load(trained)
    result, truth = (
        model.predict(spectra),
        np.column_stack([spectra.numbers(name) for name in ("thickness", "Ni", "Al")]),
    )
    assert np.sqrt(np.mean((result.values / truth - 1) ** 2, axis=0)).max() < 0.04
    assert np.mean(result.status == "ok") >= 0.85
    assert np.mean((result.low <= truth) & (truth <= result.high)) >= 0.8
    assert model.manifest.units == {
        "thickness": "1e15 at/cm2",
        "Ni": "atomic fraction",
        "Al": "atomic fraction",
    }


def test_fractions_keep_their_sum_for_any_input(trained):
    values = Model.load(trained).predict(spectra_of([film(), SILICON]).values[:, ::-1]).values
    assert values[:, 1] + values[:, 2] == pytest.approx(1, abs=1e-4)


def test_the_fluence_and_the_channels_below_the_window_do_not_matter(trained):
    model, spectra = Model.load(trained), spectra_of([film(), SILICON]).values
    changed = 3 * spectra
    changed[:, :60] = np.arange(60)
    assert model.predict(changed).values == pytest.approx(model.predict(spectra).values, rel=1e-4)


@pytest.mark.parametrize(
    ("layers", "changes"),
    [
        ([{"thickness": 10, "composition": "Au"}, film(), SILICON], {}),
        ([film(), {"composition": "Ge"}], {}),
        ([film(thickness=[2500, 3000]), SILICON], {}),
        ([film(), SILICON], {"beam": {"energy_keV": 1850}}),
    ],
    ids=["a foreign element", "another substrate", "too thick", "another beam energy"],
)
def test_a_sample_that_the_setup_does_not_describe_is_flagged(trained, layers, changes):
    assert "ok" not in Model.load(trained).predict(spectra_of(layers, tolerance=EXACT, **changes)).status


def test_the_fit_file_gives_the_same_model(trained, tmp_path):
    assert load(trained.with_suffix(".fit")).export(tmp_path / "again.onnx").id == Model.load(trained).id


@pytest.mark.parametrize(("unit", "size"), [("keV", 1), ("eV", 1000), (None, 1)])
def test_energies_from_another_detector_are_rebinned(trained, unit, size):
    known = film(thickness=900, composition={"Ni": 0.6, "Al": 0.4})
    detector = {"keV_per_channel": 1.9, "offset_keV": 150, "channels": 1024}
    counts = spectra_of([known, SILICON], detector=detector, tolerance=EXACT)
    energies = size * (150 + 1.9 * (np.arange(1024) + 0.5))
    result = Model.load(trained).predict(replace(counts, axis=energies, unit=unit))
    assert result.values.mean(axis=0) == pytest.approx([900, 0.6, 0.4], rel=0.03)
    assert np.mean(result.status == "ok") >= 0.85


def test_channel_numbers_are_those_of_the_setup(trained):
    model, spectra = Model.load(trained), spectra_of([film(), SILICON], detector={"channels": 512})
    expected = model.predict(spectra.values[:, :400]).values
    assert model.predict(replace(spectra, unit=None)).values == pytest.approx(expected, rel=1e-5)
    finer = spectra_of([film(), SILICON], detector={"keV_per_channel": 4, "channels": 512})
    assert "ok" not in model.predict(finer).status


def test_a_spectrum_must_cover_the_window(trained):
    with pytest.raises(InputError, match=r"needs 402\.5 to 1997\.5 keV, which they do not cover"):
        Model.load(trained).predict(Spectra(np.ones((1, 500)), 600 + 3.0 * np.arange(500), ["a"], "keV"))


@pytest.mark.parametrize(
    ("axis", "unit"), [(np.arange(800) / 2 - 0.25, "channel"), (2.5 * np.arange(800) + 1.25, "keV")]
)
def test_the_model_can_be_transferred_to_a_detector_with_more_channels(trained, tmp_path, axis, unit):
    def on_the_other(spectra):
        shifted = np.repeat(np.roll(spectra.values, -3, axis=1), 2, axis=1) / 2
        return Spectra(shifted, axis, spectra.ids, unit)

    primary, test = spectra_of([film(), SILICON], 1), spectra_of([film(), SILICON], 2)
    moved = transfer(load(trained.with_suffix(".fit")), on_the_other(primary), primary).export(
        tmp_path / "b.onnx"
    )
    result = moved.predict(on_the_other(test))
    assert result.values == pytest.approx(Model.load(trained).predict(test).values, rel=0.03)
    assert np.mean(result.status == "ok") >= 0.8


def test_the_user_is_told_what_cannot_be_found(caplog):
    layers = [{"thickness": 1e6, "composition": "C"}, {"thickness": [10, 20], "composition": "Au"}]
    setup = RbsSetup.from_table(
        snso(layer=layers, beam={"ion": "1H"}, training=SMALL, tolerance={"fluence": 0.02})
    )
    with caplog.at_level(logging.WARNING):
        calibration = setup.calibrate()
    assert "the spectrum says little about thickness" in caplog.text
    assert "1H on C departs from Rutherford's cross-section" in calibration.details["Cautions"]
    assert not calibration.estimator[0].normalise


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layer": [SILICON]}, "nothing is unknown"),
        ({"beam": {"fluence_particles": 1e9}}, "beam.fluence_particles"),
    ],
)
def test_a_setup_with_nothing_to_learn_is_refused_at_once(changes, message):
    with pytest.raises(InputError, match=message):
        RbsSetup.from_table(snso(**changes)).calibrate()


def test_bins_sum_whole_groups_of_channels():
    spectra = np.arange(20.0).reshape(2, 10)
    sums = np.array([[1 + 2 + 3, 4 + 5 + 6], [11 + 12 + 13, 14 + 15 + 16]])
    roots = BinnedRoots(1, 9, 3).fit_transform(spectra)
    assert roots**2 - 0.05 == pytest.approx(sums / sums.mean(axis=1, keepdims=True))
