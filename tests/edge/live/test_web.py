import json
import socket
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from spectredge.live.source import Reading
from tests.plant import AXIS, SPECTRA, Instrument, Plant, program

expect.set_options(timeout=20_000)


def fetch(plant, path, **headers):
    request = Request(plant.outputs[0].address.url("http") + path, headers=headers)
    with build_opener(ProxyHandler({})).open(request, timeout=20) as response:
        return json.load(response, parse_constant=pytest.fail)


def test_the_latest_result_as_json(model):
    with Plant(model, "http://:0") as plant, socket.create_connection(plant.outputs[0].address[:2]) as idle:
        idle.sendall(b"GET /")
        assert (
            fetch(plant, "/latest.json").items() >= {"status": "starting", "health": 1, "fat": None}.items()
        )
        result = plant.measure(*SPECTRA[:2])
        assert fetch(plant, "/latest.json").items() >= result.items()
        assert fetch(plant, "/latest.json")["age_s"] >= 0


def test_the_page_is_sent_only_what_it_lacks_and_no_narrow_peak_is_lost(model):
    spectrum = np.ones(8191)
    spectrum[[1234, 8190]] = 9, np.nan
    with Plant(model, "http://:0", instrument=Instrument(np.linspace(900, 1026, 8191))) as plant:
        plant.measure(spectrum, spectrum)
        first = fetch(plant, "/state.json?after=earlier-1")
        plant.measure(spectrum)
        second = fetch(plant, f"/state.json?after={first['cursor']}")
    assert (len(first["history"]), len(second["history"])) == (2, 1)
    assert set(second["spectrum"]["y"]) == {1, 9, None}
    assert len(second["spectrum"]["y"]) <= 1200


@pytest.mark.parametrize(
    ("path", "host", "code"), [("/../web.py", "localhost", 404), ("/latest.json", "plant.example:8080", 421)]
)
def test_other_files_and_other_sites_are_refused(model, path, host, code):
    with Plant(model, "http://:0") as plant, pytest.raises(HTTPError) as refusal:
        fetch(plant, path, Host=host)
    assert refusal.value.code == code


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def phone(browser):
    """A page that must raise no error and ask nothing of any other host."""
    page, errors, urls = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "ERR_" in message.text or errors.append(message.text))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in urls)


def test_the_page_follows_the_results_and_never_shows_a_stale_value(tracking_model, phone):
    value, health = phone.locator(".value"), phone.locator("#health")
    with Plant(tracking_model, "http://:0") as plant:
        phone.goto(plant.outputs[0].address.url("http"))
        expect(phone.locator("#status")).to_have_text("starting")
        result = plant.measure(*SPECTRA[:5])
        expect(value).to_have_text(f"{result['fat']:.1f}")
        expect(health).to_have_text("Normal")
        expect(phone.locator(".key.band")).to_contain_text(
            f"{result['fat_low']:.1f} to {result['fat_high']:.1f}"
        )
        points = {
            style: phone.locator(f"path.{style}").get_attribute("d").count("L") + 1
            for style in ("line", "band", "tracked", "trace")
        }
        assert points == {"line": 5, "band": 10, "tracked": 5, "trace": len(AXIS)}

        plant.measure(SPECTRA[0] + 0.2 * (AXIS == 940))
        expect(phone.locator(".flag")).to_have_text("outlier")
        expect(health).to_have_text("Out of specification")

        plant.measure(OSError("unplugged"))
        expect(phone.locator("#reason")).to_contain_text("unplugged")
        expect(value).to_have_text("–")

        plant.measure(SPECTRA[0])
        expect(health).to_have_text("Normal")
    expect(health).to_have_text("Failure")
    expect(value).to_have_text("–")
    with Plant(tracking_model, plant.outputs[0].address.url("http")) as plant:
        plant.measure(SPECTRA[0])
        expect(phone.locator("#sequence")).to_have_text("1")


def test_names_stay_text(class_model, phone):
    name = "<img src=x onerror=alert(1)>" + "x" * 200
    lean = SPECTRA[class_model.predict(SPECTRA).labels.index("<b>lean</b>")]
    with Plant(class_model, "http://:0") as plant:
        plant.measure(Reading(lean, name))
        phone.goto(plant.outputs[0].address.url("http"))
        expect(phone.locator(".value")).to_have_text("<b>lean</b>")
        expect(phone.locator("#sample")).to_have_text(name)


def test_elements_that_are_present_stand_out(element_model, phone):
    with Plant(element_model, "http://:0") as plant:
        result = plant.measure(*SPECTRA[:2])
        phone.goto(plant.outputs[0].address.url("http"))
        expect(phone.locator(".element h2")).to_have_text(["Fe", "Cu", "Zn"])
        present = [element for element in ("Fe", "Cu", "Zn") if result[element]]
        assert 0 < len(present) < 3
        expect(phone.locator(".present h2")).to_have_text(present)
