"""Where the commands that write a table put it."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from spectredge.formats.writing import csv_output
from spectredge.saving import check_output

output_option = click.option(
    "-o", "--output", metavar="OUT.csv", type=click.Path(path_type=Path), help="Write here, not to stdout."
)


@contextmanager
def table_output(output: Path | None, inputs: Iterable[Path]) -> Iterator[IO[str]]:
    if output is None or str(output) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        yield sys.stdout
        sys.stdout.flush()  # here, where click still takes a closed pipe quietly
        return
    check_output(output, inputs)
    with csv_output(output) as stream:
        yield stream
