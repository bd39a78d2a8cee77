"""Other Pythons and other library releases for the tests, built once under .cache/."""

import fcntl
import hashlib
import importlib.metadata
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SOURCES = [ROOT / folder for folder in ("edge", "firmware_bridge", "export", "trainer", "cli")]


def run(*command, **options):
    """The command's stdout. A failure shows all that it printed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def cached(name, build, *key):
    """The folder that `build(folder)` fills: once for each `key`, whichever test worker asks first."""
    folder = ROOT / ".cache" / name
    folder.parent.mkdir(exist_ok=True)
    stamp, wanted = folder / "built", hashlib.sha256(repr((folder, key)).encode()).hexdigest()
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            stamp.write_text(wanted)
    return folder


def plain_requirements():
    return [line for line in importlib.metadata.requires("spectredge") if "extra ==" not in line]


def interpreter(*versions):
    """A Python of one of `versions`: from the PATH or pyenv, or else from conda-forge through micromamba."""
    for version in versions:
        name = f"python{version}"
        candidates = [shutil.which(name)]
        if shutil.which("pyenv"):
            candidates += Path(run("pyenv", "root").strip()).glob(f"versions/*/bin/{name}")
        for candidate in filter(None, candidates):
            # A pyenv shim is on the PATH even where its version is not selected.
            done = subprocess.run([candidate, "-c", "import sys; print(sys.executable)"], capture_output=True)
            if done.returncode == 0:
                return Path(os.fsdecode(done.stdout.strip())).resolve()
    if not shutil.which("micromamba"):
        pytest.skip(
            f"needs Python {' or '.join(versions)} on the PATH or in pyenv, or micromamba to fetch it"
        )

    def fetch(folder):
        run("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", f"python={versions[0]}")

    return cached(f"python{versions[0]}", fetch) / "bin" / "python"


def make_environment(folder, python, *requirements):
    """The Python of a new virtual environment that holds only `requirements`."""
    uv = (sys.executable, "-m", "uv", "--quiet")
    run(*uv, "venv", "--no-project", "--python", python, folder)
    run(*uv, "pip", "install", "--compile-bytecode", "--python", folder / "bin" / "python", *requirements)
    return folder / "bin" / "python"


def oldest_python():
    """A Python with onnxruntime 1.16, numpy 1.26 and the rest of the plain install, importing this checkout.

    Start it with `run(oldest_python(), "-m", "spectredge_cli", ...)` or with a script.
    """
    requirements = ["onnxruntime==1.16.*", "numpy==1.26.*", *plain_requirements()]

    def build(folder):
        make_environment(folder, interpreter("3.10", "3.11"), *requirements)
        (site,) = folder.glob("lib/*/site-packages")
        (site / "checkout.pth").write_text("\n".join(map(str, SOURCES)))

    return cached("oldest", build, requirements) / "bin" / "python"


def build_wheel(folder):
    """This checkout's wheel, as the build backend makes it."""
    run(sys.executable, "-m", "uv", "--quiet", "build", "--wheel", "--out-dir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    return wheel


def disk_bytes(python):
    """What the packages of that Python's environment take, with their bytecode."""
    (site,) = python.parents[1].glob("lib/*/site-packages")
    return sum(path.stat().st_blocks * 512 for path in site.rglob("*"))


def peak_memory_bytes(*command):
    """The command's largest resident size. A small Python starts it: a child inherits its parent's peak."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return 1024 * int(run(sys.executable, "-S", "-c", script, *command))
