"""All that a set of resolved runs holds, compound by compound, as labelled variables."""

from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from ..core import Coords, axis, require_memory
from ..core.parallel import track as progress
from ..core.runs import Runs, TimeAxis
from ..numerics.arrays import Array
from ..numerics.clusters import Cluster
from ..numerics.fingerprints import LIBRARY_ERROR, MATCH
from ..numerics.target_tests import ABSENT, VERDICTS
from .compounds import Compound, Roster, band_spectra, search_range
from .detection import Detector, ResolvedRun
from .measurement import Measured, measure
from .tracking import NO_PEAK, Tracks, name_targets, track

_HOLE = 3  # scans

Variables = dict[str, tuple[Any, ...]]


def dead_scans(time: TimeAxis) -> float:
    """The scans between the injection and the start of the data."""
    return -float(time.scans(0.0))


def targets_of(runs: Runs, targets: Any) -> list[Compound]:
    """The library `targets`, which may be None, as compounds that have yet to be located."""
    if targets is None:
        return []
    library = runs.library(targets)
    spectra = library.values / np.abs(library.values).max(axis=1, keepdims=True)
    return [Compound(str(name), s) for name, s in zip(library.labels(), spectra, strict=True)]


def on_scans(cluster: Cluster, rows: Array) -> Array:
    """A profile on the rows of a cluster, for each of its scans."""
    if cluster.factor == 1:
        return rows
    return np.interp(np.arange(cluster.start, cluster.stop), cluster.times, rows)


@dataclass(frozen=True)
class Inventory:
    """The known `compounds` in the order given, then the unknowns in order of retention."""

    runs: Runs
    resolved: list[ResolvedRun]
    compounds: list[Compound]
    names: list[str]
    measured: list[Measured]

    @classmethod
    def of(
        cls,
        runs: Runs,
        resolved: list[ResolvedRun],
        known: list[Compound],
        names: list[str] | None = None,
    ) -> "Inventory":
        """Find the `known` compounds and all others. `names` are those of unknowns among them."""
        dead, n_wavelengths = dead_scans(runs.time), resolved[0].peaks.spectrum.shape[1]
        tracks = _locate(resolved, known, dead)
        roster, detector = Roster(tracks.compounds, dead, n_wavelengths), Detector.of(runs)
        work = progress(
            zip(resolved, tracks.peak, tracks.due, strict=True), len(resolved), "Measuring"
        )
        measured = [measure(roster, detector, *each) for each in work]
        _doubt_retention(tracks, resolved, measured, runs.time)
        _doubt_twins(roster, measured)
        _doubt_gaps(measured, runs.time)
        apex = np.array([each.apex for each in measured]).T
        times = [
            runs.time.at(np.median(a[~np.isnan(a)])) if (~np.isnan(a)).any() else np.nan
            for a in apex
        ]
        fresh = sorted(
            (n for n in range(len(known), len(times)) if not np.isnan(times[n])),
            key=times.__getitem__,
        )
        order = [*range(len(known)), *fresh]
        taken = names or [compound.name for compound in known]
        names = taken + _unknown_names(
            [times[n] for n in fresh], taken, runs.time.step * resolved[0].width
        )
        return cls(
            runs,
            resolved,
            [tracks.compounds[n] for n in order],
            names,
            [_in_order(m, order) for m in measured],
        )

    def column(self, name: str) -> Array:
        """One field of the measurements on `(sample, compound)`; areas as integrals over time."""
        values = np.array([getattr(each, name) for each in self.measured])
        return values * self.runs.time.step if name in ("area", "low", "high", "limit") else values

    @property
    def flags(self) -> list[list[list[str]]]:
        """The remarks on each sample and compound, to which more may be added."""
        return [each.flags for each in self.measured]

    def coords(self) -> Coords:
        """The labels along `compound`."""
        known = np.array([bool(compound.name) for compound in self.compounds], bool)
        labels = axis("compound", np.array(self.names, str))
        return labels | {"known": labels["compound"]._replace(values=known)}

    def variables(self) -> Variables:
        """What `resolve` and `analyze` have in common."""
        runs, both = self.runs, ("sample", "compound")
        area, height = {"units": runs.area_units}, {"units": runs.table.units}
        require_memory(
            4 * len(runs.table) * len(self.compounds) * len(runs.time.even), "The table of profiles"
        )
        profiles = np.zeros((len(runs.table), len(self.compounds), len(runs.time.even)), np.float32)
        for sample, each in enumerate(self.measured):
            for compound, cluster, rows in each.pieces:
                profiles[sample, compound, cluster.start : cluster.stop] = on_scans(
                    cluster, np.maximum(rows, 0)
                )
        shape = (len(self.compounds), *runs.table.variable_shape[1:])
        flags = np.array([["; ".join(flags) for flags in run] for run in self.flags], str)
        return {
            "retention_time": (both, runs.time.at(self.column("apex")), {"units": runs.time_units}),
            "area": (both, self.column("area"), area),
            "area_low": (both, self.column("low"), area),
            "area_high": (both, self.column("high"), area),
            "verdict": (both, VERDICTS[self.column("verdict")]),
            "flags": (both, flags),
            "spectra": (
                ("compound", *runs.spectral),
                np.reshape([c.spectrum for c in self.compounds], shape),
            ),
            "profiles": ((*both, "time"), runs.time.restored(profiles), height),
            "trace": (
                ("sample", "time"),
                runs.time.restored(np.array([run.trace for run in self.resolved])),
                height | {"long_name": "mean over wavelengths, without baseline"},
            ),
            "unexplained": ("sample", 100 * self.column("unexplained"), {"units": "%"}),
            "run_flags": (
                "sample",
                np.array([run_flags(run, runs.time) for run in self.resolved], str),
            ),
        }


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


