"""Fisher's linear discriminant. Classes are `codes` from 0, and each has a member."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import ROUNDING, Array
from ...numerics.svd import svd

_NULL = 1e-6  # of the largest singular value: what single precision leaves of a dependence
_LEAST_SHRINKAGE = 1e-3


class Scatter(NamedTuple):
    """Data split into the grand mean, the class means about it, and what is left."""

    counts: Array
    center: Array
    means: Array
    residuals: Array

    @property
    def dof(self) -> int:
        """The degrees of freedom within the classes."""
        return max(len(self.residuals) - len(self.counts), 1)

    @property
    def total_squares(self) -> Array:
        """Each variable's sum of squares about the grand mean."""
        within = np.einsum("ij,ij->j", self.residuals, self.residuals)
        squares: Array = within + self.counts @ self.means**2
        return squares

    @property
    def varies(self) -> Array:
        """Which variables are more than rounding of a constant."""
        return self.total_squares > len(self.residuals) * (ROUNDING * self.center) ** 2


def scatter(matrix: Array, codes: Array) -> Scatter:
    """The parts of `matrix` between and within its classes."""
    counts, center = np.bincount(codes), matrix.mean(axis=0)
    residuals = matrix - center
    means = np.eye(len(counts))[codes].T @ residuals / counts[:, None]
    for code, mean in enumerate(means):
        np.subtract(residuals, mean, out=residuals, where=(codes == code)[:, None])
    return Scatter(counts, center, means, residuals)


def canonical(parts: Scatter, shrinkage: float | str | None) -> tuple[Array, Array, float]:
    """Directions of unit variance within classes, their between/within ratios, the shrinkage used.

    With `shrinkage` None, the covariance is shrunk only if it is singular where the classes differ.
    """
    plain = None if shrinkage else _whitening(parts)
    if plain is None:
        solved, used = _solve_shrunk(parts, shrinkage)
    else:
        solved, used = parts.means @ plain[0] @ plain[0].T * parts.dof, 0.0
    root = np.sqrt(parts.counts)[:, None]
    count = min(len(root) - 1, solved.shape[1])
    values, vectors = np.linalg.eigh((root * parts.means) @ (root * solved).T)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    real = values > 1e-14 * values[0]
    directions = vectors.T @ (root * solved) / np.sqrt(np.where(real, values, np.inf))[:, None]
    first_class = directions @ parts.means[0]
    directions[first_class < 0] *= -1
    return directions, np.where(real, values, 0) / parts.dof, used


def _whitening(parts: Scatter) -> tuple[Array, float] | None:
    """W with `residuals @ W` orthonormal, and its inverse condition number; None if singular."""
    varies = parts.varies
    if varies.sum() > parts.dof:
        return None
    spread = np.sqrt(np.where(varies, parts.total_squares, np.inf))
    _, singular, axes = svd(parts.residuals / spread)
    kept = singular > _NULL * max(singular[0], _NULL)
    singular, axes, means = singular[kept], axes[kept], parts.means / spread
    outside = means - means @ axes.T @ axes
    if not kept.any() or np.sum(outside**2) > (10 * _NULL) ** 2 * np.sum(means**2):
        return None
    return axes.T / singular / spread[:, None], singular[-1] / singular[0]


def _solve_shrunk(parts: Scatter, shrinkage: float | str | None) -> tuple[Array, float]:
    """The class means times the inverse of (1 - γ) S + γ mean(diag S) I, and γ."""
    residuals, width = parts.residuals, parts.residuals.shape[1]
    wide = width > len(residuals)
    gram = residuals @ residuals.T if wide else residuals.T @ residuals
    if not isinstance(shrinkage, float) or not shrinkage:
        shrinkage = _ledoit_wolf(residuals, gram)
    ridge, share = _ridge(parts, gram, shrinkage), 1 - shrinkage
    system = share * gram + ridge * np.eye(len(gram))
    if wide:
        explained = np.linalg.solve(system, residuals @ parts.means.T).T @ residuals
        solved = (parts.means - share * explained) / ridge
    else:
        solved = np.linalg.solve(system, parts.means.T).T
    return solved * parts.dof, shrinkage


def _ridge(parts: Scatter, gram: Array, shrinkage: float) -> float:
    typical = max(np.trace(gram), 1e-9 * parts.total_squares.sum()) / parts.residuals.shape[1]
    return float(shrinkage * (typical or 1.0))


