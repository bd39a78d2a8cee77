"""Statuses, intervals and tracking, as a stock onnxruntime caller gets them."""

import numpy as np
import onnxruntime
import pytest
from filterpy.kalman import KalmanFilter
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

from spectredge import InputError, Status
from spectredge_export import export
from spectredge_export.checks.clipping import plateau_limit
from spectredge_export.checks.tracking import DRIFT
from spectredge_export.folds import make_folds, sample_numbers
from spectredge_trainer.stages import MSC, SNV, Anscombe, Crop, Log10
from tests.synthetic import mixtures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SPECTRA, AMOUNTS, _ = mixtures(200, 128)
UNSEEN, UNSEEN_AMOUNTS, _ = mixtures(1000, 128, seed=1)
FAT = AMOUNTS[:, 0]


def exported(tmp_path, *steps, y=FAT, spectra=SPECTRA, **settings):
    chain = make_pipeline(*steps).fit(spectra, y)
    return export(chain, tmp_path / "model.onnx", spectra=spectra, y=y, **settings)


@pytest.mark.parametrize("guard", [True, False])
@pytest.mark.parametrize(
    "steps",
    [
        [Crop(20, 90), PCA(5), MLPRegressor(activation="tanh", max_iter=5)],
        [MSC(), Ridge()],
        [Log10(0), SNV(), Ridge()],
        [Anscombe(), RandomForestRegressor(3)],
    ],
    ids=lambda steps: type(steps[0]).__name__,
)
def test_the_graph_itself_withholds_what_is_not_a_spectrum(tmp_path, steps, guard):
    exported(tmp_path, *steps, guard=guard)
    good = UNSEEN[0]
    broken = [
        np.where(np.arange(128) == at, bad, good) for at in (0, 64, 127) for bad in (np.nan, np.inf, -np.inf)
    ]
    batch = [
        good,
        *broken,
        np.full(128, np.inf),
        0 * good,
        0 * good + 0.7,
        np.minimum(good, np.sort(good)[-8]),
    ]
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    prediction, status = session.run(["prediction", "status"], {"spectrum": np.float32(batch)})
    assert status.tolist() == [0, *[1] * 10, 2, 2, 3]
    assert np.isnan(prediction[:, 0]).tolist() == [False, *[True] * 13]


def test_a_logarithm_out_of_its_domain_is_not_hidden_by_a_foreign_model(tmp_path):
    model = exported(tmp_path, Log10(0), RandomForestRegressor(3), guard=False)
    result = model.predict(np.r_[-1, UNSEEN[0, 1:]])
    assert (result.status[0], np.isnan(result.values[0, 0])) == ("non_finite", True)


def test_faults_are_outliers_and_honest_spectra_are_not(tmp_path):
    model = exported(tmp_path, Ridge(1e-3))
    assert np.mean(model.predict(UNSEEN).codes != Status.OK) < 0.02
    assert (model.predict(SPECTRA).codes == Status.OK).all()
    for faulty in (
        UNSEEN[:, ::-1],
        np.c_[UNSEEN[:, :1], UNSEEN[:, :-1]],
        UNSEEN + 0.02 * np.eye(128)[40],
        10**-UNSEEN,
    ):
        result = model.predict(faulty)
        assert (result.codes == Status.OUTLIER).all()
        assert np.isfinite(result.values).all()
        assert (np.maximum(result.leverage, result.residual) > 1).all()


def test_a_value_beyond_the_calibrated_range_is_given_and_marked(tmp_path):
    spectra, amounts, _ = mixtures(400, 128, scatter=0)
    inside = np.abs(amounts[:, 0] - 15) < 4
    model = exported(tmp_path, Ridge(1e-4), spectra=spectra[inside], y=amounts[inside, 0])
    beyond = (amounts[:, 0] > 19.6) & (amounts[:, 0] < 20.5)
    result = model.predict(spectra[beyond])
    assert set(result.status) == {"out_of_range"}
    np.testing.assert_allclose(result.values[:, 0], amounts[beyond, 0], atol=0.2)


