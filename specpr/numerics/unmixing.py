"""Take out of each fitted spectrum what has leaked into it from its neighbours.

No shape fits a real peak exactly, and the misfit of a large peak passes part of its spectrum to a
small neighbour. How much is judged from two things together: how far the shapes could be off, and
that a spectrum is nowhere negative and usually near zero somewhere that its neighbour absorbs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array, row_norms
from .peak_fit import Fit
from .shapes import N_PARAMETERS

_SHAPE_ERROR = 0.005  # of a peak's height
_MUTUAL = 0.7  # of a leak, that goes the other way too
_NEGLIGIBLE = 0.004  # a leak this small, relative to the spectrum it enters, is not worked out
# Weights in the prior for how far a spectrum lies inside its zero bound.
_TOUCHING, _NEAR, _FAR = 0.25, 0.35, 0.03
_NEAR_SCALE = 0.25  # how far "near" is, relative to the spectrum
_FREEDOM = 12  # of the Student's t that a leak is estimated with
_ALIKE = 0.1  # radians between spectra that hide each other's shape
_VOUCHED = 0.4  # what is left of a leak from a peak that has the shape of its standards
# Where a leak's density is summed: finely around no leak, and around the zero bound.
_T_GRID = np.sinh(np.linspace(-4, 4, 81))
_BOUND_GRID = np.concatenate([-np.geomspace(5, 0.2, 12), [0], np.geomspace(0.2, 3000, 60)])


@dataclass(frozen=True)
class Unmixed:
    """`fit.spectra` is `mixing @ spectra`. Each leak in `mixing` lies from `low` to `high`.

    `leaks` holds their standard deviations from the shapes alone, and `errors` the length of each
    spectrum's error from noise and the detector.
    """

    spectra: Array
    mixing: Array
    low: Array
    high: Array
    leaks: Array
    errors: Array


def _leak_spread(fit: Fit) -> Array:
    """`[j, k]`: the standard deviation of the share of peak k that the fit gives to peak j."""
    n_peaks = len(fit)
    if n_peaks == 1:
        return np.zeros((1, 1))
    rows = (fit.widths / fit.cluster.factor)[:, None]
    variance = (_SHAPE_ERROR * fit.envelopes * fit.tops[:, None]) ** 2 * rows
    variance += (fit.cluster.noise / 2 / np.maximum(row_norms(fit.spectra), 1e-100))[:, None] ** 2
    design = np.concatenate(
        [np.broadcast_to(fit.peaks, (n_peaks, *fit.peaks.shape)), fit.derivatives], 1
    )
    precision = (design / variance[:, None]) @ design.transpose(0, 2, 1)
    own = fit.prior.own.copy()
    own[:, 0] = np.minimum(own[:, 0], fit.widths)
    diagonal = np.arange(n_peaks + N_PARAMETERS)
    precision[:, diagonal, diagonal] += np.hstack([np.ones((n_peaks, n_peaks)), 0.5 / own**2])
    spread = np.sqrt(np.abs(np.linalg.inv(precision)[:, diagonal, diagonal]))[:, :n_peaks].T
    np.fill_diagonal(spread, 0)
    # A shape that has taken in part of its neighbour is wrong itself, and leaks back.
    weight = np.minimum(1, 30 * fit.heights[:, None] / np.maximum(fit.heights, 1e-100))
    present = np.abs(fit.inverse) @ (fit.envelopes**2 * fit.tops[:, None]).T
    mutual = np.minimum(np.hypot(spread, _MUTUAL * weight * spread.T), present / 2)
    cosines = fit.units @ fit.units.T
    # Where two spectra are alike, neither peak shows its shape by itself.
    mutual *= 1 + 2 * np.exp(-np.maximum(1 - cosines**2, 0) / _ALIKE**2)
    # Two peaks of nearly one retention and spectrum are a peak and an impurity, shared anyhow.
    halves = fit.within(0.4)
    halves &= (cosines > 0.99) & (fit.heights[:, None] < fit.heights) & fit.hidden[:, None]
    return np.where(halves, 1.0, mutual)


def unmix(
    fit: Fit, known: dict[int, Array] | None = None, true_to_shape: Sequence[int] = ()
) -> Unmixed:
    """The likeliest pure spectra. Peaks in `known` have these spectra, and are left as they are.

    Peaks `true_to_shape` have the shape of their standards, so little of them can have leaked.
    """
    known, n_peaks = known or {}, len(fit)
    leaks, lengths = _leak_spread(fit), row_norms(fit.spectra)
    leaks[:, list(true_to_shape)] *= _VOUCHED
    errors = np.hypot(fit.cluster.noise * row_norms(fit.inverse), fit.blur(fit.inverse) / 2)
    mixing, spectra = np.eye(n_peaks), fit.spectra.copy()
    low, high = mixing - 2 * leaks, mixing + 2 * leaks
    matter = leaks * lengths / np.maximum(lengths, 1e-100)[:, None]
    order = np.dstack(np.unravel_index(np.argsort(-matter, axis=None), matter.shape))[0]
    pairs = [(j, k) for j, k in order if matter[j, k] > _NEGLIGIBLE and j not in known]
    again = [(j, k) for j, k in pairs if matter[j, k] > 10 * _NEGLIGIBLE]
    for j, k in [] if fit.signal.signed else pairs + again * (len(pairs) > 1):
        neighbour = spectra[k]
        if k in known:
            neighbour = known[k] * (known[k] @ neighbour) / (known[k] @ known[k])
        mixed = spectra[j] + mixing[j, k] * neighbour
        low[j, k], leak, high[j, k] = _leak(mixed, neighbour, leaks[j, k], errors[j], errors[k])
        trial = mixing.copy()
        trial[j, k] = leak
        if np.linalg.det(trial) > 0.05:
            mixing = trial
            spectra = np.linalg.solve(mixing, fit.spectra)
    return Unmixed(
        spectra, mixing, np.minimum(low, mixing), np.maximum(high, mixing), leaks, errors
    )


def _leak(mixed: Array, neighbour: Array, spread: float, error: float, their_error: float) -> Array:
    """The lower end, estimate and upper end of the share of `neighbour` in `mixed`."""
    top = neighbour.max()
    per_band = 2 / np.sqrt(len(mixed))
    telling = neighbour > max(0.05 * top, 2 * their_error * per_band)
    if not telling.any():
        return np.array([-2 * spread, 0, 2 * spread])
    slack = error * per_band + 0.002 * np.abs(mixed).max()
    ratios, slacks = mixed[telling] / neighbour[telling], slack / neighbour[telling]
    tightest = np.argmin(ratios + 2 * slacks)
    bound, blur = ratios[tightest], slacks[tightest]
    unit = max((mixed - bound * neighbour).max() / top, blur)
    edge = blur + 0.008 * unit
    grid = np.sort(np.concatenate([spread * _T_GRID, bound - edge * _BOUND_GRID]))
    inside = np.maximum(bound - grid, 0)
    prior = _TOUCHING / edge * np.exp(-inside / edge) + _FAR / (unit + inside)
    prior += _NEAR / (_NEAR_SCALE * unit) * np.exp(-inside / (_NEAR_SCALE * unit))
    density = prior * (1 + (np.maximum(grid - bound, 0) / blur) ** 2 / 8) ** -4.5

    def quantiles(freedom: float, shares: list[float]) -> Array:
        weighted = density * (1 + (grid / spread) ** 2 / freedom) ** (-(freedom + 1) / 2)
        mass = np.concatenate([[0], np.cumsum((weighted[1:] + weighted[:-1]) * np.diff(grid))])
        return np.asarray(np.interp(np.multiply(shares, mass[-1]), mass, grid))

    # The range allows for a shape far off; the estimate does not expect one.
    low, high = quantiles(3, [0.02, 0.98])
    return np.array([low, quantiles(_FREEDOM, [0.5])[0], high])
