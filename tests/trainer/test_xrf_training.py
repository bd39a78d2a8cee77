import csv
import io

import numpy as np
import pytest
from scipy import stats

from spectredge import Model
from spectredge_trainer import load, publish
from spectredge_trainer.simulators.xrf import paper
from spectredge_trainer.simulators.xrf.training import threshold
from tests.xrf_cases import TUBE, setup_of, write_spectrum

SETUP = setup_of(tube=[TUBE | {"name": "hard"}, TUBE | {"name": "soft", "kV": 15}])


def verdicts(model, counts):
    return model.predict(counts).values >= model.manifest.thresholds


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("xrf") / "film.onnx"
    publish(SETUP.calibrate(), path)
    return path


@pytest.fixture(scope="module")
def fresh():
    return SETUP.measure(1000, np.random.default_rng(1))


def test_clear_lines_are_found_within_the_false_alarm_rate(trained, fresh):
    (counts, snr), model = fresh, Model.load(trained)
    flagged = verdicts(model, counts)
    assert flagged[snr > 8].mean() > 0.98
    assert flagged[snr == 0].mean() <= SETUP.false_alarms
    assert np.mean(model.predict(counts).status == "ok") > 0.98


def test_the_fit_file_is_the_reference_and_exports_again(trained, fresh, tmp_path):
    calibration, counts = load(trained.with_suffix(".fit")), fresh[0][:50]
    first, again = (
        Model.load(trained).predict(counts),
        calibration.export(tmp_path / "b.onnx").predict(counts),
    )
    assert first.values == pytest.approx(calibration.predict_proba(counts), abs=1e-3)
    assert again.values == pytest.approx(first.values, abs=1e-5)
    assert again.residual == pytest.approx(first.residual, abs=1e-3)


def test_the_report_says_that_the_data_are_simulated_and_has_its_charts(trained):
    page = trained.with_suffix(".html").read_text("utf-8")
    for words in ("Simulated from a set-up", "Attention over the", "genetic algorithm", "signal-to-noise"):
        assert words in page


def test_predict_takes_a_file_for_each_setting_on_the_instruments_own_axis(trained, fresh, cli, tmp_path):
    counts, snr = fresh
    row = np.flatnonzero((snr[:, 0] > 20) & (snr[:, 1] == 0))[0]
    halves = np.repeat(SETUP.axis.energies, 2) + np.tile([-1, 1], len(SETUP.axis.energies)) * 0.025 / 4
    files = [
        write_spectrum(tmp_path / f"a_{name}.csv", halves, np.repeat(part, 2) / 2)
        for name, part in zip(SETUP.parts, np.split(counts[row], 2), strict=True)
    ]
    [line] = csv.DictReader(io.StringIO(cli("predict", trained, *files[::-1]).stdout))
    assert (line["id"], line["Fe"], line["Cu"], line["status"]) == ("a", "1", "0", "ok")


FAULTS = {
    "counts a second": lambda counts, rng: counts / 300,
    "scaled up": lambda counts, rng: counts * 10,
    "reversed": lambda counts, rng: counts[..., ::-1],
    "shifted by 200 eV": lambda counts, rng: np.roll(counts, 8, axis=-1),
    "nearly empty": lambda counts, rng: rng.poisson(counts / 300),
    "empty": lambda counts, rng: 0 * counts,
    "smooth": lambda counts, rng: 0 * counts + 2.5 + np.sin(np.linspace(0, 5, counts.shape[-1])),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_no_verdict_can_rest_on_is_not_ok(trained, fresh, fault):
    counts, snr = fresh
    parts = counts[snr.max(axis=1) > 20].reshape(-1, 2, len(SETUP.axis.energies))
    spoilt = FAULTS[fault](parts, np.random.default_rng(0)).reshape(len(parts), -1)
    assert np.mean(Model.load(trained).predict(spoilt).status == "ok") < 0.05


def test_a_line_of_the_blank_is_not_reported_but_more_of_it_is(tmp_path):
    rng, plain = np.random.default_rng(0), setup_of()
    axis, batch = plain.axis.energies, plain.simulator.draw(200, rng)
    scatter = batch.exposures[0].background.mean(axis=0)
    iron = np.interp(6.4, axis, scatter) * np.exp(-0.5 * ((axis - 6.4) / 0.0655) ** 2)
    blank = write_spectrum(tmp_path / "blank.csv", axis, rng.poisson(10 * (scatter + iron)))
    model = setup_of(tube=[TUBE | {"blank": str(blank)}]).calibrate().export(tmp_path / "m.onnx")
    unloaded, loaded = (verdicts(model, rng.poisson(scatter + k * iron, (200, len(axis)))) for k in (1, 2))
    assert unloaded.mean(axis=0).max() <= 0.1
    assert loaded[:, 0].mean() > 0.95


def test_the_papers_form_has_seven_features_and_finds_clear_lines(tmp_path):
    setup = setup_of(form="paper", tube=[TUBE | {"kV": kV} for kV in (50, 30, 15)])
    calibration = setup.calibrate()
    counts, snr = setup.measure(300, np.random.default_rng(1))
    flagged = verdicts(publish(calibration, tmp_path / "paper.onnx"), counts)
    assert paper.channel_features(setup).transform(counts).shape == (300, 7 * len(setup.axis.energies))
    assert flagged[snr > 20].mean() > 0.95
    assert flagged[snr == 0].mean() <= 0.08
    assert load(tmp_path / "paper.fit").predict_proba(counts) == pytest.approx(
        calibration.predict_proba(counts)
    )


def test_a_threshold_keeps_its_rate_in_999_of_1000_trainings():
    absent = np.random.default_rng(0).random((1000, 2000))
    rates = np.array([1 - threshold(probabilities, 0.01) for probabilities in absent])
    assert np.sum(rates > 0.01) <= stats.binom.ppf(0.999, 1000, 0.001)
    # Nor is it needlessly high: the next rank would not keep the promise.
    rank = np.sum(absent[0] >= threshold(absent[0], 0.01))
    assert stats.beta.sf(0.01, rank, 2001 - rank) <= 0.001 < stats.beta.sf(0.01, rank + 1, 2000 - rank)
