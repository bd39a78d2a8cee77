"""The built-in XRF set-ups, trained and then judged from their ONNX files."""

import logging
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import REFERENCES
from benchmarks import xrf_scoring as scoring
from benchmarks.tables import print_table
from benchmarks.timing import race
from benchmarks.xrf_pymca import linear_fit
from spectredge import Model, read_spectra
from spectredge_trainer.progress import workers
from spectredge_trainer.simulators import load_setup

_KINDS = ("major", "minor", "absent")


def simulated(name, model, n):
    setup = load_setup(name)
    counts, snr, ceiling = scoring.fresh_with_ceiling(setup, n, seed=1)
    flagged, faint = scoring.verdicts(model, counts), (snr >= 3) & (snr < 5)
    rows = {
        "False alarms, %": 100 * scoring.share(flagged, snr == 0),
        "F1 at SNR ≥ 5": scoring.f1_above(flagged, snr),
        "the same for least squares": scoring.f1_above(ceiling, snr),
        "Recall at SNR 3 to 5": scoring.share(flagged, faint),
        "the same, least squares": scoring.share(ceiling, faint),
        "Recall at SNR 5 to 10": scoring.share(flagged, (snr >= 5) & (snr < 10)),
        "Recall above SNR 10": scoring.share(flagged, snr >= 10),
    }
    print_table([name, *setup.elements], [[label, *values.tolist()] for label, values in rows.items()])


def measured(model):
    flagged, pairs = scoring.score_measured(REFERENCES / "xrf", model)
    print_table(_KINDS, [[f"{flagged[kind]} of {pairs[kind]} flagged" for kind in _KINDS]])
    spectra = [read_spectra(path) for path, _ in scoring.measured_pairs(REFERENCES / "xrf", [])]
    rows = [["none", sum(model.predict(each).status[0] != "ok" for each in spectra)]]
    rows += [[fault, scoring.caught(model, spectra, fault)] for fault in scoring.FAULTS]
    print_table(["Fault", f"Not ok, of {len(spectra)}"], rows)


def speed(model):
    spectra = read_spectra(REFERENCES / "xrf/oreas_epsilon1/oreas_45d_12kV_Al_50.csv")
    counts, change = spectra.values[0], model.alignment(spectra.axis, spectra.unit)
    aligned = change.apply(counts)
    rivals = {
        "xrf-bulk": lambda: scoring.verdicts(model, aligned),
        "xrf-bulk, with the rebinning": lambda: scoring.verdicts(model, change.apply(counts)),
    }
    if find_spec("PyMca5"):
        fit = linear_fit(spectra.axis)
        rivals["PyMca's linear fit"] = lambda: fit(counts, digest=True)
        rivals["PyMca's linear fit, bare parameters"] = lambda: fit(counts, digest=False)
    print_table(["One spectrum", "µs"], [[name, 1e6 * seconds] for name, seconds in race(rivals).items()])


def paper_form(folder):
    setup = load_setup("xrf-filter")
    rows = scoring.channel_figures(*scoring.paper_channels(setup, folder / "channels.onnx"))
    print_table(["The paper's form", "Accuracy, %", "Element macro-F1"], [["each channel", *rows]])


def trained(name, folder):
    """A model that is in `folder` already is used as it is."""
    path = folder / f"{name}.onnx"
    return Model.load(path) if path.exists() else load_setup(name).calibrate().export(path)


if __name__ == "__main__":
    logging.getLogger("spectredge.model").setLevel(logging.ERROR)
    with TemporaryDirectory() as scratch, workers():
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        simulated("xrf-filter", trained("xrf-filter", folder), 20_000)
        bulk = trained("xrf-bulk", folder)
        simulated("xrf-bulk", bulk, 10_000)
        if (REFERENCES / "xrf").is_dir():
            measured(bulk)
            speed(bulk)
        paper_form(folder)
