"""Print what training came to."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spectredge import Model, Spectra
from spectredge.accuracy import assess, wording
from spectredge_cli.figures import print_figures, print_table

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration

_MOST_SUSPECTS = 10


def print_outcome(
    calibration: "Calibration", model: Model, test: Spectra | None, paths: list[Path], as_json: bool
) -> None:
    assessment = None if test is None else assess(model, test, calibration.spectra)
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
    members = [candidate for candidate in calibration.candidates if candidate.weight]
    for member in sorted(
        members, key=lambda member: (calibration.targets.index(member.target), -member.weight)
    ):
        click.echo(f"  {member.target}  {member.weight:4.0%}  {member.recipe}")
    if not members:
        click.echo(f"  {calibration.recipe}")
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
    return (
        row
        | {"Accuracy": f"{figures['accuracy']:.1%}"}
        | ({} if pls is None else {"Tuned PLS-DA": f"{1 - pls:.1%}"})
    )
