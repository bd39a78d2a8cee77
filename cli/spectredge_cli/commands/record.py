"""`spectredge record`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.option("--source", "url", required=True, metavar="URL", help="The instrument, as for run.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The table; one that exists is added to."
)
@click.option("-n", "--count", type=click.IntRange(min=1), help="Spectra to take.  [default: until Ctrl-C]")
@click.option("--sample", metavar="NAME", help="The id of these spectra, which makes them replicates.")
@click.option(
    "--ask", is_flag=True, help="Ask for one sample's name after another; take --count (1) of each."
)
@click.option(
    "--set", "settings", multiple=True, metavar="COLUMN=VALUE", help="A column to add, such as fat=12.3."
)
@click.option(
    "--take",
    type=click.Choice(["dark", "reference"]),
    help="Store the mean of --count (10) raw spectra as this, in -o or in the file that the URL names.",
)
def command(
    url: str,
    output: Path | None,
    count: int | None,
    sample: str | None,
    ask: bool,
    settings: tuple[str, ...],
    take: str | None,
) -> None:
    """Collect spectra for a calibration, exactly as `run` will see them."""
    from spectredge.spectra import count_spectra
    from spectredge_bridge.recording.recorder import Recorder, take_standard

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if take:
        if sample or ask or settings:
            raise click.UsageError("--take stores no sample, so it goes without --sample, --ask and --set")
        click.echo(f"Stored the {take} spectrum in {take_standard(url, take, output, count)}.", err=True)
        return
    if output is None:
        raise click.UsageError("name the table to record into: -o FILE.csv")
    if ask and (sample or settings):
        raise click.UsageError("--ask records several samples, so it goes without --sample and --set")

    with Recorder(url, output, dict(map(_label, settings))) as recorder, suppress(KeyboardInterrupt):
        if not (ask or count):
            click.echo(f"Recording into {output}. Ctrl-C stops.", err=True)
        for name in _names() if ask else [sample]:
            for _ in recorder.record(count or (1 if ask else None), name):
                if sys.stderr.isatty():
                    click.echo(f"{recorder.saved} saved\r", nl=False, err=True)
            if recorder.has_ended:
                break

    losses = {"left out": recorder.left_out, **recorder.source.faults}
    noted = "".join(f"; {number} {what}" for what, number in losses.items() if number)
    click.echo(f"Saved {count_spectra(recorder.saved)} in {output}{noted}.", err=True)
    if recorder.left_out or recorder.saved < (1 if ask else count or 1):
        sys.exit(1)


def _label(setting: str) -> tuple[str, str]:
    from spectredge.formats.writing import UNIT_COLUMN
    from spectredge.spectra import NUMBER

    column, equals, value = map(str.strip, setting.partition("="))
    if not (column and equals) or column.lower() in ("id", UNIT_COLUMN) or NUMBER.fullmatch(column):
        raise click.UsageError(
            f"--set {setting}: write COLUMN=VALUE, where COLUMN is neither id nor a number"
        )
    return column, value


def _names() -> Iterator[str]:
    while True:
        click.echo("Put the sample in place and type its name (nothing to end): ", nl=False, err=True)
        if not (name := sys.stdin.readline().strip()):
            return
        yield name
