import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import specpr
from specpr.factor._kernels.trilinear import core_consistency
from tests.factor.mixtures import SPECTRA, amounts, assert_close, mix, peaks

both = pytest.mark.parametrize("method", [specpr.parafac, specpr.parafac2])


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(0.04, 0.2), st.booleans())
def test_parafac_resolves_peaks_that_are_nowhere_alone(seed, spacing, unimodal):
    truth = amounts(8, seed)
    fit = mix(truth * peaks(spacing), seed=seed).pr.parafac(3, unimodal=unimodal)
    assert_close(fit.spectra, SPECTRA, 0.01)
    assert_close(fit.area, (truth * peaks(spacing)).integrate("time"), 0.01)
    assert fit.converged and fit.core_consistency > 99
    assert min(fit[name].min() for name in ("amounts", "profiles", "spectra")) >= 0


def test_only_parafac2_follows_moving_peaks():
    shift = xr.DataArray(np.linspace(-0.15, 0.15, 8), dims="sample")
    profiles = amounts(8) * peaks(0.12, shift)
    x = mix(profiles)
    fit = x.pr.parafac2(3)
    assert_close(fit.spectra, SPECTRA, 0.01)
    assert_close(fit.amounts * fit.profiles, profiles, 0.01)
    assert fit.converged and fit.core_consistency > 99
    overlaps = fit.profiles.values @ fit.profiles.values.transpose(0, 2, 1)
    np.testing.assert_allclose(overlaps, overlaps[[0] * 8], atol=1e-8)
    rigid = x.pr.parafac(3)
    assert rigid.lack_of_fit > 100 * rigid.lack_of_fit_floor


@both
@pytest.mark.parametrize("nonnegative", [True, False, "wavelength", ["sample"], ["time"]])
def test_the_factors_multiply_to_the_fit(method, nonnegative):
    x = mix(amounts(6) * peaks(0.15))
    fit = method(x, 3, nonnegative=nonnegative)
    residual = x - xr.dot(fit.amounts, fit.profiles, fit.spectra, dim="component")
    assert fit.lack_of_fit == pytest.approx(np.linalg.norm(residual) / np.linalg.norm(x))
    assert_close(fit.spectra, SPECTRA, 0.01)
    assert_close(fit.amounts, amounts(6), 0.01)


def test_diagnostics_show_too_many_components_and_proportional_amounts():
    assert mix(amounts(8) * peaks(0.1), noise=0.3).pr.parafac(5).core_consistency < 80
    truth = amounts(8)
    truth[:, 1] = 2 * truth[:, 0]
    collinearity = mix(truth * peaks(0.1)).pr.parafac(3).collinearity.values
    assert (collinearity > 0.999).sum() == 2


def test_core_consistency_against_the_explicit_tucker_core():
    rng = np.random.default_rng(0)
    a, b, c = (rng.random((2, size)) for size in (4, 5, 6))
    b, c = (factor / np.linalg.norm(factor, axis=1, keepdims=True) for factor in (b, c))
    cube = np.einsum("ki,kj,kl->ijl", a, b, c) + rng.normal(0, 0.05, (4, 5, 6))
    core = np.linalg.lstsq(np.kron(np.kron(a, b), c).T, cube.ravel())[0]
    expected = 100 * (1 - ((core - [1, 0, 0, 0, 0, 0, 0, 1]) ** 2).sum() / 2)
    assert core_consistency(cube, (a / 3, b * 3, c)) == pytest.approx(expected)


@both
def test_scaling_is_undone_and_derivatives_may_be_negative(method):
    x = mix(amounts(6) * peaks(0.15))
    assert_close(method(x.pr.autoscale(), 3).spectra, SPECTRA, 0.01)
    assert_close(method(x.pr.derivative(along="time"), 3).spectra, SPECTRA, 0.01)
    fit = method(x.pr.derivative(along="wavelength"), 3)
    assert fit.spectra.min() < -0.5 and fit.lack_of_fit < 0.003 and fit.amounts.min() > 0


def test_any_three_dimensions_and_two_runs_suffice():
    x = mix(amounts(2) * peaks(0.15)).rename(time="emission", wavelength="excitation")
    fit = x.pr.parafac(3)
    assert fit.profiles.dims == ("component", "emission") and "area" not in fit
    assert_close(fit.spectra, SPECTRA.rename(wavelength="excitation"), 0.02)


@both
def test_refusals_and_limits(method):
    x = mix(amounts(4) * peaks(0.1))
    for data, message in [(x[0], "three dim"), (x[:1], "more than one sample"), (0 * x, "zero")]:
        with pytest.raises(specpr.SpecprError, match=message):
            method(data, 2)
    fit = method(x, 3, max_iter=2)
    assert not fit.converged and fit.iterations == 2
