import pytest

from tests.model_kinds import KINDS

pytestmark = pytest.mark.arm


@pytest.fixture(scope="session")
def answers(board, specimens, tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    done = board.run(*specimens.replay_command(folder))
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_the_self_test_passes_and_predictions_are_within_tolerance(specimens, answers, kind):
    specimens.check(kind, answers)
