"""`spectredge inspect`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

_LISTED = 8


@click.command()
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every list in full.")
def command(path: Path, as_json: bool) -> None:
    """Show what a model, a .fit file, a file of spectra or a folder holds."""
    from spectredge.contents import contents

    found = contents(path)
    if as_json:
        click.echo(json.dumps(found, indent=2))
    else:
        shown = {key: value for key, value in found.items() if key not in ("problems", "axis_unit")}
        if axis := found.get("axis"):
            shown["axis"] = f"{axis[0]:g} to {axis[-1]:g} {found.get('axis_unit') or ''}"
        click.echo("\n".join(_lines(shown)))
    sys.exit(1 if found.get("problems") else 0)


def _lines(entries: dict[str, Any], indent: str = "") -> Iterator[str]:
    shown = {key: value for key, value in entries.items() if value not in (None, "", [], {})}
    width = max(map(len, shown), default=0)
    for key, value in shown.items():
        if isinstance(value, dict):
            yield f"{indent}{_text(key)}"
            yield from _lines(value, f"{indent}  ")
        else:
            yield f"{indent}{_text(key):{width}}  {_text(value)}".rstrip()


def _text(value: Any) -> str:
    if isinstance(value, list):
        more = f", ... ({len(value)} in all)" if len(value) > _LISTED else ""
        return ", ".join(map(_text, value[:_LISTED])) + more
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    # A file's own text must not steer the terminal.
    return "".join(character if character.isprintable() else " " for character in str(value))
