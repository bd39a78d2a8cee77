"""Write files so that a failure never damages what was there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spectredge.errors import InputError


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which becomes `path` only if the block succeeds."""
    path = Path(path)
    check_output(path)
    temporary = path.with_name(f".{os.urandom(6).hex()}.{path.name}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    except OSError as error:
        error.filename = error.filename or (error.errno and str(path))  # a full disk names no file
        raise
    finally:
        temporary.unlink(missing_ok=True)


def check_output(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or is one of `inputs`."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder {path.parent} is read-only")
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device; name a file")
    if any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input and would be overwritten; choose another output name")
