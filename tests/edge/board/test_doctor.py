import json
import os
from importlib.metadata import version

from serial.tools.list_ports_common import ListPortInfo

from spectredge import Model
from spectredge.board import doctor
from spectredge.board.store import Store


def test_it_reports_the_machine_and_the_model(cli, make_model):
    model = make_model()
    found = json.loads(cli("doctor", model, "--json").stdout)
    assert found["versions"]["onnxruntime"] == version("onnxruntime")
    assert found["board"]["architecture"] == os.uname().machine
    assert "cpu" in found["providers"] and not found["problems"]
    assert (found["model"]["id"], found["model"]["self_test"]) == (Model.load(model).id, "passed")
    assert 0 < found["model"]["latency_us"]["median"] <= found["model"]["latency_us"]["p99"]


def test_it_shows_a_stores_versions_and_finds_damage(cli, make_model, tmp_path):
    store = Store(tmp_path)
    ids = [store.deploy(make_model(seed=seed).read_bytes()).after for seed in range(2)]
    assert " ".join(ids) in cli("doctor", tmp_path).stdout
    store.path(ids[1]).write_bytes(b"half a file")
    done = cli("doctor", tmp_path, status=1)
    assert "truncated" in done.stderr and " ".join(ids) in done.stdout


def test_a_missing_provider_is_a_problem_even_without_a_model():
    (problem,) = doctor.examine(provider="tensorrt").problems
    assert "no tensorrt provider" in problem


def test_it_names_the_board_and_the_group_that_may_open_a_port(tmp_path, monkeypatch):
    (tmp_path / "model").write_bytes(b"Raspberry Pi 4 Model B Rev 1.4\0")
    (port := tmp_path / "ttyACM0").touch()
    port.chmod(0o660)
    monkeypatch.setattr(doctor, "DEVICE_TREE_MODEL", tmp_path / "model")
    monkeypatch.setattr(doctor, "comports", lambda: [ListPortInfo(str(port))])
    assert doctor.examine().serial_ports[0]["usable"]

    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setattr(type(port), "group", lambda _: "dialout")
    found = doctor.examine()
    assert found.board["name"] == "Raspberry Pi 4 Model B Rev 1.4"
    assert "usermod -aG dialout" in found.warnings[0] and not found.problems
