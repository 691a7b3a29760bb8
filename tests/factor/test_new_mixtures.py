"""PARAFAC around gaps, and new samples for PARAFAC and MCR."""

import numpy as np
import pytest
import scipy
import xarray as xr

import specpr
from tests.contract.case import bands, cube, library, spectra
from tests.factor.fluorescence import EMISSION, EXCITATION, SHAPES, fluorescence, masked


def test_parafac_fits_around_masked_scatter_and_predicts_raw_samples(tmp_path):
    (x, amounts), (new, new_amounts) = fluorescence(8, 0), fluorescence(20, 1)
    masked(x).pr.parafac(3).to_netcdf(tmp_path / "model.nc")
    model, scale = xr.load_dataset(tmp_path / "model.nc"), SHAPES[0].max(axis=1)
    assert model.converged and model.core_consistency > 99
    np.testing.assert_allclose(model.spectra, SHAPES[1], atol=0.01)
    np.testing.assert_allclose(model.amounts, amounts * scale, atol=0.05)
    residuals = masked(x) - xr.dot(model.amounts, model.profiles, model.spectra, dim="component")
    assert model.lack_of_fit**2 == pytest.approx(
        float((residuals**2).sum() / (masked(x) ** 2).sum())
    )
    new[0, 10:20] = np.nan
    new[1] += np.outer(bands(EMISSION, [430], 10), bands(EXCITATION, [245], 8))
    found = model.pr.predict(new)
    assert found.outlier.values.nonzero()[0].tolist() == [1]
    np.testing.assert_allclose(found.amounts[2:], new_amounts[2:] * scale, atol=0.05)
    seen = masked(new[0]).notnull().values
    design = (model.profiles * model.spectra).values[:, seen].T
    np.testing.assert_allclose(
        found.amounts[0], scipy.optimize.nnls(design, new[0].values[seen])[0]
    )


def test_gaps_that_leave_too_little_are_refused():
    x = fluorescence(6, 0)[0]
    with pytest.raises(specpr.DataError, match=r"emission 280.*dropna"):
        x.where(x.emission > 280).pr.parafac(3)
    with pytest.raises(specpr.DataError, match="sample 2 has"):
        masked(x).pr.parafac(3).pr.predict(x.where(x["sample"] != 2))


def test_mcr_predicts_by_least_squares_on_its_spectra():
    x = spectra() - 5
    model = x[:12].pr.smooth().pr.autoscale().pr.mcr(3, targets=library())
    found = model.pr.predict(x[12:])
    expected = [
        scipy.optimize.nnls(model.spectra.values.T, row)[0] for row in x[12:].pr.smooth().values
    ]
    np.testing.assert_allclose(found.profiles, expected)
    assert found.compound.values.tolist() == model.compound.values.tolist()
    assert not found.outlier.any()
    assert model.pr.predict(x[12:] + 20 * bands(x.wavelength.values, [265], 5)).outlier.all()
    with pytest.raises(specpr.DataError, match="selected away"):
        model.sel(component=[1, 2]).pr.predict(x)


def test_mcr_predicts_concentrations_and_areas():
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 12)
    x = xr.dot(xr.DataArray(shares, dims=("sample", "compound")), library() * [[1], [3], [9]])
    model = x[:8].pr.mcr(3, targets=library(), closure=1.0, tol=1e-9)
    found = model.pr.predict(x[8:]).swap_dims(component="compound").sortby("compound")
    np.testing.assert_allclose(found.concentration, shares[8:], atol=1e-3)
    whole = cube().pr.mcr(3, targets=library())
    later = cube()[5:, 3:]
    found = cube()[:5].pr.mcr(3, targets=library()).pr.predict(later)
    np.testing.assert_allclose(found.area, whole.area[5:], 1e-3)
    one = cube()[0].pr.mcr(3, targets=library()).pr.predict(later[0])
    np.testing.assert_allclose(one.area, found.area[0])


def test_measured_fluorescence(shared):
    x = xr.load_dataarray(shared / "data/spectra/fluorescence.nc")
    x = x.where(x.emission > x.excitation + 10).dropna("emission", how="all")
    model = x.pr.parafac(4)
    assert model.converged
    np.testing.assert_allclose(
        model.pr.predict(x).amounts, model.amounts, atol=0.002 * model.amounts.max().item()
    )
