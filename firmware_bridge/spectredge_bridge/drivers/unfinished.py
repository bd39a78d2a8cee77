"""Signs that a file is not yet whole."""

import os
import signal
import sys
from pathlib import Path


def ends_mid_line(path: Path) -> bool:
    """Whether it is text that stops inside a number."""
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 64, 0))
        tail = stream.read()
    return tail.isascii() and b"\0" not in tail and tail[-1:] in b"0123456789.,;-+eE\t"


def is_being_written(path: Path) -> bool:
    """Linux refuses a read lease on a file that any program has open for writing, Samba included."""
    if sys.platform != "linux":
        return False
    import fcntl

    with path.open("rb") as stream:
        try:
            # A writer that comes while we hold the lease raises a signal, and the usual one would kill us.
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return _is_local(path)
        except OSError:  # another user's file, or a file system without leases
            pass
    return False


def _is_local(path: Path) -> bool:
    """NFS and SMB clients refuse every lease that their server has not delegated, which says nothing."""
    device = path.stat().st_dev
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = (line.split() for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    kinds = [fields[fields.index(b"-") + 1] for fields in mounts if fields[2] == number.encode()]
    return not any(kind.startswith((b"nfs", b"cifs", b"smb")) for kind in kinds)
