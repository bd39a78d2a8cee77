"""Many files as one set of spectra."""

import logging
from collections.abc import Iterable
from pathlib import Path

from spectredge.formats import read_spectra
from spectredge.spectra import Spectra

log = logging.getLogger(__name__)


def read_all(paths: Iterable[str | Path], labels: str | Path | None = None) -> tuple[Spectra, list[str]]:
    """One table, for now."""
    (path,) = paths
    spectra = read_spectra(path)
    log.info("read %s from %s", spectra.describe(), path)
    return spectra, []
