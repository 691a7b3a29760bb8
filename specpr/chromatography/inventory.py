"""All that a set of resolved runs holds, compound by compound, as labelled variables."""

from dataclasses import dataclass, replace

import numpy as np

from ..core import Coords, Variables, axis, require_memory
from ..core.parallel import serial_blas
from ..core.parallel import track as progress
from ..core.runs import Runs
from ..numerics.arrays import Array
from ..numerics.target_tests import VERDICTS
from .compounds import Compound, Roster, dead_scans
from .detection import Detector, ResolvedRun
from .doubts import doubt_gaps, doubt_retention, doubt_twins, run_flags
from .measurement import Measured, measure
from .tracking import Tracks, name_targets, track
from .variables import PER_COMPOUND, joined_flags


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
        with serial_blas():
            measured = [measure(roster, detector, *each) for each in work]
        doubt_retention(tracks, resolved, measured, runs.time)
        doubt_twins(roster, measured)
        doubt_gaps(measured, runs.time)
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
        runs, both = self.runs, PER_COMPOUND
        area, height = {"units": runs.area_units}, {"units": runs.table.units}
        require_memory(
            4 * len(runs.table) * len(self.compounds) * len(runs.time.even), "The table of profiles"
        )
        profiles = np.zeros((len(runs.table), len(self.compounds), len(runs.time.even)), np.float32)
        for sample, each in enumerate(self.measured):
            for compound, cluster, rows in each.pieces:
                scans = slice(cluster.start, cluster.stop)
                profiles[sample, compound, scans] = cluster.on_scans(np.maximum(rows, 0))
        shape = (len(self.compounds), *runs.table.variable_shape[1:])
        return {
            "retention_time": (both, runs.time.at(self.column("apex")), {"units": runs.time_units}),
            "area": (both, self.column("area"), area),
            "area_low": (both, self.column("low"), area),
            "area_high": (both, self.column("high"), area),
            "detection_limit": (both, self.column("limit"), area),
            "verdict": (both, VERDICTS[self.column("verdict")]),
            "flags": (both, joined_flags(self.flags)),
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


def _locate(resolved: list[ResolvedRun], known: list[Compound], dead: float) -> Tracks:
    """Tracks that start with `known`, those with no retention yet being found by spectrum."""
    placed = [compound for compound in known if compound.theta is not None]
    if len(placed) < len(known):
        targets = [compound for compound in known if compound.theta is None]
        located = iter(name_targets(track(resolved, placed, dead), resolved, targets))
        known = [compound if compound.theta is not None else next(located) for compound in known]
    return track(resolved, known, dead)


def _in_order(measured: Measured, order: list[int]) -> Measured:
    arrays = {
        name: values[order]
        for name, values in vars(measured).items()
        if isinstance(values, np.ndarray)
    }
    pieces = [(order.index(compound), *rest) for compound, *rest in measured.pieces]
    return replace(measured, **arrays, flags=[measured.flags[n] for n in order], pieces=pieces)  # type: ignore[arg-type]


def _unknown_names(times: list[float], taken: list[str], width: float) -> list[str]:
    """Names by retention time, with a number where two would have the same."""
    names: list[str] = []
    for time in times:
        name = stem = f"unknown {time:.{2 if width > 0.012 else 3}f}"
        number = 1
        while name in taken or name in names:
            number += 1
            name = f"{stem} ({number})"
        names.append(name)
    return names
