"""`spectredge export`."""

from pathlib import Path

import click

from spectredge.saving import check_output

FILE = click.Path(path_type=Path)


@click.command()
@click.argument("fit", metavar="NAME.fit", type=FILE)
@click.option("-o", "--output", metavar="NAME.onnx", required=True, type=FILE, help="The model to write.")
@click.option("--track", is_flag=True, help="Add the Kalman filter over time.")
def command(fit: Path, output: Path, track: bool) -> None:
    """Export a fitted calibration again, and prove the file against it."""
    from spectredge_trainer.fitfile import load

    check_output(output, [fit])
    click.echo(f"wrote {output}, model {load(fit).export(output, track).id}", err=True)
