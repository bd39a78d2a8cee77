import socket
import threading
import time
from datetime import datetime, timezone

import numpy as np
import pytest

from spectredge import InputError, Model, Spectra, read_spectra
from spectredge.board.store import Store
from spectredge.conditions import recorded_conditions
from spectredge.live import service, worker
from spectredge.live.service import Service
from spectredge.live.source import Reading
from tests.plant import AXIS, SPECTRA, Instrument, Listener, Plant, eventually

BLEMISHED = SPECTRA[0] + 0.2 * (np.arange(64) == 20)


def test_results_are_the_models_own_numbered_and_dated(model):
    with Plant(model) as plant:
        plant.measure(*SPECTRA)
    for number, (result, expected) in enumerate(
        zip(plant.results, model.predict(SPECTRA).rows(), strict=True), 1
    ):
        assert {key: result[key] for key in expected} == pytest.approx(expected, abs=1e-3)
        assert (result["sequence"], result["model"]) == (number, model.id)
        assert abs(datetime.fromisoformat(result["time"]) - datetime.now(timezone.utc)).total_seconds() < 60
    assert plant.lost == {}


@pytest.mark.parametrize(
    ("item", "status", "health", "has_value"),
    [
        (SPECTRA[0], "ok", 0, True),
        (SPECTRA[0] * np.nan, "non_finite", 1, False),
        (np.ones(64), "flat", 1, False),
        (SPECTRA[0, :60], "wrong_length", 1, False),
        (Reading(SPECTRA[0], axis=AXIS + 500), "wrong_axis", 1, False),
        (Reading(SPECTRA[0], saturated=True), "saturated", 3, False),
        (BLEMISHED, "outlier", 3, True),
        (Reading(SPECTRA[0], caution="the dead time is 80%"), "ok", 3, True),
        (OSError("unplugged"), "link_lost", 1, False),
    ],
)
def test_each_fault_has_its_health_and_stops_nothing(model, item, status, health, has_value):
    with Plant(model) as plant:
        before, result, after = (plant.measure(each) for each in (SPECTRA[0], item, SPECTRA[0]))
    assert (result["status"], result["health"], result["fat"] is not None) == (status, health, has_value)
    assert bool(result["reason"]) == bool(health)
    assert result.keys() == before.keys()
    assert (after["health"], after["fat"]) == (0, before["fat"])


def test_the_worst_health_wins_and_every_reason_is_given(model):
    with Plant(model) as plant:
        plant.instrument.maintenance = "the reference is old"
        plant.instrument.faults.update(damaged=2, missed=1)
        usable, doubtful = plant.measure(SPECTRA[0]), plant.measure(BLEMISHED)
    assert (usable["health"], doubtful["health"], usable["dropped"]) == (4, 3, 3)
    assert doubtful["reason"] == "the spectrum is unlike the calibration set; the reference is old"


def test_a_flipped_axis_is_flipped_back_and_the_user_told_once(model, caplog):
    with Plant(model, instrument=Instrument(AXIS[::-1])) as plant:
        result = plant.measure(SPECTRA[1, ::-1], SPECTRA[0, ::-1])
    assert result["fat"] == pytest.approx(model.predict(SPECTRA[0]).values.item())
    assert caplog.text.count("flipped") == 1


def test_an_axis_that_does_not_cover_the_model_is_refused_at_the_start(model):
    class LateAxis(Instrument):
        def open(self):
            self.axis = AXIS + 500

    for instrument in (Instrument(AXIS + 500), LateAxis(None)):
        with pytest.raises(InputError, match=r"1400 to 1526 nm.*900 to 1026 nm"):
            Service(model, instrument, []).run()


def test_a_target_is_never_overwritten_by_a_key_of_the_service(make_model):
    with pytest.raises(InputError, match="'reason'"):
        Service(make_model(targets=["reason"]), Instrument(), []).run()


def test_a_first_file_on_another_axis_stops_nothing(model):
    class Folder(Instrument):
        def read(self, wait):
            reading = super().read(wait)
            self.axis = reading.axis if reading else self.axis
            return reading

    with Plant(model, instrument=Folder(None)) as plant:
        plant.measure(Reading(SPECTRA[0], axis=AXIS + 500), Reading(SPECTRA[0], axis=AXIS))
    assert [result["status"] for result in plant.results] == ["wrong_axis", "ok"]


def test_a_model_that_raises_stops_nothing(model):
    with Plant(model) as plant:
        plant.measure(np.full(64, "text"), SPECTRA[0])
    assert [(result["status"], result["health"]) for result in plant.results] == [
        ("model_failed", 1),
        ("ok", 0),
    ]


def test_a_driver_that_hangs_shows_as_silence_once(model):
    class Hanging(Instrument):
        def read(self, wait):
            return super().read(5)

    with Plant(model, instrument=Hanging(timeout=0.3)) as plant:
        eventually(lambda: plant.results)
        time.sleep(0.3)
        assert plant.measure(SPECTRA[0])["status"] == "ok"
        plant.instrument.send(EOFError())
    assert [(result["status"], result["fat"]) for result in plant.results[:1]] == [("silent", None)]
    assert plant.results[1]["status"] == "ok"
    assert plant.instrument.opened == 1


