"""Labelled matrices of distance and similarity."""

from typing import Literal

import numpy as np
import xarray as xr

from ..core import (
    Coord,
    Coords,
    Data,
    DataError,
    Recipe,
    Table,
    as_array,
    listing,
    method,
    replay,
)
from ..core.storage import PREFIX
from ..factor.diagnostics import squared
from ..numerics.arrays import Array
from ..numerics.distances import BINARY, DIRECTIONAL, Metric, distance_block, fill, pairwise
from ._kernels.similarities import OVERLAPS, Overlap, exponential_block, overlap_block
from .metrics import metric_input, require_metric, require_pairs

METRIC = f"{PREFIX}metric"


def metric_name(metric: str, p: float) -> str:
    """How a result names its metric."""
    return metric if p == 2 else f"{metric} (p = {p:g})"


def distance_units(metric: str, units: str | None) -> str | None:
    """The units of a distance between data in `units`."""
    if metric in (*BINARY, *DIRECTIONAL, "mahalanobis", "canberra"):
        return "degree" if metric == "angle" else "1"
    return squared(units)["units"] if metric == "sqeuclidean" else units


def paired_coords(first: Coords, second: Coords) -> tuple[Coords, dict[str, str]]:
    """Both sets of coordinates, and the names of the second's: with a `2` where they clash."""
    names: dict[str, str] = {}
    second = {name: coord for name, coord in second.items() if coord.dims}
    for name in sorted(second, key=lambda name: second[name].dims != (name,)):
        new = name
        while new in first or new in names.values():
            new += "2"
        names[name] = new
    renamed = {
        names[name]: Coord(tuple(names[dim] for dim in coord.dims), coord.values, coord.attrs)
        for name, coord in second.items()
    }
    return first | renamed, names


def _tables(
    x: Data, other: Data | None, dim: str | None, preprocessed: bool
) -> tuple[Table, Table | None]:
    """Both arrays on the same variables: the less processed one follows the other's steps."""
    table = Table.of(x, dim)
    if other is None:
        require_pairs(len(table), len(table))
        return table, None
    own, theirs = Recipe.of(as_array(x)), Recipe.of(as_array(other))
    if len(theirs.entries) > len(own.entries) and not preprocessed:
        second = Table.of(other, dim if dim in as_array(other).dims else None)
        table = replay(xr.Dataset(attrs=theirs.for_model(second)), x)
    else:
        second = replay(xr.Dataset(attrs=own.for_model(table)), other, preprocessed)
    require_pairs(len(table), len(second))
    return table, second


def _inputs(table: Table, second: Table | None, metric: str) -> tuple[Array, Array | None]:
    matrix = metric_input(table, metric, reference=second is None)
    return matrix, None if second is None else metric_input(second, metric)


def _distances(table: Table, second: Table | None, metric: str, p: float) -> Array:
    width = np.prod(table.variable_shape)
    if metric == "mahalanobis" and second is not None and len(second) <= width < len(table):
        return _distances(second, table, metric, p).T  # only the first can give a covariance
    return pairwise(*_inputs(table, second, metric), metric, p)


def _with_informed(result: xr.DataArray, *sources: Data | None) -> xr.DataArray:
    for source in sources:
        if source is not None:
            result.attrs |= Recipe.parse(as_array(source).attrs).informed_attrs()
    return result


def _labelled(
    values: Array, table: Table, second: Table | None, name: str, metric: str, units: str | None
) -> xr.DataArray:
    second = table if second is None else second
    coords, names = paired_coords(table.coords_on(table.dim), second.coords_on(second.dim))
    attrs = {"long_name": f"{metric} {name}", METRIC: metric}
    square = Table(values, (table.dim, names[second.dim]), coords, units)
    return square.to_array(f"{metric}_{name}" if name in coords else name, attrs)


