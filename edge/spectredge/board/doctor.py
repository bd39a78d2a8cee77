"""What this machine is, and whether it can run a model and reach an instrument."""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import numpy as np
from serial.tools.list_ports import comports

from spectredge.board.crashes import Machine
from spectredge.board.store import Store
from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.session import available_providers, require_provider

DEVICE_TREE_MODEL = Path("/sys/firmware/devicetree/base/model")
_TIMED_CALLS, _TIMED_SECONDS = 2000, 1.0


@dataclass
class Examination:
    """A problem stops predictions. A warning matters only to some uses, such as a port that is not ours."""

    board: dict[str, Any]
    versions: dict[str, str | None]
    serial_ports: list[dict[str, Any]]
    providers: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)
    model: dict[str, Any] | None = None
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def examine(model: Path | None = None, provider: str = "cpu") -> Examination:
    """`model` is a file or a store. Nothing is changed, and no port is opened."""
    machine = Machine.this()
    found = Examination(
        board={
            "name": _board_name(),
            "system": _system_name(),
            "architecture": machine.architecture,
            "bits": machine.bits,
            "cores_online": machine.cores_online,
            "cores_present": machine.cores_present,
        },
        versions={
            "spectredge": version("spectredge"),
            "python": platform.python_version(),
            "numpy": machine.numpy,
            "onnxruntime": machine.onnxruntime,
        },
        serial_ports=[
            {"device": port.device, "description": port.description, "usable": _usable(port.device)}
            for port in sorted(comports())
        ],
    )
    found.warnings += [_denied(port["device"]) for port in found.serial_ports if not port["usable"]]
    found.warnings += _runtime_warnings(machine)
    try:
        found.providers = available_providers()
        require_provider(provider)
        if model is not None and model.is_dir():
            store = Store(model, provider)
            found.history = store.history()
            found.model = _trial(store.load(store.current_id()))
        elif model is not None:
            found.model = _trial(Model.load(model, provider))
    except (InputError, OSError, ImportError) as error:
        found.problems.append(str(error))
    return found


def _board_name() -> str | None:
    with suppress(OSError):
        return DEVICE_TREE_MODEL.read_text().rstrip("\0\n")
    return None


def _system_name() -> str:
    with suppress(OSError):
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    return platform.platform(terse=True)


def _usable(device: str) -> bool:
    # Opening a port would reset an Arduino, so only the permission is asked. Windows has none to ask.
    return os.name != "posix" or os.access(device, os.R_OK | os.W_OK)


def _denied(device: str) -> str:
    with suppress(OSError, KeyError):
        path = Path(device)
        if path.stat().st_mode & 0o060 == 0o060 and path.group() != "root":
            return f"you may not open {device}; run sudo usermod -aG {path.group()} $USER and log in again"
    return f"you may not open {device}; it belongs to the serial console or needs a udev rule"


def _runtime_warnings(machine: Machine) -> Iterator[str]:
    if machine.aborts_with_cores_offline and not machine.crash():
        yield (
            f"onnxruntime {machine.onnxruntime} will not start in a power mode that switches cores off; "
            "releases before 1.19 and from 1.27 on do"
        )
    builds = sorted(set(packages_distributions().get("onnxruntime", [])))
    if len(builds) > 1:
        yield f"{' and '.join(builds)} overwrite each other's files; uninstall both, then install one"


def _trial(model: Model) -> dict[str, Any]:
    """A loaded model has passed its self-test. Time it on one of the test's spectra, as `run` calls it."""
    assert model.manifest.self_test is not None
    spectrum, seconds = model.manifest.self_test.decoded_spectra()[0], []
    deadline = time.perf_counter() + _TIMED_SECONDS
    for _ in range(_TIMED_CALLS):
        start = time.perf_counter()
        model.predict(spectrum)
        seconds.append(time.perf_counter() - start)
        if start > deadline:
            break
    median, p99 = np.percentile(seconds, [50, 99]) * 1e6
    return {
        "id": model.id,
        "targets": model.manifest.targets,
        "channels": model.manifest.channels,
        "provider": model.provider,
        "self_test": "passed",
        "latency_us": {"median": round(float(median), 1), "p99": round(float(p99), 1)},
    }
