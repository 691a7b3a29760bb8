"""Alignment of runs or spectra to a reference, with one warp for all wavelengths of a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    LabelError,
    Recipe,
    SpecprError,
    Step,
    Table,
    as_array,
    free_dim,
    listing,
    make_result,
    match,
    method,
    require_count,
    require_dim,
    require_memory,
    require_option,
    spectral_dim,
)
from ..core.dims import SPECTRAL
from ..core.parallel import parallel_map
from ..core.recipe import Effect
from ..numerics.arrays import Array
from ..numerics.background import run_baseline
from ..numerics.interpolation import interpolate, is_even
from ..numerics.peak_width import clear_peaks, usual_width
from ..numerics.traces import pool, to_bands
from ._kernels import warping

Method = Literal["shift", "ptw", "cow"]
Preserved = Literal["area", "height"]

_FEWEST_POINTS = 16
_CANDIDATES = 32  # runs among which the reference is chosen
# Finer scans are averaged for the search, since they add no information.
_SCANS_PER_WIDTH = 12
_SEGMENT_WIDTHS, _SLACK_SHARE = 5, 0.2


def _runs(table: Table, along: str) -> Iterator[Array]:
    """Each observation as (points along the axis, everything else)."""
    for batch in table.batches():
        values = np.moveaxis(batch.require_finite("align").values, table.dims.index(along), 1)
        yield from (run.reshape(len(run), -1) for run in values)


def _even_axis(labels: Array) -> Array:
    return np.linspace(labels[0], labels[-1], len(labels), dtype=float)


def _bands(run: Array, labels: Array) -> Array:
    bands = to_bands(run)
    return bands if is_even(labels) else interpolate(bands, labels, _even_axis(labels))


def _reference_of(table: Table, along: str) -> dict[str, Array]:
    """The most typical observation, with the peak width and spectral weights of the search."""
    if len(table) > _CANDIDATES:
        spread = np.linspace(0, len(table) - 1, _CANDIDATES).round().astype(int)
        table = table.take(np.sort(np.argsort(table.labels(), kind="stable")[spread]))
    runs = [_bands(run, table.labels(along)) for run in _runs(table, along)]
    found = np.vstack([clear_peaks(run.mean(axis=1), 0) for run in runs])
    width = float(np.median(usual_width(found, len(runs[0]), 0)))
    factor = max(1, int(width / _SCANS_PER_WIDTH))
    curved = [warping.curvature(pool(run, factor), width / factor) for run in runs]
    weights = warping.spectral_weights(curved)
    patterns = [warping.peak_pattern(run @ weights, width / factor) for run in curved]
    return {
        "pattern": patterns[warping.most_typical(patterns, width / factor)],
        "weights": weights,
        "width": np.array([width]),
    }


@dataclass(frozen=True)
class _Aligner:
    """The parameters and statistics of the step, on the axis `labels`."""

    labels: Array
    along: str
    method: str
    max_shift: float | None
    segment: float | None
    slack: float | None
    degree: int
    preserve: str
    pattern: Array
    weights: Array
    width: Array

    @property
    def factor(self) -> int:
        return max(1, int(self.width[0] / _SCANS_PER_WIDTH))

    def _cells(self, length: float | None, default: float) -> int:
        step = self.factor * np.ptp(self.labels) / (len(self.labels) - 1)
        return max(1, round(default if length is None else length / step))

    def pattern_of(self, run: Array) -> Array:
        width, bands = self.width[0] / self.factor, pool(_bands(run, self.labels), self.factor)
        return warping.peak_pattern(warping.curvature(bands, width) @ self.weights, width)

    def sources(self, run: Array) -> Array:
        """The label from which each point of the aligned run comes."""
        pattern, n, width = self.pattern_of(run), len(self.pattern), self.width[0] / self.factor
        most = min(self._cells(self.max_shift, np.clip(n / 20, 3 * width, 20 * width)), n // 4)
        if self.method == "shift":
            found = np.full(n, warping.best_shift(pattern, self.pattern, width, most))
        else:
            segment = int(np.clip(self._cells(self.segment, _SEGMENT_WIDTHS * width), 6, n - 1))
            slack = min(self._cells(self.slack, _SLACK_SHARE * segment), segment // 2)
            require_memory(8 * most * (n / segment + 12 * segment), "A warp with this max_shift")
            found = warping.cow(pattern, self.pattern, width, most, segment, slack)
            if self.method == "ptw":
                found = warping.parametric(pattern, self.pattern, width, most, found, self.degree)
        scans, even = np.arange(len(self.labels)), _even_axis(self.labels)
        found = self.factor * np.interp(scans, pool(scans, self.factor), found)
        moved = np.interp(warping.source_scans(found, self.width[0]), scans, even)
        return interpolate(moved, even, self.labels)

    def stretch(self, sources: Array) -> Array:
        """How much of the original axis a unit of the aligned one holds."""
        ratio: Array = np.gradient(sources) / np.gradient(self.labels.astype(float))
        return ratio

    def warp(self, run: Array, sources: Array) -> Array:
        scans = interpolate(np.arange(len(run)), self.labels, sources)
        aligned = warping.resampled(run, scans)
        growth = self.stretch(sources)[:, None] - 1
        if self.preserve == "area" and abs(growth).max() > 1e-9:
            # Only the peaks are scaled to keep their area. Scaling the baseline would put steps in
            # it.
            order = slice(None, None, 1 if self.labels[-1] > self.labels[0] else -1)
            peaks = aligned - run_baseline(aligned[order])[order]
            peaks *= growth
            aligned += peaks
        return aligned


def _learn(table: Table, along: str, **_: Any) -> dict[str, Array]:
    return _reference_of(table, along)


def _apply(table: Table, along: str, **settings: Any) -> Table:
    aligner, position = _Aligner(table.labels(along), along, **settings), table.dims.index(along)
    runs = np.moveaxis(table.values, position, 1)
    aligned = np.empty(runs.shape)

    def align_one(number: int) -> None:
        run = np.asarray(runs[number], float).reshape(runs.shape[1], -1)
        aligned[number] = aligner.warp(run, aligner.sources(run)).reshape(runs.shape[1:])

    parallel_map(align_one, range(len(runs)), "Aligning")
    return table.with_values(np.moveaxis(aligned, 1, position))


def _step(name: str, effect: Effect) -> dict[bool, Step]:
    """The step that chooses its reference, and the one that is given it and so learns nothing."""
    return {False: Step(name, effect, _apply, _learn), True: Step(f"{name}_to", effect, _apply)}


_IN_TIME, _IN_SPECTRUM = _step("align", "background"), _step("align_spectra", "nonlinear")


def _prepare(
    x: xr.DataArray, reference: Any, along: str | None, dim: str | None, **params: Any
) -> tuple[Table, dict[str, Any], dict[str, Array] | None]:
    """The checked table and parameters, and the statistics of a reference that is given."""
    require_option("method", params["method"], get_args(Method))
    require_option("preserve", params["preserve"], get_args(Preserved))
    require_count("degree", params["degree"], 1, 5)
    along = require_dim(x, along or ("time" if "time" in x.dims else spectral_dim(x)))
    table = Table.of(x, dim or free_dim(x, along, *SPECTRAL))
    labels = table.labels(along)
    if along == table.dim or labels.dtype.kind not in "fiu" or len(labels) < _FEWEST_POINTS:
        raise LabelError(
            f"align needs a numeric axis of at least {_FEWEST_POINTS} points beside the "
            f"observations, which {along!r} is not. Choose one with along=."
        )
    if abs(np.sign(np.diff(labels.astype(float))).sum()) < len(labels) - 1:
        raise LabelError(f"The {along} axis repeats or turns back. Use .sortby({along!r}) first.")
    for name, share in (("max_shift", 0.25), ("segment", 1), ("slack", 0.25)):
        value, longest = params[name], share * np.ptp(labels)
        if value is not None and not (isinstance(value, Real) and 0 < float(value) <= longest):
            raise SpecprError(
                f"{name} is in the units of {along}, above 0 and at most {longest:.4g} here, "
                f"not {value!r}."
            )
    params["along"] = along
    if reference is None:
        if len(table) < 2:
            raise DataError("There is only one observation. Pass reference= to align it to.")
        return table, params, None
    if isinstance(reference, xr.DataArray):
        axes = {name: table.labels(name) for name in table.variable_dims}
        chosen = match(Table.of(reference, table.dim), axes, "The reference", resample=True)
    else:
        chosen = match(table, {table.dim: np.atleast_1d(reference)})
    if len(chosen) > 1 or chosen.dims != table.dims:
        raise LabelError(f"The reference must be one observation on {listing(table.dims[1:])}.")
    return table, params, _reference_of(chosen, along)


@method
def align(
    x: xr.DataArray,
    method: Method = "cow",
    *,
    reference: xr.DataArray | str | int | None = None,
    max_shift: float | None = None,
    segment: float | None = None,
    slack: float | None = None,
    degree: int = 2,
    preserve: Preserved = "area",
    along: str | None = None,
    dim: str | None = None,
) -> xr.DataArray:
    """Move the peaks of each run onto those of a reference, with one warp for all wavelengths.

    Parameters
    ----------
    x
        Runs or spectra along `sample`, with blanks and baselines removed.
    method
        "shift" (one shift for a run), "ptw" (a polynomial) or "cow" (correlation-optimised warping,
        which is straight within each segment).
    reference
        A sample's label, or an array; by default the most typical of up to 32 runs. The best holds
        every compound, as a pooled sample does.
    max_shift
        The farthest that a peak moves, at most a quarter of the axis. By default 5 % of the axis,
        within 3 to 20 peak widths.
    segment
        The length of a segment for "cow", and for the start of "ptw"; by default 5 peak widths.
    slack
        By how much that length may change; by default a fifth.
    degree
        Of the polynomial for "ptw".
    preserve
        With "area" a peak that is squeezed grows taller. With "height" it loses area.
    along
        The axis to warp, whose units all lengths have; by default time, else the spectral axis.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    References
    ----------
    Nielsen, Carstensen and Smedsgaard, J. Chromatogr. A 805 (1998) 17.

    Eilers, Anal. Chem. 76 (2004) 404.

    Examples
    --------
    >>> time = np.linspace(0, 5, 501)
    >>> traces = np.exp(-(((time - [[2.4], [2.5], [2.6]]) / 0.05) ** 2))
    >>> x = xr.DataArray(traces, {"sample": ["a", "b", "c"], "time": time})
    >>> x.pr.align(reference="b").idxmax("time").values
    array([2.5, 2.5, 2.5])
    """
    x, lengths = as_array(x), {"max_shift": max_shift, "segment": segment, "slack": slack}
    table, params, given = _prepare(
        x, reference, along, dim, method=method, degree=degree, preserve=preserve, **lengths
    )
    steps = _IN_TIME if params["along"] == "time" else _IN_SPECTRUM
    return steps[given is not None].run(x, table.dim, given, **params)


@method
def warps(x: xr.DataArray, aligned: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """What the alignment recorded in `aligned`, an array or a model, does to the runs `x`.

    Parameters
    ----------
    x
        The data as it was just before `align`.
    aligned
        The result of `align`, or a model whose chain has that step.

    Returns
    -------
    xarray.Dataset
        - `displacement`: the aligned run at t is the original at t + displacement.
        - `stretch`: the factor by which a peak's width is divided.
        - `correlation_before`, `correlation_after`: of the run's pattern of peaks with the
          reference's.

    Examples
    --------
    >>> time = np.linspace(0, 5, 501)
    >>> traces = np.exp(-(((time - [[2.4], [2.5], [2.6]]) / 0.05) ** 2))
    >>> x = xr.DataArray(traces, {"sample": ["a", "b", "c"], "time": time})
    >>> aligned = x.pr.align("shift", reference="a")
    >>> x.pr.warps(aligned).displacement.sel(time=2.4).values.round(3) + 0
    array([0. , 0.1, 0.2])
    """
    names = [step.name for steps in (_IN_TIME, _IN_SPECTRUM) for step in steps.values()]
    entries = Recipe.parse(aligned.attrs).entries
    places = [number for number, entry in enumerate(entries) if entry.name in names]
    if not places or len(Recipe.parse(x.attrs).entries) != places[-1]:
        raise SpecprError("Call this as x.pr.warps(x.pr.align()), on the data just before align.")
    entry = entries[places[-1]]
    table = match(Table.of(x, entry.grid.dim), entry.grid.axes, resample=True)
    along = entry.params["along"]
    settings: dict[str, Any] = entry.params | entry.stats
    aligner = _Aligner(table.labels(along), **settings)
    rows = []
    for run in _runs(table, along):
        sources = aligner.sources(run)
        both = (run, aligner.warp(run, sources))
        alike = [warping.correlation(aligner.pattern_of(each), aligner.pattern) for each in both]
        rows.append((sources - aligner.labels, aligner.stretch(sources), *alike))
    displacement, stretch, before, after = map(np.array, zip(*rows, strict=True))
    units = {"units": table.coords[along].attrs.get("units")}
    variables = {
        "displacement": ((table.dim, along), displacement, units),
        "stretch": ((table.dim, along), stretch),
        "correlation_before": (table.dim, before),
        "correlation_after": (table.dim, after),
    }
    return make_result("warps", variables, table.coords)