@pytest.mark.parametrize("power", [0, 1], ids=["constant", "proportional"])
def test_intervals_cover_95_percent_at_both_ends_of_the_range(tmp_path, power):
    spectra, amounts, _ = mixtures(6000, 32, scatter=0, noise=1e-4)
    level = amounts[:, 0] - 4
    y = level + 0.05 * level**power * np.random.default_rng(0).normal(size=6000)
    result = exported(tmp_path, Ridge(1e-6), spectra=spectra[:1500], y=y[:1500]).predict(spectra[1500:])
    inside = (result.low[:, 0] <= y[1500:]) & (y[1500:] <= result.high[:, 0])
    assert inside[level[1500:] < 6].mean() == pytest.approx(0.95, abs=0.03)
    assert inside[level[1500:] > 16].mean() == pytest.approx(0.95, abs=0.03)


def test_replicates_and_duplicates_share_a_fold():
    spectra = np.vstack([SPECTRA[:30], SPECTRA[:1]])
    samples = sample_numbers(spectra, [*np.repeat(list("abcdefghijklmn"), 2), "", "", "n"])
    assert len(set(samples)) == 15  # the duplicate joins a and n; the two without a group stand alone
    for fit, left_out in make_folds(samples, np.arange(31.0)):
        assert not set(samples[fit]) & set(samples[left_out])


