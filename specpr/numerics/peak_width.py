"""The usual width of a method's peaks, and how it grows along the run."""

import numpy as np
import scipy

from .arrays import Array
from .noise import clutter_of, least_noise, local_scan_noise
from .traces import pool, running_quantile

_CLEAR = 15  # times the noise: only such peaks say anything about the width
_LAGS = 400  # parts of a run, each about half as long as an ordinary peak is wide
_ONE_SIDED = 5  # times as far up as down; noise goes equally far
_HUGE = 6  # the log of a height over that, from which all peaks count alike
_LARGEST = 40  # peaks of a run that are asked
_BROAD = 0.2  # of its retention time: a wider peak has under 140 plates and may be a hump
_SHORT_WINDOW = 150  # scans; one peak may well fill so few
_UNLIKE = np.log(3)  # a width this far off counts the same however far off it is
_GROWTH_PRICE = 0.15  # the gain in the mean misfit of log widths that full growth must bring
_LEAST_GAIN = 0.01  # of the clearest peak's vote: late growth that gains less rests on ripples
_AS_GOOD = 0.01  # powers whose misfits differ by less than this are averaged
_AROUND = 4  # widths on each side, within which a peak's foot is sought
_NARROWEST = 3.0  # scans


def clear_peaks(trace: Array, dead: float) -> Array:
    """Rows of position, width at half height and weight, for the clearest peaks of a trace.

    `dead` is the number of scans between the injection and the first one.
    """
    found = _clear_peaks(trace, dead, _LAGS)
    # A run that is full of peaks has no quiet stretch so long, and they all pass for noise.
    for finer in (4, 16):
        if not len(found) and len(trace) > finer * _LAGS and _one_sided(trace):
            found = _clear_peaks(trace, dead, finer * _LAGS)
    return found


def _one_sided(trace: Array) -> bool:
    """Whether a trace rises much further than it dips, as peaks do and noise does not."""
    low, high = np.quantile(trace - running_quantile(trace, len(trace) // 20), [0.05, 0.95])
    return bool(high > -_ONE_SIDED * low)


def _clear_peaks(trace: Array, dead: float, lags: int) -> Array:
    """The `clear_peaks` against the noise over one in `lags` parts of the run."""
    n_scans = len(trace)
    for factor in (1, 4, 16):  # faint, finely sampled peaks stand out only once scans are pooled
        pooled = pool(trace, factor)
        if len(pooled) < 8:
            break
        fast = np.maximum(local_scan_noise(pooled, 15), least_noise(trace))
        slow = clutter_of(pooled, len(pooled) // lags + 1, float(np.quantile(fast, 0.25)))
        noise = (
            np.maximum(fast, slow)
            if len(pooled) > _SHORT_WINDOW
            else 0 * fast + np.quantile(fast, 0.25)
        )
        tops, found = scipy.signal.find_peaks(pooled, prominence=_CLEAR * noise, width=1.5)
        at, widths = (tops + 0.5) * factor, found["widths"] * factor
        heights = found["prominences"]
        broad = (widths > _BROAD * (at + dead)) & (n_scans > _SHORT_WINDOW)
        order = np.argsort(-heights)[:_LARGEST]
        order = order[~(broad & (widths > n_scans / 4))[order]]
        if order.size:
            # Ripples must not outvote the peaks, nor one huge solvent peak all the rest.
            weights = np.clip(np.log(heights / (_CLEAR * np.median(noise))), 0.1, _HUGE) ** 3
            # A peak that stands on a high valley shows only its top, which is narrower.
            around = tops[:, None] + np.outer(found["widths"], np.linspace(-_AROUND, _AROUND, 25))
            floor = pooled.take(around.round().astype(int), mode="clip").min(axis=1)
            shown = heights / np.maximum(pooled[tops] - floor, heights)
            weights *= shown**2
            weights /= np.sqrt(widths)  # the background makes broad bumps, but no narrow ones
            weights *= np.where(broad & (widths > n_scans / 20), 1e-2, 1)
            return np.asarray(np.column_stack([at, widths, weights])[order])
    return np.empty((0, 3))


def usual_width(peaks: Array, n_scans: int, dead: float) -> Array:
    """The width at each scan, from the `clear_peaks` of one or more runs.

    It is a power of the retention time: 0 in a gradient, up to 1 in an isocratic run.
    """
    if not len(peaks):
        return np.full(n_scans, max(_NARROWEST, n_scans / 150))
    at, widths, weights = peaks.T
    weights, dead = weights / weights.sum(), max(dead, 0) + 1
    # Before the first peaks, the tubing and the injection set the width.
    order = np.argsort(at)
    first = np.interp(0.1, np.cumsum(weights[order]), at[order])
    powers = np.linspace(0, 1, 21)[:, None]
    scaled = np.log(widths) - powers * np.log(at + dead)
    level = np.quantile(scaled, 0.5, axis=1, weights=weights, method="inverted_cdf")[:, None]
    for _ in range(3):
        near = weights * np.exp(-((2 * (scaled - level) / _UNLIKE) ** 2))
        level = np.average(scaled, axis=1, weights=near, keepdims=True)
    misfits = _misfit(scaled - level) @ weights
    shares = scipy.special.softmax(-(misfits + _GROWTH_PRICE * powers[:, 0]) / _AS_GOOD)
    scans = np.maximum(np.arange(n_scans), first) + dead
    width: Array = np.maximum(np.exp(shares @ level) * scans ** (shares @ powers), _NARROWEST)
    return _with_late_growth(width, at, widths, weights, dead)


def _misfit(excess: Array) -> Array:
    """How badly peaks fit whose log width is over the usual one by `excess`."""
    # A peak may be broad for reasons of its own, but hardly narrower than the column allows.
    return np.asarray(np.minimum(np.abs(excess), _UNLIKE) * (1 + (excess < 0)))


def _with_late_growth(usual: Array, at: Array, widths: Array, weights: Array, dead: float) -> Array:
    """The `usual` width, growing in proportion to the time where only far broader peaks elute.

    Many sharp early peaks outvote the few late ones of an isocratic run. Here they have no say
    on the stretch behind them, while any sharp peak within it speaks against the growth.
    """
    scans = np.arange(len(usual))
    fitted = np.interp(at, scans, usual)
    excess = np.log(widths / fitted)
    slopes = (widths / (at + dead))[excess > _UNLIKE]
    grown = np.maximum(fitted, np.outer(slopes, at + dead))
    gains = (_misfit(excess) - _misfit(np.log(widths / grown))) @ weights
    if not (gains > _LEAST_GAIN * weights.max()).any():
        return usual
    return np.asarray(np.maximum(usual, slopes[gains.argmax()] * (scans + dead)))
