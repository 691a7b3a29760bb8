"""The baseline of a run: a taut string under its peaks.

The trace is its own baseline except where peaks reach. There the baseline may lie lower, by as much
as the peaks could have added, and it takes the shortest way that this allows. So it follows steps,
dips, humps and solvent tails, runs straight under a row of peaks, and moves only a little when the
trace does. The string then gives weights for one linear smoother, which serves every wavelength.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from .arrays import Array
from .noise import least_noise, local_scan_noise, scan_noise, slow_noise
from .traces import running_quantile

# Lengths are in usual peak widths at half height.
NODES = 5  # to a width; the baseline is worked out on these, not on every scan
_AVERAGED = 0.4  # the length that is averaged into a node
_NARROW = 2  # nearly all the height of an ordinary peak fits into this length
_CAP, _WIDE_TOP = (0.3, 0.55), (0.9, 0.75)
_ORDINARY = 4  # an ordinary peak fits into this length
_BROAD = 24  # so does a broad or overloaded one; what still grows at twice this is a hump
_SLOPE = 8  # the local slope is the median over this length
_DIPS, _DIP_SHARE = 60, 0.12  # over this length, this quantile is the level from which dips hang
_CURVE = 5  # the length over which the curvature of the background is taken
_STIFFNESS = 0.7  # the length over which the baseline smooths the noise

_SLACK = 3.0  # standard deviations of noise by which the string may miss the trace
# A peak reaches beyond what can be seen of it: a share of its signal, fading over a length.
_FOOT, _FRONT, _TAIL = (0.5, 0.3), (0.01, 1.0), (0.02, 1.6)
_VALLEY = (2.2, 0.38)  # in a row, peaks hide more than they show; this fades as a Gaussian
_LONGEST_TAIL = 1.5  # a tail is no higher than it falls over this length
_BROAD_FOOT = (1.5, 2.0)
_BROAD_TOP, _GENTLE, _ENDING = (0.7, 0.5), (0.8, 0.55), (0.45, 0.15)
_BROAD_FEET = 3  # times as long
_ABOVE_WAVES = (12, 24)  # times their usual bend: from no broad peak to all of one
_FOOT_LEVEL = 0.02  # of a broad peak's height; lower signal does not join it to a neighbour


@dataclass(frozen=True)
class Nodes:
    """Positions in scans, a fixed number to each peak width, and the scans averaged into each."""

    at: Array
    length: Array
    n_scans: int

    @classmethod
    def of(cls, width: Array) -> "Nodes":
        """The nodes of a run whose peaks have this `width` at each scan."""
        scans = np.arange(len(width))
        passed = np.cumsum(NODES / width)
        at = np.interp(np.linspace(passed[0], passed[-1], int(np.ptp(passed)) + 3), passed, scans)
        room = np.floor(2 * np.minimum(at, scans[-1] - at)) + 1
        length = np.clip(np.round(_AVERAGED * np.interp(at, scans, width)), 1, room)
        return cls(at, length, len(width))

    @cached_property
    def _averaging(self) -> "scipy.sparse.csr_array":
        begin = self.at + 0.5 - self.length / 2
        scans = np.floor(begin).astype(int)[:, None] + np.arange(int(self.length.max()) + 1)
        inside = np.minimum(scans + 1, (begin + self.length)[:, None])
        inside = (inside - np.maximum(scans, begin[:, None])) / self.length[:, None]
        rows, columns = np.nonzero((inside > 0) & (scans >= 0) & (scans < self.n_scans))
        cells = (inside[rows, columns], (rows, scans[rows, columns]))
        return scipy.sparse.csr_array(cells, (len(self.at), self.n_scans))

    @cached_property
    def _interpolation(self) -> "scipy.sparse.csr_array":
        knots = np.concatenate([self.at[:1], self.at, self.at[-1:]])
        return scipy.interpolate.BSpline.design_matrix(np.arange(self.n_scans), knots, 1, True)

    def averaged(self, values: Array) -> Array:
        """Values on the scans, at the nodes."""
        return np.asarray(self._averaging @ values)

    def on_scans(self, values: Array) -> Array:
        """Values on the nodes, at the scans."""
        return np.asarray(self._interpolation @ values)


@dataclass(frozen=True)
class Baseline:
    """A linear smoother that gives a run's baseline. Its arrays lie on the `nodes`.

    `weights` say how far each node is baseline.
    `peaks` is the height of what was seen of the peaks, and `noise` the standard deviation of a
    node, both in the trace that the baseline was found on.
    """

    nodes: Nodes
    weights: Array
    first_weights: Array
    curving: Array
    peaks: Array
    noise: Array

    @classmethod
    def of(cls, trace: Array, nodes: Nodes) -> "Baseline":
        """The smoother for a run with this `trace`."""
        level, at = nodes.averaged(trace), nodes.at
        noise = _node_noise(trace, level, nodes)
        slack = _SLACK * noise
        peaks, reach = _peaks_and_reach(level, at, slack)
        first = _weights(level, at, reach, slack)
        # A curve that holds on both sides of a peak goes on under it.
        bends = _curvature(smoothed(level, at, first), at)
        beside = np.pad(bends, _CURVE * NODES)
        shared = np.minimum(beside[: len(at)] * bends, beside[-len(at) :] * bends)
        curving = np.clip(shared / (bends**2 + 1e-300), 0, 1)
        weights = _weights(level - _integrated(curving * bends, at), at, reach, slack)
        return cls(nodes, weights, first, curving, peaks, noise)

    def at_nodes(self, values: Array) -> Array:
        """The baseline of `(scan, ...)`, on the nodes."""
        level, at = self.nodes.averaged(values), self.nodes.at
        bends = _curvature(smoothed(level, at, self.first_weights), at)
        curve = _integrated((bends.T * self.curving).T, at)
        line: Array = curve + smoothed(level - curve, at, self.weights)
        return line

    def anchors(self, pooling: int) -> Array:
        """The weights for the same smoother on the means of every `pooling` scans."""
        return pooling * np.bincount((self.nodes.at + 0.5).astype(int) // pooling, self.weights)

    def under(self, values: Array) -> Array:
        """The baseline of `(scan, ...)`."""
        return self.nodes.on_scans(self.at_nodes(values))


def _node_noise(trace: Array, level: Array, nodes: Nodes) -> Array:
    """The run's noise over a peak's width, or more where the trace is rougher than elsewhere."""
    span = int(2 * np.median(nodes.length) / _AVERAGED)
    rough = np.interp(nodes.at, np.arange(len(trace)), local_scan_noise(trace, max(span, 15)))
    fast = float(scan_noise(trace[:, None])[0])
    slow = slow_noise(level, NODES // 2 + 1, fast / np.sqrt(np.median(nodes.length)))
    noise: Array = np.maximum(np.maximum(rough / np.sqrt(nodes.length), slow), least_noise(trace))
    return noise


def _top_hat(level: Array, widths: int) -> Array:
    """The height of all that fits into so many widths. A step does not."""
    size = widths * NODES | 1
    padded = np.pad(level, size, mode="edge")
    height: Array = level - scipy.ndimage.grey_opening(padded, size)[size:-size]
    return height


def _levelled(level: Array, at: Array, widths: int) -> Array:
    """`level` without the slope that holds under its peaks over this length and twice that."""
    steps = np.diff(at)
    slope = np.diff(level - _top_hat(level, _NARROW + 1)) / steps
    near, far = (running_quantile(slope, n * widths * NODES) for n in (1, 2))
    slope = np.clip(near, np.minimum(far, 0), np.maximum(far, 0))
    return np.asarray(level - np.concatenate([[0], np.cumsum(slope * steps)]))


def _spread(values: Array, ceiling: Array) -> Array:
    """Each value carried to both sides, but never above the `ceiling` that it has passed."""
    values, ceiling, step = np.minimum(values, ceiling), ceiling.copy(), 1
    while step < _BROAD * NODES:
        ceiling = ceiling if step == 1 else np.minimum(ceiling[: -step // 2], ceiling[step // 2 :])
        if len(ceiling) <= 1:
            break
        lowest = np.minimum(ceiling[:-1], ceiling[1:])
        values[step:] = np.maximum(values[step:], np.minimum(values[:-step], lowest))
        values[:-step] = np.maximum(values[:-step], np.minimum(values[step:], lowest))
        step *= 2
    return values


def _ramp(value: Array, none: float, full: float) -> Array:
    return np.asarray(np.clip((value - none) / (full - none), 0, 1))


def _peaks_and_reach(level: Array, at: Array, slack: Array) -> tuple[Array, Array]:
    """How far each node is seen to stand above its surroundings, and how far it may."""
    # What lies between two dips is no peak.
    floor = running_quantile(level, _DIPS * NODES, _DIP_SHARE)
    level = np.maximum(level, np.minimum(floor, level + _top_hat(-level, _BROAD)))
    flat = _levelled(level, at, _SLOPE)
    narrow, ordinary, wide = (
        np.maximum(_top_hat(flat, w) - slack, 0) for w in (_NARROW, _ORDINARY, 2 * _ORDINARY)
    )
    # The cap of a hump fits into any length, but it is far flatter than a peak.
    tops = [scipy.ndimage.maximum_filter1d(h, _NARROW * NODES + 1) for h in (narrow, ordinary)]
    ordinary *= _ramp(tops[0] / (tops[1] + 1e-300), *_CAP)
    tops = [_spread(heights, wide / _FOOT_LEVEL) for heights in (narrow, wide)]
    sharpness = tops[0] / (tops[1] + 1e-300)
    ordinary = np.maximum(
        ordinary,
        (wide - _FOOT_LEVEL * tops[1]) * _ramp(sharpness, *_WIDE_TOP) * _ramp(sharpness, 0.15, 0.3),
    )
    slow = _levelled(level, at, 2 * _BROAD)
    broad = _broad_peaks(slow, level - slow, slack)
    feet = _fading(broad, *_BROAD_FOOT) + _fading(broad[::-1], *_BROAD_FOOT)[::-1]
    feet = np.minimum(feet, _BROAD_FEET * _falling(slow))
    back = _fading(ordinary, *_FOOT) + _fading(ordinary, *_TAIL)
    front = _fading(ordinary[::-1], *_FOOT) + _fading(ordinary[::-1], *_FRONT)
    between = _VALLEY[0] * scipy.ndimage.gaussian_filter1d(
        ordinary, _VALLEY[1] * NODES, mode="constant"
    )
    peaks = np.maximum(ordinary, broad)
    return peaks, np.maximum(
        2 * peaks,
        np.maximum(np.minimum(back + front[::-1], _falling(flat)) + between, feet + 2 * broad),
    )


def _falling(flat: Array) -> Array:
    """The most that can be left of a tail which falls as fast as `flat` does."""
    return np.asarray(
        _LONGEST_TAIL
        * NODES
        * np.sqrt(scipy.ndimage.uniform_filter1d(np.gradient(flat) ** 2, 3).clip(0))
    )


def _broad_peaks(flat: Array, trend: Array, slack: Array) -> Array:
    """The height of peaks several times as wide as usual, in a trace `flat + trend`."""
    narrow, broad, hump = (
        np.maximum(_top_hat(flat, w) - slack, 0) for w in (_NARROW, _BROAD, 2 * _BROAD)
    )
    body = np.maximum(broad - _top_hat(flat, _ORDINARY), 0)
    rise = np.maximum(np.diff(body, prepend=0), 0) * NODES
    sharp, top, bulk, steepest, beneath = (
        _spread(each, broad / _FOOT_LEVEL) + slack
        for each in (narrow, broad, body, rise, hump - broad)
    )
    # Unlike a solvent's tail, a broad peak has a broad top or at least a gentle front.
    share = np.maximum(_ramp(sharp / top, *_BROAD_TOP), _ramp(steepest / bulk, *_GENTLE))
    # Unlike a hump, it ends.
    share *= _ramp(beneath / bulk, *_ENDING)
    # Where the background itself is wavy, it must stand well above the waves.
    places = np.arange(len(flat)) / (_CURVE * NODES)
    waves = np.median(np.abs(_curvature(flat + trend - _top_hat(flat, _ORDINARY), places)))
    waves = (
        waves
        + scipy.ndimage.maximum_filter1d(np.abs(_curvature(trend, places)), _BROAD * NODES) / 4
    )
    share *= _ramp(np.maximum(bulk, top - sharp) / (waves + slack / _SLACK / 3), *_ABOVE_WAVES)
    return np.asarray(share * np.maximum(broad - _FOOT_LEVEL * top, 0))


def _fading(heights: Array, share: float, widths: float) -> Array:
    """A `share` of the heights, smeared out behind them over so many widths."""
    kept = np.exp(-1 / (widths * NODES))
    return np.asarray(scipy.signal.lfilter([share * (1 - kept)], [1, -kept], heights))


def _curvature(line: Array, at: Array) -> Array:
    """The second derivative of `(node, ...)` over several peak widths; 0 near the ends."""
    lag, bends = _CURVE * NODES, np.zeros_like(line)
    if len(at) > 2 * lag:
        slopes = (line[lag:] - line[:-lag]).T / (at[lag:] - at[:-lag])
        change = slopes[..., lag:] - slopes[..., :-lag]
        bends[lag:-lag] = (2 * change / (at[2 * lag :] - at[: -2 * lag])).T
    return bends


def _integrated(bends: Array, at: Array) -> Array:
    """A line with the second derivative `bends`."""
    slopes = np.cumsum(bends.T * np.gradient(at), axis=-1)
    line = np.zeros_like(bends)
    line[1:] = np.cumsum(slopes[..., :-1] * np.diff(at), axis=-1).T
    return line


def _weights(level: Array, at: Array, reach: Array, slack: Array) -> Array:
    """Weights that make the smoother follow the string, and the trace where no peak reaches."""
    string, steps = _taut_string(at, level - reach - slack, level + slack, level), np.diff(at)
    # At each bend of the string, the weight balances its pull.
    pulls = np.abs(np.diff(np.diff(string) / steps, prepend=0, append=0))
    weights: Array = pulls / np.maximum(np.abs(level - string), slack)
    weights += 1 / (np.gradient(at) * (_STIFFNESS * NODES * (1 + (reach / slack) ** 2)) ** 2)
    weights[[0, -1]] += 1 / steps[[0, -1]]
    return weights


def _taut_string(at: Array, low: Array, high: Array, level: Array) -> Array:
    """The shortest path between `low` and `high`, from the first `level` to the last.

    Between two points that the string touches, it also touches the bound that their chord breaks
    the most.
    """
    knots, heights = np.array([0, len(at) - 1]), level.copy()
    while True:
        string = np.interp(at, at[knots], heights[knots])
        broken = np.maximum(low - string, string - high)
        broken[knots] = 0
        worst = np.maximum.reduceat(broken, knots[:-1])
        touched = np.flatnonzero(
            (broken[:-1] == np.repeat(worst, np.diff(knots))) & (broken[:-1] > 0)
        )
        if not touched.size:
            return np.asarray(string)
        heights[touched] = np.clip(string, low, high)[touched]
        knots = np.sort(np.concatenate([knots, touched]))


def smoothed(level: Array, at: Array, weights: Array) -> Array:
    """The Whittaker smoother of first order, which bridges unweighted nodes by a straight line."""
    tension = 1 / np.diff(at)
    diagonal = weights + np.append(tension, 0) + np.append(0, tension)
    system = np.stack([np.append(0, -tension), diagonal])
    line: Array = scipy.linalg.solveh_banded(system, (level.T * weights).T, check_finite=False)
    return line
