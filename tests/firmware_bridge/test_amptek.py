import select
import socket
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError
from spectredge_bridge import source_from_url
from spectredge_bridge.drivers.amptek import dialogue
from spectredge_bridge.emulators.amptek import Device
from spectredge_bridge.emulators.terminal import Terminal
from spectredge_bridge.wire import amptek as wire
from spectredge_bridge.wire.amptek import Packet, Request, Status, find_packet
from tests.firmware_bridge.fake_usb import Dp5
from tests.firmware_bridge.rig import counts, nothing_until, opened, read, repeating, values

SPECTRA = counts(6, 512) ** 2
QUICK = "exposure=0.1"
# Decoded by Amptek's C++ classes as the values in test_status.
STATUS = bytes.fromhex(
    "F5FA8001004040E20100A0860100000000002D7B000000000000D4300000697139300000FEFC089DFB2A000780"
    + "00" * 25
    + "F3CC"
)


@pytest.mark.parametrize(
    ("packet", "literal"),
    [
        (Packet(Request.STATUS), "F5 FA 01 01 00 00 FE 0F"),
        (Packet(Request.SPECTRUM_AND_STATUS), "F5 FA 02 03 00 00 FE 0C"),
        (Packet(Request.CLEAR), "F5 FA F0 01 00 00 FD 20"),
        (Packet(Request.ENABLE), "F5 FA F0 02 00 00 FD 1F"),
        (Packet(Request.DISABLE), "F5 FA F0 03 00 00 FD 1E"),
        (Packet(0xFF00), "F5 FA FF 00 00 00 FD 12"),
        (Packet(0xFF0C), "F5 FA FF 0C 00 00 FD 06"),
        (Packet(0xFF04), "F5 FA FF 04 00 00 FD 0E"),
        (
            Packet(Request.CONFIGURE_UNSAVED, b"MCAC=1024;"),
            "F5 FA 20 04 00 0A 4D 43 41 43 3D 31 30 32 34 3B FB 90",
        ),
        (Packet(Request.CONFIGURE_UNSAVED, b"PRET=10;"), "F5 FA 20 04 00 08 50 52 45 54 3D 31 30 3B FB D1"),
    ],
)
def test_the_vendors_packets(packet, literal):
    assert packet.encode() == bytes.fromhex(literal)
    assert find_packet(bytes.fromhex(literal)) == packet


def test_status():
    status = Status.decode(find_packet(STATUS).payload)
    assert status == Status(123456, 100000, 12.345, 0, 12.5, (6, 9), 12345, -130.0, 220.5, -5, counting=True)
    assert status.dead_time == pytest.approx(0.19, abs=1e-4)
    assert Status.decode(status.encode()) == status
    assert Status().dead_time == 0


def test_channels_are_three_bytes_little_endian_and_sizes_follow_the_guide():
    assert wire.decode_spectrum(bytes.fromhex("010203FFFFFF") + bytes(64))[0].tolist() == [0x030201, 16777215]
    assert [(wire.spectrum_kind(n), wire.spectrum_size(n)) for n in (256, 8192)] == [
        (0x8102, 832),
        (0x810C, 24640),
    ]


@given(st.binary(max_size=300), st.sampled_from(wire.CHANNELS), st.integers(0, 1000))
def test_a_spectrum_is_found_after_any_noise(noise, channels, seed):
    sent = np.random.default_rng(seed).integers(0, 1 << 24, channels)
    packet = find_packet(noise + wire.SYNC + wire.encode_spectrum(sent, Status()).encode())
    assert np.array_equal(wire.decode_spectrum(packet.payload)[0], sent)


@given(st.integers(0, 1607), st.integers(1, 255))
def test_a_changed_lost_or_last_byte_is_never_accepted(at, change):
    sent = wire.encode_spectrum(SPECTRA[0], Status()).encode()
    assert find_packet(sent[:at] + bytes([sent[at] ^ change]) + sent[at + 1 :]) is None
    assert find_packet(sent[:at] + sent[at + 1 :]) is None
    assert find_packet(sent[:at]) is None


@given(st.binary(min_size=64, max_size=64))
def test_any_status_block_decodes(block):
    assert 0 <= Status.decode(block).dead_time <= 1


class Tapped(Device):
    """Notes each request, and spoils the next answers of a kind with the functions in `spoilers[kind]`."""

    def __init__(self, spectra=SPECTRA, status=None, **settings):
        super().__init__(spectra, **settings)
        self.requests, self.spoilers, self._changes = [], {}, status or {}

    def _status(self):
        return replace(super()._status(), **self._changes)

    def reply(self, received):
        self.requests.append(request := find_packet(received))
        answer = self.answer(request).encode()
        return self.spoilers[request.kind].pop(0)(answer) if self.spoilers.get(request.kind) else answer


@contextmanager
def on_serial(device, link=None):
    def serve():
        try:
            if received := terminal.receive(0.02):
                terminal.send(device.reply(received))
        except OSError:
            time.sleep(0.01)

    with closing(Terminal(link)) as terminal, repeating(serve):
        yield f"amptek:{terminal.name}"


@contextmanager
def on_udp(device):
    device.hosts = set()

    def serve():
        if select.select([server], [], [], 0.02)[0]:
            received, host = server.recvfrom(1024)
            device.hosts.add(host)
            answer = device.reply(received)
            for start in range(0, len(answer), 520):
                server.sendto(answer[start : start + 520], host)

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        with repeating(serve):
            yield f"amptek://127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.parametrize("serving", [on_serial, on_udp])
