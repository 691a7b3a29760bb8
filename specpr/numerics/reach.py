"""How much of a trace may be peaks: the room that its baseline has below it.

Peaks are seen by top hats, which take what fits into a length and leave steps alone. No peak is
counted or placed, and every judgement is a ramp, so a small change of the trace has a small effect.
Traces here lie on nodes, `NODES` to a usual peak width, and lengths are in such widths.
"""

import numpy as np
import scipy

from .arrays import Array
from .traces import running_quantile

NODES = 8
CURVE = 5  # the length over which the curvature of the background is taken

# The lengths into which peaks fit: the top of an ordinary one, all of it, a wide one, a broad one.
_NARROW, _ORDINARY, _WIDE, _BROAD = 2, 4, 8, 24
_BASE = 6  # the length of a peak with its feet
_SLOPE = 8  # the local slope is the median over this length
_DIPS, _DIP_SHARE = 60, 0.12  # over this length, this quantile is the level from which dips hang
_FOOT = 0.01  # of a peak's height: lower signal is left to its feet, and joins it to no neighbour

# Ramps, from no peak to all of one. The first four are the share of a height that is narrow.
_NO_CAP, _NO_WIDE_CAP = (0.3, 0.55), (0.15, 0.3)  # the cap of a hump is flatter than any peak
_WIDE_TOP, _BROAD_TOP = (0.9, 0.75), (0.7, 0.5)  # a sharp top needs no longer top hat
_GENTLE = (0.8, 0.55)  # the steepest rise in one width, over the height
_ENDING = (0.45, 0.15)  # what twice the length adds to the height
_ABOVE_WAVES = (12, 24)  # the height over the background's usual bend

# A peak reaches beyond what is seen of it by a share of its signal, which fades over a length.
_FRONT, _TAIL, _BROAD_FEET = (0.005, 1.0), (0.02, 1.6), (1.5, 2.0)
_VALLEY = (2.0, 0.37)  # fading as a Gaussian: in a row, peaks hide more than they show
_IN_A_ROW = 0.4  # of the lower of two peaks, one width away on each side
_LONGEST_TAIL, _LONGEST_FOOT = 1.5, 4.5  # a tail is no higher than it falls over this length


def peaks_and_reach(level: Array, at: Array, noise: Array, slack: Array) -> tuple[Array, Array]:
    """How far each node is seen to stand above its surroundings, and how far it may.

    The nodes lie `at` these scans, and heights up to `slack` are taken for `noise`.
    """
    # What lies between two dips is no peak.
    floor = running_quantile(level, _DIPS * NODES, _DIP_SHARE)
    level = np.maximum(level, np.minimum(floor, level + _top_hat(-level, _BROAD)))
    steps = np.diff(at)
    slope = np.diff(level - _top_hat(level, _NARROW + 1)) / steps
    flat, slow = (level - _trend(slope, steps, length) for length in (_SLOPE, 2 * _BROAD))
    ordinary, broad = _ordinary_peaks(flat, slack), _broad_peaks(slow, level - slow, noise, slack)

    tails = _fading(ordinary, *_TAIL) + _fading(ordinary[::-1], *_FRONT)[::-1]
    tails = np.minimum(tails, _LONGEST_TAIL * _steepness(flat))
    valleys = _VALLEY[0] * scipy.ndimage.gaussian_filter1d(
        ordinary, _VALLEY[1] * NODES, mode="constant"
    )
    sides = np.pad(ordinary, NODES)
    valleys += _IN_A_ROW * np.minimum(sides[: len(level)], sides[-len(level) :])
    feet = _fading(broad, *_BROAD_FEET) + _fading(broad[::-1], *_BROAD_FEET)[::-1]
    feet = np.minimum(feet, _LONGEST_FOOT * _steepness(slow))
    reach = np.maximum.reduce([2 * ordinary, tails + valleys, 2 * broad + feet])
    # Only a valley can lift the baseline in a row of peaks. The flank of a small peak cannot.
    above_valley = np.maximum(flat - scipy.ndimage.minimum_filter1d(flat, NODES + 1) - slack, 0)
    reach += np.minimum(_top_hat(flat - reach, _NARROW), above_valley)
    # A sharp corner in the reach would move the baseline with every node that it passes.
    return np.maximum(ordinary, broad), scipy.ndimage.gaussian_filter1d(reach, 1)


def highest_nearby(level: Array) -> Array:
    """The height of the highest ordinary peak whose feet may reach each node."""
    top = scipy.ndimage.maximum_filter1d(_top_hat(level, _ORDINARY), _BASE * NODES)
    return np.asarray(scipy.ndimage.uniform_filter1d(top, _NARROW * NODES))


