"""The report of the demo's study in a real browser."""

import base64
import re
import shutil
import subprocess
import time

import numpy as np
import pytest

import specpr
from tests.report.browser import PATIENCE, chromium, find_chromium

pytestmark = pytest.mark.skipif(not find_chromium(), reason="Chromium is not on the PATH")

SAMPLES = {"sample_01": "<script>", "sample_02": "<script>document.title='ran'</script> 样品 $1$"}
COMPOUND = '"><b id="bold">&amp;'
LONG = "(2S,3R,4S,5S,6R)-2-[4-(hydroxymethyl)phenoxy]-6-(hydroxymethyl)oxane-3,4,5-triol" * 2


@pytest.fixture(scope="module")
def study():
    study = specpr.datasets.simulate_study().pr.analyze()
    study["flags"] = study["flags"].where(study.sample != "beta_40", "saturated")
    return study.assign_coords(
        sample=[SAMPLES.get(name, name) for name in study.sample.values],
        compound=[COMPOUND, "beta", LONG, *study.compound.values[3:]],
    )


@pytest.fixture(scope="module")
def path(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "demo.html"
    study.pr.report(path)
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def page(browser, path):
    browser.open(path.with_name("nothing.html"))  # or only the address's ending would change
    browser.open(path)
    return browser


def wait_for(page, expression):
    """Links act in a later turn of the page's loop of events."""
    deadline = time.monotonic() + PATIENCE
    while not page.value(expression):
        assert time.monotonic() < deadline, expression


def mouse(page, action, x, y):
    held = {"button": "left", "clickCount": 1} if action != "Moved" else {}
    page.ask("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **held)


def box(page, selector):
    return page.each(
        selector, "(r => [r.left, r.top, r.right, r.bottom])(e.getBoundingClientRect())"
    )[0]


def pixel_at(page, run, minutes):
    """Where a time is on a run's chart, by its ticks."""
    middle = "(r => r.x + r.width / 2)(e.getBoundingClientRect())"
    ticks = page.each(f"{run} [data-raster] .x", f"[+e.textContent, {middle}]")
    return np.polyval(np.polyfit(*np.transpose(ticks), 1), minutes)


def minutes_shown(page, run):
    left, _, right, _ = box(page, f"{run} [data-raster] svg")
    start, end = pixel_at(page, run, [0, 1])
    return (np.array([left, right]) - start) / (end - start)


def test_sections_come_in_order_and_links_lead_to_them(page):
    order = ["Results", "Needs attention", "System suitability", "Calibration", "Compounds", "Runs"]
    shown = page.each("h2", "e.textContent")
    assert shown == [name for name in order if name in shown] + [
        "Overview",
        "Settings",
        "Signatures",
    ]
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
    assert len(page.each("#compounds .spectrum", "1")) == study.sizes["compound"]
    assert len(page.each("#runs .raw", "1")) == study.sizes["sample"]


def test_a_result_leads_to_its_peak_and_the_pointer_reads_its_layers(page, study):
    page.value("document.querySelector('#results a[href=\"#peak-14-2\"]').click()")
    wait_for(page, "!!document.querySelector('#run-14 .chosen')")
    run = study.isel(sample=13)
    apex = run.retention_time.sel(compound="beta").item()
    start, end = minutes_shown(page, "#run-14")
    assert apex - 0.5 < start < apex < end < apex + 0.5
    _, top, _, bottom = box(page, "#run-14 [data-raster] svg")
    assert box(page, "nav")[3] <= top < bottom < box(page, "#peak-14-2")[1] < 900
    mouse(page, "Moved", pixel_at(page, "#run-14", apex + 0.02), (top + bottom) / 2)
    wait_for(page, "document.querySelector('#run-14 output').value.includes('raw')")
    read = dict(part.split(": ") for part in page.each("#run-14 output", "e.value")[0].split(" · "))
    assert float(read["time"]) == pytest.approx(apex + 0.02, abs=0.004)
    at = run[["trace", "profiles", "spectra"]].sel(time=float(read["time"]), method="nearest")
    shares = (at.profiles * at.spectra.mean("wavelength")).to_series()
    found = (
        float(read["raw"]) - float(read["baseline"]),
        *(float(read[n]) for n in ("beta", LONG, "sum")),
    )
    expected = at.trace, shares["beta"], shares[LONG], shares.sum()
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_drag_zooms_and_a_button_shows_the_whole_run(page):
    page.value("document.querySelector('#run-20').scrollIntoView()")
    _, top, _, bottom = box(page, "#run-20 [data-raster] svg")
    start, end = pixel_at(page, "#run-20", [2.6, 3.0])
    for action, x in ("Pressed", start), ("Moved", end), ("Released", end):
        mouse(page, action, x, (top + bottom) / 2)
    np.testing.assert_allclose(minutes_shown(page, "#run-20"), [2.6, 3.0], atol=0.01)
    assert page.each("#run-20 [data-raster] .peak", "e.textContent")[0] == "delta"
    page.value("document.querySelector('#run-20 button:last-of-type').click()")
    np.testing.assert_allclose(minutes_shown(page, "#run-20"), [0, 4], atol=0.02)


def test_a_flag_leads_to_its_meaning_and_that_to_its_peak(page):
    page.value("document.querySelector('#calibration sup a').click()")
    assert "saturated" in page.value("document.querySelector(':target').innerText")
    page.value("document.querySelectorAll(':target a')[1].click()")
    wait_for(page, "!!document.querySelector('#run-6 .chosen')")
    assert page.each(".chosen", "e.textContent") == ["beta"]


@pytest.mark.parametrize("width", [360, 1366])
def test_headings_and_navigation_stay_in_view(browser, path, width):
    browser.open(path, width)
    browser.value(
        "document.querySelector('#results tr:nth-child(18)').scrollIntoView({block: 'end'})"
    )
    browser.value("document.querySelector('#results .scroll').scrollIntoView()")
    browser.value(f"scrollBy(0, {300 if width > 999 else 0})")  # on a phone the table has a box
    nav, headings = box(browser, "nav"), box(browser, "#results thead")
    assert nav[1] == 0
    assert headings[1] == pytest.approx(nav[3], abs=6)
    assert box(browser, "#results tbody tr")[1] < headings[3] - 20


def test_without_scripts_a_peak_stands_at_its_time(browser, path, study):
    browser.ask("Emulation.setScriptExecutionDisabled", value=True)
    try:
        browser.open(path)
    finally:
        browser.ask("Emulation.setScriptExecutionDisabled", value=False)
    assert browser.each("button", "1") == []
    assert box(browser, "#run-6 .copy")[2] > 900
    outline = "[...Array(999).keys()].map(n => e.getPointAtLength(e.getTotalLength() * n / 999))"
    apex = f"{outline}.reduce((a, b) => a.y < b.y ? a : b).matrixTransform(e.getScreenCTM()).x"
    [at] = browser.each("#run-6 .share[data-peak=peak-6-2]", apex)
    time = study.retention_time.sel(sample="beta_40", compound="beta").item()
    assert at == pytest.approx(pixel_at(browser, "#run-6", time), abs=2)


def test_nothing_is_requested_from_outside(page, path):
    asked = {event["request"]["url"] for event in page.seen("Network.requestWillBeSent")}
    assert {url for url in asked if not url.startswith("data:")} == {path.as_uri()}


def test_names_stay_text(browser, path):
    browser.ask("Page.setBypassCSP", enabled=True)  # the page must be sound without its policy
    browser.open(path)
    browser.ask("Page.setBypassCSP", enabled=False)
    browser.value("location.hash = 'peak-14-1'")
    wait_for(browser, "!!document.querySelector('.chosen')")
    assert browser.each("#results td:first-child a", "e.textContent")[:2] == [*SAMPLES.values()]
    assert COMPOUND in browser.each("#compounds h3", "e.textContent")
    assert COMPOUND in browser.each("#run-14 [data-raster] .peak", "e.textContent")
    assert browser.each("script, #bold", "e.tagName") == ["SCRIPT"]
    assert browser.value("document.title") == "Analysis of a study"


@pytest.mark.parametrize("width", [360, 1366])
def test_the_page_is_no_wider_than_the_screen(browser, path, width):
    browser.open(path, width)
    assert browser.value("document.documentElement.scrollWidth") <= width
    assert (
        min(browser.each("img, #runs [data-raster] svg", "e.getBoundingClientRect().width")) > 240
    )


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")
@pytest.mark.parametrize("scripts", [True, False])
def test_everything_is_printed_on_a4(browser, study, tmp_path, scripts):
    part = study.isel(sample=[2, 5, 13, 14])
    part.pr.report(tmp_path / "part.html")
    browser.ask("Emulation.setScriptExecutionDisabled", value=not scripts)
    try:
        browser.open(tmp_path / "part.html")
        document = base64.b64decode(browser.ask("Page.printToPDF", preferCSSPageSize=True)["data"])
    finally:
        browser.ask("Emulation.setScriptExecutionDisabled", value=False)
    command = ["pdftotext", "-bbox", "-", "-"]
    boxes = subprocess.run(command, input=document, capture_output=True, check=True).stdout.decode()
    assert float(re.search(r'<page width="([\d.]+)', boxes)[1]) == pytest.approx(595, abs=1)
    printed = re.findall(r'xMax="([\d.]+)" yMax="[\d.]+">([^<]*)', boxes)
    assert max(float(right) for right, _ in printed) < 595 - 40
    words = {word for _, word in printed}
    assert {f"{time:.3f}" for time in part.retention_time.values.ravel() if time > 0} <= words
    # The last column of the results shows that a long name has pushed nothing off the page.
    assert f"{part.concentration[-1, 3].item():.1f}" in words
    assert "Signatures" in words
