"""Scores and residuals of rows under a bilinear model."""

import numpy as np

from ...numerics.arrays import Array, row_blocks


def project(
    matrix: Array, center: Array, rotations: Array, loadings: Array, scale: Array | None = None
) -> tuple[Array, Array]:
    """The scores (x - center) / scale @ rotations.T, and the squares that they leave."""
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
