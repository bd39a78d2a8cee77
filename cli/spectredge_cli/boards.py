"""What `deploy` and `rollback` share: their options and their table."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spectredge_cli.provider import provider_option

if TYPE_CHECKING:
    from spectredge_export.deploy.request import Outcome

_OPTIONS = (
    click.argument("targets", metavar="TARGET...", nargs=-1, required=True),
    provider_option,
    click.option(
        "--ssh-config",
        "-F",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Another file in place of ~/.ssh/config.",
    ),
    click.option("--remote-program", metavar="PATH", help="Where spectredge is on the boards."),
    click.option(
        "--timeout",
        type=click.IntRange(1, 86400),
        default=120,
        show_default=True,
        metavar="SECONDS",
        help="How long each board may take.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the outcomes as JSON."),
)


def board_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def report(outcomes: Mapping[str, "Outcome"], as_json: bool) -> None:
    """Print a row for each target, and exit with 1 if any failed."""
    rows = [{"target": target, **asdict(outcome)} for target, outcome in outcomes.items()]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    else:
        lines = [list(rows[0]), *([cell or "-" for cell in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
    if failed := sum(outcome.outcome == "failed" for outcome in outcomes.values()):
        click.echo(f"{failed} of {len(outcomes)} failed", err=True)
        sys.exit(1)
