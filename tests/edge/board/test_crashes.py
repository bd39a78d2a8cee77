"""The real crashes are in tests/arm; here are the limits of each rule."""

import os
from dataclasses import replace
from importlib.metadata import version

import pytest

from spectredge.board.crashes import Machine

PI = Machine("aarch64", 64, cores_present="0-3", cores_online="0-3", onnxruntime="1.23.2", numpy="1.26.4")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"bits": 32}, "install the 64-bit system"),
        ({"architecture": "armv7l", "bits": 32, "onnxruntime": None}, "install the 64-bit system"),
        ({"onnxruntime": None}, "not installed"),
        ({"onnxruntime": "1.21.0"}, "illegal instruction"),
        ({"onnxruntime": "1.18.1", "numpy": "2.0.0rc1"}, "numpy<2"),
        ({"cores_online": "0-1", "onnxruntime": "1.19.2"}, "online: 0-1 of 0-3"),
        ({"cores_online": "0,3", "onnxruntime": "1.26.0"}, "nvpmodel"),
    ],
)
def test_a_known_crash_is_named_with_its_remedy(changes, said):
    assert said in replace(PI, **changes).crash()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"onnxruntime": "1.21.1"},
        {"onnxruntime": "1.19.2", "numpy": "2.2.6"},
        {"onnxruntime": "of unknown version", "numpy": "2.2.6"},
        {"cores_online": "0-1", "onnxruntime": "1.18.1"},
        {"cores_online": "0-1", "onnxruntime": "1.27.0"},
        {"cores_online": "0-1", "architecture": "x86_64"},
        {"cores_online": None, "cores_present": None},
    ],
)
def test_a_working_machine_is_not_refused(changes):
    assert replace(PI, **changes).crash() is None


def test_the_version_is_the_installed_one():
    assert Machine.this().onnxruntime == version("onnxruntime")


def test_commands_give_the_message_and_never_reach_the_import(cli, make_model, tmp_path):
    (tmp_path / "onnxruntime").mkdir()
    (tmp_path / "onnxruntime/__init__.py").write_text('__version__ = "1.21.0"\nimport os\nos.abort()\n')
    (table := tmp_path / "spectra.csv").write_text("id,900,902,904\na,1,2,4\n")
    model, environment = make_model(), os.environ | {"PYTHONPATH": str(tmp_path)}
    for status, *command in [
        (2, "predict", model, table),
        (2, "validate", model),
        (2, "inspect", model),
        (2, "run", model, "--source", f"replay:{table}"),
        (1, "deploy", model, tmp_path / "store"),
        (1, "doctor"),
    ]:
        done = cli(*command, status=status, env=environment)
        assert 'pip install "onnxruntime>1.21.0"' in done.stdout + done.stderr
