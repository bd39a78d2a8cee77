import re
import struct
import threading
import tracemalloc
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError
from spectredge_bridge import source_from_url
from spectredge_bridge.emulators.terminal import Terminal
from spectredge_bridge.wire import cobs
from spectredge_bridge.wire.frames import FrameParser, encode
from tests.firmware_bridge.rig import counts, nothing_until, opened, read, values

SPECTRA = counts(40, 300).astype(np.uint16)
RUNS = st.lists(
    st.tuples(st.sampled_from([0, 0, 1, 2, 200, 255]), st.sampled_from([1, 3, 253, 254, 255, 508]))
)


def naive_decode(encoded):
    decoded = b""
    while encoded:
        code, block, encoded = encoded[0], encoded[1 : encoded[0]], encoded[encoded[0] :]
        if len(block) != code - 1:
            return None
        decoded += block + b"\0" * bool(code < 255 and encoded)
    return decoded


def parse(stream, size=4095):
    parser = FrameParser(faults := Counter())
    chunks = (stream[start : start + size] for start in range(0, len(stream), size))
    return [reading for chunk in chunks for reading in parser.feed(chunk)], faults


def framed(body):
    return b"\0" + cobs.encode(body + struct.pack("<I", zlib.crc32(body))) + b"\0"


@pytest.mark.parametrize(
    ("data", "encoded"),
    [("00", "0101"), ("0000", "010101"), ("11220033", "0311220233"), ("11000000", "0211010101"), ("", "01")],
)
def test_cobs_by_hand(data, encoded):
    assert cobs.encode(bytes.fromhex(data)).hex() == encoded
    assert cobs.decode(bytes.fromhex(encoded)).hex() == data


def test_a_full_last_block_is_read_with_or_without_an_empty_one_after_it():
    assert cobs.decode(b"\xff" + b"a" * 254) == cobs.decode(b"\xff" + b"a" * 254 + b"\x01") == b"a" * 254


@given(RUNS)
def test_cobs_round_trip(runs):
    data = b"".join(bytes([byte]) * length for byte, length in runs)
    encoded = cobs.encode(data)
    assert 0 not in encoded
    assert cobs.decode(encoded) == naive_decode(encoded) == data


@given(RUNS.filter(bool))
def test_cobs_decodes_anything_as_the_naive_way_does(runs):
    encoded = b"".join(bytes([byte or 3]) * length for byte, length in runs)
    assert cobs.decode(encoded) == naive_decode(encoded)


@given(st.sampled_from(["u2", "u4", "f4"]), st.integers(1, 3000), st.integers(1, 5000), st.integers(0, 16))
def test_frames_survive_any_chunking(dtype, channels, size, bits):
    sent = np.random.default_rng(channels).integers(0, 1 << bits, (3, channels)).astype(dtype)
    readings, faults = parse(b"".join(encode(row, n, 2500, 999) for n, row in enumerate(sent)), size)
    assert np.array_equal([reading.values for reading in readings], sent)
    assert readings[2].details == {"frame": 2, "exposure_s": 0.0025}
    assert (readings[0].level, readings[0].values.dtype, faults) == (999, dtype, {})


def spoil(frame, generator):
    at, noise = generator.integers(1, len(frame) - 2), generator.bytes(generator.integers(1, 600))
    return [
        frame[:at] + bytes([frame[at] ^ 1 << generator.integers(8)]) + frame[at + 1 :],
        frame[:at] + frame[at + 1 :],
        frame[: at + 1] + noise + frame[at + 1 :],
        frame[: at + 1],
        frame[at + 1 :],
    ][generator.integers(5)]


@given(st.sets(st.integers(1, 38)), st.integers(0, 10**6))
def test_no_spoilt_frame_passes_every_good_one_does_and_each_loss_is_counted(spoilt, seed):
    generator = np.random.default_rng(seed)
    frames = [encode(row, n) for n, row in enumerate(SPECTRA)]
    readings, faults = parse(
        b"".join(spoil(f, generator) if n in spoilt else f for n, f in enumerate(frames))
    )
    good = [n for n in range(40) if n not in spoilt]
    assert [reading.details["frame"] for reading in readings] == good
    assert np.array_equal([reading.values for reading in readings], SPECTRA[good])
    # About one burst of noise in 400 happens to open as a frame does, and is counted as one more.
    assert faults["damaged"] + faults["missed"] - len(spoilt) in (0, 1)


