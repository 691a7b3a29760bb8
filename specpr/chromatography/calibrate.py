"""Calibration as a stage: measured areas in, the same with concentrations out."""

from __future__ import annotations

import xarray as xr

from ..core import (
    LabelError,
    Table,
    as_array,
    listing,
    make_result,
    match,
    method,
    predicts,
)
from ..core.table import coords_of
from .amounts import Amounts
from .calibration import Areas, Calibration
from .variables import PER_COMPOUND, extended

_INTERCEPTS = {None: "if significant", True: "fitted", False: "none"}


def _stated(measured: xr.Dataset, amounts: xr.DataArray | None) -> Amounts:
    area = measured.variables["area"].transpose(*PER_COMPOUND)
    return Amounts.of(Table(area.values, PER_COMPOUND, coords_of(measured)), amounts)


def calibrated(
    measured: xr.Dataset,
    amounts: xr.DataArray | None = None,
    internal_standard: str | None = None,
    weighting: str = "1/x2",
    intercept: bool | None = None,
) -> xr.Dataset:
    """`measured` with concentrations, on the standards among its runs. There may be none.

    It needs `area` on `(sample, compound)`, and uses `area_low`, `area_high`, `detection_limit`
    and `flags` if it has them. Amounts are the sheet's coordinates, unless `amounts` is given.
    """
    areas, stated = Areas.of(measured), _stated(measured, amounts)
    if lacking := [name for name in stated.calibrated_names if name not in areas.names]:
        raise LabelError(f"The areas lack compound {listing(lacking)}.")
    calibration, used = Calibration.fit(areas, stated, internal_standard, weighting, intercept)
    settings = {"weighting": weighting, "intercept": _INTERCEPTS[intercept]}
    variables = calibration.apply(areas, stated, used)
    return extended(measured, variables, calibration.attrs() | settings)


def calibrated_by(
    saved: xr.Dataset, measured: xr.Dataset, amounts: xr.DataArray | None = None
) -> xr.Dataset:
    """`measured`, which has all compounds of the `saved` study, with concentrations as in that."""
    calibration, stated = Calibration.restore(saved), _stated(measured, amounts)
    calibration.require_units(stated)
    return extended(measured, calibration.apply(Areas.of(measured), stated), calibration.attrs())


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
    weighting: str = "1/x2",
    intercept: bool | None = None,
) -> xr.Dataset:
    """Calibrate a `(sample, compound)` table of areas or a result of `resolve`, as `analyze` does.

    The line response = intercept + slope × amount is fitted with the `weighting` "1/x2", "1/x" or
    "none". By default it passes through the origin unless the intercept is significant at 1 %. With
    an `internal_standard`, the response is area × its amount / its area. Amounts come from the
    sample sheet's coordinates unless `amounts` is given. Intervals are 95 % prediction intervals.
    A table of areas shows no noise, so `lod` and `loq` are 3.3 and 10 standard errors of a free
    intercept, over the slope (ICH Q2).

    Examples
    --------
    >>> labels = {"sample": ["low", "high", "juice"], "compound": ["caffeine"]}
    >>> areas = xr.DataArray([[20.0], [80.0], [50.0]], labels)
    >>> amounts = xr.DataArray([[10.0], [40.0], [np.nan]], labels)
    >>> float(areas.pr.calibrate(amounts).concentration.sel(sample="juice")[0].round(6))
    25.0
    """
    measured = _measured(areas)
    if not _stated(measured, amounts).calibrated.any():
        raise LabelError(
            "No standard has an amount. Mark the standards by 'kind', or pass amounts."
        )
    return calibrated(measured, amounts, internal_standard, weighting, intercept)


@predicts("calibration")
def _predict(
    model: xr.Dataset, data: xr.DataArray | xr.Dataset, preprocessed: bool = False
) -> xr.Dataset:
    wanted = match(Table.of(data, "sample"), {"compound": model["compound"].values}).to_array()
    whole = isinstance(data, xr.Dataset) and "sample" in data.dims
    return calibrated_by(
        model, _measured(data.sel(compound=wanted["compound"].values) if whole else wanted)
    )
