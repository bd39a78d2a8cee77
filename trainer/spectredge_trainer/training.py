"""From spectra with lab values to a calibration."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from spectredge.arrays import Array
from spectredge.conditions import recorded_conditions
from spectredge.spectra import Spectra, count_spectra
from spectredge_export.checks.clipping import at_full_scale
from spectredge_export.evidence import as_float32
from spectredge_export.exporter import target_names, target_units
from spectredge_export.folds import count_samples, labelled, make_folds
from spectredge_trainer.calibration import Calibration
from spectredge_trainer.models.committee import CommitteeClassifier, CommitteeRegressor
from spectredge_trainer.recipes import Builder, Recipe, parse, text
from spectredge_trainer.replicates import find_samples
from spectredge_trainer.search.choice import Choice, choose_committee, choose_numbers
from spectredge_trainer.search.trials import Problem
from spectredge_trainer.stages import Anscombe
from spectredge_trainer.suspects import find_suspects
from spectredge_trainer.targets import Targets

log = logging.getLogger(__name__)

_COSTLY_MEMBERS = 14  # networks in one file, shared among its targets


def train(
    spectra: Spectra,
    targets: str | Sequence[str],
    *,
    recipe: str = "auto",
    group: str | None = None,
    classify: bool = False,
    units: Mapping[str, str] | None = None,
    seed: int = 0,
) -> Calibration:
    """Fit the columns `targets`. The same seed gives the same calibration.

    `group` names the column that is equal for replicates; by default `group`, or else the ids.
    `classify` takes a numeric target for numbered classes.
    """
    steps = None if recipe.strip().lower() == "auto" else parse(recipe)
    lab = Targets.read(spectra, [targets] if isinstance(targets, str) else targets, classify)
    target_names(lab.names, None, len(lab.names))
    known = np.asarray(labelled(lab.values).any(axis=1))
    if known.any() and not known.all():
        log.info("leaving out %s with no lab value", count_spectra(int(np.sum(~known))))
        spectra, lab = spectra.take(known), replace(lab, values=lab.values[known])
    units = target_units(units, lab.names)
    conditions = recorded_conditions(spectra)
    X = as_float32(spectra.values, spectra.ids)
    samples = find_samples(spectra, X, lab, group)
    lab.check(samples)
    log.info("%s, from %d samples", lab.describe(), count_samples(samples, lab.values))
    if (share := at_full_scale(X).mean()) > 0.5:
        log.warning(
            "%.0f%% of the spectra are clipped at %g; shorten the exposure, or crop that range",
            100 * share,
            X.max(),
        )

    axis = np.arange(X.shape[1], dtype=float) if spectra.axis is None else spectra.axis
    # A committee is an average already, so each of its ELMs has one member.
    builder = Builder(axis, lab.task != "quantities", seed, members=3 if steps else 1)
    counts = bool(X.min() > -10 and (spectra.counts or (X.min() >= 0 and np.array_equal(X, np.round(X)))))
    most_costly = int(np.clip(_COSTLY_MEMBERS // len(lab.names), 2, 4))
    choices, out_of_fold = [], []
    for name, column in zip(lab.names, lab.values.T, strict=True):
        rows = labelled(column)
        own, folds = X if rows.all() else X[rows], make_folds(samples[rows], column[rows], seed)
        problem = Problem(builder, own, column[rows], samples[rows], folds, drifting=not (steps or counts))
        choices.append(
            choose_numbers(problem, name, steps)
            if steps
            else choose_committee(problem, name, counts, most_costly)
        )
        answers = np.full((len(X), choices[-1].out_of_fold.shape[1]), np.nan)
        answers[rows] = choices[-1].out_of_fold
        out_of_fold.append(answers[:, 1:] if lab.task == "elements" else answers)

    y = lab.values[:, 0] if len(lab.names) == 1 else lab.values
    by_target = dict(zip(lab.names, choices, strict=True))
    calibration = Calibration(
        estimator=_committee(builder, choices).fit(X, y, samples),
        spectra=X.astype(np.float32),
        y=y if lab.task == "classes" else lab.values,
        out_of_fold=np.hstack(out_of_fold),
        targets=lab.names,
        ids=spectra.ids,
        recipe=_describe(by_target),
        groups=samples,
        axis=spectra.axis,
        axis_unit=spectra.unit,
        units=units,
        conditions=conditions,
        counts=spectra.counts,
        guard=_guard(builder, steps, counts, X),
        seed=seed,
        candidates=[candidate for choice in choices for candidate in choice.candidates],
        baseline={name: choice.baseline for name, choice in by_target.items() if choice.baseline is not None},
    )
    return replace(calibration, suspects=find_suspects(calibration))


def _guard(builder: Builder, steps: Recipe | None, counts: bool, X: Array) -> Any:
    """What the outlier scores see: not what a recipe first crops away, and counts with even noise."""
    crop = builder.estimators(steps)[0].fit(X) if steps and steps[0].word == "crop" else None
    stages = [crop] if crop and len(crop.channels_) > 1 else []
    stages += [Anscombe()] if counts else []
    return make_pipeline(*stages).fit(X) if stages else True


def _committee(builder: Builder, choices: list[Choice]) -> Any:
    seats = [(target, *seat) for target, choice in enumerate(choices) for seat in choice.members.items()]
    return (CommitteeClassifier if builder.classify else CommitteeRegressor)(
        [builder.pipeline(recipe) for _, recipe, _ in seats],
        [weight for _, _, weight in seats],
        [target for target, _, _ in seats],
    )


def _describe(choices: dict[str, Choice]) -> str:
    """Such as "snv,pca:12,elm", or "fat: 0.60 snv,pls + 0.40 elm; water: ..."."""
    sums = {
        name: " + ".join(
            f"{weight:.2f} {text(recipe)}" if len(choice.members) > 1 else text(recipe)
            for recipe, weight in choice.members.items()
        )
        for name, choice in choices.items()
    }
    if len(set(sums.values())) == 1:
        return next(iter(sums.values()))
    return "; ".join(f"{name}: {total}" for name, total in sums.items())
