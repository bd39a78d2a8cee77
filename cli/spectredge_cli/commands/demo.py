"""`spectredge demo`."""

import shlex
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import click

from spectredge import InputError

_STEPS = (
    "train train.csv --target fat --unit % --test test.csv -o fat.onnx",
    "validate fat.onnx --reference fat.fit",
    "predict fat.onnx test.csv -o predictions.csv",
    "run fat.onnx --source replay:test.csv --count 3",
)


@click.command()
@click.option(
    "--out", metavar="DIR", type=click.Path(path_type=Path), default="spectredge-demo", show_default=True
)
def command(out: Path) -> None:
    """Train, validate, predict and run on the bundled spectra of minced meat."""
    bundled = {out / file.name: file.read_bytes() for file in (files("spectredge_cli") / "tecator").iterdir()}
    is_earlier_demo = all(
        path.is_file() and path.read_bytes() == content for path, content in bundled.items()
    )
    for path in (*bundled, *(out / name for name in ("fat.onnx", "fat.fit", "fat.html", "predictions.csv"))):
        if path.exists() and not is_earlier_demo:
            raise InputError(f"the demo would overwrite {path}; choose another folder with --out")
    out.mkdir(parents=True, exist_ok=True)
    for path, content in bundled.items():
        path.write_bytes(content)

    click.echo(
        f"Spectra from a Tecator Infratec Food and Feed Analyzer; see {out / 'PERMISSION.txt'}", err=True
    )
    for step in _STEPS:
        click.secho(f"\n$ spectredge {step}", bold=True, err=True)
        if status := subprocess.call([sys.executable, "-m", "spectredge_cli", *shlex.split(step)], cwd=out):
            sys.exit(status)
    click.echo(f"\nOpen {out / 'fat.html'} for the report.", err=True)
