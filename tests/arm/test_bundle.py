import json
import os
import subprocess
import sys

import numpy as np
import pytest

from spectredge import Model, read_spectra
from tests.arm.emulation import Board
from tests.environments import run
from tests.synthetic import mixtures, write_table

pytestmark = pytest.mark.arm


def test_the_pi_bundle_installs_with_no_index_and_predicts_from_an_instrument(
    cli, make_model, tmp_path_factory
):
    board, folder = (
        Board.build(tmp_path_factory.mktemp("pi"), "cortex-a72"),
        tmp_path_factory.mktemp("bundle"),
    )
    model, prefix = make_model(), folder / "my prefix"
    cli("bundle", model, "--board", "pi", "--python", board.version, "-o", folder / "fat.tar.gz")
    run("tar", "xf", "fat.tar.gz", cwd=folder)
    # Nothing of this machine's pip settings. Compiling all of numpy would take the emulator most of the test.
    bare = {"PATH": f"{board.python.parent}:{os.defpath}", "PIP_CONFIG_FILE": os.devnull, "PIP_COMPILE": "0"}
    run("sh", folder / "fat/install.sh", "--prefix", prefix, env=bare)

    spectra, _, axis = mixtures(10, seed=5)
    table = write_table(folder / "spectra.csv", spectra, axis)
    emulate = [sys.executable, "-m", "spectredge_cli", "emulate", "frames", table]
    with subprocess.Popen(emulate, stdout=subprocess.PIPE, text=True) as instrument:
        try:
            source = f"{instrument.stdout.readline().strip()}&timeout=60"
            service = (prefix / "venv/bin/spectredge", "run", prefix / "models", "--source", source)
            printed = run(*service, "--to", "sqlite:journal.db", "--count", 10, env=bare, cwd=folder)
        finally:
            instrument.terminate()

    results, expected = [json.loads(line) for line in printed.splitlines()], Model.load(model)
    assert {result["model"] for result in results} == {expected.id}
    np.testing.assert_allclose(
        [result["fat"] for result in results],
        expected.predict(read_spectra(table)).values[:, 0],
        rtol=0,
        atol=expected.manifest.self_test.tolerance[0],
    )
    assert len(read_spectra(folder / "journal.db").values) == 10
