"""The tests behind the flags, and the verdicts."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations
from operator import attrgetter
from typing import Any

import numpy as np

from ..numerics.arrays import Array
from ..numerics.detector import LIBRARY_ERROR
from ..numerics.target_tests import ABSENT, PRESENT, UNDECIDED
from . import flags
from ._kernels.shapes import CENTRE
from .identify import SAME_SPECTRUM, unit_spectra
from .measurement import DETECTED, Reading
from .rivals import RIVAL, alike, anchored, stand_ins, strayed
from .signals import Signals

_AMBIGUOUS = (0.5, 0.25)  # of the area of an unknown and of a known compound: more is flagged
_FILTERED = 0.3  # the weight of the matched filter from which a compound lies in an extract
_RISKY = 0.1  # of its area: errors there have long tails, so with a wider range 10 % is possible
_NOISIER = 2  # times the noise of the quietest run, that the detector may have in another
_FOREIGN = np.radians(1.5)  # a spectrum that is further off than this, and than chance, is not pure
_LIKEST = np.radians(10)  # the range allows for an impurity with a spectrum this near
_UNRESOLVED = 4  # the evidence of a further compound, from which a peak may be mostly that
_WIDER = 0.06  # than in its standards: a peak that is, probably holds an isomer
_BEYOND = 1.5  # times its highest standard, up to which a peak is expected to keep its width
_BENT = 2.5  # times the share by which a bent response widens a peak: the area that it loses
_ODD = 2.0  # times the area between a peak and its fitted shape: the most that its area is off
_LATE = 1.0  # widths from where the rest of its run puts it, from which a peak is out of place
_LONE = (1, 3)  # the same for a shift that no other peak shares: on one channel, and with spectra
_CLOSE = 2.0  # widths within which two humps may be one split peak
_LOST = 0.005  # of a peak: more of it beyond the run is flagged
_HOLE = 3  # a step in time of more scans than this is a hole
_DIP = 0.15  # of a peak's height: a baseline that falls so far beside it has a negative peak
_USEFUL = 0.3  # of a compound's least known area: a higher upper limit does not show it absent
_TOGETHER, _MATTERS = 0.1, 0.05  # widths apart, and share of its area, of an unknown under a peak
_STRAY = 3  # times what runs without a compound show of it: less may be of the same origin
_TRADED = 0.2  # of two overlapping peaks of nearly one spectrum: what may belong to either


@dataclass
class Judgement:
    """Ranges, verdicts and remarks on `(run, compound)`."""

    area: Array
    low: Array
    high: Array
    found: Array
    unsure: Array
    flags: list[list[list[str]]]

    def flag(self, where: Any, k: int, remark: str, unsure: bool = False) -> None:
        """Add `remark` to compound `k` in the runs `where`; `unsure` leaves them undecided."""
        for row in np.flatnonzero(where):
            self.flags[row][k].append(remark)
        self.unsure[:, k] |= where & unsure

    def widen(self, where: Any, k: int, down: Array | float, up: Array | float) -> None:
        """Let the range reach at least so far below and above the area."""
        area = self.area[:, k]
        self.low[where, k] = np.minimum(self.low[:, k], np.maximum(area - down, 0))[where]
        self.high[where, k] = np.maximum(self.high[:, k], area + up)[where]

    @property
    def verdict(self) -> Array:
        """Present, absent or undecided."""
        return np.where(self.unsure, UNDECIDED, np.where(self.found, PRESENT, ABSENT))


def judge(readings: list[Reading], signals: Signals, absent: Array | None = None) -> Judgement:
    """Put every reading to the tests. The first compounds may be stated `absent` from some runs."""

    def table(name: str) -> Array:
        return np.reshape(list(map(attrgetter(name), readings)), (-1, len(signals))).T

    found = table("found").astype(bool)
    remarks: list[list[list[str]]] = [[[] for _ in readings] for _ in range(len(signals))]
    result = Judgement(
        table("area"), table("low"), table("high"), found, np.zeros_like(found), remarks
    )
    spectra = unit_spectra(signals, [each.compound for each in readings])
    (same, akin), gaps = alike(readings, signals), strayed(readings)
    times = table("figures.retention_time")
    trace = signals.background["baseline"].transpose("sample", "time").values
    for k, reading in enumerate(readings):
        if np.isnan(reading.compound.time):
            _unseen_target(result, k, readings, signals)
            continue
        _peak(result, k, reading)
        _surroundings(result, k, reading, signals, trace)
        if reading.compound.known:
            _retention(result, k, readings, gaps[k], spectra.shape[1] > 1)
            _identity(result, k, readings, same[k], akin[k], spectra.shape[1] > 1)
            _absence(result, k, reading)
            _coelution(result, k, readings)
            if absent is not None and absent[:, k].any():
                _strays(result, k, reading, absent)
    _twins(result, readings, spectra, times)
    result.area[~found & ~result.unsure], result.low[~found] = 0, 0
    return result


def _noise_range(reading: Reading) -> Array:
    """The range that the detector's noise excuses. What only some runs have is unresolved peaks."""
    return np.asarray(3 * DETECTED * np.minimum(reading.noise, _NOISIER * reading.noise.min()))


