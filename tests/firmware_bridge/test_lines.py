import time
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge_bridge.drivers import lines as driver
from spectredge_bridge.wire.lines import LineParser, encode
from tests.firmware_bridge.rig import counts, nothing_for, opened, read, repeating, values

SPECTRA = counts(4, 288)


def parse(stream, size=4095, mid_stream=False, **settings):
    parser = LineParser(faults := Counter(), **settings)
    parser.restart(mid_stream)
    chunks = (stream[start : start + size] for start in range(0, len(stream), size))
    return [reading.values.tolist() for chunk in chunks for reading in parser.feed(chunk)], faults


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=60),
    st.sampled_from([",", ", ", ";", "\t", " ", ",\t"]),
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 200),
)
def test_any_style_and_chunking_gives_the_same_numbers(numbers, separator, trailing, end, size):
    line = separator.join(map(repr, numbers)) + separator * trailing + end
    assert parse(3 * line.encode(), size) == ([numbers] * 3, {})


@given(st.binary(max_size=600))
def test_noise_never_costs_more_than_its_line(noise):
    good = encode(SPECTRA[0])
    assert parse(good + noise + b"\n" + good, channels=288)[0] == [SPECTRA[0].tolist()] * 2


@pytest.mark.parametrize("line", [b"[1.5, 2, 3]", b"1,5;2;3;", b"  1.5   2 3 ", b"<+1.5,2e0,3>"])
def test_brackets_decimal_commas_and_padding(line):
    assert parse(line + b"\n", channels=3) == ([[1.5, 2, 3]], {})


@pytest.mark.parametrize(
    "line",
    [
        b"1,2,3",
        b"1,2,3,4,5",
        b"1,,3,4",
        b"1,2,3,nan",
        b"1,2,3,4_0",
        b"1,2\xff,3,4",
        b"1,5\t2,5\t3,5",
        b"1,2,3,4x",
    ],
)
def test_a_damaged_line_is_counted_and_the_next_is_read(line):
    assert parse(line + b"\n5,6,7,8\n", channels=4) == ([[5, 6, 7, 8]], {"damaged": 1})


def test_comments_and_greetings_are_no_damage():
    assert parse(b"C12880MA ready, v1.2\n### overflow 1,2,3\n\n1,2,3\n", channels=3) == ([[1, 2, 3]], {})


def test_a_line_joined_inside_its_first_number_is_dropped():
    assert parse(b"23,456,789\n123,456,789\n", mid_stream=True, channels=3) == ([[123, 456, 789]], {})


def test_a_short_first_line_does_not_set_the_count():
    assert parse(b"1,2\n1,2,3\n4,5,6\n7,8\n") == ([[1, 2, 3], [4, 5, 6]], {"damaged": 2})


def test_prefix():
    assert parse(b"TEMP:21\nDATA:1,2,3\nDATA: 4,5,6\n", prefix="DATA:") == ([[1, 2, 3], [4, 5, 6]], {})


def test_the_c12880ma_sketch_with_a_real_units_polynomial(board):
    polynomial = "312.0790493,2.681652834,-8.061777879e-4,-1.052906745e-5,1.925845957e-8,-7.465510101e-12"
    spectra = SPECTRA.copy()
    spectra[1, 100] = 985
    with opened(f"lines:{board.name}?axis={polynomial}&origin=1&unit=nm&saturation=970") as link:
        board.send("".join("".join(f"{count}," for count in row) + "\n" for row in spectra[:3]).encode())
        readings = read(link, 3)
    assert np.array_equal([reading.values for reading in readings], spectra[:3])
    assert [reading.saturated for reading in readings] == [False, True, False]
    assert readings[0].axis[[0, -1]] == pytest.approx([314.760, 883.711], abs=5e-4)
    assert readings[0].axis is readings[2].axis is link.source.axis


@pytest.fixture
def microspec(board):
    """Answers SPEC.READ? with the number of that request, but is still starting when the first comes."""
    heard = []

    def serve():
        try:
            for command in board.receive(0.02).decode().splitlines():
                heard.append(command)
                if command == "SPEC.READ?" and (asked := heard.count(command)) > 1:
                    board.send(encode(np.full(5, asked)))
        except OSError:
            time.sleep(0.01)

    with repeating(serve):
        yield heard


def test_a_request_that_was_missed_is_sent_again_with_its_set_up(board, microspec, monkeypatch):
    monkeypatch.setattr(driver, "_FIRST_PATIENCE_S", 0.5)
    with opened(f"lines:{board.name}?setup=SPEC.INTEG%200.01&request=SPEC.READ?") as link:
        assert values(link, 3)[:, 0].tolist() == [2, 3, 4]
    assert microspec[:8] == ["SPEC.INTEG 0.01", "SPEC.READ?"] * 4


def test_requests_keep_to_the_rate(board, microspec):
    microspec.append("SPEC.READ?")
    with opened(f"lines:{board.name}?request=SPEC.READ?&rate=0.01") as link:
        read(link, 2)  # the second is asked for at once, to confirm the count of channels
        nothing_for(link, 0.3)
        assert link.timeout == 300
