"""`spectredge run` on frames from a pseudo-terminal, beside the plain script that one would write instead.

Both are processes that print a JSON line a result. The script has no checks, health or recovery. It
commits each spectrum to SQLite before printing, with the same settings as the journal.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from benchmarks.tables import print_table
from spectredge_bridge.emulators.terminal import Terminal
from spectredge_bridge.wire.frames import encode
from spectredge_export import export
from tests.synthetic import mixtures

FLOOD, PACED, PACED_HZ = 20_000, 1000, 100

SCRIPT = """
import datetime, json, sqlite3, sys, zlib
import numpy as np, onnxruntime, serial
from spectredge_bridge.wire import cobs

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session, database = onnxruntime.InferenceSession(sys.argv[1], options), sqlite3.connect(sys.argv[3])
database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
database.execute("CREATE TABLE r (result, spectrum)")
port, rest = serial.Serial(sys.argv[2]), b""
while True:
    *frames, rest = (rest + port.read(port.in_waiting or 1)).split(b"\\0")
    for body in map(cobs.decode, filter(None, frames)):
        if body and zlib.crc32(body) == 0x2144DF1C:
            spectrum = np.frombuffer(body[16:-4], "<u2")
            outputs = session.run(None, {"spectrum": spectrum[None].astype(np.float32)})
            now = datetime.datetime.now(datetime.timezone.utc).isoformat()
            line = json.dumps({"time": now, "outputs": [output.tolist() for output in outputs]})
            with database:
                database.execute("INSERT INTO r VALUES (?, ?)", (line, spectrum.tobytes()))
            print(line, flush=True)
"""


def model_and_frames(folder, channels):
    """A model of 16-bit counts, and frames that it calls ok."""
    spectra, amounts, _ = mixtures(channels=channels)
    counts = (20_000 * spectra).astype("<u2")
    path = folder / f"{channels}.onnx"
    export(Ridge().fit(counts, amounts[:, 0]), path, spectra=counts, y=amounts[:, 0], targets=["fat"])
    return path, [encode(counts[number % len(counts)], number) for number in range(1000)]


def service(model, *urls):
    targets = [word for url in urls for word in ("--to", url)]
    return lambda port: [
        "-m",
        "spectredge_cli",
        "run",
        model,
        "--source",
        f"frames:{port}?timeout=60",
        *targets,
    ]


@contextmanager
def started(arguments, frames):
    """The process, once it has answered a frame, and the instrument's end of its port."""
    terminal = Terminal()
    command = [sys.executable, *arguments(terminal.name)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            terminal.wait_for_host()
            time.sleep(0.3)
            terminal.send(frames[-1])
            process.stdout.readline()
            yield process, terminal
        finally:
            process.kill()
            terminal.close()


def flood(process, terminal, frames, count):
    """Results a second."""

    def send():
        with suppress(OSError):
            for frame in itertools.islice(itertools.cycle(frames), count):
                terminal.send(frame)

    start, answered = time.perf_counter(), 0
    threading.Thread(target=send, daemon=True).start()
    while answered < count:
        lines = process.stdout.read1(1 << 16)
        assert lines, "the process ended"
        answered += lines.count(b"\n")
        time.sleep(0.002)
    return count / (time.perf_counter() - start)


def latencies(process, terminal, frames):
    """Milliseconds from a frame's last byte to its result, and to the line that follows the commit."""
    for frame in itertools.islice(itertools.cycle(frames), PACED):
        terminal.send(frame[:-1])
        time.sleep(1 / PACED_HZ)
        start = time.time()
        terminal.send(frame[-1:])
        line, end = process.stdout.readline(), time.time()
        made = datetime.fromisoformat(json.loads(line)["time"]).timestamp()
        yield 1000 * (made - start), 1000 * (end - start)


def megabytes(process, measure="VmRSS"):
    status = dict(line.split(":") for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(status[measure].split()[0]) * 1024 / 1e6


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(arguments, frames):
    with started(arguments, frames) as (process, terminal):
        delays = np.percentile(list(latencies(process, terminal, frames)), [50, 99], axis=0).T.ravel()
        before = cpu_seconds(process)
        rate = flood(process, terminal, frames, FLOOD)
        return rate, 1e6 * (cpu_seconds(process) - before) / FLOOD, *delays, megabytes(process, "VmHWM")


def rows(folder, channels):
    model, frames = model_and_frames(folder, channels)
    journal = f"sqlite:{folder}/{channels}"
    setups = {
        "plain script, SQLite": lambda port: ["-c", SCRIPT, model, port, folder / f"{channels}-script.db"],
        "run, journal": service(model, f"{journal}.db"),
    }
    if channels == 2048:
        others = [f"csv:{folder}/out.csv", "modbus://:0", "http://:0"]
        setups["run, stdout only"] = service(model)
        setups["run, journal, CSV, Modbus, page"] = service(model, f"{journal}-all.db", *others)
    return [[channels, name, *measure(arguments, frames)] for name, arguments in setups.items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            [
                *("Channels", "Set-up", "Frames a second", "CPU a frame, µs"),
                *("To the result, median ms", "p99", "To stdout, median ms", "p99", "Peak MB"),
            ],
            [row for channels in (288, 2048) for row in rows(Path(scratch), channels)],
        )
