"""Smoothing, derivatives, bins and regridding."""

import numpy as np
import pytest
import scipy
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from tests.contract.case import cube, run, spectra


@pytest.mark.parametrize(("window", "polyorder", "order"), [(7, 2, 0), (5, 3, 1), (21, 4, 2)])
@pytest.mark.parametrize(
    ("x", "along", "expected_axis"),
    [
        (cube(), None, "time"),
        (cube(), "wavelength", "wavelength"),
        (run().T, None, "time"),
        (run()[:, 5], None, "time"),
        (spectra(), None, "wavelength"),
        (spectra()[0, ::-1], None, "wavelength"),
    ],
)
def test_savitzky_golay_agrees_with_scipy(x, along, expected_axis, window, polyorder, order):
    step, position = np.diff(x[expected_axis])[0], x.dims.index(expected_axis)
    expected = scipy.signal.savgol_filter(x, window, polyorder, order, step, position)
    arguments = (order, window, polyorder) if order else (window, polyorder)
    found = (specpr.derivative if order else specpr.smooth)(x, *arguments, along=along)
    np.testing.assert_allclose(found, expected, atol=1e-8 * abs(expected).max())
    xr.testing.assert_equal(found.coords.to_dataset(), x.coords.to_dataset())


@given(st.integers(0, 999))
def test_polynomials_are_exact_on_uneven_shuffled_axes(seed):
    rng = np.random.default_rng(seed)
    points = rng.permutation(1000 + np.cumsum(rng.uniform(0.1, 3, 40)))
    curve = np.polynomial.Polynomial(rng.normal(size=4), domain=[1000, 1100])
    x = xr.DataArray(curve(points), {"wavenumber": points}, attrs={"units": "AU"})
    np.testing.assert_allclose(x.pr.smooth(9, 3), x, atol=1e-10)
    second = x.pr.derivative(2, 9, 3)
    np.testing.assert_allclose(second, curve.deriv(2)(points), atol=1e-10)
    assert second.units == "AU/(1/cm)^2"


def test_a_window_does_not_reach_across_a_gap():
    x = spectra().assign_coords(wavelength=np.r_[200:216, 300:316])
    apart = xr.concat([x[:, :16].pr.smooth(), x[:, 16:].pr.smooth()], "wavelength")
    xr.testing.assert_allclose(x.pr.smooth(), apart)


def test_rounded_labels_add_no_noise_to_a_derivative():
    time = np.arange(300) / 150
    x = xr.DataArray(5 * time, {"time": time.round(4)})
    np.testing.assert_allclose(x.pr.derivative(), 5, rtol=1e-4)


def test_bins_are_means_of_values_and_positions():
    x = cube().isel(time=slice(150))
    expected = x.coarsen(time=5).mean().isel(wavelength=slice(1, 31)).coarsen(wavelength=2).mean()
    found = x.isel(wavelength=slice(30, 0, -1)).pr.bin(time=0.05, wavelength=8)
    xr.testing.assert_allclose(found, expected)
    assert found.time.units == "min"


@given(st.integers(0, 999), st.floats(0.3, 20))
def test_a_straight_line_stays_on_itself_in_bins_and_on_a_new_grid(seed, width):
    points = np.cumsum(np.random.default_rng(seed).uniform(0.5, 2, 60))
    x = xr.DataArray(3 * points + 1, {"time": points})
    for found in (x.pr.bin(width), x.pr.regrid(width)):
        np.testing.assert_allclose(found, 3 * found.time + 1)


def test_regrid_agrees_with_xarray_and_gives_labels_that_can_be_typed():
    found = cube().pr.regrid(time=0.1, wavelength=[344, 221.5])
    expected = cube().interp(time=np.arange(10, 26) / 10, wavelength=[344, 221.5])
    xr.testing.assert_allclose(found, expected)
    xr.testing.assert_allclose(cube().pr.regrid(run().time[::3]), cube()[:, ::3])
    assert found.sel(time=1.7).shape == (9, 2)


def test_regrid_fills_no_gap():
    x = spectra().drop_sel(wavelength=np.arange(260, 300, 4))
    assert not x.pr.regrid(2).sel(wavelength=slice(257, 299)).size
    with pytest.raises(specpr.LabelError, match="wavelength 280"):
        x.pr.regrid([240, 280])


@pytest.mark.parametrize("grid", [8, np.arange(230, 330, 5)])
def test_a_model_that_regrids_takes_spectra_on_another_grid(grid):
    model = spectra().sel(wavelength=slice(228, 332)).pr.regrid(grid).pr.center().pr.pca(2)
    finer = spectra().interp(wavelength=np.arange(340, 221, -0.5))
    np.testing.assert_allclose(model.pr.predict(finer).scores, model.scores)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.smooth(6), "odd"),
        (lambda x: x.pr.smooth(33), "the 32 points along 'wavelength'"),
        (lambda x: x.pr.smooth(5, 5), "window"),
        (lambda x: x.pr.derivative(3, polyorder=2), "polyorder"),
        (lambda x: x.pr.smooth(along="sample"), "separate observations"),
        (lambda x: x[:, [0, 1, 1, 2]].pr.smooth(3), "wavelength 224 more than once"),
        (lambda x: specpr.datasets.hair().pr.smooth(3), "'feature' holds 'Cu'"),
        (lambda x: cube().pr.bin(4), "Name the dimension"),
        (lambda x: x.pr.bin(time=4), "no dimension 'time'"),
        (lambda x: x.pr.bin(-1), "positive"),
        (lambda x: x.pr.bin(), "either"),
        (lambda x: x.pr.regrid([219, 230]), "wavelength 219"),
        (lambda x: x.pr.regrid([230, 230]), "distinct"),
        (lambda x: x.pr.regrid(1e-12), "GB"),
        (lambda x: x.pr.regrid(1000), "No multiple"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(spectra())
