"""The options that say where long work runs."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --jobs and --cluster, and runs the command with those workers."""

    @click.option("--jobs", metavar="N", type=click.IntRange(1), help="Local cores to use.  [default: all]")
    @click.option("--cluster", metavar="ADDRESS", help="Use this Dask scheduler's workers instead.")
    @wraps(command)
    def with_workers(jobs: int | None, cluster: str | None, **options: Any) -> None:
        from spectredge_trainer.progress import workers

        with workers(jobs, cluster):
            command(**options)

    return with_workers
