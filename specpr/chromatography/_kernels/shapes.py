"""The family of peak shapes.

A shape is a Gaussian with three exponential modifications mixed: a tail, a slow tail and a front.
Its parameters are the centre (near the apex), the log of the width at half height, the log of the
tail's time constant over sigma, the shares of the slow tail and of the front, and a lean that
steepens one flank and flattens the other.
"""

from collections.abc import Callable

import numpy as np
import scipy

from ...numerics.arrays import Array

CENTRE, LOG_WIDTH, LEAN, N_PARAMETERS = 0, 1, 5, 6
MEASURED_WIDTH, DEPARTURES = N_PARAMETERS, slice(N_PARAMETERS + 1, None)  # further columns by load
USUAL_FORM = np.array([np.log(0.8), 0.05, 0.02, 0.05])  # the parameters after centre and width
LOWEST_FORM = np.array([np.log(0.1), -0.02, -0.02, -0.75])
HIGHEST_FORM = np.array([np.log(6), 0.5, 0.5, 0.75])
SIGMAS = 2.355  # in the width of a Gaussian at half height

OFFSETS = (
    np.arange(-48, 73) / 8
)  # widths from the centre, at which a departure from a shape is given

_FAR = 9  # standard deviations, beyond which a Gaussian is nothing


def usual_shape(centre: float, width: float) -> Array:
    """The parameters of a slightly tailing peak."""
    return np.array([centre, np.log(width), *USUAL_FORM])


def area_of(shapes: Array) -> Array:
    """The area of peaks with these shapes. It is 1 unless they lean."""
    standard = shapes * (np.arange(N_PARAMETERS) > LOG_WIDTH)
    return np.asarray(np.trapezoid(peaks_of(standard, OFFSETS)[0], OFFSETS))


def departed(departures: Array, shapes: Array, times: Array) -> tuple[Array, Array]:
    """What measured `departures` on `(..., offset)` add to peaks and two derivatives.

    The derivatives are those by the centre and by the log of the width.
    """
    width = np.exp(shapes[..., LOG_WIDTH, None])
    away = (times - shapes[..., CENTRE, None]) / width
    spacing = OFFSETS[1] - OFFSETS[0]
    place = np.clip((away - OFFSETS[0]) / spacing, 0, len(OFFSETS) - 1)
    left = np.minimum(place.astype(int), len(OFFSETS) - 2)
    before, after = (np.take_along_axis(departures, left + n, -1) / width for n in (0, 1))
    slope = (before - after) / spacing
    return before + (place - left) * (after - before), np.stack([slope / width, slope * away], -2)


def peaks_of(shapes: Array, times: Array) -> tuple[Array, Callable[[], Array]]:
    """Peaks of about unit area on `(..., time)`, and a function for their derivatives.

    These are on `(..., parameter, time)`. They leave out multiples of the peak itself, which a
    change of amount takes up.
    """
    centre, log_width, log_tail, slow, front, lean = np.moveaxis(shapes, -1, 0)[..., None]
    tail = np.exp(log_tail)
    # These two keep the width and the apex about where they are when the tail changes.
    widening, delay = 1 + 0.4 * tail * tail, 1 + tail * tail
    inverse_sigma = SIGMAS * np.sqrt(widening) * np.exp(-log_width)
    away = (times - centre) * inverse_sigma
    radius = np.sqrt(1 + away * away)
    z = away - lean * (radius - 1) + tail / np.sqrt(delay)
    rate = np.array([1 / tail, 0.4 / (1 + tail), 0 * tail + 0.8])
    share = np.array([1 - slow - front, slow, front]) * inverse_sigma
    lag = np.maximum(np.array([z, z, -z]), -_FAR) - rate
    parts = np.exp(-rate * np.minimum(lag + rate / 2, 40 / rate))
    parts *= rate * scipy.special.ndtr(lag)
    weighted = parts * share

    def differentiate() -> Array:
        gaussian = np.exp(-0.5 * np.minimum(z * z, _FAR**2)) / np.sqrt(2 * np.pi)
        rise = rate * (gaussian * share - weighted)
        slope = rise[0] + rise[1] - rise[2]
        by_rate = weighted[:2] * (1 - rate[:2] * (lag[:2] + rate[:2])) - rate[:2] * rise[:2]
        steepness = slope * (1 - lean * away / radius)
        by_tail = steepness * away * (1 - 1 / widening) + slope * (tail / delay**1.5)
        by_tail -= by_rate[0] + by_rate[1] * (tail / (1 + tail))
        by_share = (parts[1:] - parts[0]) * inverse_sigma
        by_place = (-inverse_sigma * steepness, -away * steepness)
        return np.stack([*by_place, by_tail, *by_share, slope * (1 - radius)], axis=-2)

    return weighted.sum(axis=0), differentiate
