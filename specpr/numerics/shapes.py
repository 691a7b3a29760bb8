"""Peak shapes, and their fit to a cluster with the spectra solved linearly inside it.

A shape is a Gaussian with three exponential modifications mixed: a tail, a slow tail and a front.
Its parameters are the centre (near the apex), the log of the width at half height, the log of the
tail's time constant over sigma, the shares of the slow tail and of the front, and a lean that
steepens one flank and flattens the other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from .arrays import Array

N_PARAMETERS = 6
USUAL_SHAPE = np.array([np.log(0.8), 0.05, 0.02, 0.05])  # the parameters after centre and width
# Standard deviations of the parameters between neighbouring peaks, alike or not, and between runs.
NEIGHBOUR_SPREAD = np.array([np.inf, 0.08, 0.12, 0.02, 0.015, 0.015])
UNLIKE_SPREAD = np.array([np.inf, 0.7, 0.4, 0.05, 0.05, 0.08])
GENERAL_SPREAD = np.array([0, 0.6, 0.8, 0.12, 0.12, 0.2])

_EVIDENCE = 3.0  # independent misfits in a cluster, beside two for each peak
_RIDGE = 1e-5  # keeps two peaks from merging into huge ones of opposite sign
_SIDES = np.array([1.0, 1.0, -1.0])[:, None, None]  # the tails follow a peak; the front leads it
_NORMAL_HEIGHT = 0.3989422804014327  # 1 / √(2π)
_SHAPE_FLOOR, _ARTEFACT_FLOOR = 3e-3, 1e-3  # misfits this small are not worth a stranger shape


def shapes(theta: Array, times: Array) -> tuple[Array, Callable[[], Array]]:
    """Peaks of about unit area `(peak, time)`, and a function for their derivatives.

    These are on `(peak, parameter, time)`, and leave out multiples of the peak itself, which a
    linear fit absorbs.
    """
    centre, log_width, log_tail, slow, front, lean = theta.T[:, :, None]
    tail = np.exp(log_tail)
    widening, bend = 1 + 0.4 * tail * tail, 1 + tail * tail
    inverse_sigma = 2.355 * np.sqrt(widening) * np.exp(-log_width)
    away = (times - centre) * inverse_sigma
    radius = np.sqrt(1 + away * away)
    z = away - lean * (radius - 1) + tail / np.sqrt(bend)
    rate = np.array([1 / tail, 0.4 / (1 + tail), 0 * tail + 0.8])
    share = np.array([1 - slow - front, slow, front]) * inverse_sigma
    lag = np.maximum(_SIDES * z, -9) - rate
    parts = (
        rate
        * np.exp(-rate * np.minimum(lag + rate / 2, 20))
        * scipy.special.ndtr(np.minimum(lag, 9))
    )
    weighted = parts * share

    def differentiate() -> Array:
        rise = rate * (np.exp(-0.5 * np.minimum(z * z, 81)) * _NORMAL_HEIGHT * share - weighted)
        slope = rise[0] + rise[1] - rise[2]
        by_rate = weighted[:2] * (1 - rate[:2] * (lag[:2] + rate[:2])) - rate[:2] * rise[:2]
        derivatives = np.empty((len(theta), N_PARAMETERS, len(times)))
        steepness = slope * (1 - lean * away / radius)
        derivatives[:, 0] = -inverse_sigma * steepness
        derivatives[:, 1] = -away * steepness
        derivatives[:, 2] = steepness * away * (1 - 1 / widening) + slope * (tail / bend**1.5)
        derivatives[:, 2] -= by_rate[0] + by_rate[1] * (tail / (1 + tail))
        derivatives[:, 3:5] = ((parts[1:] - parts[0]) * inverse_sigma).transpose(1, 0, 2)
        derivatives[:, 5] = slope * (1 - radius)
        return derivatives

    return weighted.sum(axis=0), differentiate


def unit_shapes(theta: Array, offsets: Array) -> Array:
    """Peaks of height 1 at `offsets`, in widths, from their centres."""
    peaks = shapes(np.hstack([np.zeros((len(theta), 2)), theta[:, 2:]]), offsets)[0]
    result: Array = peaks / peaks.max(axis=1, keepdims=True)
    return result


def apex_offsets(theta: Array) -> Array:
    """How far each peak's maximum lies after its centre."""
    offsets = np.arange(-12, 13) / 25
    peaks = unit_shapes(theta, offsets)
    top = np.clip(peaks.argmax(axis=1), 1, len(offsets) - 2)
    before, at, after = (peaks[np.arange(len(top)), top + step] for step in (-1, 0, 1))
    vertex = np.clip((after - before) / np.maximum(4 * at - 2 * (before + after), 1e-12), -1, 1)
    result: Array = (offsets[top] + vertex / 25) * np.exp(theta[:, 1])
    return result


@dataclass(frozen=True)
class Prior:
    """What is expected of each peak's parameters: `own` spread apart, `common` spread together."""

    mean: Array
    own: Array
    common: Array

    def precision(self) -> Array:
        """The inverse covariance of the flattened parameters."""
        inverse = 1 / self.own**2
        gain = self.common**2 / (1 + self.common**2 * inverse.sum(axis=0))
        shared = np.einsum("ip,jp,pq->ipjq", inverse * gain, inverse, np.eye(N_PARAMETERS))
        precision: Array = np.diag(inverse.ravel()) - shared.reshape(inverse.size, -1)
        return precision


