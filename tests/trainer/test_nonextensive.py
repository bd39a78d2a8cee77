import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from spectredge.errors import InputError
from spectredge.session import runtime
from spectredge_export import export
from spectredge_trainer.models.nonextensive import NonextensiveClassifier, NonextensiveRegressor
from tests.synthetic import mixtures

QUICK = {"units": [2, 4], "trials": 2, "max_epochs": 60}


def curved(count, seed=0):
    """No straight line explains any of this target, whose noise is 0.05."""
    generator = np.random.default_rng(seed)
    X = generator.uniform(-1, 1, (count, 3))
    return X, 2 * X[:, 0] ** 2 + generator.normal(0, 0.05, count)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2, axis=0))


@parametrize_with_checks(
    [
        NonextensiveRegressor(**QUICK),
        NonextensiveClassifier(**QUICK),
        NonextensiveRegressor(3, scheme="ahts", average=True, max_epochs=60),
        NonextensiveClassifier(3, scheme="ahts", average=True, max_epochs=60),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scheme", ["hts", "ahts"])
@pytest.mark.parametrize("average", [False, True])
def test_learns_a_curve_nearly_to_its_noise(scheme, average):
    model = NonextensiveRegressor(4, scheme=scheme, average=average).fit(*curved(150))
    assert rmse(model, *curved(500, seed=1)) < 0.08
    assert model.hidden_weights_.shape == (3, 40 if average else 4)


def test_the_search_keeps_a_small_net_that_is_large_enough():
    X, y = curved(150)
    model = NonextensiveRegressor().fit(X, y)
    assert model.validation_errors_.shape == (30, 1, 10)
    assert 2 <= model.units_ <= 8
    one_unit = np.tanh(2 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.05, len(X))
    assert NonextensiveRegressor().fit(X, one_unit).units_ == 1


def test_searches_q():
    """At q = 4.9 the weight decay hardly fades, and keeps the net too stiff for this curve."""
    model = NonextensiveRegressor(3, q=[4.9, 1.0]).fit(*curved(150))
    assert model.q_ == 1.0
    assert model.validation_errors_.shape == (1, 2, 10)


def test_units_of_inputs_and_targets_do_not_matter():
    (X, y), (new, truth) = curved(150), curved(500, seed=1)
    scale, offset = np.array([1e-8, 1e9, 0]), np.array([1.0, -1e12, 7.0])
    model = NonextensiveRegressor(6, average=True).fit(
        1e-9 * X + 1e-3, np.column_stack([y, X[:, 1], y]) * scale + offset
    )
    errors = rmse(model, 1e-9 * new + 1e-3, np.column_stack([truth, new[:, 1], truth]) * scale + offset)
    assert (errors <= 0.1 * scale).all()


def test_a_component_beyond_the_rank_of_the_data_is_ignored():
    spectra, amounts, _ = mixtures(20)
    model = make_pipeline(PCA(20), NonextensiveRegressor(3)).fit(spectra, amounts[:, 0])
    assert np.abs(model[-1].hidden_weights_[-1]).max() < 1e-6


def test_constant_inputs_give_the_mean():
    model = NonextensiveRegressor(2, average=True).fit(np.ones((50, 3)), np.arange(50.0))
    assert model.predict([[1, 1, 1], [5, 0, 2]]) == pytest.approx(24.5, abs=1)


def test_groups_keep_replicates_from_flattering_the_validation_error():
    generator = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 5)
    X = generator.normal(size=(20, 10))[groups] + generator.normal(0, 1e-3, (100, 10))
    y = generator.normal(size=20)[groups]
    assert NonextensiveRegressor(8).fit(X, y).validation_errors_.mean() < 0.1
    assert NonextensiveRegressor(8).fit(X, y, groups).validation_errors_.mean() > 0.5


def test_the_seed_decides_the_model():
    X, y = curved(60)
    first, again, other = (NonextensiveRegressor(3, random_state=n).fit(X, y).predict(X) for n in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("separation", [0, 2])
def test_probabilities_are_not_overconfident_on_few_noisy_samples(average, separation):
    generator = np.random.default_rng(0)
    y = np.arange(2000) % 2
    X = generator.normal(size=(2000, 6)) + separation * np.outer(y, np.eye(6)[0])
    model = NonextensiveClassifier(4, average=average)
    sets = np.arange(360).reshape(6, 60)
    probabilities = np.array([model.fit(X[rows], y[rows]).predict_proba(X[360:]) for rows in sets])
    accuracy = np.mean(probabilities.argmax(axis=2) == y[360:])
    assert probabilities.max(axis=2).mean() == pytest.approx(accuracy, abs=0.08)
    assert accuracy > 0.75 or not separation


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("task", ["quantity", "quantities", "classes"])
def test_the_exported_file_agrees(tmp_path, task, average):
    spectra, amounts, _ = mixtures()
    y = {
        "quantity": amounts[:, 0],
        "quantities": amounts,
        "classes": np.array(list("abc"))[amounts.argmax(1)],
    }
    kind = NonextensiveClassifier if task == "classes" else NonextensiveRegressor
    chain = make_pipeline(PCA(6), kind(3, trials=5, average=average, max_epochs=100)).fit(spectra, y[task])
    export(chain, tmp_path / "net.onnx", spectra=spectra, guard=False)

    new = mixtures(seed=1)[0].astype(np.float32)
    session = runtime().InferenceSession(tmp_path / "net.onnx")
    expected = getattr(chain, "predict_proba", chain.predict)(new.astype(float)).reshape(len(new), -1)
    assert session.run(["prediction"], {"spectrum": new})[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", [NonextensiveRegressor, NonextensiveClassifier])
def test_public_attributes_are_the_whole_model(kind):
    X, y = curved(40)
    fitted = kind(**QUICK).fit(X, y > 0.5)
    rebuilt = clone(fitted)
    vars(rebuilt).update({name: value for name, value in vars(fitted).items() if name.endswith("_")})
    assert (rebuilt.predict(X) == fitted.predict(X)).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scheme": "sgd"}, "'hts' or 'ahts'; got 'sgd'"),
        *[({"units": units}, "units must be") for units in (0, 2.5, [], "8", [3, -1])],
        *[({"q": q}, "q must be") for q in (-1, 5, np.nan, [], "1.3")],
        ({"scheme": "ahts", "q": [1.3, 2]}, "below 2 for ahts"),
        ({"trials": 0}, "trials must be"),
        ({"patience": 1.5}, "patience must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        NonextensiveRegressor(**settings).fit(*curved(20))


def test_needs_no_torch():
    code = "import sys, spectredge_trainer.models.nonextensive; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
