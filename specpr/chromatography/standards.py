"""Learn each compound's spectrum, retention and peak shapes from its standards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy

from ..core import DataError, LabelError, listing
from ..numerics.arrays import Array, unit_rows
from ..numerics.detector import LIBRARY_ERROR
from ._kernels.shapes import (
    CENTRE,
    LEAN,
    LOG_WIDTH,
    MEASURED_WIDTH,
    N_PARAMETERS,
    OFFSETS,
    peaks_of,
)
from .amounts import Amounts
from .compounds import Compound
from .drift import run_drifts, search_range
from .measurement import Reading, measure_all
from .signals import Signals
from .tracking import track

# The costs of a peak in the part of a compound. A peak half as large as another costs 0.5 more.
_SIZE = 0.5 / np.log(2)
_MISSING = 4  # for being absent from all of its standards
_ELSEWHERE = 6  # for being in all other standards too
_IN_BLANKS = 2  # for being in the blanks; less, since a blank may be spiked or contaminated
_SCATTER = 12  # for each unit of log response by which it fails to follow the amounts
_MARGIN = 0.5  # how much worse the next best choice must be
_COMPARABLE = 0.1  # of a peak's area: a larger one is no mere impurity, and may be the compound
_IMPURITY = 0.3  # the same where that peak is retained and follows the amounts, as no solvent does
_FAINT = 4  # the clearance under which a peak is too faint to be a standard's compound
_RETAINED = 2  # times the time of the void: a method keeps its compounds at least this long
_SHORTLIST = 3  # peaks that cost this much more than the chosen ones are not fitted
_TRACE = 0.03  # of the largest peak near a stated time: a smaller one does not win by being nearer
_CLEAN = 0.03  # of its area: a peak that may be this much larger no longer shows its exact shape
_IMPURE = 0.02  # less foreign signal under a standard is better left in than guessed at
_REACH = 2.5  # widths that a peak may move by its load; these standards all hold the same compounds
_LEANING = (0.15, 0.3)  # from the lean of an ordinary peak to that of an overloaded one
_LEVELS = 1.3  # standards whose areas differ by less than this factor are one level


@dataclass(frozen=True)
class _Candidates:
    """Peaks that some standards show, with their `areas` on `(standard, peak)`."""

    peaks: list[Compound]
    areas: Array

    @property
    def log_sizes(self) -> Array:
        return np.asarray(
            np.nanmedian(np.log(np.where(self.areas > 0, self.areas, np.nan)), axis=0)
        )

    def share_of(self, runs: Signals, least: Array) -> Array:
        """The share of the `runs` that have each peak too, at over a third of the area `least`."""
        bands = runs.on_bands(np.array([peak.spectrum for peak in self.peaks]))
        times, widths = np.array([[peak.time, peak.width] for peak in self.peaks]).T
        least = least * np.linalg.norm(bands, axis=1)
        share = np.zeros(len(self.peaks))
        for run in runs.sightings:
            same = np.abs(run.time[:, None] - times) < widths / 2
            same &= run.spectrum @ unit_rows(bands).T > np.cos(4 * run.blur.clip(max=0.3))[:, None]
            share += (same & ((run.height * run.width)[:, None] > least / 3)).any(axis=0)
        return share / max(len(runs), 1)

    def listed(self) -> str:
        if not self.peaks:
            return ""
        largest = np.argsort(-self.areas.max(axis=0))[:12]
        rows = sorted((self.peaks[n].time, self.areas[:, n].max()) for n in largest)
        return "; the peaks found are at " + ", ".join(f"{t:.3f} (area {a:.3g})" for t, a in rows)


@dataclass(frozen=True)
class _Group:
    """Compounds that are in the very same standards, and so have to be told apart together."""

    names: list[str]
    amounts: Array
    others: Signals
    blanks: Signals
    targets: Mapping[str, Compound]
    times: Mapping[str, float]

    @property
    def one_level(self) -> Array:
        """The compounds whose amount is much the same in all these standards."""
        return np.asarray(np.ptp(np.log(self.amounts), axis=0) < np.log(_LEVELS))

    def costs(self, found: _Candidates) -> Array:
        """`(compound, peak)`: how badly each peak plays the part of each compound."""
        areas, seen = found.areas, found.areas > 0
        if len(found.peaks) < len(self.names):
            raise DataError(
                f"The standards of {listing(self.names)} show {len(found.peaks)} peaks"
                f"{found.listed()}. Check the sample sheet, and that the runs cover their "
                "retention times."
            )
        logs = np.log(np.where(seen, areas, np.nan))
        response = logs - np.log(self.amounts.T[:, :, None])
        scatter = np.minimum(np.abs(response - np.nanmedian(response, axis=1, keepdims=True)), 0.7)
        # A peak of one size in standards of several levels is the solvent, however large it is.
        spread = np.ptp(np.log(self.amounts), axis=0)[:, None]
        constant = (seen.sum(axis=0) > 1) & (
            np.nanmax(logs, axis=0) - np.nanmin(logs, axis=0) < spread / 4 - 0.05
        )
        costs = (
            _SCATTER / 2 * np.nanmean(scatter, axis=1)
            + _SCATTER * constant
            - _SIZE * found.log_sizes
        )
        elsewhere = found.share_of(self.others, np.where(seen, areas, np.inf).min(axis=0))
        costs += _MISSING * (1 - seen.mean(axis=0)) + _ELSEWHERE * elsewhere
        costs += _IN_BLANKS * self._in_blanks(found)
        bands = unit_rows(self.others.on_bands(np.array([peak.spectrum for peak in found.peaks])))
        for row, name in enumerate(self.names):
            if name in self.targets:
                wanted = unit_rows(self.others.on_bands(self.targets[name].spectrum))[0]
                angles = np.arccos(np.clip(bands @ wanted, -1, 1))
                costs[row] += 2 * np.log1p((angles / (2 * LIBRARY_ERROR)) ** 2)
            if name in self.times:
                costs[row] = costs[row] / 4 + _lateness(found, name, self.times[name])
        return np.asarray(costs)

    def _in_blanks(self, found: _Candidates) -> Array:
        """`(compound, peak)`: the share of the blanks that have the peak too.

        Several levels tell the solvent from the compound better, and no carry-over misleads them.
        """
        return np.outer(self.one_level, found.share_of(self.blanks, found.areas.max(axis=0)))

    def assigned(self, found: _Candidates) -> tuple[Array, Array]:
        """Each compound's best peak, and the `costs` less what size adds where it is no reason.

        Size tells a compound from its impurities, but not from a solvent or a counter-ion.
        """
        costs = self.costs(found)
        rows, chosen = scipy.optimize.linear_sum_assignment(costs)
        smaller = found.log_sizes[chosen, None] - found.log_sizes
        # The first peak may be at the void. That is no proof, but it makes a large peak suspect.
        times = np.array([peak.time for peak in found.peaks])
        void = times <= _RETAINED * times.min()
        behind = void[chosen, None] & (times > _RETAINED * times[chosen, None])
        rival = smaller < -np.log(
            np.where(behind | self.one_level[:, None], _COMPARABLE, _IMPURITY)
        )
        # Only blanks or several levels clear it of being the solvent, which may have any size.
        rival |= behind & (self.one_level & (not len(self.blanks)))[:, None]
        rival |= self._in_blanks(found)[rows, chosen, None] > 0.5
        rival &= ~void | (times[chosen].min() < _RETAINED * times)
        rival[:, chosen] = False
        rival[[name in self.times for name in self.names]] = False
        return chosen, costs - _SIZE * rival * smaller.clip(0)

    def choice(self, found: _Candidates) -> Array:
        """Each compound's peak, refused where another choice would do nearly as well."""
        (columns, costs), assign = self.assigned(found), scipy.optimize.linear_sum_assignment
        rows, unsure = np.arange(len(columns)), []
        for row, column in zip(rows, columns, strict=True):
            barred = costs.copy()
            barred[row, column] = 1e6
            if barred[assign(barred)].sum() < costs[rows, columns].sum() + _MARGIN:
                unsure.append(self.names[row])
        if unsure:
            raise LabelError(
                f"The standards do not tell which peak is {listing(unsure)}{found.listed()}. "
                "Give retention_times={name: minutes}, or targets."
            )
        return np.asarray(columns)


