"""Spectra with known answers, for tests and benchmarks."""

import numpy as np


def mixtures(count=80, channels=64, seed=0, noise=1e-3, scatter=0.05):
    """Spectra [count, channels] of three overlapping bands, their amounts [count, 3] and an axis in nm."""
    generator = np.random.default_rng(seed)
    position = np.linspace(0, 1, channels)
    bands = np.exp(-0.5 * ((position - np.c_[[0.3, 0.45, 0.7]]) / np.c_[[0.06, 0.1, 0.08]]) ** 2)
    amounts = generator.uniform(5, 25, (count, 3))
    gain, offset, slope = scatter * generator.normal(size=(3, count, 1))
    spectra = (1 + gain) * (amounts @ bands / 40 + 0.5 + 0.3 * position) + offset + slope * position
    return spectra + noise * generator.normal(size=spectra.shape), amounts, 900.0 + 2 * np.arange(channels)


def write_table(path, spectra, axis, **columns):
    """The plain table. A NaN in a column becomes an empty cell."""
    lines = [",".join(["id", *columns, *(f"{position:g}" for position in axis)])]
    for row, spectrum in enumerate(spectra):
        cells = ["" if str(column[row]) == "nan" else str(column[row]) for column in columns.values()]
        lines.append(",".join([f"s{row}", *cells, *(f"{value:.7g}" for value in spectrum)]))
    path.write_text("\n".join(lines) + "\n")
    return path
