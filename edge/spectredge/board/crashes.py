"""The known ways in which importing onnxruntime kills the process. Python cannot catch them afterwards."""

import platform
import re
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

CPU_FOLDER = Path("/sys/devices/system/cpu")
# The last release before the abort with cores offline. JetPack 6's Python has no wheel of a later cure.
SURVIVES_OFFLINE_CORES = ("onnxruntime==1.18.1", "numpy<2")


@dataclass(frozen=True)
class Machine:
    """What decides whether onnxruntime can be imported. Cores are in the kernel's notation, such as 0-3."""

    architecture: str
    bits: int
    cores_present: str | None
    cores_online: str | None
    onnxruntime: str | None
    numpy: str

    @classmethod
    def this(cls) -> "Machine":
        return cls(
            architecture=platform.machine(),
            bits=sys.maxsize.bit_length() + 1,
            cores_present=_cores("present"),
            cores_online=_cores("online"),
            onnxruntime=_onnxruntime_version(),
            numpy=np.__version__,
        )

    @property
    def aborts_with_cores_offline(self) -> bool:
        return self.architecture == "aarch64" and (1, 19) <= _release(self.onnxruntime or "") < (1, 27)

    def crash(self) -> str | None:
        """Why the import would fail here and what to do about it, or None."""
        # A 32-bit Raspberry Pi OS boots a 64-bit kernel on a Pi 4 or 5, so the architecture alone misleads.
        if self.bits < 64 or self.architecture in ("armv6l", "armv7l"):
            return "this is a 32-bit system, for which onnxruntime is not built; install the 64-bit system"
        if self.onnxruntime is None:
            return f"onnxruntime is not installed; run {_pip('onnxruntime!=1.21.0')}"
        name, release = f"onnxruntime {self.onnxruntime}", _release(self.onnxruntime)
        if self.aborts_with_cores_offline and self.cores_online != self.cores_present:
            cure = ["onnxruntime>=1.27"] if sys.version_info >= (3, 11) else SURVIVES_OFFLINE_CORES
            return (
                f"{name} can abort while cores are offline (online: {self.cores_online} of "
                f"{self.cores_present}); choose a power mode with all cores (nvpmodel, on a Jetson), "
                f"or run {_pip(*cure)}"
            )
        if release == (1, 21, 0):
            return (
                f"{name} dies with an illegal instruction on a Raspberry Pi 3 or 4 and is not supported; "
                f"run {_pip('onnxruntime>1.21.0')}"
            )
        if release < (1, 19) and _release(self.numpy) >= (2,):
            return f"{name} crashes with numpy {self.numpy}; run {_pip('numpy<2')}"
        return None


def _cores(kind: str) -> str | None:
    try:
        return (CPU_FOLDER / kind).read_text().strip()
    except OSError:
        return None


def _onnxruntime_version() -> str | None:
    # From the source: GPU builds go by other distribution names, and importlib.metadata slows the start.
    spec = find_spec("onnxruntime")
    if spec is None or spec.origin is None:
        return None
    source = Path(spec.origin)  # absent from a frozen application
    version = source.is_file() and re.search(rb"""__version__ = ["'](\d[^"']*)""", source.read_bytes())
    return version[1].decode() if version else "of unknown version"


def _release(version: str) -> tuple[float, ...]:
    """The leading numbers. A version without any counts as the newest."""
    return tuple(map(int, re.findall(r"\d+", version)[:3])) or (float("inf"),)


def _pip(*requirements: str) -> str:
    return " ".join(["pip install", *(f'"{requirement}"' for requirement in requirements)])
