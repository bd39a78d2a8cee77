"""A clean table, saved again in every way that people do, gives the same spectra or a message."""

import csv
import gzip
import io
import tracemalloc

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError, Spectra, read_spectra
from spectredge.formats import stream_spectra
from spectredge.formats.writing import spreadsheet_safe, write_table
from tests.synthetic import mixtures

VALUES, AMOUNTS, AXIS = mixtures(count=12, channels=30)
VALUES, FAT = VALUES.round(5), AMOUNTS[:, 0].round(2)
NAMES = [f"Blé {row}µ" for row in range(12)]


def table(ids=NAMES, heading="{:g}", lab=True):
    rows = [["id", "fat", *map(heading.format, AXIS)]]
    rows += [[name, str(fat), *map(str, row)] for name, fat, row in zip(ids, FAT, VALUES, strict=True)]
    return rows if lab else [[row[0], *row[2:]] for row in rows]


def transposed(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


def as_text(rows, delimiter=",", **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, **{"lineterminator": "\n"} | options).writerows(rows)
    return stream.getvalue()


def as_workbook(rows, **other_sheets):
    def typed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell or None

    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, content in {**other_sheets, "spectra": rows}.items():
        sheet = workbook.create_sheet(name)
        for row in content:
            sheet.append([typed(cell) for cell in row])
    workbook.save(stream)
    return stream.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_spectra(tmp_path / name)

    return read


TITLE = [["NIR export, batch 7"], ["Exported", "2026-01-04"], []]
SAVERS = {
    "plain": as_text,
    "tabs": lambda rows: as_text(rows, "\t"),
    "semicolons": lambda rows: as_text(rows, ";"),
    "spaces": lambda rows: as_text(rows, " "),
    "aligned": lambda rows: as_text(rows, " ").replace(" 0.", "    0."),
    "decimal commas": lambda rows: as_text(commas(rows), ";"),
    "decimal commas in tabs": lambda rows: as_text(commas(rows), "\t"),
    "decimal commas in spaces": lambda rows: as_text(commas(rows), " "),
    "decimal commas in quotes": lambda rows: as_text(commas(rows)),
    "all quoted": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL),
    "padded": lambda rows: as_text(rows).replace(",", ", "),
    "title": lambda rows: as_text(TITLE + rows),
    "padded title": lambda rows: as_text(
        [row + [""] * (len(rows[0]) - len(row)) for row in TITLE + rows], ";"
    ),
    "comments": lambda rows: f"# by hand\n# {as_text(rows)}# end\n",
    "empty rows": lambda rows: as_text([[], *rows[:3], [], [""] * 5, *rows[3:], [" "]]),
    "trailing separator": lambda rows: as_text([[*row, ""] for row in rows]),
    "empty first column": lambda rows: as_text([["", *row] for row in rows]),
    "sep line": lambda rows: "sep=;\n" + as_text(rows, ";"),
    "windows": lambda rows: as_text(rows, lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda rows: as_text(rows, lineterminator="\r"),
    "no final newline": lambda rows: as_text(rows).rstrip(),
    "byte-order mark": lambda rows: as_text(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: as_text(rows, "\t").encode("utf-16"),
    "gzip": lambda rows: gzip.compress(as_text(rows).encode()),
    "xlsx": as_workbook,
    "xlsx with notes": lambda rows: as_workbook(TITLE + [["", *row] for row in rows], notes=[["by", "me"]]),
}


@pytest.mark.parametrize("ids", [NAMES, [str(173 + row) for row in range(12)]], ids=["names", "numbers"])
@pytest.mark.parametrize("lab", [True, False], ids=["lab", "bare"])
@pytest.mark.parametrize("turn", [list, transposed])
@pytest.mark.parametrize("saver", SAVERS)
def test_every_way_of_saving_gives_the_same(read, saver, turn, lab, ids):
    spectra = read(SAVERS[saver](turn(table(ids, lab=lab))))
    np.testing.assert_array_equal(spectra.values, VALUES)
    np.testing.assert_array_equal(spectra.axis, AXIS)
    assert spectra.ids == ids
    assert list(spectra.columns) == ["fat"] * lab
    if lab:
        np.testing.assert_array_equal(spectra.numbers("FAT"), FAT)


@pytest.mark.parametrize("turn", [list, transposed])
@pytest.mark.parametrize("delimiter", [",", " "])
@pytest.mark.parametrize(
    ("heading", "unit"),
    [("{:g} nm", "nm"), ("X{:.1f}", None), ("nm_{:g}", "nm"), ("{:g}cm-1", "cm-1"), ("{:.3e}", None)],
)
def test_headings(read, heading, unit, delimiter, turn):
    ids = [f"s{row}" for row in range(12)]
    spectra = read("\n".join(map(delimiter.join, turn(table(ids, heading)))))
    np.testing.assert_array_equal(spectra.axis, AXIS)
    np.testing.assert_array_equal(spectra.values, VALUES)
    assert (spectra.unit, spectra.ids) == (unit, ids)


@pytest.mark.parametrize("turn", [list, transposed])
def test_lab_values_after_a_descending_axis(read, turn):
    spectra = read(as_text(turn([[row[0], *row[:1:-1], row[1]] for row in table()])))
    np.testing.assert_array_equal(spectra.axis, AXIS[::-1])
    np.testing.assert_array_equal(spectra.values, VALUES[:, ::-1])
    np.testing.assert_array_equal(spectra.numbers("fat"), FAT)


def test_channels_sorted_as_text_are_put_in_order(read):
    spectra = read("id,1000,1002,996,998\na,3,4,1,2\n")
    assert (spectra.axis.tolist(), spectra.values.tolist()) == ([996, 998, 1000, 1002], [[1, 2, 3, 4]])


def test_parts_side_by_side_keep_their_order(read):
    assert read("id,1,2,3,1,2,3\na,1,2,3,4,5,6\n").values.tolist() == [[1, 2, 3, 4, 5, 6]]


def test_named_columns_that_end_in_numbers_are_no_channels(read):
    spectra = read("id,C16,C18,900,902,904\na,1,2,3,4,5\n")
    assert (list(spectra.columns), spectra.axis.tolist()) == (["C16", "C18"], [900, 902, 904])


@pytest.mark.parametrize(("corner", "unit"), [("", ""), ("", "AU"), ("Unit", "AU"), ("[-]", "")])
def test_a_row_of_units_is_no_spectrum(read, corner, unit):
    header, *rows = table()
    spectra = read(as_text([header, [corner, "%", *[unit] * len(AXIS)], *rows]))
    np.testing.assert_array_equal(spectra.values, VALUES)
    np.testing.assert_array_equal(spectra.numbers("fat"), FAT)


@pytest.mark.parametrize("heading", ["25", "2019"])
def test_a_lab_column_headed_by_a_number_is_no_channel(read, heading):
    header, *rows = table()
    with pytest.raises(InputError, match=f"column 2, headed '{heading}'"):
        read(as_text([["id", heading, *header[2:]], *rows]))


def test_row_names_as_r_writes_them(read):
    spectra = read('"fat" "X900" "X902" "X904"\n"a" 1 0.1 0.2 0.3\n"b" NA 0.4 0.5 0.6\n')
    assert (spectra.ids, spectra.columns, spectra.values[1, 0]) == (["a", "b"], {"fat": ["1", ""]}, 0.4)


def test_a_sample_column_is_the_id_and_stays_a_column(read):
    spectra = read("Sample,900,902,904\na,1,2,3\na,1,2,4\n")
    assert spectra.ids == spectra.text("sample") == ["a", "a"]


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("", None),
        ("energy_keV,counts\n", "keV"),
        ("channel,counts\n", "channel"),
        ("Sample,wheat\nScans,32\nWavenumber,Absorbance\n", "cm-1"),
        ("Wavelength,Intensity\n[nm],[a.u.]\n", "nm"),
    ],
)
def test_two_columns_are_one_spectrum_named_after_the_file(read, header, unit):
    spectra = read(header + as_text(zip(AXIS, VALUES[0], strict=True)) + "Operator,me\n", "soil 1.txt")
    assert (spectra.ids, spectra.unit, spectra.columns) == (["soil 1"], unit, {})
    assert spectra.counts == (unit in ("keV", "channel"))
    np.testing.assert_array_equal(spectra.values, VALUES[:1])
    np.testing.assert_array_equal(spectra.axis, AXIS)


