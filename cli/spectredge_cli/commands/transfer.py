"""`spectredge transfer`."""

import sys
from pathlib import Path

import click

from spectredge_cli.training import print_outcome

FILE = click.Path(path_type=Path)


@click.command()
@click.argument("parent", metavar="NAME.fit", type=FILE)
@click.option(
    "--primary", metavar="A", multiple=True, type=FILE, help="Spectra from the calibrated instrument."
)
@click.option(
    "--secondary",
    metavar="B",
    multiple=True,
    required=True,
    type=FILE,
    help="Spectra from the other instrument.",
)
@click.option("-o", "--output", metavar="OTHER.onnx", required=True, type=FILE, help="The model to write.")
@click.option("--labels", metavar="SHEET", type=FILE, help="Lab values for B and --test, matched by name.")
@click.option(
    "--test", metavar="FILE", type=FILE, help="Other samples on the other instrument, to report on."
)
@click.option("--track", is_flag=True, help="Add the Kalman filter over time.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    parent: Path,
    primary: tuple[Path, ...],
    secondary: tuple[Path, ...],
    output: Path,
    labels: Path | None,
    test: Path | None,
    track: bool,
    as_json: bool,
) -> None:
    """Move a calibration to a second instrument. Writes OTHER.onnx, OTHER.fit and OTHER.html.

    A and B are files or folders of the same samples, matched by id; they need no lab values, and their axes
    may differ. With --secondary alone, B needs lab values, and bias and slope are corrected.
    """
    from spectredge.accuracy import require_lab_values
    from spectredge.formats.collection import read_all
    from spectredge_trainer.fitfile import load
    from spectredge_trainer.publishing import output_paths, publish
    from spectredge_trainer.transfer import transfer

    paths = output_paths(output, filter(None, (parent, *primary, *secondary, labels, test)))
    calibration = load(parent)
    on_primary, problems = read_all(primary) if primary else (None, [])
    on_secondary, unread = read_all(secondary, labels)
    tested, untested = read_all([test], labels) if test else (None, [])
    if tested is not None:
        require_lab_values(tested, calibration.targets)
    moved = transfer(calibration, on_secondary, on_primary)
    print_outcome(moved, publish(moved, output, tested, track), tested, paths, as_json)
    sys.exit(1 if problems or unread or untested else 0)
