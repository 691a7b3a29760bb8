"""The singular value decomposition: the one place that chooses a solver and fixes the signs.

Every solver is exact to rounding or to a checked residual. A small matrix goes to LAPACK. A larger
one is read in strips, centred on the way, for its Gram matrix on the shorter side, or for block
Lanczos if few of very many components are wanted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from .arrays import Array
from .strips import Strips

Count = int | Callable[[Array], int] | None
"""How many components: a number, a function of all singular values, or None for all."""

# LAPACK's SVD is the quickest while rows × columns × shorter side is below this.
_DIRECT_WORK = 200_000
# A Gram matrix gives under 8 digits of singular values below this share of the largest.
_GRAM_FLOOR = 1e-4
_OVERSAMPLING = 4
# Lanczos is tried only if this many passes cost less than the Gram matrix.
_FEWEST_PASSES = 6
_LANCZOS_RESIDUAL = 1e-8
_EPSILON = np.finfo(float).eps


class NotFiniteError(ArithmeticError):
    """The matrix holds NaN or infinity, or values whose squares overflow."""


@dataclass(frozen=True)
class Axes:
    """matrix ≈ center + scores @ loadings, and `squares`, each centred row's sum of squares.

    A component that is only rounding has a singular value, scores and loadings of exactly 0.
    """

    scores: Array
    singular_values: Array
    loadings: Array
    center: Array
    squares: Array


def svd(matrix: Array, n: Count = None) -> tuple[Array, Array, Array]:
    """The first `n` of `u, s, vt`, uncentred. Components beyond the numerical rank are all 0."""
    axes = principal_axes(matrix, n, center=False)
    values = axes.singular_values
    return axes.scores / np.where(values > 0, values, 1), values, axes.loadings


def singular_values(matrix: Array | Strips, center: bool = False) -> Array:
    """All singular values, the smallest included. Centring leaves at most rows - 1."""
    return _solve(_Centred(matrix, center), None)[0]


def principal_axes(matrix: Array | Strips, n: Count = None, center: bool = True) -> Axes:
    """The first `n` components, each with its largest loading positive. No copy is made."""
    data = _Centred(matrix, center)
    values, vectors = _solve(data, None if callable(n) else n)
    count = n(values) if callable(n) else n
    values, vectors = values[:count], vectors[:, :count] * (values[:count] > 0)
    if data.strips.wide:
        scores, loadings = vectors * values, np.empty((len(values), len(data.center)))
        weights = np.ascontiguousarray(vectors.T) / np.where(values > 0, values, 1)[:, None]
        data.project_columns(weights, loadings)
    else:
        scores, loadings = data.project_rows(vectors), np.ascontiguousarray(vectors.T)
    flips = signs(loadings)
    for row in np.flatnonzero(flips < 0):
        loadings[row] *= -1
    rounding = 1e-13 * np.sqrt(data.squares.mean() / len(data.center))  # data that came centred
    data.center[abs(data.center) < rounding] = 0
    return Axes(scores * flips, values, loadings, data.center, data.squares)


def signs(rows: Array) -> Array:
    """±1 for each row, to make its largest element positive; among equals, the first."""
    high, low = rows.max(axis=1), -rows.min(axis=1)
    flips = np.where(high >= low, 1.0, -1.0)
    for row in np.flatnonzero(abs(high - low) < 1e-6 * high):
        flips[row] = np.sign(rows[row, np.argmax(abs(rows[row]) > (1 - 2e-6) * high[row])])
    return flips


class _Centred:
    """Passes over the centred matrix. The first of them finds `center` and `squares`."""

    def __init__(self, matrix: Array | Strips, center: bool) -> None:
        self.strips = strips = matrix if isinstance(matrix, Strips) else Strips(matrix)
        n_rows, n_columns = strips.shape
        self.most = min(n_rows - center, n_columns)
        self.center, self.squares = np.zeros(n_columns), np.zeros(n_rows)
        self._centring, self._first_pass = center, True
        self._share = np.full(n_rows, 1 / n_rows)

    def each(self, thin: bool = False) -> Iterator[Array]:
        """Each strip as float64, with the shorter side as its columns."""
        strips, first = self.strips, self._first_pass
        if first and self._centring and not strips.wide:
            for span in strips.spans():
                self.center += self._share[span] @ strips.read(span)
        for span in strips.spans(thin):
            rows, columns = (slice(None), span) if strips.wide else (span, slice(None))
            strip = strips.read(span)
            if self._centring:
                if first and strips.wide:
                    self.center[span] = self._share @ strip
                strip = strip - self.center[columns]
            strip = np.asarray(strip, float)
            if first:
                self.squares[rows] += np.vecdot(strip, strip)
                if not np.isfinite(self.squares[rows].sum()):
                    raise NotFiniteError
            yield strip.T if strips.wide else strip
        self._first_pass = False

    def sketch(self, width: int) -> Array:
        """Vectors on the shorter side: random, and leaning to the main directions of one strip."""
        strips, rng = self.strips, np.random.default_rng(0)
        spans = list(strips.spans())
        strip = strips.read(spans[len(spans) // 2])
        strip = strip - strip.mean(axis=0, dtype=float) * self._centring
        strip = strip.T if strips.wide else strip
        block = rng.standard_normal((strip.shape[1], width))
        leaning: Array = np.linalg.qr(strip.T @ (strip @ block))[0]
        leaning += 1e-3 * block / np.sqrt(len(block))
        return leaning

    # Centring after a product with vectors loses few digits. After a Gram matrix it loses many.
    def gram_times(self, block: Array) -> Array:
        """The Gram matrix on the shorter side times `block`, without forming that matrix."""
        strips, rows = self.strips, np.ascontiguousarray(block.T)
        image = np.zeros_like(rows)
        if self._first_pass:
            for strip in self.each(thin=True):
                image += rows @ strip.T @ strip
            return image.T
        # The offset of every cell is the product of a value along each side.
        sides = np.ones(len(self.squares)), self.center
        across, along = sides if strips.wide else sides[::-1]
        offsets, owed = rows @ across, np.zeros(len(rows))
        for span in strips.spans(thin=True):
            strip = np.asarray(strips.read(span).T if strips.wide else strips.read(span), float)
            inner = rows @ strip.T - np.outer(offsets, along[span])
            image += inner @ strip
            owed += inner @ along[span]
        image -= np.outer(owed, across)
        return image.T

    def project_rows(self, vectors: Array) -> Array:
        products = [self.strips.read(span) @ vectors for span in self.strips.spans()]
        scores: Array = np.concatenate(products) - self.center @ vectors
        return scores

    def project_columns(self, weights: Array, out: Array) -> None:
        if self._centring:
            weights = weights - weights.mean(axis=1, keepdims=True)
        for span in self.strips.spans():
            np.matmul(weights, self.strips.read(span), out=out[:, span])


def _solve(data: _Centred, n: int | None) -> tuple[Array, Array]:
    """The first `n` singular values, and their vectors on the shorter side as columns."""
    n = data.most if n is None else min(n, data.most)
    short, long = sorted(data.strips.shape)
    with np.errstate(invalid="ignore", over="ignore"):
        if long * short * short <= _DIRECT_WORK:
            _, values, rows = np.linalg.svd(np.concatenate(list(data.each())), full_matrices=False)
            vectors = rows.T
        else:
            values, vectors = _lanczos(data, n) or _by_gram(data, n)
    size = values[0] + np.sqrt(len(data.squares) * (data.center @ data.center))
    rounding = 4 * _EPSILON * np.sqrt(long) * size
    return np.where(values > rounding, values, 0)[:n], vectors[:, :n]


def _gram(strips: Iterator[Array]) -> Array:
    first = next(strips)
    gram: Array = first.T @ first
    for strip in strips:
        gram += strip.T @ strip
    return gram


def _descending(gram: Array, n: int | None = None) -> tuple[Array, Array]:
    """The roots of the largest eigenvalues of a Gram matrix, and their vectors."""
    if n is not None and len(gram) > max(40, 8 * n):
        wanted = (len(gram) - n, len(gram) - 1)
        values, vectors = scipy.linalg.eigh(gram, subset_by_index=wanted, check_finite=False)
    else:
        values, vectors = np.linalg.eigh(gram)
    return np.sqrt(np.maximum(values[::-1], 0)), np.ascontiguousarray(vectors[:, ::-1])


def _by_gram(data: _Centred, n: int) -> tuple[Array, Array]:
    gram = _gram(data.each())
    values, vectors = _descending(gram, n)
    if len(values) >= n and values[n - 1] >= _GRAM_FLOOR * values[0]:
        return values, vectors
    # After the rotation each weak direction has a column of its own. Scaling those columns up
    # restores their digits.
    basis = vectors if len(values) == len(gram) else _descending(gram)[1]
    gram = _gram(strip @ basis for strip in data.each())
    lengths = np.sqrt(np.diag(gram))
    divisor = np.where(lengths > 0, lengths, 1)
    roots, vectors = _descending(gram / divisor / divisor[:, None])
    _, values, rows = np.linalg.svd(roots[:, None] * vectors.T * lengths)
    return values, basis @ rows.T


def _lanczos(data: _Centred, n: int) -> tuple[Array, Array] | None:
    """Block Lanczos with full orthogonalisation; None once the Gram matrix is the better way."""
    (short, long), width = sorted(data.strips.shape), n + _OVERSAMPLING
    # Per cell: the cost of a Gram matrix and its eigenvectors, over that of one pass.
    passes = int(short * (1 + 4 * short / long) / (8 * width + 100))
    if passes < _FEWEST_PASSES:
        return None
    passes = min(passes, short // width)
    basis, images = np.empty((short, 0)), np.empty((short, 0))
    block, before = data.sketch(width), np.inf
    for passes_left in reversed(range(passes)):
        for _ in range(2):
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
        basis, block = np.hstack([basis, block]), data.gram_times(block)
        images = np.hstack([images, block])
        values, mixing = _descending(basis.T @ images, n)
        if len(values) < n or values[n - 1] <= _GRAM_FLOOR * values[0]:
            return None
        values, mixing = values[:n], mixing[:, :n]
        vectors = basis @ mixing
        residuals = np.linalg.norm(images @ mixing - vectors * values**2, axis=0)
        allowed = _LANCZOS_RESIDUAL * values**2 + 100 * _EPSILON * values[0] ** 2
        excess = (residuals / allowed).max()
        if excess <= 1:
            return values, vectors
        if passes - passes_left > 2 and np.log(excess) > 2 * passes_left * np.log(before / excess):
            break  # it would not converge in time even at twice this rate
        before = excess
    return None
