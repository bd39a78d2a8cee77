import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def references():
    """The folder of other people's measured spectra, which is no part of the project."""
    folder = Path(os.environ.get("SPECTREDGE_REFERENCES", ROOT.parent / "shared")).resolve()
    if not (folder / "data").is_dir():
        pytest.skip(f"no reference data in {folder}; set SPECTREDGE_REFERENCES")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the command as a user would, and insist on its exit status and on no traceback."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "spectredge_cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """Export a small ridge model of `fat` from `tests.synthetic.mixtures`, and give its path."""
    from sklearn.linear_model import Ridge

    from spectredge_export import export
    from tests.synthetic import mixtures

    def make(channels=64, seed=0, **settings):
        spectra, amounts, axis = mixtures(channels=channels, seed=seed)
        path, fat = tmp_path_factory.mktemp("model") / "fat.onnx", amounts[:, 0]
        settings = {"y": fat, "axis": axis, "axis_unit": "nm", "targets": ["fat"]} | settings
        export(Ridge(1e-3).fit(spectra, fat), path, spectra=spectra, **settings)
        return path

    return make