def _peak(result: Judgement, k: int, reading: Reading) -> None:
    """What a peak shows by itself."""
    area, found, compound = reading.area, reading.found, reading.compound
    if compound.origin != "standards":
        # No standard vouches for its shape, so an odd part may be a neighbour or baseline.
        result.widen(found & ~reading.saturated, k, _ODD * reading.odd, _ODD * reading.odd)
    result.flag(found & reading.saturated, k, flags.SATURATED)
    result.widen(found & reading.saturated, k, 0.05 * area, 0.15 * area)
    extract, width = reading.trust > _FILTERED, (result.high - result.low)[:, k]
    widest = np.where(extract, _RISKY, _AMBIGUOUS[compound.known]) * area
    overlapped = found & (width > np.maximum(widest, _noise_range(reading)))
    result.flag(overlapped & ~extract, k, flags.AMBIGUOUS)
    result.flag(overlapped & extract, k, flags.IN_EXTRACT)
    excess = np.sqrt(np.maximum(reading.foreign**2 - (2 * reading.foreign_error) ** 2, 0))
    impure = (
        found
        & (excess > _FOREIGN * (1 if compound.origin == "standards" else 2))
        & ~reading.saturated
    )
    result.flag(impure, k, flags.IMPURE)
    # The matched filter has already allowed for other spectra under the peak.
    exposed = area * excess * (1 - reading.trust)
    result.widen(impure, k, exposed / np.sin(_LIKEST), exposed)
    result.unsure[:, k] |= impure & (excess > np.sin(_LIKEST) / 2)
    if not compound.known:
        mixed = found & ~reading.saturated & (reading.unexplained > _UNRESOLVED)
        result.flag(mixed & ~impure, k, flags.IMPURE)
        result.widen(mixed, k, area * 2 / 3, 0)
    if compound.origin == "standards":
        broadening = reading.figures.width / compound.measured_width(area)
        within = area < _BEYOND * compound.loads[-1]
        wider = found & within & ~reading.saturated
        wider &= broadening > 1 + _WIDER + 3 * reading.noise / (area + 1e-300)
        result.flag(wider, k, flags.WIDER)
        result.widen(wider, k, area * np.minimum(5 * (broadening - 1), 0.6), 0)
        # Above its standards a peak may widen by its load, or because the response bends.
        result.widen(found & ~within, k, 0, _BENT * area * np.clip(broadening - 1, 0, 0.5))