def test_timed_runs_touch_neither_high_voltage_nor_cooling_nor_flash(serving):
    device = Tapped()
    with serving(device) as url, opened(f"{url}?{QUICK}&channels=512&axis=0.1,0.02&unit=keV") as link:
        readings = read(link, 3)
    assert np.array_equal([reading.values for reading in readings], SPECTRA[:3])
    assert (readings[0].axis[-1], readings[0].unit) == (pytest.approx(10.32), "keV")
    assert readings[1].details["slow_counts"] == SPECTRA[1].sum()
    assert {request.kind for request in device.requests} == {0x0101, 0x0203, 0x2004, 0xF001, 0xF002, 0xF003}
    assert {request.payload for request in device.requests} == {b"", b"MCAC=512;PRET=0.1;PRER=OFF;PREC=OFF;"}


def swap_datagrams(answer):
    return answer[:520] + answer[1040:1500] + answer[520:1040] + answer[1500:]


SPOILERS = {
    "flipped": lambda answer: answer[:50] + bytes([answer[50] ^ 4]) + answer[51:],
    "dropped": lambda answer: answer[:50] + answer[51:],
    "half": lambda answer: answer[: len(answer) // 2],
    "inserted": lambda answer: answer[:50] + b"\xf5\xfa\0" + answer[50:],
    "swapped": swap_datagrams,
    "request spoilt": lambda _: Packet(0xFF04).encode(),
    "another answer": lambda _: STATUS,
}


@pytest.mark.parametrize("serving", [on_serial, on_udp])
def test_each_damaged_answer_is_counted_and_no_spectrum_is_lost_or_wrong(serving):
    device = Tapped()
    with serving(device) as url, opened(f"{url}?{QUICK}") as link:
        for row, (name, spoiler) in enumerate(SPOILERS.items()):
            device.spoilers[Request.SPECTRUM_AND_STATUS] = [spoiler]
            assert np.array_equal(values(link)[0], SPECTRA[row % 6]), name
            assert link.source.faults["damaged"] == row + 1, name


def test_the_checksum_alone_would_pass_swapped_datagrams():
    assert find_packet(swap_datagrams(wire.encode_spectrum(SPECTRA[0], Status()).encode()))


def test_a_reboot_in_mid_run_gives_no_short_spectrum_and_the_preset_is_set_again():
    device = Tapped()
    with on_udp(device) as url, opened(f"{url}?{QUICK}") as link:
        read(link)
        device.spoilers[Request.ENABLE] = [lambda answer: device.reboot() or answer]
        assert np.array_equal(values(link, 2), SPECTRA[1:3])
    assert link.source.faults == {"interrupted": 1}


def test_a_run_that_another_host_stops_is_taken_again():
    device = Tapped()
    device.spoilers[Request.ENABLE] = [lambda _: device.answer(Packet(Request.DISABLE)).encode()]
    with on_udp(device) as url, opened(f"{url}?exposure=0.5") as link:
        assert np.array_equal(values(link), SPECTRA[:1])
    assert link.source.faults == {"interrupted": 1}


def test_a_silent_network_device_is_asked_again_from_the_same_port(monkeypatch):
    monkeypatch.setattr(dialogue, "ANSWER_S", 0.3)
    device = Tapped()
    with on_udp(device) as url, opened(f"{url}?{QUICK}") as link:
        read(link)
        device.spoilers[Request.STATUS] = [lambda _: b""] * 2
        nothing_until(link, lambda: not link.is_open)
        assert "does not answer" in link.failure.reason
        assert values(link)[0].tolist() in SPECTRA.tolist()
    assert len(device.hosts) == 1


def test_unplugging_the_serial_port(tmp_path):
    with on_serial(Tapped(), tmp_path / "port") as url:
        link = (reading := opened(f"{url}?{QUICK}")).__enter__()
        read(link)
    nothing_until(link, lambda: link.failure)
    with on_serial(Tapped(serial=2), tmp_path / "port"):
        nothing_until(link, lambda: "2 has taken the place of 1" in link.failure.reason)
    with on_serial(Tapped(), tmp_path / "port"):
        assert np.array_equal(values(link), SPECTRA[:1])
    reading.__exit__(None, None, None)


def test_usb_with_unplugging(usb_bus):
    with pytest.raises(OSError, match="no Amptek device"):
        source_from_url("amptek:usb").open()
    usb_bus.append(Dp5(Device(spectra := counts(2, 8192))))
    with opened(f"amptek:usb?{QUICK}") as link:
        assert np.array_equal(values(link, 2), spectra)
        usb_bus.clear()
        nothing_until(link, lambda: link.failure)
        usb_bus.append(Dp5(Device(spectra)))
        assert np.array_equal(values(link), spectra[:1])


def test_an_mca8000d_counts_live_time_and_a_full_channel_is_saturation():
    device = Tapped(np.r_[wire.FULL_CHANNEL, np.zeros(255)][None], kind=wire.MCA8000D, status={"real_s": 0.4})
    with on_udp(device) as url, opened(f"{url}?{QUICK}") as link:
        (reading,) = read(link)
    assert (reading.details["live_time_s"], reading.details["dead_time_percent"]) == (0.1, 75)
    assert reading.saturated
    assert reading.caution == "the dead time is above 50%"


@pytest.mark.parametrize(
    ("status", "query", "message"),
    [
        ({"firmware": (6, 7)}, "", r"firmware 6\.07"),
        ({}, "channels=1024", "refuses MCAC=1024;: bad parameter"),
    ],
)
def test_what_no_retry_can_mend_is_explained(status, query, message):
    with (
        on_udp(Tapped(status=status)) as url,
        opened(f"{url}?{query}") as link,
        pytest.raises(InputError, match=message),
    ):
        read(link)
