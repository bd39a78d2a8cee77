"""Dark and reference spectra, stored as plain tables with what they were taken under."""

import math
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from spectredge.arrays import Array
from spectredge.axis import alignment
from spectredge.errors import InputError
from spectredge.formats import read_spectra
from spectredge.formats.writing import write_table
from spectredge.live.source import Reading
from spectredge.spectra import Spectra, describe_range

FORMAT_VERSION = 1
_SAME_EXPOSURE = 0.01


@dataclass(frozen=True, eq=False)
class Standard:
    """`kind` is "dark" or "reference". `taken` is a POSIX time."""

    kind: str
    path: Path
    values: Array
    axis: Array | None
    exposure_s: float | None
    taken: float

    @classmethod
    def load(cls, kind: str, path: Path) -> "Standard":
        """The mean of the spectra in any spectrum file."""
        if not path.exists():
            raise InputError(
                f"there is no {kind} spectrum {path}; take it with: spectredge record --take {kind}"
            )
        spectra = read_spectra(path)
        notes = {name: cells[0] for name, cells in spectra.columns.items() if cells[0]}
        if notes.get("standard_format", str(FORMAT_VERSION)) != str(FORMAT_VERSION):
            raise InputError(
                f"{path} is of format {notes['standard_format']}; this release reads {FORMAT_VERSION}"
            )
        if {kind, notes.get("standard")} == {"dark", "reference"}:
            raise InputError(
                f"{path} was taken as the {notes['standard']} spectrum but is given as the {kind}"
            )
        exposures = spectra.numbers("exposure_s") if "exposure_s" in notes else None
        if exposures is not None and not np.allclose(exposures, exposures[0], rtol=_SAME_EXPOSURE, atol=0):
            raise InputError(f"the spectra in {path} differ in exposure, so their mean is no {kind} spectrum")
        try:
            taken = datetime.fromisoformat(notes.get("time", "")).timestamp()
        except ValueError:
            taken = path.stat().st_mtime
        exposure_s = None if exposures is None else float(exposures[0])
        axis = None if spectra.unit == "channel" else spectra.axis
        return cls(kind, path, spectra.values.mean(axis=0, dtype=float), axis, exposure_s, taken)

    def check_exposure(self, exposure_s: float) -> None:
        if self.exposure_s and not math.isclose(exposure_s, self.exposure_s, rel_tol=_SAME_EXPOSURE):
            raise self._misfit(f"an exposure of {self.exposure_s:g} s", f"{exposure_s:g} s")

    def fitted(self, channels: int, kept: slice, axis: Array | None) -> Array:
        """The values for the `kept` of an instrument's `channels`. Not resampled: pixels differ."""
        own = kept if len(self.values) == channels else slice(None)
        values, needed = self.values[own], len(range(channels)[kept])
        if len(values) != needed:
            raise self._misfit(f"{len(self.values)} channels", str(needed))
        if axis is not None and self.axis is not None and not _coincide(self.axis[own], axis):
            raise self._misfit(
                f"an axis from {describe_range(self.axis[own], None)}", describe_range(axis, None)
            )
        return values

    def _misfit(self, stored: str, live: str) -> InputError:
        return InputError(
            f"the {self.kind} spectrum {self.path} has {stored} but the instrument now has {live}; "
            f"take it again with: spectredge record --take {self.kind}"
        )


def check_replaceable(path: Path) -> None:
    """A new standard takes the place of an older one, but never of a recording."""
    if path.exists() and path.stat().st_size and "standard" not in read_spectra(path).columns:
        raise InputError(
            f"{path} holds other spectra and would be overwritten; move it or choose another name"
        )


def save_standard(kind: str, path: Path, reading: Reading) -> None:
    notes = {"standard": kind, "standard_format": FORMAT_VERSION, "time": utc_now(), **reading.details}
    notes.pop("frame", None)
    columns = {name: [str(note)] for name, note in notes.items()}
    write_table(path, Spectra(reading.values[None], reading.axis, [kind], reading.unit, columns))


def utc_now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds")


def _coincide(one: Array, other: Array) -> bool:
    try:
        return alignment(one, other).note is None
    except InputError:
        return False
