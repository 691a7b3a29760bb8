"""An assay with impurities on two days, against the calculations that a laboratory writes out."""

import hashlib
import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy

import specpr
from specpr.cli import main

METHOD = """
wavelength = 272
report_from = 0.05
ignore = [[0, 0.8]]
exclude = { std_3 = "air bubble" }

[compounds."impurity A"]
retention = 3.3
relative_to = "caffeine"
response_factor = 0.8

[[integrate]]
compound = "impurity A"
run = "batch_3"
start = 3.15
end = 3.65
reason = "split <peak>"

[suitability]
rsd = 2.0
drift = 2.0
tailing = 2.0
plates = 2000
signal_to_noise = 10
"""
BATCHES = ["batch_1", "batch_2", "batch_3", "batch_4"]
STANDARDS = ["std_1", "std_2", "std_4", "std_5", "std_6", "std_7"]
WINDOWS = {"impurity B": (1.48, 1.8), "caffeine": (2.2, 2.8), "impurity A": (3.15, 3.65)}
DAYS = {
    "day1": specpr.datasets.simulate_assay(),
    "day2": specpr.datasets.simulate_assay(1, response=0.95, mishaps=False),
}


def area(runs, name, peak):
    """Above a straight line through the three scans beyond each end."""
    trace, (start, end) = runs.sel(sample=name, wavelength=272), WINDOWS[peak]
    ends = [trace.sel(time=slice(t - 0.016, t + 0.016)).mean().item() for t in (start, end)]
    inside = trace.sel(time=slice(start, end))
    return np.trapezoid(inside - np.interp(inside.time, (start, end), ends), inside.time)


