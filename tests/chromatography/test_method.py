"""What each key of a method does, and what a wrong one is told."""

import tomllib
from functools import cache

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import specpr
from specpr.chromatography.method import read_method
from specpr.chromatography.method_file import method_text
from tests.chromatography.made import SPECTRA, WAVELENGTH, sample, standards, study

TIME = np.linspace(0, 3, 401)
ROWS = standards("a", 1.0, (5, 10, 20)) | {
    "x": sample(("d", 0.3, 3), ("a", 1.0, 12), ("b", 1.8, 2), ("c", 2.5, 0.2)),
    "y": sample(("d", 0.3, 3), ("a", 1.0, 8), ("c", 2.5, 1)),
}
RUNS = study(ROWS, time=TIME, noise=0.02)
NAMED = {"compounds": {"b": {"retention": 1.82, "relative_to": "a", "response_factor": 0.5}}}


@cache
def plain():
    return RUNS.pr.analyze()


def at(name, wavelength):
    return np.interp(wavelength, WAVELENGTH, SPECTRA[name])


def test_a_peak_is_named_and_read_on_another_calibration_on_later_days_too():
    result = RUNS.pr.analyze(method=NAMED)
    later = study({"z": sample(("a", 1.02, 6), ("b", 1.84, 3))}, time=TIME)
    for found, run, amount in (
        (result, "x", 4),
        (result, "y", 0),
        (result.pr.predict(later), "z", 6),
    ):
        assert found.compound.values[found.known].tolist() == ["a", "b"]
        one = found.sel(sample=run, compound="b")
        assert one.concentration == pytest.approx(amount, rel=0.02)
        assert one.concentration_low <= amount <= one.concentration_high
    assert result.relative_retention.sel(sample="x", compound="b") == pytest.approx(1.8, abs=0.02)


def test_a_compound_with_standards_is_renamed_and_still_recalibrated():
    result = RUNS.pr.analyze(
        method={"compounds": {"aspirin": {"retention": 1.01, "curve": "power"}}}
    )
    assert result.compound.values[0] == "aspirin"
    later = result.pr.predict(0.9 * RUNS).sel(compound="aspirin")
    assert later.curve == "power"
    np.testing.assert_allclose(later.concentration, [5, 10, 20, 12, 8], rtol=0.01)


@pytest.mark.parametrize(("method", "nm"), [(None, 246), ({"wavelength": 280}, 280)])
def test_areas_and_their_percentages_are_at_one_wavelength(method, nm):
    result = RUNS.sel(sample="x").drop_vars("a").pr.analyze(method=method).squeeze("sample")
    peaks = {"d": 3, "a": 12, "b": 2, "c": 0.2}
    areas = np.array([area * at(name, nm) for name, area in peaks.items()])
    np.testing.assert_allclose(result.area_percent, 100 * areas / areas.sum(), atol=0.15)
    assert result.attrs["area_percent_wavelength"] == nm
    np.testing.assert_allclose(result.area, areas if method else [*peaks.values()], 0.02, 0.005)


def test_a_wavelength_changes_no_concentration():
    result = RUNS.pr.analyze(method={"wavelength": 280})
    np.testing.assert_allclose(result.concentration, plain().concentration, rtol=1e-6)


def test_a_peak_under_the_reporting_limit_is_not_counted_in_that_run():
    result = RUNS.pr.analyze(method={"report_from": 1.5, "ignore": [(0, 0.5)]})
    assert result.compound.values.tolist() == ["a", "unknown 1.81", "unknown 2.51"]
    percent = result.area_percent.sel(sample=["x", "y"])
    assert np.isnan(percent[0, 2]) and percent[1, 2] > 1.5
    np.testing.assert_allclose(percent.sum("compound"), 100)


def test_an_integration_is_the_signal_above_a_straight_line():
    hand = {"compound": "a", "start": 0.96, "end": 1.05, "reason": "skim; as asked"}
    method = {"integrate": [hand | {"run": "y", "end": 1.11, "reason": ""}, hand]}
    result = RUNS.pr.analyze(method=method).sel(compound="a")
    for name, end in ("a5", 1.05), ("x", 1.05), ("y", 1.11):
        trace = RUNS.sel(sample=name, wavelength=246, time=slice(0.959, end + 0.001))
        line = np.linspace(trace[0].item(), trace[-1].item(), len(trace))
        assert result.area.sel(sample=name) == pytest.approx(np.trapezoid(trace - line, trace.time))
    assert result.flags.sel(sample="x") == "integrated by hand: skim, as asked"
    assert result.concentration.sel(sample="x") == pytest.approx(12, rel=0.01)
    assert result.tailing.notnull().all()


