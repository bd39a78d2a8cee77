"""NumPy's .npz: a matrix of spectra, with the axis, ids and lab values as further arrays."""

import math
from typing import IO

import numpy as np

from spectredge.arrays import Array
from spectredge.formats import limits
from spectredge.formats.source import Source
from spectredge.formats.tables.headings import id_rank
from spectredge.formats.units import axis_unit, names_axis
from spectredge.spectra import Spectra

_VALUE_NAMES = ("values", "spectra", "spectrum", "x", "data", "counts", "intensity", "absorbance", "y")


def read(source: Source) -> list[Spectra]:
    with source.archive() as archive:
        arrays = {}
        for member in archive.infolist():
            with archive.open(member) as stream:
                name = member.filename.removesuffix(".npy")
                arrays[name] = _array(source, name, stream, member.file_size)

    values = np.atleast_2d(arrays.pop(_values_name(source, arrays))).astype(float, copy=False)
    unit = str(arrays.pop("unit", arrays.pop("axis_unit", "")))
    axis_name = next((name for name, array in arrays.items() if names_axis(name) and _is_numeric(array)), "")
    axis = arrays.pop(axis_name).astype(float).ravel() if axis_name else None
    if axis is not None and len(axis) != values.shape[1]:
        if len(axis) != len(values):
            raise source.error(f"{axis_name!r} has {len(axis)} positions, but the spectra are {values.shape}")
        values = values.T
    if axis is not None and not np.isfinite(axis).all():
        raise source.error(f"{axis_name!r} holds a position that is not a number")
    source.check_size(*values.shape)

    columns = {}
    for name, array in arrays.items():
        if array.ndim in (1, 2) and len(array) == len(values) and array.shape != values.shape:
            for index, column in enumerate(array.reshape(len(values), -1).T, 1):
                columns[name if array.size == len(values) else f"{name}{index}"] = _cells(column)
        elif axis is None and array.shape == values.shape[1:]:
            raise source.error(f"{name!r} has a value for each channel; if it is the axis, name it 'axis'")
        elif id_rank(name) == 0:
            raise source.error(f"{name!r} has {array.size} entries for {len(values)} spectra")
    id_name = min(columns, key=id_rank, default="")
    ids = (
        columns.pop(id_name) if id_rank(id_name) < math.inf else [f"row {n + 1}" for n in range(len(values))]
    )
    unit_name = axis_unit(unit or axis_name)
    return [Spectra(values, axis, ids, unit_name, columns, details={"format": "NumPy npz"})]


def _array(source: Source, name: str, stream: IO[bytes], stored_bytes: int) -> Array:
    """NumPy takes the memory that a header asks for, so the header is checked first."""
    npy = np.lib.format
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise ValueError("it holds pickled objects, which are never loaded; save text with .astype(str)")
        if math.prod(shape) > limits.VALUES:
            raise ValueError(f"its shape {shape} is past the limit of {limits.VALUES:,} values")
        if math.prod(shape) * dtype.itemsize > stored_bytes:
            raise ValueError(f"its header gives the shape {shape}, but only {stored_bytes} bytes follow")
        stream.seek(0)
        array: Array = npy.read_array(stream, allow_pickle=False)
    except ValueError as error:
        raise source.error(f"array {name!r} cannot be read: {error}") from None
    return array


def _values_name(source: Source, arrays: dict[str, Array]) -> str:
    numeric = {name: array for name, array in arrays.items() if _is_numeric(array)}
    matrices = [name for name, array in numeric.items() if array.ndim == 2]
    if len(matrices) == 1:
        return matrices[0]
    candidates = matrices or [
        name for name, array in numeric.items() if array.ndim == 1 and not names_axis(name)
    ]
    for known in _VALUE_NAMES:
        for name in candidates:
            if name.lower() == known:
                return name
    raise source.error(
        f"cannot tell which of the arrays {', '.join(arrays)} holds the spectra; name it 'spectra'"
    )


def _is_numeric(array: Array) -> bool:
    return array.dtype.kind in "fiu" and array.size > 0


def _cells(column: Array) -> list[str]:
    if column.dtype.kind == "f":
        return ["" if np.isnan(value) else str(value).removesuffix(".0") for value in column]
    if column.dtype.kind == "S":
        column = np.char.decode(column, "utf-8", "replace")
    return [str(cell) for cell in (column.astype(int) if column.dtype == bool else column)]
