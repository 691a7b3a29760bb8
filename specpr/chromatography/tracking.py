"""Follow compounds from run to run, by spectrum and retention together."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

from ..numerics.arrays import Array, row_norms
from ..numerics.fingerprints import DOUBTFUL_ANGLE, LIBRARY_ERROR, MATCH
from .compounds import Compound, Roster, band_spectra, retention_tolerance, search_range
from .detection import ResolvedRun

NO_PEAK = -1
_TIME_LIMIT = 3.5  # tolerances of retention, once the run's own shift is taken out
_SAME_UNKNOWN = np.radians(12)  # unknowns are often weak, so their spectra scatter more
_BEYOND_DOUBT = 10  # times the reporting threshold
_FOLLOW = 0.3  # how fast a compound's expected retention follows its own drift


def at_peaks(values: Array, rows: Array, missing: float) -> Array:
    """The `values` of a run's peaks at `rows`, with `missing` where a row is `NO_PEAK`."""
    picked: Array = np.append(values, missing)[rows]
    return picked


@dataclass
class Tracks:
    """`peak[run][compound]` is the row in that run's peaks, and `due` where it was expected.

    `lone_shift` marks the runs in which a single peak set a large shift of retention.
    """

    compounds: list[Compound]
    peak: Array
    due: Array
    lone_shift: Array


def _cheapest_pairs(cost: Array, allowed: Array) -> tuple[Array, Array]:
    """The rows and columns of as many `allowed` pairs as there can be, at the least cost."""
    rows, columns = scipy.optimize.linear_sum_assignment(np.where(allowed, cost - 1e3, 0))
    chosen = allowed[rows, columns]
    return rows[chosen], columns[chosen]


