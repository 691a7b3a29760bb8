"""The peak table of a trace, a run or each run of a cube."""

import numpy as np
import xarray as xr

from ..core import Variables, axis, method
from ..core.runs import Runs
from ..numerics.arrays import Array
from ..numerics.shapes import apex_offsets, unit_shapes
from .detection import Detector, ResolvedRun, Solution
from .tabulation import Columns, tabulate
from .variables import PER_PEAK

_OFFSETS = np.arange(-400, 1001) / 100  # in widths
_EDGE = 0.01  # a peak begins and ends at this share of its height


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


def _geometry(run: ResolvedRun, solution: Solution, _: Detector) -> Columns:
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
    column, variables, most = tabulate(runs, _geometry)
    both, step = PER_PEAK, runs.time.step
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