def test_a_peak_that_was_not_found_can_be_integrated_or_reported_as_absent(tmp_path):
    compounds = {"new": {"retention": 2.1}, "none": {"retention": 1.4, "optional": True}}
    compounds["under"] = {"retention": 1.0, "optional": True, "relative_to": "a"}
    hand = {"compound": "new", "start": 1.7, "end": 2.2, "run": "x"}
    result = RUNS.pr.analyze(method={"compounds": compounds, "integrate": [hand]})
    for found in result, result.pr.predict(RUNS[-2:]):
        x = found.sel(sample="x")
        assert x.verdict.sel(compound=["none", "under"]).values.tolist() == ["absent", "undecided"]
        assert 0 < x.area_high.sel(compound="none") < 0.05
        assert np.isnan(x.concentration.sel(compound="under"))
    x = result.sel(sample="x", compound=["new", "unknown 1.81"])
    np.testing.assert_allclose(x.area, [2, 0], atol=0.06)
    assert x.flags.values[1] == "counted with a neighbour, by hand"
    result.pr.report(tmp_path / "report.html")
    assert 'class="hand"' in (tmp_path / "report.html").read_text("utf-8")


def test_a_new_day_takes_a_method_of_its_own_and_the_old_one_again():
    first = {"exclude": {"a5": "spilt"}, "ignore": [[0, 0.5]]}
    saved, later = RUNS.pr.analyze(method=first), RUNS[-2:]
    assert saved.pr.predict(RUNS).sizes["sample"] == 5
    assert saved.pr.predict(later, method=first).sizes == saved.pr.predict(later).sizes
    result = saved.pr.predict(later, method=NAMED | {"exclude": {"y": ""}})
    assert result.compound.values.tolist() == ["a", "b", "unknown 2.51"]
    assert result.concentration[0, 1] == pytest.approx(4, rel=0.02)
    with pytest.raises(specpr.MethodError, match="wavelength is not that of the saved study"):
        saved.pr.predict(later, method={"wavelength": 250})


def test_one_solution_in_several_volumes_calibrates():
    rows = {f"s{v}": ("standard", {"a": 10}, [("a", 1.0, v), ("d", 2, 4)]) for v in (2, 5, 20)}
    runs = study(rows | {"x": sample(("a", 1.0, 7))}, time=TIME)
    result = runs.assign_coords(injection_volume=("sample", [2, 5, 20, 10])).pr.analyze()
    assert result.concentration.sel(sample="x", compound="a") == pytest.approx(7, rel=0.01)


def test_a_saved_method_holds_the_arguments_and_is_not_written_over_an_edited_one(tmp_path):
    path, result = tmp_path / "method.toml", RUNS.pr.analyze(weighting="1/x", intercept=True)
    result.pr.save_method(path)
    result.pr.save_method(path)
    assert set(tomllib.loads(path.read_text("utf-8"))["compounds"]) == set(result.compound.values)
    again = RUNS.pr.analyze(method=path)
    xr.testing.assert_allclose(again, result, rtol=1e-9)
    path.write_text(
        edited := path.read_text("utf-8").replace("unknown 1.81", "杂质 B"), "utf-8-sig"
    )
    with pytest.raises(specpr.FileError, match="would be lost"):
        result.pr.save_method(path)
    assert path.read_text("utf-8-sig") == edited
    assert RUNS.pr.analyze(method=path).compound.values[1] == "杂质 B"


def test_the_examples_in_a_saved_method_are_valid(tmp_path):
    plain().pr.save_method(tmp_path / "method.toml")
    lines = (tmp_path / "method.toml").read_text("utf-8").splitlines()
    live = [
        line[2:] if line.startswith("# [[") or line[2:].split(" = ")[0].isidentifier() else line
        for line in lines
        if line.startswith("# ") or line == "[suitability]"
    ]
    method = read_method(tomllib.loads("\n".join(live)))
    assert method.exclude and method.integrate and method.suitability.plates == 2000


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip))
def test_any_text_comes_back_from_the_file(text):
    hand = {"compound": text, "run": text, "start": 1, "end": 2, "reason": text}
    compounds = {text: {"retention": 1.5, "relative_to": text}}
    method = read_method({"exclude": {text: text}, "compounds": compounds, "integrate": [hand]})
    assert read_method(tomllib.loads(method_text(method))) == method


