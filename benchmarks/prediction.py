"""`Model.predict` beside skl2onnx and scikit-learn, the Kalman stage beside filterpy, and start-up."""

import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from filterpy.kalman import KalmanFilter
from skl2onnx import to_onnx
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.tables import print_table
from benchmarks.timing import race
from spectredge.session import open_session
from spectredge_export import export
from spectredge_trainer import KalmanSmoother
from tests.synthetic import mixtures

OURS = "import sys, numpy, spectredge; spectredge.Model.load(sys.argv[1]).predict(numpy.load(sys.argv[2]))"
BARE = (
    "import sys, numpy, onnxruntime; "
    "onnxruntime.InferenceSession(sys.argv[1]).run(None, {'spectrum': numpy.load(sys.argv[2])})"
)


def peer_routes(pipeline, example):
    """skl2onnx with the non-finite and flat checks in NumPy; and with T² and Q as well."""
    session = open_session(to_onnx(pipeline, example).SerializeToString())
    scaler, pca = pipeline[0], pipeline[1]
    mean, scale, axes, variances = map(
        np.float32, (scaler.mean_, scaler.scale_, pca.components_, pca.explained_variance_)
    )

    def checked(X):
        return session.run(None, {"X": X}), np.isfinite(X).all(axis=1), X.max(axis=1) > X.min(axis=1)

    def guarded(X):
        scaled = (X - mean) / scale
        scores = scaled @ axes.T
        return checked(X), (scores**2 / variances).sum(axis=1), ((scaled - scores @ axes) ** 2).sum(axis=1)

    return checked, guarded


def network(folder, channels):
    spectra, amounts, _ = mixtures(1200, channels)
    known, fat, X = spectra[:200], amounts[:200, 0], np.float32(spectra[200:])
    net = MLPRegressor(hidden_layer_sizes=[64], activation="tanh", max_iter=50, random_state=0)
    pipeline = make_pipeline(StandardScaler(), PCA(16), net).fit(known, fat)
    plain = export(pipeline, folder / "plain.onnx", spectra=known, guard=False)
    full = export(pipeline, folder / "full.onnx", spectra=known, y=fat)
    (checked, guarded), one, row = peer_routes(pipeline, X[:1]), X[0], X[:1]
    for case, spectra_a_call, ours, peer in (
        ("one, `guard=False`", 1, lambda: plain.predict(one), lambda: checked(row)),
        ("the same, against scikit-learn", 1, lambda: plain.predict(one), lambda: pipeline.predict(row)),
        ("one, all checks", 1, lambda: full.predict(one), lambda: guarded(row)),
        ("1,000, `guard=False`", len(X), lambda: plain.predict(X), lambda: checked(X)),
        ("1,000, all checks", len(X), lambda: full.predict(X), lambda: guarded(X)),
    ):
        seconds = race({"ours": ours, "peer": peer})
        micro = [1e6 * time / spectra_a_call for time in seconds.values()]
        yield f"{channels:,}", case, *micro, seconds["peer"] / seconds["ours"]


def kalman(folder, channels, ratio=0.2):
    spectra, _, _ = mixtures(20, channels)
    model = export(KalmanSmoother(ratio).fit(spectra), folder / "kalman.onnx", spectra=spectra, guard=False)

    def textbook():
        peer = KalmanFilter(1, 1)
        peer.H, peer.Q = np.eye(1), ratio * np.eye(1)
        return peer.rts_smoother(*peer.batch_filter(spectra[0])[:2])

    ours, peer = race({"ours": lambda: model.predict(spectra[0]), "peer": textbook}, rounds=3).values()
    return f"{channels:,}", 1e6 * ours, 1e6 * peer, peer / ours


def start_up(folder):
    np.save(folder / "spectrum.npy", np.float32(mixtures(1, 2048)[0]))
    arguments = folder / "full.onnx", folder / "spectrum.npy"
    scripts = {
        script: lambda s=script: subprocess.run([sys.executable, "-c", s, *arguments], check=True)
        for script in (OURS, BARE)
    }
    ours, bare = race(scripts, rounds=15).values()
    return 1e3 * ours, 1e3 * bare, ours / bare


def main(folder):
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    print_table(
        ["Channels", "Spectra", "Ours, µs a spectrum", "Peer, µs", "Times faster"],
        [row for channels in (18, 16_384, 2048) for row in network(folder, channels)],
    )
    print_table(
        ["Start to first prediction from Python, ms", "Bare onnxruntime script, ms", "Ratio"],
        [start_up(folder)],
    )
    print_table(
        ["Channels", "Exported Kalman smoother, µs", "filterpy, µs", "Times faster"],
        [kalman(folder, channels) for channels in (256, 2048, 16_384)],
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