def _ordinary_peaks(flat: Array, slack: Array) -> Array:
    """The height of peaks of up to about twice the usual width."""
    narrow, ordinary, wide = (
        np.maximum(_top_hat(flat, w) - slack, 0) for w in (_NARROW, _ORDINARY, _WIDE)
    )
    top = scipy.ndimage.maximum_filter1d(ordinary, _NARROW * NODES + 1)
    # The highest point nearby may be a neighbour's flank, whose sharp top is a width further.
    sharp = scipy.ndimage.maximum_filter1d(narrow, _ORDINARY * NODES + 1)
    ordinary *= _ramp(sharp, top, *_NO_CAP)
    sharp, top = _spread(np.array([narrow, wide]), wide / _FOOT)
    wide = (wide - _FOOT * top) * _ramp(sharp, top, *_WIDE_TOP) * _ramp(sharp, top, *_NO_WIDE_CAP)
    return np.asarray(np.maximum(ordinary, wide))


def _broad_peaks(flat: Array, trend: Array, noise: Array, slack: Array) -> Array:
    """The height of peaks several times as wide as usual, in a trace `flat + trend`."""
    narrow, broad, hump = (
        np.maximum(_top_hat(flat, w) - slack, 0) for w in (_NARROW, _BROAD, 2 * _BROAD)
    )
    riders = _top_hat(flat, _ORDINARY)
    body = np.maximum(broad - riders, 0)
    rise = np.maximum(np.diff(body, prepend=0), 0) * NODES
    parts = np.array([narrow, broad, body, rise, hump - broad])
    sharp, top, bulk, steepest, beneath = _spread(parts, broad / _FOOT) + slack
    # Unlike a solvent's tail, a broad peak has a broad top or at least a gentle front.
    share = np.maximum(_ramp(sharp, top, *_BROAD_TOP), _ramp(steepest, bulk, *_GENTLE))
    # Unlike a hump, it ends.
    share *= _ramp(beneath, bulk, *_ENDING)
    # Where the background itself is wavy, it must stand well above the waves.
    places = np.arange(len(flat)) / (CURVE * NODES)
    waves = np.median(np.abs(curvature(flat + trend - riders, places)))
    near = scipy.ndimage.maximum_filter1d(np.abs(curvature(trend, places)), _BROAD * NODES)
    share *= _ramp(np.maximum(bulk, top - sharp), waves + (near + noise) / 4, *_ABOVE_WAVES)
    return np.asarray(share * np.maximum(broad - _FOOT * top, 0))


def curvature(line: Array, at: Array) -> Array:
    """The second derivative of `(node, ...)` over several peak widths; 0 near the ends."""
    lag, bends = CURVE * NODES, np.zeros_like(line)
    if len(at) > 2 * lag:
        slopes = (line[lag:] - line[:-lag]).T / (at[lag:] - at[:-lag])
        change = slopes[..., lag:] - slopes[..., :-lag]
        bends[lag:-lag] = (2 * change / (at[2 * lag :] - at[: -2 * lag])).T
    return bends


def _top_hat(level: Array, widths: int) -> Array:
    """The height of all that fits into so many widths. A step does not."""
    size = widths * NODES | 1
    padded = np.concatenate([np.full(size, level[0]), level, np.full(size, level[-1])])
    opened = scipy.ndimage.maximum_filter1d(scipy.ndimage.minimum_filter1d(padded, size), size)
    return np.asarray(level - opened[size:-size])


def _trend(slope: Array, steps: Array, widths: int) -> Array:
    """A line with the `slope` that holds both over this length and over twice that."""
    near, far = (running_quantile(slope, n * widths * NODES) for n in (1, 2))
    return np.append(0, np.cumsum(np.clip(near, np.minimum(far, 0), np.maximum(far, 0)) * steps))


def _spread(values: Array, ceiling: Array) -> Array:
    """Each of `(..., node)` carried to both sides, but never above the `ceiling` on its way."""
    values, step = np.minimum(values, ceiling), 1
    while step < min(_BROAD * NODES, values.shape[-1]):
        half = (step + 1) // 2
        ceiling = np.minimum(ceiling[:-half], ceiling[half:])  # now the lowest within a step
        values[..., step:] = np.maximum(
            values[..., step:], np.minimum(values[..., :-step], ceiling)
        )
        values[..., :-step] = np.maximum(
            values[..., :-step], np.minimum(values[..., step:], ceiling)
        )
        step *= 2
    return values


def _ramp(part: Array, whole: Array, none: float, full: float) -> Array:
    """From 0 to 1, as the ratio of `part` to `whole` goes from `none` to `full`."""
    return np.asarray(np.clip((part / (whole + 1e-100) - none) / (full - none), 0, 1))


def _steepness(flat: Array) -> Array:
    """How much the trace changes in one width."""
    squares = scipy.ndimage.uniform_filter1d(np.gradient(flat) ** 2, NODES - 1)
    return np.asarray(NODES * np.sqrt(squares.clip(0)))


def _fading(heights: Array, share: float, widths: float) -> Array:
    """A `share` of the heights, smeared out behind them over so many widths."""
    kept = np.exp(-1 / (widths * NODES))
    return np.asarray(scipy.signal.lfilter([share * (1 - kept)], [1, -kept], heights))
