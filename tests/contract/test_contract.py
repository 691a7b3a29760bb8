"""The rules that every registered method keeps."""

import importlib
import inspect
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import specpr
from specpr.core import METHODS

MODULES = [
    importlib.import_module(f"tests.contract.{path.stem}")
    for path in sorted(Path(__file__).parent.glob("cases_*.py"))
]
CASES = [case for module in MODULES for case in module.CASES]
# Methods that return no labelled data: they write, draw or describe.
EXEMPT = {"steps", "predict"}.union(*(getattr(module, "EXEMPT", ()) for module in MODULES))

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.method)


def variables(result):
    return dict(result.data_vars) if isinstance(result, xr.Dataset) else {"result": result}


def assert_same(first, second, tolerance):
    assert variables(first).keys() == variables(second).keys()
    for name, one in variables(first).items():
        other = variables(second)[name].transpose(*one.dims)
        if one.dtype.kind == "f":
            size = np.abs(one.values[np.isfinite(one.values)]).max(initial=0)
            np.testing.assert_allclose(other, one, tolerance, tolerance * size, err_msg=name)
        else:
            np.testing.assert_array_equal(other, one, err_msg=name)


def test_every_method_has_a_case():
    assert set(METHODS) - EXEMPT == {case.method for case in CASES}


@pytest.mark.parametrize("name", METHODS)
def test_method_is_a_documented_free_function(name):
    assert getattr(specpr, name) is METHODS[name]
    assert ">>>" in inspect.getdoc(getattr(xr.DataArray().pr, name))


@each_case
def test_labels_survive_and_input_is_untouched(case):
    x = case.data()
    result = case.call(x)
    xr.testing.assert_identical(x, case.data())
    if case.keeps_observations:
        for name in set(x.coords) & {"origin", "sample"}:
            kept = x[name].sel(sample=result["sample"]) if "sample" in x.dims else x[name]
            np.testing.assert_array_equal(result[name], kept)
            assert result[name].attrs == x[name].attrs


@each_case
def test_order_of_dimensions_is_irrelevant(case):
    x = case.data()
    flipped = x.transpose(*x.dims[::-1])
    flipped = flipped.copy(data=np.ascontiguousarray(flipped))
    assert_same(case.call(x), case.call(flipped), case.tolerance)


@each_case
def test_float32_is_computed_in_float64(case):
    x = case.data().astype(np.float32)
    assert_same(case.call(x.astype(float)), case.call(x), case.tolerance)


@each_case
def test_dask_gives_the_same(case):
    x = case.data()
    assert_same(case.call(x), case.call(x.chunk({x.dims[0]: 4 + len(x) // 4})), case.tolerance)


@each_case
def test_plain_netcdf_keeps_the_result(case, tmp_path):
    x = case.data()
    result = case.call(x)
    result.to_netcdf(tmp_path / "result.nc")
    is_dataset = isinstance(result, xr.Dataset)
    loaded = (xr.load_dataset if is_dataset else xr.load_dataarray)(tmp_path / "result.nc")
    xr.testing.assert_equal(loaded, result)
    assert loaded.pr.steps() == result.pr.steps()
    if is_dataset:
        assert {"specpr_kind", "specpr_format"} <= set(loaded.attrs)
        assert not [name for name in result.data_vars if hasattr(xr.Dataset, name)]
    if case.predicts:
        shuffled = x.isel({x.dims[-1]: slice(None, None, -1)}).transpose(*x.dims[::-1])
        assert_same(result.pr.predict(x), loaded.pr.predict(shuffled), case.tolerance)


@each_case
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_values_are_refused_by_label_or_contained(case, bad):
    x = case.data().astype(float)
    x[(1,) * x.ndim] = bad
    try:
        result = case.call(x)
    except specpr.SpecprError as error:
        assert str(x[x.dims[0]].values[1]) in str(error)
        return
    assert np.isnan(bad)
    clean = variables(case.call(case.data()))
    for name, values in variables(result).items():
        if values.dtype.kind == "f" and values.shape == clean[name].shape:
            assert (np.isnan(values) & np.isfinite(clean[name])).mean() <= 0.15, name


@each_case
def test_a_dead_variable_is_refused_or_harmless(case):
    x = case.data().astype(float)
    x[..., -1] = 0
    try:
        result = case.call(x)
    except specpr.SpecprError as error:
        assert str(x[x.dims[-1]].values[-1]).removesuffix(".0") in str(error)
        return
    clean = variables(case.call(case.data()))
    for name, values in variables(result).items():
        if values.dtype.kind == "f" and np.isfinite(clean[name]).all():
            assert np.isfinite(values).all(), name