def content(runs, name, peak, standards, response_factor=1.0):
    """mg/g = area / standard's area × its mg/L × purity × dilution × L / g."""
    standard = np.mean([area(runs, each, "caffeine") for each in standards])
    weight = runs.weight.sel(sample=name).item() / 1000
    return area(runs, name, peak) / response_factor / standard * 200 * 0.996 * 5 * 0.1 / weight


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Both days, through the command line."""
    folder = tmp_path_factory.mktemp("assay")
    (folder / "method.toml").write_text(METHOD)
    for day, runs in DAYS.items():
        files, sheet = specpr.datasets.write_study(runs, folder / day)
        command = ["analyze"] if day == "day1" else ["predict", folder / "day1.nc"]
        command += [files, "--sheet", sheet, "--out", folder / f"{day}.nc"]
        command += ["--table", folder / f"{day}.csv", "--report", folder / f"{day}.html"]
        if day == "day1":
            command += ["--method", folder / "method.toml", "--save-method", folder / "saved.toml"]
        main(list(map(str, command)))
    return folder


@pytest.fixture(scope="module")
def study(folder):
    return specpr.load(folder / "day1.nc")


def words(path):
    text = re.sub(
        "<(svg|script|style).*?</\\1>", "", Path(path).read_text("utf-8"), flags=re.DOTALL
    )
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split())


@pytest.mark.parametrize("day", DAYS)
def test_contents_are_those_of_the_written_calculation_and_the_truth(folder, day):
    runs, found = DAYS[day], specpr.load(folder / f"{day}.nc").sel(sample=BATCHES)
    standards = STANDARDS + ["std_3"] * (day == "day2")
    assert found.content.units == "mg/g"
    for name, factor, tolerance in ("caffeine", 1, 0.003), ("impurity A", 0.8, 0.03):
        one, truth = found.sel(compound=name), runs[f"true_{name.lower().replace(' ', '_')}"]
        expected = [content(runs, batch, name, standards, factor) for batch in BATCHES]
        np.testing.assert_allclose(one.content, expected, rtol=tolerance)
        np.testing.assert_allclose(one.content, truth.sel(sample=BATCHES), rtol=tolerance + 0.005)


def test_area_percent_disregards_the_solvent_and_what_is_under_the_limit(study):
    assert study.compound.values.tolist() == ["caffeine", "impurity A", "unknown 1.60"]
    areas = np.array([[area(DAYS["day1"], batch, peak) for peak in WINDOWS] for batch in BATCHES])
    percent = 100 * areas / areas.sum(axis=1, keepdims=True)
    found = study.sel(sample=BATCHES, compound=["unknown 1.60", "caffeine", "impurity A"])
    np.testing.assert_allclose(found.area_percent, percent, atol=0.012)
    np.testing.assert_allclose(found.total_impurities, 100 - percent[:, 1], atol=0.015)
    np.testing.assert_allclose(
        found.relative_retention, [[1.6 / 2.4, 1, 3.3 / 2.4]] * 4, atol=0.003
    )


def test_suitability_is_that_of_usp_621(study):
    runs = DAYS["day1"]
    found = study.suitability_value.sel(compound="caffeine").to_series()
    areas = np.array([area(runs, name, "caffeine") for name in STANDARDS])
    assert found["rsd"] == pytest.approx(100 * areas.std(ddof=1) / areas.mean(), abs=0.02)
    places = [study.sample.values.tolist().index(name) for name in STANDARDS]
    slope = np.polyfit(places, areas / areas.mean(), 1)[0]
    assert found["drift"] == pytest.approx(100 * slope * np.ptp(places), abs=0.03)

    trace = runs.sel(sample="std_1", wavelength=272) - runs.sel(sample="blank", wavelength=272)
    time = np.linspace(2.2, 2.8, 6001)
    peak = scipy.interpolate.CubicSpline(trace.time, trace)(time)
    apex = time[peak.argmax()]
    half, foot = (time[peak > share * peak.max()] for share in (0.5, 0.05))
    assert found["plates"] == pytest.approx(5.54 * (apex / np.ptp(half)) ** 2, rel=0.03)
    assert found["tailing"] == pytest.approx(np.ptp(foot) / (2 * (apex - foot[0])), rel=0.03)
    # h is the range of the blank over five widths of the peak.
    blank = scipy.signal.detrend(runs.sel(sample="blank", wavelength=272).values[:960])
    noise, low = np.median(np.ptp(blank.reshape(-1, 60), axis=1)), peak.max() * 0.2 / 200
    assert found["signal_to_noise"] == pytest.approx(2 * low / noise, rel=0.15)
    verdicts = study.suitability.sel(compound="caffeine").to_series()
    assert verdicts.drop("resolution").tolist() == ["pass"] * 5
    assert np.isnan(found["resolution"])  # the solvent is ignored
    assert study.replicates.sel(compound="caffeine") == 6


def test_a_failed_limit_flags_what_rests_on_that_standard(tmp_path):
    method = {"compounds": {"a": {"retention": 3.3, "relative_to": "caffeine"}}}
    failed = DAYS["day1"].pr.analyze(method=method | {"suitability": {"rsd": 2, "plates": 1e3}})
    assert failed.suitability.sel(compound="caffeine", criterion="rsd") == "fail"
    for flags in failed.flags.sel(sample=BATCHES, compound=["caffeine", "a"]).values.ravel():
        assert "system suitability failed: rsd" in flags
    failed.pr.report(tmp_path / "failed.html")
    assert "The system suitability test has failed" in words(tmp_path / "failed.html")


def test_manual_changes_are_in_the_result_the_table_and_the_report(study, folder):
    flags = study.flags.sel(compound="impurity A").to_series()
    assert flags[flags.str.contains("by hand")].to_dict() == {
        "batch_3": "integrated by hand: split <peak>"
    }
    table = pd.read_csv(folder / "day1.csv").set_index("sample")
    assert table.columns[1] == "content [mg/g]"
    assert "integrated by hand: split <peak>" in table.loc["batch_3", "flags"].tolist()
    assert table.loc["std_3", "flags"] == "excluded by the method: air bubble"
    report = words(folder / "day1.html")
    assert "1 peak integrated by hand; 1 run left out" in report
    assert "std_3 excluded by the method: air bubble" in report
    assert re.search(r"integrated by hand: split <peak> .* impurity A in batch_3", report)
    assert report.index("Content of the sample") < report.index("Concentration in the vial")
    assert "by hand:" not in words(folder / "day2.html")


def test_the_signal_still_adds_up(study):
    raw = DAYS["day1"].sel(sample=study.sample).mean("wavelength")
    parts = (study.profiles * study.spectra.mean("wavelength")).sum("compound")
    np.testing.assert_allclose(study.baseline + parts + study.residual, raw, atol=0.002)


@pytest.mark.parametrize(
    ("day", "files"),
    [
        ("day1", ["method.toml", "day1/sheet.csv", "day1/runs/batch_2.D/DAD1.CSV"]),
        ("day2", ["day1.nc", "day2/sheet.csv", "day2/runs/std_1.D/DAD1.CSV"]),
    ],
)
def test_the_report_names_every_input_with_its_checksum(folder, day, files):
    report = words(folder / f"{day}.html")
    for file in files:
        assert f"SHA-256 {hashlib.sha256((folder / file).read_bytes()).hexdigest()}" in report
    assert f"{Path(files[0]).name} SHA-256" in report
    assert str(folder) not in report


def test_the_saved_method_gives_the_same_results(study, folder):
    runs = specpr.read_runs(folder / "day1/runs", sheet=folder / "day1/sheet.csv")
    again = runs.pr.analyze(method=folder / "saved.toml")
    assert again.flags.equals(study.flags)
    for name in ("area", "content", "content_high", "area_percent", "suitability_value"):
        np.testing.assert_allclose(again[name], study[name], rtol=1e-9)


def test_a_run_that_cannot_be_read_is_named_with_the_reason(tmp_path, capsys):
    files, sheet = specpr.datasets.write_study(DAYS["day2"][[0, 2, 8, 9]], tmp_path / "day")
    (files / "batch_2.D/DAD1.CSV").write_bytes(b"\xff\xfe")
    outputs = ["--report", tmp_path / "r.html", "--table", tmp_path / "t.xlsx"]
    main(list(map(str, ["analyze", files, "--sheet", sheet, "--skip-bad", *outputs])))
    assert re.search("Runs left out run reason batch_2.D Cannot", words(tmp_path / "r.html"))
    assert pd.read_excel(tmp_path / "t.xlsx")["sample"].iloc[-1] == "batch_2.D"
    shown = capsys.readouterr().out
    assert "left out" in shown
    assert re.search(r"Contents of the samples.*mg/g.*total", shown, re.DOTALL)