def test_of_two_axes_the_calibrated_one_is_taken(read):
    spectra = read("Channel,Energy (keV),Counts\n0,0.1,5\n1,0.12,9\n2,0.14,7\n")
    assert (spectra.axis.tolist(), spectra.unit, spectra.values.tolist()) == (
        [0.1, 0.12, 0.14],
        "keV",
        [[5, 9, 7]],
    )


def test_the_axis_may_be_repeated_beside_each_spectrum(read):
    spectra = read(as_text([["nm", "a", "nm", "b"], *zip(AXIS, VALUES[0], AXIS, VALUES[1], strict=True)]))
    assert spectra.ids == ["a", "b"]
    np.testing.assert_array_equal(spectra.values, VALUES[:2])


def test_no_axis_is_invented(read):
    for content in (as_text(VALUES), as_text([[f"V{n + 1}" for n in range(30)], *VALUES])):
        spectra = read(content)
        assert spectra.axis is None
        np.testing.assert_array_equal(spectra.values, VALUES)
    assert read(as_text(VALUES[:1].T)).values.shape == (1, 30)


def test_a_header_or_a_first_column_alone_is_the_axis(read):
    for content in (as_text([AXIS, *VALUES]), as_text(np.c_[AXIS, VALUES.T])):
        spectra = read(content)
        np.testing.assert_array_equal(spectra.axis, AXIS)
        np.testing.assert_array_equal(spectra.values, VALUES)


