"""The page, as a browser shows it."""

import hashlib
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from sklearn import metrics

from spectredge import Spectra
from spectredge_trainer.calibration import Candidate, Chart, Suspect
from spectredge_trainer.report import write_report
from tests.calibrations import calibration_of, new_spectra

MARKUP = '<b>=1+1</b> & "µ" </style>{{ 2 }}'


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Write a report and open it. The page may neither fetch anything nor make the browser complain."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: request.url.endswith("report.html") or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def open_report(calibration, test=None):
        write_report(
            tmp_path / "report.html", calibration, calibration.export(tmp_path / "report.onnx"), test
        )
        page.goto((tmp_path / "report.html").as_uri())
        assert not re.search(r"\b(nan|inf|None)\b", page.inner_text("body"))
        return page

    yield open_report
    page.close()
    assert events == []


def table(page, selector, which=0):
    """{row heading: {column heading: text}}."""
    rows = page.locator(selector).nth(which).locator("tr").all()
    (_, *headings), *lines = (row.locator("th, td").all_inner_texts() for row in rows)
    return {name: dict(zip(headings, cells, strict=True)) for name, *cells in lines}


def with_history(calibration):
    target, generations = calibration.targets[0], np.arange(1, 11)
    losses = {"best": 1 / generations, "mean": np.where(generations > 2, 2 / generations, np.nan)}
    return replace(
        calibration,
        candidates=[
            Candidate(target, f"pca:{n},elm", n / 100, float(n == 12), n == 30) for n in range(1, 31)
        ],
        suspects=[Suspect("c3", "its lab value is far from its prediction")],
        charts=[
            Chart("Genetic algorithm", "Its progress.", "Generation", "Loss", generations, losses, log_y=True)
        ],
        details={"Data": "Simulated spectra."},
    )


def test_quantities_show_both_kinds_of_figure_under_their_own_names(show):
    calibration, test = calibration_of("quantities"), new_spectra("quantities", ["fat", "water"])
    page = show(calibration, test)
    assert page.locator(".comparison h3").all_inner_texts() == ["Test set", "Cross-validation"]
    rmsep = metrics.root_mean_squared_error(test.numbers("water"), calibration.predict(test.values)[:, 1])
    rmsecv = metrics.root_mean_squared_error(calibration.y[:, 1], calibration.out_of_fold[:, 1])
    assert float(table(page, ".figures", 0)["water"]["RMSEP"]) == pytest.approx(rmsep, rel=5e-3)
    assert float(table(page, ".figures", 1)["water"]["RMSECV"]) == pytest.approx(rmsecv, rel=5e-3)
    assert list(table(page, ".tests")["fat"]) == ["Bias test", "Slope test", "SEP test"]
    assert page.locator("figure h4").all_inner_texts() == [
        *["Predicted against reference", "Residuals", "Regions that drive the model"] * 2,
        *["Spectra", "Outlier map"],
    ]


def test_points_stand_where_the_axes_say(show):
    test = new_spectra("quantities", ["fat", "water"])
    calibration = calibration_of("quantities")
    chart = show(calibration, test).locator("figure").first
    ticks = chart.locator("text[text-anchor=middle]").all()
    pixels = [(box := tick.bounding_box())["x"] + box["width"] / 2 for tick in ticks]
    to_value = np.polynomial.Polynomial.fit(pixels, [float(tick.text_content()) for tick in ticks], 1)
    drawn = chart.locator(".frame .points:not(.calibration)").evaluate_all(
        "paths => paths.map(path => path.getBoundingClientRect()).flatMap(box => [box.left, box.right])"
    )
    assert to_value(np.sort(drawn)[[0, -1]]) == pytest.approx(np.sort(test.numbers("fat"))[[0, -1]], abs=0.1)


def test_without_a_test_set_the_page_says_so(show, tmp_path):
    calibration = calibration_of("quantities")
    y = calibration.y.copy()
    y[:5, 1] = np.nan
    page = show(replace(calibration, y=y))
    assert "yet to be validated on independent samples" in page.inner_text("#basis")
    assert [row["Compared"] for row in table(page, ".figures").values()] == ["80", "75"]
    assert hashlib.sha256((tmp_path / "report.onnx").read_bytes()).hexdigest() in page.inner_text("#file")


def test_rows_that_were_never_left_out_are_not_called_withheld(show):
    calibration = calibration_of("quantities")
    calibration.out_of_fold[:50] = np.nan
    page = show(calibration)
    assert table(page, ".figures")["fat"]["Compared"] == "30"
    assert "withheld" not in page.inner_text("#accuracy")


