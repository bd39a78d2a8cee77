"""`spectredge predict`."""

import sys
from pathlib import Path

import click

from spectredge_cli.notes import limit_notes
from spectredge_cli.provider import provider_option
from spectredge_cli.tables import output_option, table_output


@click.command()
@click.argument("model_path", metavar="NAME.onnx", type=click.Path(path_type=Path))
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@output_option
@provider_option
def command(model_path: Path, paths: tuple[Path, ...], output: Path | None, provider: str) -> None:
    """Predict every spectrum in files or folders, as CSV with one row a spectrum.

    A model of several parts takes one file for each, in the order that `inspect` shows or with the part in
    the file's name. Exits with 1 if some files could not be used.
    """
    from spectredge import Model
    from spectredge.batch import predict_files
    from spectredge.formats.folders import list_files

    model = Model.load(model_path, provider)
    earlier_results = [output] if output and output not in paths and _holds_results(output) else []
    files = list_files(paths, without=earlier_results)
    limit_notes()
    with table_output(output, [model_path, *paths, *files]) as stream:
        problems = predict_files(model, files, stream, in_given_order=not any(map(Path.is_dir, paths)))
    sys.exit(1 if problems else 0)


def _holds_results(path: Path) -> bool:
    """An earlier run may have left its output in the folder that is read."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        header = stream.readline(1 << 16).rstrip()
    return header.startswith(b"id,") and header.endswith((b"_high,status", b"_probability,status"))