def solve_positive(matrix: Array, right: Array) -> Array:
    """The solution of a small positive definite system, at a fraction of numpy's overhead."""
    _, solution, failed = scipy.linalg.lapack.dposv(matrix, right)
    result: Array = np.linalg.lstsq(matrix, right)[0] if failed else solution
    return result


def dual(rows: Array, ridge: float = 1e-9) -> Array:
    """Rows whose product with data gives its least-squares coefficients on `rows`."""
    gram = rows @ rows.T
    gram.flat[:: len(gram) + 1] *= 1 + ridge
    gram.flat[:: len(gram) + 1] += 1e-300
    return solve_positive(gram, rows)


def misfit_floor(scores: Array, noise: float) -> Array:
    """The cross product of residuals that is too small to mean anything."""
    energy = np.einsum("ij,ij->j", scores, scores)
    return np.diag(_SHAPE_FLOOR**2 * energy + _ARTEFACT_FLOOR**2 * energy.max() + noise**2)


def fit_shapes(
    scores: Array, times: Array, noise: float, theta: Array, prior: Prior, tolerance: float
) -> Array:
    """The parameters that best fit `(time, factor)` scores, by Levenberg-Marquardt from `theta`.

    It ends when a step gains less than `tolerance`, on the scale of χ².

    The criterion is the determinant of the residuals' cross product (Box and Draper, Biometrika 52
    (1965) 355), so the slight misfit of a large peak cannot pull a small neighbour out of place.
    """
    n_peaks, step = len(theta), (times[-1] - times[0]) / (len(times) - 1)
    floor = misfit_floor(scores, noise)
    evidence, precision = _EVIDENCE + 2 * n_peaks, prior.precision()
    span = times[-1] - times[0]
    low = np.array([times[0] - 0.1 * span, np.log(1.2 * step), np.log(0.1), 0, 0, -0.6])
    high = np.array([times[-1] + 0.1 * span, np.log(span), np.log(6), 0.4, 0.5, 0.6])
    mean = prior.mean.ravel()

    def evaluate(theta: Array) -> tuple[float, tuple[Any, ...]]:
        peaks, differentiate = shapes(theta, times)
        inverse = dual(peaks, _RIDGE)
        spectra = inverse @ scores
        residual = scores - peaks.T @ spectra
        held = spectra * np.sqrt(_RIDGE * np.einsum("ij,ij->i", peaks, peaks))[:, None]
        root, whitened, _ = scipy.linalg.lapack.dposv(
            floor + residual.T @ residual + held.T @ held, spectra.T
        )
        offset = theta.ravel() - mean
        pull = precision @ offset
        cost = 2 * evidence * np.log(root.diagonal()).sum() + offset @ pull
        return cost, (peaks, differentiate, inverse, spectra, residual, whitened, pull)

    theta = np.clip(theta, low, high)
    cost, state = evaluate(theta)
    damping = 1e-3
    for _ in range(25):
        peaks, differentiate, inverse, spectra, residual, whitened, pull = state
        flat = differentiate().reshape(-1, len(times))
        flat = flat - (flat @ inverse.T) @ peaks
        coupling = (spectra @ whitened).repeat(N_PARAMETERS, 0).repeat(N_PARAMETERS, 1)
        hessian = evidence * (flat @ flat.T) * coupling + precision
        along = (residual @ whitened).T.repeat(N_PARAMETERS, 0)
        gradient = evidence * np.einsum("ij,ij->i", flat, along) - pull
        widths = np.exp(theta[:, 1])
        curvature = hessian.diagonal() + 1e-2 / widths.repeat(N_PARAMETERS) ** 2
        outward = gradient.reshape(theta.shape)
        pinned = (((theta <= low) & (outward < 0)) | ((theta >= high) & (outward > 0))).ravel()
        for _ in range(4):
            system = hessian + np.diag(curvature * (damping + 1e9 * pinned))
            change = solve_positive(system, gradient)
            # A parameter that would cross its bound stops there, and the others make up for it.
            allowed = np.minimum(np.maximum(change, (low - theta).ravel()), (high - theta).ravel())
            if (stopped := (allowed != change) & ~pinned).any():
                stiffness = 1e9 * curvature * stopped
                change = solve_positive(system + np.diag(stiffness), gradient + stiffness * allowed)
            if change @ gradient < tolerance / 2 and not stopped.any():
                return theta
            change = change.reshape(theta.shape)
            change /= max(1, 2 * np.abs(change[:, 0] / widths).max(), np.abs(change[:, 1:3]).max())
            trial = np.minimum(np.maximum(theta + change, low), high)
            trial_cost, trial_state = evaluate(trial)
            if trial_cost < cost:
                break
            damping = max(damping * 12, 1e-2)
        else:
            break
        gain, theta, cost, state = cost - trial_cost, trial, trial_cost, trial_state
        damping /= 10
        if gain < tolerance:
            break
    return theta
