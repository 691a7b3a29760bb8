"""Centring, scaling and weighting of each variable."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..core import DataError, Recipe, RecipeError, Step, Table, as_array, method
from ..numerics.arrays import ROUNDING, Array, moments, safe_spread
from .axes import SPECTRUM_FIRST, choose_axis, on_variables


def _apply(table: Table, center: Array, scale: Array | None = None) -> Table:
    values = table.values - center
    if scale is None:
        return table.with_values(values)
    values /= scale
    return table.with_values(values).with_units("1")


def _apply_pareto(table: Table, center: Array, scale: Array) -> Table:
    return _apply(table, center, scale).with_units(table.units and f"sqrt({table.units})")


def apply_weights(table: Table, scale: Array, **_: Any) -> Table:
    """Divide by `scale`, the inverse of the weights, as every scaling step does."""
    return table.with_values(table.values / scale).with_units(None)


def _require_values(table: Table, count: Array, fewest: int) -> None:
    if len(table) < fewest:
        raise DataError(f"Scaling needs at least {fewest} observations along {table.dim!r}.")
    if (count < fewest).any():
        raise DataError(
            f"There are fewer than {fewest} values at {table.name_variables(count < fewest)}. "
            "Leave those variables out with .dropna or .drop_sel."
        )


def _mean_and_spread(table: Table, fewest: int) -> tuple[Array, Array]:
    count, mean, variance = moments(batch.values for batch in table.batches())
    _require_values(table, count, fewest)
    return mean, safe_spread(mean, variance)


def _learn_center(table: Table) -> dict[str, Array]:
    return {"center": _mean_and_spread(table, 1)[0]}


def _learn_autoscale(table: Table) -> dict[str, Array]:
    return dict(zip(("center", "scale"), _mean_and_spread(table, 2), strict=True))


def _learn_pareto(table: Table) -> dict[str, Array]:
    mean, spread = _mean_and_spread(table, 2)
    return {"center": mean, "scale": np.sqrt(spread)}


def _learn_range(table: Table) -> dict[str, Array]:
    low = high = np.full(table.variable_shape, np.nan)
    for batch in table.batches():
        low = np.fmin(low, np.fmin.reduce(batch.values, axis=0))
        high = np.fmax(high, np.fmax.reduce(batch.values, axis=0))
    if len(table) < 2 or np.isnan(low).any():
        _require_values(table, np.where(np.isnan(low), 0, len(table)), 2)
    with np.errstate(invalid="ignore"):  # infinite values in a dask array are named afterwards
        span = high - low
    return {"center": low, "scale": np.where(span <= ROUNDING * np.abs(low), 1.0, span)}


def _scaling(name: str, apply: Callable[..., Table], learn: Any = None) -> Step:
    return Step(name, "scaling", apply, learn, allows_missing=True, pointwise=True)


_CENTER = _scaling("center", _apply, _learn_center)
_AUTOSCALE = _scaling("autoscale", _apply, _learn_autoscale)
_PARETO = _scaling("pareto_scale", _apply_pareto, _learn_pareto)
_RANGE = _scaling("range_scale", _apply, _learn_range)
_FIXED_WEIGHT = _scaling("fixed_weight", apply_weights)
# It learns nothing itself, but its weights may have been learned, and validation must know that.
_WEIGHT = _scaling("weight", apply_weights, lambda table: {})


@method
def center(x: xr.DataArray, *, dim: str | None = None) -> xr.DataArray:
    """Subtract each variable's mean: x - mean. Missing values are skipped and stay missing.

    Parameters
    ----------
    x
        The data.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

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

    Parameters
    ----------
    x
        The data.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().std("sample", ddof=1).values.round(6)
    array([1., 1., 1., 1., 1.])
    """
    return _AUTOSCALE.run(x, dim)


@method
def pareto_scale(x: xr.DataArray, *, dim: str | None = None) -> xr.DataArray:
    """(x - mean) / √s for each variable: strong ones count for less, and noise is lifted little.

    Parameters
    ----------
    x
        The data.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> specpr.datasets.serum().pr.pareto_scale().sel(sample=1).values.round(3)
    array([-1.181,  0.71 ])
    """
    return _PARETO.run(x, dim)


@method
def range_scale(x: xr.DataArray, *, dim: str | None = None) -> xr.DataArray:
    """Bring each variable to 0..1: (x - min) / (max - min). A constant variable becomes 0.

    New data is scaled by the training range, and may fall outside 0..1.

    Parameters
    ----------
    x
        The data.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> specpr.datasets.serum().pr.range_scale().sel(feature="calcium").values.round(2)
    array([0.  , 0.11, 0.31, 0.89, 1.  , 0.78])
    """
    return _RANGE.run(x, dim)


@method
def weight(
    x: xr.DataArray,
    weights: xr.DataArray | Mapping[Any, float],
    *,
    fixed: bool = False,
    dim: str | None = None,
) -> xr.DataArray:
    """Multiply each variable by its weight, matched by label. Every variable needs one.

    `weight_by` weights by a selection score, and is repeated in each fold of a validation.

    Parameters
    ----------
    x
        The data.
    weights
        A dict or a DataArray. An array may have been computed from these samples or their classes,
        so validation refuses it unless it is the fold's own `feature_scores`.
    fixed
        Declare that the array comes from elsewhere. A dict counts as fixed.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> specpr.datasets.serum().pr.weight({"phosphate": 2, "calcium": 1}).sel(sample=1).values
    array([ 8., 11.])
    """
    x = as_array(x)
    table = Table.of(x, dim)
    if isinstance(weights, Mapping):
        along = choose_axis(x.isel({table.dim: 0}, missing_dims="ignore"), None, SPECTRUM_FIRST)
        weights, fixed = xr.DataArray(list(weights.values()), {along: list(weights)}, along), True
    factors = np.broadcast_to(on_variables(weights, table, "The weighting"), table.variable_shape)
    fold = Recipe.parse(x.attrs).mark
    if fold and not fixed and Recipe.parse(weights.attrs).informed != fold:
        raise RecipeError(
            "These weights may have seen the samples that each fold is tested on. Use "
            ".pr.weight_by(method, by), which learns them in each fold, or pass fixed=True if "
            "they do not come from these samples."
        )
    if not factors.any():
        raise DataError("All weights are 0, which would leave nothing of the data.")
    scale = np.divide(1, factors, out=np.full(factors.shape, np.inf), where=factors != 0)
    return (_FIXED_WEIGHT if fixed else _WEIGHT).run(x, dim, {"scale": scale})
