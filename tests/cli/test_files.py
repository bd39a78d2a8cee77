"""`predict`, `convert` and `inspect`."""

import csv
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from spectredge import Model, read_spectra
from tests.synthetic import mixtures, write_table

SPECTRA, _, AXIS = mixtures(count=6, seed=1)
PARTS = ["10 kV", "50 kV"]


@pytest.fixture(scope="module")
def model(make_model):
    return make_model()


@pytest.fixture(scope="module")
def model_in_parts(make_model):
    return make_model(axis=AXIS[:32], parts=PARTS)


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def assert_predicts(text, model, spectra):
    expected = Model.load(model).predict(spectra).values[:, 0]
    np.testing.assert_allclose([float(row["fat"]) for row in rows(text)], expected, rtol=1e-4)


def save(path, spectrum, axis=AXIS):
    np.savetxt(path, np.c_[axis, spectrum], delimiter=",")
    return path


def test_predict_streams_a_table_and_says_once_what_it_changed(cli, model, tmp_path):
    many = np.tile(SPECTRA, (700, 1))
    done = cli("predict", model, write_table(tmp_path / "new.csv", many[:, ::-1], AXIS[::-1]))
    assert done.stdout.startswith("id,fat,fat_low,fat_high,status\ns0,")
    assert_predicts(done.stdout, model, many)
    assert done.stderr.count("flipped") == 1
    assert "read 4200 spectra, 64 channels, 1026 to 900" in done.stderr


def test_a_bad_spectrum_is_a_result_and_an_id_stays_text(cli, model, tmp_path):
    spectra = SPECTRA[:3].copy()
    spectra[1, 5] = np.nan
    table = write_table(tmp_path / "new.csv", spectra, AXIS)
    table.write_text(table.read_text().replace("nan", "").replace("s0", "=1+1").replace("s2", "Blé"), "utf-8")
    np.savetxt(tmp_path / "short.txt", SPECTRA[0, :50])
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    found = rows(
        cli("predict", model, table, tmp_path / "short.txt", env=ascii_locale, encoding="utf-8").stdout
    )
    assert [row["id"] for row in found] == ["'=1+1", "s1", "Blé", "short"]
    assert [(row["fat"], row["status"]) for row in found[1::2]] == [("", "non_finite"), ("", "wrong_length")]


def test_a_fault_late_in_a_file_gives_no_rows_and_overwrites_nothing(cli, model, tmp_path):
    table = write_table(tmp_path / "new.csv", np.tile(SPECTRA, (700, 1)), AXIS)
    table.write_text(table.read_text() + "cut,1,2\n")
    assert cli("predict", model, table, status=2).stdout == ""
    (tmp_path / "out.csv").write_text("earlier")
    assert "new.csv, line 4202" in cli("predict", model, table, "-o", tmp_path / "out.csv", status=2).stderr
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_a_folder_with_bad_files_is_predicted_as_far_as_it_can_be(cli, model, tmp_path):
    save(tmp_path / "s10.csv", SPECTRA[1])
    save(tmp_path / "s2.csv", SPECTRA[0])
    save(tmp_path / "other.csv", SPECTRA[0], AXIS + 500)
    (tmp_path / "empty.csv").touch()
    for _ in range(2):  # the second run finds the first one's output in the folder
        done = cli("predict", model, tmp_path, "-o", tmp_path / "out.csv", status=1)
        assert (
            done.stderr.count("left out") == 2
            and "1400 to 1526 but the model needs 900 to 1026" in done.stderr
        )
        assert_predicts((tmp_path / "out.csv").read_text(), model, SPECTRA[:2])


@pytest.mark.parametrize("command", ["predict", "convert"])
def test_no_file_of_a_folder_is_overwritten(cli, model, tmp_path, command):
    before = save(tmp_path / "a.csv", SPECTRA[0]).read_bytes()
    arguments = [model] * (command == "predict")
    assert "also an input" in cli(command, *arguments, tmp_path, "-o", tmp_path / "a.csv", status=2).stderr
    assert (tmp_path / "a.csv").read_bytes() == before


def test_parts_come_side_by_side_in_order_or_by_name(cli, model_in_parts, tmp_path):
    table = write_table(tmp_path / "table.csv", SPECTRA[:1], np.tile(AXIS[:32], 2))
    halves = np.split(SPECTRA[1], 2)
    files = [
        save(tmp_path / f"soil_{name}.csv", half, AXIS[:32]) for name, half in zip("ba", halves, strict=True)
    ]
    done = cli("predict", model_in_parts, table, *files)
    assert [row["id"] for row in rows(done.stdout)] == ["s0", "soil"]
    assert_predicts(done.stdout, model_in_parts, SPECTRA[:2])
    assert (
        "needs 2 files for each sample (10 kV, 50 kV)"
        in cli("predict", model_in_parts, files[0], status=2).stderr
    )

    (folder := tmp_path / "named").mkdir()
    for name, half in (("50kV_x", 1), ("x_10kV", 0), ("y_10kV", 0)):
        save(folder / f"{name}.csv", halves[half], AXIS[:32])
    done = cli("predict", model_in_parts, folder, status=1)
    assert_predicts(done.stdout, model_in_parts, SPECTRA[1:2])
    assert "sample y needs one file for each" in done.stderr


def test_predict_imports_only_what_it_uses(model, tmp_path):
    table = write_table(tmp_path / "new.csv", SPECTRA, AXIS)
    command = [sys.executable, "-X", "importtime", "-m", "spectredge_cli", "predict", model, table]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"python_calamine", "brukeropus", "sqlite3", "scipy", "sklearn", "onnx", "torch"}


def test_convert_makes_one_table_of_files_and_lab_values(cli, tmp_path):
    files = [save(tmp_path / f"s{row}.txt", SPECTRA[row]) for row in range(2)]
    (tmp_path / "lab.csv").write_text("sample;fat\ns1;2,5\ns0;=A1\n")
    output = tmp_path / "all.csv.gz"
    done = cli(
        "convert", *files, tmp_path / "lost.txt", "--labels", tmp_path / "lab.csv", "-o", output, status=1
    )
    assert "read 2 spectra, 64 channels, 900 to 1026" in done.stderr
    spectra = read_spectra(output)
    assert (spectra.ids, spectra.text("fat")) == (["s0", "s1"], ["=A1", "2.5"])
    np.testing.assert_array_equal(spectra.values, SPECTRA[:2])


def test_inspect(cli, model, tmp_path):
    table = write_table(tmp_path / "new.csv", SPECTRA, AXIS, fat=[9, 10, np.nan, 2, 3, 4])
    found = json.loads(cli("inspect", table, "--json").stdout)
    assert (found["spectra"], found["channels"], found["columns"]) == (6, 64, {"fat": "2 to 10 (1 missing)"})
    text = cli("inspect", model).stdout
    assert Model.load(model).id in text and "900 to 1026 nm" in text

    with zipfile.ZipFile(tmp_path / "fat.fit", "w") as archive:
        archive.writestr("fit.json", json.dumps({"recipe": "snv,pls", "estimator": {"array": 0}}))
    assert json.loads(cli("inspect", tmp_path / "fat.fit", "--json").stdout) == {
        "kind": "fit",
        "recipe": "snv,pls",
    }
    (tmp_path / "cut.onnx").write_bytes(model.read_bytes()[:-50])
    assert "cut.onnx" in cli("inspect", tmp_path / "cut.onnx", status=2).stderr
