"""The third stage: every compound, known or not, measured in every run."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..core import Variables, make_result, method, require_memory, require_result
from ..core.table import coords_of, unclashed
from ..numerics.arrays import Array
from ..numerics.interpolation import interpolate
from ..numerics.target_tests import VERDICTS
from ._kernels.figures import Figures
from .compounds import TABLE, Compound, compound_table, compounds_in, unknown_names
from .doubts import Judgement, judge
from .identify import located, stated_amounts
from .measurement import DETECTED, Reading
from .riders import measure_with_riders
from .rivals import relocated
from .signals import Signals
from .tracking import track
from .variables import PER_COMPOUND, joined_flags


def _unseen(compound: Compound, signals: Signals) -> Reading:
    """The reading of a compound that has no place in the runs."""
    count, length = len(signals), np.linalg.norm(signals.on_bands(compound.spectrum))
    none, never = np.zeros(count), np.zeros(count, bool)
    noise = (
        2
        * np.median(signals.band_noise, axis=1)
        / length
        * np.sqrt(signals.step * np.median(signals.width))
    )
    figures = Figures(*[np.full(count, np.nan)] * len(Figures._fields))
    nowhere = {"found": never, "has_apex": never, "saturated": never, "first": none.astype(int)}
    empty = {"shapes": np.zeros((count, 0)), "profiles": np.zeros((count, 0)), "swallowed": None}
    given = {"compound": compound, "high": DETECTED * noise, "noise": noise, "figures": figures}
    fields: dict[str, Any] = dict.fromkeys(Reading._fields, none) | nowhere | empty | given
    return Reading(**fields)


def read_all(signals: Signals, given: list[Compound], stated: Array | None = None) -> list[Reading]:
    """The `given` compounds in their order, then the unknowns in order of retention."""
    readings = _read(signals, given, stated)
    if moved := relocated(readings, signals):
        # The others keep the places that the mixtures have given them, or the moves would not fit.
        times = [moved.get(k, readings[k].compound).time for k in range(len(given))]
        given = [each.later(time - each.time) for each, time in zip(given, times, strict=True)]
        readings = _read(signals, given, stated)
    return readings


def _read(signals: Signals, given: list[Compound], stated: Array | None) -> list[Reading]:
    placed = [k for k, compound in enumerate(given) if not np.isnan(compound.time)]
    tracks = track(
        signals, [given[k] for k in placed], None if stated is None else stated[:, placed]
    )
    own, new = {}, []
    for number, reading in measure_with_riders(signals, tracks):
        if number is not None and number < len(placed):
            own[placed[number]] = reading
        elif reading.found.any():
            new.append(reading)
    times = [float(np.median(each.figures.retention_time[each.found])) for each in new]
    order = np.argsort(times)
    names = unknown_names(
        np.sort(times).tolist(), [c.name for c in given], float(np.median(signals.width))
    )
    new = [
        new[n]._replace(compound=replace(new[n].compound, name=name))
        for n, name in zip(order, names, strict=True)
    ]
    return [own[k] if k in own else _unseen(c, signals) for k, c in enumerate(given)] + new


def _profiles(readings: list[Reading], shown: Array, signals: Signals) -> tuple[Array, Array]:
    """Each compound's profile, and the sum of their signals as a mean over wavelengths."""
    shape = (len(signals), len(readings), len(signals.time.even))
    require_memory(4 * int(np.prod(shape)), "The table of profiles")
    profiles, total = np.zeros(shape, np.float32), np.zeros(shape[::2], np.float32)
    for k, reading in enumerate(readings):
        scans = reading.first[:, None] + np.arange(reading.profiles.shape[1])
        rows, places = np.nonzero((scans >= 0) & (scans < shape[2]) & shown[:, [k]])
        profiles[rows, k, scans[rows, places]] = reading.profiles[rows, places]
        total[rows, scans[rows, places]] += (
            reading.profiles[rows, places] * reading.compound.spectrum.mean()
        )
    return signals.time.restored(profiles), signals.time.restored(total)


def plates(time: Array, width: Array) -> Array:
    """The number of theoretical plates, from the width at half height."""
    return np.asarray(5.54 * (time / width) ** 2)


def resolutions(time: Array, width: Array) -> Array:
    """The resolution of each peak on `(run, compound)` from the one before it."""
    order = np.argsort(time, axis=1)
    time, width = (np.take_along_axis(each, order, 1) for each in (time, width))
    resolution = np.full(time.shape, np.nan)
    np.put_along_axis(
        resolution, order[:, 1:], 1.18 * np.diff(time) / (width[:, 1:] + width[:, :-1]), 1
    )
    return resolution


