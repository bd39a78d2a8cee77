"""Long work, spread over the workers that `joblib.parallel_config` names, with a bar on a terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from spectredge.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@contextmanager
def workers(jobs: int | None = None, cluster: str | None = None) -> Iterator[None]:
    """Within this, `in_parallel` uses `jobs` local cores (all by default), or a Dask scheduler's workers."""
    if cluster is None:
        with parallel_config(n_jobs=jobs or -1):
            yield
        return
    if jobs:
        raise InputError("--jobs is for local cores and --cluster for a scheduler; give one of them")
    from distributed import Client

    try:
        client = Client(cluster, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {cluster}: {error}") from None
    with client, parallel_config("dask", n_jobs=-1):
        yield


def in_parallel(function: Callable[[Item], Outcome], items: Sequence[Item], label: str) -> list[Outcome]:
    """`function` of each item, in order. The outcomes do not depend on the number of workers."""
    outcomes = Parallel(return_as="generator")(delayed(_on_one_thread)(function, item) for item in items)
    return list(tqdm(outcomes, label, len(items), leave=False, disable=None, delay=0.5))


def _on_one_thread(function: Callable[[Item], Outcome], item: Item) -> Outcome:
    # A sum split over more threads rounds in another way.
    with threadpool_limits(1):
        return function(item)
