import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from spectredge_bridge.wire.frames import encode
from tests.firmware_bridge.rig import opened, read

FIRMWARE = Path(__file__).parents[2] / "firmware_bridge" / "firmware"
SOURCES = [FIRMWARE / "spectredge_frame.c", Path(__file__).with_name("sender.c")]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-O2", f"-I{FIRMWARE}"]
CHANNEL = np.arange(288)
SENT = [
    samples
    for pattern, step in enumerate([0, 1, 0x01010101])
    for samples in [(step * CHANNEL).astype("u2"), (step * CHANNEL).astype("u4"), pattern - CHANNEL / 4]
]
STREAM = b"".join(encode(samples, number, 70000, 100000) for number, samples in enumerate(SENT))


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


@pytest.fixture(scope="module")
def sender(tmp_path_factory):
    program = tmp_path_factory.mktemp("firmware") / "sender"
    subprocess.run(["cc", *STRICT, "-fsanitize=undefined", *SOURCES, "-o", program], check=True)
    return program


@needs("cc")
def test_c_and_python_write_the_same_bytes(sender):
    done = subprocess.run([sender], capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (STREAM, b"")


@needs("cc")
def test_the_c_sender_is_read_over_a_pty(sender):
    end, port = os.openpty()
    with opened(f"frames:{os.ttyname(port)}") as link, subprocess.Popen([sender], stdout=end):
        readings = read(link, len(SENT))
    os.close(end)
    os.close(port)
    assert np.array_equal([reading.values for reading in readings], SENT)
    assert [reading.saturated for reading in readings] == [False] * 7 + [True, False]
    assert readings[-1].details == {"frame": 8, "exposure_s": 0.07}
    assert not link.source.faults


@needs("avr-gcc", "simavr")
def test_an_atmega328p_with_its_16_bit_int_writes_the_same_bytes(tmp_path):
    program = tmp_path / "sender.elf"
    subprocess.run(["avr-gcc", "-mmcu=atmega328p", *STRICT, *SOURCES, "-o", program], check=True)
    done = subprocess.run(
        ["simavr", "-m", "atmega328p", "-f", "16000000", program], capture_output=True, timeout=120
    )
    printed = re.findall(rb"\[32m([0-9A-F]+)", done.stderr)
    assert bytes.fromhex(b"".join(printed).decode()) == STREAM


@needs("c++")
def test_it_also_compiles_as_c_plus_plus():
    subprocess.run(["c++", "-x", "c++", "-Wall", "-Werror", "-fsyntax-only", SOURCES[0]], check=True)
