"""Reading tables beside pandas and NumPy; start-up, growth and memory of `predict` and `convert`."""

import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from benchmarks.tables import print_table
from benchmarks.timing import race
from spectredge import read_spectra
from spectredge_export import export
from tests.synthetic import mixtures

BARE_SCRIPT = """
import sys, numpy, onnxruntime
spectra = numpy.loadtxt(sys.argv[2], "f4", delimiter=",", skiprows=1, ndmin=2)[:, 1:]
print(onnxruntime.InferenceSession(sys.argv[1]).run(None, {"spectrum": spectra})[0])
"""
# A child's peak memory starts at its parent's, so it is started from a process that holds nothing.
PEAK_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
COMMAND = [sys.executable, "-m", "spectredge_cli"]


def table(folder, count, channels):
    """Six-digit values. A thousand different spectra are repeated, since formatting is the slow part."""
    path = folder / f"{count}x{channels}.csv"
    if not path.exists():
        spectra, _, axis = mixtures(min(count, 1000), channels)
        rows = [",".join(f"{value:.6g}" for value in row) for row in spectra.tolist()]
        with path.open("w") as stream:
            print("id", *(f"{position:g}" for position in axis), sep=",", file=stream)
            stream.writelines(f"{row},{rows[row % len(rows)]}\n" for row in range(count))
    return path


def run(*command):
    return lambda: subprocess.run(command, check=True, capture_output=True)


def reading(folder, count, channels):
    path = table(folder, count, channels)
    rivals = {
        "spectredge": lambda: read_spectra(path),
        "pandas": lambda: pd.read_csv(path),
        "numpy": lambda: np.loadtxt(path, delimiter=",", skiprows=1),
    }
    seconds = race(rivals)
    tracemalloc.start()
    size = read_spectra(path).values.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    milliseconds = [1e3 * value for value in seconds.values()]
    return f"{count:,} × {channels:,}", *milliseconds, seconds["spectredge"] / seconds["pandas"], peak / size


def start_up(folder, channels):
    arguments = model(folder, channels), table(folder, 1, channels)
    rivals = {
        "ours": run(*COMMAND, "predict", *arguments),
        "bare": run(sys.executable, "-c", BARE_SCRIPT, *arguments),
    }
    ours, bare = race(rivals, rounds=9).values()
    return f"{channels:,}", 1e3 * ours, 1e3 * bare, ours / bare


def growth(folder, name, *arguments):
    commands = [
        (*COMMAND, name, *arguments, table(folder, count, 256), "-o", folder / "out.csv")
        for count in (2000, 20000)
    ]
    small, large = race({command: run(*command) for command in commands}, rounds=1).values()
    peaks = [int(run(sys.executable, "-c", PEAK_SCRIPT, *command)().stdout) / 1024 for command in commands]
    return name, small, large, large / small, *peaks


def model(folder, channels):
    spectra, amounts, axis = mixtures(channels=channels)
    path, fat = folder / f"{channels}.onnx", amounts[:, 0]
    export(Ridge(1e-3).fit(spectra, fat), path, spectra=spectra, y=fat, axis=axis)
    return path


def main(folder):
    print_table(
        [
            "Table",
            "`read_spectra`, ms",
            "`pandas.read_csv`, ms",
            "`numpy.loadtxt`, ms",
            "Time / pandas",
            "Memory / array",
        ],
        [reading(folder, *shape) for shape in ((30, 100), (20_000, 18), (200, 16_384), (10_000, 2048))],
    )
    print_table(
        ["Channels", "`predict` of one spectrum, ms", "Bare onnxruntime script, ms", "Ratio"],
        [start_up(folder, channels) for channels in (100, 2048)],
    )
    print_table(
        ["256 channels", "2,000 spectra, s", "20,000, s", "Ratio", "Peak at 2,000, MiB", "At 20,000, MiB"],
        [growth(folder, "predict", model(folder, 256)), growth(folder, "convert")],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
