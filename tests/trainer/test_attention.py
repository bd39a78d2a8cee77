import numpy as np
import pytest
import torch
from sklearn.utils.estimator_checks import check_estimator
from torch.nn import functional

from spectredge import InputError, Spectra
from spectredge_export import export
from spectredge_trainer import load, publish
from spectredge_trainer.models.attention import AttentionClassifier, AttentionRegressor, genetic
from spectredge_trainer.models.attention.networks import ChannelAttention, FeatureAttention, Network
from spectredge_trainer.training import train
from tests.synthetic import mixtures

SPECTRA, AMOUNTS, AXIS = mixtures(channels=45)
QUICK = {"members": 2, "population": 4, "generations": 2, "steps": 30}
TARGETS = {
    "quantities": AMOUNTS[:, :2],
    "classes": np.array(["lean", "mixed", "fat"])[np.digitize(AMOUNTS[:, 0], [12, 18])],
    "elements": (AMOUNTS > 15).astype(int),
}


def seeded():
    return torch.Generator().manual_seed(0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [AttentionRegressor, AttentionClassifier])
def test_scikit_learns_checks(kind):
    check_estimator(kind(4, **QUICK | {"steps": 8}))


def test_self_attention_equals_torchs():
    network = FeatureAttention(7, (10,), 5, 4)
    (slopes, intercepts), _ = network.unpack(torch.randn(1, len(network.spreads), generator=seeded()))
    x = torch.randn(9, 7, generator=seeded())
    theirs = functional.scaled_dot_product_attention(
        *(x[..., None] * slopes + intercepts).split([4, 4, 1], -1)
    )
    torch.testing.assert_close(network.attend([slopes, intercepts], x)[0], x + theirs[..., 0])


@pytest.mark.parametrize(
    "network", [Network(7, (5,), 2), FeatureAttention(7, (5,), 2, 4), ChannelAttention(7, (5, 3), 2, 4, 3, 2)]
)
def test_a_population_in_one_batch_equals_each_net_alone(network):
    genes, x = torch.randn(6, len(network.spreads), generator=seeded()), torch.randn(9, 7, generator=seeded())
    torch.testing.assert_close(network(genes, x), torch.cat([network(row[None], x) for row in genes]))


def test_the_chances_fall_from_the_average_fitness_to_the_best():
    fitness = torch.tensor([1.0, 2.0, 3.0, 4.0, 5.0])
    chances = genetic.adaptive_chance(fitness, fitness, (0.9, 0.6))
    assert chances.tolist() == pytest.approx([0.9, 0.9, 0.9, 0.75, 0.6])
    assert genetic.adaptive_chance(torch.ones(3), torch.ones(3), (0.9, 0.6)).tolist() == pytest.approx(
        [0.9] * 3
    )


def test_evolution_keeps_its_best_and_beats_as_many_random_draws():
    def losses(genes):
        return (genes - 1).square().mean(dim=1)

    best, history = genetic.evolve(losses, torch.ones(30), 31, 60, seeded())
    assert (history[:, 0].diff() <= 0).all()
    assert losses(best[None]).item() == pytest.approx(history[-1, 0].item())
    assert history[-1, 0] < 0.7 * losses(torch.randn(31 * 61, 30, generator=seeded())).min()


@pytest.mark.parametrize("across", ["channels", "features", None])
def test_the_net_learns_what_no_linear_fit_can(across):
    X = np.random.default_rng(0).uniform(-1, 1, (500, 4))
    y = X[:, 0] * X[:, 1] + X[:, 2] ** 2
    model = AttentionRegressor(across=across, members=2, generations=3, steps=400).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.9


def test_the_seed_decides_the_model():
    first, same, other = (
        AttentionRegressor(**QUICK, random_state=seed).fit(SPECTRA, AMOUNTS).genes_ for seed in (1, 1, 2)
    )
    assert np.array_equal(first, same) and not np.allclose(first, other)


@pytest.mark.parametrize(
    ("task", "across"), [("quantities", "channels"), ("classes", "features"), ("elements", None)]
)
def test_the_file_answers_as_the_net_does(task, across, tmp_path):
    kind, known = AttentionRegressor if task == "quantities" else AttentionClassifier, SPECTRA[:60]
    net = kind(across=across, linear=False, **QUICK).fit(known, TARGETS[task][:60])
    answer = getattr(net, "predict_proba", net.predict)
    model = export(net, tmp_path / "net.onnx", spectra=known)
    assert model.predict(SPECTRA[60:]).values == pytest.approx(answer(SPECTRA[60:]), abs=1e-3)


def test_a_recipe_trains_on_a_table_and_its_fit_file_loads(tmp_path):
    columns = {"grade": TARGETS["classes"].tolist()}
    table = Spectra(SPECTRA, AXIS, [f"s{row}" for row in range(80)], "nm", columns)
    model = publish(train(table, "grade", recipe="snv,attention:8"), tmp_path / "grade.onnx")
    pls = publish(train(table, "grade", recipe="snv,pls"), tmp_path / "pls.onnx")
    ours, theirs = (
        each.manifest.validation["cross_validation"]["grade"]["accuracy"] for each in (model, pls)
    )
    assert ours >= theirs
    reference = load(tmp_path / "grade.fit").predict_proba(SPECTRA)
    assert model.predict(SPECTRA).values == pytest.approx(reference, abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"across": "rows"}, "across must be one of"),
        ({"hidden": 0}, "hidden must be a whole number from 1"),
        ({"members": 1}, "needs 2 members"),
        ({"learning_rate": 0}, "learning_rate must be above 0"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        AttentionRegressor(**settings).fit(SPECTRA, AMOUNTS)
