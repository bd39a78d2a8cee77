import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError, Spectra
from spectredge_export.folds import make_folds
from spectredge_trainer import load, publish, train
from spectredge_trainer.fitfile import save
from spectredge_trainer.recipes import MODELS, STAGES, parse, text
from spectredge_trainer.search.selection import best_one, committee, nested
from spectredge_trainer.search.trials import Trials
from tests.synthetic import mixtures

VALUES, AMOUNTS, AXIS = mixtures(360, 40)
GRADES = np.array(["lean", "fat"])[(AMOUNTS[:, 0] > 15).astype(int)]


def table(count=60, **columns):
    cells = {
        name: [str(cell).replace("nan", "") for cell in column[:count]] for name, column in columns.items()
    }
    return Spectra(VALUES[:count], AXIS, [f"s{row}" for row in range(count)], "nm", cells)


def test_auto_beats_tuned_pls_on_a_curved_response_and_its_own_error_holds_on_new_spectra(tmp_path):
    y = (AMOUNTS[:, 0] - 12) ** 2 / 10 + 0.2 * np.random.default_rng(0).normal(size=360)
    calibration = train(table(fat=y), "FAT")
    model = calibration.export(tmp_path / "fat.onnx")
    rmsep = np.sqrt(np.mean((model.predict(VALUES[60:]).values[:, 0] - y[60:]) ** 2))
    assert rmsep < 0.6 * calibration.baseline["fat"]
    assert 0.6 < rmsep / model.manifest.validation["cross_validation"]["fat"]["rmse"] < 1.4
    assert sum(candidate.weight for candidate in calibration.candidates) == pytest.approx(1)


def test_the_reported_error_allows_for_the_selection():
    """Among equally useless candidates the best looks good, and is not."""
    folds, naive, honest = make_folds(np.arange(40), np.arange(40)), [], []
    for errors in np.random.default_rng(0).normal(size=(100, 200, 40, 1)):
        trials = Trials(errors, 0 * errors, np.arange(40))
        naive.append(np.tensordot(best_one(trials), errors, 1))
        honest.append(nested(best_one, trials, folds))
    assert np.std(naive) < 0.75
    assert np.std(honest) == pytest.approx(1, abs=0.05)


def test_a_committee_leans_to_the_sturdy_candidate_only_where_the_errors_tie():
    common, own, drift = np.random.default_rng(0).normal(size=(3, 40, 1))

    def weights(extra_error):
        trials = Trials(
            np.array([common, common + extra_error * own]), np.array([drift, 0 * drift]), np.arange(40)
        )
        return committee(trials, np.zeros(2, bool), 2, seed=0)

    assert weights(0.2)[1] > 0.8
    assert weights(5)[1] < 0.1


def test_a_missing_value_leaves_its_row_out_for_that_target_only():
    gaps = np.where(np.arange(360) % 3 == 0, np.nan, AMOUNTS[:, 1])
    both = train(table(fat=AMOUNTS[:, 0], water=gaps), ["fat", "water"], recipe="snv,pls")
    alone = [train(table(y=column), "y", recipe="snv,pls") for column in (AMOUNTS[:, 0], gaps)]
    np.testing.assert_allclose(both.predict(VALUES), np.column_stack([one.predict(VALUES) for one in alone]))
    assert np.isnan(both.out_of_fold).sum(axis=0).tolist() == [0, 20]


def test_a_mistyped_lab_value_is_pointed_out_and_kept():
    y = AMOUNTS[:, 0] + 9 * (np.arange(360) == 17)
    calibration = train(table(fat=y), "fat", recipe="snv,pls")
    assert [suspect.id for suspect in calibration.suspects] == ["s17"]
    assert len(calibration.spectra) == 60


def test_open_numbers_are_chosen_and_a_large_set_is_screened_on_a_part():
    spectra, amounts, axis = mixtures(800, 40)
    data = Spectra(spectra, axis, list(map(str, range(800))), columns={"fat": list(map(str, amounts[:, 0]))})
    calibration = train(data, "fat", recipe="crop:904:970,pca,ridge")
    (count,) = parse(calibration.recipe)[1].numbers
    assert count >= 5
    assert np.isfinite(calibration.out_of_fold).all()


@pytest.mark.parametrize(
    "columns, settings, task",
    [
        ({"grade": GRADES}, {}, "classes"),
        ({"grade": (GRADES == "fat") + 1}, {"classify": True}, "classes"),
        ({"a": (AMOUNTS[:, 0] > 15) * 1, "b": np.r_[np.nan, AMOUNTS[1:, 2] > 15]}, {}, "elements"),
    ],
)
def test_classes_and_elements(tmp_path, columns, settings, task):
    data = table(**columns)
    model = publish(train(data, list(columns), recipe="snv,pca:6,elm", **settings), tmp_path / "model.onnx")
    assert model.manifest.task == task
    name, truth = next(iter(columns.items()))
    assert np.mean(np.array(model.predict(VALUES[60:]).columns()[name], str) == truth[60:].astype(str)) > 0.9


