import json
import os
import pty
import random
import resource
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from spectredge import Model, read_spectra
from tests.plant import AXIS, SPECTRA, Broker, eventually, printing_lines, running, select
from tests.synthetic import write_table


@pytest.fixture(scope="module")
def model(make_model):
    return make_model()


@pytest.fixture
def replay(tmp_path):
    return f"replay:{write_table(tmp_path / 'spectra.csv', SPECTRA, AXIS)}"


def test_a_replay_gives_what_predict_gives_and_its_journal_can_be_replayed(cli, model, replay, tmp_path):
    journal = tmp_path / "run.db"
    first = cli("run", model, "--source", replay, "--to", f"sqlite:{journal}")
    second = cli("run", model, "--source", f"replay:{journal}")
    expected = Model.load(model).predict(read_spectra(tmp_path / "spectra.csv")).rows()
    assert first.stderr == ""
    for done in (first, second):
        results = list(map(json.loads, done.stdout.splitlines()))
        assert [result["fat"] for result in results] == pytest.approx(
            [row["fat"] for row in expected], abs=1e-3
        )
        assert [(each["id"], each["sequence"], each["health"]) for each in results] == [
            (f"s{row}", row + 1, 2) for row in range(len(SPECTRA))
        ]
    refusal = cli("run", model, "--source", f"replay:{journal}", "--to", f"sqlite:{journal}", status=2)
    assert "the source reads it" in refusal.stderr


def test_a_replay_waits_for_a_slow_reader(model, replay):
    reader, writer = os.pipe()
    with (
        running(model, "--source", f"{replay}?loop=1", "--count", 12_000, stdout=writer) as process,
        os.fdopen(reader) as pipe,
    ):
        os.close(writer)
        lines = [pipe.readline()]
        time.sleep(2)
        results = list(map(json.loads, [*lines, *pipe]))
        assert process.wait() == 0
    assert [(result["sequence"], result["health"]) for result in results] == [
        (n + 1, 2) for n in range(12_000)
    ]


def test_it_ends_quietly_when_its_only_reader_leaves(model, replay):
    reader, writer = os.pipe()
    os.close(reader)
    with running(model, "--source", f"{replay}?loop=1", stdout=writer) as process:
        assert (process.wait(60), process.stderr.read()) == (0, "")
    os.close(writer)


def test_a_terminal_gets_a_table(model, tmp_path):
    table = write_table(tmp_path / "spectra.csv", SPECTRA[:2], AXIS)
    table.write_text(table.read_text().replace("s1", "a\x1b[2Jb"))
    screen, terminal = pty.openpty()
    with running(model, "--source", f"replay:{table}", stdout=terminal, env=os.environ | {"NO_COLOR": "1"}):
        os.close(terminal)
        lines = []
        with os.fdopen(screen) as shown, suppress(OSError):
            lines.extend(line.split() for line in shown)
    result = Model.load(model).predict(SPECTRA[0]).rows()[0]
    assert " ".join(lines[1]) == "result time, UTC id fat status health"
    expected = f"s0 {result['fat']:.1f} ± {result['fat_high'] - result['fat']:.1f} ok 2 check function"
    assert (" ".join(lines[2][2:]), lines[-1][2]) == (expected, "a?[2Jb")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--provider", "tensorrt"], "tensorrt"),
        (["--to", "sqlite:/no/such/folder/run.db"], "there is no folder"),
        (["--to", "csv:/dev/null", "--to", "csv:/dev/../dev/null"], "two outputs would write"),
        (["--to", "mqtt://pi:s3cret@127.0.0.1"], "SPECTREDGE_MQTT_PASSWORD"),
    ],
)
def test_a_mistake_ends_it_before_any_result(cli, model, replay, arguments, complaint):
    done = cli("run", model, "--source", replay, *arguments, status=2)
    assert complaint in done.stderr
    assert (done.stdout, "s3cret" in done.stderr) == ("", False)


