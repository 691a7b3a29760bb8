"""Peaks and studies that are easily misread in silence."""

import runpy

import numpy as np
import pytest
import xarray as xr

import specpr
from tests.chromatography.columns import TIME, WIDTH, heavy, overloaded, sequence, skewed, trace
from tests.chromatography.made import SPECTRA, WAVELENGTH, run, sample, standards, study

FWHM = 0.0475  # of the peaks that `run` makes


@pytest.fixture(scope="module")
def aldehydes(shared):
    folder = shared / "data/aldehydes"
    return specpr.read_runs(folder / "runs", sheet=folder / "sheet.csv")


def covers(cell, truth):
    return cell.concentration_low <= truth <= cell.concentration_high


def turned(name, towards, degrees):
    """The spectrum `name`, turned by so many degrees towards another."""
    own, other = (SPECTRA[each] / np.linalg.norm(SPECTRA[each]) for each in (name, towards))
    across = other - own * (own @ other)
    spectrum = own + np.tan(np.radians(degrees)) * across / np.linalg.norm(across)
    return spectrum / spectrum.max()


def test_noise_that_grows_with_the_signal():
    signal = 5 * skewed(3) + 20 * skewed(6)
    table = trace(signal * trace(1, 0.03, 1).values).pr.peaks()
    np.testing.assert_allclose(table.area, [5, 20], rtol=0.03)


@pytest.mark.parametrize("percent", [0.1, 0.5])
def test_an_impurity_with_a_like_spectrum_behind_the_main_peak(percent, monkeypatch):
    monkeypatch.setitem(SPECTRA, "like", turned("a", "b", 4))
    at, amount = 1.5 + 2.1 * FWHM / 0.59, 0.8 * percent
    rows = standards("a", 1.5, (40, 80)) | standards("like", at, (0.1, 0.4, 1))
    runs = study(rows | {"x": sample(("a", 1.5, 80), ("like", at, amount))}, noise=0.02)
    found = runs.pr.analyze().sel(sample="x", compound="like")
    assert found.concentration == pytest.approx(amount, rel=0.08)
    assert covers(found, amount)
    assert runs.sel(sample="x").pr.purity().retention_time.size == 2


def test_a_constant_solvent_peak_is_not_calibrated():
    signals = [300 * skewed(1) + n * skewed(5) for n in (2, 4, 8, 5)]
    runs, amounts = sequence(signals, [2, 4, 8])
    found = runs.pr.analyze(amounts=amounts).sel(compound="x")
    assert found.reference_time == pytest.approx(5, abs=0.02)
    assert found.concentration[-1] == pytest.approx(5, rel=0.02)


@pytest.mark.parametrize("channel", [slice(None), 12])
def test_a_peak_split_in_the_samples_is_flagged(channel):
    rows = standards("a", 1.5) | {"x": sample(("a", 1.5, 6), ("a", 1.5 + 1.4 * FWHM, 4))}
    found = study(rows).isel(wavelength=channel).pr.analyze().sel(sample="x", compound="a")
    assert "has its spectrum too" in found["flags"].item()
    assert covers(found, 10)


def test_an_equal_isomer_within_the_peak_is_flagged():
    rows = standards("a", 1.5) | {"x": sample(("a", 1.5, 6), ("a", 1.5 + 0.36 * FWHM, 6))}
    found = study(rows).pr.analyze().sel(sample="x", compound="a")
    assert "wider than in its standards" in found["flags"].item()


def test_an_impurity_exactly_under_a_compound_is_flagged(monkeypatch):
    monkeypatch.setitem(SPECTRA, "like", turned("a", "b", 12))
    rows = standards("a", 1.5) | {"x": sample(("a", 1.5, 8), ("like", 1.5, 3.2))}
    found = study(rows).pr.analyze().sel(sample="x", compound="a")
    assert "poor fit" in found["flags"].item()
    assert covers(found, 8)


@pytest.mark.parametrize("channel", [slice(None), 12])
def test_a_detector_that_clips_without_a_unit(channel):
    x = run(("a", 2, 100), ("b", 1, 5)).isel(wavelength=channel).clip(max=500).drop_attrs()
    assert x.pr.peaks()["flags"].values.tolist() == ["", "saturated"]


def test_white_noise_has_no_spikes():
    runs, _ = sequence([0 * TIME] * 20, [])
    table = runs.pr.peaks()
    assert (table.run_flags == "").all()
    assert table.sizes["peak"] == 0


LATE_APEX = pytest.mark.xfail(strict=True, reason="the apex of a shark fin is put half a scan late")


@pytest.mark.parametrize("shape", [pytest.param(overloaded, marks=LATE_APEX), skewed, heavy])
def test_the_figures_of_a_lone_peak_are_those_of_the_trace(shape):
    fine = np.linspace(4, 7, 30001)
    truth = np.interp(fine, TIME, shape(5))
    half, foot = (fine[truth > level * truth.max()] for level in (0.5, 0.05))
    peak = trace(2 * skewed(2) + 50 * shape(5) + 2 * skewed(8)).pr.peaks().isel(peak=1)
    assert peak.width == pytest.approx(np.ptp(half), rel=0.02)
    assert peak.tailing == pytest.approx(
        np.ptp(foot) / 2 / (fine[truth.argmax()] - foot[0]), rel=0.05
    )


