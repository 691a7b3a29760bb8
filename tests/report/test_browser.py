"""The report of the demo's study in a real browser."""

import base64
import re

import numpy as np
import pytest

import specpr
from tests.report.browser import chromium, find_chromium

pytestmark = pytest.mark.skipif(not find_chromium(), reason="Chromium is not on the PATH")

SAMPLES = {"sample_01": "<script>", "sample_02": "<script>document.title='ran'</script> 样品 $1$"}
COMPOUND = '"><b id="bold">&amp;'


@pytest.fixture(scope="module")
def study():
    study = specpr.datasets.simulate_study().pr.analyze()
    return study.assign_coords(
        sample=[SAMPLES.get(name, name) for name in study.sample.values],
        compound=[COMPOUND, *study.compound.values[1:]],
    )


@pytest.fixture(scope="module")
def path(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "demo.html"
    study.pr.report(path)
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        page.ask("Page.setBypassCSP", enabled=True)  # the page must be sound without its policy
        yield page


@pytest.fixture
def page(browser, path):
    browser.open(path)
    return browser


def test_sections_come_in_order_and_links_lead_to_them(page):
    order = ["Results", "Needs attention", "Calibration", "Compounds", "Runs", "Overview"]
    assert page.each("h2", "e.textContent") == [*order, "Settings"]
    assert all(page.each("a", "!!document.querySelector(e.getAttribute('href'))"))
    assert "simulated" in page.value("document.querySelector('header').innerText")


def test_numbers_are_those_of_the_study(page, study):
    cells = page.each("#results tbody tr", "[...e.cells].slice(1).map(c => c.innerText)")
    shown = np.array([[re.findall(r"[\d.]+", cell) for cell in row] for row in cells], float)
    samples = study.isel(sample=study.kind == "sample", compound=study.known)
    for n, ending in enumerate(("", "_low", "_high")):
        np.testing.assert_allclose(shown[..., n], samples[f"concentration{ending}"], rtol=0.006)


def test_figures_are_drawn(page, study):
    assert page.each("img", "e.complete && e.naturalWidth > 300") == [True] * 5
    assert len(page.each("#compounds svg", "1")) == study.sizes["compound"]
    assert len(page.each("#runs .box", "1")) == study.sizes["sample"]
    assert min(page.each("svg path", "e.getBoundingClientRect().width")) > 0


def test_a_peak_stands_at_its_time_on_the_axis(page, study):
    middle = "(r => r.x + r.width / 2)(e.getBoundingClientRect())"
    ticks = page.each("#run-6 .chart:last-child .x", f"[{middle}, +e.textContent]")
    outline = "[...Array(999).keys()].map(n => e.getPointAtLength(e.getTotalLength() * n / 999))"
    apex = f"{outline}.reduce((a, b) => a.y < b.y ? a : b).matrixTransform(e.getScreenCTM()).x"
    [at] = page.each("#run-6 .chart:last-child path:first-child", apex)
    time = study.retention_time.sel(sample="beta_40", compound="beta").item()
    assert np.polyval(np.polyfit(*np.transpose(ticks), 1), at) == pytest.approx(time, abs=0.005)


def test_nothing_is_requested_from_outside(page, path):
    asked = {event["request"]["url"] for event in page.seen("Network.requestWillBeSent")}
    assert {url for url in asked if not url.startswith("data:")} == {path.as_uri()}


def test_names_stay_text(page):
    assert page.each("#results td a", "e.textContent")[:2] == [*SAMPLES.values()]
    assert COMPOUND in page.each("#compounds h3", "e.textContent")
    assert page.each("script, #bold", "1") == []
    assert page.value("document.title") == "Analysis of a study"


@pytest.mark.parametrize("width", [360, 1366])
def test_the_page_is_no_wider_than_the_screen(browser, path, width):
    browser.open(path, width)
    assert browser.value("document.documentElement.scrollWidth") <= width
    assert min(browser.each("img, #runs svg", "e.getBoundingClientRect().width")) > 240


def test_it_prints_on_a_few_pages(page):
    document = base64.b64decode(page.ask("Page.printToPDF")["data"])
    assert 4 < len(re.findall(rb"/Type /Page\b", document)) < 20
