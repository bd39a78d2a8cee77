"""Print accuracy figures."""

from collections.abc import Mapping, Sequence

import click

from spectredge.accuracy import Assessment, wording
from spectredge.accuracy.checks import Check
from spectredge.accuracy.figures import ClassFigures, QuantityFigures
from spectredge.model import Model


def print_figures(assessment: Assessment) -> None:
    """The statuses, a row a target, the tests or the confusion matrix, and any caveats, on stdout."""
    click.echo(wording.status_summary(assessment))
    measured = {target: figures for target, figures in assessment.figures.items() if figures.compared}
    print_table(
        [
            {"Target": wording.with_unit(target, assessment.manifest), **wording.cells(figures)}
            for target, figures in measured.items()
        ]
    )
    tests = []
    for target, figures in measured.items():
        if isinstance(figures, QuantityFigures) and (outcomes := wording.iso_tests(figures)):
            tests.append({"ISO 12099": target} | {name: text for name, (_, text) in outcomes.items()})
        if isinstance(figures, ClassFigures):
            print_table([{"Lab \\ predicted": truth, **row} for truth, row in figures.confusion.items()])
    print_table(tests)
    if caveats := wording.caveats(assessment):
        click.echo("\n" + "\n".join(caveats))


def print_checks(model: Model, checks: Sequence[Check]) -> None:
    click.echo(f"Model {model.id}")
    for check in checks:
        outcome = (
            click.style("passed", fg="green") if check.passed else click.style("FAILED", fg="red", bold=True)
        )
        click.echo(f"{outcome}  {check.name}: {check.finding}")


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    if not rows:
        return
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, *([str(row.get(heading, wording.NO_FIGURE)) for heading in headings] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    click.echo()
    for name, *cells in lines:
        click.echo("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
