from dataclasses import replace

import numpy as np
import pytest
from scipy import interpolate, sparse

from spectredge import InputError, Spectra
from spectredge_trainer import load, publish, train
from spectredge_trainer.transfer import transfer
from spectredge_trainer.transfer.methods import Method, Standardisation, direct_map
from tests.calibrations import calibration_of
from tests.synthetic import mixtures

AXIS = mixtures()[2]


def measured(count, seed):
    spectra, amounts, _ = mixtures(count, seed=seed)
    columns = {"fat": amounts[:, 0].astype(str).tolist(), "water": amounts[:, 1].astype(str).tolist()}
    return Spectra(spectra, AXIS, [f"s{seed}-{row}" for row in range(count)], "nm", columns)


def on_secondary(spectra, axis=AXIS, scale=1.0):
    """An instrument whose wavelengths are 1.5 nm off, with its own response, baseline and noise."""
    values = interpolate.CubicSpline(AXIS, spectra.values, axis=1)(axis + 1.5)
    place = (axis - 900) / 126
    noise = np.random.default_rng(len(spectra)).normal(0, 1e-3, values.shape)
    return replace(
        spectra, values=scale * (values * (0.8 + 0.1 * place) + 0.05 * np.sin(7 * place) + noise), axis=axis
    )


def rmse(result, spectra):
    return np.sqrt(np.mean((result.values[:, 0] - spectra.numbers("fat")) ** 2))


PAIRS, TEST = measured(20, seed=1), measured(100, seed=2)


@pytest.fixture(scope="module")
def parent():
    return calibration_of("quantities")


@pytest.fixture
def exported(tmp_path):
    return lambda calibration: calibration.export(tmp_path / "model.onnx")


@pytest.mark.parametrize(
    "instrument",
    [
        {},
        {"axis": AXIS[::-1]},
        {"axis": AXIS[:-2:2]},
        {"axis": np.linspace(898, 1027, 300)},
        {"axis": AXIS[8:]},
        {"scale": 4e4},
    ],
    ids=["same axis", "falling", "coarser", "finer", "shorter", "in counts"],
)
def test_pairs_restore_the_accuracy(parent, exported, instrument):
    at_home = exported(parent).predict(TEST)
    model = exported(transfer(parent, on_secondary(PAIRS, **instrument), PAIRS))
    result, fat = model.predict(on_secondary(TEST, **instrument)), TEST.numbers("fat")
    assert rmse(result, TEST) < 1.2 * rmse(at_home, TEST)
    assert np.mean(result.status == "ok") >= 0.85
    assert np.mean((result.low[:, 0] <= fat) & (fat <= result.high[:, 0])) >= 0.9
    assert model.axis == pytest.approx(instrument.get("axis", AXIS))


def test_wavenumbers_are_matched_to_wavelengths(parent, exported):
    def in_wavenumbers(spectra):
        return replace(on_secondary(spectra), axis=1e7 / AXIS, unit="cm-1")

    model = exported(transfer(parent, in_wavenumbers(PAIRS), PAIRS))
    assert model.manifest.axis_unit == "cm-1"
    assert rmse(model.predict(in_wavenumbers(TEST)), TEST) < 1.2 * rmse(exported(parent).predict(TEST), TEST)


@pytest.mark.parametrize("primary", [PAIRS, None], ids=["pairs", "lab values"])
def test_the_outlier_limits_are_the_new_instruments(parent, exported, primary):
    model, test = exported(transfer(parent, on_secondary(PAIRS), primary)), on_secondary(TEST).values
    foreign_band = 0.1 * np.exp(-(((AXIS - 1010) / 3) ** 2))
    assert set(exported(parent).predict(test).status) == {"outlier"}
    assert np.mean(model.predict(test).status == "ok") >= 0.85
    assert set(model.predict(test + foreign_band).status) == {"outlier"}
    assert set(model.predict(TEST).status) == {"outlier"}


