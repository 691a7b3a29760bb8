"""The noise of a trace: from scan to scan, and over the width of a peak.

At that width small peaks look like noise. Both together are called clutter here.
"""

import numpy as np
import scipy

from .arrays import Array
from .traces import running_quantile

_QUIETEST = 1e-5  # noise-free data is given this share of its bulk as noise
_ORDER = 6  # differences this high leave little of a peak that is only four scans wide
_MEDIAN_SIZE = 0.6745  # of a normal deviate
_QUIET_SHARE = 0.25  # of a run's stretches, taken to be free of peaks
_ENOUGH = 16_000  # values, to estimate the noise from
UNSEEN = 2.5  # times the fast noise: the slow noise of a window too short to show it
_NEARBY = 9  # stretches that show the local noise
_ROUGHER = 8  # a part of a run is at most this much noisier; more than that is peaks
_STEADY = 3  # stretches that differ by less than this factor show noise, not peaks
# Otherwise noise is at most so many times the fast noise, or this share of the trace's range.
_CHEMICAL, _FAINT = 30, 3e-4
_QUIET_PART = 0.1  # of a run: where its clutter is most nearly noise
_MARGIN = 1.6  # times the noise that this part suggests for the rest
_SMOOTHEST = 4  # times the ratio of slow to fine noise in white noise: the most that filters give
_WHITE = 13.8  # the fine detail of white noise on the nodes, for a standard deviation of 1


def _jitter(values: Array) -> Array:
    """The size of high differences along the first axis, scaled to the noise that causes them."""
    order = min(_ORDER, len(values) - 1)
    gain = np.sqrt(scipy.special.comb(2 * order, order))
    sizes: Array = np.abs(np.diff(values, order, axis=0)) / (gain * _MEDIAN_SIZE)
    return sizes


def least_noise(values: Array) -> float:
    """A floor for the noise of `values`, so that it is safe to divide by."""
    low, bulk, high = np.quantile(values[:: len(values) // 500 + 1], [0, 0.9, 1])
    return float(max(_QUIETEST * (bulk - low), _QUIETEST**2 * max(-low, high), 1e-30))


def scan_noise(bands: Array) -> Array:
    """The standard deviation from scan to scan in each band of `(time, band)`."""
    sizes = _jitter(bands)
    sizes = sizes[:: sizes.size // _ENOUGH + 1]
    # Rounded data stands still for many scans, so the scans that move must count.
    moving = np.sort(np.where(sizes > 1e-12 * sizes.max(), sizes, np.inf), axis=0)
    middle = moving[np.isfinite(moving).sum(axis=0) // 2, np.arange(bands.shape[1])]
    noise: Array = np.maximum(np.nan_to_num(middle, posinf=0), least_noise(bands))
    return noise


def local_scan_noise(trace: Array, length: int) -> Array:
    """The standard deviation from scan to scan, within `length` scans around each one."""
    sizes = running_quantile(_jitter(trace), length)
    return np.asarray(np.interp(np.arange(len(trace)) - _ORDER / 2, np.arange(len(sizes)), sizes))


def clutter_of(trace: Array, lag: int, fast: float) -> Array:
    """The standard deviation that the quiet stretches show over `lag` scans, at least `fast`.

    Detectors filter their signal and repeat values, so that neighbouring scans agree far better
    than scans a peak's width apart. The answer follows the run, since a gradient brings noise of
    its own.
    """
    bends = trace[2 * lag :] - 2 * trace[lag:-lag] + trace[: -2 * lag]
    length = 8 * lag
    if len(bends) < 4 * length:
        return np.full(len(trace), UNSEEN * fast)
    mean, square = (scipy.ndimage.uniform_filter1d(each, length) for each in (bends, bends**2))
    # The lower quartile of such short stretches reads a fifth low.
    spreads = np.sqrt(np.maximum(square - mean**2, 0)) / (0.8 * np.sqrt(6))
    quietest, quiet, middling = np.quantile(spreads, [0.05, _QUIET_SHARE, 0.5])
    steady = np.clip(_STEADY + 1 - middling / (quietest + 1e-100), 0, 1)
    most = max(_CHEMICAL * fast, min(2 * quietest, _FAINT * np.ptp(trace)))
    usual = max(min(quiet, most + steady * quiet), fast)
    local = running_quantile(spreads, _NEARBY * length, _QUIET_SHARE)
    return np.pad(np.clip(local, usual, _ROUGHER * usual), lag, mode="edge")


def noise_in(trace: Array, lag: int, clutter: Array) -> Array:
    """The part of the `clutter` that is noise. `lag` is a quarter of a peak's width.

    Noise has detail that is finer than any peak, and small peaks add next to none. So the noise
    follows that detail, in the proportion that the quietest part of the run shows.
    """
    detail = trace
    for _ in range(_ORDER):
        detail = detail[lag:] - detail[:-lag]
    sizes = np.sqrt(scipy.ndimage.uniform_filter1d(detail**2, _ORDER * lag).clip(0)) / _WHITE
    fine = running_quantile(sizes, 20 * _NEARBY * lag, _QUIET_SHARE)
    fine = np.pad(fine, _ORDER // 2 * lag, mode="edge") + least_noise(trace)
    return np.asarray(fine * min(_MARGIN * np.quantile(clutter / fine, _QUIET_PART), _SMOOTHEST))
