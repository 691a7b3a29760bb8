"""A method applied around the measuring: to the runs before it, and to the areas after it."""

import json
from collections.abc import Callable, Collection
from dataclasses import fields, replace
from typing import Any

import numpy as np
import xarray as xr

from ..core import listing
from ..core.storage import PREFIX
from ..io.provenance import recorded
from ..preprocess.runs import Runs
from .amounts import Amounts
from .by_hand import integrated, require_times
from .calibrate import stated_amounts
from .composition import (
    absorbance_at,
    at_wavelength,
    composition,
    main_compound,
    percent_wavelength,
    require_wavelength,
    shares,
)
from .flags import EXCLUDED
from .method import Method, MethodError, SuitabilityLimits, method_of, require_name, stated_keys
from .naming import named, relabelled, without, without_ignored
from .quantify import resolutions
from .suitability import with_suitability
from .variables import PER_COMPOUND, cells, extended

_RENAMED, _ADDED = f"{PREFIX}renamed", f"{PREFIX}added"

# Below this share of a compound's strongest absorbance, its spectrum is only noise.
_LEAST_ABSORBANCE = 0.002
_FIXED_BY_THE_STUDY = ("wavelength", "internal_standard", "weighting", "intercept")

Calibrator = Callable[[xr.Dataset, xr.DataArray | None], xr.Dataset]


def _run_names(runs: xr.DataArray) -> list[str]:
    given = np.atleast_1d(runs.coords.get("sample", ()))
    return [str(name) for name in given] or [str(n) for n in range(runs.sizes.get("sample", 1))]


def without_excluded(runs: xr.DataArray, method: Method) -> xr.DataArray:
    """The runs that the method keeps. Its runs, times and wavelength must be among theirs."""
    names = _run_names(runs)
    for name in method.exclude:
        require_name(name, names, "exclude", "a run")
    for each in method.integrate:
        if each.run is not None:
            require_name(each.run, names, "integrate", "a run")
    require_wavelength(runs, method.wavelength)
    if "time" in runs.dims and runs.sizes["time"] and runs["time"].dtype.kind in "fiu":
        require_times(method, runs["time"].values)
    if not method.exclude:
        return runs
    if not (kept := [row for row, name in enumerate(names) if name not in method.exclude]):
        raise MethodError("The method excludes every run.")
    reasons = {run: EXCLUDED + f": {why}" * bool(why) for run, why in method.exclude.items()}
    return runs.isel(sample=kept).assign_attrs(recorded(runs.attrs, [], reasons))


def _added(study: xr.Dataset) -> list[str]:
    """The compounds that the study's method names, and of which no peak was found."""
    return list(json.loads(study.attrs.get(_ADDED, "[]")))


def carried_over(study: xr.Dataset, given: Method, runs: xr.DataArray) -> Method:
    """The method for new `runs`: the study's own, updated with what is `given` for them.

    Entries about single runs of the study, such as exclusions, are dropped. They may be given again
    even though those runs are absent.
    """
    own, names = method_of(study), study["compound"].values.tolist()
    as_saved = replace(
        own,
        internal_standard=study.attrs.get("internal_standard"),
        weighting=study.attrs.get("weighting"),
        intercept={"fitted": True, "none": False}.get(study.attrs.get("intercept", "")),
    )
    for key in _FIXED_BY_THE_STUDY:
        if getattr(given, key) not in (None, getattr(as_saved, key)):
            raise MethodError(
                f"The method's {key} is not that of the saved study, whose calibration rests on "
                "it. Use analyze to change it."
            )
    here = _run_names(runs)
    compounds = {}
    for name, peak in own.compounds.items():
        if peak.relative_to not in names:
            peak = replace(peak, relative_to=None, response_factor=None)
        if name in names:
            # A peak that the study itself lacks is no mistake in the new runs either.
            compounds[name] = replace(peak, optional=peak.optional or name in _added(study))
    general = [each for each in own.integrate if each.run is None and each.compound in names]
    new = [
        i
        for i in given.integrate
        if i not in general and (i not in own.integrate or str(i.run) in here)
    ]
    limits = vars(own.suitability) | stated_keys(given.suitability)
    changes: dict[str, Any] = {"main": own.main if own.main in names else None}
    changes |= {
        key.name: getattr(given, key.name)
        for key in fields(Method)
        if key.name in stated_keys(given)
    }
    return replace(
        replace(own, **changes),
        compounds=compounds | given.compounds,
        exclude={r: why for r, why in given.exclude.items() if r in here or r not in own.exclude},
        integrate=general + new,
        suitability=SuitabilityLimits(**limits),
    )


