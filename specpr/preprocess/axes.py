"""The axis that a step works along, and data laid on it by label."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, SpecprError, Table, listing, match, require_dim
from ..core.dims import AXIS_UNITS, SPECTRAL
from ..core.labels import grid_step, locate
from ..numerics.arrays import Array

TIME_FIRST, SPECTRUM_FIRST = ("time", *SPECTRAL), (*SPECTRAL, "time")
# A step this many times wider than those beside it is a hole, not a change of the sampling rate.
_WIDEST_GAP = 5


def choose_axis(x: xr.DataArray, along: str | None, preferred: Sequence[str] = ()) -> str:
    """`along`, else the first of `preferred` that `x` has, else its only dimension of variables."""
    if along == "sample":
        raise LabelError("Samples are separate observations. Name another dimension with along=.")
    if along is not None:
        return require_dim(x, along)
    found = [name for name in preferred if name in x.dims][:1]
    found = found or [str(name) for name in x.dims if name not in ("sample", "compound")]
    if len(found) != 1:
        raise LabelError(f"Name the dimension to work along; the data has {listing(x.dims)}.")
    return found[0]


def axis_points(table: Table, along: str, what: str) -> Array:
    """The labels along an axis as floats, refused unless they are distinct numbers."""
    labels = table.labels(along)
    if labels.dtype.kind not in "fiu" or not np.isfinite(labels).all():
        raise LabelError(
            f"{what} needs an axis of numbers, but {along!r} holds {listing(labels.tolist(), 4)}. "
            "Give it numbers with .assign_coords."
        )
    ordered = np.sort(labels)
    if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise LabelError(
            f"{what} cannot use {along} {listing(np.unique(repeated).tolist())} more than once. "
            "Keep one of each with .drop_duplicates."
        )
    return labels.astype(float)


def ascending(table: Table, along: str, what: str) -> tuple[Table, Array, slice | Array]:
    """`table` sorted along an axis, its points, and the index that restores the order."""
    points = axis_points(table, along, what)
    for order in (slice(None), slice(None, None, -1)):
        if (np.diff(points[order]) > 0).all():
            return table.take(order, along), points[order], order
    ranking = np.argsort(points)
    return table.take(ranking, along), points[ranking], np.argsort(ranking)


def measured_at(points: Array, labels: Array) -> Array:
    """Which `labels` can be interpolated from `points`: those not beyond the ends or in a gap."""
    points = np.sort(points)
    steps = np.diff(points)
    beside = np.maximum(np.append(0, steps[:-1]), np.append(steps[1:], 0))
    bridged = steps <= _WIDEST_GAP * np.maximum(beside[: len(steps)], grid_step(points))
    between = np.concatenate([[False], bridged, [False]])[np.searchsorted(points, labels)]
    result: Array = between | (locate(points, labels) >= 0)
    return result


def axis_units(table: Table, along: str) -> str:
    """The unit of an axis, fit to stand after a `/`; its name if it has none."""
    units = str(table.coords[along].attrs.get("units", AXIS_UNITS.get(along, along)))
    return units if units.isalpha() else f"({units})"


def on_variables(given: object, table: Table, what: str, resample: bool = False) -> Array:
    """The array `given` matched to the variables of `table`, at length 1 along those it lacks."""
    if not isinstance(given, xr.DataArray):
        raise SpecprError(f"{what} must be a labelled DataArray, not {type(given).__name__}.")
    extra = [dim for dim in given.dims if dim not in table.variable_dims]
    if several := [dim for dim in extra if given.sizes[dim] > 1]:
        raise LabelError(
            f"{what} may lie along {listing(table.variable_dims)}, not {listing(several)}. "
            "Select one, or take the mean."
        )
    own = Table.of(given.squeeze(extra, drop=True), "sample").loaded(what)
    own = match(own, {dim: table.labels(dim) for dim in own.variable_dims}, what, resample)
    values: Array = own.values[0]
    if (bad := ~np.isfinite(values)).any():
        raise DataError(f"{what} cannot be missing or infinite, as at {own.name_variables(bad)}.")
    return values.reshape([len(table.labels(d)) if d in own.dims else 1 for d in table.dims[1:]])


def reference_values(reference: object, table: Table) -> Array:
    """A measured `reference` on the variables of `table`, refused if it is in other units."""
    values = on_variables(reference, table, "The reference", resample=True)
    units = getattr(reference, "attrs", {}).get("units")
    if None not in (units, table.units) and units != table.units:
        raise DataError(f"The reference is in {units}, but the data is in {table.units}.")
    return values