@pytest.mark.parametrize(
    "columns, recipe, cause",
    [
        ({"y": np.ones(60)}, "pls", "the same y"),
        ({"y": np.r_[AMOUNTS[:9, 0], [np.nan] * 51]}, "pls", "too few samples.* 9 "),
        ({"y": ["<0.1", *AMOUNTS[1:, 0]]}, "pls", "'s0' has '<0.1'"),
        ({"y": ["Fat", *GRADES[1:]]}, "pls", "both 'Fat' and 'fat'"),
        ({"y": ["odd", *GRADES[1:]]}, "pls", "only one has the y 'odd'"),
        ({"y": AMOUNTS[:, 0], "group": np.arange(60) // 15}, "pls", "too few samples.* 4 "),
        ({"y": AMOUNTS[:, 0], "quantity": ["absorbance", "reflectance"] * 30}, "pls", "mix absorbance and"),
        ({"y": AMOUNTS[:, 0]}, "pca:41,elm", "allow 1 to 40"),
        ({"y": AMOUNTS[:, 0]}, "snv,log10:0,pls", "log10 needs values above 0"),
        ({"y": AMOUNTS[:, 0]}, "kalmann,pls", "did you mean 'kalman'"),
        ({"y": AMOUNTS[:, 0]}, "pls,snv", "one model, at its end"),
        ({"y": AMOUNTS[:, 0]}, "sg:1.5,pls", "sg:WINDOW:DERIVATIVE:ORDER"),
        ({"y": AMOUNTS[:, 0]}, "scale,msc,pls", "mean spectrum"),
    ],
)
def test_what_cannot_be_trained_is_named(columns, recipe, cause):
    with pytest.raises(InputError, match=cause):
        train(table(**columns), "y", recipe=recipe)


@given(
    st.lists(st.sampled_from([*STAGES, *MODELS, ",", ",", ":", ":", "3", "0.5", "-1", "nan", " ", "9" * 400]))
)
def test_any_recipe_is_refused_or_reads_back(pieces):
    try:
        recipe = parse("".join(pieces) + ",pls")
    except InputError:
        return
    assert parse(text(recipe)) == recipe


@pytest.fixture(scope="module")
def calibration():
    recipe = "crop:900:970,area,log10,anscombe,kalman,msc,sg:5:1,snv,bands:4,scale,pca:9,latent:5,elm"
    return train(table(fat=AMOUNTS[:, 0]), "fat", recipe=recipe, units={"Fat": "%"})


def test_a_fit_file_gives_the_same_reference_and_the_same_model(tmp_path, calibration):
    model = publish(calibration, tmp_path / "fat.onnx")
    loaded = load(tmp_path / "fat.fit")
    np.testing.assert_array_equal(loaded.predict(VALUES), calibration.predict(VALUES))
    assert loaded.export(tmp_path / "again.onnx").id == model.id == loaded.model
    assert (loaded.units, loaded.candidates) == ({"fat": "%"}, calibration.candidates)


def test_a_damaged_fit_file_is_refused_or_unchanged(tmp_path, calibration):
    path = tmp_path / "fat.fit"
    save(calibration, path)
    content, expected = path.read_bytes(), calibration.predict(VALUES[:3])

    @given(st.integers(0, len(content) - 1), st.booleans())
    def holds(position, cut):
        rest = b"" if cut else bytes([content[position] ^ 0x10]) + content[position + 1 :]
        path.write_bytes(content[:position] + rest)
        try:
            loaded = load(path)
        except InputError as error:
            assert "damaged" in str(error)
        else:
            np.testing.assert_array_equal(loaded.predict(VALUES[:3]), expected)
            np.testing.assert_array_equal(loaded.spectra, calibration.spectra)

    holds()


@pytest.mark.parametrize(
    "index, cause",
    [
        ({"format_version": 2}, "format version 2.*upgrade"),
        ({"format_version": 1, "estimator": {"estimator": "Popen", "settings": {}, "fitted": {}}}, "Popen"),
    ],
)
def test_a_fit_file_from_the_future_or_with_a_foreign_class_is_refused(tmp_path, index, cause):
    with zipfile.ZipFile(tmp_path / "fat.fit", "w") as archive:
        archive.writestr("fit.json", json.dumps(index))
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "fat.fit")


def test_a_failed_publication_leaves_the_earlier_files_whole(tmp_path, calibration):
    publish(calibration, tmp_path / "fat.onnx")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="cannot hold"):
        publish(replace(calibration, recipe="other", details={"x": object()}), tmp_path / "fat.onnx")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("counts", [False, True])
def test_what_a_recipe_crops_away_makes_no_outlier(tmp_path, counts):
    values = np.round(1e4 * VALUES) if counts else VALUES
    spectra = replace(table(fat=AMOUNTS[:, 0]), values=values[:60])
    model = train(spectra, "fat", recipe="crop:910:970,pls").export(tmp_path / "fat.onnx")
    spoilt = values[60] * (1 + np.eye(40)[[2, 20]])  # at 904 and at 940 nm
    assert list(model.predict(spoilt).status) == ["ok", "outlier"]