def as_in_study(study: xr.Dataset, data: xr.DataArray) -> xr.DataArray:
    """New runs or amounts, with the names that the study's method gave the sheet's compounds."""
    return relabelled(data, json.loads(study.attrs.get(_RENAMED, "{}")))


def with_peaks(study: xr.Dataset) -> xr.Dataset:
    """The study without the compounds that only its method knows of, which it seeks anew."""
    return study.drop_sel(compound=_added(study), errors="ignore") if _added(study) else study


def _require_compounds(
    measured: xr.Dataset, method: Method, stated: Amounts, saved: Collection[str]
) -> None:
    """Refuse what the method says of compounds that are not there, or have no calibration."""
    names, standards = measured["compound"].values.tolist(), stated.calibrated_names
    calibrated = [name for name in (*standards, *saved) if name not in method.relative]
    if method.main:
        require_name(method.main, names, "main", "a compound")
    for name, peak in method.compounds.items():
        if peak.retention is None:
            require_name(name, names, "[compounds]", "in the sheet, and has no retention")
        if peak.curve:
            require_name(name, calibrated, "curve", "a compound with standards")
        if peak.relative_to:
            require_name(peak.relative_to, calibrated, "relative_to", "a compound with standards")
            if name in standards:
                raise MethodError(f"{name!r} has standards of its own. Remove its relative_to.")
    if method.wavelength:
        weak = absorbance_at(measured, method.wavelength) < _LEAST_ABSORBANCE
        if unseen := [name for name in np.array(names)[weak].tolist() if name in standards]:
            raise MethodError(
                f"{listing(unseen)} does not absorb at the method's wavelength, "
                f"{method.wavelength:g} nm. Choose another, or none."
            )


def _saved_or(saved: xr.Dataset | None, key: str, default: Any) -> Any:
    return default if saved is None else saved.attrs.get(key, default)


def finished(
    measured: xr.Dataset,
    runs: Runs,
    method: Method,
    amounts: xr.DataArray | None,
    calibrate: Calibrator,
    saved: xr.Dataset | None = None,
) -> xr.Dataset:
    """The study of `measured` areas: corrected by the method, calibrated and judged.

    `calibrate(measured, amounts)` gives the concentrations. For `predict`, `saved` is the study.
    """
    measured = at_wavelength(without_ignored(measured, method), method.wavelength)
    measured, renames, added = named(measured, method)
    amounts = None if amounts is None else relabelled(amounts, renames)
    measured, stated = integrated(measured, runs, method), stated_amounts(measured, amounts)
    names, internal = measured["compound"].values, measured.attrs.get("internal_standard", "")
    earlier = [] if saved is None else saved["compound"].values.tolist()
    has_curve = [] if saved is None else saved["compound"].values[saved["slope"].notnull()].tolist()
    _require_compounds(measured, method, stated, has_curve)

    main = _saved_or(saved, "main_compound", "")
    if method.main or main not in names:
        main = main_compound(measured, method, stated, internal)
    wavelength = percent_wavelength(measured, method, main)
    if method.report_from:
        reaches = (shares(measured, wavelength, internal)[~stated.blank] >= method.report_from).any(
            axis=0
        )
        wanted = [main, *earlier, *(each.compound for each in method.integrate)]
        measured = without(measured, ~(reaches | measured["known"].values | np.isin(names, wanted)))
    if method != Method():
        # Resolution must be found again: the preceding peak may be gone, or have another width.
        apart = resolutions(cells(measured, "retention_time"), cells(measured, "width"))
        measured = extended(measured, {"resolution": (PER_COMPOUND, apart)})
    study = calibrate(measured, amounts)
    renames = json.loads(_saved_or(saved, _RENAMED, "{}")) | renames
    attrs = {
        "main_compound": main,
        "area_percent_wavelength": wavelength,
        "method": json.dumps(stated_keys(method), ensure_ascii=False)
        if method != Method()
        else None,
        _RENAMED: json.dumps(renames) if renames else None,
        _ADDED: json.dumps(added) if added else None,
    }
    study = extended(study, composition(study, method, main, wavelength, stated.blank), attrs)
    return with_suitability(study, method.suitability, stated)