@method
def distance(
    x: Data,
    metric: Metric = "euclidean",
    other: Data | None = None,
    *,
    p: float = 2,
    preprocessed: bool = False,
    dim: str | None = None,
) -> xr.DataArray:
    """The distance between each two observations of `x`, or from each to each of `other`.

    Parameters
    ----------
    x
        The data.
    metric
        "euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "mahalanobis", "canberra"
        (Lance), "cosine" and "correlation" (1 less each), "angle" (degrees), or, on bits, "hamming"
        (a count) and "tanimoto" or "jaccard" (1 - AND / OR).
    other
        A second set of observations. If one array is raw, it is put through the other's recorded
        steps. Mahalanobis uses the covariance of `other`, or of `x` if `other` has too few rows for
        one.
    p
        The power of the "minkowski" metric.
    preprocessed
        Take both arrays as they are.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        On `(sample, sample2)`. The observations of `other` keep a name that does not clash.

    Examples
    --------
    >>> specpr.datasets.serum().pr.distance().sel(sample=1, sample2=[2, 3]).values.round(3)
    array([0.354, 1.063])
    """
    require_metric(metric, p)
    table, second = _tables(x, other, dim, preprocessed)
    values = _distances(table, second, metric, p)
    units = distance_units(metric, table.units)
    result = _labelled(values, table, second, "distance", metric_name(metric, p), units)
    return _with_informed(result, x, other)


@method
def similarity(
    x: Data,
    metric: Metric | Overlap | Literal["exponential"] = "correlation",
    other: Data | None = None,
    *,
    p: float = 2,
    preprocessed: bool = False,
    dim: str | None = None,
) -> xr.DataArray:
    """The similarity of each two observations, laid out like `distance`. Equal ones have 1.

    - "cosine", "correlation", and "tanimoto" (AND / OR).
    - "exponential": the mean of exp(-0.75 (x - y)² / s²), s being each variable's standard
      deviation, in `other` if that is given.
    - "min_max", "min_mean", "min_geometric": Σ min(x, y) over Σ max(x, y), over Σ (x + y) / 2 and
      over Σ √(x y), for data with no negative value.
    - Any other metric of `distance`: 1 - d / max(d).

    Parameters
    ----------
    x
        The data.
    metric
        One of the above.
    other
        A second set of observations, as in `distance`.
    p
        The power of the "minkowski" metric.
    preprocessed
        Take both arrays as they are.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        On `(sample, sample2)`.

    Examples
    --------
    >>> specpr.datasets.serum().pr.similarity("min_max").sel(sample=1, sample2=2).item()
    0.964...
    """
    require_metric(metric, p, ("exponential", *OVERLAPS))
    table, second = _tables(x, other, dim, preprocessed)
    a, b = _inputs(table, second, "euclidean" if metric == "mahalanobis" else metric)
    reference, n_columns = (a, None) if b is None else (b, len(b))
    if metric == "exponential":
        if len(reference) < 2:
            raise DataError(
                "The exponential similarity needs the spread of 2 or more observations."
            )
        values = fill(exponential_block(a, reference), len(a), n_columns)
    elif metric in OVERLAPS:
        for each, matrix in ((table, a), (second or table, reference)):
            _require_amounts(each, matrix, metric)
        values = fill(overlap_block(a, reference, metric), len(a), n_columns)
    elif metric in ("cosine", "correlation", "tanimoto", "jaccard"):
        block = distance_block(a, b, metric)
        values = fill(lambda i, j: np.maximum(1 - block(i, j), -1), len(a), n_columns)
    else:
        values = _distances(table, second, metric, p)
        values /= -(values.max() or 1)
        values += 1
    return _with_informed(_labelled(values, table, second, "similarity", metric, "1"), x, other)


def _require_amounts(table: Table, matrix: Array, metric: str) -> None:
    if (negative := matrix < 0).any():
        raise DataError(
            f"The {metric} similarity cannot use the negative values at "
            f"{table.name_cells(negative)}. Use .pr.range_scale() or .clip(min=0) first."
        )
    if (empty := ~matrix.any(axis=1)).any():
        raise DataError(
            f"The {metric} similarity is undefined for {table.dim} "
            f"{listing(table.labels()[empty].tolist())}, whose values are all zero. "
            "Leave those out with .drop_sel."
        )
