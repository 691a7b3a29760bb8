"""The number of compounds in a peak cluster, from its singular values.

Tests for white noise overcount on real data: a pure peak has a second singular value tens of times
the noise, because the detector's response is curved and its scan takes time. A factor therefore
counts only if it stands above the noise and above those artefacts.
"""

import numpy as np

from . import detector
from .arrays import Array

_FLOOR = 1.3 * detector.ARTEFACT  # a singular value gathers more of an artefact than one peak does
# This share of a squared profile is not proportional to the profile itself.
_CURVED_SHARE = 0.25
_SMOOTH = 0.15  # the correlation of neighbouring scans from which noise counts as smooth
_ABOVE_WHITE, _ABOVE_SMOOTH = 1.6, 3.5  # times the largest singular value of white noise
# Noise that differs between wavelengths gives singular values that slope down gently. So the last
# factor must also be this many times the singular value that many places on.
_STEP, _STEP_PLACES = 2.5, 3


def count_factors(matrix: Array, per_au: float | None = 1000.0) -> int:
    """The number of factors in `(time, wavelength)`, not centred. `per_au` is the value of 1 AU."""
    left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
    return factors_in(left, sizes, right, absorbance(matrix, per_au))


def absorbance(matrix: Array, per_au: float | None) -> float:
    """The largest value in AU; 1 if the unit is unknown."""
    return float(np.abs(matrix).max() / per_au) if per_au else 1.0


def factors_in(left: Array, sizes: Array, right: Array, height: float) -> int:
    """`count_factors` from the singular value decomposition, at a peak `height` in AU."""
    count = factors_above_noise(left, sizes, right)
    while count > 1 and not _beyond_artefacts(left, sizes, right, count - 1, height):
        count -= 1
    return count


def factors_above_noise(left: Array, sizes: Array, right: Array) -> int:
    """The factors above the noise and the least artefacts. A tall peak's bend may be one."""
    n_times, n_channels, most = len(left), right.shape[1], len(sizes)
    if most == 1 or not sizes[0]:
        return int(sizes[0] > 0)
    counts = np.arange(1, most)
    freedom = (n_times - counts) * (n_channels - counts)
    rest = np.cumsum(sizes[::-1] ** 2)[::-1][1:]
    edge = np.sqrt(rest / freedom) * (np.sqrt(n_times) + np.sqrt(n_channels)) * (1 + 6 / freedom)
    # Noise that is smooth in time piles up in a few factors, far above the edge for white noise.
    tail = left[:, min(4, most // 2) :] * sizes[min(4, most // 2) :]
    smooth = np.sum(tail[1:] * tail[:-1]) > _SMOOTH * np.sum(tail**2)
    limit = np.maximum((_ABOVE_SMOOTH if smooth else _ABOVE_WHITE) * edge, _FLOOR * sizes[0])
    later = sizes[np.minimum(counts - 1 + _STEP_PLACES, most - 1)]
    return int(counts[sizes[:-1] > np.maximum(limit, _STEP * later)].max(initial=0))


def _beyond_artefacts(left: Array, sizes: Array, right: Array, factor: int, height: float) -> bool:
    """Whether the detector alone could not have made `factor` out of the stronger ones."""
    strong = np.flatnonzero(sizes[:factor] > 0.2 * sizes[0])
    one, other = np.triu_indices(len(strong))
    curved = _share(left[:, factor], left[:, :factor], left[:, one] * left[:, other])
    ramp = np.linspace(-1, 1, right.shape[1])[:, None]
    skewed = _share(right[factor], right[:factor].T, ramp * right[strong].T)
    bend = _CURVED_SHARE * float(detector.curvature(height))
    size = sizes[factor] / sizes[0]
    seen = min(size, bend) if factor == 1 else min(sizes[factor - 1] / sizes[0], bend) * height / 2
    floor = np.hypot(_FLOOR, 0.2 * seen)
    straight = (1 - skewed) / floor**2 + skewed / max(floor, detector.SKEW) ** 2
    return bool(size**2 * ((1 - curved) * straight + curved / max(floor, bend) ** 2) > 1)


def _share(vector: Array, known: Array, artefacts: Array) -> float:
    """The share of a unit `vector`, orthogonal to the columns `known`, that `artefacts` span."""
    if len(vector) < 3 * (known.shape[1] + artefacts.shape[1]):
        return 0.0
    artefacts = artefacts - known @ (known.T @ artefacts)
    return float(vector @ artefacts @ np.linalg.lstsq(artefacts, vector, rcond=1e-3)[0])
