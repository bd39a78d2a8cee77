import numpy as np
import pytest
from filterpy.kalman import KalmanFilter as TextbookFilter
from scipy.signal import savgol_filter
from scipy.stats import zscore

from spectredge import InputError
from spectredge_trainer import stages
from tests.synthetic import mixtures

SPECTRA, AMOUNTS, AXIS = mixtures()


def filterpy_levels(readings, ratio):
    """Filtered and smoothed, started from the first reading."""
    model = TextbookFilter(dim_x=1, dim_z=1)
    model.x, model.P, model.H, model.Q = np.array([[readings[0]]]), np.eye(1), np.eye(1), ratio * np.eye(1)
    means, variances, _, _ = model.batch_filter(readings[1:])
    means, variances = np.concatenate([[[[readings[0]]]], means]), np.concatenate([[np.eye(1)], variances])
    return means.ravel(), model.rts_smoother(means, variances)[0].ravel()


@pytest.mark.parametrize("ratio", [0.01, 0.2, 5.0])
def test_the_kalman_stages_equal_filterpy(ratio):
    filtered, smoothed = filterpy_levels(SPECTRA[0], ratio)
    np.testing.assert_allclose(stages.KalmanFilter(ratio).fit_transform(SPECTRA)[0], filtered, rtol=1e-12)
    np.testing.assert_allclose(stages.KalmanSmoother(ratio).fit_transform(SPECTRA)[0], smoothed, rtol=1e-12)


def test_the_smoother_leaves_a_peak_in_place_and_the_filter_delays_it():
    channels, gain = np.arange(400), 0.3
    peak = np.exp(-0.5 * ((channels - 200.3) / 6) ** 2)[None]

    def shift(stage):
        return np.average(channels, weights=stage(gain**2 / (1 - gain)).fit_transform(peak)[0]) - 200.3

    assert abs(shift(stages.KalmanSmoother)) < 1e-6
    assert shift(stages.KalmanFilter) == pytest.approx((1 - gain) / gain)


@pytest.mark.parametrize("ratio", [0.05, 0.5, 3.0])
def test_the_noise_ratio_is_recovered_from_a_random_walk(ratio):
    steps, noise = np.random.default_rng(0).normal(size=(2, 30, 1000))
    walks = np.cumsum(np.sqrt(ratio) * steps, axis=1) + noise
    assert stages.KalmanSmoother().fit(walks).noise_ratio_ == pytest.approx(ratio, rel=0.2)


@pytest.mark.parametrize(
    "window, derivative, order", [(15, 0, 2), (11, 1, 2), (5, 2, 2), (63, 2, 4), (3, 0, 0)]
)
def test_savitzky_golay_equals_scipy(window, derivative, order):
    ours = stages.SavitzkyGolay(window, derivative, order).fit_transform(SPECTRA)
    np.testing.assert_allclose(ours, savgol_filter(SPECTRA, window, order, derivative), atol=1e-9)


def test_snv_is_the_z_score_of_each_spectrum():
    np.testing.assert_allclose(stages.SNV().fit_transform(SPECTRA), zscore(SPECTRA, axis=1, ddof=1))


def test_msc_undoes_the_line_fitted_against_the_mean():
    slope, offset = np.polyfit(SPECTRA.mean(axis=0), SPECTRA[3], 1)
    np.testing.assert_allclose(stages.MSC().fit_transform(SPECTRA)[3], (SPECTRA[3] - offset) / slope)


def test_area_normalisation_removes_exposure_and_keeps_the_scale():
    stage = stages.AreaNormaliser().fit(SPECTRA)
    np.testing.assert_allclose(stage.transform(7 * SPECTRA), stage.transform(SPECTRA))
    np.testing.assert_allclose(stage.transform(SPECTRA).sum(axis=1), SPECTRA.sum(axis=1).mean())


def test_anscombe_gives_poisson_counts_unit_variance():
    counts = np.random.default_rng(0).poisson([10, 300, 1e5], (20000, 3))
    np.testing.assert_allclose(stages.Anscombe().fit_transform(counts).var(axis=0), 1, atol=0.04)


def test_log10_adds_its_offset():
    np.testing.assert_allclose(stages.Log10().fit_transform([[0, 90, 990]]), [[1, 2, 3]])


def test_crop_takes_positions_on_either_direction_of_axis():
    assert np.array_equal(stages.Crop(904, 910, AXIS).fit_transform(SPECTRA), SPECTRA[:, 2:6])
    assert np.array_equal(stages.Crop(910, 904, AXIS[::-1]).fit_transform(SPECTRA), SPECTRA[:, -6:-2])


def test_band_weights_find_the_band_that_carries_the_target():
    spectra = np.random.default_rng(0).normal(size=(60, 100))
    weights = stages.BandWeights(10).fit(spectra, spectra[:, 30:40].sum(axis=1)).weights_
    assert weights[30:40].min() == 1
    assert np.delete(weights, np.s_[30:40]).max() < 0.05


@pytest.mark.parametrize(
    "stage, cause",
    [
        (stages.SavitzkyGolay(4), "odd window"),
        (stages.SavitzkyGolay(65), "wider than its input"),
        (stages.KalmanSmoother(0), "above 0"),
        (stages.Log10(-1), "values above 1"),
        (stages.Crop(1, 2, AXIS), "900 to 1026"),
    ],
)
def test_a_wrong_setting_is_named(stage, cause):
    with pytest.raises(InputError, match=cause):
        stage.fit(SPECTRA)
