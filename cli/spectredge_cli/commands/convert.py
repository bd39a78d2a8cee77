"""`spectredge convert`."""

import sys
from pathlib import Path

import click

from spectredge_cli.tables import output_option, table_output


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--labels", metavar="SHEET", type=click.Path(path_type=Path), help="Lab values to join by name."
)
@output_option
def command(paths: tuple[Path, ...], labels: Path | None, output: Path | None) -> None:
    """Save the spectra of files or folders as one plain table.

    Exits with 1 if some files could not be used.
    """
    from spectredge.formats.collection import read_all
    from spectredge.formats.folders import list_files
    from spectredge.formats.writing import TableWriter

    files = list_files(paths, without=[labels] if labels else [])
    with table_output(output, [*files, labels] if labels else files) as stream:
        spectra, problems = read_all(files, labels)
        TableWriter(stream).write(spectra)
    sys.exit(1 if problems else 0)
