"""Instrument files: written here from each specification, and as the vendors' software wrote them."""

import csv
import gzip
import re
import struct
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError, read_spectra

COUNTS = np.random.default_rng(0).poisson(300, 512)
WAVES = np.arange(400, 912) / 2


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("instruments")

    def read(content, name="scan.txt"):
        (folder / name).write_bytes(content.encode("cp1252") if isinstance(content, str) else content)
        return read_spectra(folder / name)

    return read


def lines(values, form="{}"):
    return "".join(f"{form.format(*np.atleast_1d(row))}\r\n" for row in values)


def jcamp(table, count, form="XYDATA=(X++(Y..Y))"):
    return (
        f"##TITLE= test $$ comment\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##YUNITS=ABSORBANCE\n##X_FACTOR=1\n"
        f"##YFACTOR=0.5\n##FIRSTX=1\n##LASTX={count}\n"
        f"##NPOINTS={count}\n##{form}\n{table}\n##END=\n"
    )


def squeezed(value, positive, negative):
    digits = str(abs(value))
    return (positive if value >= 0 else negative)[int(digits[0])] + digits[1:]


def compressed(values, form):
    def sqz(value):
        return squeezed(value, "@ABCDEFGHI", " abcdefghi")

    def dup(tokens):
        runs = [(token, len(list(run))) for token, run in groupby(tokens)]
        return [token + (squeezed(count, " STUVWXYZs", "") if count > 1 else "") for token, count in runs]

    rows = []
    for start in range(0, len(values), 12):
        row = values[start : start + 12 + form.startswith("DIF")]
        differences = [
            sqz(row[0]),
            *(squeezed(int(step), "%JKLMNOPQR", " jklmnopqr") for step in np.diff(row)),
        ]
        tokens = {
            "AFFN": [f" {value:.6E}" for value in row],
            "PAC": [f"{value:+}" for value in row],
            "SQZ": map(sqz, row),
            "SQZDUP": dup(map(sqz, row)),
            "DIF": differences,
            "DIFDUP": dup(differences),
        }[form]
        rows.append(f"{start + 1}{''.join(tokens)}")
    return "\n".join(rows)


def spc(subfiles, *, flags=0, exponent=-128, order="<", axis=None, log=b""):
    """`subfiles` holds (exponent, bytes) for each; the axis runs from 1100 nm in steps of 2."""
    points = len(subfiles[0][1]) // (2 if flags & 1 else 4)
    body = b"" if axis is None else np.array(axis, f"{order}f4").tobytes()
    body += b"".join(struct.pack(f"{order}xb30x", own) + data for own, data in subfiles)
    flags |= 4 * (len(subfiles) > 1) | 0x80 * (axis is not None)
    fields = flags, 0x4B + (order == ">"), exponent, points, 1100, 1098 + 2 * points, len(subfiles), 3, 2
    head = struct.pack(f"{order}BBxbIddIBB", *fields).ljust(248, b"\0")
    return (head + struct.pack(f"{order}I", 512 + len(body) if log else 0)).ljust(512, b"\0") + body + log


