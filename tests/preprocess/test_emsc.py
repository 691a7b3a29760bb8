import numpy as np
import pytest
import xarray as xr

import specpr
from tests.contract.case import library, spectra
from tests.supervised.data import opaque


@pytest.mark.parametrize("order", [0, 3])
def test_emsc_is_a_least_squares_fit(order):
    x, water = spectra(), library()[0]
    powers = np.vander(np.linspace(0, 1, x.shape[1]), order + 1)
    design = np.column_stack([x.mean("sample"), powers, water])
    fit = np.linalg.lstsq(design, x.values.T)[0]
    expected = (x.values.T - design[:, 1:] @ fit[1:]) / fit[0]
    np.testing.assert_allclose(x.pr.emsc(order, interferents=water), expected.T, 1e-9)
    xr.testing.assert_allclose(x.pr.emsc(0), x.pr.msc())


def test_emsc_is_learned_again_in_each_fold_with_its_interferents():
    def fit(x):
        return x.pr.emsc(1, interferents=library()[0]).pr.pls("group", 2)

    x = spectra()
    xr.testing.assert_allclose(x.pr.cross_validate(fit), x.pr.cross_validate(opaque(fit)))
    with pytest.raises(specpr.RecipeError, match="'emsc'"):
        x.pr.emsc().pr.cross_validate(fit)
    assert (
        x.pr.emsc(reference=x.mean("sample"))
        .pr.cross_validate(lambda x: x.pr.knn("origin"))
        .fold.max()
        == 5
    )


def test_emsc_refuses_what_it_cannot_scale():
    x = spectra()
    with pytest.raises(specpr.DataError, match="no more than the polynomial"):
        x.pr.center().pr.emsc()
    x[3] = 1
    with pytest.raises(specpr.DataError, match="do not at sample 's03'"):
        x.pr.emsc()


def test_division_by_a_band():
    x = spectra()
    for size in ("mean", "max"):
        level = getattr(x.sel(wavelength=slice(300, 320)), size)("wavelength")
        xr.testing.assert_allclose(x.pr.divide_by_band((320, 300), size), x / level)
    x[2] = -1
    with pytest.raises(specpr.DataError, match="not positive at sample 's02'"):
        x.pr.divide_by_band(300)
