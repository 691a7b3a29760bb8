"""Calibration as a stage: measured areas in, the same with concentrations out."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    LabelError,
    SpecprError,
    Table,
    as_array,
    listing,
    make_result,
    match,
    method,
    predicts,
    require_option,
)
from ..core.results import checks
from ..core.table import coords_of
from ._kernels.curves import WEIGHTINGS, Form, Weighting
from .amounts import Amounts
from .areas import Areas
from .calibration import SAVED, Calibration
from .concentrations import concentrations
from .flags import STALE
from .preparation import Preparation
from .variables import PER_COMPOUND, WHOLE, cells, extended

_SAME = 1e-5  # relative difference that rounding to float32 stays well within


def stated_amounts(measured: xr.Dataset, amounts: xr.DataArray | None = None) -> Amounts:
    """What the sheet's coordinates, or else `amounts`, say of the runs of a result."""
    table = Table(cells(measured, "area"), PER_COMPOUND, coords_of(measured))
    return Amounts.of(table, amounts)


def require_settings(
    stated: Amounts, internal_standard: str | None, weighting: str, intercept: bool | None
) -> None:
    """Refuse what cannot be calibrated, which `analyze` wants to know before its work."""
    require_option("weighting", weighting, WEIGHTINGS)
    require_option("intercept", intercept, (None, True, False))
    if internal_standard is None:
        return
    if not stated.calibrated_names:
        raise SpecprError(
            f"The internal standard {internal_standard!r} needs a sample sheet that marks the "
            "standards and gives their amounts, its own too. These runs have none."
        )
    require_option("internal_standard", internal_standard, stated.calibrated_names)


def _flag_stale(before: Calibration, after: Calibration, areas: Areas) -> None:
    """Flag compounds left on their saved curve, if the others' standards have moved off theirs."""
    saved = [name for name, calibrant in after.calibrants.items() if calibrant.source == SAVED]
    saved += [name for name, (reference, _) in after.relative.items() if reference in saved]
    for name in set(before.calibrants) - set(saved):
        old, new = (each.calibrants[name].curve for each in (before, after))
        top = np.array(min(old.highest, new.highest))
        if abs(new.response(top) - old.response(top)) > old.margin(top):
            for column in map(areas.names.index, set(saved) - {after.internal_standard}):
                areas.flag(areas.area[:, column] > 0, column, STALE)
            return


def _apply(before: Calibration, measured: xr.Dataset, stated: Amounts) -> xr.Dataset:
    areas, vials = Areas.of(measured), Preparation.of(coords_of(measured), stated)
    calibration, used = before.fitted(areas, stated, vials)
    _flag_stale(before, calibration, areas)
    responses = calibration.responses(areas, stated, vials)
    found = concentrations(calibration, areas, stated, responses, used)
    content, formula = vials.content(
        [found[f"concentration{end}"][1] for end in ("", "_low", "_high")],
        found["concentration_units"][1].tolist(),
    )
    formula = formula if calibration.calibrants else ""
    # The order of a table's columns, with the most important first.
    leading = list(content)[:3] * bool(formula) + list(found)[:4] * bool(calibration.calibrants)
    attrs = calibration.attrs() | {"content_formula": formula, WHOLE: np.array(used.shape)}
    return extended(measured, found | content, attrs, first=leading)


def calibrated(
    measured: xr.Dataset,
    amounts: xr.DataArray | None = None,
    internal_standard: str | None = None,
    weighting: str = "1/x2",
    intercept: bool | None = None,
    forms: Mapping[str, Form] | None = None,
    relative: Mapping[str, tuple[str, float]] | None = None,
) -> xr.Dataset:
    """`measured` with concentrations, on the standards among its runs. There may be none.

    It needs `area` on `(sample, compound)`, and uses `area_low`, `area_high`, `detection_limit`
    and `flags` if it has them. Amounts are the sheet's coordinates, unless `amounts` is given.
    `forms` and `relative` are as in `Calibration`.
    """
    stated = stated_amounts(measured, amounts)
    require_settings(stated, internal_standard, weighting, intercept)
    names = measured["compound"].values.astype(str).tolist()
    if lacking := [name for name in stated.calibrated_names if name not in names]:
        raise LabelError(f"The areas lack compound {listing(lacking)}.")
    plan = Calibration(internal_standard or "", weighting, intercept, forms or {}, relative or {})
    return _apply(plan, measured, stated)


def calibrated_by(
    saved: xr.Dataset,
    measured: xr.Dataset,
    amounts: xr.DataArray | None = None,
    forms: Mapping[str, Form] | None = None,
    relative: Mapping[str, tuple[str, float]] | None = None,
) -> xr.Dataset:
    """`measured`, which has all compounds of the `saved` study, with concentrations.

    A compound is calibrated anew if these runs have standards of it, and else as it was saved.
    """
    calibration, stated = Calibration.restore(saved), stated_amounts(measured, amounts)
    calibration.require_units(stated)
    forms, relative = (
        {**calibration.forms, **(forms or {})},
        {**calibration.relative, **(relative or {})},
    )
    calibration = replace(calibration, forms=forms, relative=relative)
    names = measured["compound"].values.astype(str).tolist()
    if strangers := [name for name in stated.calibrated_names if name not in names]:
        warnings.warn(
            f"The standards of {listing(strangers)} are not used: the saved study has only "
            f"{listing(names)}.",
            stacklevel=2,
        )
    return _apply(calibration, measured, stated)


