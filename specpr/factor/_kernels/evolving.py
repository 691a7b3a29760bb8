"""Eigenvalues of a growing or a moving window of rows."""

import numpy as np
import scipy

from ...numerics.arrays import Array, row_blocks

_SUBSET_FROM = 64  # matrices of this side are quicker one by one, for their top eigenvalues alone


def growing_eigenvalues(rows: Array, count: int) -> Array:
    """The `count` largest squared singular values of rows[:1], rows[:2] and so on, then zeros.

    The Gram matrix is kept up to date on its shorter side. Nothing is compressed, which would
    falsify the eigenvalues of the noise.
    """
    width = rows.shape[1]
    found = np.zeros((len(rows), count))
    head = rows[:width]
    inner = head @ head.T
    for size in range(1, len(head) + 1):
        found[size - 1, : min(size, count)] = _largest(inner[:size, :size], count)
    if len(rows) > width:
        gram = head.T @ head
        for number in range(width, len(rows)):
            gram += rows[number, :, None] * rows[number]
            found[number, : min(width, count)] = _largest(gram, count)
    return np.maximum(found, 0)


def _largest(gram: Array, count: int) -> Array:
    size = len(gram)
    if size < max(_SUBSET_FROM, 16 * count):
        return np.linalg.eigvalsh(gram)[::-1][:count]
    values: Array = scipy.linalg.lapack.dsyevr(
        gram.T, compute_v=0, range="I", lower=1, il=size - count + 1, iu=size, lwork=40 * size
    )[0]
    return values[:count][::-1]


def moving_eigenvalues(rows: Array, window: int, count: int) -> Array:
    """The same for the `window` rows around each row; fewer at the ends."""
    padded = np.pad(rows, ((window // 2, (window - 1) // 2), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, window, axis=0)
    found = np.zeros((len(rows), count))
    for part in row_blocks(len(rows), window * rows.shape[1]):
        values = np.linalg.svd(windows[part], compute_uv=False)[:, :count]
        found[part, : values.shape[1]] = values**2
    return found
