"""Calibration of a plain table of areas."""

from __future__ import annotations

import numpy as np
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
from ..numerics.calibration import LOD_SIGMAS, WEIGHTINGS, fit_line
from .amounts import Amounts
from .calibration import Areas, Calibration


def _plain_areas(x: xr.DataArray | xr.Dataset) -> tuple[Table, Areas]:
    table = Table.of(x, "sample")
    if table.variable_dims != ("compound",):
        raise LabelError(f"Areas lie on 'sample' and 'compound', not {listing(as_array(x).dims)}.")
    area, names = table.matrix("A calibration"), [str(name) for name in table.labels("compound")]
    return table, Areas(names, area, area, area, 0 * area, [[[] for _ in names] for _ in area])


@method
def calibrate(
    areas: xr.DataArray,
    amounts: xr.DataArray | None = None,
    *,
    internal_standard: str | None = None,
    weighting: str = "1/x2",
    intercept: bool | None = None,
) -> xr.Dataset:
    """Calibrate a `(sample, compound)` table of areas, as `analyze` does its own.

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
    table, measured = _plain_areas(areas)
    stated = Amounts.of(table, amounts)
    if not stated.calibrated.any():
        raise LabelError(
            "No standard has an amount. Mark the standards by 'kind', or pass amounts."
        )
    if lacking := [name for name in stated.calibrated_names if name not in measured.names]:
        raise LabelError(f"The areas lack compound {listing(lacking)}.")
    calibration, used = Calibration.fit(measured, stated, internal_standard, weighting, intercept)
    declared = stated.on(measured.names)
    gain = calibration.gain(measured, declared)[0]
    for name, line in calibration.lines.items():
        column = measured.names.index(name)
        rows = used[:, column]
        x, y = declared[rows, column], (measured.area[:, column] * gain)[rows]
        error = fit_line(x, y, WEIGHTINGS[weighting], intercept=True).intercept_error
        calibration.lod[name] = LOD_SIGMAS * error / line.slope if error else np.nan
    variables = calibration.apply(measured, stated, used)
    return make_result("calibration", variables, table.coords, calibration.attrs())


@predicts("calibration")
def _predict(
    model: xr.Dataset, data: xr.DataArray | xr.Dataset, preprocessed: bool = False
) -> xr.Dataset:
    calibration = Calibration.restore(model)
    table, measured = _plain_areas(
        match(Table.of(data, "sample"), {"compound": model["compound"].values}).to_array()
    )
    stated = Amounts.of(table)
    calibration.require_units(stated)
    return make_result(
        "calibration", calibration.apply(measured, stated), table.coords, calibration.attrs()
    )