def test_calibration_spectra_never_pass_for_a_test_set(show):
    calibration = calibration_of("quantities")
    columns = {"fat": calibration.y[:, 0].astype(str).tolist()}
    page = show(calibration, Spectra(calibration.spectra, calibration.axis, calibration.ids, "nm", columns))
    assert page.locator(".comparison h3").all_inner_texts() == [
        "Cross-validation",
        "Fit to calibration spectra",
    ]
    assert "yet to be validated" in page.inner_text("#basis")
    assert "Test set" not in page.inner_text("body")


def test_withheld_spectra_are_named(show):
    test = new_spectra("quantities", ["fat", "water"])
    test.values[3, 5], test.values[4] = np.nan, 1e30
    text = show(calibration_of("quantities"), test).inner_text("#accuracy")
    assert "t3 (non_finite), t4 (flat)" in text
    assert "fat: 2 spectra withheld" in text


def test_a_test_set_without_one_answer_is_a_failure(show):
    test = new_spectra("classes", ["grade"])
    page = show(calibration_of("classes"), replace(test, values=np.ones_like(test.values)))
    assert "every spectrum with a lab value was withheld" in page.inner_text(".alert")


def test_classes_show_the_confusion_matrix(show):
    calibration, test = calibration_of("classes"), new_spectra("classes", ["grade"])
    shown = table(show(calibration, test), ".confusion")
    expected = metrics.confusion_matrix(test.text("grade"), calibration.predict(test.values))
    assert [[int(count) for count in row.values()] for row in shown.values()] == expected.tolist()


def test_elements_in_parts_show_their_training(show):
    calibration = calibration_of("elements", parts=["15 kV", "40 kV"], axis=np.arange(32.0), counts=True)
    page = show(with_history(calibration))
    f1 = metrics.f1_score(calibration.y[:, 1], calibration.out_of_fold[:, 1] >= 0.5)
    assert float(table(page, ".figures")["Cu"]["F1"]) == pytest.approx(f1, abs=1e-3)
    titles = page.locator("figure h4").all_inner_texts()
    assert {"Spectra, 15 kV", "Spectra, 40 kV", "Genetic algorithm", "Detection and false alarms"} <= set(
        titles
    )
    assert page.locator(".candidates code").all_inner_texts() == [
        f"pca:{n},elm" for n in (*range(1, 9), 12, 30)
    ]
    assert page.inner_text("#basis").startswith("Simulated spectra.")
    assert page.inner_text(".comparison h3") == "Estimate"
    assert page.inner_text("#suspects dt") == "c3"


@pytest.mark.parametrize("task", ["quantities", "classes"])
def test_the_users_text_stays_text(show, task):
    calibration = calibration_of(task)
    targets = [MARKUP, *calibration.targets[1:]]
    texts = {"recipe": MARKUP, "axis_unit": MARKUP, "units": {MARKUP: MARKUP}, "details": {MARKUP: MARKUP}}
    chart = Chart(*[MARKUP] * 4, np.arange(3), {MARKUP: np.arange(3)})
    calibration = replace(calibration, targets=targets, ids=[MARKUP] * 80, charts=[chart], **texts)
    test = new_spectra(task, targets)
    if task == "classes":
        test.columns[MARKUP][0] = MARKUP
    page = show(
        with_history(calibration) if task == "classes" else calibration,
        replace(test, ids=[MARKUP] * 40, unit=None),
    )
    assert page.locator("b").count() == 0
    assert page.inner_text("h1").startswith(MARKUP)
    assert page.inner_text(".worst td") == MARKUP


@pytest.mark.parametrize("task", ["quantities", "classes", "elements"])
def test_nothing_is_cut_off_on_a_desktop_a_phone_or_paper(show, task):
    calibration = with_history(calibration_of(task))
    page = show(calibration, new_spectra(task, calibration.targets))
    for media, width in (("screen", 1280), ("screen", 360), ("print", 680)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        beyond = """all => all.filter(each => {
            const box = each.getBoundingClientRect()
            return box.left < 0 || box.right > document.documentElement.clientWidth
        }).map(each => each.textContent)"""
        assert page.locator(".comparison td, .confusion td, text, dd, h1, p").evaluate_all(beyond) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 4


@pytest.mark.parametrize(("count", "channels"), [(20_000, 16), (30, 16_384)])
def test_the_page_stays_small(tmp_path, count, channels):
    calibration = calibration_of("quantities", count, channels)
    test = new_spectra("quantities", calibration.targets, count, channels)
    write_report(tmp_path / "big.html", calibration, calibration.export(tmp_path / "big.onnx"), test)
    assert (tmp_path / "big.html").stat().st_size < 300_000
