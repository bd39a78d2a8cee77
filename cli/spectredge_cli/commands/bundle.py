import shlex
from dataclasses import replace
from pathlib import Path

import click


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--board", type=click.Choice(["pi", "jetson"], case_sensitive=False), required=True)
@click.option(
    "--python",
    type=click.Choice(["3.10", "3.11", "3.12", "3.13", "3.14"]),
    help="The board's Python. Default: 3.11 for pi (Bookworm; Trixie has 3.13), 3.10 for jetson (JetPack 6).",
)
@click.option(
    "--source", metavar="URL", help="The instrument, as for run. With it the service starts at once."
)
@click.option(
    "--to", "outputs", metavar="URL", multiple=True, help="An output, as for run. Default: a journal."
)
@click.option("--output", "-o", type=Path, required=True, metavar="FILE", help="NAME.tar.gz or NAME.zip.")
def command(
    model: Path, board: str, python: str | None, source: str | None, outputs: tuple[str, ...], output: Path
) -> None:
    """Pack MODEL and all that runs it for a board with no internet.

    The archive holds spectredge, the board's wheels, an install script and a systemd service.
    """
    from spectredge_export.deploy.bundle import BOARDS, bundle

    platform = replace(BOARDS[board], python=python or BOARDS[board].python)
    folder = bundle(model, output, platform, source=source, outputs=outputs)
    unpack = "unzip" if output.suffix.lower() == ".zip" else "tar xf"
    click.echo(
        f"wrote {output} ({output.stat().st_size / 1e6:.0f} MB) for 64-bit ARM with Python "
        f"{platform.python}; python3 -V on the board must agree. There, run:\n"
        f"  {unpack} {shlex.quote(output.name)} && sudo sh {shlex.quote(f'{folder}/install.sh')}",
        err=True,
    )
