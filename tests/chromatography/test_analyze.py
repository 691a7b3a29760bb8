import numpy as np
import pytest
import xarray as xr

import specpr
from tests.chromatography.made import SPECTRA, TIME, library, run, sample, standards, study


def cell(result, name, compound):
    return result.sel(sample=name, compound=compound)


def assert_reads(result, name, compound, truth, rel=0.02):
    one = cell(result, name, compound)
    assert float(one.concentration) == pytest.approx(truth, rel=rel)
    assert one.concentration_low <= truth <= one.concentration_high


@pytest.mark.parametrize(("seconds", "n_times"), [(0.5, 400), (3, 960), (60, 2400)])
def test_the_same_defaults_recover_simulated_studies(seconds, n_times):
    runs = specpr.datasets.simulate_study(
        n_times, n_samples=5, peak_width=seconds / 60, n_times=n_times, n_wavelengths=40
    )
    result, truth = runs.pr.analyze(), specpr.datasets.true_concentration(runs)
    known = result.sel(compound=truth.compound)
    np.testing.assert_allclose(known.concentration, truth, rtol=0.03)
    assert ((known.concentration_low <= truth) & (truth <= known.concentration_high)).all()
    assert (known.flags == "").all()
    (impurity,) = result.area.where(~result.known, drop=True).T
    assert np.corrcoef(impurity, runs.true_impurity)[0, 1] > 0.99
    assert (result.unexplained.where(result.kind != "blank", 0) < 1).all()


def test_four_standards_make_one_compound_with_a_four_level_line():
    result = study(standards("a", 1.5) | {"x": sample(("a", 1.5, 7))}).pr.analyze()
    assert result.compound.values.tolist() == ["a"]
    assert result.in_calibration.sum() == 4
    assert result.r_squared > 0.9999
    assert 0 < result.lod < result.loq < 0.1
    assert_reads(result, "x", "a", 7)
    assert result.concentration.units == "mM"
    assert (result.flags == "").all()


def test_one_level_gives_a_wider_interval():
    widths = []
    for levels in [(10,), (2, 5, 10, 20)]:
        result = study(standards("a", 1.5, levels) | {"x": sample(("a", 1.5, 10))}).pr.analyze()
        assert_reads(result, "x", "a", 10)
        widths.append(float((result.concentration_high - result.concentration_low)[-1, 0]))
    assert widths[0] > 1.5 * widths[1]


@pytest.mark.parametrize("gap", [0.05, 0.08, 0.3])
def test_one_spectrum_twice_is_told_apart_by_retention(gap):
    rows = standards("ortho", 1.5, (5, 10), "a") | standards("para", 1.5 + gap, (5, 10), "a")
    rows["both"] = sample(("a", 1.5, 8), ("a", 1.5 + gap, 6))
    rows["first"], rows["second"] = sample(("a", 1.5, 7)), sample(("a", 1.5 + gap, 9))
    result = study(rows).pr.analyze()
    assert result.compound.values.tolist() == ["ortho", "para"]
    found = result.concentration.sel(sample=["both", "first", "second"])
    np.testing.assert_allclose(found, [[8, 6], [7, 0], [0, 9]], rtol=0.03, atol=0.15)


def test_a_target_with_the_spectrum_of_a_standard_needs_its_retention():
    runs = study(standards("a", 1.5) | {"both": sample(("a", 1.5, 4), ("a", 1.7, 9))})
    twin = library("a").assign_coords(compound=["twin"])
    with pytest.warns(UserWarning, match="'twin' has the spectrum of 'a'"):
        result = runs.pr.analyze(twin)
    assert_reads(result, "both", "a", 4)
    assert result.library_match.values.tolist() == ["twin", "twin"]
    placed = runs.pr.analyze(twin, retention_times={"twin": 1.7})
    assert cell(placed, "both", "twin").area == pytest.approx(9, rel=0.02)


def test_an_isomer_without_a_standard_is_not_the_compound():
    rows = standards("a", 1.5) | standards("b", 2.5, (5,))
    rows["both"] = sample(("a", 1.5, 4), ("a", 1.7, 9), ("b", 2.5, 5))
    rows["isomer"] = sample(("a", 1.7, 9), ("b", 2.5, 5))
    result = study(rows).pr.analyze()
    assert_reads(result, "both", "a", 4)
    assert cell(result, "isomer", "a").verdict == "absent"
    np.testing.assert_allclose(result.area[-2:, 2], 9, rtol=0.02)