def _lateness(found: _Candidates, name: str, stated: float) -> Array:
    times, widths = np.array([[peak.time, peak.width] for peak in found.peaks]).T
    distance = np.abs(times - stated)
    near = distance < search_range(widths, times) / 2
    if not near.any():
        raise DataError(f"The standards of {name!r} have no peak near {stated:g}{found.listed()}.")
    size = found.areas.max(axis=0)
    lateness = distance / np.median(widths[near])
    return np.asarray(3 * lateness + 100 * ~near + 10 * (size < _TRACE * size[near].max()))


def _readings(own: Signals, group: _Group) -> list[Reading]:
    """The peaks of the group's standards. Only those that might be its compounds are fitted."""
    tracks, shortlist = track(own, [], reach=_REACH), None
    if len(tracks.compounds) > len(group.names):
        lengths = np.linalg.norm(
            own.on_bands(np.array([c.spectrum for c in tracks.compounds])), axis=1
        )
        areas = np.nan_to_num(tracks.seen("height") * tracks.seen("width")) / lengths
        chosen, costs = group.assigned(_Candidates(tracks.compounds, areas))
        listed = (costs < costs[np.arange(len(chosen)), chosen, None] + _SHORTLIST).any(axis=0)
        listed &= np.fmax.reduce(tracks.seen("clearance")) > _FAINT
        shortlist = np.union1d(np.flatnonzero(listed), chosen)
    return [
        reading
        for _, reading in measure_all(own, tracks, shortlist, _IMPURE)
        if reading.found.any()
    ]


