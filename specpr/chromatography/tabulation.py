"""A table with a row for each peak of each run, as `peaks` and `purity` give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import Variables
from ..core.runs import Runs
from ..numerics.arrays import Array
from ..numerics.clusters import FINE_BANDS
from ..numerics.shapes import apex_offsets
from .detection import CUT, SATURATED, Detector, ResolvedRun, Solution, is_cut
from .doubts import run_flags
from .variables import PER_PEAK

Columns = dict[str, Array]


def _noise(values: Array, run: ResolvedRun) -> Array:
    """The standard deviation at each wavelength, over a peak's width, where there are no peaks."""
    free, lag = np.ones(len(values), bool), max(1, round(run.width / 2))
    for solution in run.solutions:
        free[max(0, solution.cluster.start - lag) : solution.cluster.stop + lag] = False
    scans = lag + np.flatnonzero(free[lag:-lag])
    if len(scans) < 20:
        return np.full(values.shape[1], run.noise / np.sqrt(min(values.shape[1], FINE_BANDS)))
    scans = scans[:: len(scans) // 400 + 1]
    bend = values[scans] - (values[scans - lag].astype(float) + values[scans + lag]) / 2
    # The median of a normal size is σ / 1.4826, and a bend has 1.5 times the variance of a scan.
    spread: Array = np.maximum(
        1.4826 * np.median(np.abs(bend), axis=0) / np.sqrt(1.5), 1e-3 * run.noise
    )
    return spread


@dataclass(frozen=True)
class _Tabulator:
    detector: Detector
    step: float
    measure: Callable[[ResolvedRun, Solution, Detector], Columns]

    def __call__(self, values: Array) -> tuple[Columns, ResolvedRun]:
        run = self.detector.resolve(values, step=self.step)
        parts = [self.measure(run, solution, self.detector) for solution in run.solutions]
        peaks = run.peaks
        apex = peaks.centre + apex_offsets(peaks.theta)
        remarks = zip(peaks.saturated, is_cut(peaks.centre, peaks.width, len(values)), strict=True)
        flags = ["; ".join([SATURATED] * bool(s) + [CUT] * bool(c)) for s, c in remarks]
        columns = {
            name: np.concatenate([part[name] for part in parts])
            for name in (parts[0] if parts else ())
        }
        columns |= {"apex": apex, "flags": np.array(flags, str)}
        columns["noise"] = _noise(values, run)[np.abs(peaks.spectrum).argmax(axis=1)]
        order = np.flatnonzero(peaks.credible)[np.argsort(apex[peaks.credible])]
        table = {name: column[order] for name, column in columns.items()}
        return table, replace(run, solutions=[], faint=[])


def tabulate(
    runs: Runs, measure: Callable[[ResolvedRun, Solution, Detector], Columns]
) -> tuple[Callable[..., Array], Variables, int]:
    """Resolve the runs and `measure` their clusters.

    Returns a function that gives a column on `(sample, peak)`, the variables of every table,
    and the most peaks in a run.
    """
    tables, resolved = zip(
        *runs.map(_Tabulator(Detector.of(runs), runs.time.step, measure), "Peaks"), strict=True
    )
    counts = np.array([len(table["apex"]) for table in tables])

    def column(name: str, empty: Any = np.nan, shape: tuple[int, ...] = ()) -> Array:
        filled = np.full(
            (len(tables), counts.max(), *shape), empty, object if empty == "" else None
        )
        for row, table, count in zip(filled, tables, counts, strict=True):
            if count:
                row[:count] = table[name].reshape(count, *shape)
        return filled.astype(str) if empty == "" else filled

    common: Variables = {
        "retention_time": (
            PER_PEAK,
            runs.time.at(column("apex")),
            {"units": runs.time_units},
        ),
        "flags": (PER_PEAK, column("flags", "")),
        "n_peaks": ("sample", counts),
        "run_flags": ("sample", np.array([run_flags(run, runs.time) for run in resolved], str)),
        "trace": (
            ("sample", "time"),
            runs.time.restored(np.array([run.trace for run in resolved])),
            {"units": runs.table.units},
        ),
    }
    return column, common, int(counts.max())