@pytest.mark.parametrize("stretch", [False, True])
def test_retention_drift_of_several_widths_is_followed(stretch):
    rows = standards("a", 1.5, (5, 10)) | standards("b", 3.0, (5, 10))
    for n in range(1, 9):
        at = np.array([1.5, 2.2, 3.0])
        at = at * (1 + 0.01 * n) if stretch else at + 0.025 * n
        rows[f"x{n}"] = sample(("a", at[0], 6), ("c", at[1], 3), ("b", at[2], 8))
    result = study(rows).pr.analyze()
    assert result.sizes["compound"] == 3
    np.testing.assert_allclose(result.area[4:], [[6, 8, 3]] * 8, rtol=0.02)


@pytest.mark.parametrize("gap", [-0.06, -0.04, 0.04, 0.08])
@pytest.mark.parametrize("area", [0.5, 8, 30])
def test_an_unknown_neighbour_does_not_bias(gap, area):
    rows = standards("a", 1.5, (5, 10)) | {"x": sample(("a", 1.5, 8), ("b", 1.5 + gap, area))}
    assert_reads(study(rows).pr.analyze(), "x", "a", 8, rel=0.03)


def test_known_compounds_that_elute_exactly_together():
    rows = standards("a", 1.5, (5, 10)) | standards("b", 1.5, (5, 10))
    rows |= {
        "x": sample(("a", 1.5, 8), ("b", 1.5, 6)),
        "y": sample(("a", 1.5, 10), ("b", 1.5, 0.3)),
    }
    result = study(rows).pr.analyze()
    np.testing.assert_allclose(result.concentration[-2:], [[8, 6], [10, 0.3]], rtol=0.03)


@pytest.mark.parametrize("area", [1.5, 20])
def test_an_unknown_exactly_under_a_compound_is_never_confident(area):
    rows = standards("a", 1.5, (5, 10)) | {"x": sample(("a", 1.5, 8), ("b", 1.5, area))}
    one = cell(study(rows).pr.analyze(), "x", "a")
    assert one.verdict == "undecided"
    assert one.flags != ""
    assert one.concentration_low <= 8 <= one.concentration_high


def test_mixed_standards_are_told_apart_by_their_amounts():
    levels = [(2, 12), (6, 6), (12, 3)]
    rows = {
        f"s{a}": ("standard", {"a": a, "b": b}, [("a", 2.0, a), ("b", 1.2, b)]) for a, b in levels
    }
    result = study(rows | {"x": sample(("a", 2.0, 5), ("b", 1.2, 9))}).pr.analyze()
    np.testing.assert_allclose(result.concentration[-1], [5, 9], rtol=0.02)


@pytest.mark.parametrize(
    "hint",
    [
        {"retention_times": {"a": 2.0, "b": 1.2}},
        {"retention_times": {"a": 2}},
        {"targets": library("a", "b")},
    ],
)
def test_a_dilution_series_of_a_mixture_needs_a_hint(hint):
    rows = {
        f"s{n}": ("standard", {"a": n, "b": n}, [("a", 2.0, n), ("b", 1.2, 3 * n)])
        for n in (2, 4, 8)
    }
    runs = study(rows | {"x": sample(("a", 2.0, 5), ("b", 1.2, 9))})
    with pytest.raises(specpr.LabelError, match=r"1\.21\d .*2\.01\d .*retention_times"):
        runs.pr.analyze()
    np.testing.assert_allclose(runs.pr.analyze(**hint).concentration[-1], [5, 3], rtol=0.02)


@pytest.mark.parametrize("clip", [np.inf, 2500])
def test_a_saturated_wrong_standard_changes_nothing(clip):
    rows = standards("a", 1.5, (3, 6, 9, 12)) | {"x": sample(("a", 1.5, 7))}
    clean = study(rows).pr.analyze()
    rows["wrong"] = ("standard", {"a": 15}, [("a", 1.5, 150)])
    result = study(rows).clip(max=clip).pr.analyze()
    assert result.compound.values.tolist() == ["a"]
    wrong = cell(result, "wrong", "a")
    assert "saturated" in wrong.flags.item()
    assert "left out" in wrong.flags.item()
    assert not wrong.in_calibration
    np.testing.assert_allclose(result.concentration[:-1], clean.concentration, rtol=1e-3)


