"""AGA-BP-attention as scikit-learn estimators."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from torch.nn import functional

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.folds import make_folds
from spectredge_export.foreign import through_torch
from spectredge_trainer.models.attention import linear
from spectredge_trainer.models.attention.descent import Problem, descend
from spectredge_trainer.models.attention.genetic import evolve
from spectredge_trainer.models.attention.networks import (
    ChannelAttention,
    Committee,
    FeatureAttention,
    Network,
)
from spectredge_trainer.models.base import Classifier, Method, Regressor

_ACROSS = ("channels", "features", None)
_LEAST = {
    "width": 1,
    "tokens": 1,
    "queries": 1,
    "members": 1,
    "population": 2,
    "generations": 0,
    "batch_size": 1,
}
_MOST_FEATURES = 64  # for attention across features, whose cost grows with their square
_ROWS_FOR_FITNESS = 128
_ROWS_AT_ONCE = 1024
_LOGITS_PER_SCORE = 6.0
_SHARES = np.linspace(0, 1, 11)


class _Attention(Method):
    """See docs/methods/attention.md.

    across: "channels" attends across stretches of the spectrum; "features" is the paper's self-attention
        among a few features; None leaves the plain BP net.
    hidden: the units of the head's hidden layers.
    width, tokens, queries: the length of a key, and for "channels" the number of stretches and of queries.
    members: the nets that are averaged. Each leaves out a fold, which stops the training. One member
        trains on every row to the end, which suits only a set too large to be overfitted.
    linear: learn what a ridge fit leaves over, from whitened inputs. It needs two members or more.
    population, generations: of the genetic algorithm. With no generations the start is simply random.
    steps: of gradient descent. None is 60 passes over the rows, within 400 to 4000 steps.
    """

    mixing_: Array | None
    coef_: Array | None

    def __init__(
        self,
        hidden: int | tuple[int, ...] = 32,
        *,
        across: str | None = "channels",
        width: int = 16,
        tokens: int = 6,
        queries: int = 4,
        members: int = 5,
        linear: bool = True,
        population: int = 16,
        generations: int = 20,
        steps: int | None = None,
        batch_size: int = 64,
        learning_rate: float = 0.01,
        weight_decay: float = 0.3,
        random_state: Any = 0,
    ) -> None:
        self.hidden = hidden
        self.across = across
        self.width = width
        self.tokens = tokens
        self.queries = queries
        self.members = members
        self.linear = linear
        self.population = population
        self.generations = generations
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.random_state = random_state

    @abstractmethod
    def _loss(self, scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """[population, rows]."""

    @abstractmethod
    def _centre(self, Y: Array) -> Array:
        """[outputs] the score for which the net says 0."""

    @abstractmethod
    def _unit(self, errors: Array) -> Array:
        """[outputs] what the net's 1 adds to a score, given the `errors` that are left to it."""

    def _targets(self, Y: Array) -> Array:
        return Y

    def _check_settings(self, features: int) -> None:
        if self.across not in _ACROSS:
            raise InputError(f"across must be one of {_ACROSS}; got {self.across!r}")
        if self.across == "features" and features > _MOST_FEATURES:
            raise InputError(f"across='features' takes up to {_MOST_FEATURES} features, not {features}")
        counts = [(name, getattr(self, name), least) for name, least in _LEAST.items()]
        counts += [("hidden", units, 1) for units in np.ravel(self.hidden).tolist()]
        counts += [("steps", self.steps, 1)] * (self.steps is not None)
        for name, value, least in counts:
            if not isinstance(value, int | np.integer) or value < least:
                raise InputError(f"{name} must be a whole number from {least}; got {value!r}")
        if self.linear and self.members < 2:
            raise InputError(
                "linear=True chooses its penalty on left-out rows, so it needs 2 members or more"
            )
        if not (self.learning_rate > 0 and self.weight_decay >= 0):
            raise InputError("learning_rate must be above 0, and weight_decay at least 0")

    def _learn(self, X: Array, Y: Array, samples: Array) -> Array:
        self._check_settings(X.shape[1])
        seed = int(check_random_state(self.random_state).randint(2**31))
        left_out = self._left_out_rows(Y, samples, seed)
        own = left_out.argmax(axis=0), np.arange(len(X))  # each row's score from the member that left it out

        self.mean_, deviations = X.mean(axis=0, dtype=float), X.std(axis=0).astype(float)
        if self.linear:  # channels share a unit, and one scale for all keeps the empty ones quiet
            deviations = np.where(deviations > 1e-9 * np.abs(self.mean_), np.sqrt(np.mean(deviations**2)), 0)
        # A channel that never changed says nothing, whatever it reads later.
        self.weights_ = np.divide(
            1, deviations, out=0 * deviations, where=deviations > 1e-9 * np.abs(self.mean_)
        )
        self.mixing_ = self.coef_ = None
        self.intercept_ = self._centre(Y)
        guesses = np.broadcast_to(self.intercept_, (len(left_out), *Y.shape))
        if self.linear:
            guesses = self._learn_linear(self._standardised(X), Y, left_out)
        self.unit_ = self._unit(Y - guesses[own])

        inputs = np.concatenate([self._inputs(rows).astype(np.float32) for rows in _slices(X)])
        baseline = (guesses - self._centre(Y)) / self.unit_
        problem = Problem(self._network(), self._loss, *map(_single, (inputs, self._targets(Y), baseline)))
        genes = self._train(problem, torch.from_numpy(left_out), torch.Generator().manual_seed(seed))
        self.genes_ = genes.numpy()

        slices = torch.split(problem.x, _ROWS_AT_ONCE)
        learnt = torch.cat([problem.network(genes, rows) for rows in slices], dim=1)[own]
        self.share_ = 1.0
        if self.linear:  # where the nets add nothing on left-out rows, the ridge fit stands alone
            blends = problem.baseline[own] + _single(_SHARES)[:, None, None] * learnt
            self.share_ = float(_SHARES[int(self._loss(blends, problem.y).mean(dim=1).argmin())])
        left_out_scores: Array = guesses[own] + self.share_ * self.unit_ * learnt.numpy()
        return left_out_scores

    def _left_out_rows(self, Y: Array, samples: Array, seed: int) -> Array:
        """[members, rows]."""
        if self.members == 1:
            return np.zeros((1, len(Y)), bool)
        order = Y[:, 0] if Y.shape[1] == 1 else Y.argmax(axis=1)
        return np.array(
            [np.isin(np.arange(len(Y)), out) for _, out in make_folds(samples, order, seed, self.members)]
        )

    def _learn_linear(self, x: Array, Y: Array, left_out: Array) -> Array:
        """Returns each member's guesses, [members, rows, outputs]."""
        singular, axes = linear.principal_axes(x)
        slopes, intercepts = linear.ridge_members(x @ axes, Y, left_out)
        self.coef_, self.intercept_ = axes @ slopes.mean(axis=0), intercepts.mean(axis=(0, 1))
        self.mixing_ = linear.whitening(singular, axes, len(x))
        guesses: Array = x @ axes @ slopes + intercepts
        return guesses

    def _train(self, problem: Problem, left_out: torch.Tensor, rng: torch.Generator) -> torch.Tensor:
        starts, histories = [], []
        for member, out in enumerate(left_out):
            rows = torch.where(~out)[0]
            rows = rows[torch.randperm(len(rows), generator=rng)[:_ROWS_FOR_FITNESS]]
            size = self.population if self.generations else 1
            start, history = evolve(
                problem.scorer(member, rows), problem.network.spreads, size, self.generations, rng
            )
            starts.append(start)
            histories.append(history)
        self.evolution_ = torch.stack(histories).mean(dim=0).numpy()
        genes, curve = descend(
            problem,
            torch.stack(starts),
            left_out,
            steps=self.steps or int(np.clip(60 * len(problem.x) // self.batch_size, 400, 4000)),
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            rng=rng,
        )
        self.loss_curve_ = np.array(curve)
        return genes

    def _network(self) -> Network:
        inputs = len(self.mean_) if self.mixing_ is None else self.mixing_.shape[1]
        head = inputs, tuple(np.ravel(self.hidden).tolist()), len(self.intercept_)
        if self.across == "channels":
            return ChannelAttention(*head, self.width, min(self.tokens, inputs), self.queries)
        return FeatureAttention(*head, self.width) if self.across else Network(*head)

    def _standardised(self, X: Any) -> Any:
        return (X - self.mean_) * self.weights_

    def _inputs(self, X: Any) -> Any:
        return self._standardised(X) if self.mixing_ is None else self._standardised(X) @ self.mixing_

    def _combined(self, X: Any, learnt: Any) -> Any:
        """The scores, from arrays or from the exporter's tensors alike."""
        scores = learnt * (self.share_ * self.unit_) + self.intercept_
        return scores if self.coef_ is None else scores + self._standardised(X) @ self.coef_

    def _scores(self, X: Array) -> Array:
        network, genes = self._network(), torch.tensor(self.genes_, dtype=torch.float64)
        learnt = [network(genes, torch.from_numpy(self._inputs(rows))).mean(dim=0) for rows in _slices(X)]
        scores: Array = self._combined(X, torch.cat(learnt).numpy())
        return scores

    def _lower_scores(self, x: Tensor) -> Tensor:
        scores: Tensor = (
            self._combined(x, through_torch(self.module(), self._inputs(x)))
            if self.share_
            else self._standardised(x) @ self.coef_ + self.intercept_
        )
        return scores

    def module(self) -> Committee:
        """The nets alone, as a torch module of the standardised inputs."""
        return Committee(self._network(), torch.tensor(self.genes_))

    def attention(self, X: Any) -> Array:
        """[rows, inputs] the attention that each input's token gets, averaged over queries and members."""
        check_is_fitted(self)
        x = torch.from_numpy(self._inputs(validate_data(self, X, dtype=float, reset=False)))
        network = self._network()
        weights, _ = network.unpack(torch.tensor(self.genes_, dtype=torch.float64))
        received = network.attend(weights, x)[1].mean(dim=(0, 2)).expand(len(x), -1).numpy()
        return np.repeat(received, -(-network.inputs // received.shape[1]), axis=1)[:, : network.inputs]


class AttentionRegressor(Regressor, _Attention):
    """Quantities, by least squares. The settings are those of `AttentionClassifier`."""

    def _centre(self, Y: Array) -> Array:
        centre: Array = Y.mean(axis=0)
        return centre

    def _unit(self, errors: Array) -> Array:
        unit: Array = np.maximum(np.sqrt(np.mean(errors**2, axis=0)), 1e-30)
        return unit

    def _targets(self, Y: Array) -> Array:
        targets: Array = (Y - self._centre(Y)) / self.unit_
        return targets

    def _loss(self, scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return (scores - targets).square().mean(dim=-1)


class AttentionClassifier(Classifier, _Attention):
    """Classes, or several 0/1 columns, by cross-entropy."""

    def _centre(self, Y: Array) -> Array:
        return np.full(Y.shape[1], 0.5)

    def _unit(self, errors: Array) -> Array:
        return np.full(errors.shape[1], 1 / _LOGITS_PER_SCORE)

    def _loss(self, scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        if not self.multilabel_:
            return -(targets * scores.log_softmax(dim=-1)).sum(dim=-1)
        return (functional.softplus(scores) - targets * scores).mean(dim=-1)


def _single(values: Array) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


def _slices(X: Array) -> list[Array]:
    return np.array_split(X, -(-len(X) // _ROWS_AT_ONCE))