@pytest.mark.parametrize("percent", [0.3, 1])
@pytest.mark.parametrize("gap", [4, 5, 6])
def test_a_rider_on_a_slow_tail(gap, percent):
    main = 1000 * (0.9 * skewed(3) + 0.1 * overloaded(3, WIDTH / 4))
    tail = np.exp(-(TIME - 3) / (1.5 * WIDTH)) * (TIME > 3) * np.cumsum(skewed(3)) * 2
    table = trace(main + tail + 10 * percent * skewed(3 + gap * WIDTH), 0.002).pr.peaks()
    assert table.retention_time[-1] == pytest.approx(3 + gap * WIDTH, abs=WIDTH / 3)
    assert table.area[-1] == pytest.approx(10 * percent, rel=0.15)
    assert table.area_low[-1] < 10 * percent < table.area_high[-1]
    assert table.area.sum() == pytest.approx(np.trapezoid(main + tail, TIME) + 10 * percent, 0.01)


def test_a_blank_s_interferent_is_in_the_range():
    interferent = ("a", 1.5, 1.5)
    rows = {"blank": ("blank", {}, [interferent])} | standards("a", 1.5)
    runs = study(rows | {"x": sample(("a", 1.5, 6), interferent)})
    assert covers(runs.pr.analyze().sel(sample="x", compound="a"), 6)


@pytest.mark.parametrize("shape", [heavy, lambda at: skewed(at, 1.3 * WIDTH)])
def test_a_clean_peak_of_another_shape_than_its_standards_keeps_its_area(shape):
    runs, amounts = sequence([n * skewed(5) for n in (2, 5, 10)] + [6 * shape(5)], [2, 5, 10])
    cube = runs * xr.DataArray(SPECTRA["a"], {"wavelength": WAVELENGTH})
    cube += np.random.default_rng(0).normal(0, 0.02, cube.shape)
    found = cube.pr.analyze(amounts=amounts).sel(compound="x")
    assert found.concentration[-1] == pytest.approx(6, rel=0.05)
    assert covers(found.isel(sample=-1), 6)


def test_a_narrow_peak_is_not_lost_to_the_hump_of_another_run():
    hump, peaks = 20 * heavy(5, 6 * WIDTH), 5 * skewed(2) + 5 * skewed(8)
    runs, _ = sequence([peaks + hump, peaks + 2 * skewed(5), peaks + 3 * skewed(5)], [])
    found = runs.pr.analyze()
    own = found.sel(compound="unknown 5.00")
    np.testing.assert_allclose(own.area[1:], [2, 3], rtol=0.03)


def test_a_study_of_many_peaks_is_saved_smaller_than_its_runs(tmp_path):
    peaks = sum(skewed(at) for at in np.arange(0.5, 9.5, 3.5 * WIDTH))
    runs = xr.concat([trace(n * peaks, seed=n) for n in (1, 2, 3, 4)], "sample")
    runs = (runs * xr.DataArray(SPECTRA["a"][::3], dims="wavelength")).astype("float32")
    result = runs.pr.analyze()
    result.pr.save(tmp_path / "study.nc")
    assert result.sizes["compound"] == 43
    assert (tmp_path / "study.nc").stat().st_size < runs.nbytes
    xr.testing.assert_equal(specpr.load(tmp_path / "study.nc").profiles, result.profiles)


def test_simulated_runs_with_growing_noise(shared):
    tool = runpy.run_path(str(shared / "tools/hard_runs.py"))
    assert tool["make"](tool["growing_noise"], 3).measure().pr.peaks().sizes["peak"] == 3


def test_traces_of_real_aldehydes_are_found_or_bounded(aldehydes):
    main, minor = (int(aldehydes[name].argmax("sample")) for name in ("nme2", "cl"))
    runs, share = aldehydes.copy(), 0.003 / float(aldehydes.cl[minor])
    runs.values[-2] = runs.values[main] + share * (runs.values[minor] - runs.values[0])
    runs.values[-3] = 0.01 * runs.values[-3] + 0.99 * runs.values[-1]
    found, whole = runs.pr.analyze(), aldehydes.pr.analyze()
    assert covers(found.isel(sample=-2).sel(compound="cl"), 0.003)
    for name in ("ba", "ome", "nme2", "cl"):
        truth = 0.01 * whole.concentration.sel(compound=name)[-3]
        assert covers(found.isel(sample=-3).sel(compound=name), truth)


def test_a_compound_that_hardly_absorbs_keeps_a_range_that_holds(aldehydes):
    whole = aldehydes.pr.analyze().concentration.sel(compound="ba")
    found = aldehydes.sel(wavelength=slice(300, 400)).pr.analyze().sel(compound="ba")
    holds = (found.concentration_low <= whole) & (whole <= found.concentration_high)
    assert (holds | (found.verdict == "undecided"))[found.kind == "sample"].all()


def test_cutting_the_runs_loses_no_clear_peak(aldehydes):
    last = aldehydes.sel(time=slice(1, 3.5)).pr.analyze().isel(sample=-2)
    area = last.area.where(abs(last.retention_time - 2.63) < 0.01).max()
    assert area == pytest.approx(1.18, rel=0.06)


def test_a_study_s_own_runs_are_predicted_as_they_were(aldehydes):
    whole = aldehydes.pr.analyze()
    again = whole.pr.predict(aldehydes[-3:]).isel(sample=[0, 1])
    before = whole.area.sel(sample=again["sample"])
    clear = before.compound[(before > 0.1).any("sample")]
    np.testing.assert_allclose(
        again.area.sel(compound=clear), before.sel(compound=clear), rtol=0.05, atol=0.01
    )
    assert not (again.area.drop_sel(compound=whole.compound) > 0.05).any()


def test_a_real_peak_before_a_dip(shared):
    folder = shared / "data/studies/fermentation"
    runs = specpr.read_runs(folder / "runs.nc", sheet=folder / "sheet.csv")
    found = runs.sel(sample=[f"A{n}" for n in range(1, 10)]).pr.analyze()
    area = found.area.where(abs(found.retention_time - 21.9) < 0.15).max("compound")
    assert ((area > 500) & (area < 1600)).all()