class _Follower:
    """One pass through the runs in order, which carries the drift along."""

    def __init__(self, compounds: list[Compound], dead: float, n_wavelengths: int) -> None:
        self.compounds, self.dead, self.n_wavelengths = list(compounds), dead, n_wavelengths
        self.bands = band_spectra(compounds, n_wavelengths)
        self.centres = np.array([compound.centre for compound in compounds])
        self.shift = np.zeros(2)  # a constant part, and one in proportion to retention

    def assign(self, run: ResolvedRun, rarity: Array) -> tuple[Array, Array, bool]:
        """Each compound's peak, where it was due, and whether one peak alone set a large shift."""
        peaks, found = run.peaks, np.full(len(self.compounds), NO_PEAK)
        ages = self.centres + self.dead
        if not (len(found) and len(peaks.area)):
            return found, self.centres + self.shift[0] + self.shift[1] * ages, False
        mismatch, angle = run.fingerprints.compare(self.bands)
        named = np.array([bool(compound.name) for compound in self.compounds])
        widths = np.array([compound.width for compound in self.compounds])
        ambiguity = np.array([compound.ambiguity for compound in self.compounds])
        mismatch = np.minimum(
            mismatch, MATCH * angle / np.clip(2 * ambiguity, 1e-9, DOUBTFUL_ANGLE)
        )
        offset = peaks.centre[:, None] - self.centres
        tolerance = retention_tolerance(widths, self.centres, self.dead)
        lone = self._find_shift(run, mismatch < MATCH, offset, tolerance, widths, named)
        moved = self.shift[0] + self.shift[1] * ages
        late = np.abs(offset - moved) / np.hypot(tolerance, 0.15 * moved)
        widest = np.where(
            named, DOUBTFUL_ANGLE, _SAME_UNKNOWN + np.minimum(ambiguity, _SAME_UNKNOWN)
        )
        allowed = (late < _TIME_LIMIT) & ((mismatch < MATCH) | (angle < widest) & (late < 2))
        allowed &= named | peaks.credible[:, None] | (mismatch < MATCH) & (peaks.area > 0)[:, None]
        cost = late**2 / 2 + 2 * np.log1p(np.minimum(mismatch, 1e3) ** 2) + rarity - 8 * named
        # Of two peaks that both fit, the compound is the one that matters.
        cost -= np.log(np.maximum(peaks.clearance, 1e-3))[:, None]
        rows, columns = _cheapest_pairs(cost, allowed)
        found[columns] = rows
        due = self.centres + moved
        sure = mismatch[rows, columns] < MATCH
        self.centres[columns[sure]] += _FOLLOW * (peaks.centre[rows] - due[columns])[sure]
        return found, due, lone

    def _find_shift(
        self,
        run: ResolvedRun,
        alike: Array,
        offset: Array,
        tolerance: Array,
        widths: Array,
        named: Array,
    ) -> bool:
        """Take the shift that brings most peaks onto compounds with their spectra."""
        ages = self.centres + self.dead
        before = self.shift[0] + self.shift[1] * ages
        reach = search_range(widths, self.centres, self.dead)
        near = np.minimum(np.abs(offset), np.abs(offset - before)) < reach
        rows, columns = np.nonzero(alike & near & run.peaks.credible[:, None])
        if not rows.size:
            return False
        votes = np.log1p(run.peaks.clearance[rows]) / 4 * np.where(named[columns], 1.5, 1)
        moves, age = offset[rows, columns], np.maximum(ages[columns], 1)
        strongest = np.argsort(-votes)[:40]
        shifts = np.zeros((2, len(strongest), 2))
        shifts[0, :, 0], shifts[1, :, 1] = moves[strongest], (moves / age)[strongest]
        shifts[1, age[strongest] < np.nanmax(ages) / 4, 1] = 0  # an early peak tells no stretch
        shifts = np.vstack([*shifts, self.shift, np.zeros(2)])
        tried = shifts[:, :1] + shifts[:, 1:] * age
        agreement = (
            np.exp(-0.5 * ((moves - tried) / np.hypot(tolerance[columns], 0.1 * tried)) ** 2)
            * votes
        )
        # A peak votes once, however many compounds share its spectrum.
        support = np.maximum.reduceat(agreement, np.flatnonzero(np.diff(rows, prepend=-1)), axis=1)
        jump = np.minimum(np.abs(tried - before[columns]), np.abs(tried)) / widths[columns]
        distance = np.sum(jump * agreement, axis=1) / (agreement.sum(axis=1) + 1e-12)
        best = int(np.argmax(support.sum(axis=1) * (1 + distance**2) ** -0.25 - 0.05 * distance))
        part = int(shifts[best, 1] != 0)
        lever = age if part else np.ones(len(age))
        weights = agreement[best] * lever
        self.shift = shifts[best].copy()
        self.shift[part] += weights @ (moves - tried[best]) / (weights @ lever + 1e-12)
        return bool(
            distance[best] > 2 and np.count_nonzero(support[best] > 0.2 * support[best].max()) < 2
        )

    def learn(self, run: ResolvedRun, found: Array) -> Array:
        """Keep each unknown's best peak. Return the peaks left over, which start compounds."""
        peaks = run.peaks

        def unknown(row: int) -> Compound:
            theta = peaks.theta[row].copy()
            theta[0] -= self.shift[0] + self.shift[1] * (theta[0] + self.dead)
            return Compound("", peaks.spectrum[row], theta, peaks.ambiguity[row])

        for number in np.flatnonzero(found != NO_PEAK):
            compound, row = self.compounds[number], found[number]
            if (
                not compound.name
                and peaks.credible[row]
                and peaks.ambiguity[row] < compound.ambiguity
            ):
                self.compounds[number] = unknown(row)
        fresh = np.setdiff1d(np.flatnonzero(peaks.credible), found)
        self.compounds += map(unknown, fresh)
        self.centres = np.append(self.centres, [c.centre for c in self.compounds[len(found) :]])
        self.bands = band_spectra(self.compounds, self.n_wavelengths)
        return fresh


def _distinct(compounds: list[Compound], counts: Array, keep: int) -> list[int]:
    """The compounds that are not a better one over again. The first `keep` always are."""
    kept = list(range(keep))
    units = band_spectra(compounds, len(compounds[0].spectrum) if compounds else 1)
    units /= row_norms(units)[:, None]
    centres = np.array([compound.centre for compound in compounds])
    for number in sorted(range(keep, len(compounds)), key=lambda n: compounds[n].ambiguity):
        compound = compounds[number]
        alike = units[kept] @ units[number] > np.cos(
            2 * LIBRARY_ERROR + min(compound.ambiguity, 0.2)
        )
        if (
            counts[number]
            and not (alike & (np.abs(centres[kept] - compound.centre) < compound.width / 2)).any()
        ):
            kept.append(number)
    return sorted(kept)