def opus(*kinds):
    """A block of COUNTS · kind and its parameters, for each kind: 4 is absorbance and 1 a single channel."""
    blocks = []
    for kind in kinds:
        values = (COUNTS * kind).astype("<f4")
        numbers = {"FXV": 4000, "LXV": 2978, "CSF": 1, "MXY": values.max(), "MNY": values.min()}
        parameters = struct.pack("<4s2hi4s2hi4s2h4s", b"DPF", 0, 2, 1, b"NPT", 0, 2, 512, b"DXU", 3, 2, b"WN")
        parameters += b"".join(
            struct.pack("<4s2hd", key.encode(), 1, 4, value) for key, value in numbers.items()
        )
        code = 3 | (1 if kind == 1 else 3) << 2 | kind << 10
        blocks += [(code, values.tobytes()), (code | 1 << 4, parameters + b"END\0\0\0\0\0")]
    starts = np.cumsum([24 + 12 * 10, *(len(content) for _, content in blocks)])
    entries = [
        struct.pack("<3i", code, len(data) // 4, at) for (code, data), at in zip(blocks, starts, strict=False)
    ]
    head = struct.pack("<4sd3i", b"\n\n\xfe\xfe", 920622, 24, 10, len(blocks)) + b"".join(entries).ljust(
        120, b"\0"
    )
    return head + b"".join(content for _, content in blocks)


MCA = (
    "<<PMCA SPECTRUM>>\r\nGAIN - 1\r\nLIVE_TIME - 59.5\r\n"
    "REAL_TIME - 60.0\r\n<<CALIBRATION>>\r\nLABEL - keV\r\n"
    f"100 2.5\r\n300 6.5\r\n<<DATA>>\r\n{lines(COUNTS)}<<END>>\r\n"
)
SPE = (
    f"$SPEC_ID:\r\nsoil\r\n$MEAS_TIM:\r\n59.5 60\r\n$DATA:\r\n0 511\r\n{lines(COUNTS, '{:8}')}"
    "$ENER_FIT:\r\n0.4 0.02\r\n$MCA_CAL:\r\n3\r\n5.0E-001 2.0E-002 0.0E+000 keV\r\n"
)
MSA = (
    "#FORMAT      : EMSA/MAS Spectral Data File\r\n#NPOINTS     : 512.\r\n#NCOLUMNS    : 4.\r\n"
    "#XUNITS      : keV\r\n"
    "#DATATYPE    : Y\r\n#XPERCHAN    : 2.0 E-02\r\n#OFFSET      : 0.5\r\n"
    "#LIVETIME  -s: 59.5\r\n#REALTIME  -s: 60.\r\n"
    f"#SPECTRUM    :\r\n{lines(COUNTS.reshape(-1, 4), '{}., {}., {}., {}.,')}#ENDOFDATA   :\r\n"
)
OCEAN = (
    "Data from scan.txt Node\r\n\r\nNumber of Pixels in Spectrum: 512\r\n>>>>>Begin Spectral Data<<<<<\r\n"
    + lines(np.c_[WAVES, COUNTS], "{:.2f}\t{:.2f}")
)
AVANTES = "Integration time: 1 ms\r\nWave   ;Dark   ;Sample\r\n[nm]   ;[counts] ;[counts]\r\n" + lines(
    np.c_[WAVES, COUNTS], "{:.2f}; 1.00;{:.2f}"
)
FILES = {
    "a.jdx": jcamp(compressed((2 * COUNTS).tolist(), "DIFDUP"), 512).encode(),
    "a.spc": spc([(0, COUNTS.astype("<f4").tobytes())], log=b"log"),
    "a.0": opus(1),
    "a.mca": MCA.encode(),
    "a.spe": SPE.encode(),
    "a.msa": MSA.encode(),
    "ocean.txt": OCEAN.encode(),
    "a.trt": AVANTES.encode(),
}


def test_the_vendors_own_files(references):
    with (references / "files" / "expected.csv").open() as stream:
        for row in csv.DictReader(stream):
            spectra = read_spectra(references / "files" / row["path"])
            assert spectra.values.shape == (int(row["n_spectra"]), int(row["n_channels"]))
            found = [spectra.values[0, 0], spectra.values.sum()]
            np.testing.assert_allclose(found, [float(row["first_y"]), float(row["sum_y"])], 1e-6)
            if points := re.findall(r"([\d.]+)=([\d.]*\d)", row["note"] * row["path"].endswith(".mca")):
                channels, energies = np.array(points, float).T
                np.testing.assert_allclose(
                    np.interp(channels, range(2048), spectra.axis), energies, atol=0.02
                )
            else:
                np.testing.assert_allclose(
                    spectra.axis[[0, -1]], [float(row["first_x"]), float(row["last_x"])], 1e-6
                )


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_known_by_its_content(read, name):
    for spectra in (read(FILES[name], name), read(FILES[name], "renamed.csv")):
        np.testing.assert_array_equal(spectra.values, [COUNTS])


@pytest.mark.parametrize("name", ["a.mca", "a.spe", "a.msa"])
def test_counting_detectors_keep_calibration_and_live_time(read, name):
    spectra = read(gzip.compress(FILES[name]), f"{name}.gz")
    np.testing.assert_allclose(spectra.axis, 0.5 + 0.02 * np.arange(512))
    assert (spectra.unit, spectra.counts, spectra.ids) == ("keV", True, ["a"])
    assert spectra.columns == {"live_time_s": ["59.5"], "real_time_s": ["60"]}


def test_calibrations_in_other_forms(read):
    for content in (re.sub(r"(?s)<<CALIB.*(?=<<DATA)", "", MCA), SPE.partition("$ENER_FIT")[0]):
        spectra = read(content)
        assert (spectra.unit, spectra.axis[-1], spectra.counts) == ("channel", 511, True)
    assert read(MCA.replace("keV", "eV")).axis[100] == pytest.approx(0.0025)
    assert read(SPE.replace("0.0E+000", "1.0E-006")).axis[100] == pytest.approx(2.51)
    assert read(SPE.partition("$MCA_CAL")[0]).axis[100] == pytest.approx(2.4)
    assert read(SPE.replace("0 511", "10 521")).axis[0] == pytest.approx(0.7)
    assert read(MSA.replace("#OFFSET      : 0.5", "#CHOFFSET    : 50")).axis[0] == -1
    pairs = read(MSA.replace(": Y", ": XY").replace("512.", "256."))
    np.testing.assert_array_equal([pairs.axis, pairs.values[0]], COUNTS.reshape(-1, 2).T)


@given(
    values=st.lists(
        st.one_of(st.integers(-99999, 99999), st.sampled_from([0, 5, 55])), min_size=2, max_size=60
    ),
    form=st.sampled_from(["AFFN", "PAC", "SQZ", "SQZDUP", "DIF", "DIFDUP"]),
)
def test_jcamp_compressions(read, values, form):
    spectra = read(jcamp(compressed(values, form), len(values)))
    np.testing.assert_array_equal(spectra.values[0], np.array(values) / 2)
    np.testing.assert_allclose(spectra.axis, np.arange(len(values)) + 1)


def test_jcamp_repeats_a_difference_and_counts_past_nine(read):
    assert (2 * read(jcamp("1@JVjS1\n16g?", 17)).values[0, :16]).tolist() == [0, 1, 2, 3, *range(4, -8, -1)]


@pytest.mark.parametrize("table", ["1,2; 3,4.5 7,6", "1, 2\n3, 4.5\n7, 6", "1,00, 2,0\n3,00, 4,5\n7,00, 6,0"])
def test_jcamp_points(read, table):
    spectra = read(jcamp(table, 3, "XYPOINTS=(XY..XY)"))
    assert (spectra.axis.tolist(), spectra.values.tolist()) == ([1, 3, 7], [[1, 2.25, 3]])


def test_jcamp_blocks_and_pages(read):
    link = "##TITLE=two\n##DATA TYPE=LINK\n##BLOCKS=2\n" + jcamp("1 2 4", 2) + jcamp("1 6 8", 2) + "##END=\n"
    assert (read(link).ids, read(link).values.tolist()) == (["scan#1", "scan#2"], [[1, 2], [3, 4]])
    with pytest.raises(InputError, match="line 3: ##BLOCKS gives 2 blocks"):
        read(link[: link.rindex("##TITLE")])
    pages = "".join(
        f"##PAGE=N={n}\n##DATA TABLE=(X++({y}..{y})), XYDATA\n2 {n} 5 6\n" for n, y in enumerate("RI", 1)
    )
    spectra = read(
        "##TITLE=t\n##NTUPLES=NMR SPECTRUM\n##SYMBOL=X,R,I,N\n##VAR_DIM=3,3,3,2\n"
        "##FIRST=20,1,2,1\n##LAST=10,6,6,2\n"
        f"##FACTOR=10,2,3,1\n{pages}##END NTUPLES=\n##END=\n"
    )
    assert (spectra.axis.tolist(), spectra.values.tolist()) == ([20, 15, 10], [[2, 10, 12]])


@pytest.mark.parametrize("order", "<>")
def test_spc_number_formats_and_subfiles(read, order):
    values = COUNTS - 300
    whole, halves = (
        (values * 2**20).astype(f"{order}i4").tobytes(),
        (values * 16).astype(f"{order}i2").tobytes(),
    )
    floats = values.astype(f"{order}f4").tobytes()
    for content, expected in (
        (spc([(0, whole)], exponent=12, order=order), [values]),
        (spc([(0, halves)], exponent=12, flags=1, order=order), [values]),
        (
            spc([(12, whole), (13, whole), (-128, floats)], exponent=4, order=order),
            [values, 2 * values, values],
        ),
    ):
        spectra = read(content, "a.spc")
        np.testing.assert_array_equal(spectra.values, expected)
        assert (spectra.axis[-1], spectra.unit) == (2122, "nm")
    np.testing.assert_array_equal(read(spc([(0, floats)], axis=WAVES, order=order), "a.spc").axis, WAVES)


def test_spc_with_an_axis_in_each_subfile(read):
    subfile = struct.pack("<xb14xI12x", -128, 512) + np.array([WAVES, COUNTS], "<f4").tobytes()
    spectra = read(
        struct.pack("<BBxbIddI", 0xC4, 0x4B, -128, 0, 0, 0, 2).ljust(512, b"\0") + 2 * subfile, "a.spc"
    )
    np.testing.assert_array_equal([spectra.axis, *spectra.values], [WAVES, COUNTS, COUNTS])


def test_old_spc_swaps_its_words(read):
    words = ((COUNTS - 300) * 40001).astype("<i4").view("<u2").reshape(-1, 2)[:, ::-1]
    content = struct.pack("<BBhfffB", 0, 0x4D, 32, 512, 4000, 400, 1).ljust(256, b"\0") + words.tobytes()
    spectra = read(content, "a.spc")
    np.testing.assert_array_equal(spectra.values[0], (COUNTS - 300) * 40001)
    assert spectra.describe() == "1 spectrum, 512 channels, 4000 to 400 cm-1"


def test_opus_gives_the_result_and_never_falls_back_from_a_damaged_one(read):
    content = opus(4, 1)
    np.testing.assert_array_equal(read(content).values[0], 4 * COUNTS)
    with pytest.raises(InputError, match="offset 144: the Absorbance block"):
        read(content.replace(struct.pack("<i", 512) + b"DXU", struct.pack("<i", 600) + b"DXU", 1))


def test_ocean_dialects(read):
    rows = lines(np.c_[WAVES, COUNTS], "{:.2f}\t{:.3f}").replace(".", ",")
    spanish = f"Número de píxeles en el espectro procesado: 512\n>>>>> Comienza<<<<<\n{rows}>>>>> Fin<<<<<\n"
    jaz = (
        ">>>>>Begin Processed Spectral Data<<<<<\nW\tD\tR\tS\tP\n"
        + rows.replace("\t", "\t0\t9\t5\t")
        + ">>>>>End<<<<<"
    )
    for content in (spanish, jaz):
        np.testing.assert_array_equal(read(content).values[0], COUNTS)
    with pytest.raises(InputError, match="line 1: the number of pixels gives 513"):
        read(spanish.replace("512", "513", 1))
    series = [["", "", *WAVES], *(["2026-01-04 10:00:00.1", 1767520800100, *COUNTS * n] for n in (1, 2))]
    spectra = read(
        OCEAN[: OCEAN.index("200.00")] + "".join("\t".join(map(str, row)) + "\n" for row in series)
    )
    np.testing.assert_array_equal([spectra.axis, *spectra.values], [WAVES, COUNTS, 2 * COUNTS])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.jdx", b"NPOINTS=512", b"NPOINTS=513"),
        ("a.jdx", b"NPOINTS=512", b"NPOINTS=500"),
        ("a.jdx", b"LASTX=512", b"LASTX=612"),
        ("a.jdx", b"##YFACTOR", b"##FIRSTY=9\n##YFACTOR"),
        ("a.jdx", b"\n13", b"J\n13"),
        ("a.spc", struct.pack("<I", 512), struct.pack("<I", 500)),
        ("a.spc", struct.pack("<I", 512), struct.pack("<I", 513)),
        ("a.0", struct.pack("<i", 512) + b"DXU", struct.pack("<i", 20) + b"DXU"),
        ("a.mca", b"GAIN - 1", b"GAIN - 2"),
        ("a.mca", b"<<DATA>>\r\n", b"<<DATA>>\r\nx"),
        ("a.spe", b"0 511", b"0 1023"),
        ("a.msa", b"512.", b"500."),
        ("ocean.txt", b": 512", b": 500"),
        ("a.trt", b"300.00; 1.00;", b"300.00;"),
    ],
)
def test_a_header_that_disagrees_with_the_data(read, name, old, new):
    with pytest.raises(InputError, match=rf"{name}, (line|offset) \d+: "):
        read(FILES[name].replace(old, new, 1), name)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_short_never_gives_less(read, name):
    content = FILES[name]
    for size in {*range(1, len(content), 97), *range(len(content) - 12, len(content))}:
        if name == "a.trt" and content[:size].rstrip(b" ").endswith(b"\n"):
            continue  # Avantes states no length, so a cut after a whole row cannot be seen
        try:
            spectra = read(content[:size], name)
        except InputError as error:
            assert re.search(rf"{name}, (line|offset) \d+: ", str(error))
        else:
            np.testing.assert_array_equal(spectra.values, [COUNTS])


@pytest.mark.parametrize("name", ["a.spc", "a.spe", "a.mca", "a.msa", "a.dx"])
@pytest.mark.parametrize(
    "content", [struct.pack("<f", 0.7) + bytes(range(256)), "1 2\n2 5\n3 4\n"], ids=["binary", "text"]
)
def test_another_vendors_file_with_the_same_extension(read, name, content):
    with pytest.raises(InputError, match=f"{name}, offset 0: .* another vendor"):
        read(content, name)


@pytest.mark.parametrize("name", FILES)
@given(changes=st.lists(st.tuples(st.integers(0, 260), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_changed_header_gives_a_message_or_every_channel(read, name, changes):
    content = bytearray(FILES[name])
    for offset, byte in changes:
        content[offset] = byte
    try:
        spectra = read(bytes(content), name)
    except InputError as error:
        assert name in str(error)
    else:
        assert spectra.values.shape[1] == 512 or name == "a.trt"