def peak_variables(readings: list[Reading], result: Judgement, signals: Signals) -> Variables:
    """What is said of each compound in each run."""
    background, shown = signals.background, result.area > 0
    minutes, height = {"units": background["point"].attrs["units"]}, {"units": signals.units}
    area = {"units": f"{signals.units or ''} {minutes['units']}".strip()}
    table = np.reshape(
        [each.figures for each in readings], (-1, len(Figures._fields), len(signals))
    )
    figures = Figures(*np.where(shown, table.transpose(1, 2, 0), np.nan))
    time, width = figures.retention_time, np.maximum(figures.width, signals.time.step / 2)
    ranges = background["noise_range"].transpose("sample", ...).values.reshape(len(signals), -1)
    noise = ranges[:, [int(np.abs(each.compound.spectrum).argmax()) for each in readings]]
    limit = DETECTED * np.reshape([each.noise for each in readings], (-1, len(signals))).T
    columns = {
        "retention_time": (time, minutes),
        "area": (result.area, area),
        "area_low": (result.low, area),
        "area_high": (result.high, area),
        "detection_limit": (limit, area),
        "verdict": (VERDICTS[result.verdict], {}),
        "flags": (joined_flags(result.flags).reshape(shown.shape), {}),
        "start": (np.maximum(figures.start, signals.time.even[0]), minutes),
        "end": (np.minimum(figures.end, signals.time.even[-1]), minutes),
        "height": (figures.height, height),
        "width": (width, minutes),
        "tailing": (figures.tailing, {}),
        "plates": (plates(time, width), {}),
        "resolution": (resolutions(time, width), {}),
        "signal_to_noise": (2 * figures.height / np.maximum(noise, 1e-9 * figures.height), {}),
    }
    return {name: (PER_COMPOUND, *column) for name, column in columns.items()}


def quantified(signals: Signals, readings: list[Reading], absent: Array) -> xr.Dataset:
    """The readings as a result on `(sample, compound)`."""
    result, background = judge(readings, signals, absent), signals.background
    profiles, total = _profiles(readings, result.area > 0, signals)
    kept = {
        name: background.variables[name]
        for name in ("trace", "baseline", "peak_width", "run_flags")
    }
    trace, baseline = (
        kept[name].transpose("sample", "time").values for name in ("trace", "baseline")
    )
    # What the baseline took from known compounds goes back to them.
    taken = [
        r.swallowed * r.compound.spectrum.mean() * (result.area[:, [k]] > 0)
        for k, r in enumerate(readings)
        if r.swallowed is not None
    ]
    if taken:
        back = interpolate(np.sum(taken, axis=0), signals.times, signals.time.given, axis=1).astype(
            np.float32
        )
        trace, baseline = trace + back, baseline - back
    residual = trace - total
    # Only what stands clear of the noise counts as unexplained.
    clear = (
        np.abs(residual) > DETECTED * np.median(np.abs(residual), axis=1, keepdims=True) / 0.6745
    )
    left = np.abs(residual * clear).sum(axis=1)
    unexplained = (
        100 * left / np.maximum(np.abs(total).sum(axis=1) + left, 1e-30) * total.any(axis=1)
    )
    table, labels = compound_table([each.compound for each in readings], signals)
    height = {"units": signals.units}
    variables = peak_variables(readings, result, signals) | table
    variables |= {name: (each.dims, each.values, each.attrs) for name, each in kept.items()}
    variables |= {
        "trace": (("sample", "time"), trace, kept["trace"].attrs),
        "baseline": (("sample", "time"), baseline, kept["baseline"].attrs),
        "profiles": ((*PER_COMPOUND, "time"), profiles, height),
        "residual": (
            ("sample", "time"),
            residual,
            height | {"long_name": "trace less the compounds"},
        ),
        "unexplained": ("sample", unexplained.astype(float), {"units": "%"}),
    }
    coords = unclashed(coords_of(background), set(labels)) | labels
    return make_result("resolve", variables, coords, background.attrs)


@method
def quantify(
    background: xr.Dataset,
    compounds: xr.Dataset | None = None,
    *,
    amounts: xr.DataArray | None = None,
) -> xr.Dataset:
    """Measure the `compounds` and all other peaks in every run: the third stage of `analyze`.

    Parameters
    ----------
    background
        The result of `background`.
    compounds
        The result of `identify`, or an earlier study, whose compounds are measured as they are.
    amounts
        As in `analyze`. A compound that a run is stated to lack is still measured there, but does
        not help to align it.

    Returns
    -------
    xarray.Dataset
        As `resolve` gives it, ready for `calibrate`.

    Examples
    --------
    >>> found = specpr.datasets.simulate_study(n_samples=3).pr.background()
    >>> found.pr.quantify(found.pr.identify()).compound.values.tolist()
    ['alpha', 'beta', 'gamma', 'delta', 'unknown 2.82']
    """
    signals, given = Signals.of(background), []
    if compounds is not None:
        kinds = ("compounds", "resolve", "study", "calibration")
        earlier = "area" in require_result(compounds, kinds, *TABLE)
        given = compounds_in(compounds, signals, settled=earlier)
        given = located(signals, given) if earlier else given
    stated = stated_amounts(signals, amounts).on([compound.name for compound in given])
    result = quantified(signals, read_all(signals, given, stated), stated == 0)
    return result if "sample" in background.dims else single(result, background)


def single(result: xr.Dataset, like: xr.Dataset | xr.DataArray) -> xr.Dataset:
    """The result for one run, without the dimension that `like` lacks."""
    result = result.isel(sample=0)
    return result if "sample" in like.coords else result.drop_vars("sample")