def test_channel_numbers_beside_sample_numbers(read):
    rows = [["id", *range(30)], *([row + 1, *values] for row, values in enumerate(VALUES))]
    np.testing.assert_array_equal(read(as_text(rows)).values, VALUES)
    rows[0][0] = "channel"
    np.testing.assert_array_equal(read(as_text(transposed(rows))).values, VALUES)


@pytest.mark.parametrize(("name", "step", "axis"), [("{}", 2, AXIS + 0.5), ("s{}", 1, np.arange(30))])
def test_sample_names_that_could_be_an_axis(read, name, step, axis):
    rows = [["id", *axis], *([name.format(361 + step * n), *row] for n, row in enumerate(VALUES))]
    for turn in (list, transposed):
        np.testing.assert_array_equal(read(as_text(turn(rows))).values, VALUES)


def test_measured_tables_read_the_same_in_columns(read, references):
    for path in [*references.glob("data/*/test.csv.gz"), references / "rbs/snso/test.csv.gz"]:
        with gzip.open(path, "rt") as stream:
            rows = list(csv.reader(stream))[:16]
        first = next(index for index, heading in enumerate(rows[0]) if heading[0].isdigit())
        values = np.array([row[first:] for row in rows[1:]], float)
        for kept in (rows, [[row[0], *row[first:]] for row in rows]):
            for turn in (list, transposed):
                np.testing.assert_array_equal(
                    read(as_text(commas(turn(kept)), ";")).values, values, path.parent.name
                )


def test_spectra_named_by_concentration_on_whole_nanometres(read):
    rows = [["wavelength", *range(10, 130, 10)], *([400 + n, *row] for n, row in enumerate(VALUES.T))]
    np.testing.assert_array_equal(read(as_text(rows)).values, VALUES)
    rows[0][0] = ""
    with pytest.raises(InputError, match="line 1: the table is ambiguous"):
        read(as_text(rows))


def test_whole_numbers_of_any_size(read):
    assert read(f"id,1,2,3\na,-1,{10**30},3\n").values.tolist() == [[-1, 1e30, 3]]


@pytest.mark.parametrize("missing", ["", "NA", "n.d.", "N/A", "nan", "#N/A", "-"])
def test_missing_cells(read, missing):
    spectra = read(f"id,fat,kind,900,902,904\nNA,{missing},None,1,{missing},3\nb,2,{missing},4,5,6\n")
    assert (spectra.ids, spectra.columns) == (["NA", "b"], {"fat": ["", "2"], "kind": ["None", ""]})
    np.testing.assert_array_equal(spectra.values, [[1, np.nan, 3], [4, 5, 6]])


def test_one_slip_does_not_turn_a_quantity_into_classes(read):
    spectra = read("id,fat,kind,1,2,3\na,1,x,1,2,3\nb,2o,y,1,2,3\nc,<3,4,1,2,3\n")
    assert spectra.is_numeric("fat") and not spectra.is_numeric("kind")
    with pytest.raises(InputError, match="sample 'b' has '2o'"):
        spectra.numbers("fat")


def test_thousands_separators_that_are_clear(read):
    assert read("id;1;2;3\na;1.234,5;987,25;12\n").values.tolist() == [[1234.5, 987.25, 12]]
    assert read('id,1,2,3\na,"1,234.5",987.25,"1,234,567"\n').values.tolist() == [[1234.5, 987.25, 1234567]]


