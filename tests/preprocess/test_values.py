"""Pointwise steps, references and combined features."""

import numpy as np
import pytest
import xarray as xr

import specpr
from specpr.datasets import hair
from tests.contract.case import cube, library, run, spectra


def test_pointwise_steps_follow_their_definitions():
    x = hair()
    x[0, 0] = np.nan
    np.testing.assert_allclose(x.pr.sqrt(), x**0.5)
    np.testing.assert_allclose(x.pr.log10(2), np.log(x + 2) / np.log(10))
    np.testing.assert_array_equal(x.pr.binarize(12), (x > 12).where(x.notnull()))


@pytest.mark.parametrize(
    ("factor", "units", "percent"), [(1, "1", None), (100, "%T", None), (100, "1", True)]
)
def test_transmittance_becomes_absorbance(factor, units, percent):
    absorbance = spectra() / 1000
    found = (factor * 10**-absorbance).assign_attrs(units=units).pr.to_absorbance(percent)
    np.testing.assert_allclose(found, absorbance)
    assert found.units == "AU"


@pytest.mark.parametrize("x", [cube(), run(), spectra(), spectra()[0]])
def test_references(x):
    solvent = xr.DataArray([400.0, 200], {"wavelength": [400, 200]}).interp(
        wavelength=np.arange(399, 200, -3)
    )
    xr.testing.assert_allclose(x.pr.subtract_reference(solvent), x - x.wavelength)
    level = x.sel(wavelength=slice(330, 344)).mean("wavelength")
    xr.testing.assert_allclose(x.pr.subtract_reference((344, 330)), x - level)
    xr.testing.assert_allclose(x.pr.subtract_reference(340), x - x.sel(wavelength=340, drop=True))


def test_a_whole_run_is_subtracted_and_labels_of_the_reference_stay_out():
    found = cube().pr.subtract_reference(cube()[2])
    np.testing.assert_allclose(found, cube().values - cube().values[2])
    np.testing.assert_array_equal(found.origin, cube().origin)
    np.testing.assert_allclose(run().pr.subtract_reference(cube()[2]), found[0])


def test_formulas():
    x = hair().assign_coords(feature=["Cu", "Mn 2+", "if", "µ", "I"])
    cu, mn, cl, br, i = x.values.T
    found = x.pr.combine({"a": "Cu / `Mn 2+`", "b": "-(if + µ) * 1e-1 - I*I"})
    np.testing.assert_allclose(found, np.c_[x, cu / mn, -(cl + br) / 10 - i * i])
    assert found.feature.values.tolist()[4:] == ["I", "a", "b"]


def test_formulas_of_wavelengths_in_a_cube():
    x = cube() + 1
    found = x.pr.combine({"ratio": "`248` / `280.0`"}, keep=False)
    assert found.dims == ("sample", "time", "feature")
    np.testing.assert_allclose(found[..., 0], x.sel(wavelength=248) / x.sel(wavelength=280))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: (x - 0.21).pr.log10(), r"sample 6; feature 'Mn'.*offset above 0\.01"),
        (lambda x: (x - 0.21).pr.sqrt(), "sample 6; feature 'Mn'"),
        (lambda x: x.pr.log10("1"), "offset must be a number"),
        (lambda x: x.pr.to_absorbance(), "percent=True"),
        (lambda x: (x / 3000 - 7e-5).pr.to_absorbance(), "sample 6; feature 'Mn'"),
        (lambda x: spectra().pr.to_absorbance(), "absorbance already"),
        (lambda x: cube().pr.subtract_reference((350, 360)), "from 220 to 344"),
        (lambda x: cube().pr.subtract_reference(library()[0, 5:]), "lacks wavelength 220"),
        (lambda x: cube().pr.subtract_reference(library()), "not 'compound'"),
        (lambda x: cube().pr.subtract_reference(run().assign_attrs(units="AU")), "in AU"),
        (lambda x: x.pr.combine({"a": "Zn / Cu"}), "lacks feature 'Zn'"),
        (lambda x: x.pr.combine({"Cu": "Cl + I"}), "'Cu' already"),
        (lambda x: x.pr.combine({"a": "1 / (1 / (Br - 12))"}), "sample 1; feature 'a'"),
        (lambda x: x.pr.combine({"a": "254 / 280"}), "backticks"),
        (lambda x: x.pr.combine({"a": "Cu(Mn)"}), "not a formula"),
        (lambda x: x.pr.combine({"a": "Cu #2 + I"}), "not a formula"),
        (lambda x: x.pr.combine({"a": "Cu ** 2"}), "not a formula"),
        (lambda x: x.pr.combine({"a": "Cu + " * 999}), "500 characters"),
        (lambda x: x.pr.combine("Cu / Mn"), "must map"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(hair())
