import numpy as np
import pytest
import scipy
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from tests.contract.case import cube, run, spectra

SIZES = {
    "length": lambda x, dims: (x**2).sum(dims) ** 0.5,
    "sum": lambda x, dims: x.sum(dims),
    "max": lambda x, dims: x.max(dims),
    "area": lambda x, dims: x.integrate(dims),
}


@pytest.mark.parametrize("norm", SIZES)
@pytest.mark.parametrize(
    ("x", "options", "dims"),
    [
        (spectra(), {}, ["wavelength"]),
        (cube(), {}, ["time", "wavelength"]),
        (cube() + 1, {"along": "time"}, ["time"]),
        (run() + 1, {}, ["wavelength"]),
        (run(), {"dim": "sample"}, ["time", "wavelength"]),
        (run()[:, 5], {}, ["time"]),
    ],
)
def test_each_observation_gets_size_one(norm, x, options, dims):
    xr.testing.assert_allclose(x.pr.normalize(norm, **options), x / SIZES[norm](x, dims))


@given(st.permutations(range(32)))
def test_area_is_taken_over_the_coordinate_in_any_order(order):
    x = spectra().assign_coords(wavelength=200 + np.arange(32.0) ** 1.5)
    found = x.isel(wavelength=order).pr.normalize("area")
    np.testing.assert_allclose(found.sortby("wavelength").integrate("wavelength"), 1)
    assert found.units == "1/nm"


@pytest.mark.parametrize("ddof", [0, 1])
def test_snv_is_the_z_score(ddof):
    expected = scipy.stats.zscore(spectra().values, axis=1, ddof=ddof)
    np.testing.assert_allclose(spectra().pr.snv(ddof=ddof), expected)


def test_msc_inverts_each_regression_on_the_mean():
    x = spectra()
    fits = [np.polyfit(x.mean("sample"), row, 1) for row in x.values]
    expected = [(row - a) / b for row, (b, a) in zip(x.values, fits, strict=True)]
    np.testing.assert_allclose(x.pr.msc(), expected)
    np.testing.assert_allclose(x[3].pr.msc(x.mean("sample")[::-1]), expected[3])


@given(st.floats(1e-3, 1e3), st.floats(-1e4, 1e4))
def test_scatter_corrections_remove_any_gain_and_offset(gain, offset):
    x, reference = spectra(), spectra().mean("sample")
    np.testing.assert_allclose((gain * x + offset).pr.snv(), x.pr.snv(), atol=1e-7)
    np.testing.assert_allclose((gain * x + offset).pr.msc(reference), x.pr.msc(), atol=1e-6)


@pytest.mark.parametrize(
    ("step", "value"),
    [
        (specpr.snv, 0.1),
        (specpr.msc, 0.1),
        (specpr.msc, -spectra().values.mean(axis=0)),
        (specpr.normalize, 0),
        (lambda x: x.pr.normalize("max"), -1),
        (lambda x: x.pr.normalize("sum"), spectra().pr.snv().values[0]),
    ],
)
def test_an_observation_without_a_size_is_named(step, value):
    x = spectra()
    x[4] = value
    with pytest.raises(specpr.DataError, match=r"at sample 's04'\."):
        step(x)


def test_msc_refuses_centred_data():
    with pytest.raises(specpr.DataError, match="before centring"):
        spectra().pr.center().pr.msc()


def test_a_run_normalised_by_scan_does_not_pass_for_one_normalised_whole():
    model = cube().pr.normalize().pr.pca(2)
    with pytest.raises(specpr.RecipeError, match="normalize"):
        model.pr.predict(run().pr.normalize())
