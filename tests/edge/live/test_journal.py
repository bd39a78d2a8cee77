import sqlite3
from contextlib import closing

import numpy as np
import pytest

from spectredge import InputError, read_spectra
from spectredge.formats.journal import read_journal
from spectredge.live.source import Reading
from tests.plant import AXIS, SPECTRA, Instrument, Listener, Plant, eventually, select


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my run #1 (50% fat).db"


@pytest.fixture
def url(path):
    return f"sqlite:{str(path).replace('%', '%25')}"


def test_it_reads_back_exactly_also_while_being_written(model, path, url):
    with Plant(model, url) as plant:
        plant.measure(
            *SPECTRA[:3], OSError("unplugged"), Reading(SPECTRA[3], "lot 7", details={"exposure_s": 0.5})
        )
        spectra = read_spectra(path)
    np.testing.assert_array_equal(spectra.values, SPECTRA[:4])
    np.testing.assert_array_equal(spectra.axis, AXIS)
    assert (spectra.unit, spectra.ids) == ("nm", ["1", "2", "3", "lot 7"])
    assert spectra.text("exposure_s") == ["", "", "", "0.5"]
    assert spectra.find("fat") is None, "a prediction must not pass for a lab value"
    assert spectra.numbers("predicted_fat").tolist() == [each["fat"] for each in plant.results if each["id"]]
    assert select(path, "SELECT status, health FROM results WHERE sequence = 4") == [("link_lost", 1)]
    assert list(path.parent.iterdir()) == [path]


def test_a_result_is_in_it_before_any_other_output_has_it(model, path, url):
    class Checker(Listener):
        is_instant = True

        def write(self, records):
            self.results += select(
                path, f"SELECT count(*) FROM results WHERE sequence = {records[-1].sequence}"
            )

    with Plant(model, checker := Checker(), url) as plant:
        plant.measure(*SPECTRA)
    assert checker.results == [(1,)] * len(SPECTRA)


def test_a_restart_carries_on_the_numbering(model, path, url):
    for _ in range(2):
        with Plant(model, url) as plant:
            plant.measure(*SPECTRA[:2])
    assert read_journal(path).text("sequence") == ["1", "2", "3", "4"]


def test_spectra_that_do_not_fit_one_table_are_named_and_never_pass_as_good(model, path, url, caplog):
    flipped, clipped = Reading(SPECTRA[1, ::-1], axis=AXIS[::-1]), Reading(SPECTRA[2], saturated=True)
    with Plant(model, url) as plant:
        plant.measure(flipped, clipped, SPECTRA[0], SPECTRA[0, :10])
    np.testing.assert_array_equal(read_journal(path).values, [SPECTRA[1], np.full(64, np.nan), SPECTRA[0]])
    assert caplog.text.count("1 of 4 spectra") == 3


def test_the_cap_keeps_the_newest(model, path, url):
    axis = np.linspace(900, 1026, 2048)
    spectrum = np.interp(axis, AXIS, SPECTRA[0])
    with Plant(model, f"{url}?max_mb=2", instrument=Instrument(axis)) as plant:
        for _ in range(60):
            plant.measure(*[spectrum] * 8)
            assert sum(file.stat().st_size for file in path.parent.iterdir()) < 2.2e6
    kept = read_journal(path).numbers("sequence")
    assert 1.3e6 < path.stat().st_size <= 2e6
    assert kept.tolist() == list(range(481 - len(kept), 481))
    with pytest.raises(InputError, match="would delete"), Plant(model, f"{url}?max_mb=1"):
        pass


def test_a_journal_that_is_moved_away_stays_whole_and_a_new_one_begins(model, path, url):
    with Plant(model, url) as plant:
        plant.measure(*SPECTRA[:3])
        archive = path.rename(path.with_name("archive.db"))
        plant.measure(*SPECTRA[3:5])
    np.testing.assert_array_equal(read_journal(archive).values, SPECTRA[:3])
    np.testing.assert_array_equal(read_journal(path).values, SPECTRA[3:5])


def test_while_someone_holds_it_locked_results_are_marked_and_afterwards_written(model, path, url):
    with Plant(model, url) as plant:
        with closing(sqlite3.connect(path)) as intruder:
            intruder.execute("BEGIN IMMEDIATE")
            marked = plant.measure(SPECTRA[0])
        eventually(lambda: select(path, "SELECT * FROM results"))
    assert marked["health"] == 4
    assert "is not keeping" in marked["reason"]


def test_two_runs_cannot_share_one(model, url):
    with Plant(model, url), pytest.raises(InputError, match="in use by another run"), Plant(model, url):
        pass


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("PRAGMA user_version = 2", "version 2, newer"),
        ("PRAGMA application_id = 0", "not a spectredge journal"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_and_left_alone(model, path, url, change, complaint):
    with Plant(model, url) as plant:
        plant.measure(SPECTRA[0])
    with closing(sqlite3.connect(path)) as database:
        database.execute(change)
    before = path.read_bytes()
    with pytest.raises(InputError, match=complaint):
        read_journal(path)
    with pytest.raises(InputError, match=complaint), Plant(model, url):
        pass
    assert path.read_bytes() == before


def test_another_kind_of_file_is_left_alone(model, path, url):
    path.write_text("id,fat\n" * 100)
    with pytest.raises(InputError, match="is not a journal"), Plant(model, url):
        pass
    assert path.read_text() == "id,fat\n" * 100


def test_an_empty_or_truncated_journal_gives_a_message(model, path, url):
    with Plant(model, url) as plant:
        with pytest.raises(InputError, match="holds no spectra"):
            read_journal(path)
        plant.measure(*SPECTRA)
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match="cannot be read"):
        read_journal(path)
    with Plant(model, url) as plant:
        assert "malformed" in plant.measure(SPECTRA[0])["reason"], "a damaged journal must not stop the plant"
