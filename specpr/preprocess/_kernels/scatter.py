"""Offset and scale of each row, removed in blocks that fit the cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ...numerics.arrays import Array, row_blocks

_ROUNDING = 1e-13


@contextmanager
def _unbuffered() -> Iterator[None]:
    """Stop numpy from copying a row's factor into a buffer, which takes a sixth of the time."""
    with np.errstate():  # leaving this context restores numpy's buffer size
        np.setbufsize(256)
        yield


@_unbuffered()
def rescale_rows(
    matrix: Array, size_of: Callable[[Array], Array], centre: bool = False
) -> tuple[Array, Array]:
    """Each row, less its mean if `centre`, over `size_of` that.

    Also returns a mask of the rows whose size is not positive, and whose values are of no use.
    """
    result, failed = np.empty(matrix.shape), np.empty(len(matrix), bool)
    shares = np.full(matrix.shape[1], 1 / matrix.shape[1])
    for rows in row_blocks(*matrix.shape):
        block, out = matrix[rows].astype(float, copy=False), result[rows]
        if centre:
            level = block @ shares
            block = np.subtract(block, level[:, None], out=out)
            # A constant row is left with one value throughout: the rounding of its mean.
            unsure = np.abs(block[:, 0]) <= 1e3 * _ROUNDING * np.abs(level)
            unsure[unsure] = np.ptp(block[unsure], axis=1) <= _ROUNDING * np.abs(level[unsure])
            block[unsure] = 0
        size = size_of(block)
        failed[rows] = size <= 0
        np.multiply(block, 1 / np.where(size > 0, size, 1)[:, None], out=out)
    return result, failed


@_unbuffered()
def correct_scatter(matrix: Array, reference: Array) -> tuple[Array, Array]:
    """(row - a) / b from each row's fit a + b `reference`, and a mask of b <= 0."""
    result, failed = np.empty(matrix.shape), np.empty(len(matrix), bool)
    level = reference.mean()
    shape = reference - level
    slope_weights, shares = shape / (shape @ shape), np.full(len(shape), 1 / len(shape))
    rounding = 1e3 * _ROUNDING / shape.std()
    for rows in row_blocks(*matrix.shape):
        block = matrix[rows].astype(float, copy=False)
        slopes, means = block @ slope_weights, block @ shares
        failed[rows] = slopes <= rounding * np.abs(means)
        factors = 1 / np.where(failed[rows], 1, slopes)
        np.multiply(block, factors[:, None], out=result[rows])
        result[rows] += (level - means * factors)[:, None]
    return result, failed


def lengths(matrix: Array) -> Array:
    """The Euclidean length of each row."""
    result: Array = np.sqrt(np.vecdot(matrix, matrix))
    return result


def net_totals(matrix: Array, weights: Array) -> Array:
    """The weighted sum of each row, or 0 where its terms cancel to within rounding."""
    totals = matrix @ weights
    return np.where(totals > 1e3 * _ROUNDING * lengths(matrix) * lengths(weights), totals, 0)
