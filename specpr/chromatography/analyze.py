"""A whole study: runs and a sample sheet in, identified and quantified compounds out."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..cluster.library import best_matches
from ..core import (
    DataError,
    LabelError,
    Table,
    Variables,
    as_array,
    method,
    predicts,
    require_result,
)
from ..core.replay import replay, replayed_recipe
from ..io.provenance import INPUTS, LEFT_OUT, origin, recorded
from ..io.source import PathLike
from ..numerics.arrays import Array
from ..preprocess.physical import as_library
from ..preprocess.runs import Runs
from ._kernels.curves import Weighting
from .amounts import Amounts
from .background import ORIGIN, blanks_of, described, separate
from .calibrate import calibrated, calibrated_by, require_settings
from .compounds import TABLE
from .identify import identify
from .method import read_method
from .preparation import Preparation
from .quantify import quantify
from .routine import as_in_study, carried_over, finished, with_peaks, without_excluded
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


def _injected(runs: Runs, stated: Amounts, amounts: xr.DataArray | None) -> xr.DataArray | None:
    """The amounts that the standards' areas are in proportion to, if their volumes differ."""
    if not stated.calibrated.any():
        return amounts
    vials = Preparation.of(runs.table.coords, stated)
    load = vials.load(vials.usual_volume())
    if (load[stated.standard] == 1).all():
        return amounts
    labels = {"sample": runs.table.labels(), "compound": stated.names}
    return xr.DataArray(stated.values * load[:, None], labels)


def _records(runs: xr.DataArray, /, **inputs: object) -> dict[str, str]:
    """The attributes that name the runs' files and these further `inputs`."""
    files = [file for role, each in inputs.items() for file in origin(role.replace("_", " "), each)]
    return recorded(runs.attrs, files)