GOOD = "id,fat,900,902,904\na,1,0.1,0.2,0.3\n"
COLUMN = "nm,a\n900,0.1\n902,0.2\n904,0.3\n906,0.4\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD + "\nb,2,0.1,oops,0.3\n", "line 4: in column 902, 'oops' is not a number"),
        (GOOD + "b,2,0.1,0.3\n" + GOOD[19:], "line 3: the row has 4 cells where the table has 5"),
        (GOOD + "b,2,0.1,0.2,0.3,0.4\n", "line 3: the row has 6 cells"),
        (GOOD + "#12,2,0.1\n", "line 3: the row has 3 cells"),
        (GOOD + 'b,2,"0.1,0.2",0.3\n', "line 3: the row has 4 cells"),
        (GOOD + '"b,2,0.1,0.2,0.3\n', "line 3: a quote opens"),
        (GOOD + "Total,1,0.1,0.2,0.3\n", "line 3: .* total"),
        ("id,900,902,9O4,906,908,910\na,1,2,3,4,5,6\n", "line 1: column 4, headed '9O4'"),
        ("id,900,902,902,904\na,1,2,3,4\n", "line 1: .* 902 twice"),
        ("id,fat,fat,1,2,3\na,1,1,1,2,3\n", "line 1: two columns are headed 'fat'"),
        ("id\t1\t2\t3\na\t1,234\t987\t12\n", "line 2: .* ambiguous"),
        ("id,fat,about 900,902,904,906,908\na,1,1,2,3,4,5\n", "line 1: column 3"),
        ("id;fat;1;2;3\na;1.5;1.234;987;12\n", "line 2: .* ambiguous"),
        ("id,900,902,904\n", "line 1: there is a header but no spectra"),
        ("id,fat,protein\n1,9.5,3\n2,4.1,8\n3,8.8,1\n4,2.0,7\n", "found no spectra"),
        ("sample,fat,protein,ash\na,1,2,3\nb,2,3,4\n", "found no spectra"),
        (COLUMN + "908\n910,0.1\n", "line 6: the row has 1 cells"),
        (COLUMN + "9O8,0.5\n", "line 6: '9O8' is not a position"),
        (COLUMN.replace("900", "about 900"), "line 2: 'about 900' is not a position"),
        (GOOD.replace("900", "#REF!"), "line 1: column 3, headed '#REF!'"),
        ("counts,keV\n1,0.1\n4,0.2\n9,0.3\n", "'keV', must be the first column"),
        ("keV\n" + "\n".join("123456789"), "found no spectra"),
        (COLUMN.replace("900", "9O0"), "line 2: '9O0' is not a position"),
        (COLUMN + "nm,b\n908,1\n", "line 6: text interrupts"),
        ("nm,a,nm,b\n1,5,2,5\n2,7,3,9\n3,6,4,1\n", "second, different axis"),
        ("".join(f"{900 + n},0.{n:04}1\n" for n in range(200))[:-3], "line 200: .* cut short"),
        ("", "the file is empty"),
        ("\n\n", "found no spectra"),
        (gzip.compress(GOOD.encode())[:-9], "offset .* cut short"),
        (as_workbook(table())[:-200], "offset .* cut short"),
        (as_workbook(table(), more=table()), "'more', 'spectra' all hold spectra"),
        (
            as_workbook([[], [], *table()[:2], ["b", "1", "x"]]),
            "sheet 'spectra', line 5: .*'x' is not a number",
        ),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\1\2\3", "offset 0: this is none of the formats"),
    ],
    ids=lambda value: value if len(value) < 60 and isinstance(value, str) else "",
)
def test_faults_are_named_with_file_and_place(read, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(content)


def test_a_table_is_streamed_in_blocks_and_held_only_once(tmp_path):
    values = np.random.default_rng(0).random((2000, 1000)).round(6)
    path = tmp_path / "large.csv"
    np.savetxt(path, np.r_[[np.arange(1000) + 900], values], "%.6f", ",")
    tracemalloc.start()
    assert sum(map(len, stream_spectra(path))) == 2000
    streamed = tracemalloc.get_traced_memory()[1]
    spectra = read_spectra(path)
    held = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(spectra.values, values)
    assert streamed < values.nbytes / 2 and held < 2 * values.nbytes


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-x", "@SUM(A1)", " =1", "\t=1"])
def test_formulas_stay_text(text):
    assert spreadsheet_safe(text) == f"'{text}"


names = st.one_of(
    st.sampled_from(
        ["=1+1", "'=1", "''-x", "-5", "<b>", "#12", "# 1", "NA", "007", "1,5", "a;=b", 'a"b', "a\nb"]
    ),
    st.text("ab1 ,;'\"=+-@#|é", min_size=1, max_size=8).filter(lambda name: name == name.strip()),
)


@given(
    ids=st.lists(names, min_size=1, max_size=6),
    axis=st.sampled_from([None, AXIS[:9], np.arange(9.0), np.linspace(3, -0.5, 9)]),
    unit=st.sampled_from([None, "nm", "keV"]),
    scale=st.sampled_from([1, 1e-30, -1e9]),
)
def test_what_is_written_reads_back(tmp_path_factory, ids, axis, unit, scale):
    path = tmp_path_factory.mktemp("written") / "table.csv"
    written = Spectra(VALUES[: len(ids), :9] * scale, axis, ids, unit if axis is not None else None)
    write_table(path, written)
    spectra = read_spectra(path)
    assert (spectra.ids, spectra.unit, spectra.columns) == (ids, written.unit, {})
    np.testing.assert_array_equal(spectra.values, written.values)
    np.testing.assert_array_equal(spectra.axis, axis)
