"""Cells remembered with a recipe, which tell whether the data has been changed since.

Xarray keeps attributes through arithmetic, so without them a recipe could go stale unnoticed.
"""

import json
from typing import Any

import numpy as np
import xarray as xr

from ..numerics.arrays import Array
from .dims import CONTINUOUS
from .errors import listing
from .labels import locate
from .storage import PREFIX, decode, store_axes
from .table import coords_of

_ABOUT, _CELLS, _VALUES = (f"{PREFIX}witness{part}" for part in ("", "_cells", "_values"))
_FEWEST, _PER_OBSERVATION, _MOST = 256, 4, 8192  # how many cells are remembered
# If labels are ambiguous, this many rows are checked. With the second number of cells expected
# among them, at least one must agree.
_ROWS_SOUGHT, _SURELY_FOUND = 32, 16
_STRIDES = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19]) % 1  # irrational, so cells spread evenly
_CHANGED = "its values were changed outside specpr (by arithmetic, say) after the last step"


def take_witnesses(
    values: Any, axes: dict[str, Array], dim: str, known: Array | None = None
) -> dict[str, Any]:
    """Attributes that remember cells of `values`, whose dimensions have the labels `axes`.

    `known` is a dask array's first chunk, if at hand.
    """
    lazy, dims = hasattr(values, "blocks"), list(axes)
    if known is None:
        known = np.asarray(values.blocks[(0,) * len(dims)] if lazy else values)
    n_observations = known.shape[dims.index(dim)] if dim in dims else 1
    count = min(max(_FEWEST, _PER_OBSERVATION * n_observations), _MOST)
    if known.size <= count:
        cells = np.indices(known.shape).reshape(len(dims), known.size)
    else:
        along = dims.index(dim) if dim in dims else None
        cells = np.hstack([_spread_cells(known.shape, along, count), _extreme_cells(known)])
    attrs: dict[str, Any] = {}
    about = {"dim": dim, "axes": store_axes(axes, attrs), "graph": values.name if lazy else ""}
    attrs[_ABOUT] = json.dumps(about)
    attrs[_CELLS] = cells.reshape(-1).astype(np.int32)
    attrs[_VALUES] = np.asarray(known[tuple(cells)], dtype=float).reshape(-1)
    return attrs


def _spread_cells(shape: tuple[int, ...], along: int | None, count: int) -> Array:
    """The positions of `count` cells, in order `along` one axis and scattered along the others."""
    turn, cells = np.arange(float(count)), np.empty((len(shape), count), int)
    for number, size in enumerate(shape):
        share = turn / count if number == along else turn * _STRIDES[number]
        cells[number] = np.minimum((share - np.floor(share) + 1e-9) * size, size - 1)
    return cells


