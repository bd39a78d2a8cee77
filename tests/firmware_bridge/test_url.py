from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError
from spectredge.live.options import Options
from spectredge_bridge import source_from_url
from tests.firmware_bridge.rig import counts, opened, read, table, values

NAMES = [
    "axis",
    "origin",
    "unit",
    "range",
    "saturation",
    "average",
    "timeout",
    "baud",
    "exposure",
    "channels",
]
OWN_SOURCE = """
import numpy as np
from spectredge.live.source import Reading, Source

class Ramp(Source):
    def __init__(self, top="1"):
        super().__init__()
        self.top = float(top)

    def read(self, wait):
        return Reading(np.linspace(0, self.top, 3))

class Forgetful(Ramp):
    def __init__(self):
        pass
"""


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("/dev/ttyUSB0", "names no source; the sources are lines:PORT"),
        ("frames:", "write frames:PORT"),
        ("lines:PORT?buad=9600", "no option 'buad'; its options are .*baud"),
        ("lines:PORT?baud=fast", "whole number"),
        ("lines:PORT?baud=9600&baud=300", "twice"),
        ("lines:PORT?rate=2", "need request"),
        ("lines:PORT?axis=340", "two or more coefficients"),
        ("lines:PORT?axis=340,1.8x", "numbers with commas"),
        ("lines:PORT?origin=1", "polynomial"),
        ("lines:PORT?as=absorbance", "needs a reference"),
        ("lines:PORT?dark=absent.csv", "record --take dark"),
        ("lines:PORT?timeout=0", "a time above 0"),
        ("frames:PORT?exposure=1", "no option 'exposure'"),
        ("amptek:PORT?exposure=150ms", "steps of 0.1 s"),
        ("amptek:PORT?channels=1000", "one of 256"),
        ("amptek://127.0.0.1:port", "no address"),
        ("amptek://dev/ttyUSB0", "no address"),
        ("python:ramp.py", "names no class"),
    ],
)
def test_a_mistake_is_named(url, message):
    with pytest.raises(InputError, match=message):
        source_from_url(url)


@given(
    st.sampled_from(["lines", "frames", "amptek"]),
    st.dictionaries(
        st.sampled_from(NAMES), st.from_regex(r"[-+.,e0-9]{0,8}|inf|nan|1e999|2ms", fullmatch=True)
    ),
)
def test_any_query_gives_a_source_or_a_message(kind, options):
    with suppress(InputError, FileNotFoundError):
        source = source_from_url(
            f"{kind}:PORT?" + "&".join(f"{name}={text}" for name, text in options.items())
        )
        assert source.timeout is None or source.timeout > 0


@pytest.mark.parametrize(
    ("text", "seconds"), [("2", 2), ("20ms", 0.02), ("500 us", 5e-4), ("2MIN", 120), ("1d", 86400)]
)
def test_times(text, seconds):
    assert Options("lines", f"exposure={text}").seconds("exposure") == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("query", "message"),
    [("axis=0,1,-0.1", "does not rise or fall steadily"), ("range=1,2", "leaves no spectrum")],
)
def test_an_axis_or_range_that_makes_no_sense(query, message, tmp_path):
    with pytest.raises(InputError, match=message):
        source_from_url(f"replay:{table(tmp_path / 'a.csv', counts())}?{query}")


def test_replay_ends_or_loops_and_remembers_saturation(tmp_path):
    path = table(tmp_path / "two words.csv", counts(2), status=["ok", "saturated"])
    with opened(f"replay:{path}") as link:
        assert [(reading.id, reading.saturated) for reading in read(link, 2)] == [("s0", False), ("s1", True)]
        with pytest.raises(EOFError):
            link.read()
    with opened(f"replay://{tmp_path}/two%20words.csv?loop&rate=200") as link:
        assert np.array_equal(values(link, 4), np.tile(counts(2), (2, 1)))


def test_a_class_of_ones_own_takes_its_options_and_the_common_ones(tmp_path):
    (path := tmp_path / "ramp.py").write_text(OWN_SOURCE)
    with opened(f"python:{path}:Ramp?top=10&axis=5,1&saturation=9") as link:
        (reading,) = read(link)
    assert (reading.values.tolist(), reading.axis.tolist(), reading.saturated) == (
        [0, 5, 10],
        [5, 6, 7],
        True,
    )
    for rest, message in [("Ramp?tip=1", "'tip'"), ("Absent", "no class Absent"), ("Forgetful", "super")]:
        with pytest.raises(InputError, match=message):
            source_from_url(f"python:{path}:{rest}")