def _locate(resolved: list[ResolvedRun], known: list[Compound], dead: float) -> Tracks:
    """Tracks that start with `known`, those with no retention yet being found by spectrum."""
    placed = [compound for compound in known if compound.theta is not None]
    if len(placed) < len(known):
        targets = [compound for compound in known if compound.theta is None]
        located = iter(name_targets(track(resolved, placed, dead), resolved, targets))
        known = [compound if compound.theta is not None else next(located) for compound in known]
    return track(resolved, known, dead)


def _doubt_retention(
    tracks: Tracks, resolved: list[ResolvedRun], measured: list[Measured], time: TimeAxis
) -> None:
    """Flag known compounds whose identity rests on a retention time that does not quite fit."""
    named = np.flatnonzero([bool(compound.name) for compound in tracks.compounds])
    bands = band_spectra(tracks.compounds, resolved[0].peaks.spectrum.shape[1])[named]
    for sample, (run, each) in enumerate(zip(resolved, measured, strict=True)):
        spare = run.peaks.credible & ~np.isin(
            np.arange(len(run.peaks.area)), tracks.peak[sample, named]
        )
        alike = (run.fingerprints.compare(bands)[0] < MATCH) & (spare & (run.peaks.clearance > 5))[
            :, None
        ]
        for number, rivals in zip(named.tolist(), alike.T, strict=True):
            compound, due = tracks.compounds[number], tracks.due[sample, number]
            if each.verdict[number] != ABSENT:
                if tracks.lone_shift[sample] or abs(each.apex[number] - due) > 1.5 * compound.width:
                    each.flags[number].append(
                        f"retention shifted from {time.at(compound.centre):.3f}"
                    )
                rivals = rivals & (run.peaks.area > 0.1 * each.area[number]) & (not compound.timed)
            else:
                # With no other known compound on time, retention may have moved by any amount.
                anchored = (tracks.peak[sample, named] != NO_PEAK).sum() > len(named) / 2
                reach = search_range(compound.width, due, dead_scans(time))
                elsewhere = tracks.peak[:, number] != NO_PEAK
                rivals = rivals & ((np.abs(run.peaks.centre - due) < reach) | ~anchored)
                # A peak that occurs beside this compound in another run is not this compound.
                for row in np.flatnonzero(rivals):
                    rivals[row] = not (
                        tracks.peak[elsewhere][:, tracks.peak[sample] == row] != NO_PEAK
                    ).any()
            if rivals.any():
                each.doubt(
                    number,
                    f"a peak at {time.at(run.peaks.centre[rivals][0]):.3f} has its spectrum too",
                )


def _doubt_twins(roster: Roster, measured: list[Measured]) -> None:
    """Targets with one spectrum and no standard cannot be told from each other."""
    loose = np.flatnonzero(roster.named & np.isnan([c.standard_width for c in roster.compounds]))
    for one, other in permutations(loose.tolist(), 2):
        unplaced = not all(roster.compounds[n].timed for n in (one, other))
        if unplaced and roster.units[one] @ roster.units[other] > np.cos(LIBRARY_ERROR):
            for each in measured:
                if each.area[one] or each.area[other]:
                    each.low[one], each.high[one] = 0, max(each.high[one], each.high[other])
                    each.doubt(one, f"has the spectrum of {roster.compounds[other].name}")


def _doubt_gaps(measured: list[Measured], time: TimeAxis) -> None:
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


def _in_order(measured: Measured, order: list[int]) -> Measured:
    arrays = {
        name: values[order]
        for name, values in vars(measured).items()
        if isinstance(values, np.ndarray)
    }
    pieces = [(order.index(compound), *rest) for compound, *rest in measured.pieces]
    return replace(measured, **arrays, flags=[measured.flags[n] for n in order], pieces=pieces)  # type: ignore[arg-type]


def _unknown_names(times: list[float], taken: list[str], width: float) -> list[str]:
    """Names by retention time, with a letter where two would have the same."""
    names: list[str] = []
    for time in times:
        name = stem = f"unknown {time:.{2 if width > 0.012 else 3}f}"
        number = 1
        while name in taken or name in names:
            number += 1
            name = f"{stem} ({number})"
        names.append(name)
    return names
