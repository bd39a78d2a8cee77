"""What the bridge's tests share: reading with a deadline, and the far ends of its links."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np

from spectredge import Spectra
from spectredge.formats.writing import write_table
from spectredge.live.link import Link
from spectredge_bridge import source_from_url

PATIENCE_S = 30


@contextmanager
def opened(url):
    with Link(source_from_url(str(url))) as link:
        link.read()
        assert link.is_open, link.failure
        yield link


def read(link, count=1):
    readings, deadline = [], time.monotonic() + PATIENCE_S
    while len(readings) < count:
        assert time.monotonic() < deadline, f"{len(readings)} of {count} spectra came; {link.failure}"
        if reading := link.read(0.02):
            readings.append(reading)
    return readings


def values(link, count=1):
    return np.array([reading.values for reading in read(link, count)])


def nothing_until(link, condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        assert link.read(0.02) is None


def nothing_for(link, seconds):
    end = time.monotonic() + seconds
    nothing_until(link, lambda: time.monotonic() > end)


def counts(rows=4, channels=256, seed=0):
    return np.random.default_rng(seed).integers(100, 900, (rows, channels))


def table(path, rows, axis=None, unit=None, **columns):
    rows = np.atleast_2d(np.asarray(rows, float))
    axis = 400.0 + 2 * np.arange(rows.shape[1]) if axis is None else np.asarray(axis, float)
    write_table(path, Spectra(rows, axis, [f"s{row}" for row in range(len(rows))], unit, columns))
    return path


@contextmanager
def repeating(step):
    """Call `step` over and over in a thread."""
    stop = threading.Event()

    def run():
        while not stop.is_set():
            step()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def emulating(*arguments):
    """Run the command `emulate`, and yield the URL that it prints and its process."""
    command = [sys.executable, "-m", "spectredge_cli", "emulate", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().strip(), process
        finally:
            process.terminate()
