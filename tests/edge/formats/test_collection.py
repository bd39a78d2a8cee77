"""A folder of files and a sheet of lab values."""

import logging

import numpy as np
import openpyxl
import pytest

from spectredge import InputError, read_spectra
from spectredge.formats.collection import read_all

AXIS = 900.0 + 2 * np.arange(60)


@pytest.fixture(autouse=True)
def told(caplog):
    caplog.set_level(logging.INFO, "spectredge")
    return caplog


def save(path, axis=AXIS, header="nm,absorbance", values=None):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.c_[axis, axis / 1000 if values is None else values], delimiter=",", header=header)


def join(folder, names, sheet):
    for name in names:
        save(folder / f"{name}.csv")
    (folder / "lab.csv").write_text(sheet)
    spectra, problems = read_all([folder], folder / "lab.csv")
    assert not problems
    return spectra


def test_files_meet_their_lab_values_and_replicates_share_a_group(tmp_path, told):
    for name in ("W1_1", "W1_2", "w10", "W2 (2)", "007", "stray"):
        save(tmp_path / f"{name}.csv")
    workbook = openpyxl.Workbook()
    workbook.active.append(["Lab report"])
    for row in (["Fat", "Sample ID"], [1.5, "W1"], ["n.d.", "W2"], ["10,5", "W10"], [7, 7], [3, "lost"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "lab.xlsx")
    spectra, problems = read_all([tmp_path], tmp_path / "lab.xlsx")
    assert (spectra.ids, problems) == (["007", "stray", "W1_1", "W1_2", "W2 (2)", "w10"], [])
    assert spectra.text("fat") == ["7", "", "1.5", "1.5", "", "10.5"]
    assert spectra.text("group") == ["7", "stray", "W1", "W1", "W2", "W10"]
    assert "read 6 spectra, 60 channels, 900 to 1018 nm from 6 files" in told.text
    assert "'Sheet': stray" in told.text and "without a spectrum: lost" in told.text


@pytest.mark.parametrize(
    ("names", "sheet", "fat"),
    [
        (["a", "b"], "file;fat\nb.csv;2,5\nA.CSV;1\n", ["1", "2.5"]),
        (["s1", "s1_dark", "s11"], "id,fat\ns1,1\n", ["1", "", ""]),
        (["s1", "s1_1", "s1_2"], "id,fat\ns1,1\ns1_1,2\n", ["1", "2", ""]),
        (["s1_1_1", "s1_1_2", "s1_2_1"], "id,fat\ns1_1,1\ns1_2,2\n", ["1", "1", "2"]),
        (["s1", "s001"], "id,fat\ns1,1\n", None),
        (["a/scan", "b/scan"], "sample,fat\nb,2\na,1\n", ["1", "2"]),
        (["1", "2"], "no,id,fat\n1,2,20\n2,1,10\n", ["10", "20"]),
        (["a", "b"], "Report,7\n\n,fat,ash\na,1\nb,2,3\n", ["1", "2"]),
    ],
)
def test_matching(tmp_path, names, sheet, fat):
    spectra = join(tmp_path, names, sheet)
    assert dict(zip(spectra.ids, spectra.text("fat"), strict=True)) == (
        dict(zip(spectra.ids, fat, strict=True)) if fat else {"s1": "1", "s001": ""}
    )


def test_the_sheet_may_give_the_groups(tmp_path):
    assert join(tmp_path, ["a", "b"], "id,Group,fat\na,x,1\nb,x,2\n").text("group") == ["x", "x"]
    assert join(tmp_path, [], "file,sample,fat\na,y,1\nb,y,1\n").text("group") == ["y", "y"]
    assert join(tmp_path, [], "id,fat\na,1\nb,2\n").find("group") is None


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("id,fat\nx,1\ny,2\n", r"none of its names \(x, y\) matches a spectrum's \(a\)"),
        ("id,fat\na,1\nA,2\n", "line 3: 'A' is also on line 2"),
        ("id,fat\na,1,5\nb,2\nc,3\nd,4\n", "line 2: the row has 3 cells"),
        ("id,fat\na,1,5\nb,2,5\n", "line 2: the row has 3 cells"),
        ("id\na\n", "found no lab values"),
    ],
)
def test_a_sheet_that_cannot_be_trusted(tmp_path, sheet, message):
    with pytest.raises(InputError, match=message):
        join(tmp_path, ["a"], sheet)