def test_a_noisy_instrument_gets_wider_intervals(parent, exported):
    def noisy(spectra):
        return replace(
            spectra, values=spectra.values + np.random.default_rng(0).normal(0, 0.03, spectra.values.shape)
        )

    at_home, fat = exported(parent).predict(TEST), TEST.numbers("fat")
    result = exported(transfer(parent, noisy(PAIRS), PAIRS)).predict(noisy(TEST))
    assert np.mean(result.high - result.low) > 1.2 * np.mean(at_home.high - at_home.low)
    assert np.mean((result.low[:, 0] <= fat) & (fat <= result.high[:, 0])) >= 0.9


def test_the_same_instrument_changes_nothing(parent):
    assert transfer(parent, PAIRS, PAIRS).predict(TEST.values) == pytest.approx(
        parent.predict(TEST.values), abs=1e-3
    )


def test_samples_are_matched_by_id(parent):
    secondary = on_secondary(PAIRS)
    jumbled = secondary.take([*range(19, -1, -1), 4, 0])
    jumbled.ids[-1] = "only here"
    assert transfer(parent, jumbled, PAIRS).predict(secondary.values) == pytest.approx(
        transfer(parent, secondary, PAIRS).predict(secondary.values)
    )


@pytest.mark.parametrize("task", ["classes", "elements"])
def test_verdicts_are_transferred(exported, task):
    parent = calibration_of(task)
    moved, test = transfer(parent, on_secondary(PAIRS), PAIRS), on_secondary(TEST)
    goal = parent.predict(TEST.values)
    assert np.mean(parent.predict(test.values) == goal) < 0.9
    assert np.mean(moved.predict(test.values) == goal) >= 0.97
    assert np.mean(exported(moved).predict(test).status == "ok") >= 0.85
    with pytest.raises(InputError, match="no bias or slope to correct"):
        transfer(parent, on_secondary(PAIRS))


def test_bias_and_slope_are_those_of_least_squares(parent):
    secondary = on_secondary(PAIRS, scale=0.7)
    before = parent.predict(secondary.values.astype(np.float32))[:, 0]
    line = np.polyfit(before, secondary.numbers("fat"), 1)
    moved = transfer(parent, secondary)
    assert line[0] > 1.1
    assert moved.predict(secondary.values)[:, 0] == pytest.approx(np.polyval(line, before), abs=1e-3)
    assert moved.estimator[-1].slopes[0] == pytest.approx(line[0], rel=1e-4)


def test_a_slope_that_does_not_help_is_left_at_one(parent):
    lab = parent.predict(PAIRS.values) + 2 + np.resize([[0.3], [-0.3]], (20, 1))
    columns = dict(zip(parent.targets, lab.T.astype(str).tolist(), strict=True))
    moved = transfer(parent, replace(PAIRS, columns=columns))
    corrected = moved.estimator[-1]
    assert corrected.slopes.tolist() == [1, 1]
    assert corrected.biases == pytest.approx([2, 2], abs=1e-3)
    assert moved.details["Correction of fat"] == "the parent's answer + 2"


def test_lab_values_of_other_samples_get_a_warning(parent, caplog):
    transfer(parent, PAIRS)
    assert "the transfer's error" not in caplog.text
    transfer(parent, replace(PAIRS, values=PAIRS.values[::-1]))
    assert "the transfer's error in fat is" in caplog.text


@pytest.mark.parametrize("primary", [PAIRS, None], ids=["pairs", "lab values"])
def test_a_transferred_model_is_saved_and_can_be_transferred_again(tmp_path, primary):
    first = publish(train(measured(40, 0), "fat", recipe="snv,pca:4,elm:20"), tmp_path / "first.onnx")
    second = publish(
        transfer(load(tmp_path / "first.fit"), on_secondary(PAIRS), primary), tmp_path / "second.onnx"
    )
    stored = load(tmp_path / "second.fit")
    assert second.manifest.parent == first.id
    assert stored.export(tmp_path / "again.onnx").id == second.id
    back = transfer(stored, PAIRS, on_secondary(PAIRS)).export(tmp_path / "back.onnx")
    assert back.manifest.parent == second.id
    assert rmse(back.predict(TEST), TEST) < 1.5 * rmse(second.predict(on_secondary(TEST)), TEST)


def with_value(spectra, row, value):
    values = spectra.values.copy()
    values[row, 5] = value
    return replace(spectra, values=values)