@pytest.mark.parametrize("levels", [(2, 5, 10), (2, 5, 10, 20)])
@pytest.mark.parametrize("factor", [0, 0.5, 1.4])
def test_an_outlying_standard_is_left_out(levels, factor):
    rows = standards("a", 1.5, levels) | {"x": sample(("a", 1.5, 7))}
    rows["a5"] = ("standard", {"a": 5}, [("a", 1.5, 5 * factor)])
    result = study(rows).pr.analyze()
    assert "left out" in cell(result, "a5", "a").flags.item()
    assert_reads(result, "x", "a", 7)


@pytest.mark.parametrize("ceiling", [600, 2300])
def test_a_clipped_sample_is_flagged_and_measured_at_other_wavelengths(ceiling):
    area = ceiling / 12
    rows = standards("a", 1.5) | {"x": sample(("a", 1.5, area))}
    result = study(rows).clip(max=ceiling).pr.analyze()
    assert result.sizes["compound"] == 1
    assert "saturated" in cell(result, "x", "a").flags.item()
    assert_reads(result, "x", "a", area, rel=0.03)


def test_values_outside_the_calibration_are_flagged():
    rows = standards("a", 1.5)
    rows |= {
        name: sample(("a", 1.5, area))
        for name, area in [("high", 40), ("low", 1), ("trace", 0.005)]
    }
    result = study(rows | {"none": sample(), "control": sample(("a", 1.5, 8), a=10)}).pr.analyze()
    flags = result.flags.sel(compound="a").to_series()
    assert flags["high"] == "extrapolated above the standards"
    assert flags["low"] == "extrapolated below the standards"
    assert "below LOQ" in flags["trace"]
    assert flags["control"] == "differs from its stated amount"
    none = cell(result, "none", "a")
    assert (none.verdict, none.concentration, none.flags) == ("absent", 0, "")
    assert 0 < none.concentration_high < 0.1


def test_an_internal_standard_cancels_the_injected_volume():
    def injected(a, volume, kind="standard"):
        stated = {"is": 5} | ({"a": a} if kind == "standard" else {})
        return kind, stated, [("a", 1.5, a * volume), ("c", 2.5, 5 * volume)]

    rows = {"s1": injected(2, 1), "s2": injected(6, 0.7), "s3": injected(12, 1.3)}
    rows |= {"blank": ("blank", {"is": 5}, [("c", 2.5, 5)]), "x": injected(7, 0.5, "sample")}
    rows["forgotten"] = sample(("a", 1.5, 7), **{"is": 5})
    result = study(rows).pr.analyze(internal_standard="is")
    assert_reads(result, "x", "a", 7)
    assert np.isnan(cell(result, "forgotten", "a").concentration)
    assert "no internal standard" in cell(result, "forgotten", "a").flags.item()


def test_a_blank_removes_system_peaks_but_not_its_carry_over():
    ghost = ("d", 1.53, 3)
    rows = {
        n: (k, s, [*p, ghost])
        for n, (k, s, p) in (standards("a", 1.5) | {"x": sample(("a", 1.5, 3))}).items()
    }
    result = study(rows | {"blank": ("blank", {}, [ghost, ("a", 1.5, 0.4)])}).pr.analyze()
    assert_reads(result, "x", "a", 3)
    assert "found where stated absent" in cell(result, "blank", "a").flags.item()
    assert (result.area.sel(sample="x")[1:] == 0).all()


def test_without_standards_there_are_areas_and_library_matches():
    rows = {f"x{n}": sample(("a", 1.5, n), ("c", 1.55, 10 - n), ("d", 3, 2)) for n in (2, 5, 8)}
    runs = study(rows).drop_vars("kind").assign_coords(batch=("sample", list("ppq")))
    result = runs.pr.analyze(library("a", "b"), library=library("b", "c"))
    assert result.compound.values.tolist() == ["a", "b", "unknown 1.56", "unknown 3.01"]
    assert result.library_match.values[2:].tolist() == ["c", ""]
    np.testing.assert_allclose(result.area, [[n, 0, 10 - n, 2] for n in (2, 5, 8)], rtol=0.02)
    assert result.concentration.isnull().all()
    assert result.area.pr.pca().batch.values.tolist() == list("ppq")


def test_a_study_of_blanks_is_empty(tmp_path):
    result = study({"one": sample(), "two": sample()}).pr.analyze()
    assert result.sizes["compound"] == 0
    result.pr.save(tmp_path / "empty.nc")
    assert specpr.load(tmp_path / "empty.nc").pr.predict(run(("a", 2, 5))).sizes["compound"] == 1


