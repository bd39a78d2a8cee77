import json

import pytest

from spectredge import Model
from spectredge_trainer import publish
from tests.calibrations import calibration_of
from tests.synthetic import mixtures, write_table


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfer")
    publish(calibration_of("quantities"), folder / "first.onnx")
    for name, count, seed, gain in (("a", 20, 1, 1.0), ("b", 20, 1, 0.7), ("test", 30, 2, 0.7)):
        spectra, amounts, axis = mixtures(count, seed=seed)
        write_table(folder / f"{name}.csv", gain * spectra, axis, fat=amounts[:, 0], water=amounts[:, 1])
    return folder


@pytest.mark.parametrize("primary", [["--primary", "a.csv"], []], ids=["pairs", "lab values"])
def test_transfer_writes_a_model_that_names_its_parent(cli, folder, primary):
    options = ["--secondary", "b.csv", "--test", "test.csv", "-o", "second.onnx", "--json"]
    outcome = json.loads(cli("transfer", "first.fit", *primary, *options, cwd=folder).stdout)
    parent = Model.load(folder / "first.onnx")
    assert Model.load(folder / "second.onnx").manifest.parent == parent.id
    assert parent.id in (folder / "second.html").read_text("utf-8")
    assert outcome["test"]["targets"]["fat"]["rmsep"] < 1


def test_the_parent_is_never_overwritten(cli, folder):
    done = cli("transfer", "first.fit", "--secondary", "b.csv", "-o", "first.onnx", status=2, cwd=folder)
    assert "first.fit is also an input" in done.stderr