def test_slightly_different_axes_are_brought_onto_one(tmp_path, told):
    for name, axis in {"a": AXIS + 0.7, "b": AXIS, "c": AXIS, "d": AXIS[::-1]}.items():
        save(tmp_path / f"{name}.csv", axis)
    spectra, problems = read_all([tmp_path])
    np.testing.assert_array_equal(spectra.axis, AXIS[1:])
    np.testing.assert_allclose(spectra.values, np.tile(AXIS[1:] / 1000, (4, 1)))
    assert not problems and "resampled 2 of the spectra, so that all share 59 channels" in told.text


def test_counts_are_conserved_between_calibrations(tmp_path):
    counts = np.exp(-0.5 * ((np.arange(60) - 30) / 2) ** 2)
    for name, gain in {"a": 0.1, "b": 0.102}.items():
        save(tmp_path / f"{name}.csv", gain * np.arange(60), "keV,counts", counts)
    np.testing.assert_allclose(read_spectra(tmp_path).values.sum(axis=1), counts.sum())


def test_one_bad_file_does_not_stop_the_rest(tmp_path, told):
    for name in ("a", "b", "c"):
        save(tmp_path / f"{name}.csv")
    save(tmp_path / "elsewhere.csv", AXIS + 60)
    save(tmp_path / "shorter.csv", AXIS[:-3])
    save(tmp_path / "through.csv", header="nm,transmittance")
    for name in ("broken.spc", "README.md", ".hidden", "~$lab.xlsx"):
        (tmp_path / name).write_text("text")
    spectra, problems = read_all([tmp_path, tmp_path / "a.csv", tmp_path / "missing.csv"])
    assert spectra.ids == ["b", "c", "a"]
    expected = ["broken.spc", "missing.csv: No such file", "960 to 1078", "cut short", "holds transmittance"]
    assert all(
        part in problem and problem in told.text for part, problem in zip(expected, problems, strict=True)
    )
    with pytest.raises(InputError, match=r"broken\.spc"):
        read_spectra(tmp_path)


def test_columns_of_several_tables_line_up(tmp_path):
    (tmp_path / "a.csv").write_text("id,fat,1,2,3\na,1,1,2,3\n")
    (tmp_path / "b.csv").write_text("id,ash,Fat,1,2,3\nb,5,2,1,2,3\n")
    assert read_spectra(tmp_path).columns == {"fat": ["1", "2"], "ash": ["", "5"]}


def test_nothing_to_read(tmp_path):
    with pytest.raises(InputError, match="holds no files"):
        read_all([tmp_path])
    with pytest.raises(InputError, match="none of the 2 files"):
        read_all([tmp_path / "a", tmp_path / "b"])


@pytest.mark.parametrize(("folders", "files", "expected"), [(9, 3, "20"), (3, 9, "10"), (4, 3, None)])
def test_numbered_files_in_numbered_folders(tmp_path, folders, files, expected):
    for folder, file in np.ndindex(folders, files):
        (tmp_path / "all" / f"{folder + 1}").mkdir(parents=True, exist_ok=True)
        save(tmp_path / "all" / f"{folder + 1}" / f"{file + 1}.csv")
    (tmp_path / "lab.csv").write_text("id,fat\n" + "".join(f"{n},{n}0\n" for n in range(1, 10)))
    if expected is None:
        with pytest.raises(InputError, match="one row for the folder"):
            read_all([tmp_path / "all"], tmp_path / "lab.csv")
    else:
        spectra, _ = read_all([tmp_path / "all"], tmp_path / "lab.csv")
        assert spectra.text("fat")[spectra.ids.index("2/1.csv")] == expected


def test_a_sheet_completes_a_tables_own_lab_values_and_may_not_contradict_them(tmp_path):
    table, sheet = tmp_path / "table.csv", tmp_path / "lab.csv"
    table.write_text("id,fat,900,902,904\na,1,1,2,3\nb,2,1,2,4\nc,,1,2,5\n")
    sheet.write_text("id,Fat\nb,2.0\nc,3\n")
    assert read_all([table], sheet)[0].numbers("fat").tolist() == [1, 2, 3]
    sheet.write_text("id,Fat\nb,7\nc,3\n")
    with pytest.raises(InputError, match="gives 'b' the Fat 7, but the spectrum's own file gives 2"):
        read_all([table], sheet)
