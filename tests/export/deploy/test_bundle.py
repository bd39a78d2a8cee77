"""pip is pointed at a folder of made-up wheels. The real ones are installed in tests/arm."""

import json
import os
import platform
import shutil
import subprocess
import sys
import zipfile

import pytest

from spectredge import InputError
from spectredge_export.deploy import bundle as bundling
from spectredge_export.deploy.bundle import BOARDS, bundle
from spectredge_export.deploy.wheels import Platform, fetch_wheels


@pytest.fixture
def publish(tmp_path, monkeypatch):
    (index := tmp_path / "index").mkdir()
    for name, value in {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": index}.items():
        monkeypatch.setenv(name, str(value))

    def publish(name, version, *needs, tag="py3-none-any"):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        with zipfile.ZipFile(index / f"{name}-{version}-{tag}.whl", "w") as wheel:
            about = f"{name}-{version}.dist-info"
            wheel.writestr(f"{about}/METADATA", metadata + "".join(f"Requires-Dist: {n}\n" for n in needs))
            wheel.writestr(f"{about}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")

    return publish


@pytest.fixture
def unpacked(versions, tmp_path, monkeypatch):
    """The folder of a bundle with no wheel but ours."""
    monkeypatch.setattr(bundling, "fetch_wheels", lambda *_: None)

    def make(board, name="fat.tar.gz", **options):
        folder = bundle(versions[0].path, tmp_path / name, board, **options)
        shutil.unpack_archive(tmp_path / name, tmp_path)
        return tmp_path / folder

    return make


def test_the_wheels_are_those_that_the_board_needs(publish, tmp_path):
    publish("driver", "1", "backport; python_version == '3.9'", "solver", "never; sys_platform == 'win32'")
    publish("backport", "1", "solver<3; platform_machine == 'aarch64'")
    for version, tag in [
        ("2", "2_17_aarch64"),
        ("2.1", "2_17_x86_64"),
        ("2.2", "2_39_aarch64"),
        ("3", "2_28_aarch64"),
    ]:
        publish("solver", version, tag=f"cp39-cp39-manylinux_{tag}")
    fetch_wheels(tmp_path / "wheels", Platform("3.9"), ["driver"])
    assert sorted(path.name for path in tmp_path.glob("wheels/*")) == [
        "backport-1-py3-none-any.whl",
        "driver-1-py3-none-any.whl",
        "solver-2-cp39-cp39-manylinux_2_17_aarch64.whl",
    ]


def test_without_an_index_the_earlier_bundle_stays(cli, publish, versions, tmp_path):
    (output := tmp_path / "fat.tar.gz").write_text("earlier")
    done = cli("bundle", versions[0].path, "--board", "pi", "-o", output, status=2)
    assert "could not fetch the aarch64 wheels for Python 3.11" in done.stderr
    assert output.read_text() == "earlier"


@pytest.mark.parametrize("name", ["fat.tar.gz", "fat.zip"])
def test_the_archive_holds_the_model_and_the_settings(unpacked, versions, name):
    folder = unpacked(
        BOARDS["pi"], name, source="frames:/dev/ttyACM0?baud=9600&timeout=2", outputs=["csv:a b.csv"]
    )
    assert folder.name == "fat" and (folder / "model.onnx").read_bytes() == versions[0].path.read_bytes()
    assert json.loads((folder / "bundle.json").read_text())["model"] == versions[0].id
    settings = (folder / "spectredge.env").read_text().splitlines()
    assert 'SOURCE="frames:/dev/ttyACM0?baud=9600&timeout=2"' in settings
    assert """OPTIONS="--to 'csv:a b.csv'\"""" in settings
    unit = (folder / "spectredge.service").read_text().splitlines()
    assert {"User=spectredge", "Restart=on-failure", "WatchdogSec=30"} <= set(unit)


@pytest.mark.parametrize(("url", "said"), [("mqtt://lab:se/cret@broker/a", "password"), ('csv:a"b', "%22")])
def test_urls_that_cannot_be_settings_are_refused(unpacked, url, said):
    with pytest.raises(InputError, match=said) as refusal:
        unpacked(BOARDS["pi"], outputs=[url])
    assert "cret" not in str(refusal.value)


def test_the_model_is_never_the_output(versions):
    with pytest.raises(InputError, match="also an input"):
        bundle(versions[0].path, versions[0].path, BOARDS["pi"])


@pytest.mark.parametrize(
    ("board", "damaged", "said"),
    [
        (Platform("3.11", "riscv64"), False, "for Linux on riscv64"),
        (Platform("3.9", platform.machine()), False, "make it again with --python 3.1"),
        (BOARDS["pi"], True, "the bundle is damaged"),
    ],
)
def test_the_installer_refuses_before_it_writes(unpacked, tmp_path, board, damaged, said):
    folder = unpacked(board)
    if damaged:
        os.truncate(next(folder.glob("wheels/*")), 100)
    command = ["sh", folder / "install.sh", "--prefix", tmp_path / "prefix", "--python", sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and said in done.stderr
    assert not (tmp_path / "prefix").exists()
