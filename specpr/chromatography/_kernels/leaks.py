"""How much of its neighbour's spectrum an unknown's may hold.

Taking a share of spectrum k out of spectrum j, and adding that share of profile j to profile k,
leaves the model as it is but for the shape of k. No shape is exact, so the share is uncertain. Two
things bound it: the shapes, and that a spectrum is never negative and usually near zero somewhere
that its neighbour absorbs.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array, row_norms, unit_rows
from .fitting import Equations
from .model import Model
from .shapes import N_PARAMETERS

_NEGLIGIBLE = 0.004  # a leak this small is not worked out
# The prior for how far a spectrum lies inside its zero bound: touching it, near it, or anywhere.
_TOUCHING, _NEAR, _FAR = 0.35, 0.35, 0.03
_TOUCH_SCALE, _NEAR_SCALE = 0.008, 0.25  # how far those two are, relative to the spectrum
_TELLING = 0.05  # of its maximum: where a neighbour absorbs less, it sets no bound
_SLACK = 0.002  # of its maximum: how far from zero a detector leaves a spectrum that is zero
_VALLEY, _SOFT = 0.12, 0.6  # of its maximum, that a spectrum keeps between bands; and how surely
_MOST = 0.3  # of its neighbour's amount: the largest standard deviation of a leak
_SHAPE_DOUBT = 1.15  # times the fit's own standard deviation
# Where a leak's density is summed: finely around no leak, and around the zero bound.
_AROUND_NONE = np.sinh(np.linspace(-4, 4, 81))
_AROUND_BOUND = np.concatenate([-np.geomspace(5, 0.2, 12), [0], np.geomspace(0.2, 3000, 60)])


class Leaks(NamedTuple):
    """Spectrum j may still hold from `low[j, k]` to `high[j, k]` of spectrum k.

    `angles` are the errors of the spectra in all, and `shapes` the variances of the usual shapes.
    """

    low: Array
    high: Array
    angles: Array
    shapes: Array


def leaks_of(model: Model) -> tuple[Leaks, Array]:
    """The leaks, and the likeliest pure spectra."""
    (count, size), basis = model.spectra.shape, model.window.basis
    unbounded = replace(model, window=replace(model.window, basis=None))
    covariance = np.linalg.inv(Equations.of(unbounded).coupled(1e-9)[0])
    shapes = np.abs(covariance.diagonal()[count * size :]).reshape(count, N_PARAMETERS)
    errors = np.einsum(
        "kfkg->kfg", covariance[: count * size, : count * size].reshape(count, size, count, size)
    )
    spectra, (low, high) = model.spectra.copy(), np.zeros((2, count, count))
    overlap = unit_rows(model.profiles.sum(axis=0)) @ unit_rows(model.profiles.sum(axis=0)).T
    noise, sizes = np.zeros(count), model.amounts.max(axis=0) + 1e-300
    for j in np.flatnonzero(model.expected.angles >= 1) if size > 1 else ():
        near = np.flatnonzero(overlap[j] > 1e-3)
        seen = spectra[near]
        dual = np.linalg.solve(seen @ seen.T + 1e-4 * np.eye(len(near)), seen)
        spreads = _SHAPE_DOUBT * np.sqrt(np.abs(np.vecdot(dual @ errors[j], dual)))
        # More than its neighbour has cannot have come from it.
        spreads = np.minimum(spreads, _MOST * sizes[near] / sizes[j])
        foreign = np.eye(size) - dual.T @ seen
        noise[j] = np.sqrt(abs(np.trace(foreign @ errors[j] @ foreign.T)))
        for k, spread in sorted(zip(near, spreads, strict=True), key=lambda pair: -pair[1]):
            if k == j or spread < _NEGLIGIBLE or basis is None:
                low[j, k], high[j, k] = -2 * spread * (k != j), 2 * spread * (k != j)
                continue
            least, leak, most = _leak(spectra[j] @ basis, spectra[k] @ basis, spread, noise[j])
            spectra[j] -= leak * spectra[k]
            low[j, k], high[j, k] = min(least - leak, 0), max(most - leak, 0)
    lengths = np.maximum(row_norms(spectra), 1e-100)
    spectra, low, high = (each / lengths[:, None] for each in (spectra, low, high))
    sines = np.sqrt(np.maximum(1 - (spectra @ spectra.T) ** 2, 0))
    angles = np.hypot(noise, row_norms((high - low) / 4 * sines))
    return Leaks(low * lengths, high * lengths, angles, shapes), spectra


def _leak(mixed: Array, neighbour: Array, spread: float, error: float) -> Array:
    """The lower end, estimate and upper end of the share of `neighbour` in `mixed`."""
    top = neighbour.max()
    if top <= 0:
        return np.array([-2 * spread, 0, 2 * spread])
    telling = neighbour > _TELLING * top
    slack = 2 * error / np.sqrt(len(mixed)) + _SLACK * np.abs(mixed).max()
    ratios, slacks = mixed[telling] / neighbour[telling], slack / neighbour[telling]
    tightest = np.argmin(ratios + 2 * slacks)
    bound, blur = ratios[tightest], slacks[tightest]
    unit = max((mixed - bound * neighbour).max() / top, blur)
    # A spectrum falls to zero beyond its last band, but hardly between bands or before them.
    absorbs = np.flatnonzero(mixed - bound * neighbour > _TELLING * unit * top)
    within = np.flatnonzero(telling) < absorbs.max(initial=0)
    ratios = ratios - within * _VALLEY * unit * top / neighbour[telling]
    tightest = np.argmin(ratios + 2 * slacks)
    bound, blur = ratios[tightest], slacks[tightest]
    blur += (
        within[tightest] * _SOFT * (mixed[telling][tightest] / neighbour[telling][tightest] - bound)
    )
    edge = blur + _TOUCH_SCALE * unit
    grid = np.sort(np.concatenate([spread * _AROUND_NONE, bound - edge * _AROUND_BOUND]))
    inside = np.maximum(bound - grid, 0)
    prior = _TOUCHING / edge * np.exp(-inside / edge) + _FAR / (unit + inside)
    prior += _NEAR / (_NEAR_SCALE * unit) * np.exp(-inside / (_NEAR_SCALE * unit))
    density = prior * _student(np.maximum(grid - bound, 0) / blur, 8)

    def quantiles(freedom: float, shares: list[float]) -> Array:
        weighted = density * _student(grid / spread, freedom)
        mass = np.concatenate([[0], np.cumsum((weighted[1:] + weighted[:-1]) * np.diff(grid))])
        return np.asarray(np.interp(np.multiply(shares, mass[-1]), mass, grid))

    # The range allows for a shape far off; the estimate does not expect one.
    low, high = quantiles(3, [0.02, 0.98])
    return np.array([low, quantiles(12, [0.5])[0], high])


def _student(t: Array, freedom: float) -> Array:
    return np.asarray((1 + t * t / freedom) ** (-(freedom + 1) / 2))
