"""Subtraction of blank runs."""

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, Step, Table, match, method
from ..numerics.arrays import Array


def kinds_of(table: Table) -> Array:
    """The `kind` of each observation in lower case; "sample" where there is no such coordinate."""
    kind = table.coords.get("kind")
    if kind is None:
        return np.full(len(table), "sample")
    return np.broadcast_to(np.strings.lower(np.strings.strip(kind.values.astype(str))), len(table))


def nearest_blanks(blank: Array) -> Array:
    """For each run, the position of the nearest blank; the earlier one in a tie."""
    blanks = np.flatnonzero(blank)
    nearest: Array = blanks[np.searchsorted((blanks[:-1] + blanks[1:]) / 2, np.arange(len(blank)))]
    return nearest


def _subtract_own(table: Table) -> Table:
    blank = kinds_of(table) == "blank"
    if not blank.any():
        raise LabelError(
            "subtract_blank found no run whose 'kind' is 'blank'. Mark one in the sample sheet, "
            "or pass a blank run. New data for a model needs blanks of its own."
        )
    if blank.all():
        raise DataError("subtract_blank found nothing but blanks.")
    rows = np.flatnonzero(~blank)
    used, which = np.unique(nearest_blanks(blank)[rows], return_inverse=True)
    blanks = table.take(used).loaded().require_finite("subtract_blank").values
    if not table.lazy:
        return table.part(rows, _difference(table.values, blanks, rows, which))
    kept = table.take(rows)
    owner = xr.Variable("row", which).chunk({"row": kept.values.chunks[0]}).data
    owner = owner.reshape((-1,) + (1,) * len(table.variable_dims))
    meta = np.empty((0,) * len(table.dims))
    return kept.with_values(kept.values.map_blocks(_on_chunk, owner, blanks=blanks, meta=meta))


def _difference(values: Array, blanks: Array, rows: Array, which: Array) -> Array:
    result = np.empty((len(rows), *values.shape[1:]))
    for number, (row, blank) in enumerate(zip(rows, which, strict=True)):
        result[number] = values[row] - blanks[blank]
    return result


def _on_chunk(values: Array, which: Array, blanks: Array) -> Array:
    return _difference(values, blanks, np.arange(len(values)), which.ravel())


def _subtract_given(table: Table, blank: Array) -> Table:
    return table.with_values(table.values - blank)


_OWN = Step("subtract_blank", "background", _subtract_own, across_rows=True, pointwise=True)
_GIVEN = Step("subtract_given_blank", "background", _subtract_given, pointwise=True)


@method
def subtract_blank(x: xr.DataArray, blank: xr.DataArray | None = None) -> xr.DataArray:
    """Subtract from each run the nearest blank in run order, and drop the blanks.

    Parameters
    ----------
    x
        Runs, in their order along `sample`. The blanks are those whose `kind` is "blank".
    blank
        One run to subtract instead. It is interpolated to the grid of `x`.

    Returns
    -------
    xarray.DataArray
        The corrected runs, with this step added to the recipe.

    Examples
    --------
    >>> runs = specpr.datasets.simulate_study()
    >>> runs.sizes["sample"], runs.pr.subtract_blank().sizes["sample"]
    (32, 30)
    """
    if blank is None:
        return _OWN.run(x, "sample")
    table, given = Table.of(x, "sample"), Table.of(blank, "sample")
    if len(given) > 1 or given.dims != table.dims:
        raise LabelError(f"The blank must be one run on {table.variable_dims}, not {blank.sizes}.")
    if None not in (table.units, given.units) and table.units != given.units:
        raise DataError(f"The blank is in {given.units}, but the data is in {table.units}.")
    axes = {dim: table.labels(dim) for dim in table.variable_dims}
    given = match(given.loaded().require_finite("The blank"), axes, "The blank", resample=True)
    return _GIVEN.run(x, "sample", {"blank": given.values[0]})