def track(runs: list[ResolvedRun], known: list[Compound], dead: float) -> Tracks:
    """Match the peaks of `runs`, in run order, to the `known` compounds and to one another.

    The known ones stay listed even if they are never found.
    """
    n_wavelengths = runs[0].peaks.spectrum.shape[1]
    compounds, counts = known, np.zeros(len(known))
    # The second pass knows the best spectra, and starves the compounds that a poor one started.
    for again in range(1 if len(runs) == 1 else 2):
        if again:
            kept = _distinct(compounds, counts, len(known))
            compounds, counts = [compounds[n] for n in kept], counts[kept]
        follower, rows = _Follower(compounds, dead, n_wavelengths), []
        for run in runs:
            rarity = np.zeros(len(follower.compounds))
            rarity[: len(counts)] = -1.5 * np.log1p(counts)
            found, due, lone = follower.assign(run, rarity)
            fresh = follower.learn(run, found)
            rows.append((np.append(found, fresh), np.append(due, run.peaks.centre[fresh]), lone))
        compounds = follower.compounds
        peak = np.full((len(runs), len(compounds)), NO_PEAK)
        due = np.tile([compound.centre for compound in compounds], (len(runs), 1))
        for number, (found, times, _) in enumerate(rows):
            peak[number, : len(found)], due[number, : len(found)] = found, times
        counts = (peak != NO_PEAK).sum(axis=0)
    tracks = Tracks(compounds, peak, due, np.array([lone for _, _, lone in rows]))
    _join_strays(tracks, runs, dead)
    clearance = np.array(
        [
            at_peaks(run.peaks.clearance * run.peaks.credible, row, 0)
            for run, row in zip(runs, tracks.peak, strict=True)
        ]
    )
    # Over many runs, traces at the very threshold are mostly chance unless they recur.
    recurs = np.count_nonzero(clearance, axis=0) >= max(1, len(runs) / 8)
    seen = recurs | (clearance.max(axis=0) >= _BEYOND_DOUBT)
    listed = [n for n in range(len(compounds)) if n < len(known) or seen[n]]
    return replace(
        tracks, compounds=[compounds[n] for n in listed], peak=peak[:, listed], due=due[:, listed]
    )


def mismatches(
    tracks: Tracks, runs: list[ResolvedRun], number: int, spectra: Array
) -> tuple[Array, Array]:
    """The median mismatch and angle of the peaks of compound `number` with band `spectra`."""
    members = np.flatnonzero(tracks.peak[:, number] != NO_PEAK)
    if not members.size:
        return np.full(len(spectra), np.inf), np.full(len(spectra), np.pi / 2)
    members = members[
        np.argsort([-runs[m].peaks.clearance[tracks.peak[m, number]] for m in members])[:9]
    ]
    results = [runs[m].fingerprints.take(tracks.peak[m, number]).compare(spectra) for m in members]
    mismatch, angle = np.sort(np.array(results)[:, :, 0], axis=0)[(len(members) - 1) // 2]
    return mismatch, angle


def _join_strays(tracks: Tracks, runs: list[ResolvedRun], dead: float) -> None:
    """Join two compounds with one spectrum and nearly one retention that never occur together."""
    roster = Roster(tracks.compounds, dead, runs[0].peaks.spectrum.shape[1])
    found, centres, named = tracks.peak != NO_PEAK, roster.centres, roster.named
    for stray in np.argsort(found.sum(axis=0), kind="stable"):
        near = (np.abs(centres - centres[stray]) < roster.reach / 3) & (named | found.any(axis=0))
        near &= ~(found & found[:, [stray]]).any(axis=0)
        if named[stray] or not found[:, stray].any() or not near.any():
            continue
        mismatch = np.where(near, mismatches(tracks, runs, stray, roster.bands)[0], np.inf)
        if mismatch.min() < MATCH:
            home = int(
                np.argmin(np.where(mismatch < MATCH, np.abs(centres - centres[stray]), np.inf))
            )
            moved = found[:, stray].copy()
            tracks.peak[moved, home], tracks.peak[:, stray] = tracks.peak[moved, stray], NO_PEAK
            found[moved, home], found[:, stray] = True, False


def name_targets(
    tracks: Tracks, runs: list[ResolvedRun], targets: list[Compound]
) -> list[Compound]:
    """Give each target, known by its spectrum alone, the retention of the unknown that it fits."""
    free = [n for n, compound in enumerate(tracks.compounds) if not compound.name]
    if not (free and targets):
        return targets
    bands = band_spectra(targets, len(targets[0].spectrum))
    mismatch, angle = np.stack([mismatches(tracks, runs, n, bands) for n in free], axis=1)
    size = [
        sum(
            run.peaks.area[row]
            for run, row in zip(runs, tracks.peak[:, n], strict=True)
            if row != NO_PEAK
        )
        for n in free
    ]
    allowed = (mismatch < MATCH) | (angle < DOUBTFUL_ANGLE)
    cost = (
        4 * np.log(0.3 + np.minimum(mismatch, 1e3))
        + 8 * angle
        - 0.5 * np.log(np.maximum(size, 1e-100))[:, None]
    )
    located = list(targets)
    for row, column in zip(*_cheapest_pairs(cost, allowed), strict=True):
        theta = tracks.compounds[free[row]].theta
        located[column] = replace(targets[column], theta=theta, origin="spectrum")
    return located
