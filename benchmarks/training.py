"""The ELM beside hpelm and scikit-elm, `auto` beside GridSearchCV, and the whole `train` command."""

import contextlib
import io
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import numpy as np
import psutil
from joblib import parallel_config
from sklearn.cross_decomposition import PLSRegression
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.tables import print_table
from benchmarks.timing import race
from spectredge import read_spectra
from spectredge_trainer import ELMRegressor, train
from spectredge_trainer.recipes import Builder
from spectredge_trainer.search.candidates import standard_pls
from tests.synthetic import mixtures, write_table

TECATOR = Path(__file__).parents[1] / "cli" / "spectredge_cli" / "tecator" / "train.csv"


def elm(count, inputs, units):
    """Gaussian units and a linear term, with one given ridge: the work that the peers do."""
    import hpelm
    import skelm

    X = np.random.default_rng(0).normal(size=(count, inputs))
    y = np.sin(X[:, :1])

    def with_hpelm():
        with contextlib.redirect_stdout(io.StringIO()):
            peer = hpelm.ELM(inputs, 1, norm=1e-6)
            peer.add_neurons(units, "rbf_l2")
            peer.add_neurons(inputs, "lin")
            peer.train(X, y, "r")

    peer = skelm.ELMRegressor(
        1e-6,
        n_neurons=units,
        pairwise_metric="euclidean",
        ufunc=lambda d: np.exp(-(d**2)),
        include_original_features=True,
    )
    ours, *peers = race(
        {
            "ours": lambda: ELMRegressor(units, ridge=1e-6).fit(X, y),
            "hpelm": with_hpelm,
            "scikit-elm": lambda: peer.fit(X, y.ravel()),
        },
        rounds=5,
    ).values()
    return f"{count:,} × {inputs}, {units} units", *(1e3 * time for time in (ours, *peers)), min(peers) / ours


def grid_search(X, y):
    """PLS with 1 to 25 components, and kernel ridge over 11 widths, 12 penalties and scaling on or off.

    Each of the eight preprocessings is applied once, outside the search, which favours the peer.
    """
    builder = Builder(np.arange(X.shape[1]), classify=False)
    kernel = Pipeline([("scale", "passthrough"), ("model", KernelRidge(kernel="rbf"))])
    widths, penalties = np.logspace(-5, 0, 11) / X.shape[1], np.logspace(-10, 1, 12)
    grid = {"scale": ["passthrough", StandardScaler()], "model__gamma": widths, "model__alpha": penalties}
    for recipe in standard_pls(X.shape[1]):
        stages = builder.estimators(recipe)[:-1]
        prepared = make_pipeline(*stages).fit_transform(X) if stages else X
        counts = range(1, min(25, *X.shape, len(X) * 4 // 5 - 1) + 1)
        GridSearchCV(PLSRegression(scale=False), {"n_components": counts}).fit(prepared, y)
        GridSearchCV(kernel, grid).fit(prepared, y - y.mean())


def search(path):
    spectra, seconds = read_spectra(path), []
    with parallel_config(n_jobs=2):
        GridSearchCV(PLSRegression(), {"n_components": [1, 2]}).fit(
            spectra.values, spectra.numbers("fat")
        )  # starts the workers
        for work in (
            lambda: train(spectra, "fat"),
            lambda: grid_search(spectra.values, spectra.numbers("fat")),
        ):
            start = perf_counter()
            work()
            seconds.append(perf_counter() - start)
    return "{:,} × {:,}".format(*spectra.values.shape), *seconds, seconds[1] / seconds[0]


def command(path):
    arguments = (
        "-m",
        "spectredge_cli",
        "train",
        path,
        "--target",
        "fat",
        "-o",
        Path(path.parent, "model.onnx"),
    )
    start = perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        peak = 0
        while process.poll() is None:
            peak = max(peak, memory(process.pid))
            sleep(0.2)
    assert process.returncode == 0
    return "{:,} × {:,}".format(*read_spectra(path).values.shape), perf_counter() - start, peak / 2**20


def memory(pid):
    """Resident bytes of a process and its workers."""
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        return sum(process.memory_info().rss for process in (parent, *parent.children(recursive=True)))
    return 0


def table(folder, count, channels):
    spectra, amounts, axis = mixtures(count, channels)
    return write_table(folder / f"{count}x{channels}.csv", spectra, axis, fat=amounts[:, 0] ** 1.5)


def main(folder):
    print_table(
        ["ELM fit", "Ours, ms", "hpelm, ms", "scikit-elm, ms", "Times faster"],
        [elm(*size) for size in ((30, 7, 20), (361, 7, 40), (2000, 16, 200), (20_000, 40, 500))],
    )
    tecator = Path(shutil.copy(TECATOR, folder))
    print_table(
        ["Spectra × channels", "`auto`, s", "`GridSearchCV`, s", "Times faster"],
        map(search, (table(folder, 30, 18), tecator, table(folder, 60, 2048))),
    )
    sizes = (30, 16_384), (2000, 2048), (2000, 128), (20_000, 128)
    print_table(
        ["Spectra × channels", "The `train` command, s", "Peak with its workers, MiB"],
        map(command, (tecator, *(table(folder, *size) for size in sizes))),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
