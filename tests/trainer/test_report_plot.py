import re

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from spectredge_export import export
from spectredge_trainer.report.influence import influence
from spectredge_trainer.report.plot import LINE_COLUMNS, MOST_POINTS, SIDE, Marks, Plot, Scale


def path_of(marks, x, y):
    ((_, path),) = Plot("", "", "", [marks], x, y).paths()
    return path


@pytest.mark.parametrize(
    ("scale", "texts"),
    [
        (Scale(0, 1), "0 0.2 0.4 0.6 0.8 1"),
        (Scale(-0.31, 0.29), "−0.3 −0.2 −0.1 0 0.1 0.2"),
        (Scale(1e17, 5.5e17), "1e17 2e17 3e17 4e17 5e17"),
        (Scale(1e6 + 0.5, 1e6 + 5.5), "1.000001e6 1.000002e6 1.000003e6 1.000004e6 1.000005e6"),
        (Scale(-2.5, 1.2, logarithmic=True), "0.01 0.1 1 10"),
        (Scale(-0.1, 1.4, logarithmic=True), "1 2 5 10 20"),
    ],
)
def test_ticks_are_round_and_stand_at_their_values(scale, texts):
    shares, labels = zip(*scale.ticks(), strict=True)
    assert " ".join(labels) == texts
    assert scale.share([float(label.replace("−", "-")) for label in labels]) == pytest.approx(shares)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[], [np.nan], [0, 0], [5, 5], [-1, np.inf], [1e-300, 1e38]])
@pytest.mark.parametrize("logarithmic", [False, True])
def test_any_values_give_a_scale(values, logarithmic):
    ticks = Scale.around([np.array(values)], logarithmic=logarithmic).ticks()
    assert 2 <= len(ticks) <= 8
    assert all(-1e-6 <= share <= 1 + 1e-6 for share, _ in ticks)


def test_thinning_a_crowd_keeps_the_lone_point():
    x, y = np.random.default_rng(0).uniform(0, 0.5, (2, 20_000))
    x[12_345] = y[12_345] = 0.9
    path = path_of(Marks("points", x, y, ""), Scale(0, 1), Scale(0, 1))
    assert MOST_POINTS / 3 < path.count("M") <= MOST_POINTS
    assert f"M{0.9 * SIDE:.0f} {0.1 * SIDE:.0f}h" in path


def test_thinning_a_line_keeps_a_peak_one_channel_wide():
    signal = np.zeros(16_384)
    signal[12_288] = 1
    path = path_of(Marks("line", np.arange(16_384), signal, ""), Scale(0, 16_384), Scale(0, 1))
    corners = np.array(re.findall(r"-?\d+", path), int).reshape(-1, 2).cumsum(axis=0).tolist()
    assert len(corners) <= 2 * LINE_COLUMNS + 2
    assert [0.75 * SIDE, 0] in corners
    assert (corners[0], corners[-1]) == ([0, SIDE], [SIDE, SIDE])


def test_influence_finds_the_channel_that_each_target_uses(tmp_path):
    spectra = np.random.default_rng(0).normal(size=(300, 127))
    fitted = LinearRegression().fit(spectra, spectra[:, [20, 90]])
    centres, movements = influence(export(fitted, tmp_path / "m.onnx", spectra=spectra), spectra)
    assert centres[movements.argmax(axis=0)].tolist() == [20, 90]
    assert movements.max(axis=0) == pytest.approx([1, 1], rel=0.3)
    assert np.sort(movements, axis=0)[-2].max() < 0.01
