"""A `background` as the later stages read it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
import xarray as xr

from ..core import Recipe, Table, require_result
from ..numerics.apexes import find_apexes
from ..numerics.arrays import Array, row_norms, unit_rows
from ..numerics.baseline import Nodes, smoothed
from ..numerics.detector import LIBRARY_ERROR
from ..numerics.reach import NODES
from ..numerics.traces import detection_trace, to_bands
from ..preprocess.physical import physical
from ..preprocess.runs import TimeAxis

_BEYOND_DOUBT = 30  # times the least height: such an apex is a peak on any baseline
_BROADEST = 12  # times the usual width; no peak is broader
_BEND = 0.6  # widths on each side, over which a curvature is taken
_NEARBY = 5  # half widths, over which the size of a peak is taken
_BY_RUN = (
    "signal",
    "beneath",
    "scan_noise",
    "band_noise",
    "noise",
    "clutter",
    "relief",
    "baseline_error",
    "anchors",
    "saturated",
)


class Sightings(NamedTuple):
    """The apexes of one run, in units of time. Spectra have length 1 on the weighted bands.

    `spectrum` is the signal at the apex, and `bend` that of its curvature, which is freer of the
    neighbours. `blur` is the angle by which noise may turn them.
    """

    time: Array
    width: Array
    lean: Array
    start: Array
    end: Array
    valley_before: Array
    valley_behind: Array
    height: Array
    clearance: Array
    spectrum: Array
    bend: Array
    blur: Array


@dataclass(frozen=True)
class Signals:
    """The corrected signal on `(run, point, band)`, the baseline `beneath`, and their errors."""

    background: xr.Dataset
    times: Array
    width: Array
    weights: Array
    signal: Array
    beneath: Array
    scan_noise: Array
    band_noise: Array
    noise: Array
    clutter: Array
    relief: Array
    baseline_error: Array
    anchors: Array
    saturated: Array

    @classmethod
    def of(cls, background: xr.Dataset) -> Signals:
        """The arrays of a result of `background`, which may be that of a single run."""
        require_result(
            background, "background", *_BY_RUN, "band_weight", "band_spectra", "peak_width", "trace"
        )
        if "sample" not in background.dims:
            per_run = [*_BY_RUN, "trace", "baseline", "run_flags", "cut", "noise_range"]
            shared = background.drop_vars(per_run)
            background = background[per_run].expand_dims("sample").assign(shared.data_vars)
        arrays = {
            name: background.variables[name].transpose("sample", ...).values for name in _BY_RUN
        }
        times, scans = background["point"].values, background["time"].values
        order = np.argsort(scans)
        width = np.interp(times, scans[order], background["peak_width"].values[order])
        weights = background["band_weight"].values
        return cls(background, times, width, weights, **arrays)

    def of_runs(self, rows: Array) -> Signals:
        """The signals of some runs."""
        arrays = {name: getattr(self, name)[rows] for name in _BY_RUN}
        part = replace(self, background=self.background.isel(sample=rows), **arrays)
        vars(part).update(_found=[self._found[row] for row in rows], _nodes=self._nodes)
        return part

    def __len__(self) -> int:
        return len(self.signal)

    @property
    def step(self) -> float:
        """The time from one point to the next."""
        return float(self.times[1] - self.times[0])

    @cached_property
    def time(self) -> TimeAxis:
        """The scans of the runs."""
        return TimeAxis.of(self.background["time"].values)

    @property
    def signed(self) -> bool:
        """Whether spectra may be negative."""
        return bool(self.background.attrs.get("signed"))

    @cached_property
    def units(self) -> str | None:
        """The units of the signal."""
        units: str | None = self.background["trace"].attrs.get("units")
        return units

    @cached_property
    def spectral(self) -> tuple[str, ...]:
        """The spectral dimension; none for a single channel."""
        return tuple(str(dim) for dim in self.background["band_spectra"].dims if dim != "band")

    @cached_property
    def _detail(self) -> Array:
        spectra = self.background["band_spectra"].transpose("band", ...).values
        return np.asarray(spectra.reshape(len(spectra), -1) / self.weights[:, None])

    @cached_property
    def direction(self) -> int:
        """1 if the bands run towards longer wavelengths, else -1."""
        labels = [self.background[dim].values for dim in self.spectral]
        falling = any(each[0] > each[-1] for each in labels)
        return -1 if falling != (self.spectral == ("wavenumber",)) else 1

    @property
    def n_wavelengths(self) -> int:
        """1 for a single channel."""
        return int(self._detail.shape[1])

    def width_at(self, times: Array | float) -> Array:
        """The usual peak width."""
        return np.asarray(np.interp(times, self.times, self.width))

    def on_bands(self, spectra: Array) -> Array:
        """Spectra on the weighted bands."""
        return to_bands(np.reshape(spectra, (-1, self._detail.shape[1]))) * self.weights

    def on_wavelengths(self, bands: Array) -> Array:
        """Spectra on the weighted bands, at every wavelength."""
        return np.asarray(bands @ self._detail)

    def swallowed(self, peaks: Array) -> Array:
        """The part of a peak on `(run, point)` that each run's baseline would take for its own."""
        taken, at = np.zeros(peaks.shape, np.float32), np.arange(len(self.times))
        for row in np.flatnonzero(self.anchors.any(axis=1)):
            taken[row] = smoothed(peaks[row], at, self.anchors[row].astype(float))
        return taken

    @cached_property
    def _bends(self) -> tuple[Array, Array, Array]:
        """Times, the spectra of the curvature with all peaks alike, and their cross product."""
        at = np.round(self._nodes.at[:: NODES // 2]).astype(int)
        lag = np.round(_BEND * self.width[at] / self.step).astype(int)
        before, after = (self.signal.take(at + side * lag, axis=1, mode="clip") for side in (-1, 1))
        bends = (self.signal[:, at] - (before + after) / 2) * self.weights.astype(np.float32)
        energy = scipy.ndimage.uniform_filter1d(np.vecdot(bends, bends), _NEARBY).clip(0)
        bends /= np.sqrt(energy + np.median(energy, axis=1, keepdims=True) + 1e-37)[..., None]
        bends = bends.astype(float)
        return self.times[at], bends, bends.mT @ bends

    def spectra_beyond(self, rows: Array, limits: Array) -> Array:
        """The cross product of some runs' spectra outside `(limit, run)`, with a trace of 1."""
        times, bends, products = self._bends
        within = (times > limits[0, rows, None]) & (times < limits[1, rows, None])
        some = np.flatnonzero(within.any(axis=0))
        inner = bends[rows[:, None], some] * within[:, some, None]
        products = products[rows] - inner.mT @ inner
        return np.asarray(products / np.einsum("rbb->r", products).clip(1e-6)[:, None, None])

    def library(self, spectra: xr.DataArray) -> Table:
        """Library spectra on the runs' wavelengths, after the steps that the runs have had."""
        attrs = self.background.attrs
        like = self.background["band_spectra"]
        return physical(
            like, "The library", bool(attrs.get("as_given")), Recipe.parse(attrs)
        ).spectra(spectra)

    @cached_property
    def _nodes(self) -> Nodes:
        return Nodes.of(self.width / self.step)

    @cached_property
    def _found(self) -> list[list[Sightings]]:
        """A place for each run's apexes, which parts of these signals share."""
        return [[] for _ in range(len(self))]

    @cached_property
    def sightings(self) -> list[Sightings]:
        """The apexes of each run."""
        for row, place in enumerate(self._found):
            place[:] = place or [self._sighted(row)]
        return [place[0] for place in self._found]

    def _sighted(self, row: int) -> Sightings:
        signal, noise, step = self.signal[row], self.band_noise[row], self.step
        trace = detection_trace(np.abs(signal) if self.signed else signal, self.weights)
        found = find_apexes(trace, self.relief[row], self.noise[row], self._nodes)
        around = found.at[:, None] + found.width[:, None] * np.linspace(-_BEND, _BEND, 7)
        seen = signal[np.clip(np.round(around).astype(int), 0, len(signal) - 1)] * self.weights
        top = seen[:, 2:5].mean(axis=1)
        bend = top - seen[:, [0, -1]].mean(axis=1)
        # Beside a far higher peak the curvature may be that one's, and even negative.
        bend = np.where(np.vecdot(bend, top)[:, None] > 0, bend, top)
        level = np.interp(around[:, 2:5], np.arange(len(trace)), trace).mean(axis=1)
        height = row_norms(top) * found.height / np.maximum(level, found.height / 2)
        crooked = np.interp(found.at, np.arange(len(trace)), self.baseline_error[row])
        blur = np.hypot(np.linalg.norm(noise * self.weights), crooked / 4) / np.maximum(
            row_norms(bend), 1e-300
        )
        # A crooked baseline makes false peaks, and the broader ones the more easily.
        breadth = np.clip(
            step * found.width / self.width_at(self.times[0] + step * found.at), 1, _BROADEST
        )
        clearance = 1 / np.hypot(1 / found.clearance, 2 * crooked * breadth**2 / (height + 1e-300))
        return Sightings(
            time=self.times[0] + step * found.at,
            width=step * found.width,
            lean=(found.back - found.front) / found.width,
            start=self.times[0] + step * found.start,
            end=self.times[0] + step * found.end,
            valley_before=found.valleys[:, 0],
            valley_behind=found.valleys[:, 1],
            height=height,
            clearance=np.maximum(clearance, found.clearance / _BEYOND_DOUBT / breadth**2),
            spectrum=unit_rows(top),
            bend=unit_rows(bend),
            blur=np.hypot(blur, LIBRARY_ERROR),
        )
