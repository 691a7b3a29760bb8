"""A new axis for the same signal: bins and interpolation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..core import (
    Coord,
    LabelError,
    SpecprError,
    Step,
    Table,
    as_array,
    free_dim,
    listing,
    method,
    require_memory,
    require_number,
)
from ..core.labels import grid_step
from ..numerics.arrays import Array
from ._kernels.filters import apply_along, bin_means, linear_interpolation
from .axes import ascending, choose_axis, measured_at

# A label within this share of a step below an edge was meant to be on the edge.
_SLACK = 0.02


def _mapped(table: Table, along: str, matrix: Any, labels: Array) -> Table:
    values = apply_along(matrix, table.values, table.dims.index(along))
    coords = table.coords_on(*(dim for dim in table.dims if dim != along))
    coords[along] = Coord((along,), labels, table.coords[along].attrs)
    return Table(values, table.dims, coords, table.units)


def _bin(table: Table, along: str, width: float) -> Table:
    table, points, _ = ascending(table, along, "bin")
    means = bin_means(np.floor((points + _SLACK * min(grid_step(points), width)) / width))
    return _mapped(table, along, means, means @ points)


def _regrid(
    table: Table, along: str, step: float | None = None, labels: Array | None = None
) -> Table:
    table, points, _ = ascending(table, along, "regrid")
    lines = table.values.size / len(points)
    if labels is None:
        assert step is not None
        require_memory(8 * (lines + 8) * np.ptp(points) / step, f"A step of {step:g} in {along}")
        multiples = np.arange(np.floor(points[0] / step), np.ceil(points[-1] / step) + 1)
        labels = np.round(multiples * step, 12 - int(np.log10(step)))
        labels = labels[measured_at(points, labels)]
        if not labels.size:
            raise LabelError(f"No multiple of {step:g} is measured along {along!r}. Use less.")
    elif (outside := ~measured_at(points, labels)).any():
        raise LabelError(
            f"The data, from {points[0]:g} to {points[-1]:g}, was not measured at {along} "
            f"{listing(labels[outside].tolist())}. Leave those out: regrid does not extrapolate."
        )
    require_memory(8 * lines * len(labels), f"The data on {len(labels):,} points of {along}")
    return _mapped(table, along, linear_interpolation(points, labels), labels)


_BIN = Step("bin", "linear", _bin)
_REGRID = Step("regrid", "linear", _regrid, pointwise=True, any_grid=True)


def _each_axis(
    x: xr.DataArray,
    lone: Any,
    named: Mapping[str, Any],
    run: Callable[[xr.DataArray, str, Any], xr.DataArray],
) -> xr.DataArray:
    x = as_array(x)
    if (lone is None) == (not named):
        raise SpecprError("Give either one value, or one for each dimension, as in wavelength=4.")
    for name, value in sorted(named.items()) or [(choose_axis(x, None), lone)]:
        x = run(x, choose_axis(x, name), value)
    return x


@method
def bin(x: xr.DataArray, width: float | None = None, **widths: float) -> xr.DataArray:
    """Average the points in bins of a `width` in the axis's units: `bin(wavelength=4)`.

    Bins start at multiples of the width. Each is labelled by the mean position of its points, in
    ascending order, and empty ones are left out.

    Parameters
    ----------
    x
        The data.
    width
        The width, for data with one axis.
    **widths
        A width for each axis that is named.

    Returns
    -------
    xarray.DataArray
        The means, with this step added to the recipe.

    Examples
    --------
    >>> x = xr.DataArray(np.arange(8.0), {"wavelength": np.arange(200, 208)})
    >>> x.pr.bin(4).to_series().to_dict()
    {201.5: 1.5, 205.5: 5.5}
    """

    def run(x: xr.DataArray, along: str, width: float) -> xr.DataArray:
        width = require_number(f"The width along {along!r}", width, positive=True)
        return _BIN.run(x, free_dim(x, along), along=along, width=width)

    return _each_axis(x, width, widths, run)


@method
def regrid(x: xr.DataArray, grid: ArrayLike | None = None, **grids: ArrayLike) -> xr.DataArray:
    """Interpolate linearly to the multiples of a step, or to given labels: `regrid(time=0.01)`.

    Nothing is extrapolated, and gaps in the axis are not filled. A model that starts with this step
    takes new data on any grid that covers its own. To coarsen an axis, `bin` keeps more signal.

    Parameters
    ----------
    x
        The data.
    grid
        A step or labels, for data with one axis.
    **grids
        A step or labels for each axis that is named.

    Returns
    -------
    xarray.DataArray
        The data on the new grid, with this step added to the recipe.

    Examples
    --------
    >>> x = xr.DataArray([0.0, 3, 9], {"wavelength": [199.0, 202, 205]})
    >>> x.pr.regrid(2).to_series().round(6).to_dict()
    {200.0: 1.0, 202.0: 3.0, 204.0: 7.0}
    """

    def run(x: xr.DataArray, along: str, grid: Any) -> xr.DataArray:
        labels = np.array(grid)
        if not labels.ndim:
            step = require_number(f"The step along {along!r}", labels.item(), positive=True)
            return _REGRID.run(x, free_dim(x, along), along=along, step=step)
        usable = labels.ndim == 1 and labels.dtype.kind in "fiu" and np.isfinite(labels).all()
        if not usable or not 0 < len(labels) == len(np.unique(labels)):
            raise SpecprError(f"The grid along {along!r} must be a step or distinct numbers.")
        return _REGRID.run(x, free_dim(x, along), {"labels": labels.astype(float)}, along=along)

    if isinstance(grid, xr.DataArray) and grid.dims == (grid.name,) and not grids:
        return _each_axis(x, None, {str(grid.name): grid}, run)  # a coordinate names its own axis
    return _each_axis(x, grid, grids, run)
