"""Wheels for a board: ours, packed from this very install, and the others, fetched by pip."""

import base64
import hashlib
import subprocess
import sys
import tempfile
import venv
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import Distribution, distribution, distributions
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from spectredge.errors import InputError

PACKAGES = ("spectredge", "spectredge_bridge", "spectredge_export", "spectredge_trainer", "spectredge_cli")
# JetPack 6 has the oldest C library of the boards: glibc 2.35.
_GLIBC_MINORS = range(35, 16, -1)
_WHEEL = "Wheel-Version: 1.0\nGenerator: spectredge\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@dataclass(frozen=True)
class Platform:
    """A Linux with CPython `python`, such as "3.11". `pins` narrow what pip may choose for it."""

    python: str
    architecture: str = "aarch64"
    pins: tuple[str, ...] = ()

    def pip_options(self) -> list[str]:
        # pip takes these tags literally: it does not infer the older ones from the newest.
        tags = [*(f"manylinux_2_{minor}" for minor in _GLIBC_MINORS), "manylinux2014"]
        return [
            *("--only-binary=:all:", "--implementation=cp", f"--python-version={self.python}"),
            *(f"--platform={tag}_{self.architecture}" for tag in tags),
        ]

    def needs(self, package: Distribution, extras: Iterable[str] = ()) -> Iterator[Requirement]:
        """The package's requirements whose markers hold on this platform, without those markers."""
        environment = {
            "python_version": self.python,
            "python_full_version": f"{self.python}.0",
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "os_name": "posix",
            "sys_platform": "linux",
            "platform_system": "Linux",
            "platform_machine": self.architecture,
        }
        for requirement in map(Requirement, package.requires or ()):
            marker, requirement.marker = requirement.marker, None
            if marker is None or any(
                marker.evaluate(environment | {"extra": extra}) for extra in ("", *extras)
            ):
                yield requirement


def pack_own_wheel(folder: Path) -> Path:
    """The code that is running now, whether it was installed from a wheel or is a checkout."""
    installed = distribution("spectredge")
    stem = f"spectredge-{installed.version}"
    members: dict[str, bytes] = {}
    for package in PACKAGES:
        root = _folder_of(package)
        for path in sorted(root.rglob("*")):
            inside = path.relative_to(root.parent)
            if path.is_file() and not any(part == "__pycache__" or part[0] == "." for part in inside.parts):
                members[inside.as_posix()] = path.read_bytes()
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        members[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    members[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_record_hash(content)},{len(content)}\n" for name, content in members.items()]
    members[f"{stem}.dist-info/RECORD"] = "".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()

    wheel = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return wheel


def fetch_wheels(folder: Path, platform: Platform, requirements: Iterable[str]) -> None:
    """Fill `folder` with `requirements` and all that they need on `platform`."""
    wanted = {*requirements, *platform.pins}
    with _python_with_pip() as python:
        while True:
            for earlier in folder.glob("*.whl"):
                earlier.unlink()
            command = [python, "-m", "pip", "download", "--dest", str(folder), *platform.pip_options()]
            done = subprocess.run(
                [*command, *sorted(wanted)], capture_output=True, text=True, errors="replace"
            )
            if done.returncode:
                said = [line for line in done.stderr.splitlines() if line.startswith("ERROR")]
                raise InputError(
                    f"pip could not fetch the {platform.architecture} wheels for Python {platform.python} "
                    f"({(said or ['no reason given'])[-1].removeprefix('ERROR: ')}); "
                    "a bundle is made on a machine that reaches a package index"
                )
            # pip judges markers by the Python that runs it, so it overlooks what only the board needs.
            overlooked = _missing(folder, platform) - wanted
            if not overlooked:
                return
            wanted |= overlooked


def _missing(folder: Path, platform: Platform) -> set[str]:
    wheels = list(folder.glob("*.whl"))
    versions = {name: version for name, version, *_ in (parse_wheel_filename(path.name) for path in wheels)}
    return {
        str(requirement)
        for package in distributions(path=list(map(str, wheels)))
        for requirement in platform.needs(package)
        if (version := versions.get(canonicalize_name(requirement.name))) is None
        or version not in requirement.specifier
    }


@contextmanager
def _python_with_pip() -> Iterator[str]:
    if find_spec("pip"):
        yield sys.executable
        return
    with tempfile.TemporaryDirectory() as folder:  # uv and pipx make environments without pip
        builder = venv.EnvBuilder(with_pip=True, symlinks=sys.platform != "win32")
        try:
            builder.create(folder)
        except (subprocess.CalledProcessError, SystemExit):
            raise InputError("a bundle's wheels are fetched by pip; install pip beside spectredge") from None
        yield builder.ensure_directories(folder).env_exe


def _folder_of(package: str) -> Path:
    """Found without an import, since the trainer cannot be imported on the plain install."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f"this install lacks its package {package}; install spectredge again")
    return Path(spec.origin).parent


def _record_hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
