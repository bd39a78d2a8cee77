"""`spectredge run`."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from spectredge_cli.provider import provider_option

log = logging.getLogger(__name__)

GONE_S = 1.7


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "--source",
    required=True,
    metavar="URL",
    help="The instrument: lines:PORT, frames:PORT, amptek:PORT, ocean:, watch:FOLDER or replay:FILE.",
)
@click.option(
    "--to",
    "urls",
    multiple=True,
    metavar="URL",
    help="Also send results to sqlite:FILE, csv:FILE, mqtt://HOST/TOPIC, modbus://:PORT or http://:PORT. "
    "May be given many times.",
)
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Stop after N spectra.")
@provider_option
def command(model: Path, source: str, urls: tuple[str, ...], count: int | None, provider: str) -> None:
    """Predict live from an instrument.

    MODEL is a model file, or a store folder whose new versions are taken up as they are deployed.
    Prints a table on a terminal, and otherwise one JSON line a result.
    """
    from spectredge.live.service import Service
    from spectredge.outputs import output_from_url
    from spectredge.outputs.stdout import Stdout
    from spectredge_bridge import source_from_url

    outputs = [output_from_url(url) for url in urls]
    if sys.stdout:  # where it is closed, its descriptor will be some other file's
        outputs.append(Stdout())
    service = Service(model, source_from_url(source), outputs, provider)
    _stop_on_signals(service.stop)
    with _logging_in_background():
        lost = service.run(count)
    for name, results in lost.items():
        log.warning("%s did not get %d of the results", name, results)
    if lost and not service.is_stopped:
        sys.exit(1)


def _stop_on_signals(stop: Callable[[], None]) -> None:
    def handle(*_: object) -> None:
        stop()
        # The last resort, for when even the log is stuck.
        ending = threading.Timer(GONE_S, os._exit, [0])
        ending.daemon = True
        ending.start()

    signal.signal(signal.SIGTERM, handle)
    signal.signal(signal.SIGINT, handle)


@contextmanager
def _logging_in_background() -> Iterator[None]:
    """A terminal that is paused, or a log that nobody reads, must not stop the service."""
    from logging.handlers import QueueHandler, QueueListener
    from queue import SimpleQueue

    messages: SimpleQueue[logging.LogRecord] = SimpleQueue()
    loggers = [logging.getLogger("spectredge"), logging.getLogger("spectredge_bridge")]
    handlers = loggers[0].handlers
    listener = QueueListener(messages, *handlers)
    for logger in loggers:
        logger.handlers = [QueueHandler(messages)]
    listener.start()
    try:
        yield
    finally:
        listener.stop()
        for logger in loggers:
            logger.handlers = handlers
