"""The baseline of a run: one penalised spline, with one set of peak weights for all wavelengths."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from .arrays import Array, row_norms
from .bumps import Bumps, find_bumps
from .traces import in_dips, pool, quartile, running_max, smoothed_sum, to_bands

_CELL = 0.4  # scans are pooled into cells of this many peak widths, which loses no baseline
_KNOT_SPACING = 1.5  # in peak widths
_DRIFT = 3.0  # the length, in peak widths, over which the smooth part bends
_OVERLOOKED = 50  # times the noise: the least peak that is looked for again once others are gone
_WARY = 5.0  # a cell is half trusted where peaks add the noise over this
_WANDER = 1.0  # the length over which the rest is averaged
# The four B-splines over one interval, as coefficients of 1, t, t² and t³.
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def _basis(shares: Array, intervals: int) -> Any:
    """Cubic B-splines on even knots, at `shares` of the way along: a sparse matrix."""
    first = np.minimum((shares * intervals).astype(int), intervals - 1)
    pieces = np.vander(shares * intervals - first, 4, increasing=True) @ _CUBIC
    parts = (pieces.ravel(), (first[:, None] + np.arange(4)).ravel(), 4 * np.arange(len(first) + 1))
    return scipy.sparse.csr_array(parts, shape=(len(first), intervals + 3))


def _penalty(size: int, stencil: list[int]) -> Array:
    """DᵀD in lower banded form, for the differences D with this stencil."""
    penalty = np.zeros((4, size))
    for band in range(len(stencil)):
        products = np.multiply(stencil[band:], stencil[: len(stencil) - band])
        penalty[band, : size - band] = np.convolve(np.ones(size - len(stencil) + 1), products)
    return penalty


def _solve(banded: Array, right: Array) -> Array:
    """The solution of a positive definite system in lower banded form."""
    size, lapack = len(right), scipy.linalg.lapack
    if size > right.shape[1]:
        return np.asarray(lapack.dpbsv(banded, right, lower=1)[1])
    # The banded solver takes one wavelength at a time, and the dense one takes all at once.
    dense = np.zeros((size, size))
    for band, diagonal in enumerate(banded):
        np.fill_diagonal(dense[band:], diagonal[: size - band])
    return np.asarray(lapack.dposv(dense, right, lower=1)[1])


class _Spline:
    """A penalised spline (Eilers and Marx, Stat. Sci. 11 (1996) 89) in two parts.

    The smooth drift carries its curvature across the gap under a peak. What it leaves is bridged by
    a straight line, so that a tail or a trace peak beside the gap cannot bend the bridge.
    """

    def __init__(self, shares: Array, intervals: int) -> None:
        self.basis = _basis(shares, intervals)
        self.transposed = self.basis.T
        size, pieces = intervals + 3, self.basis.data.reshape(-1, 4)
        one, other = np.triu_indices(4)
        self.products = pieces[:, one] * pieces[:, other]
        self.slots = ((other - one) * size + self.basis.indices[::4, None] + one).ravel()
        density = len(shares) / intervals
        self.rigidity = density * (_DRIFT / _KNOT_SPACING) ** 4
        self.stiffness = _penalty(size, [1, -2, 1]) * self.rigidity
        self.tension = _penalty(size, [1, -1]) * density * (_WANDER / _KNOT_SPACING) ** 2

    def fit(self, values: Array, weights: Array) -> Array:
        """The coefficients."""
        products = (self.products * weights[:, None]).ravel()
        gram = np.bincount(self.slots, products, self.tension.size).reshape(4, -1)
        right = self.transposed @ (values * weights[:, None])
        drift = _solve(gram + self.stiffness, right)
        # By the normal equations, what the drift leaves unfitted is what its penalty holds back.
        bend = self.rigidity * np.diff(drift, 2, axis=0)
        right[:] = 0
        right[:-2] += bend
        right[1:-1] -= 2 * bend
        right[2:] += bend
        coefficients: Array = drift + _solve(gram + self.tension, right)
        return coefficients


class Baseline(NamedTuple):
    """A baseline as a product, which is multiplied out only where it is needed."""

    basis: Any
    coefficients: Array

    def at(self, scans: slice | None = None) -> Array:
        """The baseline at some scans, or at all."""
        if scans is None:
            return np.asarray(self.basis @ self.coefficients)
        # Slicing a sparse matrix costs more than the product.
        columns, pieces = (
            part.reshape(-1, 4)[scans] for part in (self.basis.indices, self.basis.data)
        )
        first, stop = columns.min(), columns.max() + 1
        if stop - first > 64:
            return np.asarray(self.basis[scans] @ self.coefficients)
        dense = np.zeros((len(columns), stop - first))
        dense[np.arange(len(columns))[:, None], columns - first] = pieces
        return dense @ self.coefficients[first:stop]

    def on_bands(self) -> Array:
        """The baseline on coarse bands."""
        return np.asarray(self.basis @ to_bands(self.coefficients))


def is_cut_out(bumps: Bumps, n_scans: int) -> bool:
    """Whether this is a window so close around its peaks that it shows no baseline but its ends."""
    if n_scans > 24 * bumps.width or not (bumps.heights > 0).any():
        return False
    free = np.mean(bumps.reach(np.arange(n_scans)) < 0.002 * bumps.heights.max())
    return bool(n_scans < 11 * bumps.width or free < 0.3)


def _line_through_ends(values: Array, time: Array, bumps: Bumps) -> Baseline:
    count = bumps.end_scans(len(time))
    shares = (time - time[0]) / (time[-1] - time[0])
    first, last = (
        values[end].mean(axis=0, dtype=float) for end in (slice(count), slice(-count, None))
    )
    start, stop = shares[:count].mean(), shares[-count:].mean()
    along = (np.arange(-1, 3) - start) / (stop - start)
    return Baseline(_basis(shares, 1), first + np.outer(along, last - first))


def _fitter(
    bands: Array, time: Array, bumps: Bumps, width: float | None
) -> Callable[[Array], Baseline]:
    """What finds the baseline of any columns under `bumps`. `width` overrides their usual one."""
    width = max(width or bumps.width, 2.0)
    if is_cut_out(bumps, len(time)):
        return lambda values: _line_through_ends(values, time, bumps)
    factor = max(1, min(int(_CELL * width), len(time) // 8))
    shares = (time - time[0]) / (time[-1] - time[0])
    intervals = max(1, int(len(time) / (_KNOT_SPACING * width)))
    spline, basis = _Spline(pool(shares, factor), intervals), _basis(shares, intervals)
    reach = bumps.reach(pool(np.arange(len(time)), factor))
    weights = _peak_weights(spline, pool(bands, factor), reach, bumps.noise, width / factor)
    return lambda values: Baseline(basis, spline.fit(pool(values, factor), weights))


def _overlooked(bands: Array, line: Array, bumps: Bumps) -> Array | None:
    """Position, width and height of a peak that shows only once the others are out of the way."""
    reach = bumps.reach(np.arange(len(bands)))
    rest = np.where((reach > 0.2 * row_norms(bands - line))[:, None], line, bands)
    least = max(_OVERLOOKED * bumps.noise, 0.01 * bumps.heights.max(initial=0))
    # An odd one that the spline has left standing, or a wide one that it has followed.
    chord = rest[0] + np.outer(np.linspace(0, 1, len(rest)), rest[-1] - rest[0])
    for above in (rest - line, rest - chord):
        level = smoothed_sum(above, 2 * int(bumps.width / 4) + 1)
        top = int(level.argmax())
        low = np.flatnonzero(level < level[top] / 2)
        start, stop = low[low < top].max(initial=-1), low[low > top].min(initial=len(rest))
        if (
            level[top] < least
            or start < 0
            or stop == len(rest)
            or reach[top] > 0.2 * level[top]
            or stop - start > len(rest) / 6
        ):
            continue
        elsewhere = np.abs(np.arange(len(rest)) - top) > 2 * (stop - start)
        if (
            np.abs(level[elsewhere]).max() < 0.5 * level[top]
            and above[top].min() > -0.1 * level[top]
        ):
            return np.array([[top], [stop - start - 1], [level[top]]])
    return None


def settle_baseline(
    values: Array, bands: Array, time: Array, bumps: Bumps, width: float | None = None
) -> tuple[Baseline, Bumps]:
    """The baseline of `(time, wavelength)`, and `bumps` with any peaks that they had overlooked."""
    fit = _fitter(bands, time, bumps, width)
    for _ in range(0 if is_cut_out(bumps, len(time)) else 3):
        if (found := _overlooked(bands, fit(bands).at(), bumps)) is None:
            break
        bumps = bumps.plus(*found)
        fit = _fitter(bands, time, bumps, width)
    return fit(values), bumps


def run_baseline(values: Array, time: Array, width: float | None = None) -> Array:
    """The baseline of `(time, wavelength)`. `width`, in scans, overrides the measured width."""
    bands = to_bands(values)
    return settle_baseline(values, bands, time, find_bumps(bands), width)[0].at()


def _peak_weights(spline: _Spline, bands: Array, reach: Array, noise: float, width: float) -> Array:
    """How far each cell is baseline."""
    n_cells = len(bands)
    # Peaks too small or too crowded to be found one by one still show as curvature.
    lag = min(max(1, round(0.8 * width)), (n_cells - 1) // 2)
    bend = row_norms(bands[lag:-lag] - (bands[: -2 * lag] + bands[2 * lag :]) / 2)
    excess = np.maximum(
        np.pad(bend, lag) - 1.5 * max(noise, min(2 * quartile(bend), 30 * noise)), 0
    )
    # Where the drift bends, a long bridge errs more than a faint tail does.
    free = bend[reach[lag:-lag] < noise]
    tolerance = max(noise / _WARY, 2 * (quartile(free) - noise) if len(free) > len(bend) / 4 else 0)
    trust = 1 / (1 + ((reach + running_max(excess, lag, 2 * lag)) / tolerance) ** 2)
    trust = np.maximum(trust / trust.max(), 1e-9)
    if np.ptp(np.flatnonzero(trust > 0.01)) < n_cells / 2:
        # With baseline on one side only, the lowest stretch of the other has to fix the slope.
        count = max(1, n_cells // 4)
        start = 0 if np.argmax(trust) > n_cells / 2 else n_cells - count
        lowest = start + np.argmin(bands[start : start + count].sum(axis=1))
        trust[lowest] = max(trust[lowest], 0.05)
    dips = None
    for _ in range(8):
        rest = bands - spline.basis @ spline.fit(bands, trust)
        level = rest.sum(axis=1) / np.sqrt(bands.shape[1])
        dips = in_dips(level, width, noise) if dips is None else dips
        # Peaks only add, so a cell below the spline is baseline, unless it lies in a dip.
        sunk = (level < -1.5 * noise) & ~dips & (trust < 0.5)
        if not sunk.any():
            break
        trust = np.where(sunk, np.clip(20 * trust, 1e-2, 1), trust)
    return np.asarray(trust)
