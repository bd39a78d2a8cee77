"""`spectredge simulate`."""

from pathlib import Path

import click

from spectredge import InputError
from spectredge_cli.tables import output_option, table_output
from spectredge_cli.workers import worker_options


@click.command()
@click.argument("setup")
@click.option(
    "-n", "count", metavar="N", type=click.IntRange(1), default=100, show_default=True, help="How many."
)
@click.option("--seed", metavar="N", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@output_option
@click.option(
    "--print", "show", is_flag=True, help="Print the set-up itself, with its comments, to start from."
)
@worker_options
def command(setup: str, count: int, seed: int, output: Path | None, show: bool) -> None:
    """Write labelled spectra of random samples, none of which `train` has seen.

    SETUP is a TOML file that describes an instrument and its samples, or one of rbs-snso, xrf-filter and
    xrf-bulk.
    """
    from spectredge.formats.writing import TableWriter
    from spectredge_trainer.simulators import load_setup, setup_text

    if show:
        if output:
            raise InputError(f"--print writes to stdout; redirect it with > {output}")
        click.echo(setup_text(setup).encode(), nl=False)  # as bytes, since TOML is UTF-8 on every system
        return
    loaded = load_setup(setup)
    with table_output(output, [Path(setup), *loaded.inputs]) as stream:
        spectra = loaded.simulate(count, seed)
        TableWriter(stream).write(spectra)
    click.echo(f"simulated {spectra.describe()}", err=True)