def _extreme_cells(values: Array) -> Array:
    """About the least and the largest cell, since clipping may change no others."""
    steps = [max(1, size // 64) for size in values.shape]
    sparse = values[tuple(slice(None, None, step) for step in steps)]
    found = np.unravel_index([sparse.argmin(), sparse.argmax()], sparse.shape)
    return np.array([each * step for each, step in zip(found, steps, strict=True)])


def why_stale(x: xr.DataArray, learned: bool) -> str:
    """Why `x` is no longer what its recipe made, or "" if it still is."""
    try:
        about = json.loads(x.attrs[_ABOUT])
        axes = {dim: decode(x.attrs[key]) for dim, key in about["axes"].items()}
        values = decode(x.attrs[_VALUES])
        cells = decode(x.attrs[_CELLS]).reshape(len(axes), len(values))
    except KeyError:
        return "it was combined with another array after the last step"
    added = [name for name in x.dims if name not in axes]
    if learned and any(x.sizes[name] > 1 for name in added):
        return f"it was joined with other data along {listing(added)} after the last step"
    coords = coords_of(x)
    index = {str(name): np.zeros(len(values), int) for name in added}
    alive = np.ones(len(values), bool)
    owner = np.zeros(len(values), int)
    alike = None
    for (dim, recorded), positions in zip(axes.items(), cells, strict=True):
        if dim not in coords or coords[dim].dims not in ((), (dim,)):
            if dim != about["dim"]:
                return f"its dimension {dim!r} was reduced or renamed after the last step"
            owner = positions  # one observation may have been selected and its label dropped
            continue
        labels = np.atleast_1d(coords[dim].values)
        origin = locate(recorded, labels)
        if (origin < 0).any() and (learned or dim != about["dim"] or dim in CONTINUOUS):
            return f"it holds {dim} {listing(labels[origin < 0].tolist(), 3)}, new to the steps"
        if dim == about["dim"] and (alike := _ambiguous_rows(dim, recorded, origin)) is not None:
            owner = positions
            continue
        index[dim] = _current_positions(recorded, origin)[positions]
        alive &= index[dim] >= 0
    if not alive.any() or (x.chunks is not None and x.data.name == about["graph"]):
        return ""
    index = {dim: positions[alive] for dim, positions in index.items()}
    owner, values = owner[alive], values[alive]
    if alike is not None:
        known = _recognised(x, about["dim"], index, values, owner, *alike)
        joined = not learned and len(alike[1]) > len(alike[0])
        return "" if (known.any() if joined else known.all()) else _CHANGED
    return "" if set(owner) - set(owner[~_agree(x, index, values)]) else _CHANGED


def _agree(x: xr.DataArray, index: dict[str, Array], values: Array) -> Array:
    where = tuple(index[str(name)] for name in x.dims)
    found = x.data[where] if x.chunks is None else np.asarray(x.data.vindex[where] if where else x)
    return np.asarray(np.isclose(found, values, rtol=1e-6, atol=0, equal_nan=True))


def _ambiguous_rows(dim: str, recorded: Array, origin: Array) -> tuple[Array, Array] | None:
    """Codes for the recorded and the current rows, if labels cannot tell the rows apart.

    A current row may be any recorded row with the same code.
    """
    if len(origin) == len(recorded) and (origin < 0).all() and dim not in CONTINUOUS:
        return np.zeros(len(origin), int), np.zeros(len(origin), int)  # relabelled
    if np.array_equal(origin, np.arange(len(recorded))) or (origin < 0).all():
        return None
    labels, codes = np.unique(recorded, return_inverse=True)
    return (codes, np.where(origin < 0, -1, codes[origin])) if len(labels) < len(codes) else None


def _recognised(
    x: xr.DataArray,
    dim: str,
    index: dict[str, Array],
    values: Array,
    owner: Array,
    before: Array,
    now: Array,
) -> Array:
    """For some rows of `x`, whether each can be one of the recorded rows that share its code."""
    rows = np.flatnonzero(now >= 0)
    rows = rows[:: -(-len(rows) // _ROWS_SOUGHT)]
    possible = now[rows, None] == before
    row, cell = np.nonzero(possible[:, owner])
    if not row.size:
        return np.ones(len(rows), bool)
    agree = _agree(x, {d: at[cell] for d, at in index.items()} | {dim: rows[row]}, values[cell])
    expected = np.sum(1 / possible.sum(axis=1)[row])
    possible[row[~agree], owner[cell[~agree]]] = False
    # A row whose remembered cells were all selected away cannot be checked, so it passes. But if
    # many cells should still be there and none agrees, the data has been changed.
    return np.asarray(possible.any(axis=1) & (agree.any() or expected < _SURELY_FOUND))


def _current_positions(recorded: Array, origin: Array) -> Array:
    """Where each recorded label is now: -1 if it is gone, or repeats and cannot be told apart."""
    if np.array_equal(origin, np.arange(len(recorded))):
        return origin
    current = np.full(len(recorded), -1)
    current[origin[origin >= 0]] = np.flatnonzero(origin >= 0)
    _, label, counts = np.unique(recorded, return_inverse=True, return_counts=True)
    return np.where(counts[label] == 1, current, -1)