def test_a_single_channel_study():
    rows = standards("a", 1.5) | standards("b", 1.62, (5, 10))
    runs = study(rows | {"x": sample(("a", 1.5, 7), ("b", 1.62, 6))}).sel(wavelength=261)
    np.testing.assert_allclose(runs.pr.analyze().concentration[-1], [7, 6], rtol=0.03)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: x,
        lambda x: x.pr.baseline().pr.autoscale(),
        lambda x: x.pr.bin(wavelength=6).pr.smooth(),
        lambda x: x.sel(wavelength=slice(230, 350)),
    ],
)
def test_a_saved_study_quantifies_new_runs(prepare, tmp_path):
    rows = standards("a", 1.5) | standards("b", 1.55, (5, 10)) | {"x": sample(("c", 3, 4))}
    prepare(study(rows)).pr.analyze().pr.save(tmp_path / "study.nc")
    later = {"y": sample(("a", 1.53, 6), ("b", 1.58, 9), ("c", 3.03, 2), ("d", 0.7, 5))}
    new = study(later, time=np.linspace(0.1, 3.9, 1000)).isel(wavelength=slice(None, None, -1))
    result = specpr.load(tmp_path / "study.nc").pr.predict(new)
    assert result.compound.values.tolist() == ["a", "b", "unknown 3.01", "unknown 0.71"]
    np.testing.assert_allclose(result.concentration[0, :2], [6, 9], rtol=0.02)
    assert float(result.area[0, 2]) == pytest.approx(2, rel=0.03)


def test_new_runs_in_other_units_or_too_short_are_not_misread():
    fitted = study(standards("a", 3.0)).pr.analyze()
    with pytest.raises(specpr.DataError, match="in AU"):
        fitted.pr.predict((run(("a", 3, 5)) / 1000).assign_attrs(units="AU"))
    short = fitted.pr.predict(run(("b", 1, 5), time=TIME[:400])).sel(compound="a")
    assert short.verdict == "undecided"
    assert short.flags == "elutes outside the run"
    assert np.isnan(short.concentration)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"internal_standard": "z"}, "internal_standard must be one of 'a'"),
        ({"retention_times": {"z": 1}}, "names 'z'"),
        ({"retention_times": {"a": 3}}, "no peak near 3"),
        ({"weighting": "x"}, "weighting must be"),
        (
            {"amounts": xr.DataArray([[1.0]], {"sample": ["a2"], "compound": ["a"]})},
            "lacks the standards 'a5'",
        ),
        ({"targets": library("a").sel(wavelength=slice(250, 300))}, "lacks wavelength 210"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(specpr.SpecprError, match=message):
        study(standards("a", 1.5, (2, 5))).pr.analyze(**options)


def test_standards_without_a_peak_or_with_the_same_one_are_refused():
    with pytest.raises(specpr.DataError, match="'a' show 0 peaks"):
        study({"s": ("standard", {"a": 1}, [])}).pr.analyze()
    with pytest.raises(specpr.DataError, match="cannot be told apart"):
        study(standards("a", 1.5, (5,)) | standards("b", 1.5, (5,), "a")).pr.analyze()


def test_spectra_are_those_of_the_standards():
    result = study(standards("b", 1.5)).pr.analyze()
    np.testing.assert_allclose(result.spectra[0], SPECTRA["b"], atol=2e-3)


@pytest.mark.parametrize("gap", [0, 0.05])
def test_a_peak_that_only_the_blank_has_is_not_subtracted(gap):
    rows = standards("a", 1.5) | {"x": sample(("a", 1.5, 3))}
    result = study(rows | {"blank": ("blank", {}, [("b", 1.5 + gap, 5)])}).pr.analyze()
    assert_reads(result, "x", "a", 3)


def test_an_isomer_within_the_peak_shows_in_its_width():
    rows = standards("a", 1.5) | {"x": sample(("a", 1.5, 8), ("a", 1.535, 5))}
    one = cell(study(rows).pr.analyze(), "x", "a")
    assert "wider than in its standards" in one.flags.item()
    assert one.concentration_low < 8


def test_runs_of_another_method_are_not_read_as_empty():
    fitted, late = study(standards("a", 1.5)).pr.analyze(), run(("a", 2.2, 5))
    assert fitted.pr.predict(late).verdict.sel(compound="a") == "undecided"
    with pytest.raises(specpr.DataError, match="Time is in s"):
        fitted.pr.predict(late.assign_coords(time=("time", 60 * TIME, {"units": "s"})))
