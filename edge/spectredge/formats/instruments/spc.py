"""Galactic (Thermo GRAMS) SPC: the new format in either byte order, and the old one. Names follow SPC.H."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.source import Source
from spectredge.formats.units import axis_unit, quantity
from spectredge.spectra import Spectra

TSPREC, TMULTI, TALABS, TXYXYS, TXVALS = 0x01, 0x04, 0x20, 0x40, 0x80
_BIG_ENDIAN, _OLD = 0x4C, 0x4D
_FLOAT_EXPONENT = -128
_SUBHEADER_BYTES = 32
_X_UNITS = {
    **{1: "cm-1", 2: "um", 3: "nm", 13: "cm-1", 14: "eV", 17: "channel"},
    **{4: "seconds", 5: "minutes", 6: "hz", 9: "m/z", 10: "ppm"},
}
_QUANTITIES = {2: "absorbance", 4: "counts", 10: "log(1/R)", 128: "transmittance", 129: "reflectance"}


class Cursor:
    def __init__(self, source: Source) -> None:
        self.source, self.content, self.offset = source, source.content(), 0
        self.is_old = self.content[1] == _OLD
        self.order = ">" if self.content[1] == _BIG_ENDIAN else "<"

    def take(self, size: int) -> bytes:
        if self.offset + size > len(self.content):
            message = f"the file ends within the next {size} bytes; it is cut short, or no Galactic SPC"
            raise self.source.error(message, offset=self.offset)
        self.offset += size
        return self.content[self.offset - size : self.offset]

    def fields(self, layout: str, size: int) -> tuple[Any, ...]:
        return struct.unpack_from(self.order + layout, self.take(size))

    def array(self, kind: str, count: int) -> Array:
        dtype = np.dtype(self.order + kind)
        with np.errstate(invalid="ignore"):
            return np.frombuffer(self.take(count * dtype.itemsize), dtype).astype(float)


@dataclass(frozen=True)
class Header:
    """`subfiles` is None in the old format, which does not count them. `labels` are the x and y axes' own."""

    flags: int
    exponent: int
    points: int
    first: float
    last: float
    subfiles: int | None
    x_type: int
    y_type: int
    labels: bytes
    log_offset: int = 0


def read(source: Source) -> Iterator[Spectra]:
    cursor = Cursor(source)
    header = _header(cursor)
    own_axes = bool(header.flags & TXYXYS)
    if not own_axes and (header.points < 1 or not np.isfinite([header.first, header.last]).all()):
        raise source.error("the header gives no points or no axis; this is no Galactic SPC file", offset=4)
    source.check_size(header.subfiles or 1, 1 if own_axes else header.points, offset=4)
    axis = None
    if not own_axes:
        listed = header.flags & TXVALS
        axis = (
            cursor.array("f4", header.points)
            if listed
            else np.linspace(header.first, header.last, header.points)
        )

    x_label, y_label, *_ = (
        [*header.labels.decode("latin-1").split("\0"), ""] if header.flags & TALABS else ("", "")
    )
    unit = axis_unit(x_label) or _X_UNITS.get(header.x_type)
    details = {"format": "Galactic SPC", **quantity(y_label or _QUANTITIES.get(header.y_type, ""))}
    for number, start in enumerate(_subfile_starts(cursor, header), 1):
        cursor.offset = start
        exponent, points = cursor.fields("xb14xI", _SUBHEADER_BYTES)
        if own_axes:
            source.check_size(1, points, offset=start)
            axis = cursor.array("f4", points)
        if axis is None or not len(axis) or not np.isfinite(axis).all():
            raise source.error("the subfile has no usable axis", offset=start)
        is_lone = header.subfiles == 1
        values = _ordinates(cursor, header, exponent, len(axis))
        yield Spectra(
            values[None], axis, [source.name if is_lone else f"{source.name}#{number}"], unit, details=details
        )
    if not own_axes:
        _check_nothing_is_left(cursor, header)


def _header(cursor: Cursor) -> Header:
    if cursor.is_old:
        flags, exponent, points, first, last, x_type, y_type, labels = cursor.fields("BxhfffBB176x30s", 224)
        points = int(points) if 0 < points < 2**31 and points % 1 == 0 else 0
        return Header(
            flags, exponent, points, first, last, None if flags & TMULTI else 1, x_type, y_type, labels
        )
    flags, exponent, points, first, last, subfiles, *rest = cursor.fields("B2xbIddIBB188x30sI", 512)
    return Header(flags, exponent, points, first, last, max(subfiles, 1), *rest)


def _subfile_starts(cursor: Cursor, header: Header) -> Iterator[int]:
    if header.subfiles is None:
        yield cursor.offset
        while cursor.content[cursor.offset : cursor.offset + 4096].strip(b"\0\x1a"):
            yield cursor.offset
    elif header.flags & TXYXYS and header.points >= 512 and header.flags & TMULTI:
        cursor.offset = header.points  # of a directory, whose entries are an offset, a size and a time
        yield from [cursor.fields("I", 12)[0] for _ in range(header.subfiles)]
    else:
        for _ in range(header.subfiles):
            yield cursor.offset


def _ordinates(cursor: Cursor, header: Header, subfile_exponent: int, points: int) -> Array:
    """Floats, or fixed-point fractions: y = integer · 2^(exponent − bits)."""
    exponent = subfile_exponent if header.flags & TMULTI else header.exponent
    if _FLOAT_EXPONENT in (exponent, header.exponent):
        return cursor.array("f4", points)
    if abs(exponent) > 127:
        raise cursor.source.error(
            f"the exponent {exponent} is impossible; this is no Galactic SPC file", offset=2
        )
    if header.flags & TSPREC:
        return cursor.array("i2", points) * 2.0 ** (exponent - 16)
    if cursor.is_old:  # the more significant word comes first
        high, low = cursor.array("i2", 2 * points).reshape(-1, 2).T
        integers: Array = high * 65536 + low % 65536
        return integers * 2.0 ** (exponent - 32)
    return cursor.array("i4", points) * 2.0 ** (exponent - 32)


def _check_nothing_is_left(cursor: Cursor, header: Header) -> None:
    """A header that counts too few points or subfiles leaves data between the last one and the log."""
    end = header.log_offset or len(cursor.content)
    if cursor.offset > end or cursor.content[cursor.offset : end].strip(b"\0\x1a"):
        message = (
            f"by the header's {header.points} points the data end here, but in the file they end at {end}"
        )
        raise cursor.source.error(message, offset=cursor.offset)