@pytest.mark.parametrize(
    ("secondary", "primary", "message"),
    [
        (PAIRS, on_secondary(PAIRS), "are --primary and --secondary swapped"),
        (on_secondary(TEST), PAIRS, "too few samples: 0 ids are in both"),
        (on_secondary(PAIRS).take(np.arange(4)), PAIRS, "too few samples: 4 ids"),
        (
            replace(on_secondary(PAIRS), ids=np.roll(PAIRS.ids, 1).tolist()),
            PAIRS,
            "name the same sample in both files",
        ),
        (with_value(PAIRS, 3, np.nan), PAIRS, "'s1-3' has an empty or non-finite channel"),
        (replace(PAIRS, values=PAIRS.values[[0] * 20]), PAIRS, "1 of the secondary spectra differ"),
        (on_secondary(PAIRS, AXIS[:20]), PAIRS, "they cover 33% of it"),
        (on_secondary(PAIRS, AXIS[8:]), None, "and 100% is needed"),
        (replace(PAIRS, unit="keV"), PAIRS, "one unit cannot be converted"),
        (replace(on_secondary(PAIRS, AXIS[::2]), axis=None), PAIRS, "32 channels and the model 64"),
        (replace(PAIRS, columns={"fat": PAIRS.columns["fat"]}), None, "no lab values for water"),
        (PAIRS.take(np.arange(3)), None, "3 secondary samples have a lab value for fat"),
    ],
)
def test_what_cannot_be_transferred_is_refused(parent, secondary, primary, message):
    with pytest.raises(InputError, match=message):
        transfer(parent, secondary, primary)


def test_a_pair_that_disagrees_is_named(parent):
    secondary = on_secondary(PAIRS)
    secondary.values[7] = on_secondary(TEST).values[TEST.numbers("fat").argmax()]
    assert "s1-7" in [suspect.id for suspect in transfer(parent, secondary, PAIRS).suspects]


def test_piecewise_standardisation_undoes_a_shift():
    primary = np.random.default_rng(0).normal(size=(30, 50))
    secondary = 2 * np.roll(primary, 2, axis=1) + 1
    mapped = direct_map(secondary[:20], primary[:20], sparse.identity(50), 7).transform(secondary[20:])
    assert mapped[:, :25] == pytest.approx(primary[20:, :25], abs=0.05)


def test_the_filter_is_the_textbook_one():
    population, primary, secondary = TEST.values, PAIRS.values, on_secondary(PAIRS).values
    signal, differences = np.cov(population.T), np.cov((secondary - primary).T)
    noise = differences + 0.1 * np.trace(differences) / 64 * np.eye(64)
    mean, offset = population.mean(axis=0), np.mean(primary - secondary, axis=0)
    expected = mean + (secondary + offset - mean) @ np.linalg.solve(signal + noise, signal)
    fitted = Standardisation(secondary, primary, population, sparse.identity(64, format="csr"))
    assert fitted.blend({Method(0, 1, 0.1): 1}).transform(secondary) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("factors", "message"), [(10, "another unit"), (np.r_[1, 1, 10, np.ones(17)], "the fat of 's1-2'")]
)
def test_lab_values_that_every_answer_would_inherit_are_refused(parent, factors, message):
    fat = (PAIRS.numbers("fat") * factors).astype(str).tolist()
    with pytest.raises(InputError, match=message):
        transfer(parent, replace(PAIRS, columns=PAIRS.columns | {"fat": fat}))


def test_similar_samples_do_not_flatten_the_slope(parent, exported):
    many = on_secondary(measured(400, seed=3))
    similar = many.take(np.argsort(np.abs(many.numbers("fat") - 15))[:12])
    answers = exported(transfer(parent, similar)).predict(on_secondary(TEST)).values[:, 0]
    assert answers.std() > 0.5 * TEST.numbers("fat").std()


def test_only_a_recipes_crop_must_be_covered():
    cropped = train(measured(60, seed=0), "fat", recipe="crop:990:1026,pls")
    with pytest.raises(InputError, match="they cover 0%"):
        transfer(cropped, on_secondary(PAIRS, AXIS[:40]), PAIRS)
    assert len(transfer(cropped, on_secondary(PAIRS, AXIS[44:]), PAIRS).axis) == 20
