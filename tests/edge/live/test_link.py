from types import SimpleNamespace

import pytest

from spectredge import InputError
from spectredge.live import link as link_module
from spectredge.live.link import Link
from spectredge.live.source import Reading, Source
from tests.plant import SPECTRA, Instrument


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only while something sleeps."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(link_module, "time", clock)
    return clock


class Board(Source):
    """Sends a spectrum every `every` seconds, and starts over when its port is opened, as an Arduino does."""

    def __init__(self, clock, every):
        super().__init__()
        self.clock, self.every, self.openings = clock, every, []

    def open(self):
        self.openings.append(self.clock.now)
        self.last = self.clock.now

    def read(self, wait):
        self.clock.sleep(wait)
        if self.clock.now - self.last < self.every - 1e-6:
            return None
        self.last = self.clock.now
        return Reading(SPECTRA[0])


def read_spectra(link, count):
    for _ in range(100_000):
        count -= link.read() is not None
        if not count:
            return
    raise AssertionError("the spectra never came")


def test_silence_is_failure_after_three_periods_but_the_port_is_left_open_for_ten_seconds_more(clock):
    link = Link(board := Board(clock, every=2))
    read_spectra(link, 5)
    board.every, fell_silent = 1e9, clock.now
    while not link.failure:
        link.read()
    assert (link.failure.status, clock.now - fell_silent) == ("silent", pytest.approx(6, abs=0.11))
    while len(board.openings) == 1:
        link.read()
    assert board.openings[1] - fell_silent >= 16
    board.every = 2
    read_spectra(link, 1)
    assert link.failure is None
    assert link.timeout == pytest.approx(6), "the outage was taken for a period"


def test_the_period_of_a_slow_board_that_resets_on_opening_is_learnt(clock):
    link = Link(Board(clock, every=120))
    read_spectra(link, 4)
    assert link.timeout == pytest.approx(360)


def test_a_users_mistake_is_fatal_only_until_the_first_spectrum():
    link = Link(instrument := Instrument())
    instrument.send(InputError("wrong baud"), SPECTRA[0], InputError("wrong baud"))
    with pytest.raises(InputError):
        read_spectra(link, 1)
    read_spectra(link, 1)
    assert link.read() is None
    assert link.failure.status == "link_lost"
