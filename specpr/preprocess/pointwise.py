"""Steps that change each value by itself."""

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    Step,
    Table,
    as_array,
    free_dim,
    method,
    require_number,
    require_option,
)
from ..numerics.arrays import Array

_BRIGHTEST = 2.0  # as a fraction: no noise or drift takes a transmittance this far above 1


def _refuse(table: Table, bad: Array, fault: str, way_out: str) -> None:
    if bad.any():
        raise DataError(f"{fault}, as at {table.name_cells(bad)}. {way_out}")


def _sqrt(table: Table) -> Table:
    _refuse(
        table,
        table.values < 0,
        "There is no square root of a negative value",
        "Leave those out with .drop_sel, or use .pr.log10(offset).",
    )
    roots = table.with_values(np.sqrt(table.values, dtype=float))
    return roots.with_units(table.units and f"sqrt({table.units})")


def _log10(table: Table, offset: float) -> Table:
    values = np.add(table.values, offset, dtype=float)
    if (bad := values <= 0).any():
        way_out = f"Pass an offset above {offset - values[bad].min():.6g}, or leave those out."
        _refuse(table, bad, "There is no logarithm of zero or a negative value", way_out)
    logarithms = table.with_values(np.log10(values, out=values))
    return logarithms.with_units(table.units and f"log10({table.units})")


def _binarize(table: Table, threshold: float) -> Table:
    values = table.values.astype(float, copy=False)
    present = np.greater(values, threshold, out=np.empty_like(values))
    present[np.isnan(values)] = np.nan
    return table.with_values(present).with_units("1")


def _to_absorbance(table: Table, percent: bool) -> Table:
    fractions = np.divide(table.values, 100 if percent else 1, dtype=float)
    way_out = "Check that this is transmittance." if percent else "For %T, pass percent=True."
    _refuse(table, fractions > _BRIGHTEST, "A transmittance cannot be over 200 %", way_out)
    _refuse(
        table,
        fractions <= 0,
        "A transmittance of zero or less has no absorbance",
        "Leave those out with .sel or .drop_sel.",
    )
    np.log10(fractions, out=fractions)
    return table.with_values(np.subtract(0, fractions, out=fractions)).with_units("AU")


_SQRT = Step("sqrt", "nonlinear", _sqrt, allows_missing=True, pointwise=True)
_LOG10 = Step("log10", "nonlinear", _log10, allows_missing=True, pointwise=True)
_BINARIZE = Step("binarize", "nonlinear", _binarize, allows_missing=True, pointwise=True)
_TO_ABSORBANCE = Step(
    "to_absorbance", "linearizing", _to_absorbance, allows_missing=True, pointwise=True
)


@method
def sqrt(x: xr.DataArray) -> xr.DataArray:
    """The square root of each value, which evens out the noise of counts.

    Parameters
    ----------
    x
        Data with no negative value.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> specpr.datasets.serum().pr.sqrt().sel(sample=5).values.round(3)
    array([3.202, 2.   ])
    """
    return _SQRT.run(x, free_dim(as_array(x)))


@method
def log10(x: xr.DataArray, offset: float = 0) -> xr.DataArray:
    """log10(x + `offset`) of each value.

    Parameters
    ----------
    x
        The data.
    offset
        What to add first, so that every value is positive.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> xr.DataArray([0, 9, 99], dims="feature").pr.log10(offset=1).values
    array([0., 1., 2.])
    """
    return _LOG10.run(x, free_dim(as_array(x)), offset=require_number("offset", offset))


@method
def binarize(x: xr.DataArray, threshold: float = 0) -> xr.DataArray:
    """1 where x > `threshold` and 0 elsewhere, for the Hamming and Tanimoto distances.

    Parameters
    ----------
    x
        The data.
    threshold
        The largest value that becomes 0.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> xr.DataArray([0.2, 35, 100], dims="mz").pr.binarize(1).values
    array([0., 1., 1.])
    """
    threshold = require_number("threshold", threshold)
    return _BINARIZE.run(x, free_dim(as_array(x)), threshold=threshold)


@method
def to_absorbance(x: xr.DataArray, percent: bool | None = None) -> xr.DataArray:
    """Transmittance or reflectance T as absorbance in AU: -log10(T).

    Parameters
    ----------
    x
        Transmittance or reflectance.
    percent
        Whether T is in percent, not a fraction; by default as its units say.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> xr.DataArray([100, 10, 1], dims="wavenumber", attrs={"units": "%"}).pr.to_absorbance().data
    array([0., 1., 2.])
    """
    x = as_array(x)
    require_option("percent", percent, (None, True, False))
    units = str(x.attrs.get("units", "")).lower()
    if units in ("au", "mau", "µau") or units.startswith("abs"):
        raise DataError(f"The data is in {x.attrs['units']}, so it is an absorbance already.")
    if percent is None:
        percent = "%" in units or "percent" in units
    result = _TO_ABSORBANCE.run(x, free_dim(x), percent=percent)
    result.name = "absorbance"
    result.attrs.pop("long_name", None)
    return result
