"""The nonextensive MLP as scikit-learn estimators."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor
from spectredge_trainer.models.base import Classifier, Method, Regressor
from spectredge_trainer.models.nonextensive.nets import Nets
from spectredge_trainer.models.nonextensive.schemes import SCHEMES, HybridRule
from spectredge_trainer.models.nonextensive.search import held_out_rows, input_map, smallest_as_good
from spectredge_trainer.models.nonextensive.training import Trained, train

PAPER_SIZES = range(1, 31)


class _NonextensiveMLP(Method):
    def __init__(
        self,
        units: Any = None,
        *,
        scheme: str = "hts",
        q: Any = 1.3,
        trials: int = 10,
        average: bool = False,
        max_epochs: int = 1000,
        patience: int = 100,
        random_state: Any = 0,
    ) -> None:
        """
        units: the hidden layer's size, or a list of sizes to search. None searches 1 to 30.
        scheme: "hts" anneals at a fixed temperature, and "ahts" at a falling one.
        q: the entropic index, or a list to search.
        trials: nets of each size and q, each with its own start and its own fifth of the rows to stop on.
        average: keep the mean of the chosen size's trials, in place of the best one.
        max_epochs, patience: a net stops at the first, or after the second without a lower validation error.
        """
        self.units = units
        self.scheme = scheme
        self.q = q
        self.trials = trials
        self.average = average
        self.max_epochs = max_epochs
        self.patience = patience
        self.random_state = random_state

    def _grid(self) -> tuple[Array, Array]:
        """The sizes and the values of q to search, once every setting is known to be allowed."""
        if self.scheme not in SCHEMES:
            raise InputError(f"scheme must be {' or '.join(map(repr, SCHEMES))}; got {self.scheme!r}")
        for name in ("trials", "max_epochs", "patience"):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < 1:
                raise InputError(f"{name} must be a whole number, 1 or more; got {value!r}")
        sizes, qs = np.unique(PAPER_SIZES if self.units is None else self.units), np.unique(self.q)
        if sizes.dtype.kind not in "iu" or not sizes.size or sizes[0] < 1:
            raise InputError(
                f"units must be None, or one or more whole numbers from 1 up; got {self.units!r}"
            )
        limit = SCHEMES[self.scheme].q_limit
        if qs.dtype.kind not in "iuf" or not qs.size or not 0 <= qs[0] <= qs[-1] < limit:
            raise InputError(f"q must be at least 0 and below {limit} for {self.scheme}; got {self.q!r}")
        return sizes.astype(int), qs.astype(float)

    def _learn(self, X: Array, Y: Array, samples: Array) -> Array | None:
        sizes, qs = self._grid()
        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        held_out = held_out_rows(samples, Y, self.trials, generator)

        self.mean_ = X.mean(axis=0)
        projection = input_map(X - self.mean_)
        offset, scale = Y.mean(axis=0), Y.std(axis=0)
        targets = (Y - offset) / np.where(scale > 0, scale, 1)
        nets = Nets.on((X - self.mean_) @ projection, targets, sizes[-1])
        trials = self._search(nets, sizes, qs, held_out, generator)

        kept = trials.weights if self.average else trials.weights[[trials.errors.argmin()]]
        hidden, output, bias = nets.merged(kept, self.units_)
        self.hidden_weights_, self.hidden_bias_ = projection @ hidden[:-1], hidden[-1]
        self.output_weights_, self.output_bias_ = output * scale, bias * scale + offset

        # Stopping flatters a trial on its held-out rows, and the mean of the trials makes that good.
        if not (self.average and held_out.any(axis=0).all()):
            return None
        left_out = nets.scores(trials.weights)[held_out.argmax(axis=0), :, np.arange(len(X))]
        return np.asarray(left_out * scale + offset)

    def _search(
        self, nets: Nets, sizes: Array, qs: Array, held_out: Array, generator: np.random.Generator
    ) -> Trained:
        """Train every size, q and trial in one batch, and return the trials of the chosen size and q."""
        shape = (len(sizes), len(qs), self.trials)
        size_of, q_of, trial_of = np.indices(shape).reshape(3, -1)
        start = nets.start(sizes[size_of], generator)
        rule = HybridRule(SCHEMES[self.scheme], qs[q_of], start, generator)
        trained = train(nets, start, sizes[size_of], held_out[trial_of], rule, self.max_epochs, self.patience)

        self.validation_errors_ = trained.errors.reshape(shape)
        size, q = smallest_as_good(self.validation_errors_)
        chosen = (size_of == size) & (q_of == q)
        self.units_, self.q_, self.epochs_ = int(sizes[size]), float(qs[q]), trained.epochs[chosen]
        return Trained(trained.weights[chosen], trained.errors[chosen], self.epochs_)

    def _scores(self, X: Array) -> Array:
        hidden = np.tanh((X - self.mean_) @ self.hidden_weights_ + self.hidden_bias_)
        return np.asarray(hidden @ self.output_weights_ + self.output_bias_)

    def _lower_scores(self, x: Tensor) -> Tensor:
        hidden = ((x - self.mean_) @ self.hidden_weights_ + self.hidden_bias_).apply("Tanh")
        scores: Tensor = hidden @ self.output_weights_ + self.output_bias_
        return scores


class NonextensiveRegressor(_NonextensiveMLP, Regressor):
    """One tanh layer and a linear output for each target, trained by HTS or AHTS.

    `units_` and `q_` are what the search chose, `validation_errors_` [sizes, q, trials] is what it saw, as
    shares of the targets' variance, and `epochs_` is where each chosen trial was at its best.
    """


class NonextensiveClassifier(_NonextensiveMLP, Classifier):
    """The regressor on a 0/1 column for each class, with probabilities calibrated on left-out rows."""

    def _cross_validate(self, X: Array, Y: Array, samples: Array) -> Array:
        """Only at the chosen size and q, rather than searching again in every fold."""
        chosen = clone(self).set_params(units=self.units_, q=self.q_)
        return Classifier._cross_validate(chosen, X, Y, samples)
