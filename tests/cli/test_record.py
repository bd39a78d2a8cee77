import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from spectredge import read_spectra
from tests.firmware_bridge.rig import PATIENCE_S, counts, table

SPECTRA = counts(6, 30)


@pytest.fixture(autouse=True)
def played(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return table(tmp_path / "in.csv", SPECTRA, unit="nm")


@pytest.fixture
def record(cli):
    def run(*arguments, query="", **options):
        return cli("record", "--source", f"replay:in.csv?{query}", *arguments, **options).stderr

    return run


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
def test_samples_are_added_with_their_lab_values(record, name):
    record("-o", name, "-n", 2, "--sample", "=A1, lean", "--set", "fat=12.3")
    assert "Saved 1 spectrum" in record("-o", name, "-n", 1, "--sample", "B")
    recorded = read_spectra(name)
    assert np.array_equal(recorded.values, SPECTRA[[0, 1, 0]])
    assert recorded.ids == ["=A1, lean", "=A1, lean", "B"]
    assert (recorded.text("fat"), recorded.unit) == (["12.3", "12.3", ""], "nm")


def test_asking_for_names(record):
    record("-o", "out.csv", "--ask", "-n", 2, input="A\nB\n\n")
    assert read_spectra("out.csv").ids == ["A", "A", "B", "B"]


def test_a_table_saved_by_a_spreadsheet_with_a_new_column_can_be_added_to(record, tmp_path):
    record("-o", "out.csv", "-n", 1)
    header, row = (tmp_path / "out.csv").read_text().splitlines()
    edited = f"\ufeff{header.replace('id,', 'id,fat,')}\r\n{row.replace('s0,', 's0,7,')}"
    (tmp_path / "out.csv").write_bytes(edited.encode())
    record("-o", "out.csv", "-n", 1, "--set", "fat=8")
    assert read_spectra("out.csv").text("fat") == ["7", "8"]


def test_dark_and_reference_are_taken_and_applied_under_one_url(record):
    query = "dark=dark.csv&reference=white.csv&as=reflectance"
    for standard, level in [("dark", 100), ("reference", 1100)]:
        table("in.csv", level + SPECTRA[0] * [[1], [-1]] / 100)
        record("--take", standard, "-n", 2, query=query)
    table("in.csv", SPECTRA)
    record("-o", "out.csv", query=query)
    assert read_spectra("out.csv").values == pytest.approx((SPECTRA - 100) / 1000)


def test_saturated_spectra_stay_out_of_a_calibration(record):
    table("in.csv", [SPECTRA[0], 2 * SPECTRA[1], SPECTRA[2]])
    assert "Saved 2 spectra in out.csv; 1 left out" in record(
        "-o", "out.csv", query="saturation=1000", status=1
    )
    assert read_spectra("out.csv").ids == ["s0", "s2"]


@pytest.mark.parametrize(
    ("arguments", "query", "message"),
    [
        (["-o", "in.csv"], "", "read by the source itself"),
        (["-o", "out.csv"], "range=440,460", "do not end in the source's 10 channels"),
        (["-o", "out.csv"], "unit=eV", "axis_unit 'nm' but the source gives 'eV'"),
        (["-o", "out.csv"], "reference=in.csv", "quantity '' but the source gives 'absorbance'"),
        (["-o", "out.csv", "--set", "fat=1"], "", "no column 'fat'"),
        (["-o", "out.csv", "--set", "400=1"], "", "COLUMN=VALUE"),
        (["-o", "notes.txt"], "", "no recording to add to"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(record, arguments, query, message, tmp_path):
    table("out.csv", SPECTRA, unit="nm")
    (tmp_path / "notes.txt").write_text("lamp changed\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in record(*arguments, query=query, status=2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_absent_instrument_is_not_waited_for(cli, tmp_path):
    assert "there is no port" in cli("record", "--source", "lines:absent", "-o", "out.csv", status=2).stderr
    assert not (tmp_path / "out.csv").exists()


def test_a_file_that_can_grow_no_more_keeps_whole_rows(record):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))

    assert "keeps its 3 whole spectra" in record("-o", "out.csv", status=2, preexec_fn=limit)
    assert np.array_equal(read_spectra("out.csv").values, SPECTRA[:3])


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_what_was_recorded_outlives_the_process(stop, status, tmp_path):
    command = ["-m", "spectredge_cli", "record", "--source", "replay:in.csv?loop&rate=200", "-o", "out.csv"]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + PATIENCE_S
        while (
            sum(path.stat().st_size for path in tmp_path.glob("out.csv")) < 2000
            and time.monotonic() < deadline
        ):
            time.sleep(0.02)
        process.send_signal(stop)
    assert process.returncode == status
    recorded = read_spectra("out.csv").values
    assert np.array_equal(recorded, np.resize(SPECTRA, recorded.shape))


def test_a_table_that_is_cut_short_is_not_added_to(record, tmp_path):
    record("-o", "out.csv", "-n", 2)
    cut = (tmp_path / "out.csv").read_text()[:-40]
    (tmp_path / "out.csv").write_text(cut)
    assert "cut short" in record("-o", "out.csv", "-n", 1, status=2)
    assert (tmp_path / "out.csv").read_text() == cut


def test_a_reference_with_the_lamp_off_does_not_replace_a_good_one(cli, tmp_path):
    noise = np.random.default_rng(0).integers(100, 110, (2, 30))
    for name, spectrum in {
        "off": noise[0],
        "off-again": noise[1],
        "on": noise[1] + 3000 + 9 * np.arange(30),
    }.items():
        table(tmp_path / f"{name}.csv", spectrum)

    def take(kind, name, **options):
        url = f"replay:{name}.csv?dark=dark.csv&reference=white.csv"
        return cli("record", "--source", url, "--take", kind, "-n", 1, **options).stderr

    take("dark", "off")
    take("reference", "on")
    assert "is the lamp on" in take("reference", "off-again", status=2)
    assert read_spectra("white.csv").values.min() > 3000
