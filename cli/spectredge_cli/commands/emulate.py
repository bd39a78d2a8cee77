"""`spectredge emulate`."""

import signal
from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.argument("kind", type=click.Choice(["lines", "frames", "amptek"]), metavar="KIND")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--rate", type=float, default=10.0, help="Spectra a second, or inf.  [default: 10]")
@click.option("--once", is_flag=True, help="Send each spectrum once, and end when the reader has gone.")
@click.option("--link", type=click.Path(path_type=Path), help="Give the port this lasting name.")
@click.option("--udp", is_flag=True, help="Be an Amptek device on 127.0.0.1, not on a serial port.")
def command(kind: str, file: Path, rate: float, once: bool, link: Path | None, udp: bool) -> None:
    """Play FILE's spectra as an instrument would, and print the source URL.

    KIND is lines, frames or amptek. It runs until it is stopped.
    """
    from spectredge_bridge.emulators.instrument import emulator

    if not rate > 0:
        raise click.UsageError(f"--rate must be above 0, not {rate:g}")
    if udp and (kind != "amptek" or link):
        raise click.UsageError("--udp is for amptek alone, and has no port to link")
    if once and kind == "amptek":
        raise click.UsageError(
            "--once is for lines and frames; an Amptek device answers for as long as it is asked"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), emulator(kind, file, rate, once, link, udp) as (url, play):
        click.echo(url)
        click.echo(f"Emulating. In another terminal, use --source '{url}'. Ctrl-C stops.", err=True)
        play()
