"""Small peaks among large ones, and results that must not jump."""

import numpy as np
import pytest
import scipy
import xarray as xr

import specpr  # noqa: F401
from specpr.chromatography.flags import SHIFTED
from specpr.core import LabelError

from . import made

TIME = np.linspace(0, 8, 3201)


def _trace(peaks, noise=0.01, seed=0):
    values = np.random.default_rng(seed).normal(0, noise, len(TIME))
    values += sum(area * made.profile(TIME, at, **shape) for at, area, shape in peaks)
    return xr.DataArray(values, {"time": TIME}, attrs={"units": "mAU"})


@pytest.mark.parametrize("seed", range(3))
def test_small_peaks_in_a_crowded_run_are_not_taken_for_noise(seed):
    rng = np.random.default_rng(seed)
    centres = np.arange(1.7, 7.8, 0.2) + rng.uniform(-0.02, 0.02, 31)
    areas = np.exp(rng.uniform(np.log(0.06), np.log(3), len(centres)))
    found = _trace([(*each, {}) for each in zip(centres, areas, strict=True)], 0.003).pr.peaks()
    gaps = np.abs(found.retention_time.values - centres[:, None])
    assert (gaps.min(axis=1) < 0.03).all()
    assert found.signal_to_noise.values[gaps.argmin(axis=1)].min() > 3


@pytest.mark.parametrize("smoothing", [2, 4])
def test_filtered_noise_makes_no_peaks(smoothing):
    noise = np.random.default_rng(smoothing).normal(0, 0.1, len(TIME))
    trace = _trace([(2, 5, {}), (5, 5, {})], 0) + scipy.ndimage.gaussian_filter1d(noise, smoothing)
    assert trace.pr.peaks().sizes["peak"] == 2


def test_a_shoulder_on_a_tailing_peak_is_listed():
    shape = {"sigma": 0.015, "tail": 2.5}
    found = _trace([(3, 20, shape), (3.12, 2.5, shape), (6, 20, shape)], 0.1).pr.peaks()
    np.testing.assert_allclose(found.area, [20, 2.5, 20], rtol=0.15)


def test_the_signal_to_noise_of_a_run_that_one_peak_fills():
    trace = _trace([(4, 300, {"sigma": 0.5})], 0.2)[::8]
    # Noise of 0.2 has a range of about 1.
    assert float(trace.pr.peaks().signal_to_noise.max()) > float(trace.max())


def test_a_calibration_bends_gradually():
    amounts = np.array([1, 2, 5, 10, 20, 15.0])
    exponents = np.linspace(1, 1.12, 121)
    labels = {"sample": list("abcdex"), "compound": [f"c{n}" for n in range(len(exponents))]}
    scatter = np.array([1.03, 0.95, 0.98, 1.04, 1, 1])[:, None]
    areas = xr.DataArray(scatter * amounts[:, None] ** exponents, labels)
    stated = areas.copy(data=np.outer([*amounts[:5], np.nan], np.ones(len(exponents))))
    result = areas.pr.calibrate(stated)
    assert result.curve.values[[0, -1]].tolist() == ["line", "power"]
    assert np.abs(np.diff(np.log(result.concentration.sel(sample="x")))).max() < 0.02


def test_a_trace_is_not_blown_up_by_a_negative_intercept():
    labels = {"sample": list("abcdx"), "compound": ["c"]}
    areas = xr.DataArray([[0.5], [1.5], [4.5], [9.5], [0.005]], labels)
    stated = areas.copy(data=[[1], [2], [5], [10], [np.nan]])
    trace = areas.pr.calibrate(stated).sel(sample="x", compound="c")
    assert float(trace.concentration) < 0.03
    assert float(trace.concentration_high) > 0.5


def test_a_huge_solvent_peak_is_not_calibrated():
    solvent = ("b", 0.6, 40)
    rows = {f"s{n}": ("standard", {"a": 1}, [("a", 2, 0.3), solvent]) for n in range(2)}
    with pytest.raises(LabelError, match="retention_times"):
        made.study(rows).pr.analyze()


def test_the_range_allows_for_a_response_that_bends_above_the_standards():
    rows = made.standards("a", 2, (0.5, 1, 2, 4)) | {"x": made.sample(("a", 2, 160))}
    runs = made.study(rows, drift=0).isel(wavelength=12, drop=True)
    runs = runs.copy(data=-1000 * np.log10((10 ** (-runs.values / 1000) + 0.01) / 1.01))
    result = runs.pr.analyze().sel(sample="x", compound="a")
    assert result.concentration < 140 < 160 < result.concentration_high


def test_a_peak_that_alone_has_moved_is_flagged_on_one_channel():
    times = {"a": 1, "b": 2, "c": 3}
    rows = {
        f"s{n}": ("standard", dict.fromkeys(times, n), [("a", at, n) for at in times.values()])
        for n in (1, 2, 4)
    }
    rows["x"] = made.sample(("a", 1, 2), ("a", 1.93, 3), ("a", 3, 2))
    runs = made.study(rows).isel(wavelength=12, drop=True)
    result = runs.pr.analyze(retention_times=times).sel(sample="x", compound="b")
    assert SHIFTED in result["flags"].item() or result.verdict != "present"
    assert result.concentration_low == 0