def test_an_instrument_that_is_absent_silent_or_unplugged_is_read_once_it_is_back(model, tmp_path):
    port = tmp_path / "port"
    with running(model, "--source", f"lines:{port}?timeout=1") as process:

        def shows(status):
            return eventually(lambda: process.results and process.results[-1]["status"] == status)

        shows("link_lost")
        for _ in range(2):
            with printing_lines(port) as is_printing:
                shows("ok")
                is_printing.clear()
                shows("silent")
                is_printing.set()
                shows("ok")
            shows("link_lost")
    failures = [result for result in process.results if result["status"] != "ok"]
    assert {(result["health"], result["fat"]) for result in failures} == {(1, None)}


def test_on_a_full_disk_it_goes_on_and_says_what_is_not_kept(model, tmp_path):
    journal, table, port = tmp_path / "run.db", tmp_path / "run.csv", tmp_path / "port"
    outputs = ["--to", f"sqlite:{journal}", "--to", f"csv:{table}"]
    with printing_lines(port), running(model, "--source", f"lines:{port}?timeout=inf", *outputs) as process:
        results = process.results
        eventually(lambda: results and table.exists() and table.stat().st_size)
        unlimited = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (table.stat().st_size + 1000, unlimited[1]))
        marked = eventually(
            lambda: (results[-1]["reason"] or "").count("is not keeping results") == 2 and results[-1]
        )
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
        eventually(lambda: results[-1]["health"] == 0)
        process.terminate()
        assert process.wait() == 0
    assert (marked["health"], marked["status"]) == (4, "ok")
    numbers = [result["sequence"] for result in results]
    assert [number for (number,) in select(journal, "SELECT sequence FROM results")] == numbers
    assert [int(line.split(",")[0]) for line in table.read_text().splitlines()[1:]] == numbers


def test_results_that_an_output_never_took_make_the_exit_status_1(cli, model, replay):
    done = cli("run", model, "--source", replay, "--to", "csv:/dev/full", status=1)
    assert len(done.stdout.splitlines()) == len(SPECTRA)
    assert "No space left" in done.stderr
    assert f"csv:/dev/full did not get {len(SPECTRA)}" in done.stderr


def test_sigterm_flushes_even_when_stdout_and_a_file_are_stuck(model, replay, tmp_path):
    journal, table, fifo = tmp_path / "run.db", tmp_path / "run.csv", tmp_path / "fifo"
    os.mkfifo(fifo)
    reader, writer = os.pipe()
    outputs = ["--to", f"sqlite:{journal}", "--to", f"csv:{fifo}", "--to", f"csv:{table}"]
    with running(model, "--source", f"{replay}?loop=1&rate=300", *outputs, stdout=writer) as process:
        os.close(writer)
        eventually(lambda: table.exists() and "stdout is not keeping up" in table.read_text())
        process.terminate()
        assert process.wait(20) == 0
    with os.fdopen(reader) as pipe:
        assert all(map(json.loads, pipe))
    assert select(journal, "SELECT count(*) FROM results") == [(table.read_text().count("\n") - 1,)]


def test_after_sigkill_the_journal_holds_all_that_was_published_and_the_broker_says_offline(
    model, replay, tmp_path
):
    journal, moments = tmp_path / "run.db", random.Random(0)
    with Broker(tmp_path) as broker:
        outputs = ["--to", f"sqlite:{journal}", "--to", f"{broker.url}?outbox={tmp_path}/outbox"]
        for _ in range(2):
            with running(
                model, "--source", f"{replay}?loop=1&rate=200", *outputs, stderr=subprocess.DEVNULL
            ) as process:
                eventually(lambda: process.results and broker.status() == "online")
                time.sleep(moments.uniform(0, 0.2))
                process.send_signal(signal.SIGKILL)
            kept = set(select(journal, "SELECT sequence, time FROM results"))
            assert {
                (each["sequence"], each["time"]) for each in process.results if "sqlite" not in each["reason"]
            } <= kept
            eventually(lambda: broker.status() == "offline")
