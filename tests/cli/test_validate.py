import json
import subprocess
import sys

import numpy as np
import pytest

from spectredge_trainer.fitfile import save
from tests.calibrations import calibration_of, new_spectra
from tests.synthetic import write_table


def write(path, spectra, *names):
    return write_table(path, spectra.values, spectra.axis, **{name: spectra.text(name) for name in names})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """For each task: TASK.onnx, TASK.fit and TASK.csv."""
    folder = tmp_path_factory.mktemp("validate")
    for task in ("quantities", "classes", "elements"):
        calibration = calibration_of(task)
        calibration.export(folder / f"{task}.onnx")
        save(calibration, folder / f"{task}.fit")
        write(folder / f"{task}.csv", new_spectra(task, calibration.targets), *calibration.targets)
    spectra = new_spectra("quantities", ["fat", "water"])
    write(folder / "unlabelled.csv", spectra)
    write(folder / "fat.csv", spectra, "fat")
    spectra.values[0] = 1
    write(folder / "flat.csv", spectra, "fat", "water")
    save(calibration_of("quantities", count=60), folder / "other.fit")
    return folder


@pytest.fixture
def validate(cli, folder):
    return lambda line, status=0: cli("validate", *line.split(), status=status, cwd=folder)


def outcomes(done):
    return {check["name"]: check["passed"] for check in json.loads(done.stdout)["checks"]}


def test_a_model_alone_gets_its_self_test(validate):
    assert "passed  self-test" in validate("quantities.onnx").stdout


def test_the_figures_are_those_of_the_reference_and_the_gate_stands_on_them(validate):
    spectra = new_spectra("quantities", ["fat", "water"])
    errors = calibration_of("quantities").predict(spectra.values)[:, 0] - spectra.numbers("fat")
    rmsep = np.sqrt(np.mean(errors**2))
    passed = validate(f"quantities.onnx quantities.csv --max-rmsep {1.01 * rmsep} --max-rmsep water=9 --json")
    assert json.loads(passed.stdout)["targets"]["fat"]["rmsep"] == pytest.approx(rmsep, rel=1e-3)
    assert outcomes(passed) == {"self-test": True, "RMSEP of fat": True, "RMSEP of water": True}
    failed = validate(f"quantities.onnx quantities.csv --max-rmsep fat={0.99 * rmsep}", status=1)
    assert "FAILED  RMSEP of fat" in failed.stdout
    assert all(word in failed.stdout for word in ("SEP", "Bias", "Slope", "R²", "RPD", "ISO 12099"))


def test_a_withheld_spectrum_is_named_and_fails_the_gate(validate, folder):
    assert "s0 (flat)" in validate("quantities.onnx flat.csv").stdout
    validate("quantities.onnx flat.csv --max-rmsep 99 --html flat.html", status=1)
    assert "the model withheld 1 spectrum" in (folder / "flat.html").read_text(encoding="utf-8")


def test_lab_values_from_a_sheet_give_the_same_figures(validate, folder):
    fat = new_spectra("quantities", ["fat", "water"]).text("fat")
    (folder / "sheet.csv").write_text(
        "id,fat\n" + "".join(f"s{row},{fat[row]}\n" for row in range(39, -1, -1))
    )
    joined = validate("quantities.onnx unlabelled.csv --labels sheet.csv")
    assert joined.stdout == validate("quantities.onnx fat.csv").stdout
    assert "water: no lab value for 40 spectra" in joined.stdout


def test_an_unreadable_file_fails_the_validation(validate, folder):
    (folder / "empty.csv").touch()
    assert not outcomes(validate("quantities.onnx quantities.csv empty.csv --json", status=1))["reading"]


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("classes.onnx classes.csv --reference classes.fit", "Lab \\ predicted"),
        ("elements.onnx elements.csv --reference elements.fit", "False-alarm rate"),
        ("quantities.onnx unlabelled.csv --reference quantities.fit", "no lab value"),
    ],
)
def test_parity_with_the_reference(validate, line, shown):
    printed = validate(f"{line} --html parity.html").stdout
    assert "passed  parity: on 40 spectra" in printed
    assert shown in printed


@pytest.mark.parametrize(
    ("reference", "cause"), [("other", "times the tolerance"), ("classes", "another model")]
)
def test_another_reference_fails(validate, reference, cause):
    assert cause in validate(f"quantities.onnx --reference {reference}.fit", status=1).stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("quantities.onnx unlabelled.csv", "no lab values for 'fat' or 'water'"),
        ("quantities.onnx fat.csv --max-rmsep 9", "no lab values for 'water'"),
        ("quantities.onnx --max-rmsep 9", "needs spectra"),
        ("classes.onnx classes.csv --max-rmsep 9", "is for quantities"),
        ("quantities.onnx --html quantities.csv", "ends in .html"),
        ("quantities.onnx quantities.csv --html nowhere/page.html", "no folder"),
        ("quantities.csv", "not a model"),
    ],
)
def test_bad_usage_gets_one_message(validate, folder, line, cause):
    before = (folder / "quantities.csv").read_bytes()
    done = validate(line, status=2)
    assert cause in done.stderr
    assert (done.stdout, (folder / "quantities.csv").read_bytes()) == ("", before)


def test_figures_and_page_need_no_training_library(folder):
    hide = "import sys; sys.modules.update(dict.fromkeys(['scipy', 'sklearn', 'onnx', 'torch']))"
    script = f"{hide}; from spectredge_cli.main import main; main()"
    arguments = ["validate", "quantities.onnx", "quantities.csv", "--html", "plain.html"]
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=folder, check=True, capture_output=True)
    assert "Validation set" in (folder / "plain.html").read_text(encoding="utf-8")
