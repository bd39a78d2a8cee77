"""Spectrum files."""

import csv
import gzip
from pathlib import Path

import numpy as np

from spectredge.spectra import Spectra


def read_spectra(path: str | Path) -> Spectra:
    """Read a plain table."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt") as stream:
        header, *rows = csv.reader(stream)
    first = next(index for index, heading in enumerate(header) if heading[0].isdigit())
    columns = {heading: [row[index] for row in rows] for index, heading in enumerate(header[:first])}
    values = np.array([row[first:] for row in rows], dtype=float)
    unit = columns.pop("axis_unit", [None])[0]
    return Spectra(values, np.array(header[first:], dtype=float), columns.pop("id"), unit, columns)
