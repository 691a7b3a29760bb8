"""Linear maps along one ascending axis, as sparse matrices: local fits, bins and regridding."""

import math
from typing import Any

import numpy as np
import scipy

from ...numerics.arrays import Array, row_blocks
from ...numerics.interpolation import is_even, neighbours

_BAND = 16  # outputs in one dense product


def savitzky_golay(axis: Array, window: int, polyorder: int, derivative: int = 0) -> Any:
    """The map to a derivative of the polynomial fitted to each point's `window` nearest points."""
    n = len(axis)
    starts = np.searchsorted((axis[:-window] + axis[window:]) / 2, axis)
    columns = starts[:, None] + np.arange(window)
    if is_even(axis):
        points = np.arange(window) * (axis[-1] - axis[0]) / (n - 1)
        weights = _polynomial_weights(points - points[:, None], polyorder, derivative)
        weights = weights[np.arange(n) - starts]
    else:
        weights = _polynomial_weights(axis[columns] - axis[:, None], polyorder, derivative)
    ends = np.arange(n + 1) * window
    return scipy.sparse.csr_array((weights.ravel(), columns.ravel(), ends), shape=(n, n))


def _polynomial_weights(offsets: Array, polyorder: int, derivative: int) -> Array:
    """For each row of points, the weights that give the fit's derivative at offset 0."""
    reach = np.abs(offsets).max(axis=1, keepdims=True)
    powers = np.polynomial.polynomial.polyvander(offsets / reach, polyorder)
    q, r = np.linalg.qr(powers)
    weights: Array = np.einsum("nwk,nk->nw", q, np.linalg.inv(r)[:, derivative])
    weights *= math.factorial(derivative) / reach**derivative
    return weights


def bin_means(bins: Array) -> Any:
    """The map to the mean of each run of equal numbers in the ascending `bins`."""
    _, starts, counts = np.unique(bins, return_index=True, return_counts=True)
    parts = (np.repeat(1 / counts, counts), np.arange(len(bins)), np.append(starts, len(bins)))
    return scipy.sparse.csr_array(parts, shape=(len(starts), len(bins)))


def linear_interpolation(axis: Array, target: Array) -> Any:
    """The map from `axis` to the points `target` within it."""
    left, right, share = neighbours(axis, target)
    columns = np.stack([left, right], axis=1)
    ends = np.arange(len(target) + 1) * 2
    parts = (np.stack([1 - share, share], axis=1).ravel(), columns.ravel(), ends)
    return scipy.sparse.csr_array(parts, shape=(len(target), len(axis)))


def apply_along(matrix: Any, values: Array, axis: int) -> Array:
    """The banded sparse `matrix` applied to every line of `values` along `axis`, in float64."""
    n_out, n_in = matrix.shape
    shape = (*values.shape[:axis], n_out, *values.shape[axis + 1 :])
    stack = values.reshape(math.prod(values.shape[:axis]), n_in, -1)
    if values.size < _BAND * n_in:  # too few lines to repay making the bands dense
        return np.stack([matrix @ layer for layer in stack]).reshape(shape)
    bands = _dense_bands(matrix)
    result = np.empty((len(stack), n_out, stack.shape[2]))
    for layers in row_blocks(len(stack), stack[0].size, max(1 << 17, 128 * n_in)):
        source = stack[layers].astype(float, copy=False)
        for rows, columns, band in bands:
            if stack.shape[2] == 1:
                np.matmul(source[:, columns, 0], band.T, out=result[layers, rows, 0])
            else:
                np.matmul(band, source[:, columns], out=result[layers, rows])
    return result.reshape(shape)


def _dense_bands(matrix: Any) -> list[tuple[slice, slice, Array]]:
    """Consecutive rows of `matrix`, the columns that they use, and the values there."""
    n, columns = matrix.shape[0], matrix.indices
    firsts = np.minimum.reduceat(columns, matrix.indptr[:-1:_BAND])
    spans = np.maximum.reduceat(columns, matrix.indptr[:-1:_BAND]) + 1 - firsts
    offsets = np.repeat(
        np.arange(n) * spans.max() - firsts.repeat(_BAND)[:n], np.diff(matrix.indptr)
    )
    dense = np.bincount(offsets + columns, matrix.data, n * spans.max()).reshape(n, -1)
    places = zip(row_blocks(n, 1, _BAND), firsts.tolist(), spans.tolist(), strict=True)
    return [(rows, slice(first, first + span), dense[rows, :span]) for rows, first, span in places]
