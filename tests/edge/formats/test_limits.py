"""Past a limit, a file is refused before its memory is taken."""

import gzip
import io
import struct
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pytest

from spectredge import InputError, read_spectra
from spectredge.formats import limits


def zipped(name, content, repeats=1):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(name, "w") as member:
            member.writelines([content] * repeats)
        archive.writestr("note.npy", b"")
    return stream.getvalue()


def npy_header(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue()


def far_cell():
    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(stream)
    return stream.getvalue()


JCAMP = "##TITLE=a\n##FIRSTX=1\n##LASTX=2\n##NPOINTS={}\n##XYDATA=(X++(Y..Y))\n1As999999999\n##END="
PAST = {
    "wide.csv": lambda: b"id" + b",1" * (2 * limits.CHANNELS) + b"\n",
    "long.csv": lambda: b"id,1,2\n" + b"a,1,2\n" * limits.ROWS,
    "tall.csv": lambda: b"".join(b"%d,1\n" % channel for channel in range(2 * limits.CHANNELS + 1)),
    "line.csv.gz": lambda: gzip.compress(b"0" * (1 << 20)) * 3000,
    "rows.csv.gz": lambda: gzip.compress((b"0," * 2047 + b"0\n") * 256) * 3000,
    "far.xlsx": far_cell,
    "packed.xlsx": lambda: zipped("xl/workbook.xml", bytes(1 << 20), 130),
    "shape.npz": lambda: zipped("spectra.npy", npy_header((10**6, 10**6))),
    "points.jdx": lambda: JCAMP.format(10**10).encode(),
    "repeats.jdx": lambda: JCAMP.format(2).encode(),
    "points.spc": lambda: struct.pack("<BBxbIddI", 0, 0x4B, 0, 2**31, 1, 2, 1).ljust(600, b"\0"),
    "subfiles.spc": lambda: struct.pack("<BBxbIddI", 4, 0x4B, 0, 9, 1, 2, 2**31).ljust(600, b"\0"),
    "points.spe": lambda: b"$DATA:\n0 4000000000\n1\n",
}


@pytest.mark.parametrize("name", PAST)
def test_refusal(tmp_path, name):
    (tmp_path / name).write_bytes(PAST[name]())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{name}.* past the"):
            read_spectra(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
