"""Default calibrations of the measured sets, judged on their test files through the exported model."""

import csv
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import REFERENCES
from benchmarks.tables import print_table
from benchmarks.timing import race
from spectredge import Model, read_spectra
from spectredge_trainer.progress import workers
from spectredge_trainer.training import train

REGRESSION_SETS = ("tecator", "corn", "tablets", "gasoline", "diesel", "cookie", "nirsoil")
CLASS_SETS = ("coffee", "meat", "oliveoil", "strawberry")
TRUST_SETS = ("tecator", "corn", "diesel", "nirsoil")


@cache
def baselines(name):
    with (REFERENCES / "data" / "baselines.csv").open() as file:
        return {row["target"]: row for row in csv.DictReader(file) if row["dataset"] == name}


def spectra_of(name, part):
    return read_spectra(REFERENCES / "data" / name / f"{part}.csv.gz")


def exported(spectra, targets, **settings):
    """The content of the trained model's file."""
    with TemporaryDirectory() as folder, workers():
        path = Path(folder) / "model.onnx"
        train(spectra, targets, **settings).export(path)
        return path.read_bytes()


@cache
def default_file(name):
    return exported(spectra_of(name, "train"), list(baselines(name)))


@cache
def outcome(name):
    """The model, the test spectra and its result for them."""
    model, test = Model(default_file(name)), spectra_of(name, "test")
    return model, test, model.predict(test)


def lab_values(name):
    return np.column_stack([outcome(name)[1].numbers(target) for target in baselines(name)])


def rmseps(name):
    errors = outcome(name)[2].values - lab_values(name)
    by_target = [column[~np.isnan(lab)] for column, lab in zip(errors.T, lab_values(name).T, strict=True)]
    return {
        target: float(np.sqrt(np.mean(e**2))) for target, e in zip(baselines(name), by_target, strict=True)
    }


def score(name, errors=None):
    """The geometric mean of RMSEP relative to tuned PLS."""
    errors = errors or rmseps(name)
    return geometric_mean(errors[target] / float(row["pls"]) for target, row in baselines(name).items())


def accuracy(name):
    _, test, result = outcome(name)
    return float(np.mean(np.array(result.labels) == test.text("label")))


def coverage(names=TRUST_SETS):
    inside = []
    for name in names:
        result, lab = outcome(name)[2], lab_values(name)
        inside.extend(((result.low <= lab) & (lab <= result.high))[~np.isnan(lab)])
    return float(np.mean(inside))


def share_not_ok(names=TRUST_SETS):
    return float(np.mean(np.concatenate([outcome(name)[2].codes for name in names]) != 0))


def faulty(name):
    """Each kind of fault, as copies of the test spectra."""
    X, generator = outcome(name)[1].values, np.random.default_rng(0)
    spike = np.eye(X.shape[1])[generator.integers(X.shape[1], size=len(X))] * np.ptp(X, axis=1, keepdims=True)
    return {
        "clipped": [
            np.minimum(X, np.quantile(X, level, axis=1, keepdims=True)) for level in (0.7, 0.9, 0.98)
        ],
        "reversed": [X[:, ::-1]],
        "shifted by one channel": [np.c_[X[:, :1], X[:, :-1]], np.c_[X[:, 1:], X[:, -1:]]],
        "spiked": [X + height * spike for height in (0.02, 0.1, 0.5)],
        "as transmittance": [10.0**-X],
        "from another instrument": [
            spectra_of(name, f"test-{other}").values for other in ("mp5", "mp6") if name == "corn"
        ],
    }


def silent_shares(names=TRUST_SETS):
    """For each kind of fault, the share that is `ok` although a value has moved beyond its half-width."""
    silent = {}
    for name in names:
        model, _, clean = outcome(name)
        for kind, copies in faulty(name).items():
            for result in map(model.predict, copies):
                moved = np.abs(result.values - clean.values) > (clean.high - clean.low) / 2
                silent.setdefault(kind, []).extend(moved.any(axis=1) & (result.codes == 0))
    return {kind: float(np.mean(cases)) for kind, cases in silent.items()}


def cost(name):
    model, test, _ = outcome(name)
    seconds = race({name: partial(model.predict, np.float32(test.values[0]))})[name]
    shape = f"{model.manifest.channels} × {len(model.manifest.targets)}"
    return (
        name,
        shape,
        model.manifest.validation["parity"]["precision"],
        1e6 * seconds,
        len(default_file(name)) / 1e6,
    )


def main():
    rows = []
    for name in REGRESSION_SETS:
        kernel_ridge = score(name, {target: float(row["rbf"]) for target, row in baselines(name).items()})
        errors = ", ".join(f"{target} {error:.3g}" for target, error in rmseps(name).items())
        rows.append(
            [
                name,
                score(name),
                kernel_ridge,
                errors,
                f"{coverage([name]):.1%}",
                f"{share_not_ok([name]):.1%}",
            ]
        )
    overall = [geometric_mean(row[column] for row in rows) for column in (1, 2)]
    print_table(
        ["Set", "Score", "Tuned kernel ridge", "RMSEP", "In interval", "Not `ok`"],
        [*rows, ["all", *overall, "", "", ""]],
    )
    print_table(
        ["Set", "Accuracy", "Tuned PLS-DA", "Tuned SVC"],
        [
            [name, accuracy(name), *(float(baselines(name)["label"][peer]) for peer in ("pls", "rbf"))]
            for name in CLASS_SETS
        ],
    )
    print_table(
        [f"Pooled over {', '.join(TRUST_SETS)}", "Share"],
        [
            ["lab values within the interval", f"{coverage():.1%}"],
            ["untouched, not `ok`", f"{share_not_ok():.1%}"],
            *([f"{kind}, `ok` but moved", f"{share:.1%}"] for kind, share in silent_shares().items()),
        ],
    )
    print_table(
        ["Default model", "Channels × targets", "Precision", "One spectrum, µs", "File, MB"],
        map(cost, REGRESSION_SETS + CLASS_SETS),
    )


if __name__ == "__main__":
    main()
