"""Cross-validate many recipes, with every step refitted in each fold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_export.folds import Fold, fit_copy, gather, left_out_output
from spectredge_trainer.progress import in_parallel
from spectredge_trainer.recipes import Builder, Recipe, text

_LEARNING_WORDS = ("bands", "pca", "latent")


@dataclass(frozen=True, eq=False)
class Problem:
    """One target's labelled spectra. With `drifting`, recipes are also tried on drifted spectra."""

    builder: Builder
    spectra: Array
    y: Array
    samples: Array
    folds: list[Fold]
    drifting: bool

    @property
    def truth(self) -> Array:
        """[rows, outputs] what a perfect model would answer: the value, or 0/1 for each class."""
        column = self.y[:, None]
        return (column == np.unique(self.y)).astype(float) if self.builder.classify else column

    def figure(self, errors: Array) -> float:
        """The RMSE, or the share of wrong labels."""
        if self.builder.classify:
            return float(np.mean((self.truth + errors).argmax(axis=1) != self.truth.argmax(axis=1)))
        return float(np.sqrt(np.mean(errors**2)))


@dataclass(frozen=True, eq=False)
class Trials:
    """[recipes, rows, outputs]: out-of-fold `errors`, and how far drift moves each answer."""

    errors: Array
    drifts: Array
    samples: Array

    def take(self, rows: Array) -> "Trials":
        return Trials(self.errors[:, rows], self.drifts[:, rows], self.samples[rows])


def cross_validate(problem: Problem, recipes: Sequence[Recipe], label: str) -> Trials:
    families: dict[Recipe, list[Recipe]] = defaultdict(list)
    for recipe in recipes:
        families[tuple(step for step in recipe[:-1] if step.word not in _LEARNING_WORDS)].append(recipe)
    by_recipe = defaultdict(list)
    for outcome in in_parallel(
        partial(_try_family, problem), list(product(families.values(), problem.folds)), label
    ):
        for recipe, answer in outcome.items():
            by_recipe[recipe].append(answer)
    answers = np.array([gather(problem.folds, by_recipe[recipe]) for recipe in recipes])
    plain, drifted = answers[:, :, 0], answers[:, :, -1]
    return Trials(plain - problem.truth, drifted - plain, problem.samples)


def _try_family(problem: Problem, task: tuple[list[Recipe], Fold]) -> dict[Recipe, Array]:
    """[left out, plain and drifted, outputs]. Recipes that begin alike share the work of those steps."""
    recipes, (fit, left_out) = task
    y, samples, known, unseen = (
        problem.y[fit],
        problem.samples[fit],
        problem.spectra[fit],
        problem.spectra[left_out],
    )
    copies = [unseen, unseen + _drift(known, left_out)] if problem.drifting else [unseen]
    prepared: dict[Recipe, tuple[Array, Array]] = {(): (known, np.vstack(copies))}
    answers = {}
    for recipe in recipes:
        *stages, model = problem.builder.estimators(recipe)
        try:
            for count, stage in enumerate(stages, 1):
                if recipe[:count] not in prepared:
                    known, unseen = prepared[recipe[: count - 1]]
                    stage = fit_copy(stage, known, y, samples)
                    prepared[recipe[:count]] = stage.transform(known), stage.transform(unseen)
            known, unseen = prepared[recipe[:-1]]
            answer = left_out_output(fit_copy(model, known, y, samples), unseen, problem.y)
        except ValueError as error:
            raise InputError(f"the recipe {text(recipe)} fails: {str(error).splitlines()[0]}") from error
        answers[recipe] = np.stack(np.split(answer, len(copies)), axis=1)
    return answers


def _drift(known: Array, rows: Array) -> Array:
    """Offset, slope, curvature and gain for each of `rows`, as large as they vary among the known spectra.

    They are drawn apart from each other and from the sample, as in a later batch or on an aged instrument.
    """
    position, mean = np.linspace(-1, 1, known.shape[1]), known.mean(axis=0)
    shapes = np.array([position**0, position, position**2 - 1 / 3, mean - mean.mean()])
    sizes = (known @ np.linalg.pinv(shapes)).std(axis=0)
    drift: Array = np.random.default_rng(rows).normal(size=(len(rows), len(shapes))) * sizes @ shapes
    return drift
