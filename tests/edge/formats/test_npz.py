import numpy as np
import pytest

from spectredge import InputError, read_spectra
from tests.synthetic import mixtures

VALUES, AMOUNTS, AXIS = mixtures(count=3, channels=10)


@pytest.fixture
def read(tmp_path):
    def read(**arrays):
        np.savez_compressed(tmp_path / "set.npz", **arrays)
        return read_spectra(tmp_path / "set.npz")

    return read


def test_axis_ids_and_lab_values(read):
    spectra = read(X=VALUES, wavelength_nm=AXIS, ids=["a", "b", "c"], fat=[1.5, np.nan, 3], y=AMOUNTS)
    np.testing.assert_array_equal(spectra.values, VALUES)
    np.testing.assert_array_equal(spectra.axis, AXIS)
    np.testing.assert_array_equal(spectra.numbers("y2"), AMOUNTS[:, 1])
    assert (spectra.ids, spectra.unit, spectra.text("fat")) == (["a", "b", "c"], "nm", ["1.5", "", "3"])


def test_spectra_in_columns_and_without_an_axis(read):
    np.testing.assert_array_equal(read(x=AXIS, anything=VALUES.T).values, VALUES)
    assert read(spectra=VALUES).axis is None


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": VALUES, "b": VALUES}, "cannot tell which"),
        ({"spectra": VALUES, "axis": AXIS[1:]}, "9 positions"),
        ({"spectra": VALUES, "mean": AXIS}, "name it 'axis'"),
        ({"spectra": VALUES, "ids": np.array([{}, {}, {}])}, "pickled"),
    ],
)
def test_what_is_unclear_is_refused(read, arrays, message):
    with pytest.raises(InputError, match=message):
        read(**arrays)
