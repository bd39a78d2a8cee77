"""Print what training came to."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spectredge import Model, Spectra
from spectredge.accuracy import assess, wording
from spectredge.accuracy.figures import ClassFigures, ElementFigures, Figures
from spectredge_cli.figures import print_figures, print_table

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration

_MOST_SUSPECTS = 10


def print_outcome(
    calibration: "Calibration", model: Model, test: Spectra | None, paths: list[Path], as_json: bool
) -> None:
    from spectredge_trainer.report.comparison import Comparison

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
    left_out = Comparison.of_calibration(calibration, model.manifest).figures
    print_table([_cross_validation(calibration, model, name, left_out[name]) for name in calibration.targets])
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


def _cross_validation(
    calibration: "Calibration", model: Model, target: str, left_out: Figures
) -> dict[str, object]:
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
    return row | {"Weakest class": _weakest_class(left_out)}


def _weakest_class(figures: Figures) -> str:
    """Such as "bad: 0 of 3 found", which a high accuracy would hide."""
    if isinstance(figures, ClassFigures):
        found = {name: (row.get(name, 0), sum(row.values())) for name, row in figures.confusion.items()}
    else:
        assert isinstance(figures, ElementFigures)
        present = figures.found + figures.missed
        absent = figures.compared - present
        found = {"present": (figures.found, present), "absent": (absent - figures.false_alarms, absent)}
    name = min((name for name in found if found[name][1]), key=lambda name: found[name][0] / found[name][1])
    return f"{name}: {found[name][0]} of {found[name][1]} found"
