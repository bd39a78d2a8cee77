"""The comparison of Kalamatianos et al. (2009) on the measured sets: HTS and AHTS against other optimisers.

Every optimiser trains the same 30 nets, of 1 to 30 units, from the same weights and with the same
early-stopping rows, on 20 principal components. The error is the mean squared error on the test file.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import gmean, wilcoxon
from sklearn.decomposition import PCA

from benchmarks import REFERENCES
from benchmarks.tables import print_table
from spectredge import read_spectra
from spectredge_export.folds import sample_numbers
from spectredge_trainer.models.nonextensive.nets import Nets
from spectredge_trainer.models.nonextensive.schemes import SCHEMES, HybridRule
from spectredge_trainer.models.nonextensive.search import held_out_rows, input_map
from spectredge_trainer.models.nonextensive.training import train

TARGETS = {
    "tecator": "fat",
    "corn": "moisture",
    "tablets": "assay",
    "gasoline": "octane",
    "diesel": "bp50",
    "cookie": "fat",
    "nirsoil": "Nt",
} | dict.fromkeys(["coffee", "meat", "oliveoil", "strawberry"], "label")
UNITS = np.arange(1, 31)
SMALL = UNITS <= 5


class GradientDescent:
    """With momentum or an adaptive rate or both, after MATLAB's traingd, traingdm, traingda and traingdx.

    An adaptive rate grows by 5% when the error falls. When it rises by over 4%, the step is taken back and
    the rate shrinks by 30%.
    """

    def __init__(self, weights, rate, momentum=0.0, adaptive=False):
        self.momentum, self.adaptive = momentum, adaptive
        self.rates, self.errors = np.full(len(weights), rate), np.full(len(weights), np.inf)
        self.steps, self.gradient = np.zeros((2, *weights.shape), weights.dtype)

    def update(self, weights, gradient, errors, epoch):
        if self.adaptive:
            worse = errors > 1.04 * self.errors
            self.rates *= np.where(worse, 0.7, np.where(errors < self.errors, 1.05, 1))
            weights[worse] -= self.steps[worse]
            self.steps[worse], gradient[worse], errors[worse] = 0, self.gradient[worse], self.errors[worse]
        self.steps *= self.momentum
        self.steps -= (1 - self.momentum) * self.rates[:, None] * gradient
        weights += self.steps
        self.gradient, self.errors = gradient, errors

    def keep(self, nets):
        for name in ("rates", "errors", "steps", "gradient"):
            setattr(self, name, getattr(self, name)[nets])


def hybrid(scheme, q=1.3, **changes):
    scheme = replace(SCHEMES[scheme], **changes)
    return [lambda weights: HybridRule(scheme, np.full(len(weights), q), weights, np.random.default_rng(0))]


def descent(rates, **settings):
    return [partial(GradientDescent, rate=rate, **settings) for rate in rates]


# Of an optimiser's several settings, each set takes the one with the lowest validation error.
OPTIMISERS = {
    "HTS": hybrid("hts"),
    "AHTS": hybrid("ahts"),
    "GD": descent([0.01, 0.1, 0.3]),
    "GDM": descent([0.1, 0.3, 1.0], momentum=0.9),
    "GDA": descent([0.01], adaptive=True),
    "GDX": descent([0.01], momentum=0.9, adaptive=True),
    "Rprop": hybrid("hts", decay=0, noise=0),
    "HTS, no noise": hybrid("hts", noise=0),
    "HTS, q = 1": hybrid("hts", q=1.0),
    "HTS, q = 2": hybrid("hts", q=2.0),
}
RIVALS = ["GD", "GDM", "GDA", "GDX", "Rprop"]


def measured(name, part, target):
    """Spectra, targets [rows, outputs] with a 0/1 column for each class, and groups."""
    table = read_spectra(REFERENCES / "data" / name / f"{part}.csv.gz")
    table = table.take(np.flatnonzero(np.array(table.columns[target]) != ""))
    column = np.array(table.columns[target])[:, None]
    Y = column == np.unique(column) if target == "label" else column
    return table.values.astype(float), Y.astype(float), table.columns.get("group")


def errors_on(name, target):
    """{optimiser: each net's test error, as a share of the targets' variance}."""
    (X, Y, groups), (new, truth, _) = (measured(name, part, target) for part in ("train", "test"))
    pca = PCA(20, svd_solver="full").fit(X)
    projection = input_map(pca.transform(X))
    nets, test = (
        Nets.on(pca.transform(spectra) @ projection, (values - Y.mean(axis=0)) / Y.std(axis=0), UNITS[-1])
        for spectra, values in ((X, Y), (new, truth))
    )
    generator = np.random.default_rng(0)
    held_out = held_out_rows(sample_numbers(X, groups), Y, len(UNITS), generator)
    start, errors = nets.start(UNITS, generator), {}
    for optimiser, rules in OPTIMISERS.items():
        with np.errstate(over="ignore", invalid="ignore"):  # too high a fixed rate diverges
            runs = [train(nets, start, UNITS, held_out, rule(start), 1000, 100) for rule in rules]
        best = min(runs, key=lambda run: gmean(run.errors))
        errors[optimiser] = np.square(test.scores(best.weights) - test.targets).mean(axis=(1, 2), dtype=float)
    return errors


def verdict(ours, theirs):
    """1 where ours is lower, -1 where higher, and 0 where the Wilcoxon test cannot tell at 5%."""
    differences = np.log(theirs / ours)
    if not differences.any() or wilcoxon(differences).pvalue >= 0.05:
        return 0
    return 1 if wilcoxon(differences, alternative="greater").pvalue < 0.5 else -1


def comparison(results, scheme, other):
    pairs = [(errors[scheme], errors[other]) for errors in results.values()]
    ratios = np.array([ours / theirs for ours, theirs in pairs])
    verdicts = [verdict(*pair) for pair in pairs]
    return [
        f"{scheme} against {other}",
        f"{gmean(ratios, axis=None):.2f}",
        f"{gmean(ratios[:, SMALL], axis=None):.2f}",
        " / ".join(str(verdicts.count(kind)) for kind in (1, 0, -1)),
        f"{wilcoxon(np.log(ratios).mean(axis=1)).pvalue:.3f}",
    ]


def main():
    if not (REFERENCES / "data").is_dir():
        print(f"Skipped: no measured sets in {REFERENCES}; set SPECTREDGE_REFERENCES.\n")
        return
    results = {name: errors_on(name, target) for name, target in TARGETS.items()}
    shown = ["HTS", "AHTS", *RIVALS]
    print_table(
        ["Test MSE / variance", *shown],
        [
            [f"{name}, {TARGETS[name]}", *(gmean(errors[o]) for o in shown)]
            for name, errors in results.items()
        ],
    )
    pairs = [("HTS", other) for other in OPTIMISERS if other != "HTS"] + [("AHTS", other) for other in RIVALS]
    print_table(
        ["Pair", "MSE ratio", "At 1 to 5 units", "Sets better / tied / worse", "p over the sets"],
        [comparison(results, *pair) for pair in pairs],
    )


if __name__ == "__main__":
    main()
