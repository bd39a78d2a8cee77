"""The built-in XRF set-ups, trained in full and judged from their ONNX files."""

import time

import numpy as np
import pytest

from benchmarks import xrf_scoring as scoring
from spectredge import Model, read_spectra
from spectredge_trainer.simulators import load_setup

pytestmark = pytest.mark.acceptance


def trained(name, cli, tmp_path_factory):
    path, start = tmp_path_factory.mktemp(name) / "model.onnx", time.perf_counter()
    cli("train", name, "-o", path)
    print(f"\ntrain {name} took {time.perf_counter() - start:.0f} s")
    return Model.load(path)


@pytest.fixture(scope="module")
def bulk(cli, tmp_path_factory):
    return trained("xrf-bulk", cli, tmp_path_factory)


@pytest.fixture(scope="module")
def measured(references):
    return [read_spectra(path) for path, _ in scoring.measured_pairs(references / "xrf", [])]


def test_the_papers_form(tmp_path):
    channels = scoring.paper_channels(load_setup("xrf-filter"), tmp_path / "channels.onnx")
    accuracy, macro_f1 = scoring.channel_figures(*channels)
    print(f"\nthe paper's form: accuracy {accuracy:.2f}%, element macro-F1 {macro_f1:.3f}")
    assert accuracy >= 99
    assert macro_f1 >= 0.85


def test_filters_against_least_squares(cli, tmp_path_factory):
    model = trained("xrf-filter", cli, tmp_path_factory)
    counts, snr, ceiling = scoring.fresh_with_ceiling(load_setup("xrf-filter"), 20_000, seed=1)
    flagged, faint = scoring.verdicts(model, counts), (snr >= 3) & (snr < 5)
    false_alarms, f1 = scoring.share(flagged, snr == 0), scoring.f1_above(flagged, snr)
    ratio = flagged[faint].mean() / ceiling[faint].mean()
    print(f"false alarms {false_alarms.round(4)}, F1 {f1.round(3)}, recall {ratio:.3f} of least squares'")
    assert false_alarms.max() <= 0.01
    assert f1.min() >= 0.98
    assert ratio >= 0.85
    assert np.mean(model.predict(counts).status == "ok") >= 0.99


def test_bulk_on_measured_spectra(bulk, references, measured):
    flagged, pairs = scoring.score_measured(references / "xrf", bulk)
    statuses = [bulk.predict(spectra).status[0] for spectra in measured]
    print(f"\nflagged {dict(flagged)} of {dict(pairs)}; {statuses.count('ok')} of {len(statuses)} ok")
    assert pairs == {"major": 26, "minor": 30, "absent": 41}
    assert flagged["major"] == 26
    assert flagged["minor"] >= 24
    assert flagged["absent"] <= 10
    assert set(statuses) <= {"ok", "outlier"} and statuses.count("ok") >= 0.95 * len(statuses)


@pytest.mark.parametrize("fault", scoring.FAULTS)
def test_spoilt_measured_spectra_are_not_ok(bulk, measured, fault):
    # A few spectra have no peaks to tell by. A gain 25% too high also puts both lines of iron on copper's.
    least = 0.75 if fault == "gain 25% too high" else 0.85
    assert scoring.caught(bulk, measured, fault) >= least * len(measured)


def test_near_infrared_spectra_are_not_ok(bulk, references):
    meat, places = (
        read_spectra(references / "data/tecator/test.csv.gz").values,
        np.linspace(0, 99, len(bulk.axis)),
    )
    stretched = np.array([np.interp(places, np.arange(100), row) for row in meat])
    assert "ok" not in bulk.predict(np.vstack([stretched, 1e4 * stretched])).status
