import gc
import socket
import time

import numpy as np
import pytest

from spectredge import InputError
from spectredge_bridge import source_from_url
from spectredge_bridge.recording.recorder import take_standard
from tests.firmware_bridge.fake_usb import Flame
from tests.firmware_bridge.rig import nothing_for, nothing_until, opened, read, values


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """seabreeze's multicast query is stubbed, and the bridge must not even reach the stub."""
    attempts = []
    monkeypatch.setattr(
        "seabreeze.pyseabreeze.transport.IPv4Transport.list_devices",
        lambda **_: attempts.append("multicast") or [],
    )
    monkeypatch.setattr(socket, "socket", lambda *_, **__: attempts.append("socket"))
    yield
    assert not attempts


@pytest.fixture
def flame(usb_bus):
    usb_bus.append(Flame())
    return usb_bus[0]


def test_the_first_spectrum_has_the_asked_exposure_and_the_units_axis(flame):
    with opened("ocean:?exposure=20ms") as link:
        assert link.source.axis == pytest.approx(np.polyval(Flame.WAVELENGTHS[::-1], np.arange(2048)))
        (reading,) = read(link)
    assert np.array_equal(reading.values, flame.counts(20000))
    assert (reading.unit, reading.saturated) == ("nm", False)
    assert reading.details == {"exposure_s": 0.02, "serial": "FLMS01234"}
    # Initialise, set the exposure, read the EEPROM, a spectrum, a register and the status: nothing is stored.
    assert {command[0] for command in flame.written} == {0x01, 0x02, 0x05, 0x09, 0x6B, 0xFE}


@pytest.mark.parametrize(("electric_dark", "nonlinearity"), [(1, 0), (0, 1), (1, 1)])
def test_corrections_equal_seabreezes_own_and_do_not_hide_clipping(flame, electric_dark, nonlinearity):
    from seabreeze.pyseabreeze.devices import SeaBreezeDevice
    from seabreeze.pyseabreeze.transport import USBTransport
    from seabreeze.spectrometers import Spectrometer

    with opened(f"ocean:?exposure=70ms&electric_dark={electric_dark}&nonlinearity={nonlinearity}") as link:
        (reading,) = read(link)
    spectrometer = Spectrometer(SeaBreezeDevice(next(USBTransport.list_devices())))
    assert reading.values == pytest.approx(spectrometer.intensities(electric_dark, nonlinearity), rel=1e-12)
    assert reading.values.max() < 0.98 * 65535
    assert reading.saturated


def test_clipping_outside_the_range_does_not_count(flame):
    with opened("ocean:?exposure=70ms&range=350,500") as link:
        assert not read(link)[0].saturated


def test_absorbance_from_a_dark_and_a_reference_taken_here(flame, tmp_path):
    url = f"ocean:?exposure=50ms&range=600,750&dark={tmp_path}/dark.csv&reference={tmp_path}/white.csv"
    lamp = flame.counts_per_ms
    take_standard(url, "reference")
    flame.counts_per_ms = 0 * lamp
    take_standard(url, "dark")
    flame.counts_per_ms = lamp / 10
    with opened(url) as link:
        assert values(link) == pytest.approx(1, abs=1e-3)
    with (
        opened(url.replace("50ms", "40ms")) as link,
        pytest.raises(InputError, match=r"0\.05 s but .* 0\.04 s"),
    ):
        read(link)


def test_one_of_two_is_chosen_by_serial_and_the_other_is_not_reset(flame, usb_bus):
    usb_bus.append(other := Flame("FLMS09999"))
    with pytest.raises(InputError, match="ocean:FLMS01234 or ocean:FLMS09999"):
        source_from_url("ocean:").open()
    with opened("ocean:flms09999?exposure=1ms") as link:
        assert read(link)[0].details["serial"] == "FLMS09999"
    gc.collect()
    assert (flame.resets, other.resets) == (0, 1)


def test_a_unit_in_use_or_absent_is_named(flame):
    with pytest.raises(OSError, match="no Ocean spectrometer QEP1 on USB; found FLMS01234"):
        source_from_url("ocean:QEP1").open()
    flame.is_busy = True
    with pytest.raises(OSError, match="in use by another program"):
        source_from_url("ocean:").open()


def test_an_exposure_out_of_range_is_refused(flame):
    with pytest.raises(InputError, match="FLAMES exposes from 1 ms"):
        source_from_url("ocean:?exposure=100us").open()


def test_after_unplugging_only_the_same_unit_is_read(flame, usb_bus):
    with opened("ocean:?exposure=5ms") as link:
        read(link)
        usb_bus[:] = [Flame("FLMS09999")]
        nothing_until(link, lambda: link.failure and "found FLMS09999" in link.failure.reason)
        usb_bus[:] = [Flame()]
        assert np.array_equal(values(link)[0], flame.counts(5000))


def test_a_short_transfer_is_never_a_spectrum(flame):
    with opened("ocean:?exposure=5ms") as link:
        read(link)
        flame.size = 1024
        nothing_until(link, lambda: not link.is_open)
        flame.size = 4097
        assert np.array_equal(values(link)[0], flame.counts(5000))


def test_a_long_exposure_holds_up_neither_reading_nor_closing(flame):
    flame.delay_s = 20
    with opened("ocean:?exposure=20s") as link:
        started = time.monotonic()
        nothing_for(link, 0.1)
    assert time.monotonic() - started < 10
