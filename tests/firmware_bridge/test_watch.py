import os
import shutil
import sys

import numpy as np
import pytest

from spectredge import InputError
from spectredge_bridge import source_from_url
from spectredge_bridge.drivers import watch
from tests.firmware_bridge.rig import counts, nothing_for, nothing_until, opened, read, table, values

SPECTRA = counts(4, 40)
SETTLED_S = 0.35


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def link(folder):
    table(folder / "old.csv", SPECTRA[3])
    with opened(f"watch:{folder}?settle=50ms") as link:
        yield link


def test_new_files_come_in_the_order_saved_and_silence_is_no_failure(folder, link):
    os.utime(table(folder / "b.csv", SPECTRA[0], unit="nm"), (1, 1))
    table(folder / "a.csv", SPECTRA[1])
    first, second = read(link, 2)
    assert np.array_equal([first.values, second.values], SPECTRA[:2])
    assert (first.axis[-1], first.unit, first.details) == (478, "nm", {"file": "b.csv"})
    nothing_for(link, SETTLED_S)
    assert link.timeout == np.inf


@pytest.mark.skipif(sys.platform != "linux", reason="needs leases")
def test_a_file_that_is_still_open_is_left_alone_however_long_its_writer_pauses(folder, link, tmp_path):
    first, _, second = table(tmp_path / "whole.csv", SPECTRA[:2]).read_text().rpartition("s1")
    with (folder / "slow.csv").open("w") as stream:
        print(first, end="", file=stream, flush=True)
        nothing_for(link, 2 * SETTLED_S)
        stream.write(f"s1{second}")
    assert np.array_equal(values(link, 2), SPECTRA[:2])


@pytest.mark.parametrize("missing", [2, 60])
def test_a_writer_that_closes_the_file_between_pieces_gets_more_time(folder, tmp_path, missing, monkeypatch):
    monkeypatch.setattr(watch, "_PATIENCE", 1000)
    text = table(tmp_path / "whole.csv", SPECTRA[0]).read_text()
    with opened(f"watch:{folder}?settle=50ms") as link:
        (folder / "slow.csv").write_text(text[:-missing])
        nothing_for(link, SETTLED_S)
        (folder / "slow.csv").write_text(text)
        assert np.array_equal(values(link), SPECTRA[:1])
    assert not link.source.faults


def test_a_file_without_a_last_newline_is_read_in_the_end(folder, link, tmp_path):
    (folder / "a.csv").write_text(table(tmp_path / "whole.csv", SPECTRA[0]).read_text().rstrip())
    assert np.array_equal(values(link), SPECTRA[:1])


def test_renaming_gives_one_result(folder, link):
    table(folder / "a.tmp", SPECTRA[0])
    nothing_for(link, SETTLED_S)
    (folder / "a.tmp").rename(folder / "a.csv")
    assert np.array_equal(values(link), SPECTRA[:1])
    (folder / "a.csv").rename(folder / "b.csv")
    (folder / "old.csv").rename(folder / "older.csv")
    nothing_for(link, SETTLED_S)


def test_saving_again_gives_only_what_is_new(folder, link):
    table(folder / "a.csv", SPECTRA[0])
    read(link)
    table(folder / "a.csv", SPECTRA[0])
    nothing_for(link, SETTLED_S)
    table(folder / "a.csv", SPECTRA[:2])
    assert np.array_equal(values(link), SPECTRA[1:2])
    table(folder / "a.csv", SPECTRA[2])
    assert np.array_equal(values(link), SPECTRA[2:3])


def test_editing_a_table_gives_only_its_new_rows(folder, link):
    path, scans = folder / "a.csv", SPECTRA[:3] / 7

    def save(rows, digits=15):
        lines = [",".join([f"s{row}", *(f"{value:.{digits}f}" for value in scans[row])]) for row in rows]
        path.write_text("\n".join(["id," + ",".join(map(str, range(400, 440))), *lines, ""]))

    save([0, 1])
    read(link, 2)
    save([2, 1], digits=9)
    assert read(link)[0].id == "s2"
    path.rename(folder / "a.csv~")
    nothing_for(link, SETTLED_S)
    save([2, 1])
    nothing_for(link, SETTLED_S)


