import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spectredge_cli.provider import provider_option

if TYPE_CHECKING:
    from spectredge.board.doctor import Examination


@click.command()
@click.argument("model", required=False, type=click.Path(exists=True, path_type=Path))
@provider_option
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def command(model: Path | None, provider: str, as_json: bool) -> None:
    """Check this machine, and how MODEL runs on it.

    MODEL is a file or a store. Exits with 1 if something would stop predictions.
    """
    from spectredge.board.doctor import examine

    found = examine(model, provider)
    if as_json:
        click.echo(json.dumps(asdict(found), indent=2))
    else:
        for label, text in _lines(found):
            click.echo(f"{label:<12} {text}")
    for problem in found.problems:
        click.echo(f"Problem: {problem}", err=True)
    sys.exit(1 if found.problems else 0)


def _lines(found: "Examination") -> Iterator[tuple[str, str]]:
    board = found.board
    yield "board", board["name"] or "not named by its firmware"
    yield "system", f"{board['system']}, {board['architecture']}, {board['bits']}-bit"
    if board["cores_present"]:
        yield "cores", f"{board['cores_online']} online of {board['cores_present']}"
    for name, version in found.versions.items():
        yield name, version or "not installed"
    yield "providers", ", ".join(found.providers) or "none"
    for port in found.serial_ports:
        yield (
            "serial port",
            f"{port['device']} ({port['description']}): {'usable' if port['usable'] else 'denied'}",
        )
    if not found.serial_ports:
        yield "serial port", "none found"
    if found.history:
        yield "store", f"{' '.join(found.history)} (the last is current)"
    if model := found.model:
        latency = model["latency_us"]
        yield "model", f"{model['id']}: {', '.join(model['targets'])} from {model['channels']} channels"
        yield "self-test", f"{model['self_test']} on {model['provider']}"
        yield "latency", f"{latency['median']:,} µs a spectrum; 99% within {latency['p99']:,} µs"
    for warning in found.warnings:
        yield "warning", warning
