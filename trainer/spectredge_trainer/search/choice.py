"""For one target: screen the recipes, cross-validate those that remain, and weigh them."""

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


def choose(problem: Problem, target: str, recipe: Recipe | None) -> Choice:
    """The best numbers for `recipe`, or without one a committee."""
    spectra, channels = problem.spectra, problem.spectra.shape[1]
    if recipe:
        recipes, pls = problem.kitchen.variants(recipe, min(len(fit) for fit, _ in problem.folds)), []
    else:
        counts = problem.counts or bool(spectra.min() >= 0 and np.array_equal(spectra, np.round(spectra)))
        recipes, pls = automatic(channels, counts and spectra.min() > -10), standard_pls(channels)

    def selectors(among: list[Recipe]) -> list[Selector]:
        if recipe:
            return [best_one]
        costly, is_pls = np.array([[is_costly(one), one in pls] for one in among]).T
        return [partial(committee, costly=costly, seed=problem.kitchen.seed), partial(best_one, among=is_pls)]

    quick = [(*one[:-1], _STAND_INS.get(one[-1], one[-1])) for one in recipes]
    if len(recipes) > 1 and (quick != recipes or len(spectra) > 1.4 * _SCREENING_ROWS):
        part = _subset(problem, max(_SCREENING_ROWS, 4 * problem.truth.shape[1]))
        errors = cross_validate(part, quick, f"Screening for {target}") - part.truth
        wanted = sum(select(errors, part.samples) for select in selectors(recipes))
        recipes = [recipes[index] for index in np.flatnonzero(wanted)]

    answers, truth = cross_validate(problem, recipes, f"Cross-validating {target}"), problem.truth
    weights, *pls_weights = (select(answers - truth, problem.samples) for select in selectors(recipes))
    out_of_fold, *of_pls = (
        nested(select, answers, truth, problem.samples, problem.folds) for select in selectors(recipes)
    )
    return Choice(
        {recipes[index]: float(weights[index]) for index in np.argsort(-weights) if weights[index]},
        out_of_fold,
        [
            Candidate(target, text(one), problem.error(answer), float(weight), any(w[i] for w in pls_weights))
            for i, (one, answer, weight) in enumerate(zip(recipes, answers, weights, strict=True))
        ],
        problem.error(of_pls[0]) if of_pls else None,
    )


def _subset(problem: Problem, count: int) -> Problem:
    """Rows spread evenly over the lab values, with enough of each class however rare it is."""
    y, seed = problem.y, problem.kitchen.seed
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    pools = [order[y[order] == label] for label in np.unique(y)] if problem.kitchen.classify else [order]
    share = max(count // len(pools), 10)
    rows = np.concatenate(
        [pool[np.linspace(0, len(pool) - 1, min(share, len(pool))).astype(int)] for pool in pools]
    )
    samples = problem.samples[rows]
    folds = make_folds(samples, y[rows], seed)
    return replace(problem, spectra=problem.spectra[rows], y=y[rows], samples=samples, folds=folds)
