"""Bruker OPUS, through brukeropus. A file holds several blocks; the one that is the result is read."""

import struct
from typing import Any

import numpy as np
from brukeropus import read_opus
from brukeropus.file.parse import parse_directory, parse_header

from spectredge.arrays import Array
from spectredge.formats.source import Source
from spectredge.formats.units import quantity
from spectredge.spectra import Spectra

# The result first: absorbance, log(1/R), reflectance, transmittance, Kubelka-Munk, ATR, Raman, emission,
# photoacoustic; then the single-channel spectra of the sample and the reference.
_PREFERRED = ("a", "logr", "r", "t", "km", "atr", "ra", "e", "pas", "sm", "rf")
_X_UNITS = {"WN": "cm-1", "MI": "um", "NM": "nm"}
_DIRECTORY_ENTRY_BYTES = 12
_SPARE_POINTS = 8


def read(source: Source) -> list[Spectra]:
    if source.gzipped:
        raise source.error("an OPUS file cannot be read gzipped; unpack it")
    _check_directory(source)
    try:
        with np.errstate(all="ignore"):
            opus = read_opus(str(source.path))
    except (struct.error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise source.error(f"the OPUS file is damaged ({error})", offset=0) from None
    key = min(opus.all_data_keys, key=_rank, default="")
    # brukeropus passes over a block that it cannot read, and another kind of spectrum would take its place.
    for block in (*opus.unmatched_data_blocks, *opus.parse_error_blocks):
        if _rank(block.get_data_key() or "")[0] < _rank(key)[0]:
            raise source.error(
                f"the {block.get_label()} block disagrees with its parameters", offset=block.start
            )
    if _rank(key)[0] == len(_PREFERRED):
        raise source.error("the OPUS file holds no spectrum, at most interferograms", offset=0)

    data = getattr(opus, key)
    values = np.atleast_2d(data.y).astype(float)
    _check_block(source, data, values)
    if key in opus.series_keys:
        values *= data.params.csf
    ids = [f"{source.name}#{row + 1}" for row in range(len(values))] if len(values) > 1 else [source.name]
    details = {"format": "Bruker OPUS", **quantity(data.label)}
    return [Spectra(values, data.x, ids, _X_UNITS.get(data.params.dxu), details=details)]


def _rank(key: str) -> tuple[int, str]:
    """Keys carry suffixes, as a_2 does for an older absorbance block."""
    kind = key.partition("_")[0]
    return _PREFERRED.index(kind) if kind in _PREFERRED else len(_PREFERRED), key


def _check_directory(source: Source) -> None:
    """brukeropus reads a block that is cut short without a word."""
    content = source.content()
    try:
        _, start, capacity, _ = parse_header(content)
        blocks = parse_directory(content[start : start + _DIRECTORY_ENTRY_BYTES * capacity])
    except struct.error:
        raise source.error("the OPUS file is cut short in its directory", offset=len(content)) from None
    for _, size, offset in blocks:
        if offset + size > len(content):
            message = (
                f"a block of {size} bytes starts here, but the file ends at {len(content)}; it is cut short"
            )
            raise source.error(message, offset=offset)


def _check_block(source: Source, data: Any, values: Array) -> None:
    block, parameters = data.block, data.params
    source.check_size(len(values), values.shape[1], offset=block.start)
    if dict(parameters.items()).get("dpf", 1) != 1:
        raise source.error(
            "the block holds integers, which cannot be read; export it as JCAMP-DX", offset=block.start
        )
    # A block may be longer than its spectrum, but then the stated extremes still fit.
    longer = (
        block.is_data() and not block.is_compact_data() and block.size // 4 > parameters.npt + _SPARE_POINTS
    )
    fits = not longer or np.allclose(
        [values.min(), values.max()], [parameters.mny, parameters.mxy], rtol=1e-4
    )
    if values.shape[1] != parameters.npt or not values.size or not fits:
        message = f"the parameters give {parameters.npt} points, but the block holds {block.size // 4}"
        raise source.error(message, offset=block.start)
