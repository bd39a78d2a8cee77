import logging

import numpy as np
import pytest

from spectredge import InputError, read_spectra
from spectredge_bridge import source_from_url
from spectredge_bridge.conditioning.saturation import looks_clipped
from spectredge_bridge.recording.recorder import take_standard
from spectredge_bridge.wire.frames import encode
from tests.firmware_bridge.rig import counts, nothing_for, opened, read, table, values

DARK, WHITE = np.linspace(90, 110, 20), np.linspace(1100, 3000, 20)
SHARE = np.linspace(0.01, 1, 20)
SAMPLE = DARK + SHARE * (WHITE - DARK)
BOTH = "dark=dark.csv&reference=white.csv"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(tmp_path / "dark.csv", [DARK - 5, DARK + 5])
    table(tmp_path / "white.csv", WHITE)
    table(tmp_path / "sample.csv", SAMPLE)


def first(query, file="sample.csv"):
    with opened(f"replay:{file}?{query}") as link:
        return read(link)[0]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", SAMPLE),
        ("dark=dark.csv", SAMPLE - DARK),
        (BOTH, -np.log10(SHARE)),
        (f"{BOTH}&as=reflectance", SHARE),
        ("reference=white.csv&as=Transmittance", SAMPLE / WHITE),
        (f"{BOTH}&as=reflectance&range=410,404", SHARE[2:6]),
    ],
)
def test_quantities(query, expected):
    assert first(query).values == pytest.approx(expected, abs=1e-9)


def test_what_has_no_logarithm_gets_no_value_and_the_user_a_range(caplog):
    table("white.csv", np.r_[DARK[:2], WHITE[2:]])
    table("sample.csv", np.r_[SAMPLE[:-1], 0])
    with caplog.at_level(logging.WARNING):
        assert np.flatnonzero(np.isnan(first(BOTH).values)).tolist() == [0, 1, 19]
    assert "range=404,438" in caplog.text


def test_unsigned_counts_below_the_dark_do_not_wrap(board):
    with opened(f"frames:{board.name}?dark=dark.csv") as link:
        board.send(encode(np.arange(20, dtype="u2"), 0))
        assert values(link)[0] == pytest.approx(np.arange(20) - DARK)


def test_saturation_is_judged_before_correcting_and_averaging():
    table("sample.csv", [np.minimum(SAMPLE, 1500), SAMPLE / 3, SAMPLE / 3, SAMPLE / 4])
    for level in ("", "&saturation=1500"):
        with opened(f"replay:sample.csv?{BOTH}&average=2{level}") as link:
            assert [reading.saturated for reading in read(link, 2)] == [True, False]
    assert not first(f"{BOTH}&saturation=inf").saturated


@pytest.mark.parametrize("height", [0, 30, 300, 800, 30000])
def test_noisy_peaks_that_are_not_clipped_hardly_ever_look_it(height):
    peak = 100 + height * np.exp(-0.5 * ((np.arange(288) - 140) / 40) ** 2)
    spectra = np.round(peak + np.random.default_rng(0).normal(0, 2, (2000, 288)))
    assert sum(map(looks_clipped, spectra)) <= 1


def test_a_narrow_line_at_the_converters_limit_looks_clipped():
    assert looks_clipped(np.array([100, 4095, 4095, 100], "u2"))
    assert looks_clipped(np.full(9, 1023))
    assert not looks_clipped(np.array([1010, 1023, 1023, 1015]))


def test_an_average_never_mixes_exposures_or_overflows(board):
    with opened(f"frames:{board.name}?average=2") as link:
        for number, (count, exposure) in enumerate([(7, 10), (60000, 20), (60001, 20)]):
            board.send(encode(np.full(5, count, "u2"), number, exposure))
        (reading,) = read(link)
    assert reading.values.tolist() == [60000.5] * 5
    assert reading.details["averaged"] == 2


def test_a_long_average_is_not_taken_for_silence(board):
    with opened(f"frames:{board.name}?average=1000") as link:
        for number in range(3):
            board.send(encode(SAMPLE, number))
            nothing_for(link, 0.05)
        assert link.timeout > 100


def test_a_polynomial_is_not_stretched_over_another_channel_count(board):
    with opened(f"frames:{board.name}?axis=400,2") as link:
        board.send(encode(SAMPLE, 0) + encode(SAMPLE[:10], 1))
        read(link)
        nothing_for(link, 0.1)
        assert "for 20 channels but the instrument sends 10" in link.failure.reason


def test_an_axis_from_a_file():
    table("axis.csv", SAMPLE, axis=WHITE, unit="cm-1")
    reading = first("axis=axis.csv")
    assert (reading.axis, reading.unit) == (pytest.approx(WHITE), "cm-1")


def test_a_standard_is_the_raw_mean_and_says_what_it_is():
    table("raw.csv", raw := counts(12, 20))
    take_standard("replay:raw.csv?dark=new.csv&reference=white.csv", "dark")
    stored = read_spectra("new.csv")
    assert stored.values[0] == pytest.approx(raw[:10].mean(axis=0))
    assert [stored.text(name) for name in ("standard", "standard_format")] == [["dark"], ["1"]]
    assert first("dark=new.csv&max_age=1h").values == pytest.approx(SAMPLE - stored.values[0])
    with pytest.raises(InputError, match="taken as the dark"):
        first("reference=new.csv")


def test_a_clipped_reference_leaves_the_old_one_in_place(tmp_path):
    take_standard("replay:white.csv?reference=new.csv", "reference", count=1)
    before = (tmp_path / "new.csv").read_bytes()
    table("clipped.csv", np.minimum(WHITE, 2000))
    with pytest.raises(InputError, match="saturated"):
        take_standard("replay:clipped.csv?reference=new.csv", "reference", count=1)
    assert (tmp_path / "new.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("query", "name", "message"),
    [
        ("", None, "say where"),
        ("loop", "sample.csv", "also an input"),
        ("loop&reference=white.csv", "white.csv", "also an input"),
        ("loop", "white.csv", "holds other spectra"),
        ("", "new.csv", "ended before 10"),
    ],
)
def test_a_standard_that_cannot_be_taken(query, name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        take_standard(f"replay:sample.csv?{query}", "dark", name and tmp_path / name)


def test_an_old_reference_asks_for_maintenance_but_is_used():
    table("white.csv", WHITE, time=["2020-01-01T00:00:00+00:00"])
    with opened(f"replay:sample.csv?{BOTH}&max_age=30d") as link:
        read(link)
        assert "reference spectrum white.csv is older" in link.source.maintenance


@pytest.mark.parametrize(
    ("dark", "message"),
    [
        ({"rows": DARK[:10]}, "has 10 channels but the instrument now has 20"),
        ({"rows": DARK, "axis": WHITE}, "has an axis from 1100 to 3000"),
        ({"rows": DARK, "standard_format": ["2"]}, "format 2"),
        ({"rows": [DARK, DARK], "exposure_s": ["1", "2"]}, "differ in exposure"),
        ({"rows": 2 * WHITE}, "nowhere above the dark"),
    ],
)
def test_a_dark_that_does_not_fit_is_refused(dark, message):
    table("dark.csv", **dark)
    with pytest.raises(InputError, match=message):
        source_from_url(f"replay:sample.csv?{BOTH}")
