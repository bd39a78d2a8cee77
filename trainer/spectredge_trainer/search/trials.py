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
from spectredge_trainer.recipes import Kitchen, Recipe, text

_LEARNING_WORDS = ("bands", "pca", "latent")


@dataclass(frozen=True, eq=False)
class Problem:
    """One target's labelled spectra. `members` is the size of each ELM."""

    kitchen: Kitchen
    spectra: Array
    y: Array
    samples: Array
    folds: list[Fold]
    members: int
    counts: bool = False

    @property
    def truth(self) -> Array:
        """[rows, outputs] what a perfect model would answer: the value, or 0/1 for each class."""
        column = self.y[:, None]
        return (column == np.unique(self.y)).astype(float) if self.kitchen.classify else column

    def error(self, answers: Array) -> float:
        """The RMSE, or the share of wrong labels."""
        if self.kitchen.classify:
            return float(np.mean(answers.argmax(axis=1) != self.truth.argmax(axis=1)))
        return float(np.sqrt(np.mean((answers - self.truth) ** 2)))


def cross_validate(problem: Problem, recipes: Sequence[Recipe], label: str) -> Array:
    """[recipes, rows, outputs] out-of-fold answers."""
    families: dict[Recipe, list[Recipe]] = defaultdict(list)
    for recipe in recipes:
        families[tuple(step for step in recipe[:-1] if step.word not in _LEARNING_WORDS)].append(recipe)
    tasks = list(product(families.values(), problem.folds))
    answers = defaultdict(list)
    for outcome in in_parallel(partial(_try_family, problem), tasks, label):
        for recipe, answer in outcome.items():
            answers[recipe].append(answer)
    return np.array([gather(problem.folds, answers[recipe]) for recipe in recipes])


def _try_family(problem: Problem, task: tuple[list[Recipe], Fold]) -> dict[Recipe, Array]:
    """Recipes that begin alike share the work of those steps."""
    recipes, (fit, left_out) = task
    y, samples = problem.y[fit], problem.samples[fit]
    prepared: dict[Recipe, tuple[Array, Array]] = {(): (problem.spectra[fit], problem.spectra[left_out])}
    answers = {}
    for recipe in recipes:
        *stages, model = problem.kitchen.estimators(recipe, problem.members)
        try:
            for count, stage in enumerate(stages, 1):
                if recipe[:count] not in prepared:
                    known, unseen = prepared[recipe[: count - 1]]
                    stage = fit_copy(stage, known, y, samples)
                    prepared[recipe[:count]] = stage.transform(known), stage.transform(unseen)
            known, unseen = prepared[recipe[:-1]]
            answers[recipe] = left_out_output(fit_copy(model, known, y, samples), unseen, problem.y)
        except ValueError as error:
            raise InputError(f"the recipe {text(recipe)} fails: {str(error).splitlines()[0]}") from error
    return answers
