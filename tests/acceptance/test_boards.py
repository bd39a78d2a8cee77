"""What users install: built wheels in new environments, on the oldest and newest Pythons."""

import csv
import io
import json
import shutil
import sys
import zipfile

import numpy as np
import pytest

from benchmarks.boards import commands
from spectredge import Model, read_spectra
from spectredge_export.deploy.wheels import pack_own_wheel
from tests import environments
from tests.environments import ROOT, disk_bytes, interpreter, make_environment, peak_memory_bytes, run
from tests.model_kinds import KINDS, specimens  # noqa: F401
from tests.synthetic import mixtures, write_table

pytestmark = pytest.mark.acceptance


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return environments.build_wheel(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module", params=["3.10", "3.13", "onnxruntime 1.16", "git"])
def plain(request, wheel, tmp_path_factory):
    """The Python of a plain install outside the checkout."""
    folder = tmp_path_factory.mktemp("plain") / "venv"
    if request.param == "git":
        if not (ROOT / ".git").exists() or not shutil.which("git"):
            pytest.skip("needs git, and the project as a repository")
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/pip", "install", "--quiet", f"git+{ROOT.as_uri()}")
        return folder / "bin/python"
    if request.param == "onnxruntime 1.16":
        return make_environment(
            folder, interpreter("3.10", "3.11"), wheel, "onnxruntime==1.16.*", "numpy==1.26.*"
        )
    return make_environment(folder, interpreter(request.param), wheel)


def test_every_kind_of_model_is_within_tolerance(plain, specimens, tmp_path):  # noqa: F811
    run(plain, *specimens.replay_command(tmp_path), cwd=tmp_path)
    for kind in KINDS:
        specimens.check(kind, tmp_path)


def test_the_commands_work_without_the_training_libraries(plain, make_model, tmp_path):
    def spectredge(*arguments):
        return run(plain.with_name("spectredge"), *arguments, cwd=tmp_path)

    names = "scipy", "sklearn", "onnx", "torch"
    assert (
        run(plain, "-c", f"from importlib.util import find_spec as f; print(*map(f, {names}))").split()
        == ["None"] * 4
    )
    model, (spectra, amounts, axis) = make_model(), mixtures(30, seed=7)
    table = write_table(tmp_path / "spectra.csv", spectra, axis, fat=amounts[:, 0])
    expected = Model.load(model).predict(read_spectra(table)).values[:, 0]

    predicted = [
        float(row["fat"]) for row in csv.DictReader(io.StringIO(spectredge("predict", model, table)))
    ]
    np.testing.assert_allclose(predicted, expected, atol=1e-3)
    assert "RMSEP" in spectredge("validate", model, table)
    assert "deployed" in spectredge("deploy", model, "store")
    lines = spectredge(
        "run", "store", "--source", f"replay:{table}", "--to", "sqlite:journal.db"
    ).splitlines()
    np.testing.assert_allclose([json.loads(line)["fat"] for line in lines], expected, atol=1e-3)
    assert json.loads(spectredge("doctor", "store", "--json"))["model"]["self_test"] == "passed"
    assert "bundle" in spectredge("--help")


def test_the_plain_install_adds_at_most_a_quarter_to_disk_and_memory(wheel, tmp_path):
    bare = make_environment(tmp_path / "bare", sys.executable, "onnxruntime", "numpy")
    ours = make_environment(tmp_path / "plain", sys.executable, wheel)
    assert disk_bytes(ours) <= 1.25 * disk_bytes(bare)
    alone, *others = (
        peak_memory_bytes(*command) for command in commands(tmp_path, ours, bare, 2048).values()
    )
    assert max(others) <= 1.25 * alone


def test_a_bundles_own_wheel_holds_the_code_of_the_built_wheel(wheel, tmp_path):
    def code(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}

    assert code(pack_own_wheel(tmp_path)) == code(wheel)


def test_an_installed_package_without_pip_makes_a_jetson_bundle_that_resolves(wheel, make_model, tmp_path):
    python = make_environment(tmp_path / "venv", sys.executable, wheel)
    run(
        python.with_name("spectredge"),
        "bundle",
        make_model(),
        "--board",
        "jetson",
        "-o",
        "j.zip",
        cwd=tmp_path,
    )
    shutil.unpack_archive(tmp_path / "j.zip", tmp_path)
    names = " ".join(path.name for path in tmp_path.glob("j/wheels/*"))
    assert "onnxruntime-1.18.1-cp310-cp310-manylinux" in names and "numpy-1.26.4-cp310" in names
    assert "x86_64" not in names
    # uv, unlike pip, judges markers by the target.
    run(
        *(sys.executable, "-m", "uv", "pip", "install", "--no-index", "--find-links", tmp_path / "j/wheels"),
        *("--python-version", "3.10", "--python-platform", "aarch64-manylinux_2_35", "--python", python),
        *("--target", tmp_path / "site", "spectredge[mqtt,modbus,ocean,usb]"),
    )
