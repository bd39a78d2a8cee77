"""Print what training came to."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from spectredge import Model, Spectra
from spectredge.accuracy import assess, wording
from spectredge_cli.figures import print_figures, print_table

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration

_MOST_SUSPECTS = 10


def print_outcome(
    calibration: "Calibration", model: Model, test: Spectra | None, paths: list[Path], as_json: bool
) -> None:
    assessment = None if test is None else assess(model, test)
    if as_json:
        outcome = {
            "model": model.id,
            "files": list(map(str, paths)),
            "task": model.manifest.task,
            "recipe": calibration.recipe,
            **model.manifest.validation,
            "tuned_pls": calibration.baseline,
            "suspects": list(map(asdict, calibration.suspects)),
            "test": assessment and assessment.to_dict(),
        }
        click.echo(json.dumps(outcome, indent=2))
        return
    click.echo(f"Model {model.id}")
    click.echo("\n".join(_members(calibration)) or f"  {calibration.recipe}")
    print_table([_cross_validation(calibration, model, target) for target in calibration.targets])
    if calibration.suspects:
        click.echo("\nWorth a second look (all were kept):")
        for suspect in calibration.suspects[:_MOST_SUSPECTS]:
            click.echo(f"  {suspect.id}: {suspect.reason}")
        if len(calibration.suspects) > _MOST_SUSPECTS:
            click.echo(f"  and {len(calibration.suspects) - _MOST_SUSPECTS} more, listed in the report")
    if assessment:
        click.echo("\nTest set: ", nl=False)
        print_figures(assessment)
    click.echo(f"\nwrote {', '.join(map(str, paths))}", err=True)


def _members(calibration: "Calibration") -> Iterator[str]:
    """A line for each recipe with a share in the model. Targets that have the same ones are listed once."""
    chosen = sorted((one for one in calibration.candidates if one.weight), key=lambda one: -one.weight)
    targets_of: dict[tuple[str, ...], list[str]] = {}
    for target in calibration.targets:
        shares = tuple(f"{one.weight:4.0%}  {one.recipe}" for one in chosen if one.target == target)
        targets_of.setdefault(shares, []).append(target)
    for shares, targets in targets_of.items():
        yield from (f"  {', '.join(targets)}  {share}" for share in shares)


def _cross_validation(calibration: "Calibration", model: Model, target: str) -> dict[str, object]:
    figures, pls = model.manifest.validation["cross_validation"][target], calibration.baseline.get(target)
    row: dict[str, object] = {
        "Left out": wording.with_unit(target, model.manifest),
        "Spectra": figures["spectra"],
    }
    if "rmse" in figures:
        return (
            row
            | {"RMSE": wording.number(figures["rmse"])}
            | ({"Tuned PLS": wording.number(pls)} if pls else {})
        )
    row |= {"Accuracy": f"{figures['accuracy']:.1%}"} | (
        {} if pls is None else {"Tuned PLS-DA": f"{1 - pls:.1%}"}
    )
    return row | {"Weakest class": _weakest_class(calibration, model, target)}


def _weakest_class(calibration: "Calibration", model: Model, target: str) -> str:
    """Such as "bad: 0 of 3 found", which a high accuracy would hide."""
    manifest, y, answers = model.manifest, calibration.y, calibration.out_of_fold
    if manifest.task == "classes":
        names, lab = manifest.classes, y.astype(str)
        hits = np.array(names)[answers.argmax(axis=1)] == lab
    else:
        column = calibration.targets.index(target)
        names, lab = (
            ["present", "absent"],
            np.select([y[:, column] == 1, y[:, column] == 0], ["present", "absent"], ""),
        )
        hits = (answers[:, column] >= manifest.thresholds[column]) == y[:, column]
    found = {name: hits[lab == name] for name in names if name in lab}
    weakest = min(found, key=lambda name: found[name].mean())
    return f"{weakest}: {found[weakest].sum()} of {len(found[weakest])} found"
