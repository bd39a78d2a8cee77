"""The ablations of the AGA-BP-attention paper, on the channels of simulated air filters."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.tables import print_table
from benchmarks.xrf_scoring import channel_figures
from spectredge_trainer.simulators import load_setup
from spectredge_trainer.simulators.xrf import paper
from spectredge_trainer.simulators.xrf.streams import Stream

_SEEDS = range(3)
_TRAINING_SPECTRA, _TEST_SPECTRA = 20_000, 1000
_PLAIN, _RANDOM = {"across": None}, {"generations": 0}

# name: (whether the counts are taken over their baseline, changes to the paper's net)
VARIANTS = {
    "AGA-BP-attention": (True, {}),
    "BP-attention": (True, _RANDOM),
    "AGA-BP": (True, _PLAIN),
    "BP": (True, _PLAIN | _RANDOM),
    "AGA-BP of equal size": (True, _PLAIN | {"hidden": 20}),
    "AGA-BP-attention, counts with their baseline": (False, {}),
}


def spread(values, digits):
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


def ablations():
    setup, rows, sets = load_setup("xrf-filter"), [], {}
    counts, snr = setup.gather(setup.measure, _TEST_SPECTRA, seed=1, stream=0)
    truth = paper.channel_labels(setup, snr).ravel()
    for net in (True, False):
        X, y = setup.gather(partial(paper.draw_rows, setup, net=net), _TRAINING_SPECTRA, 0, Stream.TRAINING)
        sets[net] = X, y, paper.channel_features(setup, net=net).transform(counts).reshape(len(truth), -1)
    for name, (net, changes) in VARIANTS.items():
        X, y, test = sets[net]
        fitted = [paper.paper_classifier(seed, **changes).fit(X, y) for seed in _SEEDS]
        accuracy, f1 = zip(*(channel_figures(truth, each.predict(test)) for each in fitted), strict=True)
        start = spread([each.evolution_[-1, 0] for each in fitted], 2)
        rows.append([name, fitted[0].genes_.size, start, spread(accuracy, 2), spread(f1, 3)])
    rows.append(['Always "other"', 0, "", f"{100 * np.mean(truth == 0):.2f}", 0])
    print_table(["Net", "Weights", "Starting loss", "Accuracy, %", "Element macro-F1"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        ablations()
