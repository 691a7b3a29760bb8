"""Small peaks on the flank of a far higher one with the same spectrum.

No fitted shape is right to a thousandth of its height, and the spectrum is no help. So such a peak
is skimmed off along an exponential, as it would be by hand, and then measured by itself.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from ..numerics.arrays import Array, row_norms
from .measurement import Reading, measure_all
from .signals import Sightings, Signals
from .tracking import NO_APEX, Tracks

_HIGHER = 20  # times a rider's height, that the peak which carries it has at least
_WITHIN = 10  # widths, over which a flank carries
_RAISED = 0.05  # of a rider's height: a lower valley leaves it standing on the baseline
_ALIKE = np.cos(np.radians(15))  # spectra further apart tell a rider from the flank better
_REACH = 3.0  # widths on each side of its apex, within which the skim touches the signal
_SMOOTHED = 0.3  # widths, so that it touches no dip of the noise
_LEVEL = 0.05  # of its height: below this a flank is taken to fall in a straight line
# The skim touches a rider's feet, and so cuts them off. On simulated and real flanks it loses this
# share of the geometric mean of the rider's height and the flank's.
_BURIED = 0.37
_DEEPEST = 2  # times its own height: a rider on a higher flank is no more than a shoulder
_DOUBT = (1.2, 1.8)  # times what is given back for that: how far the area may be lower, and higher


def _riding(run: Sightings) -> Array:
    """Which apexes of a run are riders. A shoulder, with no valley, may be only a bend."""
    gap = run.time[:, None] - run.time
    valley = np.where(gap > 0, run.valley_before[:, None], run.valley_behind[:, None])
    carried = (run.height > _HIGHER * run.height[:, None]) & (valley > _RAISED) & (valley < 1)
    carried &= np.abs(gap) < _WITHIN * run.width
    return np.asarray((carried & (run.bend @ run.spectrum.T > _ALIKE)).any(axis=1))


def _riders(tracks: Tracks) -> Array:
    """The unknowns that ride on another peak in most of the runs that show them."""
    rows = zip(tracks.sightings, tracks.apex, strict=True)
    riding = np.array([np.append(_riding(run), False)[apex] for run, apex in rows])
    unknown = np.array([not compound.known for compound in tracks.compounds], bool)
    return np.asarray(unknown & (2 * riding.sum(axis=0) > (tracks.apex != NO_APEX).sum(axis=0)))


def flank_under(bands: Array, level: Array, apex: int, width: float) -> Array:
    """`(point, band)` without the peak at `apex`, along the lowest exponential under `level`."""
    size = int(_SMOOTHED * width) | 1
    smooth, level = (scipy.ndimage.uniform_filter1d(each, size, axis=0) for each in (bands, level))
    logs = np.log(level - level.min() + _LEVEL * (level[apex] - level.min()) + 1e-300)
    starts, ends = np.arange(apex)[:, None], np.arange(apex + 1, len(level))
    chords = logs[starts] + (logs[ends] - logs[starts]) * (apex - starts) / (ends - starts)
    start, end = np.add(np.unravel_index(chords.argmin(), chords.shape), [0, apex + 1])
    way, fall = np.linspace(0, 1, end - start + 1), logs[end] - logs[start]
    way *= scipy.special.exprel(way * fall) / scipy.special.exprel(fall)
    flank = bands.copy()
    if chords.min() < logs[apex]:
        flank[start : end + 1] = smooth[start] + np.outer(way, smooth[end] - smooth[start])
    return flank


def _skim(signals: Signals, tracks: Tracks, k: int, left: Array) -> Array:
    """Take compound `k` from the signal that is `left`.

    Returns the height that was given back for its feet in each run. In a run without its apex
    nothing is taken, and the height is that of the bulge there.
    """
    compound, doubts = tracks.compounds[k], np.zeros(len(signals))
    spectrum = signals.on_bands(compound.spectrum)
    reading = signals.weights * spectrum[0] / row_norms(spectrum) ** 2
    times = tracks.only([k]).seen("time")[:, 0]
    times = np.where(np.isnan(times), compound.time + tracks.shift[:, k], times)
    width = compound.width / signals.step
    for row, (time, run) in enumerate(zip(times, signals.sightings, strict=True)):
        # It reaches no further than the next apex on each side.
        away = (run.time - time)[np.arange(len(run.time)) != tracks.apex[row, k]] / compound.width
        before, behind = away[away < 0].max(initial=-_REACH), away[away >= 0].min(initial=_REACH)
        places = (time - signals.times[0]) / signals.step + np.array([before, 0, behind]) * width
        start, apex, end = places.round().astype(int).clip(0, len(signals.times) - 1)
        if start < apex < end:
            bands = left[row, start : end + 1]
            flank = flank_under(bands, bands @ reading, apex - start, width)
            rider = bands - flank
            height, under = (np.maximum(each[apex - start] @ reading, 0) for each in (rider, flank))
            share = _BURIED * np.sqrt(min(under / (height + 1e-300), _DEEPEST))
            seen = tracks.apex[row, k] != NO_APEX
            doubts[row] = height * (share if seen else 1)
            bands -= seen * (1 + share) * rider
    return doubts


def measure_with_riders(signals: Signals, tracks: Tracks) -> Iterator[tuple[int | None, Reading]]:
    """The readings as `measure_all` gives them, with the riders skimmed off first."""
    riders = _riders(tracks)
    if not riders.any():
        yield from measure_all(signals, tracks)
        return
    left = signals.signal.copy()
    doubts = {k: _skim(signals, tracks, k, left) for k in np.flatnonzero(riders).tolist()}
    for chosen, signal in ((~riders, left), (riders, signals.signal - left)):
        numbers = np.flatnonzero(chosen).tolist()
        for place, reading in measure_all(replace(signals, signal=signal), tracks.only(numbers)):
            number = None if place is None else numbers[place]
            if number in doubts:
                lower, higher = np.outer(_DOUBT, doubts[number] * reading.compound.width)
                reading = reading._replace(
                    low=np.maximum(reading.low - lower, 0), high=reading.high + higher
                )
            yield number, reading
