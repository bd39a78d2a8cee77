"""A plant for the live service to run in: an instrument, a broker and a Modbus master."""

import getpass
import json
import math
import os
import queue
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress

import pytest

from spectredge.live.service import Service
from spectredge.live.source import Reading, Source
from spectredge.outputs import Output, output_from_url
from spectredge_bridge.emulators.terminal import Terminal
from tests.synthetic import mixtures

SPECTRA, _, AXIS = mixtures(40)


def eventually(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(
        f"{name} is not installed"
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def select(path, query):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(query).fetchall()


class Instrument(Source):
    """Gives what it is sent: a spectrum, a `Reading`, or an exception to raise."""

    def __init__(self, axis=AXIS, timeout=math.inf):
        super().__init__()
        self.axis, self.unit, self.timeout = axis, "nm", timeout
        self.opened = 0
        self._sent = queue.SimpleQueue()

    def send(self, *items):
        for item in items:
            self._sent.put(item)

    def open(self):
        self.opened += 1

    def read(self, wait):
        try:
            item = self._sent.get(timeout=wait)
        except queue.Empty:
            return None
        if isinstance(item, Exception):
            raise item
        return item if isinstance(item, Reading) else Reading(item)


class Listener(Output):
    name = "listener"

    def __init__(self):
        self.results = []

    def write(self, records):
        self.results += [record.fields() for record in records]


class Plant:
    """The service in a thread. `results` is what an output of its own has heard."""

    def __init__(self, model, *outputs, instrument=None):
        self.instrument, listener = instrument or Instrument(), Listener()
        self.outputs = [output_from_url(output) if isinstance(output, str) else output for output in outputs]
        self.results = listener.results
        self._service = Service(model, self.instrument, [*self.outputs, listener])
        self._thread = threading.Thread(target=self._run)
        self._error = None

    def _run(self):
        try:
            self.lost = self._service.run()
        except Exception as error:
            self._error = error

    def __enter__(self):
        self._thread.start()
        eventually(lambda: self.instrument.opened or not self._thread.is_alive())
        if self._error:
            raise self._error
        return self

    def __exit__(self, *_):
        self._service.stop()
        self._thread.join()
        if self._error:
            raise self._error

    def measure(self, *items):
        """Send `items`, and give the last one's result."""
        expected = len(self.results) + len(items)
        self.instrument.send(*items)
        eventually(lambda: len(self.results) >= expected or self._error)
        return self.results[expected - 1]

    def measure_until(self, condition):
        return eventually(lambda: condition(result := self.measure(SPECTRA[0])) and result)


@contextmanager
def running(*arguments, **options):
    """`spectredge run` as a process. Its `results` fill as it prints them."""
    command = [sys.executable, "-m", "spectredge_cli", "run", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen(command, text=True, **options) as process:
        process.results = []
        reader = threading.Thread(target=_collect, args=[process.stdout or [], process.results, json.loads])
        reader.start()
        try:
            yield process
        finally:
            process.kill()
            reader.join()


def _collect(lines, into, parse):
    for line in lines:
        into.append(parse(line))


@contextmanager
def printing_lines(port, period=0.02):
    """Firmware that prints a spectrum a line at `port`, while the event that this gives is set."""
    terminal, is_printing, is_unplugged = Terminal(port), threading.Event(), threading.Event()
    line = f"{','.join(map(str, SPECTRA[0]))}\n".encode()

    def print_lines():
        while not is_unplugged.wait(period):
            with suppress(OSError):
                if is_printing.is_set():
                    terminal.send(line)

    is_printing.set()
    thread = threading.Thread(target=print_lines)
    thread.start()
    try:
        yield is_printing
    finally:
        is_unplugged.set()
        thread.join()
        terminal.close()


class Broker:
    """Mosquitto on loopback. It remembers its subscribers across a restart."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}/line/1"
        self._configuration = folder / "mosquitto.conf"
        self._configuration.write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {folder}/\n"
            f"max_queued_messages 0\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def start(self):
        self.process = subprocess.Popen(
            [program("mosquitto"), "-c", self._configuration], stderr=subprocess.DEVNULL
        )
        eventually(self._listens)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _subscriber(self, *options):
        return [
            program("mosquitto_sub"),
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-q",
            "1",
            *map(str, options),
        ]

    def status(self):
        """What a subscriber who comes now is told."""
        command = self._subscriber("-t", "line/1/status", "-C", 1, "-W", 10)
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    @contextmanager
    def subscription(self, *options):
        """The results that Mosquitto's own client receives."""
        command, results = self._subscriber("-t", "line/1", "-c", "-i", "historian", *options), []
        subprocess.run([*command, "-E"], check=True)
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            reader = threading.Thread(target=_collect, args=[process.stdout, results, json.loads])
            reader.start()
            try:
                yield results
            finally:
                process.kill()
                reader.join()


def mbpoll(port, *options):
    command = [program("mbpoll"), "-m", "tcp", "-p", port, "-1", "-0", "-o", 10, "127.0.0.1", *options]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def registers(port, first, count=1, kind="4", *, high_first=True, unit=1):
    done = mbpoll(port, "-a", unit, "-r", first, "-c", count, "-t", kind, *["-B"] * high_first)
    assert done.returncode == 0, done.stderr
    return [float(value) for value in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.MULTILINE)]