@method
def analyze(
    runs: xr.DataArray,
    targets: xr.DataArray | None = None,
    internal_standard: str | None = None,
    *,
    method: PathLike | Mapping[str, Any] | None = None,
    amounts: xr.DataArray | None = None,
    retention_times: Mapping[str, float] | None = None,
    library: xr.DataArray | None = None,
    weighting: Weighting | None = None,
    intercept: bool | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """Identify and quantify everything in a set of runs.

    It composes the stages `background`, `identify`, `quantify` and `calibrate`. Known compounds
    come from the standards and the `targets`, and all other peaks follow as unknowns.

    Parameters
    ----------
    runs
        `(sample, time, wavelength)` or `(sample, time)`, as `read_runs` returns it.
    targets
        Spectra of compounds to look for.
    internal_standard
        The name of a compound of the sheet, which the other areas are divided by.
    method
        A TOML file such as `save_method` writes, or a dict with the same keys. It names peaks,
        excludes runs, integrates by hand and sets limits. The other arguments overrule it.
    amounts
        The standards' amounts on `(sample, compound)`, in place of the sheet's columns.
    retention_times
        Which peak each compound is, where mixed standards do not tell.
    library
        Spectra to compare the unknowns with; by default the `targets`.
    weighting, intercept
        As in `calibrate`, with the same defaults.
    preprocessed
        Take the runs as they are, whatever their recorded steps say.

    Returns
    -------
    xarray.Dataset
        All that `resolve` returns and all that `calibrate` returns: above all `concentration`
        and `content` on `(sample, compound)`, and `flags`, which say what needs attention. Also:

        - `library_match`, `library_similarity`: the nearest spectrum of the `library`.
        - `area_percent`, `relative_retention`, `total_impurities`: the figures of a purity test.
        - `replicates`, `suitability*`: system suitability, with its values and limits.

        `predict` applies the result to new runs, and takes a `method` and `amounts` for them.

    Examples
    --------
    >>> study = specpr.datasets.simulate_study(n_samples=3).pr.analyze()
    >>> study.compound.values.tolist()
    ['alpha', 'beta', 'gamma', 'delta', 'unknown 2.82']
    >>> one = study.sel(sample="sample_01")
    >>> float(one.concentration.sel(compound="beta").round()), float(one.true_beta.round())
    (25.0, 25.0)
    """
    plan = read_method(method)
    internal = plan.internal_standard if internal_standard is None else internal_standard
    weights = plan.weighting or "1/x2" if weighting is None else weighting
    intercept = plan.intercept if intercept is None else intercept
    x = without_excluded(as_array(runs), plan)
    data = replace(Runs.of(x, "analyze", preprocessed), single=False)
    stated = Amounts.of(data.table, amounts)
    require_settings(stated, internal, weights, intercept)
    sought = [] if targets is None else [str(name) for name in data.library(targets).labels()]
    times = {n: t for n, t in plan.retention.items() if n in (*stated.calibrated_names, *sought)}
    times |= retention_times or {}
    injected = _injected(data, stated, amounts)
    measured = _measured(
        data,
        described(x, data, preprocessed),
        injected,
        lambda found: identify(found, targets, amounts=injected, retention_times=times),
    )
    settings = _records(x, runs=runs, method=method, targets=targets, library=library) | {
        "internal_standard": internal or "",
        "targets": ", ".join(sought) or None,
        "retention_times": ", ".join(f"{n}={t:g}" for n, t in (retention_times or {}).items())
        or None,
    }
    matches = _library_matches(data, measured, targets if library is None else library)
    # The study holds its method as it was applied, without what an argument overruled.
    plan = replace(plan, internal_standard=None, weighting=None, intercept=None)
    calibrate = partial(
        calibrated,
        internal_standard=internal,
        weighting=weights,
        intercept=intercept,
        forms=plan.forms,
        relative=plan.relative,
    )
    return finished(extended(measured, matches, settings, "study"), data, plan, amounts, calibrate)


@predicts("study")
def _predict(
    study: xr.Dataset,
    data: xr.DataArray,
    preprocessed: bool = False,
    amounts: xr.DataArray | None = None,
    method: PathLike | Mapping[str, Any] | None = None,
) -> xr.Dataset:
    study = require_result(study, "study", *TABLE)
    if "compound" not in study.dims:
        raise LabelError("Keep the dimension 'compound': select with a list, as in compound=['a'].")
    plan = carried_over(study, read_method(method), as_array(data))
    given = as_in_study(study, without_excluded(as_array(data), plan))
    amounts = None if amounts is None else as_in_study(study, amounts)
    x = replay(study, given, preprocessed, free=("time",)).to_array()
    runs = replace(Runs.of(x, "predict", preprocessed, replayed_recipe(study)), single=False)
    if (units := study["reference_time"].attrs.get("units", "min")) != runs.time_units:
        raise DataError(f"Time is in {runs.time_units}, but the study's was in {units}.")
    width = None
    if "peak_width" in study and "time" in study.dims:
        widths = study["peak_width"].sortby("time")
        width = np.interp(runs.time.even, widths["time"], widths)
    own = (*ORIGIN, INPUTS, LEFT_OUT)
    attrs = {key: value for key, value in study.attrs.items() if key not in own}
    attrs |= {key: value for key, value in given.attrs.items() if key in ORIGIN}
    attrs |= _records(given, runs=data, saved_study=study, method=method)
    seen = with_peaks(study)
    measured = _measured(runs, attrs, amounts, lambda _: seen, width)
    extra: Variables = {}
    for name, (dim, values) in _library_matches(runs, measured, None).items():
        saved = seen[name].values if name in seen else values[: seen.sizes["compound"]]
        saved = saved.astype(str) if values.dtype.kind == "U" else saved
        extra[name] = (dim, np.append(saved, values[len(saved) :]))
    calibrate = partial(calibrated_by, study, forms=plan.forms, relative=plan.relative)
    return finished(extended(measured, extra, kind="study"), runs, plan, amounts, calibrate, study)
