"""What the outputs that keep a file open for months share."""

import os
from pathlib import Path


def has_moved(path: Path, opened: os.stat_result) -> bool:
    """Whether the file was renamed or deleted since it was opened, as by log rotation."""
    try:
        return not os.path.samestat(path.stat(), opened)
    except FileNotFoundError:
        return True