@checks("study", "calibration")
def _require_measured_areas(result: xr.Dataset) -> None:
    """Refuse a result whose areas are no longer those that gave its concentrations."""
    # Arithmetic on a whole result, such as a mean, drops the flags and changes all else alike.
    if not {"area", "response", "flags"} <= set(result.data_vars):
        return
    if "response_per_area" not in result and result.attrs.get("internal_standard"):
        return
    area, response = result.variables["area"], result.variables["response"]
    expected = area * result.variables.get("response_per_area", 1.0)
    edited = (abs(expected - response) > _SAME * abs(response)) | (
        area.isnull() & response.notnull()
    )
    if edited.any():
        cell = result[["area"]].isel(
            dict(zip(edited.dims, np.argwhere(edited.values)[0], strict=True))
        )
        where = " in ".join(repr(cell[d].item()) for d in PER_COMPOUND[::-1] if d in cell.coords)
        raise DataError(
            f"The area of {where} has been changed by hand, and the other results do not follow "
            "it. Integrate the peak in a method file instead: see [[integrate]] in the file that "
            "save_method or --save-method writes."
        )


def _measured(x: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """A table of areas, or a result that has one, as the stages take it."""
    table = Table.of(x, "sample")
    if table.variable_dims != ("compound",):
        raise LabelError(f"Areas lie on 'sample' and 'compound', not {listing(as_array(x).dims)}.")
    area = table.matrix("A calibration")
    if isinstance(x, xr.Dataset) and "area" in x.data_vars and "sample" in x.dims:
        return extended(x, {}, kind="calibration")
    variables = {"area": (PER_COMPOUND, area, {"units": table.units})}
    return make_result("calibration", variables, table.coords)


@method
def calibrate(
    areas: xr.DataArray | xr.Dataset,
    amounts: xr.DataArray | None = None,
    *,
    internal_standard: str | None = None,
    weighting: Weighting = "1/x2",
    intercept: bool | None = None,
    curve: Form | None = None,
) -> xr.Dataset:
    """Turn a table of areas, or a result of `resolve`, into concentrations as `analyze` does.

    Parameters
    ----------
    areas
        Areas on `(sample, compound)`, or a result that has them as `area`.
    amounts
        The standards' amounts on `(sample, compound)`; by default those of the sample sheet.
    internal_standard
        A compound whose amount over its area multiplies the other areas of each run.
    weighting
        The weight of a standard in the least-squares fit.
    intercept
        Whether the curve has one; by default only if it is significant at 1 %.
    curve
        By default a line, unless the standards reject it. A quadratic adds `curvature` × amount²
        to `intercept` + `slope` × amount, and a power curve is `slope × amount^exponent`.

    Returns
    -------
    xarray.Dataset
        `predict` reads further areas on these curves.

        - `concentration`, `concentration_low`, `concentration_high`: the amount in the vial, with
          its 95 % prediction interval, in `concentration_units`.
        - `content`, `content_low`, `content_high`: the same in the original sample, in
          `content_units`.
        - `flags`: what needs attention, as text that is empty when all is well.
        - `area`, `stated`: the areas as given, and the standards' amounts.
        - `response`, `response_per_area`: what the curve is fitted to, and its ratio to the area.
        - `relative_injection`: each run's injection volume over the usual one.
        - `in_calibration`: whether a standard was used.
        - `curve`, `slope`, `intercept`, `curvature`, `exponent`, `r_squared`: each compound's
          curve.
        - `lod`, `loq`: the limits of detection and quantitation.
        - `calibrated_on`, `curve_stated`: which standards the curve rests on, and whether its
          form was asked for.
        - `relative_to`, `response_factor`: for a compound that is read on another's curve.
        - `line_*`: the errors, scatter and range of the fit, from which `predict` makes its
          intervals.

    References
    ----------
    ICH Q2, Validation of Analytical Procedures: the limits are 3.3 σ and 10 σ over the slope.

    Examples
    --------
    >>> labels = {"sample": ["low", "high", "juice"], "compound": ["caffeine"]}
    >>> areas = xr.DataArray([[20.0], [80.0], [50.0]], labels)
    >>> amounts = xr.DataArray([[10.0], [40.0], [np.nan]], labels)
    >>> float(areas.pr.calibrate(amounts).concentration.sel(sample="juice")[0].round(6))
    25.0
    """
    measured = _measured(areas)
    require_option("curve", curve, (None, *get_args(Form)))
    if not (names := stated_amounts(measured, amounts).calibrated_names):
        raise LabelError(
            "No standard has an amount. Mark the standards by 'kind', or pass amounts."
        )
    forms = dict.fromkeys(names, curve) if curve else {}
    return calibrated(measured, amounts, internal_standard, weighting, intercept, forms)


@predicts("calibration")
def _predict(
    model: xr.Dataset,
    data: xr.DataArray | xr.Dataset,
    preprocessed: bool = False,
    amounts: xr.DataArray | None = None,
) -> xr.Dataset:
    wanted = match(Table.of(data, "sample"), {"compound": model["compound"].values}).to_array()
    whole = isinstance(data, xr.Dataset) and "sample" in data.dims
    measured = _measured(data.sel(compound=wanted["compound"].values) if whole else wanted)
    return calibrated_by(model, measured, amounts)
