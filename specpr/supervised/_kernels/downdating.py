"""The principal components of a matrix without one of its rows, from those with it."""

import numpy as np

from ...numerics.arrays import Array, row_blocks
from ...numerics.svd import Axes, principal_axes

_BISECTIONS = 58
# A root is sought by the logarithm of its drop, as a share of the gap to the next eigenvalue. The
# search starts here.
_LOWEST_LOG = -60.0
# An eigenvector counts as exact if its residual is below this share of its eigenvalue.
_RESIDUAL = 1e-10


class LeftOut:
    """Removing a row with scores z turns the scatter D into D - n / (n - 1) z zᵀ.

    Its eigenvalues λ interlace those of D and solve n / (n - 1) Σ z² / (d - λ) = 1; its
    eigenvectors are z / (d - λ). See Bunch, Nielsen and Sorensen, Numer. Math. 31 (1978) 31.
    """

    def __init__(self, matrix: Array, count: int) -> None:
        self._full = full = principal_axes(matrix)
        self._stretch, self._squares = len(matrix) / (len(matrix) - 1), full.singular_values**2
        top = self._squares[:count]
        self._gaps = top - np.append(self._squares[1:], 0)[:count]
        self._offsets = self._squares - top[:, None]
        blocks = row_blocks(len(matrix), self._offsets.size)
        self._drops = np.concatenate([self._solve(full.scores[rows]) for rows in blocks])

    def _solve(self, scores: Array) -> Array:
        """How far each eigenvalue drops. Bisecting logarithms keeps the digits of a tiny drop."""
        weights = self._stretch * scores[:, None] ** 2
        low = np.full((len(scores), len(self._gaps)), _LOWEST_LOG)
        with np.errstate(all="ignore"):
            for halving in range(1, _BISECTIONS):
                middle = low - _LOWEST_LOG / 2**halving
                poles = self._offsets + (self._gaps * np.exp(middle))[..., None]
                low = np.where(np.vecdot(weights, 1 / poles) > 1, middle, low)
        return np.asarray(self._gaps * np.exp(low))

    def axes(self, row: int) -> Axes | None:
        """The components without `row`; None where ties or zeros leave the formula inexact."""
        full, drops = self._full, self._drops[row]
        z, values = full.scores[row], self._squares[: len(drops)] - drops
        with np.errstate(all="ignore"):
            poles = self._offsets + drops[:, None]
            vectors = z / poles
            vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None]
            residuals = poles * vectors - self._stretch * (vectors @ z)[:, None] * z
        exact = np.abs(residuals).max(axis=1) < _RESIDUAL * values
        if not exact.all() or values[-1] < 1e-8 * self._squares[0]:
            return None
        shift = z / (len(full.scores) - 1)
        others = np.delete(full.scores, row, axis=0) + shift
        center, loadings = full.center - shift @ full.loadings, vectors @ full.loadings
        return Axes(others @ vectors.T, values**0.5, loadings, center, np.vecdot(others, others))
