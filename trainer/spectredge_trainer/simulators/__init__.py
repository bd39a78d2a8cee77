"""Set-ups: an instrument and its samples, described in TOML, from which spectra are simulated.

Importing this package is quick and needs no extra; a simulator is imported when its set-up is loaded.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from spectredge.errors import InputError

if TYPE_CHECKING:
    from spectredge_trainer.simulators.setup import Setup

__all__ = ["BUILT_IN", "is_setup", "load_setup", "setup_text"]

# The `kind` key names the folder whose setup.py defines the class.
KINDS = {"rbs": "RbsSetup", "xrf": "XrfSetup"}
BUILT_IN = ("rbs-snso", "xrf-filter", "xrf-bulk")


def is_setup(argument: str | Path) -> bool:
    """Whether a command's argument names a set-up, as opposed to a file of spectra."""
    return str(argument) in BUILT_IN or Path(argument).suffix.lower() == ".toml"


def setup_text(name_or_path: str | Path) -> str:
    """The TOML text, with its comments."""
    name, path = str(name_or_path), Path(name_or_path)
    if name in BUILT_IN:
        path = Path(__file__).parent / name.partition("-")[0] / f"{name}.toml"
    elif not is_setup(path) and not path.is_file():
        raise InputError(f"{name} is neither a TOML file nor a built-in set-up ({', '.join(BUILT_IN)})")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text; save the set-up as UTF-8") from None


def load_setup(name_or_path: str | Path) -> "Setup":
    """Read and check a set-up. A wrong one gets a message that names the key."""
    from spectredge_trainer.simulators.setup import parse_toml

    name = str(name_or_path)
    table = parse_toml(setup_text(name_or_path), name)
    kind = table.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        found = "is missing" if kind is None else f"is {kind!r}"
        raise InputError(f"{name}: kind {found}; it must be {' or '.join(map(repr, KINDS))}")
    setup: type[Setup] = getattr(import_module(f"{__name__}.{kind}.setup"), KINDS[kind])
    return setup.from_table(table, name)
