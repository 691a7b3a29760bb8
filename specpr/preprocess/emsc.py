"""Extended multiplicative scatter correction."""

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, Step, Table, as_array, listing, method, require_count
from ..core.labels import match
from ..numerics.arrays import Array, row_blocks, unit_rows
from .axes import axis_points, reference_values
from .normalization import learn_reference, observations
from .physical import as_library

_HIGHEST_ORDER = 10
_DEPENDENT = 1e-7  # the share of the reference that the other terms must leave unexplained


def _emsc(table: Table, order: int, reference: Array, interferents: Array | None = None) -> Table:
    points = axis_points(table, table.variable_dims[0], "emsc")
    scaled = 2 * (points - points.min()) / np.ptp(points) - 1
    unwanted = np.polynomial.legendre.legvander(scaled, order).T
    if interferents is not None:
        unwanted = np.vstack([unwanted, unit_rows(interferents)])
    reference, inverse = reference.reshape(-1), np.linalg.pinv(unwanted, _DEPENDENT)
    own = reference - reference @ inverse @ unwanted
    if own @ own <= _DEPENDENT**2 * max(reference @ reference, table.values[0] @ table.values[0]):
        raise DataError(
            "The reference of emsc is no more than the polynomial and the interferents. Lower "
            "order, leave interferents out, or use emsc before centring."
        )
    to_slope = own / (own @ own)
    # Fit each row's multiple of the reference, and its amount of each unwanted term.
    weights = np.column_stack([to_slope, inverse - np.outer(to_slope, reference @ inverse)])
    result, slopes = np.empty(table.values.shape), np.empty(len(table))
    for rows in row_blocks(*result.shape):
        block = table.values[rows].astype(float, copy=False)
        fit = block @ weights
        slopes[rows] = fit[:, 0]
        np.subtract(block, fit[:, 1:] @ unwanted, out=result[rows])
        result[rows] *= 1 / np.where(fit[:, :1] > _DEPENDENT, fit[:, :1], 1)
    if (failed := slopes <= _DEPENDENT).any():
        raise DataError(
            "emsc needs spectra that rise and fall with the reference, and they do not at "
            f"{table.dim} {listing(table.labels()[failed].tolist())}. Leave those out with "
            ".drop_sel."
        )
    return table.with_values(result)


_EMSC = Step("emsc", "nonlinear", _emsc, learn_reference)
_EMSC_TO_REFERENCE = Step("emsc_to_reference", "nonlinear", _emsc)


@method
def emsc(
    x: xr.DataArray,
    order: int = 2,
    *,
    reference: xr.DataArray | None = None,
    interferents: xr.DataArray | None = None,
    dim: str | None = None,
) -> xr.DataArray:
    """Extended multiplicative scatter correction, which also removes a curved baseline.

    Each spectrum is fitted as x = b reference + polynomial + Σ c interferent, and becomes
    (x - polynomial - Σ c interferent) / b.

    Parameters
    ----------
    x, dim
        Spectra along one axis of numbers, and the dimension of the observations.
    order
        The degree of the polynomial. With 0 this is `msc`.
    reference
        By default the mean spectrum, which is learned and used again for new data.
    interferents
        One or more spectra to remove, such as that of water. They are interpolated to the data's
        axis, and must have had the steps that the data has had.

    Returns
    -------
    xarray.DataArray
        The corrected spectra, at the scale of the reference.

    Examples
    --------
    >>> band = xr.DataArray([0.0, 1, 4, 1, 0], {"wavelength": [900, 902, 904, 906, 908]})
    >>> tilted = 3 * band + 0.1 * (band.wavelength - 890)
    >>> abs(tilted.pr.emsc(1, reference=band)).values.round(6)
    array([0., 1., 4., 1., 0.])
    """
    x = as_array(x)
    table = Table.of(x, dim := observations(x, dim))
    if len(table.variable_dims) != 1:
        raise LabelError(
            f"emsc needs spectra along one dimension, not {listing(table.variable_dims)}. "
            "Select one label of the others."
        )
    order = require_count("order", order, 0, min(_HIGHEST_ORDER, max(table.values.shape[1] - 3, 0)))
    given = {}
    if interferents is not None:
        axes = {name: table.labels(name) for name in table.variable_dims}
        library = match(as_library(interferents), axes, "The array of interferents", True)
        given["interferents"] = library.matrix("The array of interferents")
    if reference is None:
        return _EMSC.run(x, dim, given, order=order)
    given["reference"] = reference_values(reference, table)
    return _EMSC_TO_REFERENCE.run(x, dim, given, order=order)