def _departures(reading: Reading, signals: Signals) -> Array:
    """How each run's measured peak differs from its fitted shape, for an area and a width of 1."""
    scans, departures = np.arange(reading.profiles.shape[1]), np.zeros((len(signals), len(OFFSETS)))
    for row in np.flatnonzero(reading.found):
        times, shape, area = (
            signals.time.at(reading.first[row] + scans),
            reading.shapes[row],
            reading.area[row],
        )
        fitted, width = peaks_of(shape, times)[0], np.exp(shape[LOG_WIDTH])
        left = reading.profiles[row] / area * (fitted.sum() * signals.time.step) - fitted
        trust = 1 / (1 + ((reading.high[row] / area - 1) / _CLEAN) ** 2)
        departures[row, 1:-1] = (
            trust * width * np.interp(shape[CENTRE] + width * OFFSETS[1:-1], times, left, 0, 0)
        )
    return departures


def _by_load(shapes: Array, widths: Array) -> float:
    """The share of a peak's movement from level to level that is due to its load, not to drift.

    An overloaded peak widens as it moves, or at least leans the way that it goes.
    """
    centres = shapes[:, CENTRE]
    moved = np.abs(np.diff(centres)).sum() + 1e-300
    leaning = -np.median(shapes[:, LEAN]) * (centres[-1] - centres[0]) / moved
    widening = 2 * np.ptp(widths) / (np.ptp(centres) + 1e-300)
    return float(np.clip(widening, np.interp(leaning, _LEANING, [0, 1]), 1))


def _as_standard(name: str, reading: Reading, signals: Signals, drift: Array) -> Compound:
    """The compound with its shape at each level of its standards, which are `drift` late."""
    usable = reading.found & ~reading.saturated
    rows = np.flatnonzero(usable if usable.any() else reading.found)
    rows = rows[np.argsort(reading.area[rows])]
    steps = np.flatnonzero(reading.area[rows[1:]] > _LEVELS * reading.area[rows[:-1]]) + 1
    levels = np.split(rows, steps)
    aligned = reading.shapes - np.outer(drift, np.arange(N_PARAMETERS) == CENTRE)
    shapes = np.array([aligned[level].mean(axis=0) for level in levels])
    loads = np.array([reading.area[level].mean() for level in levels])
    usual = np.median(shapes, axis=0)
    widths = np.log(np.maximum(reading.figures.width, signals.time.step)) - usual[LOG_WIDTH]
    departures = np.column_stack([widths, _departures(reading, signals)])
    by_load = np.hstack([shapes - usual, [departures[level].mean(axis=0) for level in levels]])
    by_load[:, CENTRE] *= _by_load(shapes, np.exp(usual[LOG_WIDTH] + by_load[:, MEASURED_WIDTH]))
    return replace(
        reading.compound,
        name=name,
        origin="standards",
        shape=usual,
        settled=True,
        loads=loads,
        by_load=by_load,
    )


def learn_standards(
    signals: Signals, amounts: Amounts, targets: list[Compound], times: Mapping[str, float]
) -> list[Compound]:
    """The compounds that have standards, each as the peak that behaves as its amounts say."""
    held = (amounts.values > 0) & amounts.standard[:, None]
    learned: dict[int, tuple[Reading, Signals]] = {}
    centres = np.full(held.shape, np.nan)
    for pattern in np.unique(held[:, amounts.calibrated], axis=1).T:
        members = np.flatnonzero((held == pattern[:, None]).all(axis=0))
        group = _Group(
            [amounts.names[member] for member in members],
            amounts.values[np.ix_(pattern, members)],
            signals.of_runs(np.flatnonzero(amounts.standard & ~pattern)),
            signals.of_runs(
                np.flatnonzero(amounts.blank & ~amounts.values[:, members].any(axis=1))
            ),
            {target.name: target for target in targets},
            times,
        )
        own = signals.of_runs(np.flatnonzero(pattern))
        readings = _readings(own, group)
        areas = np.array([reading.area * reading.found for reading in readings]).reshape(
            -1, pattern.sum()
        )
        columns = group.choice(_Candidates([reading.compound for reading in readings], areas.T))
        for member, column in zip(members.tolist(), columns, strict=True):
            learned[member] = (peak := readings[column]), own
            centres[pattern, member] = np.where(peak.found, peak.shapes[:, CENTRE], np.nan)
    order = sorted(learned)
    compounds = [
        _as_standard(amounts.names[k], *learned[k], drift[held[:, k]])
        for k, drift in zip(order, run_drifts(centres[:, order]).T, strict=True)
    ]
    _require_distinct(compounds)
    return compounds


def _require_distinct(compounds: list[Compound]) -> None:
    for number, one in enumerate(compounds):
        for other in compounds[:number]:
            cosine = np.prod(unit_rows(np.array([one.spectrum, other.spectrum])), axis=0).sum()
            if cosine > np.cos(np.radians(1)) and abs(one.time - other.time) < 0.2 * one.width:
                raise DataError(
                    f"{other.name!r} and {one.name!r} have the same spectrum and retention time "
                    f"({one.time:.3f}), so they cannot be told apart. Check the sheet."
                )
