"""Baseline correction of runs, traces and spectra."""

import inspect
from typing import Any, Literal

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    SpecprError,
    Step,
    Table,
    free_dim,
    require_dim,
    require_option,
    spectral_dim,
)
from ..core import method as register
from ..core.parallel import parallel_map
from ..numerics.arrays import Array
from ..numerics.background import run_baseline
from .runs import TimeAxis

# The names in pybaselines 1.2. Those that a later version adds are accepted at run time too.
BaselineMethod = Literal[
    "spline", "adaptive_minmax", "airpls", "amormol", "arpls", "asls", "aspls", "beads", "brpls",
    "corner_cutting", "cwt_br", "derpsalsa", "dietrich", "drpls", "fabc", "fastchrom", "goldindec",
    "golotvin", "iarpls", "iasls", "imodpoly", "imor", "ipsa", "irsqr", "jbcd", "loess", "lsrpls",
    "mixture_model", "modpoly", "mor", "mormol", "mpls", "mpspline", "mwmv", "noise_median",
    "peak_filling", "penalized_poly", "poly", "psalsa", "pspline_airpls", "pspline_arpls",
    "pspline_asls", "pspline_aspls", "pspline_brpls", "pspline_derpsalsa", "pspline_drpls",
    "pspline_iarpls", "pspline_iasls", "pspline_lsrpls", "pspline_mpls", "pspline_psalsa",
    "quant_reg", "ria", "rolling_ball", "rubberband", "snip", "std_distribution", "swima", "tophat",
]  # fmt: skip

_FEWEST_POINTS = 12


def _single_trace_methods() -> list[str]:
    from pybaselines import Baseline

    needs_more = ("collab_pls", "interp_pts", "optimize_extended_range", "custom_bc")
    members = inspect.getmembers(Baseline, inspect.isfunction)
    return [name for name, _ in members if not name.startswith("_") and name not in needs_more]


def _each_trace(values: Array, axis: Array, method: str, options: dict[str, Any]) -> Array:
    from pybaselines import Baseline

    fit = getattr(Baseline(axis), method)
    try:
        lines = [fit(trace, **options)[0] if np.ptp(trace) else trace for trace in values.T]
    except (TypeError, ValueError) as error:
        raise SpecprError(f"The baseline method {method!r} failed: {error}") from error
    return np.column_stack(lines)


def _run_baseline(values: Array, axis: Array, width: float | None) -> Array:
    """The baseline that `analyze` takes, worked out on an even grid."""
    grid = TimeAxis.of(axis)
    line = run_baseline(grid.evened(values), -grid.scans(0.0), width and width / grid.step)
    return grid.restored(line.T).T


def _apply(table: Table, method: str, along: str, width: float | None, **options: Any) -> Table:
    axis, position = table.labels(along), table.dims.index(along)
    if axis.dtype.kind not in "fiu" or len(np.unique(axis)) < max(len(axis), _FEWEST_POINTS):
        raise DataError(
            f"A baseline needs {_FEWEST_POINTS} or more points on a numeric {along!r}, each once."
        )
    order: Any = slice(None) if (np.diff(axis) > 0).all() else np.argsort(axis)
    axis = axis[order].astype(float)
    source = np.moveaxis(table.values, position, 1)
    result = np.empty(source.shape)

    def correct(row: int) -> None:
        values = source[row].reshape(len(axis), -1)[order]
        if method == "spline":
            line = _run_baseline(values, axis, width)
        else:
            line = _each_trace(values.astype(float), axis, method, options)
        result[row].reshape(len(axis), -1)[order] = np.subtract(values, line, out=line)

    parallel_map(correct, range(len(table)), "Baselines")
    return table.with_values(np.moveaxis(result, 1, position))


_BASELINE = Step("baseline", "background", _apply)


@register
def baseline(
    x: xr.DataArray,
    method: BaselineMethod | None = None,
    *,
    along: str | None = None,
    width: float | None = None,
    **options: Any,
) -> xr.DataArray:
    """Subtract the baseline along `time`, or along the spectral axis of spectra.

    Parameters
    ----------
    x
        Traces, runs or spectra.
    method
        "spline", the default along time, finds the stretches without peaks once for all
        wavelengths, so runs stay bilinear. Any other is pybaselines' of that name, such as "arpls"
        (the default for spectra), "asls", "snip" or "modpoly", fitted to each trace.
    along
        Another axis than the default one.
    width
        For "spline", the usual peak width at half height, in the axis' units. By default measured.
    **options
        Passed to pybaselines.

    Returns
    -------
    xarray.DataArray
        The data without its baseline.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study().sel(sample="blank_1")
    >>> bool(run.max() > 10), bool(abs(run.pr.baseline()).max() < 1)
    (True, True)
    """
    along = require_dim(x, along) if along else "time" if "time" in x.dims else spectral_dim(x)
    method = method or ("spline" if along == "time" else "arpls")
    if method != "spline":
        require_option("method", method, ["spline", *_single_trace_methods()])
    if (options and method == "spline") or (
        width is not None and (method != "spline" or width <= 0)
    ):
        raise SpecprError(
            "method='spline' takes a positive width; the others take pybaselines' options."
        )
    dim = "sample" if along == "time" else free_dim(x, along)
    return _BASELINE.run(x, dim, method=method, along=along, width=width, **options)