def test_an_unreadable_measurement_is_a_failure_until_the_next(folder, link):
    table(folder / "a.csv", SPECTRA[0])
    read(link)
    (folder / "b.csv").write_text((folder / "a.csv").read_text()[:-60] + "\n")
    nothing_until(link, lambda: link.failure)
    assert (link.failure.status, "b.csv" in link.failure.reason) == ("unreadable", True)
    table(folder / os.fsdecode(b"gr\xf6\xdfe.csv"), SPECTRA[1])
    assert (read(link)[0].details["file"], link.failure) == ("gr??e.csv", None)


def test_a_stray_file_neither_ends_the_run_nor_joins_an_average(folder, tmp_path):
    dark = table(tmp_path / "dark.csv", 0 * SPECTRA[0])
    files = {"short": SPECTRA[0, :20], "lean_1": SPECTRA[0], "fat_1": SPECTRA[1], "fat_2": SPECTRA[2]}
    for age, (name, spectrum) in enumerate(files.items()):
        path = folder / f"{name}.csv"
        path.write_text("nm,counts\n" + "".join(f"{400 + 2 * n},{v}\n" for n, v in enumerate(spectrum)))
        os.utime(path, (age + 1, age + 1))
    with opened(f"watch:{folder}?settle=50ms&existing&average=2&dark={dark}") as link:
        assert np.array_equal(values(link), [SPECTRA[1:3].mean(axis=0)])
        assert link.source.faults == {"unreadable": 1}


def test_a_table_from_before_the_start_gives_only_the_rows_added_since(folder, link):
    nothing_for(link, SETTLED_S)
    table(folder / "old.csv", SPECTRA[[3, 0]])
    assert np.array_equal(values(link), SPECTRA[:1])


def test_an_unreadable_file_is_counted_once_and_the_next_is_read(folder, link):
    (folder / "notes.txt").write_text("lamp changed\n")
    nothing_until(link, lambda: link.source.faults)
    table(folder / "a.csv", SPECTRA[0])
    assert np.array_equal(values(link), SPECTRA[:1])
    assert link.source.faults == {"unreadable": 1}


def test_pattern_subfolders_and_existing_files(folder):
    (folder / "monday").mkdir()
    table(folder / "monday" / "SCAN1.CSV", SPECTRA[0])
    table(folder / "monday" / "dark.csv", SPECTRA[1])
    with opened(f"watch:{folder}?settle=50ms&pattern=scan*.csv&recursive&existing") as link:
        assert np.array_equal(values(link), SPECTRA[:1])
        nothing_for(link, SETTLED_S)
        assert link.source.reads(folder / "monday" / "scan2.csv")
        assert not link.source.reads(folder / "results.csv")


def test_a_folder_that_goes_away_is_a_failure_until_it_is_back(folder, link):
    away = folder.rename(folder.with_name("away"))
    nothing_until(link, lambda: link.failure)
    table(away / "a.csv", SPECTRA[0])
    away.rename(folder)
    assert np.array_equal(values(link), SPECTRA[:1])
    nothing_for(link, SETTLED_S)


def test_a_share_that_is_mounted_again_does_not_replay_its_old_files(folder, tmp_path, monkeypatch):
    mounts = {"/", str(folder)}
    monkeypatch.setattr(os.path, "ismount", lambda path: str(path) in mounts)
    table(folder / "old.csv", SPECTRA[0])
    with opened(f"watch:{folder}?settle=50ms") as link:
        mounts.remove(str(folder))
        shutil.move(folder / "old.csv", tmp_path)
        nothing_until(link, lambda: link.failure)
        assert "no longer mounted" in link.failure.reason
        shutil.move(tmp_path / "old.csv", folder)
        mounts.add(str(folder))
        nothing_until(link, lambda: not link.failure)
        nothing_for(link, SETTLED_S)


def test_a_mistyped_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="there is no folder"):
        source_from_url(f"watch:{tmp_path}/nowhere").open()
