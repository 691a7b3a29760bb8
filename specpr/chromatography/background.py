"""The first stage: blank, spikes, saturation, noise and baseline."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy
import xarray as xr

from ..core import Recipe, Variables, as_array, axis, method
from ..numerics.apexes import CLEAR
from ..numerics.arrays import Array, row_norms
from ..numerics.background import Separation, baseline_error
from ..numerics.baseline import Nodes
from ..numerics.detector import desaturate, find_saturation, find_spikes, without_spikes
from ..numerics.noise import scan_noise
from ..numerics.peak_width import clear_peaks, usual_width
from ..numerics.traces import BANDS, band_matrix, band_weights, detection_trace, pool, to_bands
from ..preprocess.blank import kinds_of, nearest_blanks
from ..preprocess.physical import without_scaling
from ..preprocess.runs import Runs
from .flags import run_remarks

ORIGIN = ("source", "metadata")

_SURVEYED = 9  # runs from which the usual peak width is taken
_POINTS = 10  # to a peak width, that are kept when scans are pooled
_HOLE = 0.15  # of a blank's peak: a deeper hole after subtraction shows that the run lacks it
_CUT = 3  # times the baseline's usual change: more of it at the end of a run is half a peak
_QUIET_LENGTHS, _FEWEST = (5, 2.5, 1.2, 0.6), 8  # peak widths, and scans, that show the noise
_DETAIL_NOISE = 3e-3  # of a spectrum's length: its fine detail is not trusted beyond this


class _Blank(NamedTuple):
    """A blank on bands, and the signal of each group of peaks in it."""

    bands: Array
    peaks: list[tuple[slice, Array]]

    def shared_with(self, run: Array) -> Array:
        """The blank without the peaks that `run` lacks or has elsewhere: they would leave holes."""
        shared = self.bands.copy()
        for scans, peak in self.peaks:
            rest = run[scans] - self.bands[scans]
            if (rest - np.minimum(rest[0], rest[-1])).min() < -_HOLE * peak.max():
                shared[scans] -= peak
        return shared


@dataclass(frozen=True)
class _Separator:
    """The work on one run. `derivatives` counts those that were taken along time."""

    width: Array
    nodes: Nodes
    weights: Array
    pooling: int
    step: float
    per_au: float | None
    signed: bool
    level: bool
    derivatives: int

    def repaired(self, values: Array) -> tuple[Array, Array, list[slice], Array]:
        """The run and its bands without spikes and with saturated tops restored; and where."""
        values = _integrated(values, self.derivatives, self.step)
        bands = to_bands(values)
        saturated: Array = np.zeros(len(values), bool)
        if spikes := find_spikes(bands):
            values = without_spikes(values, spikes)
        if (cells := find_saturation(values, self.per_au)) is not None:
            values, saturated = np.array(values, float), np.asarray(cells.any(axis=1))
            near = scipy.ndimage.maximum_filter1d(saturated, int(4 * np.median(self.width)) | 1)
            for scans in _stretches(near):
                values[scans] = desaturate(values[scans], cells[scans])
        return values, to_bands(values) if spikes or cells is not None else bands, spikes, saturated

    def blank(self, values: Array) -> _Blank:
        bands = self.repaired(values)[1]
        found = Separation.of(bands, self.nodes, self.weights, self.signed, self.level)
        signal, clear = bands - found.baseline.under(bands), found.relief > CLEAR * found.noise
        near = scipy.ndimage.maximum_filter1d(clear, int(3 * np.median(self.width)) | 1)
        return _Blank(bands, [(scans, signal[scans]) for scans in _stretches(near)])

    def __call__(self, values: Array, blank: _Blank | None) -> dict[str, Array]:
        values, raw, spikes, saturated = self.repaired(values)
        bands = raw if blank is None else raw - blank.shared_with(raw)
        found = Separation.of(bands, self.nodes, self.weights, self.signed, self.level)
        line = found.baseline.under(bands)
        signal, pooling = bands - line, self.pooling
        mean = band_matrix(values.shape[1], BANDS).mean(axis=0)
        points = pool(self.width, pooling) / pooling
        return {
            "signal": pool(signal, pooling).astype(np.float32),
            "beneath": pool(line, pooling).astype(np.float32),
            "scan_noise": found.scan_noise / np.sqrt(pooling),
            "band_noise": found.band_noise / np.sqrt(pooling),
            "noise": pool(found.noise, pooling).astype(np.float32),
            "clutter": pool(found.clutter, pooling).astype(np.float32),
            "relief": pool(found.relief, pooling).astype(np.float32),
            "baseline_error": baseline_error(pool(line, pooling), points).astype(np.float32),
            "anchors": (found.baseline.anchors(pooling) + 0 * points).astype(np.float32),
            "saturated": pool(saturated.astype(float), pooling) > 0,
            "trace": (signal @ mean).astype(np.float32),
            "baseline": ((raw - signal) @ mean).astype(np.float32),
            "spikes": np.array([spike.start for spike in spikes]),
            "cut": self._cut(line @ mean, found.noise * mean.sum()),
            "detail": self._detail(values, found),
            "noise_range": self._noise_range(values, found),
        }

    def _cut(self, line: Array, noise: Array) -> Array:
        """The ends of the run at which the baseline has swallowed the flank of a peak."""
        ends = []
        for scans in (np.arange(len(line)), np.arange(len(line))[::-1]):
            marks = line[scans[:: int(1.5 * self.width[scans[0]]) + 1][:4]]
            if len(marks) == 4:
                usual = _CUT * abs(marks[2] - marks[3]) + 5 * CLEAR * np.median(noise)
                ends += [scans[0]] * bool(marks[0] - marks[2] > 2 * usual)
        return np.array(ends)

    def _detail(self, values: Array, found: Separation) -> Array:
        """The cross product of bands and wavelengths over the run's peaks."""
        at = np.round(self.nodes.at[::2]).astype(int)
        at = at[found.relief[at] > CLEAR * found.noise[at]]
        lag = np.round(self.width[at]).astype(int)
        before, after = np.maximum(at - lag, 0), np.minimum(at + lag, len(values) - 1)
        bends = values[at] - (values[before].astype(float) + values[after]) / 2
        bends /= (row_norms(bends) + np.linalg.norm(found.band_noise) / _DETAIL_NOISE)[:, None]
        return np.asarray(to_bands(bends).T @ bends, np.float32)

    def _noise_range(self, values: Array, found: Separation) -> Array:
        """The pharmacopoeias' h at each wavelength: the noise's range over five peak widths."""
        noise = np.median(found.noise)
        # Where peaks leave no such stretch free, a shorter one must do.
        for widths in _QUIET_LENGTHS:
            length = min(max(int(widths * np.median(self.width)) + 2, _FEWEST), len(values))
            count = len(values) // length
            busy = np.ptp(found.relief[: count * length].reshape(count, length), axis=1)
            if busy.min() <= CLEAR * noise:
                break
        calm = np.clip(np.quantile(busy, 0.25), 2 * noise, CLEAR * noise)
        quiet = np.flatnonzero(busy <= max(calm, busy.min()))
        quiet = quiet[:: len(quiet) // 5 + 1]
        stretches = values[quiet[:, None] * length + np.arange(length)].astype(float)
        ramp = np.linspace(-1, 1, length)
        stretches -= ramp[:, None] * (ramp @ stretches / (ramp @ ramp))[:, None]
        return np.asarray(np.median(np.ptp(stretches, axis=1), axis=0))


def _integrated(values: Array, times: int, step: float) -> Array:
    """The peaks themselves, from their derivative."""
    values = np.ascontiguousarray(values, dtype=float)
    for _ in range(times):
        values = (values.cumsum(axis=0, dtype=float) - values / 2) * step
    return values


def _stretches(mask: Array) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def _band_spectra(detail: Array) -> Array:
    """The spectrum that goes with a 1 in each band: smooth, but for the detail of the peaks."""
    bands = band_matrix(detail.shape[1], BANDS)
    if bands.shape[0] == bands.shape[1]:
        return bands.T
    edges = np.append(0, np.cumsum((bands > 0).sum(axis=0)))
    summed = np.vstack([np.zeros(bands.shape[1]), np.cumsum(np.diag(bands.sum(axis=0)), axis=0)])
    smooth = np.diff(
        scipy.interpolate.CubicSpline(edges, summed)(np.arange(edges[-1] + 1)), axis=0
    ).T
    gram = detail @ bands
    ridge = _DETAIL_NOISE**2 * (np.trace(gram) / len(gram) + 1)
    return np.asarray(np.linalg.solve(gram + ridge * np.eye(len(gram)), detail + ridge * smooth))


def _loaded(runs: Runs, rows: Array) -> list[Array]:
    table = runs.table
    if table.lazy and rows.size:
        table, rows = (
            table.take(rows).loaded().require_finite("The background"),
            np.arange(len(rows)),
        )
    return [runs.time.evened(table.values[row]) for row in rows]


def _survey(runs: Runs, derivatives: int) -> tuple[Array, Array]:
    """The usual peak width at each scan and the bands' weights, from runs all through the study."""
    blank = kinds_of(runs.table) == "blank"
    rows = np.flatnonzero(~blank | blank.all())
    rows = np.unique(rows[np.linspace(0, len(rows) - 1, _SURVEYED).round().astype(int)])
    every = [to_bands(_integrated(run, derivatives, runs.time.step)) for run in _loaded(runs, rows)]
    weights = band_weights(np.median([scan_noise(bands) for bands in every[::3]], axis=0))
    # A band that never changes is a dead diode, and says nothing of any spectrum.
    alive = np.any([np.ptp(bands, axis=0) > 0 for bands in every], axis=0)
    weights *= np.where(alive | ~alive.any(), 1, 1e-6)
    dead, peaks = -float(runs.time.scans(0.0)), []
    for bands in every:
        trace = detection_trace(bands, weights, runs.signed)[:, None]
        peaks.append(clear_peaks(without_spikes(trace, find_spikes(trace))[:, 0], dead))
    return usual_width(np.vstack(peaks), len(runs.time.even), dead), weights


def separate(
    runs: Runs,
    attrs: dict[str, Any],
    width: Array | None = None,
    blanks: dict[int, Array] | None = None,
) -> xr.Dataset:
    """The background of `runs`, less the nearest of the `blanks`, which are runs by their row."""
    time, table = runs.time, runs.table
    along_time = [
        e for e in runs.source.entries if e.effect == "derivative" and e.params["along"] == "time"
    ]
    derivatives = sum(entry.params.get("order", 1) for entry in along_time)
    usual, weights = _survey(runs, derivatives)
    width = usual if width is None else np.maximum(width / time.step, 1)
    pooling = max(1, min(int(width.min() / _POINTS), len(width) // (4 * _POINTS)))
    level = "baseline" in runs.source.steps and not derivatives
    work = _Separator(
        width,
        Nodes.of(width),
        weights,
        pooling,
        time.step,
        runs.per_au,
        runs.signed,
        level,
        derivatives,
    )
    own: list[_Blank | None] = [None] * len(table)
    if blanks:
        ready = {row: work.blank(values) for row, values in blanks.items()}
        nearest = nearest_blanks(np.isin(np.arange(len(table)), list(blanks)))
        is_blank = kinds_of(table) == "blank"
        own = [None if blank else ready[row] for blank, row in zip(is_blank, nearest, strict=True)]
    results = runs.map(work, "Baselines", own)

    for row in range(len(table)) if blanks else ():
        results[row]["noise_range"] = results[nearest[row]]["noise_range"]

    def stacked(name: str) -> Array:
        return np.array([result.pop(name) for result in results])

    units, spectral = {"units": table.units}, table.variable_shape[1:]
    detail = np.sum([result["detail"] for result in results], axis=0, dtype=float)
    remarks = [run_remarks(time.at(result["spikes"]), time.at(result["cut"])) for result in results]
    points = time.at(pooling * np.arange(len(results[0]["signal"])) + (pooling - 1) / 2)
    by_point, minutes = ("sample", "point"), {"units": runs.time_units}
    variables: Variables = {
        "trace": (
            ("sample", "time"),
            time.restored(stacked("trace")),
            units | {"long_name": "mean over wavelengths, without baseline"},
        ),
        "baseline": (
            ("sample", "time"),
            time.restored(stacked("baseline")),
            units | {"long_name": "baseline and blank, mean over wavelengths"},
        ),
        "peak_width": ("time", time.restored(width * time.step), minutes),
        "run_flags": ("sample", np.array(remarks, str)),
        "cut": (
            ("sample", "run_end"),
            np.array([np.isin([0, len(width) - 1], result["cut"]) for result in results]),
        ),
        **{name: ((*by_point, "band"), stacked(name), units) for name in ("signal", "beneath")},
        **{
            name: (("sample", "band"), stacked(name), units)
            for name in ("scan_noise", "band_noise")
        },
        "band_weight": ("band", weights),
        "band_spectra": (
            ("band", *runs.spectral),
            _band_spectra(detail).reshape(-1, *spectral),
            units,
        ),
        "noise_range": (
            ("sample", *runs.spectral),
            stacked("noise_range").reshape(-1, *spectral),
            units,
        ),
        **{
            name: (by_point, stacked(name), units)
            for name in ("noise", "clutter", "relief", "baseline_error")
        },
        **{name: (by_point, stacked(name)) for name in ("anchors", "saturated")},
    }
    return runs.result(
        "background",
        variables,
        axis("point", points, **minutes),
        attrs | {"signed": int(runs.signed)},
    )


def blanks_of(runs: Runs, usable: Array | bool = True) -> dict[int, Array]:
    """The runs whose `kind` is "blank", by their row."""
    rows = np.flatnonzero((kinds_of(runs.table) == "blank") & usable)
    return dict(zip(rows.tolist(), _loaded(runs, rows), strict=True))


def described(x: xr.DataArray, runs: Runs, preprocessed: bool) -> dict[str, Any]:
    """The attributes that say where `runs` came from, and which steps they have been through."""
    steps = Recipe() if preprocessed else without_scaling(Recipe.of(x))
    origin = {key: x.attrs[key] for key in ORIGIN if isinstance(x.attrs.get(key), str)}
    return origin | steps.for_model(runs.table) | {"as_given": int(preprocessed)}


@method
def background(runs: xr.DataArray, *, preprocessed: bool = False) -> xr.Dataset:
    """Take blank and baseline from each run, and measure its noise: the first stage of `analyze`.

    Parameters
    ----------
    runs
        A trace, a run or `(sample, time, wavelength)`. Runs whose `kind` is "blank" are subtracted
        from their neighbours in the sequence, but for peaks that these do not share.
    preprocessed
        Take the data as it is, without undoing recorded scaling.

    Returns
    -------
    xarray.Dataset
        To look at: `trace` and `baseline`, which add up to the mean over wavelengths, the usual
        `peak_width` and `run_flags`. For the next stages: the corrected `signal`, pooled to points
        and bands, with its `noise`, `baseline_error` and `saturated` points. The rest is for
        those stages alone: `band_*`, `scan_noise`, `noise_range`, `clutter`, `relief`, `anchors`,
        `beneath` and `cut`.

    Examples
    --------
    >>> found = specpr.datasets.simulate_study(n_samples=1).pr.background()
    >>> round(float(found.peak_width.median()), 2)
    0.05
    """
    x = as_array(runs)
    data = Runs.of(x, "background", preprocessed)
    return separate(data, described(x, data, preprocessed), blanks=blanks_of(data))
