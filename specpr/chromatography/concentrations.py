"""Areas read on their calibration curves, with intervals and with what casts doubt on them."""

from typing import Any

import numpy as np

from ..core import Variables
from ..numerics.arrays import Array
from ._kernels.curves import CalibrationCurve
from .amounts import Amounts
from .areas import Areas
from .calibration import Calibrant, Calibration, Responses
from .flags import (
    ASSUMED_INTERNAL,
    BELOW_LOQ,
    BEYOND_CURVE,
    DOUBTFUL_INTERNAL,
    NO_INTERNAL,
    NOT_AS_STATED,
    NOT_FOUND,
    ODD_INTERNAL,
    OUTLIER,
    POOR_CALIBRATION,
    TOO_HIGH,
    TOO_LOW,
    UNEXPECTED,
)
from .variables import PER_COMPOUND, joined_flags

_RANGE_MARGIN = 0.05  # beyond the standards by less than this is not extrapolation
_MOST = 2  # times the amount in proportion, that a response below the standards is read as
_POOR = 0.1  # the relative deviation of a standard or a control that is too much
_SCATTERED = _POOR / 2  # the standard deviation at which one standard in twenty has that
_RECOVERY = 0.5  # laboratories accept 50 to 150 % of the internal standard's usual area


def _read(calibrant: Calibrant, response: Array, below: Array, above: Array, own: bool) -> Array:
    """The amounts, with the low and high ends of their intervals.

    Beyond the standards the shape of a curve is a guess, so the interval also holds the amount
    that is in proportion to the nearest standard. A compound on a curve that is not its `own` is
    usually far below the standards, where an intercept would swamp it: it gets that amount.
    """
    curve = calibrant.curve
    on_curve, in_proportion = curve.amount(response), curve.in_proportion(response)
    # A negative intercept would make a sizeable amount of the faintest trace.
    on_curve = np.where(
        in_proportion < curve.lowest, on_curve.clip(max=_MOST * in_proportion), on_curve
    )
    amount = on_curve if own else np.where(in_proportion < curve.lowest, in_proportion, on_curve)
    margin = curve.margin(np.where(np.isinf(amount), in_proportion, amount))
    ends = response - np.hypot(below, margin), response + np.hypot(above, margin)
    low, high = curve.amount(np.array(ends))
    misfit = curve.misfit(in_proportion)
    low = np.minimum(low, curve.in_proportion(np.maximum(ends[0], 0))) / misfit
    high = np.maximum(high, curve.in_proportion(ends[1])) * misfit
    missed = np.maximum(curve.amount(above), curve.in_proportion(above))
    absent = [0 * low, 0 * low, np.fmax(missed, calibrant.lod)]
    return np.where(response > 0, [amount, low, high], np.nan_to_num(absent, posinf=np.inf))


def _is_poor(curve: CalibrationCurve, amount: Array, noise: Array) -> Array:
    """Which amounts lie near standards that miss the curve by more than `noise` explains."""
    amount = np.where(np.isfinite(amount), amount, curve.highest)
    nearest = amount.clip(curve.lowest, curve.highest)
    allowed = np.hypot(_SCATTERED * curve.response(nearest), noise)
    scattered = curve.variance(nearest) > allowed**2
    return np.asarray(scattered | (curve.misfit(amount) > 1 + _POOR))


def _flag_amounts(
    areas: Areas, column: int, calibrant: Calibrant, read: Array, stated: Array, used: Array
) -> None:
    """Flag one compound's amounts, `read` with their intervals, against its curve and the sheet."""
    (amount, _, high), curve, found = read, calibrant.curve, areas.area[:, column] > 0
    sought, left_out = found & ~used, areas.flagged(column, (NOT_FOUND, OUTLIER))
    with np.errstate(invalid="ignore", divide="ignore"):
        noise = amount * areas.limit[:, column] / areas.area[:, column]
        # A standard's own deviation has widened the interval, so the interval cannot be used to
        # judge it.
        allowed = np.where(used, _POOR * stated + noise, np.maximum(_POOR * stated, high - amount))
    remarks = {
        BEYOND_CURVE: np.isinf(amount),
        BELOW_LOQ: found & (amount < calibrant.loq),
        TOO_HIGH: sought & (amount > curve.highest * (1 + _RANGE_MARGIN)),
        TOO_LOW: sought & (amount < curve.lowest * (1 - _RANGE_MARGIN)),
        NOT_AS_STATED: (stated > 0) & ~left_out & (np.abs(amount - stated) > allowed),
        UNEXPECTED: found & (stated == 0),
    }
    for remark, where in remarks.items():
        areas.flag(where, column, remark)


def concentrations(
    calibration: Calibration, areas: Areas, amounts: Amounts, responses: Responses, used: Array
) -> Variables:
    """The variables that give concentrations. What casts doubt on one is added to the flags."""
    stated, load, gain, less, more, recovery = responses
    read = np.full((3, *stated.shape), np.nan)
    internal = calibration.internal_standard
    own = areas.names.index(internal) if internal else -1
    doubtful = areas.flagged(own) if internal else np.zeros(len(gain), bool)
    for name, calibrant in calibration.calibrants.items():
        column = areas.names.index(name)
        area, found = areas.area[:, column], areas.area[:, column] > 0
        varies = name != internal  # its ratio to itself is exactly 1
        below = np.hypot(area - areas.low[:, column], area * less) * gain
        above = np.hypot(areas.high[:, column] - area, area * more) * gain
        below, above = (np.where(varies, end, 0) for end in (below, above))
        each = _read(calibrant, area * gain, below, above, name not in calibration.relative)
        noise = areas.limit[:, column] * gain
        poor = found & ~used[:, column] & _is_poor(calibrant.curve, each[0], noise)
        areas.flag(poor & ~np.isnan(gain), column, POOR_CALIBRATION)
        missing = np.isnan(gain) & (found | ~amounts.blank)
        each[:, missing & (found | (stated[:, own] != 0))] = np.nan
        in_use = used[:, column] | (not varies)
        _flag_amounts(areas, column, calibrant, each, stated[:, column] * load, in_use)
        each[0, np.isinf(each[0]) | np.isinf(areas.high[:, column])] = np.nan
        read[..., column] = each / load
        if internal:
            areas.flag(missing, column, NO_INTERNAL)
            areas.flag(np.isnan(stated[:, own]) & ~missing, column, ASSUMED_INTERNAL)
            areas.flag(doubtful & found & varies, column, DOUBTFUL_INTERNAL)
            areas.flag(np.abs(recovery - 1) > _RECOVERY, column, ODD_INTERNAL)
    units = {calibrant.units for calibrant in calibration.calibrants.values()}
    about: dict[str, Any] = {"units": units.pop() or None if len(units) == 1 else None}
    return {
        "concentration": (PER_COMPOUND, read[0], about),
        "concentration_low": (PER_COMPOUND, read[1], about),
        "concentration_high": (PER_COMPOUND, read[2], about),
        "flags": (PER_COMPOUND, joined_flags(areas.flags).reshape(used.shape)),
        "stated": (PER_COMPOUND, stated, about | {"long_name": "amount in the sample sheet"}),
        "response": (
            PER_COMPOUND,
            areas.area * gain[:, None],
            {"long_name": "what the calibration curve is fitted to"},
        ),
        "in_calibration": (PER_COMPOUND, used),
        "response_per_area": ("sample", gain),
        "relative_injection": ("sample", load, {"long_name": "injection volume over the usual"}),
    } | calibration.variables(areas.names, about)
