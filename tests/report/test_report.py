import html
import re
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from specpr.report.blocks import interval
from specpr.report.charts import Raster, extremes
from tests.contract.case import spectra
from tests.plot.results import MAKERS, result, runs


@pytest.fixture
def page(tmp_path):
    def write(result, **options):
        specpr.report(result, tmp_path / "report.html", **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def headings(text):
    return re.findall("<h2>(.*?)</h2>", text)


def words(text, section):
    inside = re.search(f'<section id="{section}">(.*?)</section>', text, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", inside)).split())


@pytest.mark.parametrize("kind", MAKERS)
def test_every_kind_gets_a_report_after_saving(kind, page, tmp_path):
    result(kind).to_netcdf(tmp_path / "result.nc")
    mpl.get_backend()  # it is chosen at its first look-up, which comparing the settings would be
    settings, figures = mpl.rcParams.copy(), plt.get_fignums()
    text = page(xr.load_dataset(tmp_path / "result.nc"))
    assert "<img" in text or "<svg" in text
    assert f"specpr {specpr.__version__}" in words(text, "settings")
    assert not re.search(r">\s*nan\b|np\.\w+\(", text)
    assert ("is simulated" in text) == (kind in ("study", "calibration", "background", "compounds"))
    assert (mpl.rcParams, plt.get_fignums()) == (settings, figures)


def test_flags_are_marked_and_explained(page):
    study = result("study").sel(compound=["beta"]).copy(deep=True)
    flags = np.full(study["flags"].shape, "", "U60")
    flags[-3], flags[-2] = "saturated; poor fit: 4° off", "poor fit: 12° off"
    study["flags"] = study["flags"].copy(data=flags)
    study["verdict"][:] = "present"
    study["unexplained"][-2] = 31
    text = page(study)
    results, attention = words(text, "results"), words(text, "needs-attention")
    assert "Flagged: 2 of 6 results" in results
    assert re.search(r"sample_05 [^<]* a , b .* sample_06 c [^<]* b ", results)
    assert re.search(r"a\. saturated.* beta in sample_05 b\. poor fit", attention)
    assert "beta in sample_05 sample_06" in attention
    assert re.search(
        r"c\. 31 % of the signal is unexplained .* residual .* In sample_06", attention
    )
    assert f'<a href="#peak-{study.sizes["sample"] - 2}-1">sample_05</a>' in text


def test_a_selection_says_that_it_is_one(page):
    study = result("study")
    assert "selection" not in page(study)
    text = page(study.sel(compound=["alpha", "beta"]))
    assert f"selection from a study: 2 of its {study.sizes['compound']} compounds" in text
    assert "0 unknowns" not in text
    assert "3 of its 20 runs" in page(study.isel(sample=[-4, -3, -2]))


def test_an_unknown_can_be_followed_through_the_runs(page):
    study = result("study")
    card = re.search('id="compound-5">(.*?)</details>', page(study), re.DOTALL)[1]
    listed = re.findall(r'#peak-(\d+)-5">[^<]*</a><small>([^<]*)', card)
    areas = study.area.isel(compound=4).values
    assert [int(row) - 1 for row, _ in listed] == np.flatnonzero(areas).tolist()
    np.testing.assert_allclose([float(area) for _, area in listed], areas[areas > 0], rtol=0.006)


def test_a_study_of_the_first_format_is_reported(page):
    study = specpr.load(Path(__file__).parents[1] / "stored/format-1/results/study.nc")
    text = page(study)
    assert "the signal without its baseline" in words(text, "runs")
    assert f"y = {study.slope[0].item():.4g} x" in words(text, "calibration")
    assert study.pr.plot.resolved().lines
    plt.close("all")


def test_a_numeric_label_is_drawn_on_its_own_axis(page):
    hours = [np.nan] * 13 + [0.5, 1, 2, 4, 8, 48, np.nan]
    study = result("study").assign_coords(hours=("sample", hours), vial=("sample", range(20)))
    assert re.findall(r'alt="Against (\w+)', page(study)) == ["hours"]
    drawn = study.pr.plot.trend(compounds="beta").collections[-1].get_offsets()
    np.testing.assert_allclose(drawn.T, [hours[13:19], study.concentration[13:19, 1]])
    with pytest.raises(specpr.LabelError, match=r"not 'variety'.* 'hours'"):
        study.pr.plot.trend("variety")
    plt.close("all")


def test_what_is_absent_is_not_shown_as_zero(page):
    one = result("study").sel(sample="blank_2", compound="alpha")
    assert f"n.d. < {one.concentration_high.item():.2g}" in words(page(one), "results")


def test_a_study_without_standards_reports_areas(page):
    plain = runs()[-4:-1].reset_coords(drop=True)
    study = plain.pr.analyze()
    text = page(study)
    assert "Calibration" not in headings(text)
    assert f"{study.compound.values[0]} area (mAU min)" in words(text, "results")
    assert study.pr.plot().get_title("left") == "sample_04"
    plt.close("all")


def test_a_study_without_peaks_says_so(page):
    study = runs()[[0, -1]].reset_coords(drop=True).pr.analyze()
    assert "No peak was found" in words(page(study), "results")
    assert study.pr.plot().lines
    plt.close("all")


def test_a_single_wavelength_has_runs_but_no_spectra(page):
    text = page(runs().sel(sample="sample_01").isel(wavelength=4).pr.resolve())
    assert "spectrum" not in words(text, "compounds")
    assert "wavelength" not in words(text, "compounds")


def test_new_runs_are_reported_with_the_stored_lines(page):
    text = page(result("study").pr.predict(runs()[-3:]))
    assert "not among these runs" in words(text, "calibration")


def test_input_files_are_named_without_the_way_to_them(page):
    study = result("study").isel(sample=[-3, -2])
    paths = ["/home/ann/day 1/a.D", "/home/ann/day 1/b.D"]
    text = page(study.assign_coords(source_file=("sample", paths)))
    assert "sample_05 day 1/a.D" in words(text, "inputs")
    assert "/ann" not in text


def test_a_model_has_its_chain_and_validation(page):
    text = page(result("lda"), validation=result("validation"))
    assert "1 autoscale() 2 lda(by='origin'" in words(text, "chain")
    low = 100 * result("validation").prediction_rate_low.item()
    assert f"lower 95 % limit (%) {low:.4g}" in words(text, "validation")
    assert "no validation" not in text
    assert "no validation" in page(result("knn"))


def test_the_validation_of_another_model_is_refused(page):
    with pytest.raises(specpr.SpecprError, match="says nothing of this knn"):
        page(result("knn"), validation=result("validation"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (spectra, "made of a result"),
        (lambda: result("study").drop_vars("trace"), "lost the variables 'trace'"),
        (lambda: result("study").isel(sample=[]), "no 'sample'"),
    ],
)
def test_a_refusal_leaves_the_old_report(make, message, page, tmp_path):
    old = page(result("resolve"))
    with pytest.raises(specpr.SpecprError, match=message):
        page(make())
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == [old]


def test_only_a_report_is_replaced(page, tmp_path):
    (tmp_path / "report.html").write_text("<html>my notes")
    with pytest.raises(specpr.FileError, match="overwrite=True"):
        page(result("resolve"))
    assert (tmp_path / "report.html").read_text() == "<html>my notes"
    page(result("resolve"), overwrite=True)
    assert "<h1>A &amp; B</h1>" in page(result("resolve"), title="A & B")


@given(st.floats(1e-9, 1e9), st.floats(1e-4, 10))
def test_rounding_stays_well_within_the_interval(value, share):
    text, _ = interval(value, max(value * (1 - share), 0), value * (1 + share))
    assert float(text) == pytest.approx(value, rel=min(0.0051, 0.51 * share))


@given(st.integers(0, 19_999))
def test_a_chart_keeps_a_peak_of_one_scan(at):
    x, y = np.arange(20_000.0), np.random.default_rng(0).normal(0, 0.01, 20_000)
    y[at] = 1
    kept, raster = extremes(y, 40), Raster.of(x, y)
    moves = np.array(re.findall(r"-?\d+", raster.path(x[kept], y[kept])), int).reshape(-1, 2)
    drawn = moves.cumsum(axis=0) * [raster.x_step, -raster.y_step]
    assert len(drawn) < 1100
    assert drawn[drawn[:, 1].argmax()] == pytest.approx([at, 1], abs=0.002)


def test_the_aldehyde_report_is_small(shared, page):
    folder = shared / "data/aldehydes"
    text = page(specpr.read_runs(folder / "runs", sheet=folder / "sheet.csv").pr.analyze())
    assert len(text.encode()) < 5e6
    assert text.count('id="run-') == 26
    assert "is simulated" not in text
