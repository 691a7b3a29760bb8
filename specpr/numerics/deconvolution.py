"""Fit a cluster with as many peaks as its signal demands."""

import numpy as np

from .arrays import Array
from .bumps import row_norms
from .peak_fit import Fit, Signal

_MOST_HIDDEN = 5  # peaks beyond those with an apex of their own
_KEPT = 0.9  # the need from which a peak stays; a little under the surprise of 1 that adds one
_ROOMY = 3  # times the clear height; a hidden peak in a lower cluster would not be reported


def deconvolve(signal: Signal) -> Fit:
    """Start from the visible apexes, and add peaks while the rest is more than the detector's."""
    cluster = signal.cluster
    theta = signal.prior(len(cluster.apexes)).mean
    theta[:, 0], theta[:, 1] = cluster.apexes, np.log(cluster.widths)
    most = min(len(theta) + _MOST_HIDDEN, max(1, len(cluster.times) // 2))
    fit = signal.fit(theta)
    failed: list[float] = []
    for _ in range(_MOST_HIDDEN + 2 if cluster.height > _ROOMY * cluster.clear_height else 0):
        seeds, surprises = fit.candidates[0], fit.surprises
        for centre in failed:
            surprises = surprises * (np.abs(seeds[:, 0] - centre) > 0.6 * np.exp(seeds[:, 1]))
        if len(fit) >= most or surprises.max() <= 1:
            break
        seed = seeds[np.argmax(surprises)]
        larger = _pruned(fit.plus(seed))
        if len(larger) > len(fit) or larger.surprises.max() < 0.7 * surprises.max():
            fit = larger
        elif failed or surprises.max() < 2:
            break
        else:
            failed.append(seed[0])
    return _simplest(fit)


def _pruned(fit: Fit) -> Fit:
    """The fit without the peaks that explain nothing of their own."""
    while len(fit) > 1 and fit.need.min() < _KEPT:
        fit = fit.without(int(np.where(fit.need < _KEPT, fit.heights, np.inf).argmin()))
    return fit


def _simplest(fit: Fit) -> Fit:
    """The fit without the peaks whose work the others can take over by changing shape."""
    fit = _pruned(fit)
    for peak in _doubtful(fit)[:2] if len(fit) > 1 else ():
        smaller = fit.without(peak)
        if smaller.surprises.max() <= max(1, fit.surprises.max()):
            return _simplest(smaller)
    return fit


def _doubtful(fit: Fit) -> Array:
    """Peaks that look like a piece of a neighbour or are barely needed, the smallest first."""
    units = fit.spectra / np.maximum(row_norms(fit.spectra), 1e-100)[:, None]
    near = np.abs(fit.centres - fit.centres[:, None]) < 2 * fit.widths
    tallest = fit.heights.argmax()
    has_twin = ((units @ units.T > 0.995) & near).sum(axis=1) > 1
    has_twin[tallest] = False
    halves = near[tallest] & (fit.heights > 0.1 * fit.heights[tallest]) & (fit.need < 4)
    doubtful = np.flatnonzero(has_twin | halves | (fit.hidden & (fit.need < 1.5)))
    ordered: Array = doubtful[np.argsort(fit.heights[doubtful])]
    return ordered
