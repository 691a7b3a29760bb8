import numpy as np
import pytest
import scipy
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from tests.contract.case import cube, spectra


def noise(n):
    values = np.random.default_rng(n).normal(size=(3, n))
    return xr.DataArray(values, {"sample": [1, 2, 3], "wavelength": 200 + 2.0 * np.arange(n)})


@pytest.mark.parametrize("n", [2, 3, 16, 31])
def test_fourier_terms_belong_to_the_waves_that_label_them(n):
    x = noise(n)
    found = x[:, ::-1].pr.fourier()
    phase = 2 * np.pi * found.frequency * (x.wavelength - 200)
    waves = xr.where(found.wave == "cos", np.cos(phase), np.sin(phase))
    waves /= (waves**2).sum("wavelength") ** 0.5
    np.testing.assert_allclose(found, xr.dot(x, waves), atol=1e-12)
    assert found.frequency.units == "1/nm"


def test_amplitudes_are_those_of_the_waves_wherever_they_start():
    time = np.arange(64) / 16
    x = xr.DataArray(
        2 + 3 * np.cos(2 * np.pi * time + 1) + np.cos(16 * np.pi * time), {"time": time}
    )
    found = x.pr.fourier(amplitude=True).round(9).to_series()
    assert found[found > 0].to_dict() == {0: 2, 1: 3, 8: 1}


@pytest.mark.parametrize("n", [2, 8, 100, 2048])
def test_hadamard_and_walsh_are_the_matrix_products(n):
    size = 2 ** int(np.ceil(np.log2(n)))
    matrix, x = scipy.linalg.hadamard(size), noise(n)
    changes = (np.diff(matrix) != 0).sum(axis=1)
    expected = x.values @ matrix[:n] / size**0.5
    np.testing.assert_allclose(x.pr.hadamard(), expected, atol=1e-12)
    np.testing.assert_array_equal(x.pr.hadamard().sequency, changes)
    np.testing.assert_allclose(x.pr.walsh(), expected[:, changes.argsort()], atol=1e-12)
    xr.testing.assert_equal(x.pr.hadamard(2).sortby("sequency"), x.pr.walsh()[:, :2])


@given(st.integers(2, 200), st.sampled_from([specpr.fourier, specpr.hadamard, specpr.walsh]))
def test_all_terms_keep_distances(n, transform):
    np.testing.assert_allclose(transform(noise(n)).pr.distance(), noise(n).pr.distance())


def test_a_cube_is_compressed_along_its_spectra():
    found = cube().pr.fourier(9)
    assert found.sizes == {"sample": 9, "time": 151, "term": 9}
    assert (found**2).sum() > 0.95 * (cube() ** 2).sum()


def test_refusals():
    with pytest.raises(specpr.LabelError, match="regrid"):
        spectra().drop_sel(wavelength=240).pr.fourier()
    with pytest.raises(specpr.SpecprError, match="from 1 to 32"):
        spectra().pr.walsh(33)
    with pytest.raises(specpr.LabelError, match="'term' already"):
        cube().pr.fourier().pr.fourier(along="time")
