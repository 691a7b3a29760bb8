"""Distances between the rows of finite float64 matrices, by matrix products where they allow it.

Nothing here checks its input: `specpr.cluster.metrics` does, by label.
"""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np
import scipy

from .arrays import ROUNDING, Array, row_blocks, unit_rows
from .svd import svd

Block = Callable[[slice, slice], Array]
"""The values for some rows of the first matrix against some rows of the second."""

BINARY = ("hamming", "tanimoto", "jaccard")
DIRECTIONAL = ("cosine", "correlation", "angle")
_ELEMENTWISE = ("cityblock", "chebyshev", "minkowski", "canberra")
Metric = Literal[
    "euclidean",
    "sqeuclidean",
    "mahalanobis",
    "cityblock",
    "chebyshev",
    "minkowski",
    "canberra",
    "cosine",
    "correlation",
    "angle",
    "hamming",
    "tanimoto",
    "jaccard",
]
METRICS: tuple[str, ...] = get_args(Metric)

BLOCK_ROWS = 192  # enough for a matrix product to reach its full speed
_CANCELLED = 1e-5  # a squared distance below this share of a squared length has lost digits
# In single-precision data, an exact dependence leaves this share of the largest singular value.
_SINGULAR = 1e-6


def pairwise(a: Array, b: Array | None = None, metric: str = "euclidean", p: float = 2) -> Array:
    """The distance of each row of `a` to each row of `b`, or of `a` itself.

    `p` is Minkowski's exponent. Mahalanobis uses the covariance of `b`, or else of `a`.
    """
    return fill(distance_block(a, b, metric, p), len(a), None if b is None else len(b))


def condensed(block: Block, n: int) -> Array:
    """The values above the diagonal among `n` rows, in the order of scipy's `pdist`."""
    result, start = np.empty(n * (n - 1) // 2), 0
    for rows in row_blocks(n, 1, BLOCK_ROWS):
        for number, line in enumerate(block(rows, slice(rows.start, None)), 1):
            result[start : start + len(line) - number] = line[number:]
            start += len(line) - number
    return result


def fill(block: Block, n_rows: int, n_columns: int | None) -> Array:
    """The matrix that `block` describes. Without `n_columns`, half is computed and mirrored."""
    result = np.empty((n_rows, n_columns or n_rows))
    for rows in row_blocks(n_rows, 1, BLOCK_ROWS):
        if n_columns is not None:
            result[rows] = block(rows, slice(0, None))
            continue
        values = block(rows, slice(rows.start, None))
        corner = values[:, : len(values)]
        corner[:] = np.triu(corner) + np.triu(corner, 1).T
        result[rows, rows.start :] = values
        result[rows.stop :, rows] = values[:, len(values) :].T
    return result


def whitening(reference: Array) -> tuple[Array, Array]:
    """W such that the rows of `reference @ W` have unit covariance, and the columns that forbid it.

    The second is a mask of the constant or linearly dependent columns; W is of no use if any is.
    """
    n, width = reference.shape
    if n <= width:
        return np.empty((width, 0)), np.ones(width, bool)
    centred = reference - reference[0]
    centred -= centred.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (n - 1))
    if (constant := spread <= ROUNDING * np.abs(reference[0])).any():
        return np.empty((width, 0)), constant
    _, singular, directions = svd(centred / spread)
    if not (sound := singular >= _SINGULAR * singular[0]).all():
        unexplained = 1 - (directions[sound] ** 2).sum(axis=0)
        return np.empty((width, 0)), unexplained > 1e-6 * unexplained.max()
    return directions.T / singular / spread[:, None] * np.sqrt(n - 1), np.zeros(width, bool)


def distance_block(a: Array, b: Array | None, metric: str, p: float = 2) -> Block:
    """The distances of `pairwise`, a part at a time."""

    def both(convert: Callable[[Array], Array]) -> tuple[Array, Array]:
        first = convert(a)
        return first, first if b is None else convert(b)

    if metric in _ELEMENTWISE:
        left, right = both(np.ascontiguousarray)
        options = {"p": p} if metric == "minkowski" else {}
        return lambda i, j: scipy.spatial.distance.cdist(left[i], right[j], metric, **options)
    if metric in BINARY:
        exact = np.float32 if a.shape[1] < 1 << 23 else float
        return _binary_block(*both(lambda x: x.astype(exact)), metric != "hamming")
    if metric in DIRECTIONAL:
        # Between unit vectors, half the squared distance is 1 - cosine, without the cancellation.
        def directions(x: Array) -> Array:
            return unit_rows(x - x.mean(axis=1, keepdims=True) if metric == "correlation" else x)

        squares = _squares_block(*both(directions))
        if metric == "angle":
            return lambda i, j: np.degrees(2 * np.arcsin(np.minimum(squares(i, j) / 4, 1) ** 0.5))
        return lambda i, j: np.multiply(values := squares(i, j), 0.5, out=values)
    if metric == "mahalanobis":
        reference = a if b is None else b
        weights = whitening(reference)[0]
        squares = _squares_block(*both(lambda x: (x - reference[0]) @ weights))
    else:
        squares = _squares_block(*both(np.asarray))
    if metric == "sqeuclidean":
        return squares
    return lambda i, j: np.sqrt(values := squares(i, j), out=values)


def with_squares(matrix: Array, origin: Array, unit: float = 1, dtype: type = float) -> Array:
    """The rows (x - origin) / unit, each followed by its squared length and a 1."""
    result: Array = np.empty((len(matrix), matrix.shape[1] + 2), dtype)
    for part in row_blocks(*matrix.shape):
        moved = np.subtract(matrix[part], origin, dtype=float)
        if unit != 1:
            moved *= 1 / unit
        result[part, :-2], result[part, -2] = moved, np.vecdot(moved, moved)
    result[:, -1] = 1
    return result


def left_factor(rows: Array) -> Array:
    """Rows of `with_squares`, changed so that their products with others are squared distances."""
    factor: Array = -2 * rows
    factor[:, -2], factor[:, -1] = 1, rows[:, -2]
    return factor


def _squares_block(a: Array, b: Array) -> Block:
    """Squared Euclidean distances as |a|² + |b|² - 2 a·b, with the tiny ones done directly."""
    # The origin is made of actual values, so whole numbers stay whole and their ties exact.
    some = b[:: max(1, len(b) // 5)]
    origin = np.sort(some, axis=0)[len(some) // 2]
    right = with_squares(b, origin)
    left = right if a is b else with_squares(a, origin)

    def block(rows: slice, columns: slice) -> Array:
        values: Array = left_factor(left[rows]) @ right[columns].T
        on_diagonal = a is b and rows.start == columns.start
        if on_diagonal:
            np.fill_diagonal(values, np.inf)
        floors = _CANCELLED * left[rows, -2]
        for row in np.flatnonzero(values.min(axis=1) <= floors):
            near = np.flatnonzero(values[row] <= floors[row])
            differences = b[columns][near] - a[rows][row]
            values[row, near] = np.vecdot(differences, differences)
        if on_diagonal:
            np.fill_diagonal(values, 0)
        return values

    return block


def _binary_block(a: Array, b: Array, relative: bool) -> Block:
    """The count of differing bits, as a share of the bits set in either row if `relative`."""
    in_a, in_b = a.sum(axis=1), b.sum(axis=1)

    def block(rows: slice, columns: slice) -> Array:
        in_both = a[rows] @ b[columns].T
        in_either = in_a[rows, None] + in_b[columns] - in_both
        differing: Array = (in_either - in_both).astype(float)
        if relative:
            differing /= np.maximum(in_either, 1)
        return differing

    return block
