"""`spectredge train`."""

import sys
from pathlib import Path
from typing import Any

import click
import numpy as np

from spectredge import InputError, Spectra
from spectredge.accuracy import require_lab_values
from spectredge.axis import alignment
from spectredge.formats.collection import read_all
from spectredge_cli.notes import limit_notes
from spectredge_cli.training import print_outcome
from spectredge_cli.workers import worker_options

FILE = click.Path(path_type=Path)


@click.command()
@click.argument("data", metavar="DATA...|SETUP", nargs=-1, required=True, type=FILE)
@click.option("-o", "--output", metavar="NAME.onnx", required=True, type=FILE, help="The model to write.")
@click.option(
    "--target", "targets", metavar="NAME", multiple=True, help="A column to predict. May be repeated."
)
@click.option("--labels", metavar="SHEET", type=FILE, help="Lab values, matched to the spectra by name.")
@click.option("--recipe", metavar="R", help="A chain such as sg:15:1,snv,pls.  [default: auto]")
@click.option("--group", metavar="COLUMN", help="The column that is equal for replicates of one sample.")
@click.option("--classify", is_flag=True, help="The target's numbers are classes.")
@click.option("--unit", "units", metavar="[TARGET=]UNIT", multiple=True, help="A target's unit, such as g/L.")
@click.option("--test", metavar="FILE", type=FILE, help="Other samples with lab values, only to report on.")
@click.option("--track", is_flag=True, help="Add the Kalman filter over time.")
@click.option("--seed", metavar="N", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@worker_options
def command(
    data: tuple[Path, ...],
    output: Path,
    targets: tuple[str, ...],
    labels: Path | None,
    recipe: str | None,
    group: str | None,
    classify: bool,
    units: tuple[str, ...],
    test: Path | None,
    track: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Fit, export and prove a calibration. Writes NAME.onnx, NAME.fit and NAME.html.

    DATA are tables, instrument files or folders. SETUP is a TOML file that describes an instrument, or one
    of rbs-snso, xrf-filter and xrf-bulk.
    """
    from spectredge_trainer.publishing import output_paths, publish
    from spectredge_trainer.simulators import is_setup, load_setup

    # What can be refused is refused before scikit-learn is imported, which takes seconds.
    paths = output_paths(output, filter(None, (*data, labels, test)))
    from_setup = any(map(is_setup, data))
    if from_setup and (len(data) > 1 or targets or recipe or group or classify or units):
        raise InputError(
            "a set-up says for itself what is predicted and how; give it alone, without "
            "--target, --recipe, --group, --classify or --unit"
        )
    spectra, problems = (None, []) if from_setup else read_all(data, labels)
    tested, unread = read_all([test], labels) if test else (None, [])
    if spectra is None:
        setup = load_setup(data[0])
        output_paths(output, setup.inputs)
        calibration = setup.calibrate(seed)
    else:
        _check(spectra, targets, tested)
        if track and (classify or not all(map(spectra.is_numeric, targets))):
            raise InputError("--track filters quantities over time, and the target holds classes")
        from spectredge_trainer.replicates import shared_samples
        from spectredge_trainer.training import train

        settings: dict[str, Any] = {"group": group, "classify": classify, "units": _units(units, targets)}
        calibration = train(spectra, targets, recipe=recipe or "auto", seed=seed, **settings)
        if tested and (shared := shared_samples(spectra, tested, targets)):
            caveat = f"{shared} of its spectra seem to be of calibration samples, so its figures flatter"
            click.echo(f"test set: {caveat}", err=True)
            calibration.details["Test set"] = caveat
    limit_notes()
    print_outcome(calibration, publish(calibration, output, tested, track), tested, paths, as_json)
    sys.exit(1 if problems or unread else 0)


def _check(spectra: Spectra, targets: tuple[str, ...], test: Spectra | None) -> None:
    """Refuse a missing column, and a test set that the model could not be given."""
    for target in targets:
        spectra.text(target)
    if test is not None and targets:
        require_lab_values(test, targets)
        if test.axis is not None and spectra.axis is not None and not np.array_equal(test.axis, spectra.axis):
            alignment(test.axis, spectra.axis, source_unit=test.unit, target_unit=spectra.unit)


def _units(options: tuple[str, ...], targets: tuple[str, ...]) -> dict[str, str]:
    """A unit with no target's name is every target's."""
    pairs = [option.rpartition("=") for option in options]
    return {target: unit for name, _, unit in pairs for target in ([name] if name else targets)}
