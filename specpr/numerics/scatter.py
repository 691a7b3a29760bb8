"""Offset and scale of each row, removed in blocks that fit the cache."""

from collections.abc import Callable

import numpy as np

from .arrays import Array, row_blocks

_ROUNDING = 1e-13


def rescale_rows(
    matrix: Array, size_of: Callable[[Array], Array], centre: bool = False, offset: float = 0
) -> tuple[Array, Array]:
    """Each row, less its mean if `centre`, over `size_of` that, plus `offset`.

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
        if offset:
            out += offset
    return result, failed


def lengths(matrix: Array) -> Array:
    """The Euclidean length of each row."""
    result: Array = np.sqrt(np.vecdot(matrix, matrix))
    return result


def net_totals(matrix: Array, weights: Array) -> Array:
    """The weighted sum of each row, or 0 where its terms cancel to within rounding."""
    totals = matrix @ weights
    return np.where(totals > 1e3 * _ROUNDING * lengths(matrix) * lengths(weights), totals, 0)
