"""Unknowns that may be a known compound, eluting where it was not expected."""

from collections.abc import Iterator

import numpy as np

from ..numerics.arrays import Array
from ._kernels.shapes import CENTRE
from .compounds import Compound
from .drift import search_range
from .identify import SAME_SPECTRUM, unit_spectra
from .measurement import Reading
from .signals import Signals

RIVAL = 0.2  # of a compound's area: a smaller peak with its spectrum is no rival

_CLOSE = 1.5  # widths from where a compound is due, within which a lone peak may be it
_BLURRED = 2  # times the usual limit: no spectrum is taken for a compound's from further off
_MISPLACED = np.radians(10)  # a fit with a compound out of place bends other spectra this much


def alike(readings: list[Reading], signals: Signals) -> tuple[Array, Array]:
    """On `[k, j]`, whether unknown j has the spectrum of known compound k, and whether it may."""
    compounds = [each.compound for each in readings]
    spectra, known = unit_spectra(signals, compounds), np.array([c.known for c in compounds], bool)
    allowed = np.hypot(SAME_SPECTRUM, [2 * compound.uncertainty for compound in compounds])
    allowed = np.minimum(allowed, _BLURRED * SAME_SPECTRUM)
    cosines = np.where(known[:, None] & ~known, spectra @ spectra.T, -1)
    return cosines > np.cos(allowed), cosines > np.cos(_MISPLACED)


def anchored(own: Reading, readings: list[Reading]) -> Array:
    """The runs in which the apex of another known compound shows how late they are."""
    others = [r.has_apex & r.found for r in readings if r.compound.known and r is not own]
    return np.asarray(np.any([np.zeros_like(own.found), *others], axis=0))


def strayed(readings: list[Reading]) -> dict[int, Array]:
    """How far each known compound, by its number, has moved in a way that no other one shares.

    Drift moves compounds by the same time or the same share. It is NaN where nothing shows it.
    """
    known = {k: r for k, r in enumerate(readings) if r.compound.known and r.shapes.size}
    due = np.array([r.compound.shape_at(r.area)[:, CENTRE] for r in known.values()])
    seen = [np.where(r.has_apex & r.found, r.shapes[:, CENTRE], np.nan) for r in known.values()]
    delays, gaps = np.array(seen) - due, {}
    for place, k in enumerate(known):
        shared = np.delete([delays, delays * due[place] / (due + 1e-300)], place, axis=1)
        gaps[k] = np.fmin.reduce(np.abs(shared - delays[place]), axis=(0, 1), initial=np.nan)
    return gaps


def _drift(own: Reading) -> float:
    """How far a compound may be from its place, by what retention does within the study."""
    return float(np.ptp(own.due)) + own.compound.width


def stand_ins(
    own: Reading, others: list[Reading], anchors: Array, spectral: bool
) -> Iterator[tuple[Reading, Array]]:
    """Those of the `others` that occur only in place of a known compound, and in which runs."""
    compound = own.compound
    # Anchors place a compound only once it has been seen in one run with them.
    placed = (anchors & own.found & own.has_apex).any()
    reach = np.where(anchors & placed, 0, search_range(compound.width, compound.time))
    reach[~anchors & spectral] = np.inf
    least = RIVAL * (compound.loads[0] if compound.origin == "standards" else own.area.max())
    for other in others:
        gap = np.abs(other.figures.retention_time - own.due)
        large = other.found & (other.area > least)
        rows = large & (gap < np.maximum(reach, _drift(own)))
        rows &= not (large & (own.area > RIVAL * other.area)).any()
        # Outside the range of its standards a peak may have moved with its load, however small.
        close = ~own.found & other.found & (gap < _CLOSE * compound.width) & (other.area > own.high)
        rows |= close & (not (own.has_apex & other.has_apex).any())
        if rows.any():
            yield other, rows


def relocated(readings: list[Reading], signals: Signals) -> dict[int, Compound]:
    """The known compounds that belong where an unknown was found, by their number, moved there.

    Standards that were run apart have drifted apart, and only a mixture shows their true order. A
    single channel cannot tell which compound has moved, so there the results stay undecided.
    """
    moved, same = {}, alike(readings, signals)[1] & (len(signals.weights) > 1)
    for k in np.flatnonzero(same.any(axis=1)).tolist():
        own, others = readings[k], [readings[j] for j in np.flatnonzero(same[k])]
        gaps = [
            float(np.median((other.shapes[:, CENTRE] - own.due)[rows]))
            for other, rows in stand_ins(own, others, anchored(own, readings), True)
        ]
        if len(near := [gap for gap in gaps if abs(gap) < _drift(own)]) == 1:
            moved[k] = own.compound.later(near[0])
    return moved
