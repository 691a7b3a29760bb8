"""The peak table of a trace, a run or each run of a cube, and the purity of its peaks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from ..core import axis, method, spectral_dim
from ..core.runs import Runs
from ..numerics.arrays import Array
from ..numerics.clusters import FINE_BANDS
from ..numerics.shapes import apex_offsets, unit_shapes
from ..numerics.traces import row_norms, to_bands
from .detection import CUT, SATURATED, Detector, ResolvedRun, Solution, is_cut
from .inventory import Variables, run_flags

_OFFSETS = np.arange(-400, 1001) / 100  # in widths
_EDGE = 0.01  # a peak begins and ends at this share of its height
_TRACE_IMPURITY = 0.002  # a neighbour's share of the signal that does not make a peak impure
_DISTINCT = np.cos(np.radians(2.5))

Columns = dict[str, Array]


def _crossings(forms: Array, level: float) -> tuple[Array, Array]:
    """Where each unit shape rises through `level` and falls through it again, in widths."""
    tops = forms.argmax(axis=1)
    rise = [
        np.interp(level, form[: top + 1], _OFFSETS[: top + 1])
        for form, top in zip(forms, tops, strict=True)
    ]
    fall = [
        np.interp(-level, -form[top:], _OFFSETS[top:])
        for form, top in zip(forms, tops, strict=True)
    ]
    return np.array(rise), np.array(fall)


def _geometry(run: ResolvedRun, solution: Solution, detector: Detector) -> Columns:
    """Positions, widths and sizes in scans."""
    shares, theta, cluster = solution.shares, solution.theta, solution.cluster
    centre, scale, forms = theta[:, 0], np.exp(theta[:, 1]), unit_shapes(theta, _OFFSETS)
    (start, end), (rise, fall), (front, back) = (
        _crossings(forms, level) for level in (_EDGE, 0.5, 0.05)
    )
    lead = apex_offsets(theta) / scale
    inside = [
        np.interp((cluster.times - c) / s, _OFFSETS, form, 0, 0)
        for c, s, form in zip(centre, scale, forms, strict=True)
    ]
    top = np.array(inside) ** 4
    height = (shares.profiles * top).sum(axis=1) / np.maximum((inside * top).sum(axis=1), 1e-300)
    last = len(run.trace) - 1
    return {
        "start": np.maximum(centre + start * scale, 0),
        "end": np.minimum(centre + end * scale, last),
        "height": height,
        "area": shares.areas,
        "area_low": shares.low,
        "area_high": shares.high,
        "width": (fall - rise) * scale,
        "tailing": (back - front) / (2 * (lead - front)),
        "spectrum": shares.spectra * height[:, None],
    }


def _purity(run: ResolvedRun, solution: Solution, detector: Detector) -> Columns:
    """What else lies under the top of each peak."""
    shares = solution.shares
    fit = detector.fit(solution.cluster, run.usual, solution)
    bands = to_bands(shares.spectra, FINE_BANDS)
    units = bands / row_norms(bands)[:, None]
    under = (fit.forms > 0.05) @ (np.maximum(shares.profiles, 0).T * row_norms(bands))
    foreign = (under * (units @ units.T < _DISTINCT)).sum(axis=1) / np.maximum(
        under.sum(axis=1), 1e-300
    )
    misfit = fit.misfits
    faint = fit.heights < 10 * solution.cluster.clear_height
    verdict = np.where((misfit > 1.5) | fit.saturated | faint, "undecided", "pure")
    verdict = np.where(foreign > _TRACE_IMPURITY, "impure", verdict)
    return {
        "verdict": verdict,
        "pure": verdict == "pure",
        "impurity": 100 * foreign,
        "misfit": misfit,
    }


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
        return {name: column[order] for name, column in columns.items()}, replace(
            run, solutions=[], faint=[]
        )


def _tabulate(
    runs: Runs, measure: Callable[[ResolvedRun, Solution, Detector], Columns]
) -> tuple[Callable[..., Array], Variables, int]:
    """A function that gives a column on `(sample, peak)`, and the variables of every table."""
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
            ("sample", "peak"),
            runs.time.at(column("apex")),
            {"units": runs.time_units},
        ),
        "flags": (("sample", "peak"), column("flags", "")),
        "n_peaks": ("sample", counts),
        "run_flags": ("sample", np.array([run_flags(run, runs.time) for run in resolved], str)),
        "trace": (
            ("sample", "time"),
            runs.time.restored(np.array([run.trace for run in resolved])),
            {"units": runs.table.units},
        ),
    }
    return column, common, int(counts.max())


@method
def peaks(x: xr.DataArray, *, preprocessed: bool = False) -> xr.Dataset:
    """The peak table of a trace, a run or each run of a cube, along `peak` in order of retention.

    Overlapping peaks are resolved as by `resolve`, and thresholds come from the measured noise and
    peak width. `height`, `area` and `signal_to_noise` are at each peak's strongest wavelength, and
    `spectrum` is at its apex. `start` and `end` are at 1 % of the height, `width` w at half of it.
    As in USP <621>, `tailing` is W(5 %) / 2f, `plates` 5.54 (t / w)², and `resolution` from the
    peak before is 1.18 Δt / (w₁ + w₂). Runs with fewer peaks than others are padded with NaN.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study().sel(sample="sample_01")
    >>> run.pr.peaks().retention_time.values.round(1)
    array([1. , 1.8, 1.9, 2.7, 2.8])
    """
    runs = Runs.of(x, "peaks", preprocessed)
    column, variables, most = _tabulate(runs, _geometry)
    both, step = ("sample", "peak"), runs.time.step
    minutes, height, area = (
        {"units": u} for u in (runs.time_units, runs.table.units, runs.area_units)
    )
    time, width = variables["retention_time"][1], step * column("width")
    resolution = np.full(time.shape, np.nan)
    resolution[:, 1:] = 1.18 * np.diff(time) / (width[:, 1:] + width[:, :-1])
    table: Variables = {
        "retention_time": variables["retention_time"],
        **{name: (both, runs.time.at(column(name)), minutes) for name in ("start", "end")},
        "height": (both, column("height"), height),
        **{name: (both, step * column(name), area) for name in ("area", "area_low", "area_high")},
        "width": (both, width, minutes),
        "tailing": (both, column("tailing")),
        "plates": (both, 5.54 * (time / width) ** 2),
        "resolution": (both, resolution),
        # The pharmacopoeias' 2 H / h, with h the range of the noise: five standard deviations.
        "signal_to_noise": (both, 2 * column("height") / (5 * column("noise"))),
    }
    if runs.spectral:
        table["spectrum"] = (
            (*both, *runs.spectral),
            column("spectrum", shape=runs.table.variable_shape[1:]),
            height,
        )
    return runs.result("peaks", table | variables, axis("peak", np.arange(1, most + 1)))


@method
def purity(x: xr.DataArray, *, preprocessed: bool = False) -> xr.Dataset:
    """Test each of the `peaks` for other compounds under it.

    `impurity` is the percentage of the signal, where the peak is above 5 % of its height, that has
    another spectrum. The `verdict` is "impure" from 0.2 %. The test allows for the curved response
    and the scan time of a real detector, which fail a test against white noise. It is "undecided"
    for a peak that is saturated, too faint, or whose `misfit` is over 1.5 times that allowance.
    An impurity with the peak's own spectrum or its very profile cannot be seen.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study().sel(sample="sample_01")
    >>> run.pr.purity().verdict.values.tolist()
    ['pure', 'impure', 'impure', 'impure', 'impure']
    """
    runs = Runs.of(x, "purity", preprocessed)
    spectral_dim(runs.source.data)
    column, variables, most = _tabulate(runs, _purity)
    both = ("sample", "peak")
    table: Variables = {
        "retention_time": variables["retention_time"],
        "verdict": (both, column("verdict", "")),
        "pure": (both, column("pure", False)),
        "impurity": (both, column("impurity"), {"units": "%"}),
        "misfit": (both, column("misfit")),
    }
    return runs.result("purity", table | variables, axis("peak", np.arange(1, most + 1)))
