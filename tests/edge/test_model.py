import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError, Model, Spectra
from spectredge.digest import seal
from tests.synthetic import mixtures

SPECTRA, AMOUNTS, AXIS = mixtures(20, seed=1)


@pytest.fixture(scope="module")
def path(make_model):
    return make_model()


@pytest.fixture(scope="module")
def model(path):
    return Model.load(path)


def test_one_spectrum_many_and_lists_give_the_same(model):
    many = model.predict(SPECTRA)
    assert many.values.shape == many.low.shape == many.high.shape == (20, 1)
    np.testing.assert_allclose(many.values[:, 0], AMOUNTS[:, 0], atol=3)
    singles = [model.predict(spectrum) for spectrum in SPECTRA]
    np.testing.assert_allclose(np.vstack([result.values for result in singles]), many.values, atol=1e-4)
    np.testing.assert_array_equal(model.predict(SPECTRA.tolist()).values, many.values)
    assert list(singles[0].rows()[0]) == ["fat", "fat_low", "fat_high", "status"]


def test_threads_do_not_see_each_others_spectra(model):
    expected = [model.predict(spectrum).values.item() for spectrum in SPECTRA] * 200
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda row: model.predict(row).values.item(), list(SPECTRA) * 200)) == expected


def test_one_bad_spectrum_never_fails_the_batch(model):
    good = SPECTRA[0]
    batch = [
        good,
        good[:-1],
        np.r_[np.nan, good[1:]],
        np.r_[good[:-1], 1e300],
        0 * good,
        np.minimum(good, 1),
        good,
    ]
    result = model.predict(batch)
    assert list(result.status) == [
        "ok",
        "wrong_length",
        "non_finite",
        "non_finite",
        "flat",
        "saturated",
        "ok",
    ]
    for output in (result.values, result.low, result.high):
        assert np.isnan(output[:, 0]).tolist() == [False, *[True] * 5, False]
    assert result.rows()[1] == {"fat": None, "fat_low": None, "fat_high": None, "status": "wrong_length"}


def test_a_flipped_or_finer_axis_is_brought_onto_the_models_and_the_user_is_told(model, caplog):
    expected, ids = model.predict(SPECTRA).values, list(map(str, range(20)))
    flipped = model.predict(Spectra(SPECTRA[:, ::-1], AXIS[::-1], ids))
    finer = np.arange(890, 1040, 0.5)
    resampled = model.predict(Spectra(np.array([np.interp(finer, AXIS, row) for row in SPECTRA]), finer, ids))
    np.testing.assert_allclose(flipped.values, expected, atol=1e-4)
    np.testing.assert_allclose(resampled.values, expected, atol=1e-4)
    assert "flipped" in caplog.text
    assert "resampled" in caplog.text


@pytest.mark.parametrize(
    "axis, unit, cause",
    [
        (AXIS + 10, None, "910 to 1036 but the model needs 900 to 1026 nm"),
        (AXIS, "cm-1", "another unit"),
        (np.arange(64) * 100.0, None, "too coarse"),
        (np.r_[880:912, 1000:1032.0], None, "nothing between 911 and 1000"),
    ],
)
def test_an_axis_that_cannot_serve_is_refused(model, axis, unit, cause):
    with pytest.raises(InputError, match=cause):
        model.predict(Spectra(SPECTRA[:1], axis, ["a"], unit))


def test_resampling_conserves_counts(make_model):
    model = Model.load(make_model(counts=True))
    counts = np.random.default_rng(0).poisson(100, (1, 128)).astype(float)
    rebinned = model.alignment(899.5 + np.arange(128)).apply(counts)
    np.testing.assert_allclose(rebinned, counts.reshape(1, 64, 2).sum(axis=2))


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_any_changed_byte_and_any_cut_is_refused(path, where, change):
    content = bytearray(path.read_bytes())
    position = int(where * len(content))
    with pytest.raises(InputError, match=r"truncated|empty"):
        Model(bytes(content[:position]))
    content[position] ^= change
    with pytest.raises(InputError, match=r"damaged|no digest|format version"):
        Model(bytes(content))


def resealed(path, edit):
    model = onnx.load(path)
    del model.metadata_props[-1]
    edit(model)
    return seal(model.SerializeToString())


def test_a_newer_format_asks_for_an_upgrade(path):
    def raise_version(model):
        entry = model.metadata_props[0]
        entry.value = entry.value.replace('"format_version": 1', '"format_version": 2')

    with pytest.raises(InputError, match=r"format version 2.*upgrade"):
        Model(resealed(path, raise_version))


def test_a_graph_that_computes_something_else_fails_its_self_test(path):
    def nudge_the_centre(model):
        centre = model.graph.initializer[0]
        centre.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(centre) * 1.01, centre.name))

    with pytest.raises(InputError, match="self-test"):
        Model(resealed(path, nudge_the_centre))


def test_the_checksum_is_the_whole_files(model, path):
    assert model.checksum == hashlib.sha256(path.read_bytes()).hexdigest()
