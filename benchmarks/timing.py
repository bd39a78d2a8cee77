"""Time rivals in alternation, so that a busy moment falls on all alike."""

from statistics import median
from time import perf_counter
from timeit import timeit


def race(rivals, rounds=7, seconds=0.05):
    """The median seconds a call of each of `rivals`, {name: function}. A turn lasts about `seconds`."""
    calls = {}
    for name, function in rivals.items():
        start = perf_counter()
        function()
        quick = perf_counter() - start < seconds
        calls[name] = max(int(seconds / (timeit(function, number=3) / 3)), 1) if quick else 1
    turns = [{name: timeit(rivals[name], number=n) / n for name, n in calls.items()} for _ in range(rounds)]
    return {name: median(turn[name] for turn in turns) for name in rivals}