def _surroundings(
    result: Judgement, k: int, reading: Reading, signals: Signals, baseline: Array
) -> None:
    """What the ends of the run, holes in it and dips of its baseline do to a peak."""
    area, found, time, width = reading.area, reading.found, signals.time, reading.compound.width
    ends, cut = time.even[[0, -1]], signals.background["cut"].transpose("sample", ...).values
    inside = np.array([reading.due - ends[0], ends[1] - reading.due]).T / width
    outside = ~found & ((inside < 0.5) | (cut & (inside < 3))).any(axis=1)
    result.flag(outside, k, flags.OUTSIDE, unsure=True)
    result.high[outside, k] = np.inf
    short = found & (reading.lost > _LOST) | found & (inside < [1.2, 1.6]).any(axis=1)
    result.flag(short, k, flags.CUT)
    result.widen(short, k, 0, area * np.where((inside < 1).any(axis=1), 2, 0.5))
    given = np.sort(time.given)
    for hole in np.flatnonzero(np.diff(given) > max(_HOLE * time.step, width / 2)):
        across = (given[hole] < reading.due + width) & (given[hole + 1] > reading.due - width)
        result.flag(across, k, flags.MISSING_SCANS, unsure=True)
        result.widen(across, k, area / 2, 3 * area + reading.compound.loads[-1] * ~found)
    order, rows = np.argsort(time.given), np.arange(len(area))[:, None]
    places = reading.due[:, None] + width * np.linspace(-4, 4, 17)
    around = baseline[rows, order[np.searchsorted(given, places).clip(0, len(given) - 1)]]
    sag = (np.linspace(around[:, 0], around[:, -1], 17).T - around).max(axis=1)
    mean = np.abs(reading.compound.spectrum).mean()
    dip = (
        found
        & (reading.trust < _FILTERED)  # the matched filter needs no baseline
        & (sag > _DIP * reading.figures.height * mean)
        & (around.min(axis=1) < around[:, [0, -1]].min(axis=1) - sag / 2)
    )
    result.flag(dip, k, flags.BESIDE_DIP)
    result.widen(dip, k, 2 * sag * width / mean, 0)


def _retention(
    result: Judgement, k: int, readings: list[Reading], gap: Array, spectral: bool
) -> None:
    """Whether a known compound is out of place. `gap` is its shift against the other ones."""
    own = readings[k]
    compound, time, anchors = own.compound, own.figures.retention_time, anchored(own, readings)
    width = own.figures.width.clip(compound.width)
    alone = np.where(anchors, gap, np.abs(time - compound.shape_at(own.area)[:, CENTRE]))
    late = (np.abs(time - own.due) > _LATE * width) | (alone > _LONE[spectral] * width)
    late &= own.found & (compound.origin != "spectrum")
    result.flag(late, k, f"{flags.SHIFTED} {compound.time:.3f}")
    # If the others show that it is no drift, one channel may be showing another compound.
    result.widen(late & anchors & (not spectral), k, own.area, 0)


def _identity(
    result: Judgement, k: int, readings: list[Reading], same: Array, akin: Array, spectral: bool
) -> None:
    """Whether an unknown with the `same` or an `akin` spectrum may be a known compound."""
    own, others = readings[k], [readings[j] for j in np.flatnonzero(same)]
    compound, found, figures = own.compound, own.found, own.figures
    width, anchors = figures.width.clip(compound.width), anchored(own, readings)
    placed = compound.origin != "spectrum"

    def rival(other: Reading, rows: Array, unsure: bool) -> None:
        for row in np.flatnonzero(rows):
            remark = f"{flags.RIVAL} {other.figures.retention_time[row]:.3f} has its spectrum too"
            result.flag(np.arange(len(found)) == row, k, remark, unsure)

    for other in others:
        beside = found & other.found & (other.area > RIVAL * own.area)
        if placed:  # then only the other half of a split peak is a rival
            beside &= np.abs(other.figures.retention_time - own.due) < _CLOSE * width
            beside &= (other.figures.start < figures.end) & (other.figures.end > figures.start)
            result.widen(beside, k, 0, other.high)
        rival(other, beside, not placed)
    others = [readings[j] for j in np.flatnonzero(akin & placed)]
    for other, rows in stand_ins(own, others, anchors, spectral):
        rival(other, rows, True)
        result.widen(rows, k, 0, other.high)


