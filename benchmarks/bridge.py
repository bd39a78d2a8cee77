"""Spectra a second from a pty into numpy, and the reader's CPU time for each, beside plain pyserial."""

import multiprocessing
import time
import zlib
from contextlib import closing, suppress

import numpy as np
import serial

from benchmarks.tables import print_table
from spectredge_bridge import source_from_url
from spectredge_bridge.emulators.terminal import Terminal
from spectredge_bridge.wire import cobs, frames, lines

SECONDS = 2.0
GENERATOR = np.random.default_rng(0)
CASES = [
    ("frames", "288 × uint16", GENERATOR.integers(100, 1000, 288).astype("u2")),
    ("frames", "2,048 × uint16", GENERATOR.integers(1000, 60000, 2048).astype("u2")),
    ("frames", "2,048 × float32", GENERATOR.random(2048).astype("f4")),
    ("frames", "2,048 × uint32, low counts", GENERATOR.poisson(50, 2048).astype("u4")),
    ("lines", "288 integers", GENERATOR.integers(100, 1000, 288)),
    ("lines", "2,048 integers", GENERATOR.integers(1000, 60000, 2048)),
]


def send(terminal, stream):
    terminal.wait_for_host()
    time.sleep(0.3)
    with suppress(OSError):
        while True:
            terminal.send(stream)


def with_spectredge(kind, port, dtype):
    with closing(source_from_url(f"{kind}:{port}")) as source:
        source.open()
        while True:
            yield source.read(5).values


def with_pyserial(kind, port, dtype):
    """The loop that a sketch's README suggests, and its like for frames (with our COBS decoder)."""
    with serial.Serial(port) as link:
        while kind == "lines":
            yield np.array(link.readline().split(b","), float)
        while True:
            if piece := link.read_until(b"\0")[:-1]:
                body = cobs.decode(piece)
                assert zlib.crc32(body[:-4]).to_bytes(4, "little") == body[-4:]
                yield np.frombuffer(body[16:-4], dtype)


def measure(reader, kind, spectrum):
    stream = b"".join(
        frames.encode(spectrum, n) if kind == "frames" else lines.encode(spectrum) for n in range(64)
    )
    with closing(Terminal()) as terminal:
        sender = multiprocessing.get_context("fork").Process(
            target=send, args=(terminal, stream), daemon=True
        )
        sender.start()
        with closing(reader(kind, terminal.name, spectrum.dtype)) as spectra:
            assert np.array_equal(next(spectra), spectrum)
            count, started, cpu = 0, time.perf_counter(), time.process_time()
            while (elapsed := time.perf_counter() - started) < SECONDS:
                next(spectra)
                count += 1
            figures = [count / elapsed, 1e6 * (time.process_time() - cpu) / count]
        sender.kill()
        sender.join()
    return figures


if __name__ == "__main__":
    print_table(
        ["Source", "Spectrum", "spectredge, a second", "CPU µs each", "pyserial, a second", "CPU µs each"],
        [
            [kind, name, *measure(with_spectredge, kind, spectrum), *measure(with_pyserial, kind, spectrum)]
            for kind, name, spectrum in CASES
        ],
    )
