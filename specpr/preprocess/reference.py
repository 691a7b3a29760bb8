"""Subtraction of a reference spectrum or a reference band, and division by such a band."""

from typing import Literal

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    LabelError,
    SpecprError,
    Step,
    Table,
    as_array,
    free_dim,
    method,
    require_number,
    require_option,
    spectral_dim,
)
from ..core.labels import locate
from ..numerics.arrays import Array
from .axes import axis_points, reference_values


def _subtract(table: Table, reference: Array) -> Table:
    return table.with_values(table.values - reference)


def _band_level(table: Table, along: str, band: list[float], size: str = "mean") -> Array:
    points = axis_points(table, along, "A reference band")
    inside = (points >= band[0]) & (points <= band[1])
    ends = locate(points, np.array(band))
    inside[ends[ends >= 0]] = True
    if not inside.any():
        raise LabelError(
            f"No {along} lies from {band[0]:g} to {band[1]:g}; the data goes from "
            f"{points.min():g} to {points.max():g}. Choose a band that holds measured points."
        )
    position = table.dims.index(along)
    values = table.values.compress(inside, position).astype(float)
    return np.asarray(getattr(values, size)(position, keepdims=True))


def _subtract_band(table: Table, along: str, band: list[float]) -> Table:
    return _subtract(table, _band_level(table, along, band))


def _divide_by_band(table: Table, along: str, band: list[float], size: str) -> Table:
    level = _band_level(table, along, band, size)
    if (level <= 0).any():
        others = table.take(0, along)
        raise DataError(
            f"The band from {band[0]:g} to {band[1]:g} is not positive at "
            f"{others.name_cells(level <= 0)}. Choose a band that all have, or leave those out "
            "with .drop_sel."
        )
    return table.with_values(table.values / level).with_units("1")


def _ends(band: object) -> list[float]:
    ends = band if isinstance(band, tuple | list) else (band, band)
    if len(ends) != 2 or isinstance(band, np.ndarray | xr.DataArray):
        raise SpecprError(
            "A band is (low, high) or a number, and a reference spectrum a labelled DataArray."
        )
    return sorted(require_number("An end of the reference band", end) for end in ends)


_SUBTRACT = Step("subtract_reference", "background", _subtract, allows_missing=True, pointwise=True)
# Like a derivative, it is linear in the spectrum and can make a pure spectrum negative.
_SUBTRACT_BAND = Step("subtract_reference_band", "derivative", _subtract_band)
_DIVIDE_BY_BAND = Step("divide_by_band", "nonlinear", _divide_by_band)


@method
def subtract_reference(
    x: xr.DataArray, reference: xr.DataArray | tuple[float, float] | float
) -> xr.DataArray:
    """Subtract a measured reference, or each spectrum's own level in a reference band.

    Parameters
    ----------
    x
        The data.
    reference
        A DataArray, such as the solvent's spectrum, is interpolated to the data's axes and
        subtracted from every observation. `(low, high)` or one number is a band of the spectral
        axis, whose mean is subtracted from its spectrum, as with a diode-array detector's reference
        wavelength.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> x = xr.DataArray([9.0, 5, 1, 3], {"wavelength": [250, 300, 350, 360]})
    >>> x.pr.subtract_reference((350, 360)).values
    array([ 7.,  3., -1.,  1.])
    """
    x = as_array(x)
    if isinstance(reference, xr.DataArray):
        dim = "sample" if "sample" in x.dims else free_dim(x, *map(str, reference.dims))
        return _SUBTRACT.run(x, dim, {"reference": reference_values(reference, Table.of(x, dim))})
    band, along = _ends(reference), spectral_dim(x)
    return _SUBTRACT_BAND.run(x, free_dim(x, along), along=along, band=band)


@method
def divide_by_band(
    x: xr.DataArray, band: tuple[float, float] | float, size: Literal["mean", "max"] = "mean"
) -> xr.DataArray:
    """Divide each spectrum by its own level in a reference band: x / level.

    A band of an internal standard, a solvent or the matrix takes out path length and laser power.
    Remove any baseline first.

    Parameters
    ----------
    x
        Spectra, or runs.
    band
        `(low, high)` on the spectral axis, or one measured point.
    size
        The level is the band's "mean", or its "max", which suits a peak that moves.

    Returns
    -------
    xarray.DataArray
        Ratios, without units.

    Examples
    --------
    >>> x = xr.DataArray([9.0, 5, 1, 3], {"wavenumber": [900, 950, 1000, 1002]})
    >>> x.pr.divide_by_band((1000, 1002)).values
    array([4.5, 2.5, 0.5, 1.5])
    """
    require_option("size", size, ("mean", "max"))
    x = as_array(x)
    along = spectral_dim(x)
    return _DIVIDE_BY_BAND.run(x, free_dim(x, along), along=along, band=_ends(band), size=size)
