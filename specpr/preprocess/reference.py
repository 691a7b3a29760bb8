"""Subtraction of a reference spectrum or a reference band."""

import numpy as np
import xarray as xr

from ..core import (
    LabelError,
    SpecprError,
    Step,
    Table,
    as_array,
    free_dim,
    method,
    require_number,
    spectral_dim,
)
from ..core.labels import locate
from ..numerics.arrays import Array
from .axes import axis_points, reference_values


def _subtract(table: Table, reference: Array) -> Table:
    return table.with_values(table.values - reference)


def _subtract_band(table: Table, along: str, band: list[float]) -> Table:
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
    values = table.values.compress(inside, position)
    return _subtract(table, values.mean(position, dtype=float, keepdims=True))


_SUBTRACT = Step("subtract_reference", "background", _subtract, allows_missing=True, pointwise=True)
# Like a derivative, it is linear in the spectrum and can make a pure spectrum negative.
_SUBTRACT_BAND = Step("subtract_reference_band", "derivative", _subtract_band)


@method
def subtract_reference(
    x: xr.DataArray, reference: xr.DataArray | tuple[float, float] | float
) -> xr.DataArray:
    """Subtract a measured reference, or each spectrum's own level in a reference band.

    A DataArray, such as the solvent's spectrum, is interpolated to the data's axes and subtracted
    from every observation. `(low, high)` or one number is a band of the spectral axis, whose mean
    is subtracted from its spectrum, as with a diode-array detector's reference wavelength.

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
    ends = reference if isinstance(reference, tuple | list) else (reference, reference)
    if len(ends) != 2 or isinstance(reference, np.ndarray):
        raise SpecprError("The reference must be a labelled DataArray, (low, high) or a number.")
    band = sorted(require_number("An end of the reference band", end) for end in ends)
    along = spectral_dim(x)
    return _SUBTRACT_BAND.run(x, free_dim(x, along), along=along, band=band)
