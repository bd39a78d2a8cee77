"""`replay:FILE`: recorded spectra, played again."""

import math
from pathlib import Path

from spectredge.formats import read_spectra
from spectredge.live.options import Options, as_path, same_file
from spectredge.live.source import Reading, Source
from spectredge_bridge.pacing import Metronome


class Replay(Source):
    simulated = True
    timeout = math.inf

    def __init__(self, path: Path, rate: float | None = None, loop: bool = False) -> None:
        super().__init__()
        self._path = path
        self._spectra = read_spectra(path)
        self.axis, self.unit = self._spectra.axis, self._spectra.unit
        # A journal remembers clipping that its absorbances no longer show.
        self._statuses = self._spectra.columns.get("status", [""] * len(self._spectra))
        self.period = None if rate is None else 1 / rate
        self._loop = loop
        self._played = 0

    def open(self) -> None:
        self._beat = Metronome(self.period or 0.0)

    def read(self, wait: float) -> Reading | None:
        if self._played == len(self._spectra) and not self._loop:
            raise EOFError
        if not self._beat.wait(wait):
            return None
        row = self._played % len(self._spectra)
        self._played += 1
        return Reading(self._spectra.values[row], self._spectra.ids[row], self._statuses[row] == "saturated")

    def reads(self, path: Path) -> bool:
        return same_file(path, self._path) or same_file(path.parent, self._path)


def create(target: str, options: Options) -> Replay:
    return Replay(as_path(target), options.positive("rate", "spectra a second"), options.flag("loop"))
