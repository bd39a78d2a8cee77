"""The plain install beside onnxruntime and numpy alone: disk, peak memory and the time to a first answer."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from benchmarks.tables import print_table
from benchmarks.timing import race
from spectredge_export import export
from spectredge_trainer import SNV, ELMRegressor
from tests.environments import build_wheel, disk_bytes, make_environment, peak_memory_bytes, run
from tests.synthetic import mixtures, write_table

BARE = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
print(session.run(None, {"spectrum": numpy.load(sys.argv[2])}))
"""


def commands(folder, plain, bare, channels):
    """{name: command} for predicting 20 spectra in each environment. The bare one comes first."""
    spectra, amounts, axis = mixtures(100, channels)
    model, table, array = (folder / f"{channels}.{suffix}" for suffix in ("onnx", "csv", "npy"))
    fitted = make_pipeline(SNV(), PCA(12), ELMRegressor(64)).fit(spectra, amounts[:, 0])
    export(fitted, model, spectra=spectra, y=amounts[:, 0], axis=axis)
    write_table(table, spectra[:20], axis)
    np.save(array, spectra[:20].astype(np.float32))
    spectredge = plain.with_name("spectredge")
    return {
        "onnxruntime and numpy alone": (bare, "-c", BARE, model, array),
        "spectredge predict": (spectredge, "predict", model, table),
        "spectredge run": (spectredge, "run", model, "--source", f"replay:{table}"),
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bare = make_environment(folder / "bare", sys.executable, "onnxruntime", "numpy")
        plain = make_environment(folder / "plain", sys.executable, build_wheel(folder / "dist"))
        sizes = {"onnxruntime and numpy alone": disk_bytes(bare), "the plain install": disk_bytes(plain)}
        rows = [(name, size / 1e6, size / disk_bytes(bare)) for name, size in sizes.items()]
        print_table(("Install", "Disk, MB", "Ratio"), rows)

        rows = []
        for channels in (100, 2048):
            rivals = commands(folder, plain, bare, channels)
            memory = {name: peak_memory_bytes(*command) for name, command in rivals.items()}
            seconds = race({name: partial(run, *command) for name, command in rivals.items()}, rounds=5)
            least = next(iter(memory.values()))
            rows += [
                (name, channels, memory[name] / 1e6, memory[name] / least, seconds[name]) for name in rivals
            ]
        print_table(("20 spectra through", "Channels", "Peak memory, MB", "Ratio", "Whole command, s"), rows)


if __name__ == "__main__":
    main()
