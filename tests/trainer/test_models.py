import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spectredge_trainer import stages
from spectredge_trainer.models.committee import CommitteeClassifier, CommitteeRegressor
from spectredge_trainer.models.elm import ELMClassifier, ELMRegressor
from spectredge_trainer.models.pls import PLSClassifier, PLSRegressor
from spectredge_trainer.models.ridge import PENALTIES, RidgeClassifier, RidgeRegressor, tuned_ridge
from tests.synthetic import mixtures

SPECTRA, AMOUNTS, _ = mixtures()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        *(getattr(stages, name)() for name in stages.__all__),
        *(ELMRegressor(), ELMRegressor(10, ridge=0), ELMClassifier()),
        *(PLSRegressor(), PLSClassifier(), RidgeRegressor(), RidgeClassifier()),
        *(CommitteeRegressor([RidgeRegressor()]), CommitteeClassifier([RidgeClassifier()])),
    ],
    ids=repr,
)
def test_every_estimator_passes_scikit_learns_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("y", [AMOUNTS[:, 0], AMOUNTS])
def test_pls_equals_scikit_learns(y):
    theirs = PLSRegression(6, scale=False, tol=1e-20, max_iter=5000).fit(SPECTRA, y)
    np.testing.assert_allclose(
        PLSRegressor(6).fit(SPECTRA, y).predict(SPECTRA), theirs.predict(SPECTRA), 1e-7
    )


def test_pls_stops_near_the_rank_of_the_signal():
    spectra, amounts, _ = mixtures(scatter=0, noise=0.01)
    assert 3 <= PLSRegressor().fit(spectra, amounts[:, 0]).n_components_ <= 4


@pytest.mark.parametrize("channels", [8, 64], ids=["tall", "wide"])
@pytest.mark.parametrize("samples", [np.arange(30), np.arange(30) ** 2 // 60], ids=["single", "replicates"])
def test_the_exact_left_out_errors_equal_refitting(channels, samples):
    X, Y, _ = mixtures(30, channels, noise=0.01)
    total = np.sum((X - X.mean(axis=0)) ** 2)
    refits = [
        cross_val_predict(Ridge(share * total), X, Y, groups=samples, cv=LeaveOneGroupOut())
        for share in PENALTIES[8:20]
    ]
    best = min(refits, key=lambda predicted: np.mean((predicted - Y) ** 2))
    np.testing.assert_allclose(tuned_ridge(X, Y, samples).left_out, best, rtol=1e-6)


def test_the_published_elm_is_the_pseudo_inverse_of_its_units():
    X = PCA(4).fit_transform(SPECTRA)
    model = ELMRegressor(12, ridge=0).fit(X, AMOUNTS)
    (layer,), scaled = model.layers_, X / np.abs(X).max()
    units = np.exp(-layer["widths"] * cdist(scaled, layer["centres"], "sqeuclidean"))
    hidden = np.column_stack([units, scaled, np.ones(len(X))])
    assert units.shape[1] == 12
    np.testing.assert_allclose(model.predict(X), hidden @ np.linalg.pinv(hidden) @ AMOUNTS, rtol=1e-6)


def test_the_published_elm_with_a_ridge_is_scikit_learns_ridge_on_its_units():
    X = np.random.default_rng(0).normal(size=(5000, 4))  # more than one block of rows
    y = np.sin(X[:, 0]) + X[:, 1]
    model = ELMRegressor(12, ridge=0.1).fit(X, y)
    (layer,) = model.layers_
    inputs = (X - X.mean(axis=0)) * layer["scale"]
    units = np.exp(-layer["widths"] * np.sum((inputs[:, None] - layer["centres"]) ** 2, axis=2))
    hidden = np.column_stack([units, inputs, np.ones(len(X))])
    expected = Ridge(0.1, fit_intercept=False).fit(hidden, y).predict(hidden)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-8)


def test_the_strong_elm_learns_a_curve_that_pls_cannot_and_ignores_noise_inputs():
    X = np.random.default_rng(0).uniform(-1, 1, (500, 8))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    elm, pls = (model.fit(X[:300], y[:300]).predict(X[300:]) for model in (ELMRegressor(), PLSRegressor()))
    assert np.std(elm - y[300:]) < 0.1 * np.std(pls - y[300:])


@pytest.mark.parametrize("classifier", [ELMClassifier(), PLSClassifier(), RidgeClassifier()], ids=repr)
def test_probabilities_are_those_of_the_known_distribution(classifier):
    generator = np.random.default_rng(0)
    labels = generator.integers(2, size=900)
    X = generator.normal(size=(900, 5)) + 2 * labels[:, None] * np.eye(5)[0]
    exact = 1 / (1 + np.exp(-2 * (X[600:, 0] - 1)))
    given = classifier.fit(X[:600], labels[:600]).predict_proba(X[600:])[:, 1]
    assert np.abs(given - exact).mean() < 0.05


def test_a_chain_works_in_a_grid_search():
    chain = make_pipeline(stages.KalmanSmoother(), PCA(), ELMRegressor())
    search = GridSearchCV(chain, {"pca__n_components": [1, 6]}, cv=3).fit(SPECTRA, AMOUNTS[:, 0])
    assert search.best_params_ == {"pca__n_components": 6}


def test_a_committee_fits_each_member_to_the_rows_that_have_its_target():
    Y = AMOUNTS[:, :2].copy()
    Y[:20, 1] = np.nan
    committee = CommitteeRegressor([Ridge(1), Ridge(2), Ridge(3)], [0.25, 0.75, 1], [0, 0, 1]).fit(SPECTRA, Y)
    first = sum(w * Ridge(a).fit(SPECTRA, Y[:, 0]).predict(SPECTRA) for a, w in [(1, 0.25), (2, 0.75)])
    second = Ridge(3).fit(SPECTRA[20:], Y[20:, 1]).predict(SPECTRA)
    np.testing.assert_allclose(committee.predict(SPECTRA), np.column_stack([first, second]))