def test_replicates_do_not_flatter_the_error(tmp_path):
    twice, noise = np.repeat(SPECTRA[:50], 2, axis=0), np.repeat(np.random.default_rng(0).normal(size=50), 2)
    twice[::2] += 1e-4
    model = exported(tmp_path, KNeighborsRegressor(1), spectra=twice, y=noise, groups=np.arange(100) // 2)
    assert model.manifest.validation["cross_validation"]["y"]["rmse"] > 1


def test_tracking_is_a_kalman_filter_that_skips_faults_and_restarts_on_a_step(tmp_path):
    spectra, amounts, _ = mixtures(200, scatter=0, noise=0.01)
    model = exported(tmp_path, Ridge(0.01), spectra=spectra, y=amounts[:, 0], track=True)
    clean, levels, _ = mixtures(200, scatter=0, noise=0)
    low, high = clean[np.argsort(levels[:, 0])[[30, 170]]]
    stream = np.repeat([low, high], 30, axis=0) + 0.01 * np.random.default_rng(1).normal(size=(60, 64))
    stream[10] = np.nan
    state, results = None, []
    for spectrum in stream:
        results.append(model.predict(spectrum, state))
        state = results[-1].next_state
    raw, tracked = (np.ravel([getattr(result, name) for result in results]) for name in ("values", "tracked"))
    assert np.isnan(tracked[10])
    for run in (np.r_[0:10, 11:30], np.r_[30:60]):
        textbook = KalmanFilter(1, 1)
        textbook.x, textbook.H, textbook.Q = np.array([[raw[run[0]]]]), np.eye(1), DRIFT * np.eye(1)
        expected = np.r_[raw[run[0]], textbook.batch_filter(raw[run[1:]])[0].ravel()]
        np.testing.assert_allclose(tracked[run], expected, rtol=1e-5)
    assert model.predict(stream[0]).tracked == raw[0]
    (alone,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        ["tracked"], {"spectrum": np.float32(stream[:3])}
    )
    np.testing.assert_allclose(alone[:, 0], raw[:3], rtol=1e-5)


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"spectra": SPECTRA[:6], "y": FAT[:6]}, "too few samples"),
        ({"y": FAT[:50]}, "200 spectra but y has 50"),
        ({"axis": np.arange(5)}, "5 positions"),
        ({"spectra": np.vstack([SPECTRA, np.full(128, np.nan)])}, "row 200"),
        ({"spectra": SPECTRA[:, :50]}, "50"),
        ({"track": True}, "lab values"),
        ({"targets": ["status"]}, "cannot be called"),
        ({"y": np.exp(FAT / 10)}, "does not predict this y"),
        ({"y": AMOUNTS[:, 1]}, "does not predict this y"),
        ({"y": np.where(FAT > 20, np.nan, FAT)}, "no value in row"),
        ({"y": np.where(FAT > 20, "fat", "lean")}, "must hold numbers"),
        ({"units": {"water": "%"}}, "unit for 'water'"),
    ],
)
def test_wrong_arguments_are_named(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        export(Ridge().fit(SPECTRA, FAT), tmp_path / "model.onnx", **{"spectra": SPECTRA} | settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("count", [15, 45])
@pytest.mark.parametrize("spoil", [lambda X: 2.303 * X, lambda X: X + 0.3 * np.eye(128)[90]])
def test_one_bad_calibration_spectrum_does_not_loosen_the_limits(tmp_path, count, spoil):
    spectra = np.vstack([spoil(SPECTRA[:1]), SPECTRA[1:count]])
    model = exported(tmp_path, Ridge(), spectra=spectra, y=FAT[:count])
    for faulty in (spectra[:1], spoil(UNSEEN), UNSEEN + 0.05 * np.eye(128)[40]):
        assert (model.predict(faulty).codes == Status.OUTLIER).all()


def test_a_small_class_of_its_own_kind_is_no_outlier(tmp_path):
    band = np.exp(-(((np.arange(128) - 110) / 4) ** 2))
    spectra = SPECTRA + 3 * band * (np.arange(200) < 10)[:, None]
    model = exported(tmp_path, Ridge(), spectra=spectra)
    assert np.mean(model.predict(UNSEEN + 3 * band).codes == Status.OK) > 0.9


def test_clipped_calibration_spectra_do_not_hide_clipping(tmp_path):
    level = np.quantile(SPECTRA.max(axis=1), 0.7)
    model = exported(tmp_path, Ridge(), spectra=np.minimum(SPECTRA, level))
    clipped = np.sum(level <= UNSEEN, axis=1) >= 4
    assert set(model.predict(np.minimum(UNSEEN, level)[clipped]).status) == {"saturated"}


def test_two_clipped_channels_of_six_are_seen(tmp_path):
    rising = np.arange(6)
    model = exported(tmp_path, Ridge(), spectra=SPECTRA[:, 20:110:15] + rising)
    unseen = UNSEEN[:, 20:110:15] + rising
    assert "saturated" not in model.predict(unseen).status
    assert set(model.predict(np.minimum(unseen, unseen[:, 4:5])).status) == {"saturated"}


def test_low_counts_that_tie_by_chance_are_not_clipped():
    counts = np.random.default_rng(0).poisson([5, 20, 60, 75, 20, 5], (3000, 6)).astype(float)
    assert {plateau_limit(few) for few in np.split(counts, 200)} <= {3, 4, 6}


def test_a_target_known_for_one_kind_of_spectra_is_not_trusted_for_the_other(tmp_path):
    tilt = 0.5 * np.linspace(-1, 1, 128) ** 3
    spectra, y = SPECTRA + tilt * (np.arange(200) >= 100)[:, None], AMOUNTS[:, :2].copy()
    chain = Ridge(1e-3).fit(spectra, y)
    for missing, status in ((np.s_[::2], "ok"), (np.s_[100:], "outlier")):
        partial = y.copy()
        partial[missing, 1] = np.nan
        model = export(
            chain, tmp_path / "m.onnx", spectra=spectra, y=partial, out_of_fold=chain.predict(spectra)
        )
        assert np.mean(model.predict(UNSEEN + tilt).status == status) > 0.95
        assert np.mean(model.predict(UNSEEN).status == "ok") > 0.95
