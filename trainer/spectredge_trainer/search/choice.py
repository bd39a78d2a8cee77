"""For one target: screen the recipes, cross-validate those that remain, and weigh them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spectredge.arrays import Array
from spectredge_export.folds import make_folds
from spectredge_trainer.calibration import Candidate
from spectredge_trainer.recipes import Recipe, Step, text
from spectredge_trainer.search.candidates import automatic, is_costly, standard_pls
from spectredge_trainer.search.selection import Selector, best_one, committee, nested
from spectredge_trainer.search.trials import Problem, cross_validate

# A larger set is screened on this many of its spectra, so that the search does not grow with it.
_SCREENING_ROWS = 500
# These search for seconds inside each fit, so a quick relative chooses the numbers before them.
_STAND_INS = {
    Step("hts"): Step("hts", (6,)),
    Step("ahts"): Step("ahts", (6,)),
    Step("attention"): Step("elm"),
}


@dataclass(frozen=True, eq=False)
class Choice:
    """`out_of_fold` allows for the choice itself. `baseline` is tuned PLS's error, measured the same way."""

    members: dict[Recipe, float]
    out_of_fold: Array
    candidates: list[Candidate]
    baseline: float | None


def choose_numbers(problem: Problem, target: str, recipe: Recipe) -> Choice:
    """The best of a recipe's variants."""
    variants = problem.builder.variants(recipe, min(len(fit) for fit, _ in problem.folds))
    return _choose(problem, target, variants, lambda recipes: [best_one])


def choose_committee(problem: Problem, target: str, counts: bool, most_costly: int) -> Choice:
    channels = problem.spectra.shape[1]
    pls = standard_pls(channels)

    def selectors(recipes: list[Recipe]) -> list[Selector]:
        costly = np.array(list(map(is_costly, recipes)))
        return [
            partial(committee, costly=costly, most_costly=most_costly, seed=problem.builder.seed),
            partial(best_one, among=np.array([recipe in pls for recipe in recipes])),
        ]

    return _choose(problem, target, automatic(channels, counts), selectors)


def _choose(
    problem: Problem, target: str, recipes: list[Recipe], selectors: Callable[[list[Recipe]], list[Selector]]
) -> Choice:
    """The first of the selectors chooses the model, and a second one the baseline."""
    quick = [(*recipe[:-1], _STAND_INS.get(recipe[-1], recipe[-1])) for recipe in recipes]
    if len(recipes) > 1 and (quick != recipes or len(problem.y) > 1.4 * _SCREENING_ROWS):
        screened = cross_validate(_subset(problem), quick, f"Screening for {target}")
        wanted = sum(select(screened) for select in selectors(recipes))
        recipes = [recipes[index] for index in np.flatnonzero(wanted)]

    trials = cross_validate(problem, recipes, f"Cross-validating {target}")
    weights, *baseline_weights = (select(trials) for select in selectors(recipes))
    errors, *baseline_errors = (nested(select, trials, problem.folds) for select in selectors(recipes))
    is_baseline = sum(baseline_weights, np.zeros(len(recipes))) > 0
    return Choice(
        members={recipes[index]: float(weights[index]) for index in np.argsort(-weights) if weights[index]},
        out_of_fold=problem.truth + errors,
        candidates=[
            Candidate(target, text(recipe), problem.figure(own), float(weight), bool(marked))
            for recipe, own, weight, marked in zip(recipes, trials.errors, weights, is_baseline, strict=True)
        ],
        baseline=next(map(problem.figure, baseline_errors), None),
    )


def _subset(problem: Problem) -> Problem:
    """Rows spread evenly over the lab values, with a share for each class however rare it is."""
    y, seed = problem.y, problem.builder.seed
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    pools = [order[y[order] == label] for label in np.unique(y)] if problem.builder.classify else [order]
    share = max(_SCREENING_ROWS // len(pools), 10)
    rows = np.concatenate(
        [pool[np.linspace(0, len(pool) - 1, min(share, len(pool))).astype(int)] for pool in pools]
    )
    folds = make_folds(problem.samples[rows], y[rows], seed)
    return replace(
        problem, spectra=problem.spectra[rows], y=y[rows], samples=problem.samples[rows], folds=folds
    )
