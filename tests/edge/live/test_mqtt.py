import signal
import sqlite3
import subprocess

import pytest

from spectredge.outputs.outbox import Outbox
from tests.plant import SPECTRA, Broker, Plant, eventually, program, select


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


def test_results_arrive_in_order_and_the_status_is_retained(model, broker):
    with broker.subscription() as received:
        with Plant(model, broker.url) as plant:
            plant.measure(*SPECTRA)
            eventually(lambda: broker.status() == "online")
            plant.measure(OSError("unplugged"))
            eventually(lambda: broker.status() == "failure")
        eventually(lambda: len(received) == len(plant.results))
    assert len({result.pop("key") for result in received}) == len(received)
    assert received == plant.results
    assert broker.status() == "offline"
    assert select(plant.outputs[0].path, "SELECT * FROM results") == []


def test_results_outlast_the_broker_and_a_restart(model, broker):
    with broker.subscription() as received:
        with Plant(model, broker.url) as first:
            first.measure(*SPECTRA[:5])
            broker.stop()
            marked = first.measure_until(lambda result: result["health"] == 4)
            first.measure(*[SPECTRA[0]] * 450)
        with Plant(model, broker.url) as second:
            assert "cannot be reached (Connection refused)" in second.measure(SPECTRA[0])["reason"]
            broker.start()
            second.measure_until(lambda result: result["health"] == 0)
            sent = first.results + second.results
            eventually(lambda: len({result["key"] for result in received}) == len(sent))
    assert "results wait on disk" in marked["reason"]
    assert list({result.pop("key"): result for result in received}.values()) == sent
    assert [result["sequence"] for result in sent] == list(range(1, len(sent) + 1))


def test_a_broker_that_freezes_is_noticed(model, broker):
    with Plant(model, broker.url) as plant:
        plant.measure_until(lambda result: result["health"] == 0)
        broker.process.send_signal(signal.SIGSTOP)
        assert "does not answer" in plant.measure_until(lambda result: result["health"] == 4)["reason"]
    assert select(plant.outputs[0].path, "SELECT count(*) FROM results") > [(0,)]


def test_a_full_disk_does_not_keep_results_from_the_broker(model, broker, monkeypatch):
    def add(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(Outbox, "add", add)
    with broker.subscription() as received, Plant(model, broker.url) as plant:
        plant.measure_until(lambda result: "cannot keep results on disk" in (result["reason"] or ""))
        eventually(lambda: len(received) == len(plant.results))


def test_a_full_outbox_says_that_it_loses_results(model, broker):
    broker.stop()
    with Plant(model, f"{broker.url}?max_mb=0.1") as plant:
        plant.measure(*[SPECTRA[0]] * 400)
        plant.measure_until(lambda result: "outbox is full" in result["reason"])
    assert plant.outputs[0].path.stat().st_size <= 1e5


def test_the_password_comes_from_the_environment_or_a_file_and_is_never_shown(
    model, tmp_path, monkeypatch, caplog
):
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "pi", "s3cret"], check=True)
    (tmp_path / "password").write_bytes(b"s3cret\r\n")
    with Broker(tmp_path, f"password_file {tmp_path}/users") as broker:
        url = broker.url.replace("//", "//pi@")
        with broker.subscription("-u", "pi", "-P", "s3cret") as received:
            monkeypatch.setenv("SPECTREDGE_MQTT_PASSWORD", "s3cret-typo")
            with Plant(model, url) as plant:
                plant.measure_until(lambda result: "not authorized" in result["reason"])
            with Plant(model, f"{url}?password_file={tmp_path}/password") as plant:
                last = plant.measure(SPECTRA[0])["sequence"]
                eventually(lambda: len(received) >= last)
            monkeypatch.setenv("SPECTREDGE_MQTT_PASSWORD", "s3cret")
            with Plant(model, url) as plant:
                plant.measure(SPECTRA[0])
                eventually(lambda: received[-1]["sequence"] > last)
    assert "s3cret" not in f"{caplog.text} {received}"


def test_tls_checks_the_broker_and_can_show_a_certificate(model, tmp_path):
    certificate, key = tmp_path / "broker.pem", tmp_path / "broker.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    tls = f"certfile {certificate}\nkeyfile {key}\ncafile {certificate}\nrequire_certificate true"
    with Broker(tmp_path, f"allow_anonymous true\n{tls}") as broker:
        url = f"{broker.url.replace('mqtt', 'mqtts')}?cert={certificate}&key={key}"
        for doubtful in (url, f"{url.replace('127.0.0.1', 'localhost')}&ca={certificate}"):
            with Plant(model, doubtful) as plant:
                plant.measure_until(lambda result: "cannot be trusted" in result["reason"])
        with (
            broker.subscription("--cafile", certificate, "--cert", certificate, "--key", key) as received,
            Plant(model, f"{url}&ca={certificate}") as plant,
        ):
            last = plant.measure(SPECTRA[0])["sequence"]
            eventually(lambda: received and received[-1]["sequence"] == last)
