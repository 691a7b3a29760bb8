"""A whole study: runs and a sample sheet in, identified and quantified compounds out."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..cluster.library import best_matches
from ..core import (
    DataError,
    Table,
    Variables,
    as_array,
    method,
    predicts,
    require_option,
    require_result,
)
from ..core.physical import as_library
from ..core.replay import replay, replayed_recipe
from ..core.runs import Runs
from ..numerics.arrays import Array
from ..numerics.calibration import WEIGHTINGS
from .amounts import Amounts
from .background import ORIGIN, blanks_of, described, separate
from .calibrate import calibrated, calibrated_by
from .compounds import TABLE
from .identify import identify
from .quantify import quantify
from .variables import cells, extended

_CARRY_OVER = 0.01  # of a compound's smaller peaks: less in a blank is not worth a second pass


def _measured(
    runs: Runs,
    attrs: dict[str, Any],
    amounts: xr.DataArray | None,
    compounds: Callable[[xr.Dataset], xr.Dataset],
    width: Array | None = None,
) -> xr.Dataset:
    """The stages up to the areas: twice, if a blank holds a known compound.

    What is carried over into a blank, or added to it on purpose, must not be subtracted.
    """

    def stages(blanks: dict[int, Array]) -> xr.Dataset:
        found = separate(runs, attrs, width, blanks)
        return quantify(found, compounds(found), amounts=amounts)

    blanks, stated = blanks_of(runs), Amounts.of(runs.table, amounts).values
    measured = stages({row: run for row, run in blanks.items() if not (stated[row] > 0).any()})
    area, rows = cells(measured, "area"), list(blanks)
    smaller = np.array([np.quantile(each[each > 0], 0.25) if each.any() else 0 for each in area.T])
    least = np.maximum(_CARRY_OVER * smaller, 3 * cells(measured, "detection_limit")[rows])
    carried = (area[rows] > least) & measured["known"].values
    if not carried.any():
        return measured
    spectra = measured["spectra"].values.reshape(area.shape[1], -1)
    for row, held in zip(rows, carried, strict=True):
        profiles = runs.time.evened(measured["profiles"].values[row].T)
        blanks[row] = blanks[row] - profiles[:, held] @ spectra[held]
    return stages(blanks)


def _library_matches(runs: Runs, measured: xr.Dataset, library: xr.DataArray | None) -> Variables:
    count = measured.sizes["compound"]
    names, scores = np.full(count, ""), np.full(count, np.nan)
    if library is not None and count:
        # A library may cover only part of the range, unless it has steps to go through.
        entries = runs.library(library) if runs.source.entries else as_library(library)
        hits = best_matches(Table.of(measured["spectra"], "compound"), entries)
        names, scores = hits.identified.astype(str), hits.scores[:, 0]
    return {"library_match": ("compound", names), "library_similarity": ("compound", scores)}


@method
def analyze(
    runs: xr.DataArray,
    targets: xr.DataArray | None = None,
    internal_standard: str | None = None,
    *,
    amounts: xr.DataArray | None = None,
    retention_times: Mapping[str, float] | None = None,
    library: xr.DataArray | None = None,
    weighting: str = "1/x2",
    intercept: bool | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """Identify and quantify everything in `(sample, time, wavelength)`, as `read_runs` returns it.

    Each run loses its nearest blank and its baseline and is resolved as by `resolve`. Compounds are
    followed through the runs by spectrum and retention, and calibrated as by `calibrate`.

    Known compounds come from the standards in the sheet or in `amounts`, and from the spectra
    `targets`. `retention_times` tells which peak is which where mixed standards do not. All other
    peaks follow as unknowns, with areas and the `library_match` among `library` or else `targets`.
    `concentration_low` to `concentration_high` is a 95 % interval, and `flags` says what needs
    attention. `predict` applies the result to new runs.

    Examples
    --------
    >>> study = specpr.datasets.simulate_study(n_samples=3).pr.analyze()
    >>> study.compound.values.tolist()
    ['alpha', 'beta', 'gamma', 'delta', 'unknown 2.82']
    >>> one = study.sel(sample="sample_01")
    >>> float(one.concentration.sel(compound="beta").round()), float(one.true_beta.round())
    (25.0, 25.0)
    """
    require_option("weighting", weighting, WEIGHTINGS)
    x = as_array(runs)
    data = replace(Runs.of(x, "analyze", preprocessed), single=False)
    if internal_standard is not None:
        standards = Amounts.of(data.table, amounts).calibrated_names
        require_option("internal_standard", internal_standard, standards)
    measured = _measured(
        data,
        described(x, data, preprocessed),
        amounts,
        lambda found: identify(found, targets, amounts=amounts, retention_times=retention_times),
    )
    named = [] if targets is None else data.library(targets).labels().tolist()
    settings = {
        "targets": ", ".join(map(str, named)) or None,
        "retention_times": ", ".join(f"{n}={t:g}" for n, t in (retention_times or {}).items())
        or None,
    }
    matches = _library_matches(data, measured, targets if library is None else library)
    study = extended(measured, matches, settings, "study")
    return calibrated(study, amounts, internal_standard, weighting, intercept)


@predicts("study")
def _predict(
    study: xr.Dataset,
    data: xr.DataArray,
    preprocessed: bool = False,
    amounts: xr.DataArray | None = None,
) -> xr.Dataset:
    study = require_result(study, "study", *TABLE)
    x = replay(study, data, preprocessed, free=("time",)).to_array()
    runs = replace(Runs.of(x, "predict", preprocessed, replayed_recipe(study)), single=False)
    if (units := study["reference_time"].attrs.get("units", "min")) != runs.time_units:
        raise DataError(f"Time is in {runs.time_units}, but the study's was in {units}.")
    width = None
    if "peak_width" in study and "time" in study.dims:
        widths = study["peak_width"].sortby("time")
        width = np.interp(runs.time.even, widths["time"], widths)
    origin = {key: value for key, value in as_array(data).attrs.items() if key in ORIGIN}
    kept = {key: value for key, value in study.attrs.items() if key not in ORIGIN}
    measured = _measured(runs, origin | kept, amounts, lambda _: study, width)
    extra: Variables = {}
    for name, (dim, values) in _library_matches(runs, measured, None).items():
        saved = study[name].values if name in study else values[: study.sizes["compound"]]
        saved = saved.astype(str) if values.dtype.kind == "U" else saved
        extra[name] = (dim, np.append(saved, values[len(saved) :]))
    return calibrated_by(study, extended(measured, extra, kind="study"), amounts)
