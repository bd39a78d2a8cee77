import math
import random
import socket
import struct
from datetime import datetime

import pytest

from spectredge import InputError, Status
from spectredge.outputs.registers import STATUS_CODES
from tests.plant import SPECTRA, Plant, eventually, mbpoll, registers


def test_mbpoll_reads_the_documented_map(tracking_model):
    with Plant(tracking_model, "modbus://:0") as plant:
        host, port, *_ = plant.outputs[0].address
        assert host == "127.0.0.1"
        assert registers(port, 0, 3) == [1, 1, 10], "before the first spectrum nothing is good"
        plant.instrument.faults["damaged"] = 70_000
        result = plant.measure(*SPECTRA[:3])
        assert registers(port, 0, 3) == registers(port, 0, 3, "3", unit=247) == [1, 0, 0]
        assert registers(port, 4, 1, "4:int") + registers(port, 14, 1, "4:int") == [3, 70_000]
        assert registers(port, 8, 1, "4:float") == [123.456]
        seconds, (milliseconds, targets) = registers(port, 10, 1, "4:int")[0], registers(port, 12, 2)
        made = datetime.fromisoformat(result["time"]).timestamp()
        assert (seconds + milliseconds / 1000, targets) == (pytest.approx(made, abs=0.002), 1)
        assert "".join(f"{int(word):04x}" for word in registers(port, 16, 3)) == tracking_model.id
        expected = [result[key] for key in ("fat", "fat_low", "fat_high", "fat_tracked")]
        assert registers(port, 20, 4, "4:float") == pytest.approx(expected, rel=1e-5)

        heartbeat, age = registers(port, 3), registers(port, 6, 1, "4:float")
        eventually(lambda: registers(port, 3) > heartbeat)
        assert registers(port, 6, 1, "4:float") > age

        plant.measure(OSError("unplugged"))
        assert registers(port, 1, 2) == [1, 8]
        assert all(map(math.isnan, registers(port, 20, 4, "4:float")))


def test_writes_and_reads_past_the_map_are_refused(model):
    with Plant(model, "modbus://:0") as plant:
        port = plant.outputs[0].address.port
        plant.measure(SPECTRA[0])
        for values in ([7], [7, 7]):
            assert "Illegal function" in mbpoll(port, "-r", 1, "-t", 4, *values).stderr
        assert "Illegal data address" in mbpoll(port, "-r", 26, "-c", 4).stderr
        assert registers(port, 1) == [0]


def test_no_request_or_noise_silences_it(model):
    listen_only = struct.pack(">3H2B2H", 1, 0, 6, 1, 8, 4, 0)
    with Plant(model, "modbus://:0") as plant:
        address = plant.outputs[0].address
        for request in (listen_only, b"GET / HTTP/1.0\r\n\r\n", random.Random(0).randbytes(5000)):
            with socket.create_connection(address[:2]) as client:
                client.sendall(request)
                assert registers(address.port, 0) == registers(address.port, 0) == [1]


def test_a_class_is_its_place_in_the_list_and_the_words_can_be_swapped(class_model):
    with Plant(class_model, "modbus://:0?word_order=low_first") as plant:
        port, result = plant.outputs[0].address.port, plant.measure(SPECTRA[0])
        assert registers(port, 8, 1, "4:float", high_first=False) == [123.456]
        expected = [class_model.manifest.classes.index(result["grade"]), result["grade_probability"]]
        assert registers(port, 20, 2, "4:float", high_first=False) == pytest.approx(expected, rel=1e-5)


def test_statuses_keep_the_numbers_that_they_have_in_the_model_file():
    assert all(STATUS_CODES[status.name.lower()] == status for status in Status)


@pytest.mark.parametrize("kind", ["modbus", "http"])
def test_a_port_in_use_is_named(model, kind):
    with Plant(model, f"{kind}://:0") as plant:
        url = f"{kind}://127.0.0.1:{plant.outputs[0].address.port}"
        with (
            pytest.raises(InputError, match=f"cannot listen at {url}: Address already in use"),
            Plant(model, url),
        ):
            pass
