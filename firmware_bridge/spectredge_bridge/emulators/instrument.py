"""An emulated instrument, and the URL that reads it."""

import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import numpy as np

from spectredge.arrays import Array
from spectredge.axis import SAME_POSITION
from spectredge.errors import InputError
from spectredge.formats import read_spectra
from spectredge.spectra import Spectra
from spectredge_bridge.emulators import amptek, streaming
from spectredge_bridge.emulators.terminal import Terminal
from spectredge_bridge.wire.frames import MOST_CHANNELS


@contextmanager
def emulator(
    kind: str, path: Path, rate: float = 10.0, once: bool = False, link: Path | None = None, udp: bool = False
) -> Iterator[tuple[str, Callable[[], None]]]:
    """Yield the source URL, and a function that plays the spectra in `path` until it is interrupted."""
    spectra = read_spectra(path)
    channels = spectra.values.shape[1]
    options = _axis_options(spectra, path)
    if kind != "amptek":
        if channels > MOST_CHANNELS:
            raise InputError(f"{path} has {channels} channels; the emulators send at most {MOST_CHANNELS}")
        options += [f"channels={channels}"] * (kind == "lines")
        options += [f"timeout={3 / rate:g}"] * (rate < 1)
        with closing(Terminal(link)) as terminal:
            url = _url(f"{kind}:{quote(terminal.name)}", options)
            yield url, lambda: streaming.play(kind, spectra.values, terminal, rate, once)
        return

    device = amptek.Device(spectra.values)
    options.append(f"exposure={max(1 / rate, 0.1):.1f}s")
    if device.channels > channels:
        options.append(_range_option(spectra, device.channels))
    if udp:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
            server.bind(("127.0.0.1", 0))
            url = _url(f"amptek://127.0.0.1:{server.getsockname()[1]}", options)
            yield url, lambda: amptek.serve_udp(device, server)
    else:
        with closing(Terminal(link)) as terminal:
            yield (
                _url(f"amptek:{quote(terminal.name)}", options),
                lambda: amptek.serve_terminal(device, terminal),
            )


def _url(address: str, options: list[str]) -> str:
    return f"{address}?{'&'.join(options)}".rstrip("?")


def _axis_options(spectra: Spectra, path: Path) -> list[str]:
    if spectra.axis is None:
        return []
    line = _straight_line(spectra.axis)
    axis = quote(str(path.absolute())) if line is None else f"{line[0]:.12g},{line[1]:.12g}"
    return [f"axis={axis}", *[f"unit={spectra.unit}"] * bool(spectra.unit)]


def _range_option(spectra: Spectra, padded: int) -> str:
    """Takes off the empty channels that made up a size of the device's."""
    channels = spectra.values.shape[1]
    line = (0.0, 1.0) if spectra.axis is None else _straight_line(spectra.axis)
    if line is None:
        raise InputError(
            f"{channels} unevenly spaced channels cannot be shown as an Amptek device's {padded}"
        )
    first, step = line
    return f"range={first - step / 2:.8g},{first + (channels - 0.5) * step:.8g}"


def _straight_line(axis: Array) -> tuple[float, float] | None:
    step = (axis[-1] - axis[0]) / max(len(axis) - 1, 1)
    error = np.abs(axis[0] + step * np.arange(len(axis)) - axis).max()
    return (float(axis[0]), float(step)) if error < SAME_POSITION * abs(step) else None
