"""How far each run is early or late."""

import numpy as np

from ..numerics.arrays import Array
from .signals import Sightings

_FAR_WIDTHS, _FAR_SHARE = 6, 0.06  # retention drifts by so many widths, or this share of itself
_ON_TIME = 0.3  # widths: the standard deviation of an apex about where it is due
_DRIFT = 0.5  # the evidence that a shift of one width, or of 1 % of the retention time, must bring
_STRETCH = 2.0  # the evidence that a change of the shift by one width between neighbours must bring
NEIGHBOURHOOD = 4  # widths over which runs are shifted alike
_POLISHES = 5  # rounds of a median polish, which has settled by then


def search_range(width: Array | float, time: Array | float) -> Array:
    """How far retention may drift in all."""
    return np.asarray(np.maximum(_FAR_WIDTHS * np.asarray(width), _FAR_SHARE * np.abs(time)))


def alignment(
    run: Sightings,
    usual: Array,
    before: Array,
    apex: Array,
    delay: Array,
    leeway: Array,
    gain: Array,
) -> Array:
    """The shift at each apex that brings most apexes to their compounds, by Viterbi's method.

    `usual` is the peak width at each apex, and `before` the shift of the run before. A late
    injection shifts all peaks alike, and a change of flow or eluent in proportion to their
    retention. Both are tried, each free to vary slowly along the run.
    """
    step = float(usual.min()) / 4
    count = int(np.abs(delay).max() / step) + 1
    states = step * np.arange(-count, count + 1)
    times = np.maximum(run.time, usual)
    scales = np.column_stack([np.ones(len(times)), times / times.max()])[..., None]
    shifts = scales * states  # on (apex, kind of drift, state)
    off = (delay[:, None, None] - shifts[apex]) / (_ON_TIME * leeway[:, None, None])
    scores = np.zeros(shifts.shape)
    firsts = np.flatnonzero(np.diff(apex, prepend=-1))
    scores[apex[firsts]] = np.maximum.reduceat(gain[:, None, None] * np.exp(-0.5 * off**2), firsts)
    weights = np.clip(np.log10(run.clearance) / 2, 0.1, 1)
    scores *= (weights / weights.max())[:, None, None]
    moved = np.minimum(np.abs(shifts), np.abs(shifts - before[:, None, None]))
    scores -= _DRIFT * moved / np.maximum(usual, 0.01 * times)[:, None, None] / len(usual)
    gaps = np.maximum(np.diff(run.time), step)
    prices = _STRETCH / usual[1:] / np.sqrt(1 + gaps / usual[1:] / NEIGHBOURHOOD)
    # It must never pay to bring two apexes to one compound.
    prices = np.maximum(prices, gain.max() / gaps)[:, None, None] * scales[1:]
    for number, price in enumerate(prices):
        best, slope = scores[number], price * states
        later = np.maximum.accumulate((best - slope)[:, ::-1], axis=1)[:, ::-1] + slope
        earlier = np.maximum.accumulate(best + slope, axis=1) - slope
        scores[number + 1] += np.maximum(earlier, later)
    kind = scores[-1].max(axis=1).argmax()
    path = [states[scores[-1, kind].argmax()]]
    for best, price in zip(scores[-2::-1, kind], prices[::-1, kind], strict=True):
        path.append(states[(best - price * np.abs(states - path[-1])).argmax()])
    return np.asarray(path[::-1] * scales[:, kind, 0])


def run_drifts(centres: Array) -> Array:
    """The part of `centres` on `(run, compound)` by which each run is late as a whole.

    Only a run with several compounds shows it. They are late by the same time or by the same share,
    whichever fits better, and a median polish tells that from their places.
    """
    mixed, trials = np.isfinite(centres).sum(axis=1) > 1, []
    for scale in (np.ones(centres.shape[1]), np.abs(np.nanmedian(centres, axis=0)) + 1e-300):
        drifts = np.zeros(centres.shape)
        for _ in range(_POLISHES * mixed.any()):
            late = (centres - np.nanmedian(centres - drifts, axis=0))[mixed] / scale
            drifts[mixed] = np.nanmedian(late, axis=1, keepdims=True) * scale
        left = centres - drifts
        trials.append((np.nansum(np.abs(left - np.nanmedian(left, axis=0))), drifts))
    return min(trials, key=lambda trial: trial[0])[1]
