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
from .noise import clutter_of, least_noise, local_scan_noise, noise_in, scan_noise
from .reach import CURVE, NODES, curvature, highest_nearby, peaks_and_reach

_AVERAGED = 0.4  # peak widths that are averaged into a node
_STIFFNESS = 0.7  # peak widths over which the baseline smooths the noise
_SLACK = 3.0  # standard deviations of noise by which the string may lie above the trace; 1 below
_MINOR = 0.03  # of a peak: clutter up to this size around it is its background, like noise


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

    `weights` say how far each node is baseline. The curvature of a first baseline, by
    `first_weights`, goes on under the peaks as far as `curving` says.
    `peaks` is the height of what was seen of the peaks. `noise` is the standard deviation of a
    node, and `clutter` that with the small peaks. All are of the trace that it was found on.
    """

    nodes: Nodes
    weights: Array
    first_weights: Array
    curving: Array
    peaks: Array
    noise: Array
    clutter: Array

    @classmethod
    def of(cls, trace: Array, nodes: Nodes) -> "Baseline":
        """The smoother for a run with this `trace`."""
        level, at = nodes.averaged(trace), nodes.at
        noise, clutter = _node_noise(trace, level, nodes)
        ground = np.clip(_MINOR * highest_nearby(level), noise, clutter)
        peaks, reach = peaks_and_reach(level, at, ground, _SLACK * ground)
        first = _weights(level, at, reach, ground, noise)
        # A curve that holds on both sides of a peak goes on under it.
        bends = curvature(smoothed(level, at, first), at)
        beside = np.pad(bends, CURVE * NODES)
        shared = np.minimum(beside[: len(at)] * bends, beside[-len(at) :] * bends)
        curving = np.clip(shared / (bends**2 + 1e-300), 0, 1)
        weights = _weights(level - _integrated(curving * bends, at), at, reach, ground, noise)
        return cls(nodes, weights, first, curving, peaks, noise, clutter)

    def at_nodes(self, values: Array) -> Array:
        """The baseline of `(scan, ...)`, on the nodes."""
        level, at = self.nodes.averaged(values), self.nodes.at
        bends = curvature(smoothed(level, at, self.first_weights), at)
        curve = _integrated((bends.T * self.curving).T, at)
        line: Array = curve + smoothed(level - curve, at, self.weights)
        return line

    def anchors(self, pooling: int) -> Array:
        """The weights for the same smoother on the means of every `pooling` scans."""
        return pooling * np.bincount((self.nodes.at + 0.5).astype(int) // pooling, self.weights)

    def under(self, values: Array) -> Array:
        """The baseline of `(scan, ...)`."""
        return self.nodes.on_scans(self.at_nodes(values))


def _node_noise(trace: Array, level: Array, nodes: Nodes) -> tuple[Array, Array]:
    """The noise and the clutter over a peak's width, or more where the trace is rough."""
    span = int(2 * np.median(nodes.length) / _AVERAGED)
    rough = np.interp(nodes.at, np.arange(len(trace)), local_scan_noise(trace, max(span, 15)))
    fast = float(scan_noise(trace[:, None])[0])
    clutter = clutter_of(level, NODES // 2 + 1, fast / np.sqrt(np.median(nodes.length)))
    noise = np.minimum(noise_in(level, NODES // 4, clutter), clutter)
    least = np.maximum(rough / np.sqrt(nodes.length), least_noise(trace))
    return np.maximum(noise, least), np.maximum(clutter, least)


def _integrated(bends: Array, at: Array) -> Array:
    """A line with the second derivative `bends`."""
    slopes = np.cumsum(bends.T * np.gradient(at), axis=-1)
    line = np.zeros_like(bends)
    line[1:] = np.cumsum(slopes[..., :-1] * np.diff(at), axis=-1).T
    return line


def _weights(level: Array, at: Array, reach: Array, ground: Array, noise: Array) -> Array:
    """Weights that make the smoother follow the string, and the trace where no peak reaches."""
    string = _taut_string(at, level - reach - ground, level + _SLACK * noise, level)
    steps, slack = np.diff(at), _SLACK * ground
    # At each bend of the string, the weight balances its pull.
    pulls = np.abs(np.diff(np.diff(string) / steps, prepend=0, append=0))
    weights: Array = pulls / np.where(
        level < string, _SLACK * noise, np.maximum(level - string, slack)
    )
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
