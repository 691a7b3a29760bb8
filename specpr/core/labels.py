"""Match new data to known labels."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from ..numerics.arrays import Array
from ..numerics.interpolation import interpolate
from .dims import CONTINUOUS
from .errors import LabelError, listing
from .table import Coord, Table, coords_of

_TOLERANCE = 1e-3  # of a grid step
_WIDEST_GAP = 5  # in grid steps: a wider hole is missing data, not an uneven axis


def grid_step(labels: Array) -> float:
    """The typical distance between neighbouring labels; 0 for a single one."""
    steps = np.diff(np.unique(labels))
    return float(np.median(steps)) if steps.size else 0.0


def locate(have: Array, wanted: Array) -> Array:
    """The position in `have` of each `wanted` label: the first if it repeats, -1 if missing."""
    if (
        have.shape == wanted.shape
        and have.dtype.kind == wanted.dtype.kind
        and (have == wanted).all()
    ):
        return np.arange(len(have))
    if have.dtype.kind not in "fiu" or wanted.dtype.kind not in "fiu":
        have, wanted = have.astype(str), wanted.astype(str)
    unique, first = np.unique(have, return_index=True)
    nearest = np.minimum(np.searchsorted(unique, wanted), len(unique) - 1)
    if "f" not in (have.dtype.kind, wanted.dtype.kind):
        return np.where(unique[nearest] == wanted, first[nearest], -1)
    below = np.maximum(nearest - 1, 0)
    nearest = np.where(abs(unique[below] - wanted) < abs(unique[nearest] - wanted), below, nearest)
    step = min((step for step in (grid_step(have), grid_step(wanted)) if step), default=0.0)
    rounding = np.minimum(1.2e-7 * abs(wanted), step / 4 or np.inf)  # labels stored as float32
    close = abs(unique[nearest] - wanted) <= np.maximum(_TOLERANCE * step, rounding)
    return np.where(close, first[nearest], -1)


def covered(have: Array, wanted: Array) -> Array:
    """Which `wanted` points lie on the axis `have`, or within one step of its ends."""
    points = np.unique(have)
    step = grid_step(points)
    after = np.clip(np.searchsorted(points, wanted), 1, max(len(points) - 1, 1))
    gap = points[np.minimum(after, len(points) - 1)] - points[after - 1]
    inside = (wanted > points[0] - 0.99 * step) & (wanted < points[-1] + 0.99 * step)
    bridged = gap <= _WIDEST_GAP * max(step, grid_step(wanted))
    result: Array = (inside & bridged) | (locate(have, wanted) >= 0)
    return result


def match(
    table: Table, axes: Mapping[str, Array], what: str = "The data", resample: bool = False
) -> Table:
    """`table` on the labels `axes`: reordered, without extra labels, refused if any is missing.

    With `resample`, time and spectral axes are interpolated where they cover the labels.
    """
    for dim, wanted in axes.items():
        if dim not in table.dims:
            raise LabelError(f"{what} lacks the dimension {dim!r}; it has {listing(table.dims)}.")
        have = table.labels(dim)
        if have is wanted or np.array_equal(have, wanted):
            continue
        position = locate(have, wanted)
        repeated = pd.Index(have).duplicated(keep=False)[position] & (position >= 0)
        if repeated.any():
            raise LabelError(
                f"{what} has {dim} {listing(wanted[repeated].tolist())} more than once, "
                "so it cannot be matched by label."
            )
        missing = position < 0
        if not missing.any():
            table = table.take(position, dim)
        else:
            if resample and dim in CONTINUOUS and have.dtype.kind in "fiu":
                missing = ~covered(have, wanted)
            if missing.any():
                raise LabelError(f"{what} lacks {dim} {listing(wanted[missing].tolist())}.")
            values = interpolate(table.values, have, wanted, table.dims.index(dim))
            coords = table.coords_on(*(other for other in table.dims if other != dim))
            table = Table(values, table.dims, coords | {dim: table.coords[dim]}, table.units)
        relabelled = table.coords | {dim: table.coords[dim]._replace(values=wanted)}
        table = Table(table.values, table.dims, relabelled, table.units)
    return table


def per_observation(table: Table, by: str | xr.DataArray) -> Coord:
    """One value per observation: the coordinate named `by`, or an array matched by label."""
    if isinstance(by, xr.DataArray):
        if by.dims != (table.dim,):
            raise LabelError(f"The labels must lie along {table.dim!r}, not {listing(by.dims)}.")
        given = coords_of(xr.Dataset(coords={**by.coords, "given labels": by.variable}))
        holder = Table(np.empty(by.size), (table.dim,), given)
        return match(holder, {table.dim: table.labels()}, "The array of labels").coords[
            "given labels"
        ]
    along = {name: coord for name, coord in table.coords.items() if coord.dims == (table.dim,)}
    headings = {coord.attrs.get("long_name"): coord for coord in along.values()}
    if isinstance(by, str):
        for found in (along.get(by), along.get(f"{by}_label"), headings.get(by)):
            if found is not None:
                return found
    raise LabelError(
        f"There is no coordinate {by!r} along {table.dim!r}. Choose among {listing(along, 20)}, "
        "or pass a DataArray."
    )
