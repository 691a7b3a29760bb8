"""Fisher's linear discriminant. Classes are `codes` from 0, and each has a member."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import ROUNDING, Array, row_blocks
from ...numerics.svd import singular_values, svd

# In single-precision data, an exact dependence leaves this share of the largest singular value.
_NULL = 1e-6
# A Gram matrix keeps enough digits if no eigenvalue is below this share of the largest.
_WELL_CONDITIONED = 1e-7
_LEAST_SHRINKAGE = 1e-3
# A loss is clearly higher than another if it exceeds it by this many standard errors.
_CLEARLY = 1
# Eigenvalues are near 0 by chance if the numbers of samples and features are within this share.
_SPARE = 0.25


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
    for rows in row_blocks(*matrix.shape):
        residuals[rows] -= means[codes[rows]]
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
    squares, vectors = np.linalg.eigh(
        parts.residuals.T @ parts.residuals / spread / spread[:, None]
    )
    if squares[0] > _WELL_CONDITIONED * squares[-1]:
        singular, axes = np.sqrt(squares[::-1]), vectors.T[::-1]
    else:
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
    ridge, share = shrinkage * _typical(parts, np.trace(gram)), 1 - shrinkage
    system = share * gram + ridge * np.eye(len(gram))
    if wide:
        explained = np.linalg.solve(system, residuals @ parts.means.T).T @ residuals
        solved = (parts.means - share * explained) / ridge
    else:
        solved = np.linalg.solve(system, parts.means.T).T
    return solved * parts.dof, shrinkage


def _typical(parts: Scatter, within: float) -> float:
    """One variable's share of the squares `within` classes, which is never 0."""
    return float(max(within, 1e-9 * parts.total_squares.sum()) / parts.residuals.shape[1] or 1.0)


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


def least_shrinkage(parts: Scatter) -> float:
    """The shrinkage that damps the eigenvalues which are near 0 by chance alone.

    Such eigenvalues occur when there are about as many features as samples. One of them would
    dominate the classification of every sample, left-out ones too, so validation does not reliably
    detect it.
    """
    width = int(parts.varies.sum())
    by_chance = int(_SPARE * parts.dof) - abs(parts.dof - width)
    if by_chance < 1:
        return 0.0
    squares = singular_values(parts.residuals)[: min(width, parts.dof)] ** 2
    ridge = squares[-min(by_chance, len(squares))]
    return float(ridge / (ridge + _typical(parts, squares.sum())))


def left_out_distances(parts: Scatter, codes: Array, specimens: Array, shrinkages: Array) -> Array:
    """Each row's squared distance to each class, fitted without its specimen, for each shrinkage.

    One decomposition serves them all: the scatter is downdated by Woodbury's formula. A specimen
    without which a class is empty gets NaN.
    """
    left, singular, axes = svd(parts.residuals)
    scores, means = left * singular, parts.means @ axes.T
    outside = parts.means - means @ axes
    share = 1 - shrinkages[:, None, None, None]
    ridges = shrinkages * _typical(parts, float(singular @ singular))
    # Products under the inverse of each shrunk scatter: rows with means, and means with means.
    weights = 1 / ((1 - shrinkages)[:, None] * singular**2 + ridges[:, None])
    weighted = weights[:, :, None] * means.T
    across = scores @ weighted
    among = means @ weighted + outside @ outside.T / ridges[:, None, None]
    own = among.diagonal(axis1=1, axis2=2)
    apart = own[:, :, None] + own[:, None] - 2 * among
    distances = np.full(across.shape, np.nan)
    for rows in _by_size(specimens):
        member = codes[rows][:, None] == np.arange(len(means))[:, None]
        remaining = parts.counts - member.sum(axis=2)
        usable = remaining.all(axis=1)
        rows, member, remaining = rows[usable], member[usable], remaining[usable]
        identity, pull = np.eye(rows.shape[1]), member / remaining[:, :, None]
        gram = np.stack([(scores[rows] * each) @ scores[rows].mT for each in weights])
        lost = np.linalg.inv(identity + member.mT @ pull)
        inverse = np.linalg.pinv(lost - share * gram, hermitian=True)
        near = across[:, rows]
        at_home = np.take_along_axis(near.mT, codes[rows][None, :, :, None], 2)
        for code in range(len(means)):
            # A row's gap to the shifted class mean is `mix` of the specimen's rows, plus two means.
            mix, towards = identity + pull[:, None, code], at_home - near[:, :, None, :, code]
            along = mix @ gram + towards
            squares = np.vecdot(mix, along + towards) + apart[:, codes[rows], code]
            distances[:, rows, code] = squares + share[..., 0] * np.vecdot(along @ inverse, along)
    return distances * parts.dof


def _by_size(specimens: Array) -> Iterator[Array]:
    """The rows of all specimens of one size as a matrix, for each size."""
    order = specimens.argsort(kind="stable")
    sizes = np.bincount(specimens)[specimens[order]]
    for size in np.unique(sizes):
        yield order[sizes == size].reshape(-1, size)


def temperature(scores: Array, codes: Array, n_specimens: int) -> tuple[float, Array]:
    """The divisor, at least 1, under which the `softmax` of held-out `scores` best fits `codes`.

    Also each row's loss. As in Platt's scaling, the right answers count as a little less than
    certain, by the rule of succession, so that a few rows without an error do not claim certainty.
    """
    known = np.isfinite(scores).all(axis=1)
    scores, codes = scores[known] - scores[known].max(axis=1, keepdims=True), codes[known]
    if not scores.any():
        return 1.0, np.full(len(scores), np.log(scores.shape[1]))
    n, k = n_specimens, scores.shape[1]
    truth = (n * np.eye(k)[codes] + 1 / (k - 1)) / (n + k / (k - 1))
    lead = -np.sort(scores, axis=1)[:, -2].mean()
    trials = np.maximum(lead * np.geomspace(1e-2, 1e2, 49), 1)
    losses = np.log(np.exp(scores / trials[:, None, None]).sum(axis=2))
    losses -= np.vecdot(truth, scores) / trials[:, None]
    best = losses.sum(axis=1).argmin()
    return float(trials[best]), losses[best]


def last_as_good(losses: Array) -> int:
    """The last row of `losses` whose sum is not clearly above the least, column for column."""
    excess = losses - losses[losses.sum(axis=1).argmin()]
    doubt = _CLEARLY * np.sqrt(np.vecdot(excess, excess)) + 1e-9
    return int(np.flatnonzero(excess.sum(axis=1) <= doubt)[-1])


def softmax(scores: Array) -> Array:
    """Rows of log-probabilities, each known up to a constant, as probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Array = odds / odds.sum(axis=1, keepdims=True)
    return shares