def _coelution(result: Judgement, k: int, readings: list[Reading]) -> None:
    """An unknown with the very retention of a known compound may hold any share of its spectrum."""
    own = readings[k]
    for other in readings:
        if (
            not other.compound.known
            and abs(other.compound.time - own.compound.time) < _TOGETHER * own.compound.width
        ):
            under = own.found & other.found & (other.area > _MATTERS * own.area)
            result.flag(
                under & [flags.IMPURE not in run[k] for run in result.flags], k, flags.IMPURE
            )
            result.unsure[:, k] |= under
            result.widen(under, k, other.area / np.sin(_LIKEST), other.area)


def _strays(result: Judgement, k: int, reading: Reading, absent: Array) -> None:
    """What is found of a compound where it is stated `absent` may be in the other runs too."""
    area, sought = reading.area * reading.found, reading.found & ~absent[:, k]
    result.flag(sought & (area < _STRAY * area[absent[:, k]].max()), k, flags.IN_EMPTY_RUNS)
    # A blank's peak is not subtracted, since it may be carry-over. It may also be an interferent.
    blank = absent[:, absent.any(axis=0)].all(axis=1)
    result.widen(sought, k, area - reading.low + area[blank].max(initial=0), 0)


def _absence(result: Judgement, k: int, reading: Reading) -> None:
    """A compound is absent only if its upper limit is low enough to be of use."""
    compound, found = reading.compound, reading.found
    least = compound.loads[0] if compound.origin == "standards" else reading.area.max()
    useless = reading.high > np.maximum(_USEFUL * least, _noise_range(reading))
    result.flag(~found & useless & ~result.unsure[:, k], k, flags.HIDDEN, unsure=True)


def _unseen_target(result: Judgement, k: int, readings: list[Reading], signals: Signals) -> None:
    """A target that was found nowhere could lie under any peak whose spectrum has room for it."""
    others = [each for each in readings if each.found.any()]
    spectrum = readings[k].compound.spectrum
    strong = np.abs(spectrum) > 0.5
    for other in others:
        room = np.clip(np.min(other.compound.spectrum[strong] / spectrum[strong]), 0, 1)
        room = min(room, 2 * LIBRARY_ERROR) if other.compound.known else room
        result.high[:, k] = np.maximum(result.high[:, k], room * other.area)
    cut = signals.background["cut"].transpose("sample", ...).values.any(axis=1)
    result.flag(cut, k, flags.OUTSIDE, unsure=True)
    result.high[cut, k] = np.inf


def _twins(result: Judgement, readings: list[Reading], spectra: Array, times: Array) -> None:
    """Targets with one spectrum and no standard cannot be told from each other, or only roughly."""
    loose = [
        k for k, each in enumerate(readings) if each.compound.origin in ("spectrum", "stated time")
    ]
    for one, other in permutations(loose, 2):
        cosine, pair = spectra[one] @ spectra[other], [readings[k].compound for k in (one, other)]
        if cosine < np.cos(SAME_SPECTRUM):
            continue
        unplaced = any(compound.origin == "spectrum" for compound in pair)
        either, both = (
            result.found[:, [one, other]].any(axis=1),
            result.area[:, [one, other]].sum(axis=1),
        )
        if unplaced and cosine > np.cos(LIBRARY_ERROR):
            result.flag(either, one, f"{flags.TWIN} {pair[1].name}", unsure=True)
            result.widen(either, one, both, both)
            continue
        close = np.abs(times[:, one] - times[:, other]) < 2 * _CLOSE * np.fmax(
            pair[0].width, pair[1].width
        )
        close = either & (close | (unplaced & ~result.found[:, [one, other]].all(axis=1)))
        result.flag(close, one, f"{flags.NEAR_TWIN} {pair[1].name}")
        result.widen(close, one, _TRADED * both, _TRADED * both)
        result.unsure[:, one] |= close & (result.low[:, one] == 0)