def _ledoit_wolf(residuals: Array, gram: Array) -> float:
    """The shrinkage of least expected error: Ledoit and Wolf, J. Multivar. Anal. 88 (2004) 365."""
    n, width = residuals.shape
    lengths, size = np.einsum("ij,ij->i", residuals, residuals), np.sum(gram**2)
    from_target = size - lengths.sum() ** 2 / width
    if from_target <= 0:
        return 1.0
    return float(np.clip((lengths @ lengths - size / n) / from_target, _LEAST_SHRINKAGE, 1))


def leave_one_out_distances(matrix: Array, codes: Array) -> Array | None:
    """Each row's squared Mahalanobis distance to the classes, as fitted without that row.

    The scatter is downdated by the Sherman-Morrison formula. Rows without which it is nearly
    singular get NaN, and the result is None if it is singular with them.
    """
    parts = scatter(matrix, codes)
    plain = _whitening(parts) if parts.varies.sum() < parts.dof else None
    if plain is None or parts.counts.min() < 2:
        return None
    own, means = parts.residuals @ plain[0], parts.means @ plain[0]
    stretch = (parts.counts / (parts.counts - 1))[codes]
    left = 1 - stretch * np.einsum("ij,ij->i", own, own)
    left[(left < 1e-6) | (left * plain[1] ** 2 < (10 * _NULL) ** 2)] = np.nan
    distances = np.empty((len(matrix), len(means)))
    for code, mean in enumerate(means):
        gap = own * np.where(codes == code, stretch, 1)[:, None] + (means - mean)[codes]
        along = np.einsum("ij,ij->i", gap, own)
        distances[:, code] = np.einsum("ij,ij->i", gap, gap) + stretch * along**2 / left
    return distances * (parts.dof - 1)


def shrunk_leave_one_out(parts: Scatter, codes: Array, shrinkage: float) -> Array:
    """`leave_one_out_distances` under a shrunk covariance, from the inner products of the rows.

    A row that is alone in its class gets NaN.
    """
    residuals, share = parts.residuals, 1 - shrinkage
    gram, mixed = residuals @ residuals.T, residuals @ parts.means.T
    ridge = _ridge(parts, gram, shrinkage)
    inverse = np.linalg.inv(share * gram + ridge * np.eye(len(gram)))
    # Products under the inverse of the shrunk scatter: row with itself, with means, among means.
    own, across = np.vecdot(inverse, gram)[:, None], inverse @ mixed
    among = (parts.means @ parts.means.T - share * mixed.T @ across) / ridge
    stretch = (parts.counts / np.where(parts.counts > 1, parts.counts - 1, np.nan))[codes, None]
    weight = np.where(codes[:, None] == np.arange(len(among)), stretch, 1)
    towards = np.take_along_axis(across, codes[:, None], 1) - across
    apart = (among.diagonal()[:, None] + among.diagonal() - 2 * among)[codes]
    left = np.maximum(1 - share * stretch * own, 1e-12)
    squares = weight**2 * own + 2 * weight * towards + apart
    squares += share * stretch * (weight * own + towards) ** 2 / left
    return np.asarray(squares * parts.dof)


def temperature(scores: Array, codes: Array) -> float:
    """The divisor, at least 1, under which the `softmax` of held-out `scores` best fits `codes`.

    As in Platt's scaling, the right answers count as a little less than certain, by the rule of
    succession, so that a few rows without an error do not claim certainty.
    """
    known = np.isfinite(scores).all(axis=1)
    scores, codes = scores[known] - scores[known].max(axis=1, keepdims=True), codes[known]
    if not scores.any():
        return 1.0
    n, k = scores.shape
    truth = (n * np.eye(k)[codes] + 1 / (k - 1)) / (n + k / (k - 1))
    lead = -np.sort(scores, axis=1)[:, -2].mean()
    trials = np.maximum(lead * np.geomspace(1e-2, 1e2, 49), 1)
    losses = np.log(np.exp(scores / trials[:, None, None]).sum(axis=2)).sum(axis=1)
    return float(trials[np.argmin(losses - np.sum(truth * scores) / trials)])


def softmax(scores: Array) -> Array:
    """Rows of log-probabilities, each known up to a constant, as probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Array = odds / odds.sum(axis=1, keepdims=True)
    return shares
