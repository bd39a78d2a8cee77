"""One archive that installs spectredge, a model and a service on a board with no internet."""

import hashlib
import json
import logging
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

from spectredge.board.crashes import SURVIVES_OFFLINE_CORES
from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.outputs import refuse_password
from spectredge.saving import check_output, replacing
from spectredge_export.deploy.targets import PREFIX
from spectredge_export.deploy.wheels import Platform, fetch_wheels, pack_own_wheel

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
BOARDS = {"pi": Platform("3.11"), "jetson": Platform("3.10", pins=SURVIVES_OFFLINE_CORES)}
# Every source and output, since nothing can be added on a board with no internet.
EXTRAS = ("mqtt", "modbus", "web", "ocean", "usb")
# A service has no terminal, so without an output its results would go nowhere.
JOURNAL = "sqlite:journal.db"
_INSTALLER = Path(__file__).with_name("installer")
_ARCHIVES = {".tar.gz": "gztar", ".tgz": "gztar", ".tar": "tar", ".zip": "zip"}


def bundle(
    model: str | Path,
    path: str | Path,
    platform: Platform,
    *,
    source: str | None = None,
    outputs: Sequence[str] = (),
) -> str:
    """Write the archive and return the name of the one folder in it.

    `source` and `outputs` are the URLs that the service will give to `run`.
    """
    path = Path(path)
    check_output(path, [model])
    for output in outputs:
        refuse_password(output)
    suffix = next((suffix for suffix in _ARCHIVES if path.name.lower().endswith(suffix)), "")
    name = (path.name[: -len(suffix)] if suffix else "").strip(".") or "spectredge-bundle"
    content = Path(model).read_bytes()
    model_id = Model(content, str(model)).id
    settings = {
        "PREFIX": PREFIX,
        "PYTHON": platform.python,
        "ARCHITECTURE": platform.architecture,
        "EXTRAS": ",".join(EXTRAS),
        "SOURCE": _for_systemd(source or ""),
        "OPTIONS": shlex.join(
            word for output in outputs or [JOURNAL] for word in ("--to", _for_systemd(output))
        ),
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "content", name)
        _add_wheels(folder / "wheels", platform)
        (folder / "model.onnx").write_bytes(content)
        for template in _INSTALLER.iterdir():
            text = re.sub("@([A-Z]+)@", lambda key: settings[key[1]], template.read_text(encoding="utf-8"))
            (folder / template.name).write_bytes(text.encode())
        (folder / "install.sh").chmod(0o755)
        about = {"format_version": FORMAT_VERSION, "model": model_id, "python": platform.python}
        (folder / "bundle.json").write_text(json.dumps(about | {"architecture": platform.architecture}))
        _add_checksums(folder)
        kind = _ARCHIVES.get(suffix, "gztar")
        archive = shutil.make_archive(str(Path(scratch, "archive")), kind, folder.parent, name)
        with replacing(path) as temporary:
            shutil.copyfile(archive, temporary)
    return name


def _add_wheels(folder: Path, platform: Platform) -> None:
    log.info("fetching the %s wheels for Python %s", platform.architecture, platform.python)
    folder.mkdir(parents=True)
    # pip travels too: Debian and Ubuntu keep it, and ensurepip, in packages that a board may lack.
    fetch_wheels(folder, platform, ["pip", *map(str, platform.needs(distribution("spectredge"), EXTRAS))])
    pack_own_wheel(folder)


def _add_checksums(folder: Path) -> None:
    lines = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(folder).as_posix()}\n"
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix != ".env"  # the settings may be edited before the install
    ]
    (folder / "SHA256SUMS").write_bytes("".join(lines).encode())


def _for_systemd(url: str) -> str:
    """`url`, if it can stand between quotes in an environment file."""
    if special := re.search(r"""["'`$\\\x00-\x1f]""", url):
        raise InputError(
            f"{url!r} cannot go into a service's settings; write {special[0]!r} as %{ord(special[0]):02X}"
        )
    return url
