"""The baseline of a run: one penalised spline, with one set of peak weights for all wavelengths."""

from typing import Any

import numpy as np
import scipy

from .arrays import Array
from .bumps import Bumps, find_bumps, in_dips, pool, row_norms, to_bands

_CELL = 0.4  # scans are pooled into cells of this many peak widths, which loses no baseline
_KNOT_SPACING = 1.5  # in peak widths
_STIFFNESS = (1.5, 4.0, 10.0, 25.0)  # the lengths, in peak widths, over which the spline may bend
_BLOCK = 5  # peak widths that are left out together when the stiffness is chosen
_FOLDS = 3
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def _basis(shares: Array, intervals: int) -> Any:
    """Cubic B-splines on even knots, at `shares` of the way along: a sparse matrix."""
    first = np.minimum((shares * intervals).astype(int), intervals - 1)
    pieces = np.vander(shares * intervals - first, 4, increasing=True) @ _CUBIC
    parts = (pieces.ravel(), (first[:, None] + np.arange(4)).ravel(), 4 * np.arange(len(first) + 1))
    return scipy.sparse.csr_array(parts, shape=(len(first), intervals + 3))


class _Spline:
    """A spline with a penalty on second differences: Eilers and Marx, Stat. Sci. 11 (1996) 89."""

    def __init__(self, shares: Array, intervals: int) -> None:
        self.basis = _basis(shares, intervals)
        self.transposed = self.basis.T
        size, pieces = intervals + 3, self.basis.data.reshape(-1, 4)
        one, other = np.triu_indices(4)
        self.products = pieces[:, one] * pieces[:, other]
        self.slots = ((other - one) * size + self.basis.indices[::4, None] + one).ravel()
        self.penalty = np.zeros((4, size))
        for band, products in enumerate(([1, 4, 1], [-2, -2], [1])):
            self.penalty[band, : size - band] = np.convolve(np.ones(size - 2), products)
        self.penalty *= len(shares) / intervals

    def fit(self, values: Array, weights: Array, lengths: Array) -> list[Array]:
        """The coefficients for each of the bending `lengths`, in peak widths."""
        gram = np.bincount(
            self.slots, (self.products * weights[:, None]).ravel(), self.penalty.size
        )
        right = self.transposed @ (values * weights[:, None])
        systems = (
            gram.reshape(4, -1) + self.penalty * (length / _KNOT_SPACING / 2) ** 4
            for length in lengths
        )
        return [scipy.linalg.lapack.dpbsv(system, right, lower=1)[1] for system in systems]


def run_baseline(
    values: Array, time: Array, width: float | None = None, bumps: Bumps | None = None
) -> Array:
    """The baseline of `(time, wavelength)`. `width`, in scans, overrides the measured peak width."""
    bumps = bumps or find_bumps(to_bands(values))
    width = max(width or bumps.width, 2.0)
    factor = max(1, min(int(_CELL * width), len(time) // 8))
    shares = (time - time[0]) / (time[-1] - time[0])
    intervals = max(1, int(len(time) / (_KNOT_SPACING * width)))
    spline, cells = _Spline(pool(shares, factor), intervals), pool(values, factor)
    reach = bumps.reach(pool(np.arange(len(time)), factor))
    weights, length = _peak_weights(spline, to_bands(cells), reach, bumps.noise, width / factor)
    baseline: Array = _basis(shares, intervals) @ spline.fit(cells, weights, length)[0]
    return baseline


def _peak_weights(
    spline: _Spline, bands: Array, reach: Array, noise: float, width: float
) -> tuple[Array, Array]:
    """How far each cell is baseline, and the bending length that best predicts such cells."""
    n_cells = len(bands)
    trust = 1 / (1 + (2 * reach / noise) ** 2)
    trust = np.maximum(trust / trust.max(), 1e-9)
    if np.ptp(np.flatnonzero(trust > 0.01)) < n_cells / 2:
        # With baseline on one side only, the lowest stretch of the other has to fix the slope.
        count = max(1, n_cells // 4)
        start = 0 if np.argmax(trust) > n_cells / 2 else n_cells - count
        lowest = start + np.argmin(bands[start : start + count].sum(axis=1))
        trust[lowest] = max(trust[lowest], 0.05)
    length = _best_length(spline, bands, trust, width, noise)
    weights, dips = trust, None
    for _ in range(8):
        residual = bands - spline.basis @ spline.fit(bands, weights, length)[0]
        level = residual.sum(axis=1) / np.sqrt(bands.shape[1])
        dips = in_dips(level, width, noise) if dips is None else dips
        # Peaks only add, so a cell below the spline is baseline, unless it lies in a dip.
        sunk = (level < -2 * noise) & ~dips
        stray = np.where((level > 0) | dips, row_norms(residual), 0) / (4 * noise)
        rising = sunk & (trust < 0.5)
        trust = np.where(rising, np.clip(30 * trust, 1e-3, 1), trust)
        previous, weights = weights, np.maximum(trust / (1 + stray**4), 1e-9)
        if np.abs(weights - previous).mean() < 0.01 and not rising.any():
            break
    return weights, length


def _best_length(
    spline: _Spline, bands: Array, weights: Array, width: float, noise: float
) -> Array:
    """The stiffness that best bridges gaps like those of peaks, among those that follow the drift."""
    lengths = np.array(_STIFFNESS)
    fits = spline.fit(bands, weights, lengths)
    misfit = np.array([weights @ row_norms(bands - spline.basis @ fit) for fit in fits])
    lengths = lengths[misfit <= 1.5 * misfit[0] + 0.5 * noise * weights.sum()]
    if len(lengths) == 1 or weights.sum() < 2 * _FOLDS * width:
        return lengths[:3][-1:]
    block = min(_BLOCK * width, weights.sum() / (2 * _FOLDS))
    number = (np.cumsum(weights) / block).astype(int)
    inner = (number > 0) & (number < number[-1])
    errors = np.zeros(len(lengths))
    for fold in range(_FOLDS):
        left_out = weights * (inner & (number % _FOLDS == fold))
        fits = spline.fit(bands, weights - left_out + 1e-9, lengths)
        errors += [left_out @ row_norms(bands - spline.basis @ fit) for fit in fits]
    return lengths[[np.argmin(errors)]]
