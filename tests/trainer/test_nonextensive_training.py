"""The batch against one net at a time, written from the equations."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from spectredge_trainer.models.nonextensive.nets import Nets
from spectredge_trainer.models.nonextensive.schemes import SCHEMES, HybridRule
from spectredge_trainer.models.nonextensive.search import held_out_rows, input_map, smallest_as_good
from spectredge_trainer.models.nonextensive.training import train

UNITS = np.array([1, 2, 4])


def problem(outputs, rows=30):
    """In double precision, so that no sign turns on rounding."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(rows, 3))
    Y = np.sin(X[:, :outputs]) + 0.3 * generator.normal(size=(rows, outputs))
    nets = Nets(np.column_stack([X, np.ones(rows)]), Y.T, UNITS.max())
    held_out = np.arange(rows) % 3 == np.arange(3)[:, None]
    return nets, nets.start(UNITS, generator), held_out


def naive_error(nets, weights, rows):
    (hidden,), (output,), (bias,) = nets.layers(weights[None])
    predicted = np.tanh(nets.inputs[rows] @ hidden.T) @ output.T + bias.T
    return np.mean((predicted - nets.targets.T[rows]) ** 2)


def complex_step_gradient(nets, weights, rows):
    return np.array(
        [naive_error(nets, weights + 1e-30j * e, rows).imag / 1e-30 for e in np.eye(len(weights))]
    )


def naive_annealing(scheme, q, k):
    T = 0.01 if scheme == "hts" else 2 * (2 ** (q - 1) - 1) / ((1 + k) ** (q - 1) - 1)
    return (1 + (q - 1) * T * k * math.log(2)) ** (-1 / (q - 1))


def naive_training(nets, weights, held_out, scheme, q, c, epochs, patience):
    """Returns the best weights, their epoch, and how often noise was added."""
    mu, rho = {"hts": 0.01, "ahts": 0.1}[scheme], 0.01
    w, steps, previous = weights.copy(), [0.1] * len(weights), [0.0] * len(weights)
    best, best_epoch, shaken = w.copy(), 0, 0
    for k in range(1, epochs + 1):
        Q = naive_annealing(scheme, q, k)
        for i, g in enumerate(complex_step_gradient(nets, w, ~held_out)):
            g += mu * Q * w[i] / (1 + w[i] ** 2) ** 2
            if g * previous[i] > 0:
                steps[i] = min(1.2 * steps[i], 50)
            elif g * previous[i] < 0:
                noise = 2 * c * rho * Q**2 if steps[i] < rho * Q**2 else 0
                steps[i], shaken = max(0.5 * steps[i] + noise, 1e-6), shaken + (noise > 0)
            w[i] -= steps[i] * np.sign(g)
            previous[i] = g
        if naive_error(nets, w, held_out) < naive_error(nets, best, held_out):
            best, best_epoch = w.copy(), k
        if k - best_epoch >= patience:
            break
    return best, best_epoch, shaken


class Constant:
    """A generator whose every draw is the same."""

    def __init__(self, value):
        self.value = value

    def random(self, shape, dtype):
        return np.full(shape, self.value, dtype)


@pytest.mark.parametrize(("outputs", "rows"), [(1, 30), (3, 30), (2, 1100), (1, 12_000)])
def test_gradient_is_that_of_finite_differences(outputs, rows):
    nets, weights, held_out = problem(outputs, rows)
    errors, gradient = nets.evaluate(weights, UNITS, held_out / held_out.sum(axis=1, keepdims=True))
    for net, chosen in enumerate(held_out):
        expected = approx_fprime(weights[net], lambda w, chosen=chosen: naive_error(nets, w, chosen))
        assert gradient[net] == pytest.approx(expected, abs=1e-6)
        assert errors[net, chosen].mean() == pytest.approx(naive_error(nets, weights[net], chosen))


