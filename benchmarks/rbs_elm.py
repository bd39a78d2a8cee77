"""The ELM on simulated RBS spectra of a SnSO film, beside the figures of the paper that it comes from."""

import warnings

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import REFERENCES
from benchmarks.accuracy import exported
from benchmarks.tables import print_table
from spectredge import Model, read_spectra
from spectredge_trainer.stages import Log10

TARGETS = ("thickness", "Sn", "S")
# The largest errors in the paper's Tables 1 and 2, in percent, on its own SIMNRA spectra.
PAPER = {"the paper's ELM": "0.94 / 0.79 / 0.97", "the paper's MLP": "1.54 / 2.06 / 2.51"}


def part(name):
    spectra = read_spectra(REFERENCES / "rbs" / "snso" / f"{name}.csv.gz")
    return spectra, np.column_stack([spectra.numbers(target) for target in TARGETS])


def errors(predict):
    """In percent for each target: the largest on the paper's four samples, and the mean on the test set."""
    four, test = (
        100 * np.abs(predict(spectra.values) / truth - 1) for spectra, truth in map(part, ("table1", "test"))
    )
    return four.max(axis=0), test.mean(axis=0)


def recipe_errors(recipe):
    model = Model(exported(part("train")[0], TARGETS, recipe=recipe))
    return errors(lambda values: model.predict(values).values)


def plain_mlp_errors():
    net = MLPRegressor(
        hidden_layer_sizes=[40], activation="tanh", solver="lbfgs", max_iter=2000, random_state=0
    )
    chain = make_pipeline(
        Log10(), PCA(7), StandardScaler(), TransformedTargetRegressor(net, transformer=StandardScaler())
    )
    spectra, truth = part("train")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return errors(chain.fit(spectra.values, truth).predict)


if __name__ == "__main__":
    ours = {
        f"`{recipe}`": recipe_errors(recipe) for recipe in ("log10,pca:7,elm:40", "anscombe,pca,elm", "auto")
    }
    ours["a plain MLP of 40 units after `log10,pca:7`"] = plain_mlp_errors()
    print_table(
        [
            "Errors in %: thickness / Sn / S",
            "Largest on the paper's four samples",
            "Mean on 121 test spectra",
        ],
        [
            *([name, figures, ""] for name, figures in PAPER.items()),
            *([name, *(" / ".join(f"{e:.2f}" for e in row) for row in rows)] for name, rows in ours.items()),
        ],
    )
