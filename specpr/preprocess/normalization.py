"""Each observation brought to a common size: normalisation, SNV and MSC."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, Literal, get_args

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    LabelError,
    Step,
    Table,
    as_array,
    free_dim,
    listing,
    method,
    observation_dim,
    require_count,
    require_option,
)
from ..core.dims import ordered
from ..numerics.arrays import Array
from ..numerics.interpolation import trapezoid_weights
from ._kernels.scatter import correct_scatter, lengths, net_totals, rescale_rows
from .axes import axis_points, axis_units, choose_axis, reference_values

Norm = Literal["length", "sum", "area", "max"]


def _rescale(
    table: Table, over: Sequence[str], kernel: Callable[[Array], tuple[Array, Array]], fault: str
) -> Table:
    """`kernel` on the pieces of `table` that span the dimensions `over`, as rows."""
    others = [dim for dim in table.dims if dim not in over]
    order = [table.dims.index(dim) for dim in (*others, *over)]
    values = table.values.transpose(order)
    shape = values.shape[: len(others)]
    result, failed = kernel(values.reshape(math.prod(shape), -1))
    if failed.any():
        failed = failed.reshape(shape)
        places = Table(failed, tuple(others), table.coords).name_cells(failed)
        raise DataError(f"{fault} at {places}. Leave those out with .drop_sel.")
    return table.with_values(result.reshape(values.shape).transpose(np.argsort(order)))


def _area_weights(table: Table, dim: str) -> Array:
    points = axis_points(table, dim, "An area")
    order = np.argsort(points)
    return trapezoid_weights(points[order])[np.argsort(order)] if len(points) > 1 else np.ones(1)


def _normalize(table: Table, norm: str, over: list[str]) -> Table:
    sizes: dict[str, Callable[[Array], Array]] = {
        "length": lengths,
        "max": partial(np.max, axis=1),
        "sum": lambda rows: net_totals(rows, np.ones(rows.shape[1])),
    }
    units = "1"
    if norm == "area":
        weights = reduce(np.multiply.outer, (_area_weights(table, dim) for dim in over))
        sizes["area"] = partial(net_totals, weights=weights.ravel())
        units = "/".join(["1", *(axis_units(table, dim) for dim in over)])
    fault = f"normalize needs a positive {norm}, and there is none"
    return _rescale(table, over, partial(rescale_rows, size_of=sizes[norm]), fault).with_units(
        units
    )


def _snv(table: Table, over: list[str], ddof: int) -> Table:
    def spread(rows: Array) -> Array:
        return lengths(rows) / math.sqrt(max(rows.shape[1] - ddof, 1))

    fault = "snv needs values that vary, but they are constant"
    return _rescale(
        table, over, partial(rescale_rows, size_of=spread, centre=True), fault
    ).with_units("1")


def learn_reference(table: Table, **_: Any) -> dict[str, Array]:
    """The mean observation."""
    if len(table) < 2:
        raise DataError(
            f"Scatter correction needs at least 2 observations along {table.dim!r}, or a reference."
        )
    total = sum(batch.values.sum(axis=0, dtype=float) for batch in table.batches())
    return {"reference": np.asarray(total / len(table))}


def _msc(table: Table, reference: Array) -> Table:
    reference = np.broadcast_to(reference, table.variable_shape).ravel()
    if np.ptp(reference) <= 1e-10 * max(abs(reference[0]), float(np.abs(table.values[0]).max())):
        raise DataError("The reference of msc is flat. Use msc before centring or scaling.")
    fault = "msc needs spectra that rise and fall with the reference, and they do not"
    return _rescale(
        table, table.variable_dims, partial(correct_scatter, reference=reference), fault
    )


_NORMALIZE = Step("normalize", "nonlinear", _normalize)
_SNV = Step("snv", "nonlinear", _snv)
_MSC = Step("msc", "nonlinear", _msc, learn_reference)
_MSC_TO_REFERENCE = Step("msc_to_reference", "nonlinear", _msc)


def observations(x: xr.DataArray, dim: str | None) -> str:
    """As usual, except that a lone trace is one observation."""
    return "sample" if dim is None and x.ndim == 1 else observation_dim(x, dim)


def _run(
    step: Step, x: xr.DataArray, along: str | None, dim: str | None, **params: Any
) -> xr.DataArray:
    x = as_array(x)
    if along is None:
        dim = observations(x, dim)
        over = ordered(name for name in x.dims if name != dim)
    else:
        over = [choose_axis(x, along)]
        dim = free_dim(x, along) if dim is None else observation_dim(x, dim)
    if dim in over or math.prod(x.sizes[name] for name in over) == 1:
        raise LabelError(
            f"{step.name} needs several values for each {dim}; the data has {listing(x.dims)}."
        )
    return step.run(x, dim, **params, over=over)


@method
def normalize(
    x: xr.DataArray, norm: Norm = "length", *, along: str | None = None, dim: str | None = None
) -> xr.DataArray:
    """Divide each observation by its `"length"`, `"sum"`, `"area"` or `"max"`.

    An observation is a whole sample, a scan of a single run, or a lone trace.

    Parameters
    ----------
    x
        The data.
    norm
        "length" is √Σx², "sum" Σx, "area" the trapezoid integral over the coordinates, and "max"
        the largest value.
    along
        Treat each line along this dimension by itself, in place of each observation.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> mass_spectrum = xr.DataArray([20, 80, 40], {"mz": [43, 58, 71]})
    >>> mass_spectrum.pr.normalize("max").values
    array([0.25, 1.  , 0.5 ])
    """
    require_option("norm", norm, get_args(Norm))
    return _run(_NORMALIZE, x, along, dim, norm=norm)


@method
def snv(
    x: xr.DataArray, *, along: str | None = None, ddof: int = 1, dim: str | None = None
) -> xr.DataArray:
    """The standard normal variate: (x - mean) / s within each observation, with n - `ddof` in s.

    An observation is a whole sample, a scan of a single run, or a lone trace.

    Parameters
    ----------
    x
        The data.
    along
        Treat each line along this dimension by itself, in place of each observation.
    ddof
        s has n - ddof degrees of freedom. 0 gives the values of chemotools.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> xr.DataArray([2.0, 4, 6], {"wavelength": [900, 902, 904]}).pr.snv().values
    array([-1.,  0.,  1.])
    """
    return _run(_SNV, x, along, dim, ddof=require_count("ddof", ddof, 0, 1))


@method
def msc(
    x: xr.DataArray, reference: xr.DataArray | None = None, *, dim: str | None = None
) -> xr.DataArray:
    """Multiplicative scatter correction: (x - a) / b, from the fit x = a + b reference.

    Parameters
    ----------
    x
        The data.
    reference
        By default the mean observation, which is learned and used again for new data.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> x = xr.DataArray([[1, 2, 4], [3, 6, 12]], dims=("sample", "wavelength"))
    >>> x.pr.msc().values.round(6)
    array([[2., 4., 8.],
           [2., 4., 8.]])
    """
    x = as_array(x)
    dim = observations(x, dim)
    if reference is None:
        return _MSC.run(x, dim)
    given = {"reference": reference_values(reference, Table.of(x, dim))}
    return _MSC_TO_REFERENCE.run(x, dim, given)
