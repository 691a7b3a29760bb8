"""Similarities between rows that are not a function of a distance."""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np

from ...numerics.arrays import Array, row_blocks
from ...numerics.distances import Block

Overlap = Literal["min_max", "min_mean", "min_geometric"]
OVERLAPS: tuple[str, ...] = get_args(Overlap)
_FLAT = 1e-12  # a row that varies by this share of its size is constant but for rounding


def _summed(a: Array, b: Array, term: Callable[[Array, Array], Array]) -> Block:
    def block(rows: slice, columns: slice) -> Array:
        left, right, ones = a[rows], b[columns], np.ones(a.shape[1])
        sums = np.empty((len(left), len(right)))
        for near in row_blocks(len(right), len(ones), cells=1 << 15):
            for some in row_blocks(len(left), right[near].size, cells=1 << 15):
                sums[some, near] = term(left[some, None], right[near]) @ ones
        return sums

    return block


def exponential_block(a: Array, b: Array) -> Block:
    """The mean of exp(-0.75 (x - y)² / s²), with the standard deviations s of the columns of `b`.

    A constant column counts 1 where the values are equal, and otherwise 0.
    """
    mean = b.mean(axis=0)
    spread = np.maximum(b.std(axis=0, ddof=1), np.maximum(1e-10 * np.abs(mean), 1e-100))

    def term(x: Array, y: Array) -> Array:
        terms: Array = x - y
        np.square(terms, out=terms)
        return np.exp(np.negative(terms, out=terms), out=terms)

    factors = np.sqrt(0.75) / spread
    sums = _summed((a - mean) * factors, (b - mean) * factors, term)
    return lambda rows, columns: sums(rows, columns) / a.shape[1]


def overlap_block(a: Array, b: Array, metric: str) -> Block:
    """Σ min(x, y) over Σ max(x, y), Σ (x + y) / 2 or Σ √(x y); 0 for rows that share nothing."""
    minima, in_a, in_b = _summed(a, b, np.minimum), a.sum(axis=1), b.sum(axis=1)
    roots = [np.sqrt(x) for x in (a, b) if metric == "min_geometric"]

    def block(rows: slice, columns: slice) -> Array:
        shared = minima(rows, columns)
        if roots:
            whole = roots[0][rows] @ roots[1][columns].T
        else:
            total = in_a[rows, None] + in_b[columns]
            whole = total - shared if metric == "min_max" else total / 2
        result: Array = np.minimum(np.divide(shared, whole, out=shared, where=whole > 0), 1)
        return result

    return block


def partial_cosines(library: Array, centred: bool) -> Callable[[Array], Array]:
    """A function from rows to their cosines with each library row, over that row's finite cells.

    If `centred` they are correlations. They are NaN where either side is flat.
    """
    known = np.isfinite(library)
    masks, mask_of = distinct_rows(known)
    counts = np.maximum(masks.sum(axis=1), 1)
    units = np.where(known, library, 0)
    sizes = np.vecdot(units, units)
    if centred:
        units = (units - (units.sum(axis=1) / counts[mask_of])[:, None]) * known
    squares = np.vecdot(units, units)
    units /= np.sqrt(np.where(squares > _FLAT**2 * sizes, squares, np.nan))[:, None]
    weights = masks.T.astype(float)

    def cosines(rows: Array) -> Array:
        floor = _FLAT**2 * np.vecdot(rows, rows)[:, None]
        rows = rows - rows.mean(axis=1, keepdims=True) if centred else rows
        squares = rows**2 @ weights
        floor = np.maximum(floor, _FLAT * squares)
        if centred:
            squares -= (rows @ weights) ** 2 / counts
        values: Array = rows @ units.T
        values /= np.sqrt(np.where(squares > floor, squares, np.nan))[:, mask_of]
        return np.clip(values, -1, 1, out=values)

    return cosines


def distinct_rows(mask: Array) -> tuple[Array, Array]:
    """The distinct rows of a boolean matrix, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(mask, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return mask[first], inverse


def largest(scores: Array, n: int) -> Array:
    """The columns of each row's `n` largest scores, in falling order, with NaN last."""
    columns = np.sort(np.argpartition(-scores, n - 1, axis=1)[:, :n], axis=1)
    order = np.argsort(-np.take_along_axis(scores, columns, 1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1)
