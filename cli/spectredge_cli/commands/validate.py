"""`spectredge validate`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from spectredge import InputError, Model
from spectredge.accuracy import assess, require_lab_values
from spectredge.accuracy.checks import Check, accuracy_checks, rmsep_limits, self_test
from spectredge.formats.collection import read_all
from spectredge.saving import check_output
from spectredge_cli.figures import print_checks, print_figures
from spectredge_cli.provider import provider_option

FILE = click.Path(path_type=Path)


@click.command()
@click.argument("model_path", metavar="NAME.onnx", type=FILE)
@click.argument("data", nargs=-1, type=FILE)
@click.option("--labels", metavar="SHEET", type=FILE, help="Lab values for DATA, matched by id.")
@click.option("--reference", metavar="NAME.fit", type=FILE, help="Also hold the file against this reference.")
@click.option("--html", "page", metavar="PAGE", type=FILE, help="Also write the result as a page to sign.")
@click.option(
    "--max-rmsep",
    metavar="[TARGET=]X",
    multiple=True,
    help="Fail if RMSEP is above X, or if a spectrum with a lab value is withheld. May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@provider_option
def command(
    model_path: Path,
    data: tuple[Path, ...],
    labels: Path | None,
    reference: Path | None,
    page: Path | None,
    max_rmsep: tuple[str, ...],
    as_json: bool,
    provider: str,
) -> None:
    """Check a model: its self-test, and its accuracy on DATA's lab values.

    Exits with 1 if a check fails.
    """
    if not data and (labels or max_rmsep):
        raise InputError(
            f"{'--labels' if labels else '--max-rmsep'} needs spectra; name DATA after the model"
        )
    files = {"Model file": [model_path], "Data": data, "Lab values": [labels], "Reference": [reference]}
    inputs = {role: [path for path in paths if path] for role, paths in files.items() if any(paths)}
    if page:
        from spectredge_trainer.report import write_validation

        check_output(page, [path for paths in inputs.values() for path in paths])
        if page.suffix.lower() not in (".html", ".htm"):  # taken for a flag, --html would overwrite DATA
            raise InputError(
                f"--html takes the page to write, but got {page}; give a name that ends in .html"
            )

    model = Model.load(model_path, provider)
    limits = rmsep_limits(max_rmsep, model.manifest)
    checks, assessment, calibration = [self_test(model)], None, None
    if reference:
        from spectredge_trainer import load

        calibration = load(reference)
    if data:
        spectra, problems = read_all(data, labels)
        for target in limits:
            require_lab_values(spectra, [target])
        if not reference:
            require_lab_values(spectra, model.manifest.targets)
        assessment = assess(model, spectra)
        checks += accuracy_checks(assessment, limits)
        if problems:
            checks.append(
                Check("reading", False, f"{len(problems)} of the files could not be read: {problems[0]}")
            )
    if calibration:
        from spectredge_trainer.parity import reference_parity

        checks.insert(1, reference_parity(model, calibration, assessment.values if assessment else None))

    passed = all(check.passed for check in checks)
    if page:
        names = {role: ", ".join(path.name for path in paths) for role, paths in inputs.items()}
        write_validation(page, model, assessment, checks, names)
    if as_json:
        outcome = {"model": model.id, "passed": passed, "checks": [asdict(check) for check in checks]}
        click.echo(json.dumps(outcome | (assessment.to_dict() if assessment else {}), indent=2))
    else:
        if assessment:
            print_figures(assessment)
            click.echo()
        print_checks(model, checks)
    sys.exit(0 if passed else 1)
