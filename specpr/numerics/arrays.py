"""Array types, lengths and moments, and passes over arrays in blocks that fit the cache."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ROUNDING = 1e-13  # a spread this small, relative to the mean, is rounding in a constant variable
CACHE_CELLS = 1 << 16


def row_blocks(n_rows: int, row_size: int, cells: int = CACHE_CELLS) -> Iterator[slice]:
    """Slices of consecutive rows that hold about `cells` values each."""
    step = max(1, cells // max(1, row_size))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def quick_sum(values: Array) -> float:
    """The sum of all values in any order, which is the fastest test that all are finite."""
    if values.ndim == 2 and values.flags.forc and values.size > CACHE_CELLS:
        values = values @ np.ones(values.shape[1], values.dtype)
    return float(np.einsum(values, range(values.ndim), ()))


def row_norms(values: Array) -> Array:
    """The length of each row."""
    norms: Array = np.sqrt(np.einsum("ij,ij->i", values, values))
    return norms


def unit_rows(rows: Array) -> Array:
    """`rows` scaled to length 1. A row of zeros stays."""
    length = row_norms(rows)[:, None]
    scaled: Array = rows / np.where(length > 0, length, 1)
    return scaled


def safe_spread(mean: Array, variance: Array) -> Array:
    """The standard deviation, or 1 for a constant variable, so that it is safe to divide by."""
    spread = np.sqrt(variance)
    return np.where(spread > ROUNDING * np.abs(mean), spread, 1.0)


def moments(batches: Iterable[Array]) -> tuple[Array, Array, Array]:
    """Count, mean and variance (n - 1) of each column, in one pass that skips NaN.

    Sums are taken about each column's first value, so an offset costs no precision and a constant
    column has a variance of exactly 0.
    """
    origin = count = total = squares = np.empty(0)
    for batch in batches:
        if not origin.size:
            origin = batch[0].astype(float)
            count, total, squares = (np.zeros_like(origin) for _ in range(3))
        if np.isnan(origin).any():
            origin = np.where(np.isnan(origin), np.fmax.reduce(batch, axis=0), origin)
        for rows in row_blocks(len(batch), origin.size):
            block = batch[rows] - origin
            sums = block.sum(axis=0)
            count += len(block)
            if np.isnan(sums).any():
                missing = np.isnan(block)
                block[missing] = 0
                sums = block.sum(axis=0)
                count -= missing.sum(axis=0)
            total += sums
            squares += np.einsum("i...,i...->...", block, block)
    offset = total / np.maximum(count, 1)
    variance = np.maximum(squares - total * offset, 0) / np.maximum(count - 1, 1)
    return count, origin + offset, variance