def test_tracking_smooths_skips_what_is_not_ok_and_restarts_on_a_step(tracking_model):
    fat = tracking_model.predict(SPECTRA).values[:, 0]
    lean, rich = SPECTRA[np.argsort(fat)[[5, -5]]]
    wobbling = [lean + share * (rich - lean) for share in 0.03 * np.tile([1, -1], 15)]
    with Plant(tracking_model) as plant:
        plant.measure(*wobbling)
        skipped, resumed, stepped = (plant.measure(each) for each in (BLEMISHED, wobbling[0], rich))
        plant.measure(OSError("unplugged"))
        fresh = plant.measure(0.97 * rich + 0.03 * lean)
    raw, tracked = np.array([[result["fat"], result["fat_tracked"]] for result in plant.results[10:30]]).T
    assert tracked.std() < raw.std() / 3
    assert skipped["fat_tracked"] is None
    assert resumed["fat_tracked"] == pytest.approx(tracked[-2], abs=0.01)
    assert (stepped["fat_tracked"], fresh["fat_tracked"]) == (stepped["fat"], fresh["fat"])


def test_a_new_version_is_taken_up_between_two_spectra(make_model, tmp_path):
    paths, store = [make_model(track=True), make_model(seed=1)], Store(tmp_path / "store")
    store.deploy(paths[0].read_bytes())
    with Plant(store.folder) as plant:
        plant.measure(SPECTRA[0])
        switch = store.deploy(paths[1].read_bytes())
        plant.measure_until(lambda result: result["model"] == switch.after)
        store.deploy(make_model(channels=32).read_bytes(), force=True)
        assert "restart" in plant.measure_until(lambda result: result["health"] == 4)["reason"]
    expected = {model.id: model.predict(SPECTRA[0]).values.item() for model in map(Model.load, paths)}
    assert [result["sequence"] for result in plant.results] == list(range(1, len(plant.results) + 1))
    assert all(result["fat"] == pytest.approx(expected[result["model"]]) for result in plant.results)


class Faulty(Listener):
    name = "the faulty one"

    def __init__(self, fault, is_journal):
        super().__init__()
        self.fault, self.is_journal, self.mended = fault, is_journal, threading.Event()

    def write(self, records):
        if self.fault == "dead" and not self.mended.is_set():
            raise OSError("no such luck")
        self.mended.wait()
        super().write(records)


@pytest.mark.parametrize("is_journal", [False, True])
@pytest.mark.parametrize("fault", ["dead", "stuck"])
def test_a_faulty_output_holds_nothing_up_and_catches_up_when_mended(model, fault, is_journal):
    faulty = Faulty(fault, is_journal)
    with Plant(model, faulty) as plant:
        marked = plant.measure_until(lambda result: result["health"] == 4)
        faulty.mended.set()
        plant.measure_until(lambda result: result["health"] == 0)
    assert marked["reason"].startswith("the faulty one is not keeping")
    assert marked["fat"] is not None
    assert marked["sequence"] == 1 or not is_journal, "a result went out unmarked before the journal had it"
    assert [result["sequence"] for result in faulty.results] == [
        result["sequence"] for result in plant.results
    ]


def test_what_waits_for_a_dead_output_is_bounded_and_the_loss_is_counted(model, monkeypatch):
    monkeypatch.setattr(worker, "CAPACITY", 50)
    faulty = Faulty("dead", is_journal=False)
    with Plant(model, faulty) as plant:
        for _ in range(3):
            plant.measure(*SPECTRA)
        faulty.mended.set()
    assert plant.lost == {"the faulty one": 70}
    assert [result["sequence"] for result in faulty.results] == list(range(71, 121))


def test_systemd_is_told_of_readiness_and_the_watchdog_starves_when_the_loop_hangs(model, monkeypatch):
    class Hanging(Instrument):
        hang = threading.Lock()

        def read(self, wait):
            with self.hang:
                return super().read(wait)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # the kernel picks an abstract name
        systemd.settimeout(20)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{systemd.getsockname()[1:].decode()}")
        monkeypatch.setenv("WATCHDOG_USEC", "300000")
        monkeypatch.setattr(service, "HUNG_S", 0.5)
        with Plant(model, instrument=Hanging()) as plant:
            assert systemd.recv(100) == b"READY=1"
            eventually(lambda: systemd.recv(100) == b"WATCHDOG=1")
            plant.measure(OSError("unplugged"))
            eventually(lambda: systemd.recv(100) == b"STATUS=no link to the instrument: unplugged")
            with Hanging.hang, pytest.raises(TimeoutError):
                systemd.settimeout(0.7)
                eventually(lambda: not systemd.recv(100), 10)
        eventually(lambda: systemd.recv(100) == b"STOPPING=1")


@pytest.mark.parametrize(
    ("details", "reason"),
    [
        ({}, None),
        ({"exposure_s": 0.015}, None),
        ({"exposure_s": 0.03}, "the exposure is 0.03 s, but the calibration was recorded at 0.01 to 0.02 s"),
        (
            {"quantity": "absorbance"},
            "the source gives absorbance, but the calibration was recorded as raw counts",
        ),
    ],
)
def test_a_spectrum_measured_otherwise_than_the_calibration_is_an_outlier(make_model, details, reason):
    recorded = Spectra(SPECTRA[:2], AXIS, ["a", "b"], columns={"exposure_s": ["0.01", "0.02"]})
    with Plant(Model.load(make_model(conditions=recorded_conditions(recorded), track=True))) as plant:
        result = plant.measure(Reading(SPECTRA[0], details=details))
    assert (result["status"], result["reason"]) == ("outlier" if reason else "ok", reason)
    assert (result["fat_tracked"] is None) == bool(reason)


def test_a_name_that_is_no_unicode_does_not_stop_the_journal(model, tmp_path):
    with Plant(model, f"sqlite:{tmp_path}/run.db") as plant:
        plant.measure(Reading(SPECTRA[0], "gr\udcf6sse"), Reading(SPECTRA[1], "next"))
    assert read_spectra(tmp_path / "run.db").ids == ["gr?sse", "next"]
