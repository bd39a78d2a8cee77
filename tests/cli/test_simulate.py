import numpy as np

from spectredge import read_spectra
from spectredge_trainer.simulators import load_setup, setup_text


def test_a_printed_setup_simulates_what_the_built_in_one_does(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(cli("simulate", "rbs-snso", "--print").stdout, "utf-8")
    cli("simulate", tmp_path / "mine.toml", "-n", 3, "--seed", 5, "--jobs", 1, "-o", tmp_path / "out.csv")
    written, expected = read_spectra(tmp_path / "out.csv"), load_setup("rbs-snso").simulate(3, 5)
    assert np.array_equal(written.values, expected.values)
    assert np.array_equal(written.axis, np.arange(400))
    assert written.columns == expected.columns


def test_a_wrong_setup_gets_one_line_and_no_file(cli, tmp_path):
    (tmp_path / "mine.toml").write_text('kind = "rbs"\n[beem]\n')
    done = cli("simulate", "mine.toml", "-o", "out.csv", status=2, cwd=tmp_path)
    assert done.stderr == "Error: mine.toml: unknown key 'beem'; did you mean 'beam'?\n"
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]


def test_the_setup_is_never_overwritten(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(setup_text("rbs-snso"), "utf-8")
    assert "also an input" in cli("simulate", "mine.toml", "-o", "mine.toml", status=2, cwd=tmp_path).stderr


def test_an_unknown_name_lists_the_built_in_setups(cli):
    assert "rbs-snso, xrf-filter, xrf-bulk" in cli("simulate", "rbs", "--print", status=2).stderr
