"""Savitzky-Golay smoothing and derivatives."""

import xarray as xr

from ..core import DataError, SpecprError, Step, Table, as_array, free_dim, method, require_count
from ._kernels.filters import apply_along, savitzky_golay
from .axes import TIME_FIRST, ascending, axis_units, choose_axis


def _apply(table: Table, along: str, window: int, polyorder: int, order: int = 0) -> Table:
    table, points, restore = ascending(table, along, "A Savitzky-Golay filter")
    if window > len(points):
        raise DataError(
            f"window={window} is more than the {len(points)} points along {along!r}. "
            "Choose a smaller one."
        )
    weights = savitzky_golay(points, window, polyorder, order)
    table = table.with_values(apply_along(weights, table.values, table.dims.index(along)))
    if order and table.units is not None:
        power = f"^{order}" if order > 1 else ""
        table = table.with_units(f"{table.units}/{axis_units(table, along)}{power}")
    return table.take(restore, along)


_SMOOTH = Step("smooth", "linear", _apply)
_DERIVATIVE = Step("derivative", "derivative", _apply)


def _run(
    step: Step, x: xr.DataArray, along: str | None, window: int, polyorder: int, **order: int
) -> xr.DataArray:
    x = as_array(x)
    along = choose_axis(x, along, TIME_FIRST)
    polyorder = require_count("polyorder", polyorder, order.get("order", 0), 10)
    if require_count("window", window, max(3, polyorder + 1)) % 2 == 0:
        raise SpecprError(f"window must be an odd number of points, not {window}.")
    params = order | {"along": along, "window": window, "polyorder": polyorder}
    return step.run(x, free_dim(x, along), None, **params)


@method
def smooth(
    x: xr.DataArray, window: int = 7, polyorder: int = 2, *, along: str | None = None
) -> xr.DataArray:
    """Replace each value by a polynomial fitted to its `window` nearest points.

    The fit uses the coordinate, so the axis may be uneven, descending or have gaps. On an even axis
    this is the Savitzky-Golay filter.

    Parameters
    ----------
    x
        The data.
    window
        An odd number of points. Keep it under the narrowest peak's width at half height.
    polyorder
        The degree of the polynomial.
    along
        The axis; by default time, else the spectral axis.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    References
    ----------
    Savitzky and Golay, Anal. Chem. 36 (1964) 1627.

    Examples
    --------
    >>> spike = xr.DataArray([0, 0, 0, 0, 35, 0, 0, 0, 0], {"time": np.arange(9) / 10})
    >>> spike.pr.smooth(5).values[2:7].round(6)
    array([-3., 12., 17., 12., -3.])
    """
    return _run(_SMOOTH, x, along, window, polyorder)


@method
def derivative(
    x: xr.DataArray,
    order: int = 1,
    window: int = 7,
    polyorder: int | None = None,
    *,
    along: str | None = None,
) -> xr.DataArray:
    """The Savitzky-Golay derivative with respect to the coordinate, in its units.

    Parameters
    ----------
    x
        The data.
    order
        1 for the slope, 2 for the curvature, and so on.
    window
        An odd number of points. Keep it under the narrowest peak's width at half height.
    polyorder
        The degree of the polynomial; by default 2, or `order` if that is higher.
    along
        The axis; by default time, else the spectral axis.

    Returns
    -------
    xarray.DataArray
        The derivative per unit of the axis, with this step added to the recipe.

    Examples
    --------
    >>> time = np.linspace(0, 2, 21)
    >>> slope = xr.DataArray(time**2, {"time": time}, attrs={"units": "mAU"}).pr.derivative()
    >>> round(slope.sel(time=1.5).item(), 6), slope.units
    (3.0, 'mAU/min')
    """
    order = require_count("order", order, 1, 10)
    polyorder = max(2, order) if polyorder is None else polyorder
    return _run(_DERIVATIVE, x, along, window, polyorder, order=order)
