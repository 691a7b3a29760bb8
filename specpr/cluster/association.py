"""The covariance and correlation matrices of the variables."""

import math

import numpy as np
import xarray as xr

from ..core import Data, DataError, Table, method
from ..factor.diagnostics import squared
from ..numerics.arrays import ROUNDING, Array, row_blocks
from .metrics import require_pairs
from .pairs import paired_coords


def _covariances(table: Table, what: str) -> tuple[Array, Array]:
    """The covariance matrix and the means, in one pass."""
    width, n = math.prod(table.variable_shape), len(table)
    if n < 2:
        raise DataError(f"{what} needs at least 2 observations along {table.dim!r}.")
    require_pairs(width, width, copies=2)
    origin, sums, products = None, np.zeros(width), None
    for batch in table.batches():
        matrix = batch.require_finite(what).values.reshape(len(batch), width)
        if origin is None:
            origin = matrix[0].astype(float)  # sums about a value lose nothing to an offset
        for rows in row_blocks(len(matrix), width, max(1 << 20, 4096 * width)):
            block = matrix[rows] - origin
            sums += block.sum(axis=0)
            products = block.T @ block if products is None else products + block.T @ block
    assert products is not None
    assert origin is not None
    for rows in row_blocks(width, width):
        products[rows] = (products[rows] - np.outer(sums[rows], sums) / n) / (n - 1)
    return products, origin + sums / n


def _labelled(values: Array, table: Table, name: str, units: str | None) -> xr.DataArray:
    own = table.coords_on(*table.variable_dims)
    coords, names = paired_coords(own, own)
    dims = (*table.variable_dims, *(names[dim] for dim in table.variable_dims))
    return Table(values.reshape(table.variable_shape * 2), dims, coords, units).to_array(name)


@method
def covariance(x: Data, *, dim: str | None = None) -> xr.DataArray:
    """The covariance of each two variables, on dimensions such as (feature, feature2).

    It is Σ (x - mean x) (y - mean y) / (n - 1).

    Parameters
    ----------
    x
        The data.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        Each dimension of the variables appears twice, so a cube gives four.

    Examples
    --------
    >>> specpr.datasets.serum().pr.covariance().values.round(3)
    array([[ 0.925, -1.104],
           [-1.104,  1.824]])
    """
    table = Table.of(x, dim)
    units = squared(table.units)["units"]
    return _labelled(_covariances(table, "covariance")[0], table, "covariance", units)


@method
def correlation(x: Data, *, dim: str | None = None) -> xr.DataArray:
    """Pearson's correlation of each two variables: their `covariance` over s₁ s₂.

    For observations, see `similarity`.

    Parameters
    ----------
    x
        The data.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        From -1 to 1, on dimensions such as `(feature, feature2)`.

    Examples
    --------
    >>> round(specpr.datasets.hair().pr.correlation().sel(feature="Cu", feature2="Cl").item(), 3)
    -0.95
    """
    table = Table.of(x, dim)
    values, means = _covariances(table, "correlation")
    spread = np.sqrt(np.maximum(values.diagonal(), 0))
    if (constant := spread <= ROUNDING * np.abs(means)).any():
        raise DataError(
            f"A constant variable has no correlation: {table.name_variables(constant)}. "
            "Leave it out with .drop_sel."
        )
    for rows in row_blocks(*values.shape):
        np.clip(values[rows] / np.outer(spread[rows], spread), -1, 1, out=values[rows])
    np.fill_diagonal(values, 1)
    return _labelled(values, table, "correlation", "1")
