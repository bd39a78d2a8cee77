import json

import numpy as np
import pytest

from spectredge import Model, read_spectra
from tests.firmware_bridge.rig import counts, emulating, nothing_until, opened, read, table, values
from tests.synthetic import mixtures


@pytest.mark.parametrize("arguments", [["lines"], ["frames"], ["amptek"], ["amptek", "--udp"]], ids=" ".join)
def test_recording_an_emulator_gives_its_file_back(arguments, cli, tmp_path):
    played = table(tmp_path / "in.csv", counts(3, 300), axis=0.5 + 0.02 * np.arange(300), unit="keV")
    with emulating(*arguments, played) as (url, _):
        cli("record", "--source", url, "-o", tmp_path / "out.csv", "--count", 4)
    recorded = read_spectra(tmp_path / "out.csv")
    assert np.array_equal(recorded.values, counts(3, 300)[[0, 1, 2, 0]])
    assert (recorded.axis, recorded.unit) == (pytest.approx(read_spectra(played).axis), "keV")


def test_an_uneven_axis_and_fractions_pass_through_lines_and_once_ends(tmp_path):
    axis = 1e7 / np.linspace(9000, 4000, 50)
    played = table(tmp_path / "two words.csv", counts(2, 50) / 7, axis=axis)
    with emulating("lines", played, "--once", "--rate", "inf") as (url, process):
        with opened(url) as link:
            assert np.array_equal(values(link, 2), counts(2, 50) / 7)
            assert link.source.axis == pytest.approx(axis)
        assert process.wait(30) == 0


def test_a_killed_emulator_comes_back_under_its_link(tmp_path):
    arguments = "frames", table(tmp_path / "in.csv", counts()), "--link", tmp_path / "port"
    with emulating(*arguments, "--rate", 0.5) as (url, process), opened(url) as link:
        read(link)
        process.kill()
        while not link.failure:
            link.read()
        nothing_until(link, lambda: not link.is_open)
        with emulating(*arguments):
            assert values(link)[0].tolist() in counts().tolist()
    assert not (tmp_path / "port").is_symlink()


def test_run_predicts_emulated_frames_as_predict_does(cli, make_model, tmp_path):
    model, (spectra, _, axis) = make_model(), mixtures(count=5, seed=1)
    with emulating("frames", table(tmp_path / "in.csv", spectra, axis, "nm"), "--rate", 100) as (url, _):
        printed = cli("run", model, "--source", url, "--count", 5).stdout
    predicted = [json.loads(line)["fat"] for line in printed.splitlines()]
    assert predicted == pytest.approx(Model.load(model).predict(spectra).values[:, 0], rel=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["amptek"], "whole counts"),
        (["lines", "--udp"], "amptek alone"),
        (["lines", "--rate", 0], "above 0"),
        (["lines", "--link", "in.csv"], "would be overwritten"),
    ],
)
def test_refusals(arguments, message, cli, tmp_path):
    table(tmp_path / "in.csv", counts() / 7)
    assert message in cli("emulate", *arguments, "in.csv", status=2, cwd=tmp_path).stderr
