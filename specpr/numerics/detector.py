"""How far a real diode-array detector departs from Beer's law, and the repair of its faults.

The allowances lie a little above what pure peaks show on two makes of instrument.
"""

import numpy as np

from .arrays import Array, row_norms
from .traces import quartile, running_max, to_bands

ARTEFACT = 1.7e-3  # of a peak's signal, in any spectral direction
SKEW = 4.5e-3  # the scan takes time, so long wavelengths see the peak later than short ones
SATURATION = 2.2  # AU above which stray light bends the response


def curvature(absorbance: Array | float) -> Array:
    """The allowance for a term in the squared profile, at a peak height in AU."""
    allowance: Array = 0.01 + 0.08 * np.minimum(absorbance, 3.0)
    return allowance


def noise_margin(n_bands: int) -> float:
    """How many times the noise's length a signal must be before it is believed."""
    return float(3 + 3 / np.sqrt(n_bands))


def find_spikes(bands: Array) -> list[slice]:
    """Jumps of up to three scans, which vanish without trace when those scans are bridged."""
    if len(bands) < 16:
        return []
    bend = row_norms(np.diff(bands, 2, axis=0))
    sharpest = (bend > 12 * quartile(bend)) & (bend >= running_max(bend, 3, 3))
    centres = 1 + np.flatnonzero(sharpest)
    centres = centres[(centres >= 5) & (centres < len(bands) - 5)]
    around = bands[centres[:, None] + np.arange(-5, 6)]
    spikes = {}
    for first, last in ((4, 6), (3, 5), (5, 7), (4, 5), (5, 6), (5, 5)):
        bridged = around.copy()
        bridged[:, first : last + 1] = _bridge(last - first + 1) @ around[:, _anchors(first, last)]
        after = np.linalg.norm(np.diff(bridged, 3, axis=1), axis=(1, 2))
        before = np.linalg.norm(np.diff(around, 3, axis=1), axis=(1, 2))
        cured = after < np.maximum(0.02 * before, np.minimum(0.2 * before, 12 * quartile(bend)))
        for centre in centres[cured]:
            spikes[centre] = slice(centre + first - 5, centre + last - 4)
    return list(spikes.values())


def _anchors(first: int, last: int) -> list[int]:
    return [first - 2, first - 1, last + 1, last + 2]


def _bridge(length: int) -> Array:
    """Weights that give `length` scans from the cubic through the two scans on each side."""
    known = np.vander(_anchors(0, length - 1), 4)
    return np.vander(np.arange(length), 4) @ np.linalg.inv(known)


def without_spikes(values: Array, spikes: list[slice]) -> Array:
    """A copy of `(time, wavelength)` with the spikes bridged."""
    values = np.array(values, dtype=float)
    for spike in spikes:
        values[spike] = (
            _bridge(spike.stop - spike.start) @ values[_anchors(spike.start, spike.stop - 1)]
        )
    return values


def find_saturation(raw: Array, per_au: float | None) -> Array | None:
    """The cells of `(time, wavelength)` beyond the linear range or on a flat top; None if none."""
    top = raw.max()
    limit = np.inf if per_au is None else SATURATION * per_au
    at_top = raw == top
    # Three scans in a row at the very top, in finely resolved data, are a clipped peak.
    if np.count_nonzero(at_top) >= 3 and (flat := at_top[2:] & at_top[1:-1] & at_top[:-2]).any():
        trace = raw[:, flat.any(axis=0).argmax()]
        levels = np.unique(trace)
        if (
            len(levels) > 8
            and top - levels[-2] > 0
            and top - np.median(trace) > 300 * np.diff(levels).min()
        ):
            limit = min(limit, top - 0.02 * (top - np.median(trace)))
    return raw > limit if top > limit else None


def desaturate(values: Array, saturated: Array) -> Array:
    """A cluster with its saturated cells predicted from the wavelengths that stay in range."""
    spoiled, top = saturated.any(axis=0), saturated.any(axis=1)
    if spoiled.all() or (~top).sum() < 4:
        return values
    basis, strength, _ = np.linalg.svd(to_bands(values[:, ~spoiled], 32), full_matrices=False)
    factors = basis[:, strength > 0.03 * strength[0]]
    fitted = np.linalg.lstsq(factors[~top], values[~top][:, spoiled], rcond=0.02)[0]
    repaired = values.copy()
    repaired[np.ix_(top, spoiled)] = np.maximum(factors[top] @ fitted, values[np.ix_(top, spoiled)])
    return repaired
