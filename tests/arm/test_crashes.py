"""Each release really crashes on the emulated board, and spectredge says so in its place."""

import signal

import pytest

from spectredge.board.crashes import SURVIVES_OFFLINE_CORES
from tests.arm.emulation import Board

pytestmark = pytest.mark.arm


@pytest.mark.parametrize(
    ("release", "cores_offline", "death", "said"),
    [
        ("1.21.0", (), signal.SIGILL, "illegal instruction"),
        ("1.23.2", (1, 2), signal.SIGABRT, "can abort while cores are offline"),
    ],
)
def test_a_crash_becomes_a_message(make_model, tmp_path, release, cores_offline, death, said):
    board, pins = Board.build(tmp_path, "cortex-a72", cores_offline), [f"onnxruntime=={release}"]
    assert board.run("-c", "import onnxruntime", pins=pins).returncode == -death
    done = board.run("-m", "spectredge_cli", "validate", make_model(), pins=pins)
    assert done.returncode == 2
    (message,) = done.stderr.splitlines()
    assert said in message and "pip install" in message


def test_the_jetsons_release_runs_with_cores_offline(specimens, tmp_path_factory):
    board = Board.build(tmp_path_factory.mktemp("jetson"), "cortex-a76", cores_offline=(1, 2))
    if board.version not in ("3.10", "3.11", "3.12"):
        pytest.skip(f"that release has no wheel for this Debian's Python {board.version}")
    answers = tmp_path_factory.mktemp("answers")
    done = board.run(*specimens.replay_command(answers), pins=SURVIVES_OFFLINE_CORES)
    assert done.returncode == 0, done.stderr
    for kind in specimens.references:
        specimens.check(kind, answers)
