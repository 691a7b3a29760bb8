"""Match new data to known labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..numerics.arrays import Array
from ..numerics.interpolation import interpolate
from .dims import CONTINUOUS
from .errors import LabelError, listing
from .table import Coord, Table, coords_of, is_unlabelled, numbering

Labels = str | xr.DataArray | Sequence[Any] | Array

_TOLERANCE = 1e-3  # in grid steps: labels this close to each other are the same label
_COARSEST_ROUNDING = 0.05  # in grid steps: the most that rounding may have moved a label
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
    gaps = abs(unique[nearest] - wanted)
    close = gaps <= np.maximum(_TOLERANCE * step, rounding)
    if (~close & (gaps <= 2 * _COARSEST_ROUNDING * step)).any():
        close |= gaps <= rounding + _rounding(have, step) + _rounding(wanted, step)
    return np.where(close, first[nearest], -1)


def _rounding(labels: Array, step: float) -> float:
    """How far `labels` may have moved when a file was written with few decimals."""
    for decimals in range(8):
        if np.allclose(labels, labels.astype(float).round(decimals), rtol=1.2e-7, atol=0):
            half = 0.5 * 10.0**-decimals
            return half if half <= _COARSEST_ROUNDING * step else 0.0
    return 0.0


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
    table: Table,
    axes: Mapping[str, Array],
    what: str = "The data",
    resample: bool = False,
    way_out: str = "",
) -> Table:
    """`table` on the labels `axes`: reordered, without extra labels, refused if any is missing.

    With `resample`, time and spectral axes are interpolated where they cover the labels. A
    dimension without labels is paired by position.
    """
    for dim, wanted in axes.items():
        if dim not in table.dims:
            raise LabelError(f"{what} lacks the dimension {dim!r}; it has {listing(table.dims)}.")
        have = table.labels(dim)
        if is_unlabelled(table.coords[dim]):
            _require_length(what, dim, len(have), len(wanted))
            table = replace(table, coords=table.coords | {dim: Coord((dim,), wanted, {})})
            continue
        if have is wanted or np.array_equal(have, wanted):
            continue
        position = locate(have, wanted)
        repeated = pd.Index(have).duplicated(keep=False)[position] & (position >= 0)
        if repeated.any():
            raise LabelError(
                f"{what} has {dim} {listing(wanted[repeated].tolist())} more than once, "
                "so it cannot be matched by label."
            )
        lacking = position < 0
        if not lacking.any():
            table = table.take(position, dim)
        else:
            if resample and dim in CONTINUOUS and have.dtype.kind in "fiu":
                lacking = ~covered(have, wanted)
            if lacking.any():
                absent = listing(wanted[lacking].tolist())
                raise LabelError(f"{what} lacks {dim} {absent}. {way_out}".strip())
            values = interpolate(table.values, have, wanted, table.dims.index(dim))
            coords = table.coords_on(*(other for other in table.dims if other != dim))
            table = Table(values, table.dims, coords | {dim: table.coords[dim]}, table.units)
        relabelled = table.coords | {dim: table.coords[dim]._replace(values=wanted)}
        table = Table(table.values, table.dims, relabelled, table.units)
    return table


def _require_length(what: str, dim: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise LabelError(
            f"{what} has {found} values along {dim!r}, not {wanted}, and without labels on both "
            f"sides they can be paired only by position. Give both a {dim!r} coordinate."
        )


def plain(values: Array) -> Array:
    """Labels as numbers or text that numpy can sort and netCDF can store."""
    if values.dtype.kind in "OT":
        values = np.array(values.tolist())
    return values.astype(str) if values.dtype.kind in "OS" else values


def missing(values: Array) -> Array:
    """Which labels are empty."""
    values = plain(values)
    if values.dtype.kind == "U":
        return np.asarray(np.strings.strip(values) == "")
    return np.asarray(~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values))


def name_of(by: Labels) -> str:
    """What to call the labels."""
    return by if isinstance(by, str) else str(getattr(by, "name", None) or "label")


def per_observation(table: Table, by: Labels) -> Coord:
    """One value per observation: the coordinate named `by`, or an array matched by label.

    If either side has no labels, they are paired by position.
    """
    if isinstance(by, list | tuple | np.ndarray):
        if np.ndim(by) != 1:
            raise LabelError(f"The labels must be one value for each {table.dim}.")
        by = xr.DataArray(np.asarray(by), dims=table.dim)
    if isinstance(by, xr.DataArray):
        if by.dims != (table.dim,):
            raise LabelError(f"The labels must lie along {table.dim!r}, not {listing(by.dims)}.")
        given = coords_of(xr.Dataset(coords={**by.coords, "given labels": by.variable}))
        own, theirs = numbering(table.coords[table.dim]), numbering(given[table.dim])
        fresh = is_unlabelled(given[table.dim])
        if own != theirs or (fresh and by.size == len(table)):
            _require_length("The array of labels", table.dim, by.size, len(table))
            return given["given labels"]
        # Rows that specpr numbered keep their numbers in a selection, such as a fold.
        given[table.dim] = given[table.dim]._replace(attrs={})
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
    else:
        raise LabelError(
            f"Labels are a coordinate's name, a DataArray or a list, not a {type(by).__name__}."
        )
    raise LabelError(
        f"There is no coordinate {by!r} along {table.dim!r}. Choose among {listing(along, 20)}, "
        "or pass a DataArray or a list."
    )