HAND = {"compound": "a", "start": 0.9, "end": 1.2}


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"wavelenght": 254}, "wavelenght is not a key. Is it 'wavelength'"),
        ({"compounds": {"a": {"rt": 1}}}, "compounds > a > rt is not a key.* 'retention'"),
        ({"suitability": {"ignore": [[0, 1]]}}, "move it above the first"),
        ({"wavelength": "254"}, "wavelength must be a number, not '254'"),
        ({"wavelength": True}, "wavelength must be a number"),
        ({"wavelength": np.nan}, "wavelength must be a finite"),
        ({"wavelength": 500}, "wavelength is 500, but the runs have 210 to 399 nm"),
        ({"wavelength": 390}, "'a' does not absorb"),
        ({"report_from": -1}, "report_from must be"),
        ({"ignore": [0, 1]}, "ignore > number 1 must be"),
        ({"ignore": [[1, 0.5]]}, "must start before it ends"),
        ({"ignore": [[48, 60]]}, "from 48 to 60 is outside the runs"),
        ({"ignore": [[0.5, 1.5]]}, "ignore covers 'a'"),
        ({"exclude": {"a11": "?"}}, "'a11', which is not a run. Is it 'a10'"),
        ({"exclude": dict.fromkeys(ROWS, "")}, "every run"),
        ({"main": "z"}, "main names 'z'"),
        ({"compounds": {"a": {"curve": "cubic"}}}, "a > curve must be 'line'.* not 'cubic'"),
        ({"compounds": {"z": {"curve": "line"}}}, "names 'z', which is not in the sheet"),
        ({"compounds": {"z": {"retention": 7}}}, "retention of 'z', 7, is outside"),
        ({"compounds": {"z": {"retention": 1.4}}}, r"'z' at 1.4, but no run .* 1\.81.* optional"),
        ({"compounds": {"a": {"retention": 1.4}}}, "'a'.*1.4|1.4.*'a'"),
        ({"compounds": {"b": {"retention": 1.8, "relative_to": "c"}}}, "relative_to names 'c'"),
        ({"compounds": {"b": {"retention": 1.8, "response_factor": 2}}}, "needs relative_to"),
        ({"integrate": [HAND | {"compound": "A"}]}, "integrate names 'A'"),
        ({"integrate": [HAND | {"run": "z"}]}, "integrate names 'z', which is not a run"),
        ({"integrate": [HAND | {"end": 3.5}]}, "from 0.9 to 3.5 is outside"),
        ({"integrate": [HAND | {"end": 0.901}]}, "fewer than 3 scans"),
        ({"integrate": [{"compound": "a", "start": 1}]}, "integrate > number 1 > end is missing"),
        ([1], "a path or a dict"),
    ],
)
def test_a_mistake_is_named(method, message):
    with pytest.raises(specpr.SpecprError, match=message):
        RUNS.pr.analyze(method=method)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n[compounds.impurity A]", "not valid TOML.* line 2.* quotation marks"),
        ("[compounds.peak_2.5]\nretention = 2.5", "compounds > peak_2 > 5 is not a key"),
        ("exclude = { x = 3 }", "exclude > x must be text"),
    ],
)
def test_a_mistake_in_a_file_names_the_file(text, message, tmp_path):
    (tmp_path / "m.toml").write_text(text)
    with pytest.raises(specpr.MethodError, match=f"m.toml.*{message}"):
        RUNS.pr.analyze(method=tmp_path / "m.toml")


def test_an_internal_standard_needs_a_sheet():
    with pytest.raises(specpr.SpecprError, match="'tetralin' needs a sample sheet"):
        RUNS.reset_coords(drop=True).pr.analyze(internal_standard="tetralin")


def test_a_saved_method_repeats_a_real_study(shared, tmp_path):
    folder = shared / "data/studies/fast_gradient"
    runs = specpr.read_runs(folder / "runs.nc", sheet=folder / "sheet.csv", time=(0.7, 0.95))
    runs = runs.isel(sample=(runs.kind == "blank") | (runs.ome > 0)).drop_vars(["ba", "nme2"])
    first = runs.pr.analyze()
    first.pr.save_method(tmp_path / "method.toml")
    xr.testing.assert_allclose(runs.pr.analyze(method=tmp_path / "method.toml"), first, rtol=1e-9)


def test_an_unknown_that_most_runs_lack_has_its_own_spectrum():
    np.testing.assert_allclose(plain().spectra[2], SPECTRA["b"], atol=0.005)
