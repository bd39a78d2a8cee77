"""Boards that send lines or frames unasked."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from spectredge.arrays import Array
from spectredge_bridge.emulators.terminal import Terminal
from spectredge_bridge.pacing import Metronome
from spectredge_bridge.wire import frames, lines

_START_UP_S = 0.3


def play(kind: str, values: Array, terminal: Terminal, rate: float, once: bool = False) -> None:
    """Start from the first spectrum whenever the port is opened, as a board that resets does."""
    values = narrowest(values)
    while True:
        terminal.wait_for_host()
        beat = Metronome(1 / rate, first=_START_UP_S)
        with suppress(OSError):
            for message in _messages(kind, values, once):
                while not beat.wait(0.05):
                    terminal.receive(0)
                terminal.send(message)
            while True:  # closing now would drop what the host has yet to read
                terminal.receive(1.0)
        if once:
            return


def narrowest(values: Array) -> Array:
    """`values` as uint16 or uint32, where that loses nothing."""
    if np.all((values >= 0) & (values < 1 << 32) & (values == np.round(values))):
        return values.astype(np.uint16 if values.max() < 1 << 16 else np.uint32)
    return values


def _messages(kind: str, values: Array, once: bool) -> Iterator[bytes]:
    for sequence in range(len(values)) if once else itertools.count():
        spectrum = values[sequence % len(values)]
        yield frames.encode(spectrum, sequence) if kind == "frames" else lines.encode(spectrum)
