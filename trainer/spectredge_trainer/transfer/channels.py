"""How the channels of two instruments lie to each other."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from spectredge.arrays import Array
from spectredge.axis import SAME_POSITION, channel_energies
from spectredge.errors import InputError
from spectredge.spectra import Spectra, describe_range
from spectredge_export.reference import stages
from spectredge_trainer.calibration import Calibration
from spectredge_trainer.stages import Crop

log = logging.getLogger(__name__)

_NANOMETRES = {"nm": 1.0, "um": 1e3}
_ELECTRONVOLTS = {"eV": 1.0, "keV": 1e3}


@dataclass(frozen=True, eq=False)
class Channels:
    """Sparse matrices that resample the secondary's spectra onto the primary's axis, and back.

    `axis` and `unit` are the secondary's, for one part of a spectrum.
    """

    forward: Any
    backward: Any
    axis: Array | None
    unit: str | None

    @classmethod
    def between(cls, parent: Calibration, secondary: Spectra, least_cover: float) -> "Channels":
        """`least_cover` is the share of the parent's channels that the secondary must reach."""
        have, need, parts = secondary.values.shape[1], parent.spectra.shape[1], max(len(parent.parts), 1)
        axis = None if secondary.axis is None or have % parts else secondary.axis[: have // parts]
        if axis is None or parent.axis is None:
            if have != need:
                raise InputError(
                    f"the secondary spectra have {have} channels and the model {need}, and without an "
                    "axis on both they cannot be matched"
                )
            same = sparse.identity(need, format="csr")
            return cls(same, same, parent.axis if axis is None else axis, secondary.unit or parent.axis_unit)

        wanted, unit = parent.axis, parent.axis_unit
        if parent.energies and secondary.unit in _ELECTRONVOLTS:
            gain, offset = parent.energies["keV_per_channel"], parent.energies["offset_keV"]
            wanted, unit = channel_energies(wanted, offset, gain), "keV"
        used = wanted[_channels_used(parent)]
        ranges = (
            f"the secondary spectra run from {describe_range(axis, secondary.unit)} and the model's from "
            f"{describe_range(used, unit)}"
        )
        positions = _in_unit(axis, secondary.unit, unit)
        if positions is None:
            raise InputError(f"{ranges}, and one unit cannot be converted into the other")
        slack = np.abs(np.diff(positions)).max()
        cover = np.mean((used >= positions.min() - slack) & (used <= positions.max() + slack))
        if cover < least_cover:
            raise InputError(f"{ranges}: they cover {cover:.0%} of it, and {least_cover:.0%} is needed")
        if cover < 1:
            log.warning("%s; the missing %.0f%% will be estimated from the rest", ranges, 100 * (1 - cover))
        forward, backward = _resampling(positions, wanted), _resampling(wanted, positions)
        return cls(
            sparse.block_diag([forward] * parts, "csr"),
            sparse.block_diag([backward] * parts, "csr"),
            axis,
            secondary.unit or unit,
        )


def _channels_used(parent: Calibration) -> Array | slice:
    """A recipe that starts with a crop has it in its guard too."""
    first = stages(parent.guard)[0]
    return first.channels_ if isinstance(first, Crop) and not parent.parts else slice(None)


def _in_unit(axis: Array, unit: str | None, wanted: str | None) -> Array | None:
    if unit == wanted or unit is None or wanted is None:
        return axis
    for sizes in (_NANOMETRES, _ELECTRONVOLTS):
        if unit in sizes and wanted in sizes:
            return axis * sizes[unit] / sizes[wanted]
    if "cm-1" in (unit, wanted) and (other := {unit, wanted} & set(_NANOMETRES)):
        return 1e7 / _NANOMETRES[other.pop()] / axis
    return None


def _resampling(source: Array, target: Array) -> Any:
    """[source, target] triangular weights: linear interpolation or, from a finer axis, a weighted mean.

    Beyond its ends the source is taken as level.
    """
    order = np.argsort(source)
    centres = np.interp(target, source[order], order)
    centres = np.where(np.abs(centres - np.rint(centres)) < SAME_POSITION, np.rint(centres), centres)
    widths = np.maximum(np.abs(np.gradient(centres)), 1)
    reach = int(np.ceil(widths.max()))
    rows = np.floor(centres).astype(int) + np.arange(-reach, reach + 2)[:, None]
    weights = np.maximum(1 - np.abs(rows - centres) / widths, 0)
    return banded(rows, weights / weights.sum(axis=0), len(source))


def banded(rows: Array, weights: Array, inputs: int) -> Any:
    """The matrix whose column c has `weights[:, c]` in `rows[:, c]`. Rows are clipped to the ends."""
    columns = np.broadcast_to(np.arange(rows.shape[1]), rows.shape)
    places = np.clip(rows, 0, inputs - 1).ravel(), columns.ravel()
    matrix = sparse.csr_matrix((weights.ravel(), places), (inputs, rows.shape[1]))
    matrix.eliminate_zeros()
    return matrix
