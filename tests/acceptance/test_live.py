"""The service's faults at full length, and its time limits. They need a quiet machine; -s shows figures."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection

import pytest

from benchmarks import live as benchmark
from tests.plant import (
    AXIS,
    SPECTRA,
    Broker,
    eventually,
    free_port,
    printing_lines,
    registers,
    running,
    select,
)
from tests.synthetic import write_table

pytestmark = pytest.mark.acceptance


@pytest.fixture(scope="module")
def model(make_model):
    return make_model()


@pytest.fixture
def replay(tmp_path):
    return f"replay:{write_table(tmp_path / 'spectra.csv', SPECTRA, AXIS)}?loop=1"


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    with Broker(tmp_path) as broker:
        yield broker


def to(*urls):
    return [word for url in urls for word in ("--to", url)]


def seconds(result):
    return datetime.fromisoformat(result["time"]).timestamp()


def terminate(process):
    start = time.monotonic()
    process.terminate()
    assert process.wait() == 0
    return time.monotonic() - start


def test_every_output_shows_silence_after_three_periods(model, broker, tmp_path):
    port, journal, table, modbus, web = (
        tmp_path / "port",
        tmp_path / "run.db",
        tmp_path / "run.csv",
        free_port(),
        free_port(),
    )
    outputs = to(f"sqlite:{journal}", f"csv:{table}", broker.url, f"modbus://:{modbus}", f"http://:{web}")
    with (
        broker.subscription() as received,
        printing_lines(port, period=0.4) as is_printing,
        running(model, "--source", f"lines:{port}", *outputs) as process,
        closing(HTTPConnection("127.0.0.1", web)) as page,
    ):
        eventually(lambda: len(process.results) > 6)
        is_printing.clear()
        eventually(lambda: process.results[-1]["status"] == received[-1]["status"] == "silent")
        eventually(lambda: ",silent,1," in table.read_text())
        shown_after = time.time() - seconds(process.results[-2])
        page.request("GET", "/latest.json")
        assert json.load(page.getresponse()).items() >= {"health": 1, "fat": None}.items()
        assert registers(modbus, 1, 2) == [1, 9]
        assert select(journal, "SELECT health FROM results")[-1] == (1,)
        is_printing.set()
        eventually(lambda: process.results[-1]["health"] == 0)
        gone_after = terminate(process)
    print(f"failure shown after {shown_after:.2f} s; gone {gone_after:.2f} s after SIGTERM")
    assert shown_after < 3.25 * 0.4
    assert gone_after < 2


def test_every_result_arrives_though_the_broker_is_down_for_30_s_and_the_service_restarts(
    model, replay, broker
):
    arguments = [model, "--source", f"{replay}&rate=50", *to(broker.url)]
    with broker.subscription() as received:
        with running(*arguments) as first:
            eventually(lambda: len(received) > 50)
            broker.stop()
            time.sleep(15)
            terminate(first)
        with running(*arguments) as second:
            time.sleep(15)
            broker.start()
            eventually(lambda: "mqtt" not in second.results[-1]["reason"])
            terminate(second)
        sent = first.results + second.results
        eventually(lambda: len({result["key"] for result in received}) == len(sent))
    print(f"{len(sent)} results, {len(received) - len(sent)} duplicates")
    assert list({result.pop("key"): result for result in received}.values()) == sent


def test_the_journal_holds_all_that_was_published_after_50_kills(model, replay, broker, tmp_path):
    journal, table, moments = tmp_path / "run.db", tmp_path / "run.csv", random.Random(0)
    arguments = [
        model,
        "--source",
        f"{replay}&rate=500",
        *to(f"csv:{table}", broker.url, f"sqlite:{journal}"),
    ]
    with broker.subscription() as received:
        for kill in range(50):
            with running(*arguments, stderr=subprocess.DEVNULL) as process:
                if kill % 5:  # the others die while they start and open their files
                    eventually(lambda: process.results)
                time.sleep(moments.uniform(0, 0.5))
                process.kill()
            if kill:
                assert select(journal, "PRAGMA integrity_check") == [("ok",)]
                published = {(result["sequence"], result["time"]) for result in process.results + received}
                published |= {
                    (int(line.split(",")[0]), line.split(",")[1])
                    for line in table.read_text().splitlines()[1:]
                }
                assert published <= set(select(journal, "SELECT sequence, time FROM results"))
    print(f"{len(published)} results published")


def test_it_is_gone_within_2_s_of_sigterm_with_every_output_stuck(model, replay, broker, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    reader, writer = os.pipe()
    journal = tmp_path / "run.db"
    outputs = to(f"sqlite:{journal}", f"csv:{tmp_path}/fifo", broker.url, "modbus://:0", "http://:0")
    with running(model, "--source", f"{replay}&rate=300", *outputs, stdout=writer, stderr=writer) as process:
        eventually(lambda: broker.status() == "online")
        broker.process.send_signal(signal.SIGSTOP)
        eventually(lambda: select(journal, "SELECT 1 FROM results WHERE reason LIKE '%stdout%'"))
        gone_after = terminate(process)
    for end in (reader, writer):
        os.close(end)
    print(f"gone {gone_after:.2f} s after SIGTERM")
    assert gone_after < 2


def test_memory_and_disk_stay_flat_over_a_million_frames(tmp_path):
    model, frames = benchmark.model_and_frames(tmp_path, 2048)
    journal, memory = tmp_path / "run.db", []
    with benchmark.started(benchmark.service(model, f"sqlite:{journal}?max_mb=200"), frames) as (
        process,
        terminal,
    ):
        for _ in range(10):
            benchmark.flood(process, terminal, frames, 100_000)
            memory.append(benchmark.megabytes(process))
            assert sum(file.stat().st_size for file in tmp_path.glob("run.db*")) < 205e6
        peak = benchmark.megabytes(process, "VmHWM")
    print(f"MB after each 100,000: {[round(size, 1) for size in memory]}; peak {peak:.1f}")
    assert select(journal, "SELECT max(row), max(sequence) FROM results") == [(1_000_001, 1_000_001)]
    assert peak < 100
    assert max(memory[5:]) < max(memory[:5]) + 2
