"""Long work, spread over the workers that `joblib.parallel_config` names, with a bar on a terminal."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_parallel(function: Callable[[Item], Outcome], items: Sequence[Item], label: str) -> list[Outcome]:
    """`function` of each item, in order. The outcomes do not depend on the number of workers."""
    outcomes = Parallel(return_as="generator")(delayed(_on_one_thread)(function, item) for item in items)
    return list(tqdm(outcomes, label, len(items), leave=False, disable=None, delay=0.5))


def _on_one_thread(function: Callable[[Item], Outcome], item: Item) -> Outcome:
    # A sum split over more threads rounds in another way.
    with threadpool_limits(1):
        return function(item)
