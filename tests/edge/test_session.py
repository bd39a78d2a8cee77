"""No GPU takes part: the CPU build is made to claim a GPU provider that then does not start."""

import os
import subprocess
import sys

import pytest

from spectredge import InputError, Model
from spectredge.session import open_session, runtime


@pytest.mark.parametrize(("provider", "said"), [("cuda", "no cuda provider"), ("npu", "cpu, cuda, tensorrt")])
def test_a_missing_provider_is_an_error(make_model, provider, said):
    with pytest.raises(InputError, match=said):
        Model.load(make_model(), provider)


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("provider", ["cuda", "tensorrt"])
def test_a_provider_that_does_not_start_is_not_replaced_by_the_cpu(make_model, monkeypatch, provider):
    model, built = (
        make_model(),
        ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"],
    )
    monkeypatch.setattr(runtime(), "get_available_providers", lambda: built)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with pytest.raises(InputError, match=f"{provider} provider"):
        Model.load(model, provider)


def test_a_graph_that_onnxruntime_refuses_gives_one_line():
    with pytest.raises(InputError, match=r"\A[^\n]*cannot load the model[^\n]*\Z"):
        open_session(b"no graph")


def test_telemetry_is_off_before_the_import(tmp_path):
    (tmp_path / "onnxruntime.py").write_text("import os\nprint(os.environ['ORT_DISABLE_TELEMETRY'])\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    script = "from spectredge.session import runtime; runtime()"
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1\n"
