"""How far a real diode-array detector departs from Beer's law, and the repair of its faults.

The allowances lie a little above what pure peaks show on two makes of instrument.
"""

import numpy as np
import scipy

from .arrays import Array, row_norms
from .traces import to_bands

ARTEFACT = 1.7e-3  # of a peak's signal, in any spectral direction
SKEW = 4.5e-3  # the scan takes time, so long wavelengths see the peak later than short ones
SATURATION = 2.2  # AU above which stray light bends the response
LIBRARY_ERROR = np.radians(1.5)  # a spectrum changes this much with level, solvent and instrument

_SPIKE = 20  # times the usual bend from scan to scan
_CURED = 0.02  # of a spike's roughness: what may be left once it is bridged
_AROUND = 5  # scans that are looked at on each side of a spike
_BEND = 0.02  # of a clipped peak's height: the response is bent this far below the top
_FACTOR = 0.03  # of the largest singular value: weaker factors do not help to restore a top


def curvature(absorbance: Array | float) -> Array:
    """The allowance for a term in the squared profile, at a peak height in AU."""
    allowance: Array = 0.01 + 0.08 * np.minimum(absorbance, 3.0)
    return allowance


def find_spikes(bands: Array) -> list[slice]:
    """Jumps of up to three scans, which vanish without trace when those scans are bridged."""
    if len(bands) < 16:
        return []
    bend = row_norms(np.diff(bands, 2, axis=0))
    usual = np.median(bend)
    sharpest = (bend > _SPIKE * usual) & (bend >= scipy.ndimage.maximum_filter1d(bend, 7))
    centres = 1 + np.flatnonzero(sharpest)
    centres = centres[(centres >= _AROUND) & (centres < len(bands) - _AROUND)]
    around = bands[centres[:, None] + np.arange(-_AROUND, _AROUND + 1)]
    before = np.linalg.norm(np.diff(around, 3, axis=1), axis=(1, 2))
    allowed = np.clip(_SPIKE * usual / 2, _CURED * before, 10 * _CURED * before)
    spikes: dict[int, slice] = {}
    for first, last in ((-1, 1), (-2, 0), (0, 2), (-1, 0), (0, 1), (0, 0)) if centres.size else ():
        bridged, gap = around.copy(), slice(_AROUND + first, _AROUND + last + 1)
        bridged[:, gap] = _bridge(last - first + 1) @ around[:, _anchors(gap.start, gap.stop - 1)]
        cured = np.linalg.norm(np.diff(bridged, 3, axis=1), axis=(1, 2)) < allowed
        spikes |= {centre: slice(centre + first, centre + last + 1) for centre in centres[cured]}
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
    scan, column = np.unravel_index(raw.argmax(), raw.shape)
    if _is_clipped(raw[:, column], int(scan)):
        limit = min(limit, top - _BEND * (top - np.median(raw[:, column])))
    if top <= limit:
        return None
    beyond = raw > limit
    # Where the eluent itself is opaque, no peak is to blame.
    beyond[:, beyond.mean(axis=0) > 0.5] = False
    return beyond if beyond.any() else None


def _is_clipped(trace: Array, first: int) -> bool:
    """Whether the top that begins at `first` is level for longer than rounding or holding explain.

    A rounded peak creeps up to its top by the smallest steps, and a detector that holds its values
    does so on the flanks as well.
    """
    if first + 2 >= len(trace) or trace[first + 2] != trace[first]:
        return False
    changes = np.flatnonzero(np.diff(trace))
    after = int(np.searchsorted(changes, first))
    if not 3 <= after <= len(changes) - 3:
        return False
    near = changes[after - 3 : after + 3]
    stays, steps = np.diff(near), np.abs(np.diff(trace))
    return bool(stays[2] > 2 * np.median(stays) and steps[near].mean() > 8 * steps[changes].min())


def desaturate(values: Array, saturated: Array) -> Array:
    """A cluster with its saturated cells predicted from the wavelengths that stay in range."""
    spoiled, top = saturated.any(axis=0), saturated.any(axis=1)
    if spoiled.all() or (~top).sum() < 4:
        return values
    basis, strength, _ = np.linalg.svd(to_bands(values[:, ~spoiled]), full_matrices=False)
    factors = basis[:, strength > _FACTOR * strength[0]]
    fitted = np.linalg.lstsq(factors[~top], values[~top][:, spoiled], rcond=_FACTOR)[0]
    repaired = values.copy()
    repaired[np.ix_(top, spoiled)] = np.maximum(factors[top] @ fitted, values[np.ix_(top, spoiled)])
    return repaired
