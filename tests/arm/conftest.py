import pytest

from tests.arm.emulation import Board, chosen_processors
from tests.model_kinds import specimens  # noqa: F401


@pytest.fixture(scope="session", params=chosen_processors())
def board(request, tmp_path_factory):
    """Each of the processors in SPECTREDGE_ARM_CPUS."""
    return Board.build(tmp_path_factory.mktemp(request.param), request.param)
