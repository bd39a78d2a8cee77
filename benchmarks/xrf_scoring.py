"""How the XRF models are scored: on simulated spectra against least squares, and on measured ones."""

import json
from collections import Counter

import numpy as np
from sklearn.metrics import f1_score

from spectredge import read_spectra
from spectredge_export import export
from spectredge_trainer.simulators.xrf import paper

# name: the axis and counts of a measured spectrum, spoilt
FAULTS = {
    "offset by 100 eV": lambda axis, counts: (axis + 0.1, counts),
    "offset by −250 eV": lambda axis, counts: (axis - 0.25, counts),
    "gain 2% too high": lambda axis, counts: (1.02 * axis, counts),
    "gain 25% too high": lambda axis, counts: (1.25 * axis, counts),
    "reversed": lambda axis, counts: (12.8 - axis, counts),
    "divided by 100": lambda axis, counts: (axis, counts / 100),
    "multiplied by 10": lambda axis, counts: (axis, counts * 10),
}


def least_squares(setup, batch, counts):
    """[spectra, elements] fitted amounts in standard deviations. No real method can know this much.

    The fit has each spectrum's true line shapes, background and variances. Only the amounts are free: one
    for each element that a sample may hold, and one for the background at each tube setting.
    """
    simulator, settings = setup.simulator, len(setup.tube)
    numbers = setup.lines.element[setup.main_lines.argmax(axis=1)]
    elements = [*numbers, *np.setdiff1d(setup.lines.element, numbers)]
    alone = np.eye(batch.fractions.shape[1], dtype=np.float32)[elements, None]
    shapes = [simulator.fluorescence(fractions, batch.exposures, batch.detectors) for fractions in alone]
    shapes += [
        np.kron(row, each.background) for row, each in zip(np.eye(settings), batch.exposures, strict=True)
    ]
    weights = 1 / np.sqrt(np.maximum(batch.expected, 0.01))
    design = np.stack(shapes, axis=1) * weights[:, None]
    design /= np.linalg.norm(design, axis=2, keepdims=True) + 1e-30
    covariance = np.linalg.inv(design @ design.swapaxes(1, 2) + 1e-9 * np.eye(len(shapes)))
    amounts = (covariance @ (design @ (counts * weights)[..., None]))[..., 0]
    return (amounts / np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)))[:, : len(numbers)]


def fresh_with_ceiling(setup, n, seed):
    """Counts, signal-to-noise ratios, and the verdicts of least squares at the set-up's false-alarm rate."""
    rng, drawn = np.random.default_rng(seed), []
    for _ in range(n // 100):
        batch = setup.simulator.draw(100, rng)
        counts = rng.poisson(batch.expected).astype(np.float32)
        drawn.append((counts, batch.snr, least_squares(setup, batch, counts)))
    counts, snr, scores = map(np.concatenate, zip(*drawn, strict=True))
    return counts, snr, scores > np.nanquantile(np.where(snr == 0, scores, np.nan), 1 - setup.false_alarms, 0)


def verdicts(model, spectra):
    return model.predict(spectra).values >= model.manifest.thresholds


def share(flagged, among):
    """[elements] the share of `among` that is flagged."""
    return (flagged & among).sum(axis=0) / among.sum(axis=0)


def f1_above(flagged, snr, least=5):
    """[elements] F1 over the spectra in which the element is absent, or has at least this ratio."""
    found = (flagged & (snr >= least)).sum(axis=0)
    return 2 * found / (found + (snr >= least).sum(axis=0) + (flagged & (snr == 0)).sum(axis=0))


def paper_channels(setup, path, classifier=None, n=2000):
    """The true class of every channel of fresh spectra, and the class that the paper's form gives in ONNX."""
    classifier = classifier or paper.fit_pooled(setup, seed=0)[1]
    counts, snr = setup.gather(setup.measure, n, seed=1, stream=0)
    model = export(paper.per_channel(setup, classifier), path, spectra=counts[:20], guard=False)
    truth = paper.channel_labels(setup, snr)
    return truth, model.predict(counts).values.reshape(*truth.shape, -1).argmax(axis=2)


def channel_figures(truth, given):
    """Accuracy in percent, and the mean F1 of the elements, which leaves out "other"."""
    elements = np.arange(1, truth.max() + 1)
    macro = f1_score(truth.ravel(), given.ravel(), labels=elements, average="macro", zero_division=0)
    return 100 * float(np.mean(truth == given)), float(macro)


def measured_pairs(folder, elements):
    """(file, {element: "major", "minor" or "absent"}) for each measured spectrum, scored or not."""
    for entry in json.loads((folder / "index.json").read_text()):
        kinds = {element: _kind(entry, element) for element in elements}
        yield folder / entry["file"], {element: kind for element, kind in kinds.items() if kind}


def _kind(entry, element):
    if "Cu_500" in entry["file"] or entry["set"] == "lapat_filters":
        return None
    if entry["set"] == "nist_nexl":
        if element in entry["truth"]:
            return "major"
        return None if "Steel" in entry["file"] else "absent"
    ppm = entry["truth"].get(element, 0)
    return "major" if ppm >= 1000 else "minor" if ppm >= 100 else None


def score_measured(folder, model):
    """Counters of the pairs flagged and of all pairs, by kind."""
    flagged, pairs, elements = Counter(), Counter(), model.manifest.targets
    for path, kinds in measured_pairs(folder, elements):
        answers = dict(zip(elements, verdicts(model, read_spectra(path))[0], strict=True))
        pairs.update(kinds.values())
        flagged.update(kind for element, kind in kinds.items() if answers[element])
    return flagged, pairs


def caught(model, measured, fault):
    """How many of the `measured` spectra are not ok once they have this fault."""
    spoilt = (FAULTS[fault](spectra.axis, spectra.values) for spectra in measured)
    values = np.vstack([model.alignment(axis, "keV").apply(counts) for axis, counts in spoilt])
    return int(np.sum(model.predict(values).status != "ok"))
