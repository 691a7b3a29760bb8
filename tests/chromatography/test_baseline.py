import numpy as np
import pybaselines
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from tests.chromatography.made import TIME, run
from tests.contract.case import spectra

PEAKS = [("a", 1, 10), ("b", 2, 3), ("c", 2.06, 20), ("d", 3, 0.3)]


@given(st.floats(-50, 50), st.floats(0.008, 0.03), st.integers(0, 99))
def test_drift_goes_and_peaks_stay(drift, sigma, seed):
    corrected = run(*PEAKS, drift=drift, seed=seed, sigma=sigma).pr.baseline()
    assert abs(corrected - run(*PEAKS, seed=seed, sigma=sigma)).max() < 0.3


def test_a_small_peak_on_the_flank_of_a_large_one_stays():
    x = run(*PEAKS, sigma=0.013)
    assert abs(x.pr.baseline() - x).max() < 0.3


def test_one_set_of_weights_keeps_the_data_bilinear():
    corrected = run(*PEAKS[1:3], drift=20, noise=0).pr.baseline()
    sizes = np.linalg.svd(corrected, compute_uv=False)
    assert sizes[3] < 1e-9 * sizes[0]
    assert sizes[2] < 1e-3 * sizes[0]


def test_a_window_cut_close_keeps_its_area():
    cut = run(("a", 2, 10), drift=10).sel(time=slice(1.85, 2.25))
    assert cut.pr.baseline().integrate("time").max() == pytest.approx(10, rel=0.02)


@pytest.mark.parametrize(
    ("method", "options"), [("arpls", {}), ("asls", {"lam": 1e3}), ("modpoly", {"poly_order": 1})]
)
def test_single_traces_are_pybaselines(method, options):
    x = spectra()[:3]
    fit = getattr(pybaselines.Baseline(x.wavelength.values), method)
    expected = [row - fit(row, **options)[0] for row in x.values]
    np.testing.assert_allclose(x.pr.baseline(method, **options), expected, atol=1e-9)


@pytest.mark.parametrize(
    "options", [{"method": "nope"}, {"lam": 3}, {"width": -1}, {"method": "asls", "nope": 1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(specpr.SpecprError, match=r"nope|width"):
        run().pr.baseline(**options)


def test_each_run_loses_its_nearest_blank():
    kind = ["sample", "Blank", "sample", "sample", "sample", "blank ", "sample"]
    x = xr.DataArray(np.outer(np.arange(7.0), np.ones(3)), dims=("sample", "time"))
    result = x.assign_coords(kind=("sample", kind)).pr.subtract_blank()
    assert result["sample"].values.tolist() == [0, 2, 3, 4, 6]
    assert result.values[:, 0].tolist() == [-1, 1, 2, -1, 1]
    with pytest.raises(specpr.LabelError, match="no run whose 'kind' is 'blank'"):
        x.pr.subtract_blank()


@pytest.mark.parametrize("offset", [1e-9, 0.0025])
def test_a_blank_on_another_grid_loses_no_points(offset):
    blank = run(time=TIME + offset, drift=20, noise=0)
    result = run(*PEAKS, drift=20, noise=0).pr.subtract_blank(blank)
    xr.testing.assert_allclose(result, run(*PEAKS, noise=0), atol=0.05)
