"""Fit a cluster with as many peaks as its signal demands."""

from dataclasses import replace

import numpy as np

from .arrays import Array, row_norms
from .peak_fit import Fit, Signal
from .shapes import misfit_floor

_MOST_HIDDEN = 5  # peaks beyond those with an apex of their own
_KEPT = 0.9  # the need from which a peak stays; a little under the surprise of 1 that adds one
_STRAINED = 2.0  # standard deviations between the widest and the narrowest peak
_PEAK_PRICE, _UNLIKE_PRICE = 1.5, 1.2  # in the log determinant of the residual
_TRACE = 0.5  # of the clear height: a lower candidate in a run is not tried
_ROOMY = 3  # times the clear height; a hidden peak in a lower cluster would not be reported


def deconvolve(signal: Signal) -> Fit:
    """The peaks of a cluster: of much the same shape, unless unlike ones explain it far better."""
    alike = _grown(signal)
    if not _is_forced(alike):
        return alike
    free = replace(signal, unlike=True)
    rivals = [_grown(free), _simplest(free.fit(alike.theta))]
    left = np.hypot(1.3 * np.linalg.norm(alike.residual), 0.01 * np.linalg.norm(signal.bands))
    return min([alike, *(fit for fit in rivals if np.linalg.norm(fit.residual) < left)], key=_cost)


def _is_forced(fit: Fit) -> bool:
    """Whether peaks of one shape fit badly, are strained, or make up a wide peak between them."""
    cluster = fit.cluster
    if cluster.height <= _ROOMY * cluster.clear_height:
        return False
    pieces = (fit.units @ fit.units.T > 0.97) & fit.within(2)
    pieces &= (
        fit.hidden
        & (fit.heights > 0.08 * fit.heights[:, None])
        & (fit.heights > min(2 * cluster.clear_height, 0.05 * fit.heights.max()))
    )
    np.fill_diagonal(pieces, False)
    return bool(pieces.any() or fit.strain > _STRAINED or fit.surprises.max() > 2.5)


def _cost(fit: Fit) -> float:
    """What is left, against the signal in each direction, and a price for each freedom taken."""
    scores = fit.signal.scores
    residual = scores - fit.peaks.T @ (fit.inverse @ scores)
    left = np.linalg.slogdet(misfit_floor(scores, fit.cluster.noise) + residual.T @ residual)[1]
    negative = row_norms(np.minimum(fit.spectra, 0)) * fit.tops / fit.heights.max()
    odd = 0 if fit.signal.signed else np.log1p((negative / 0.03) ** 2).sum()
    return float(left + odd + _PEAK_PRICE * len(fit) + _UNLIKE_PRICE * fit.signal.unlike)


def _grown(signal: Signal) -> Fit:
    """Start from the visible apexes, and add peaks while the rest is more than the detector's."""
    cluster = signal.cluster
    theta = signal.prior(len(cluster.apexes)).mean
    theta[:, 0], theta[:, 1] = cluster.apexes, np.log(cluster.widths)
    if signal.usual is not None:  # a better guess than the coarse widths of the apexes
        theta[np.abs(theta[:, 1] - signal.usual[1]) < 0.5, 1] = signal.usual[1]
    most = min(len(theta) + _MOST_HIDDEN, max(1, len(cluster.times) // 2))
    fit = signal.fit(theta)
    failed: list[float] = []
    for _ in range(_MOST_HIDDEN + 2 if cluster.height > _ROOMY * cluster.clear_height else 0):
        seeds, surprises = fit.candidates.seeds, fit.surprises
        for centre in failed:
            surprises = surprises * (np.abs(seeds[:, 0] - centre) > 0.6 * np.exp(seeds[:, 1]))
        if cluster.in_run:  # a trace too low to be reported is not worth a fit
            surprises = surprises * (fit.candidate_heights > _TRACE * cluster.clear_height)
        if len(fit) >= most or surprises.max() <= 1:
            break
        merits = (
            (surprises > 1) * surprises * np.sqrt(row_norms(fit.candidates.probes @ fit.residual))
        )
        chosen = _far_apart(seeds, merits)[: most - len(fit)]
        larger = _pruned(fit.plus(chosen))
        if len(larger) > len(fit) or larger.surprises.max() < 0.7 * surprises.max():
            fit = larger
        elif failed or surprises.max() < 2:
            break
        else:
            failed += chosen[:, 0].tolist()
    return _simplest(fit)


def _far_apart(seeds: Array, merits: Array) -> Array:
    """The best seed, and others too far from it to be its echo, so that one fit serves all."""
    chosen, least = [], merits.max() / 5
    while merits.max() > least:
        chosen.append(seeds[merits.argmax()])
        merits = merits * (np.abs(seeds[:, 0] - chosen[-1][0]) > 4 * np.exp(chosen[-1][1]))
    return np.array(chosen)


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
    units, near = fit.units, fit.within(2)
    tallest = fit.heights.argmax()
    has_twin = ((units @ units.T > 0.995) & near).sum(axis=1) > 1
    has_twin[tallest] = False
    halves = near[tallest] & (fit.heights > 0.1 * fit.heights[tallest]) & (fit.need < 4)
    doubtful = np.flatnonzero(has_twin | halves | (fit.hidden & (fit.need < 1.5)))
    ordered: Array = doubtful[np.argsort(fit.heights[doubtful])]
    return ordered
