"""Debian's 64-bit ARM Python under QEMU, built under .cache/ without root.

It shows whether results are right on a board's processor. Its timings say nothing.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.environments import SOURCES, cached, plain_requirements, run

# The part number and features that Linux reports on a Raspberry Pi 3, 4 and 5.
_ARMV8 = "fp asimd evtstrm crc32 cpuid"
PROCESSORS = {
    "cortex-a53": ("0xd03", _ARMV8),
    "cortex-a72": ("0xd08", _ARMV8),
    "cortex-a76": (
        "0xd0b",
        f"{_ARMV8} aes pmull sha1 sha2 atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp",
    ),
}


def chosen_processors():
    names = os.environ.get("SPECTREDGE_ARM_CPUS", "").replace(",", " ").split() or list(PROCESSORS)
    if unknown := set(names) - set(PROCESSORS):
        raise pytest.UsageError(f"SPECTREDGE_ARM_CPUS names {unknown}; choose from {list(PROCESSORS)}")
    return names


@dataclass(frozen=True)
class Board:
    """`python` starts the emulated interpreter, also through the link in a virtual environment."""

    python: Path
    version: str

    @classmethod
    def build(cls, folder, processor, cores_offline=()):
        system = _debian_system()
        (real,) = (system / "usr/bin").glob("python3.*[0-9]")
        _describe_processor(folder, processor, cores_offline)
        (folder / "usr/bin").mkdir(parents=True)
        for shared in ("lib", "usr/lib"):
            (folder / shared).symlink_to(
                system / shared if (system / shared).exists() else system / "usr/lib"
            )
        # -L lays `folder` over the root. -0 makes this script sys.executable, which the guest can start.
        qemu = shlex.join([str(_qemu()), "-cpu", processor, "-L", str(folder)])
        python = folder / "usr/bin" / real.name
        python.write_text(
            "#!/bin/sh\nulimit -c 0\n"
            "unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE PYTHONDONTWRITEBYTECODE\n"
            f'exec {qemu} -0 "$0" {shlex.quote(str(real))} "$@"\n'
        )
        python.chmod(0o755)
        return cls(python, real.name.removeprefix("python"))

    def run(self, *arguments, pins=()):
        """Python with this checkout and the plain install's wheels, of the releases in `pins` if any."""
        path = os.pathsep.join(map(str, [*SOURCES, _site(self.version, pins)]))
        command = [str(self.python), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": path})


def _describe_processor(folder, processor, cores_offline):
    """onnxruntime chooses its kernels from these files, and crashes on an x86 host's."""
    part, features = PROCESSORS[processor]
    cpu = folder / "sys/devices/system/cpu"
    cpu.mkdir(parents=True)
    # sched_getcpu() gives the host's numbers, so the board has at least as many cores.
    cores = max(4, os.cpu_count())
    online = [core for core in range(cores) if core not in cores_offline]
    for name in ("possible", "present", "online"):
        (cpu / name).write_text(f"0-{cores - 1}\n")
    if cores_offline:
        (cpu / "online").write_text(",".join(map(str, online)) + "\n")
    fields = {"Features": features, "CPU implementer": "0x41", "CPU architecture": 8, "CPU part": part}
    core = "".join(f"{name}\t: {value}\n" for name, value in fields.items())
    (folder / "proc").mkdir()
    (folder / "proc/cpuinfo").write_text("".join(f"processor\t: {n}\n{core}\n" for n in online))


def _debian_system():
    def build(folder):
        _unpack_debian_packages(folder, "arm64", "python3", "libstdc++6")
        for library in folder.glob("usr/lib/python3.*"):
            _compile(library, library.name.removeprefix("python"))

    return cached("arm-system", build)


def _qemu():
    if installed := shutil.which("qemu-aarch64-static") or shutil.which("qemu-aarch64"):
        return installed
    architecture = run("dpkg", "--print-architecture").strip()
    folder = cached("qemu", lambda folder: _unpack_debian_packages(folder, architecture, "qemu-user-static"))
    return folder / "usr/bin/qemu-aarch64-static"


def _unpack_debian_packages(folder, architecture, *packages):
    """With all that they depend on. apt is given a state of its own, so the machine's is left alone."""
    if not shutil.which("apt-get"):
        pytest.skip("the emulated board is built from Debian's packages, so it needs apt-get")
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch)
        for needed in ("lists/partial", "archives/partial"):
            (state / needed).mkdir(parents=True)
        (state / "status").touch()
        # As a configuration file, since that alone keeps the machine's hooks from being run.
        (state / "apt.conf").write_text(
            f'Dir::State "{state}"; Dir::State::status "{state}/status"; Dir::Cache "{state}";\n'
            f'APT::Architecture "{architecture}";\n#clear APT::Architectures;\n'
            f'APT::Architectures {{ "{architecture}"; }};\n'
            'APT::Install-Recommends "false"; Acquire::Languages "none"; Acquire::GzipIndexes "false";\n'
            "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
        )
        apt = ("apt-get", "--quiet", "--yes", "--config-file", state / "apt.conf")
        run(*apt, "update")
        run(*apt, "install", "--download-only", *packages)
        for package in (state / "archives").glob("*.deb"):
            run("dpkg-deb", "--extract", package, folder)


def _site(version, pins):
    # A pin takes the place of our own requirement, which may exclude it.
    pinned = {Requirement(pin).name for pin in pins}
    requirements = [*pins, *(line for line in plain_requirements() if Requirement(line).name not in pinned)]

    def build(folder):
        platform = ("--python-version", version, "--python-platform", "aarch64-manylinux_2_35")
        uv = (sys.executable, "-m", "uv", "--quiet", "pip", "install", "--python", sys.executable)
        run(*uv, "--only-binary", ":all:", *platform, "--target", folder, *requirements)
        _compile(folder / "numpy", version)

    return cached(re.sub(r"[^\w.]+", "-", " ".join(["arm-site", *pins])), build, version, requirements)


def _compile(folder, version):
    """Bytecode is portable, and the emulator would be many times slower to make it."""
    if version == "{}.{}".format(*sys.version_info):
        subprocess.run([sys.executable, "-m", "compileall", "-qq", "-x", "/(tests?|f2py|distutils)/", folder])
