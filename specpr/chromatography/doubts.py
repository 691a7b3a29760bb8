"""Flags that need more than one peak to see: on a compound's identity, and on a run as a whole."""

from itertools import permutations

import numpy as np

from ..core.runs import TimeAxis
from ..numerics.fingerprints import LIBRARY_ERROR, MATCH
from ..numerics.target_tests import ABSENT, UNDECIDED
from .compounds import Roster, band_spectra, dead_scans, search_range
from .detection import ResolvedRun
from .measurement import Measured
from .tracking import NO_PEAK, Tracks

_HOLE = 3  # a step in time of more scans than this is a hole
_TAIL = 4  # widths over which a peak's tail reaches under its neighbour
_TRADED = 0.2  # of two overlapping peaks of nearly one spectrum: what may belong to either
_RIVAL = 1.2  # a second peak that fits a spectrum within this many tolerances has as good a claim


def doubt_retention(
    tracks: Tracks, resolved: list[ResolvedRun], measured: list[Measured], time: TimeAxis
) -> None:
    """Flag known compounds whose identity rests on a retention time that does not quite fit."""
    named = np.flatnonzero([bool(compound.name) for compound in tracks.compounds])
    bands = band_spectra(tracks.compounds, resolved[0].peaks.spectrum.shape[1])[named]
    for sample, (run, each) in enumerate(zip(resolved, measured, strict=True)):
        taken = np.isin(np.arange(len(run.peaks.area)), tracks.peak[sample, named])
        spare = run.peaks.credible & ~taken & (run.peaks.clearance > 5)
        mismatches = np.where(spare[:, None], run.fingerprints.compare(bands)[0], np.inf)
        for number, mismatch in zip(named.tolist(), mismatches.T, strict=True):
            compound, due = tracks.compounds[number], tracks.due[sample, number]
            if each.verdict[number] != ABSENT:
                if tracks.lone_shift[sample] or abs(each.apex[number] - due) > 1.5 * compound.width:
                    each.flags[number].append(
                        f"retention shifted from {time.at(compound.centre):.3f}"
                    )
                rivals = (mismatch < _RIVAL) & (run.peaks.area > 0.1 * each.area[number])
                rivals &= not compound.timed
            else:
                # With no other known compound on time, retention may have moved by any amount.
                anchored = (tracks.peak[sample, named] != NO_PEAK).sum() > len(named) / 2
                reach = search_range(compound.width, due, dead_scans(time))
                elsewhere = tracks.peak[:, number] != NO_PEAK
                rivals = (mismatch < MATCH) & ((np.abs(run.peaks.centre - due) < reach) | ~anchored)
                # A peak that occurs beside this compound in another run is not this compound.
                for row in np.flatnonzero(rivals):
                    rivals[row] = not (
                        tracks.peak[elsewhere][:, tracks.peak[sample] == row] != NO_PEAK
                    ).any()
            if rivals.any():
                at = time.at(run.peaks.centre[rivals][0])
                each.doubt(number, f"a peak at {at:.3f} has its spectrum too")


def doubt_twins(roster: Roster, measured: list[Measured]) -> None:
    """Targets with one spectrum and no standard cannot be told from each other, or only roughly."""
    loose = np.flatnonzero(roster.named & np.isnan([c.standard_width for c in roster.compounds]))
    for one, other in permutations(loose.tolist(), 2):
        cosine, name = roster.units[one] @ roster.units[other], roster.compounds[other].name
        if cosine < np.cos(MATCH * LIBRARY_ERROR):
            continue
        unplaced = not all(roster.compounds[n].timed for n in (one, other))
        for each in (each for each in measured if each.area[one] or each.area[other]):
            gap = abs(each.apex[one] - each.apex[other]) / np.fmax(*roster.widths[[one, other]])
            if unplaced and cosine > np.cos(LIBRARY_ERROR):
                each.low[one], each.high[one] = 0, max(each.high[one], each.high[other])
                each.doubt(one, f"has the spectrum of {name}")
            elif gap < _TAIL or (unplaced and not each.area[one]):
                area, traded = each.area[one], _TRADED * (each.area[one] + each.area[other])
                each.low[one] = max(min(each.low[one], area - traded), 0)
                each.high[one] = max(each.high[one], area + traded)
                each.flags[one].append(f"has nearly the spectrum of {name}")
                each.verdict[one] = each.verdict[one] if each.low[one] else UNDECIDED


def doubt_gaps(measured: list[Measured], time: TimeAxis) -> None:
    """Flag the peaks that lie across a hole in the time axis, which was bridged by a line."""
    given = np.sort(time.scans(time.given))
    holes = np.flatnonzero(np.diff(given) > _HOLE)
    for each in measured if holes.size else ():
        for compound, cluster, profile in each.pieces:
            width = each.area[compound] / profile.max()
            inside = cluster.times[profile > 0.1 * profile.max()]
            across = (given[holes] < inside[-1]) & (given[holes + 1] > inside[0])
            if (np.diff(given)[holes[across]] > width / 2).any():
                each.high[compound] = max(each.high[compound], 4 * each.area[compound])
                each.doubt(compound, "scans are missing under the peak")


def run_flags(run: ResolvedRun, time: TimeAxis) -> str:
    """What was set aside in a run, and where."""
    peaks, last = run.peaks, len(run.trace) - 1
    spoiled = [c for c in run.faint if c.height > 5 * c.clear_height]
    aside = ~peaks.credible & (peaks.clearance > 5)
    at = np.append(peaks.centre[aside], [c.times[c.values.sum(axis=1).argmax()] for c in spoiled])
    cut = np.minimum(at, last - at) < run.width
    # Before the first peak it is the injection, which every run has.
    later = at > peaks.centre[peaks.credible].min(initial=last)
    found = {
        "spike bridged": np.array([spike.start for spike in run.spikes]),
        "peak cut by the end of the run": np.clip(at[cut], 0, last),
        "disturbance left out": at[~cut & later],
    }
    places = {
        what: list(dict.fromkeys(f"{t:.2f}" for t in np.sort(time.at(scans))))
        for what, scans in found.items()
    }
    return "; ".join(
        f"{what} at {', '.join(at[:5])}{', ...' * (len(at) > 5)}"
        for what, at in places.items()
        if at
    )
