"""Centring and scaling of each variable."""

import numpy as np
import xarray as xr

from ..core import DataError, Step, Table, method
from ..numerics.arrays import Array, moments

_ROUNDING = 1e-13  # a spread this small, relative to the mean, is rounding in a constant variable


def _apply(table: Table, center: Array, scale: Array | None = None) -> Table:
    values = table.values - center
    if scale is None:
        return table.with_values(values)
    values /= scale
    return table.with_values(values).with_units("1")


def _mean_and_spread(table: Table, fewest: int) -> tuple[Array, Array]:
    if len(table) < fewest:
        raise DataError(f"Scaling needs at least {fewest} observations along {table.dim!r}.")
    count, mean, variance = moments(batch.values for batch in table.batches())
    if (count < fewest).any():
        raise DataError(
            f"There are fewer than {fewest} values at {table.name_variables(count < fewest)}. "
            "Leave those variables out with .dropna or .drop_sel."
        )
    spread = np.sqrt(variance)
    return mean, np.where(spread > _ROUNDING * np.abs(mean), spread, 1.0)


def _learn_center(table: Table) -> dict[str, Array]:
    return {"center": _mean_and_spread(table, 1)[0]}


def _learn_autoscale(table: Table) -> dict[str, Array]:
    return dict(zip(("center", "scale"), _mean_and_spread(table, 2), strict=True))


_CENTER = Step("center", "scaling", _apply, _learn_center, allows_missing=True, pointwise=True)
_AUTOSCALE = Step(
    "autoscale", "scaling", _apply, _learn_autoscale, allows_missing=True, pointwise=True
)


@method
def center(x: xr.DataArray, *, dim: str | None = None) -> xr.DataArray:
    """Subtract each variable's mean: x - mean. Missing values are skipped and stay missing.

    Examples
    --------
    >>> specpr.datasets.serum().pr.center().sel(sample=1).values.round(3)
    array([-1.158,  0.825])
    """
    return _CENTER.run(x, dim)


@method
def autoscale(x: xr.DataArray, *, dim: str | None = None) -> xr.DataArray:
    """Give each variable mean 0 and standard deviation 1: (x - mean) / s, with n - 1 in s.

    A constant variable becomes 0. Missing values are skipped and stay missing.

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().std("sample", ddof=1).values.round(6)
    array([1., 1., 1., 1., 1.])
    """
    return _AUTOSCALE.run(x, dim)