@pytest.mark.parametrize(("scheme", "outputs"), list(product(SCHEMES, [1, 2])))
def test_batch_ends_where_each_net_would_alone(scheme, outputs):
    nets, start, held_out = problem(outputs)
    qs = np.array([1.1, 1.3, 1.9])
    rule = HybridRule(SCHEMES[scheme], qs, start, Constant(0.7))
    trained = train(nets, start, UNITS, held_out, rule, max_epochs=80, patience=30)

    alone = [naive_training(nets, start[n], held_out[n], scheme, qs[n], 0.7, 80, 30) for n in range(3)]
    weights, epochs, shaken = zip(*alone, strict=True)
    assert sum(shaken) > 0 and len(set(epochs)) > 1
    assert trained.epochs.tolist() == list(epochs)
    assert trained.weights == pytest.approx(np.array(weights), abs=1e-9)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_steps_stay_within_the_papers_bounds(scheme):
    weights = np.zeros((1, 2))
    rule = HybridRule(SCHEMES[scheme], np.array([1.3]), weights, Constant(0.0))
    for epoch in range(1, 60):
        rule.update(weights, np.array([[1.0, (-1.0) ** epoch]]), None, epoch)
    assert rule.steps.tolist() == [[50, 1e-6]]


def test_annealing_has_its_limits():
    assert SCHEMES["hts"].annealing(np.array([1.0]), 300) == pytest.approx(2**-3)
    assert SCHEMES["ahts"].annealing(np.array([1.0]), 3) == pytest.approx(
        naive_annealing("ahts", 1 + 1e-8, 3)
    )
    assert SCHEMES["hts"].annealing(np.array([0.5]), 1000) == 0


def test_padding_stays_zero():
    nets, start, held_out = problem(2)
    rule = HybridRule(SCHEMES["hts"], np.full(3, 1.3), start, np.random.default_rng(0))
    hidden, output, _ = nets.layers(train(nets, start, UNITS, held_out, rule, 50, 50).weights)
    assert hidden.any(axis=2).sum(axis=1).tolist() == output.any(axis=1).sum(axis=1).tolist() == [1, 2, 4]


def test_a_sample_stays_on_one_side_and_every_row_is_held_out_equally():
    generator = np.random.default_rng(0)
    samples = np.repeat(np.arange(20), 3)
    held_out = held_out_rows(samples, generator.normal(size=(60, 2)), 10, generator)
    assert not np.ptp(held_out.reshape(10, 20, 3).astype(int), axis=2).any()
    assert (held_out.sum(axis=0) == 2).all()
    assert len(np.unique(held_out, axis=0)) == 10


def test_inputs_are_uncorrelated_and_pareto_scaled():
    X = np.random.default_rng(0).normal(size=(50, 3)) @ [[100, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0.01, 0]]
    X -= X.mean(axis=0)
    deviations = np.sqrt(np.linalg.eigvalsh(np.cov(X.T, bias=True))[:0:-1])
    covariance = np.cov((X @ input_map(X)).T, bias=True)
    assert covariance == pytest.approx(np.diag(deviations / deviations.sum()), abs=1e-6)


def test_the_smallest_size_within_the_noise_wins_however_hard_the_folds():
    generator = np.random.default_rng(0)
    by_size_and_q = np.array([[2.0, 2.0], [1.3, 1.01], [1.0, 1.2], [1.0, 1.0]])
    scatter = generator.normal(0, 0.1, (4, 2, 10))
    errors = (
        by_size_and_q[..., None] * np.geomspace(0.01, 10, 10) * np.exp(scatter - scatter.mean(2)[..., None])
    )
    assert smallest_as_good(errors) == (1, 1)


def test_nets_in_later_blocks_get_the_gradient_that_they_would_alone():
    nets, weights, held_out = problem(1, rows=600)
    alone = nets.evaluate(weights, UNITS, held_out / 200)[1]
    many = np.repeat(np.arange(3), 60)
    assert nets.evaluate(weights[many], UNITS[many], held_out[many] / 200)[1] == pytest.approx(alone[many])
