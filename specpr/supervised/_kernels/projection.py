"""Scores and residuals of rows under a bilinear model."""

import numpy as np

from ...numerics.arrays import CACHE_CELLS, Array, row_blocks

# A Q below this share of its row's sum of squares loses digits if it is found by subtraction.
_RELIABLE = 1e-8
# If less than this share of a loading lies outside the rotations, that part is rounding.
_IN_SPAN = 1e-13


def project(
    matrix: Array, center: Array, rotations: Array, loadings: Array, scale: Array | None = None
) -> tuple[Array, Array]:
    """The scores (x - center) / scale @ rotations.T, and the sums of squares Q that they leave."""
    if scale is None and _subtraction_pays(matrix, center, rotations, loadings):
        return _by_subtraction(matrix, center, rotations, loadings)
    return _from_residuals(matrix, center, rotations, loadings, scale)


def residual_of_known_scores(
    matrix: Array, center: Array, rotations: Array, loadings: Array, scores: Array, squares: Array
) -> Array:
    """`project`'s Q, given the `scores` and each row's sum of `squares` about the centre."""
    if not _subtraction_pays(matrix, center, rotations, loadings):
        return _from_residuals(matrix, center, rotations, loadings)[1]
    mix, outside, extra = _split(loadings, rotations)
    q = _expanded(squares, scores, matrix @ extra.T - extra @ center, loadings, mix, outside)
    unsure = q < _RELIABLE * (squares + center @ center)
    q[unsure] = _from_residuals(matrix[unsure], center, rotations, loadings)[1]
    return q


def _from_residuals(
    matrix: Array, center: Array, rotations: Array, loadings: Array, scale: Array | None = None
) -> tuple[Array, Array]:
    scores, q = np.empty((len(matrix), len(rotations))), np.empty(len(matrix))
    factors = None if scale is None else 1 / scale
    for block in row_blocks(*matrix.shape):
        rows = matrix[block] - center
        if factors is not None:
            rows *= factors
        scores[block] = rows @ rotations.T
        rows -= scores[block] @ loadings
        q[block] = np.vecdot(rows, rows)
    return scores, q


def _subtraction_pays(matrix: Array, center: Array, rotations: Array, loadings: Array) -> bool:
    """Whether the matrix is large, and a few rows show that most will not have to be redone."""
    if matrix.size < 4 * CACHE_CELLS:
        return False
    rows = matrix[:: len(matrix) // 8 or 1]
    q = _from_residuals(rows, center, rotations, loadings)[1]
    return bool(np.mean(q > _RELIABLE * np.vecdot(rows, rows)) > 0.7)


def _by_subtraction(
    matrix: Array, center: Array, rotations: Array, loadings: Array
) -> tuple[Array, Array]:
    """One product with the matrix, which is neither centred nor rebuilt from its scores."""
    mix, outside, extra = _split(loadings, rotations)
    directions = np.vstack([rotations, extra, center])
    uncentred = np.vecdot(matrix, matrix)
    products = (directions @ matrix.T).T  # BLAS is faster with the long side last
    products -= directions @ center
    scores = products[:, : len(rotations)].copy()
    squares = uncentred - 2 * products[:, -1] - center @ center
    q = _expanded(squares, scores, products[:, len(rotations) : -1], loadings, mix, outside)
    unsure = q < _RELIABLE * uncentred
    scores[unsure], q[unsure] = _from_residuals(matrix[unsure], center, rotations, loadings)
    return scores, q


def _split(loadings: Array, rotations: Array) -> tuple[Array, Array, Array]:
    """The loadings as `mix @ rotations`, plus the rows `extra` in the components `outside`.

    PCA has no such component, and PLS of one response only its last.
    """
    gram = rotations @ rotations.T
    gram += np.diag(~gram.any(axis=1))  # a component past the data's rank is all zeros
    mix = np.linalg.solve(gram, rotations @ loadings.T).T
    extra = loadings - mix @ rotations
    outside = np.vecdot(extra, extra) > _IN_SPAN**2 * np.vecdot(loadings, loadings)
    return mix, outside, extra[outside]


def _expanded(
    squares: Array, scores: Array, along_extra: Array, loadings: Array, mix: Array, outside: Array
) -> Array:
    """|x - t P|² as |x|² - 2 t · (P x) + |t P|², where x is centred."""
    within = np.einsum("ij,ij->i", scores @ (loadings @ loadings.T - 2 * mix), scores)
    return np.asarray(squares + within - 2 * np.einsum("ij,ij->i", scores[:, outside], along_extra))