@given(st.binary(max_size=2000))
def test_noise_between_frames_costs_none(noise):
    readings, faults = parse(encode(SPECTRA[0], 0) + noise + encode(SPECTRA[1], 1))
    assert len(readings) == 2
    assert bool(faults) == any(noise)


def test_gaps_repeats_restarts_and_the_wrap_of_the_sequence():
    numbers = [2**32 - 2, 2**32 - 1, 0, 4, 4, 5, 0, 1]
    readings, faults = parse(b"".join(encode(SPECTRA[0], number) for number in numbers))
    assert len(readings) == 7
    assert faults == {"missed": 3, "repeated": 1, "restarted": 1}


def test_a_stream_without_delimiters_takes_bounded_memory():
    parser = FrameParser(faults := Counter())
    tracemalloc.start()
    for _ in range(5000):
        parser.feed(b"x" * 4095)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
    assert len(parser.feed(encode(SPECTRA[0], 0))) == 1
    assert faults == {"damaged": 1}


@pytest.mark.parametrize(
    ("header", "message"), [((2, 1, 2), "version 2"), ((1, 9, 2), "sample type 9"), ((1, 1, 3), "3 channels")]
)
def test_a_sound_frame_that_breaks_the_protocol_is_explained(header, message):
    with pytest.raises(InputError, match=message):
        parse(framed(struct.pack("<BBHIII", *header, 0, 0, 0) + b"abcd"))


def test_damage_over_a_pty(board):
    frames = [encode(row, n) for n, row in enumerate(SPECTRA)]
    stream = frames[0][77:] + b"".join(frame[:-9] if n % 3 == 2 else frame for n, frame in enumerate(frames))
    with opened(f"frames:{board.name}") as link:
        threading.Thread(target=board.send, args=[stream]).start()
        assert np.array_equal(values(link, 27), SPECTRA[np.arange(40) % 3 != 2])
        assert link.source.faults == {"damaged": 14}


def test_silence_and_unplugging_show_and_reading_resumes(tmp_path):
    board = Terminal(tmp_path / "port")
    with opened(f"frames:{board.name}?timeout=200ms") as link:
        board.send(encode(SPECTRA[0], 0) + encode(SPECTRA[1], 1)[:200])
        read(link)
        nothing_until(link, lambda: link.failure)
        assert link.failure.status == "silent"
        board.close()
        nothing_until(link, lambda: "there is no port" in link.failure.reason)
        board = Terminal(tmp_path / "port")
        nothing_until(link, lambda: link.is_open)
        board.send(encode(SPECTRA[2], 0))
        assert np.array_equal(values(link), SPECTRA[2:3])
    board.close()


def test_discard_drops_the_backlog_and_the_exposure_under_way(board):
    with opened(f"frames:{board.name}") as link:
        board.send(encode(SPECTRA[0], 0) + encode(SPECTRA[1], 1))
        link.discard()
        board.send(encode(SPECTRA[2], 2) + encode(SPECTRA[3], 3))
        assert read(link)[0].details["frame"] == 3
        assert not link.source.faults


def test_a_port_has_one_reader_and_a_file_is_no_port(board):
    with opened(f"frames:{board.name}"), pytest.raises(OSError, match="in use by another program"):
        source_from_url(f"frames:{board.name}").open()
    with pytest.raises(InputError, match="replay:FILE"):
        source_from_url(f"frames:{__file__}").open()


def test_the_manuals_example_is_what_its_table_says():
    manual = (Path(__file__).parents[2] / "docs" / "instruments.md").read_text(encoding="utf-8")
    printed = bytes.fromhex(re.search(r"^00( [0-9A-F]{2})+$", manual, re.MULTILINE)[0])
    body = struct.pack("<BBHIII3H", 1, 1, 3, 7, 10000, 970, 1, 2, 1000)
    assert naive_decode(printed[1:-1]) == body + struct.pack("<I", zlib.crc32(body))
    assert encode(np.array([1, 2, 1000], "u2"), 7, 10000, 970) == printed
