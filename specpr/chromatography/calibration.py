"""From areas to concentrations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    LabelError,
    Variables,
    listing,
    require_option,
    require_result,
)
from ..numerics.arrays import Array
from ..numerics.calibration import LOD_SIGMAS, LOQ_SIGMAS, WEIGHTINGS, Line, fit_line, outliers
from .amounts import Amounts
from .detection import SATURATED
from .variables import PER_COMPOUND, cells, joined_flags, split_flags

_RANGE_MARGIN = 0.05  # beyond the standards by less than this is not extrapolation
_POOR_LINE = 0.1  # relative deviation of a standard
_CONTROL_LIMIT = 0.1  # relative deviation of a sample from its stated amount
_STORED = {
    name: name if name in ("slope", "intercept", "r_squared") else f"line_{name}"
    for name in Line._fields
}


@dataclass(frozen=True)
class Areas:
    """Areas on `(sample, compound)` with their range, the least detectable one, and remarks."""

    names: list[str]
    area: Array
    low: Array
    high: Array
    limit: Array
    flags: list[list[list[str]]]

    @classmethod
    def of(cls, measured: xr.Dataset) -> Areas:
        """The areas of a result. One that states no range, limit or flags has none."""
        area = cells(measured, "area").astype(float)
        low, high, limit, flags = (
            cells(measured, name) if name in measured.data_vars else default
            for name, default in (
                ("area_low", area),
                ("area_high", area),
                ("detection_limit", np.zeros(area.shape)),
                ("flags", np.full(area.shape, "")),
            )
        )
        names = [str(name) for name in measured["compound"].values]
        return cls(names, area, low, high, limit, split_flags(flags))

    def flag(self, where: Array, compound: int, remark: str) -> None:
        """Add `remark` for the samples `where`."""
        for sample in np.flatnonzero(where):
            self.flags[sample][compound].append(remark)


@dataclass(frozen=True)
class Calibration:
    """Each compound's line. `spiked` is the standards' amount of internal standard, if one."""

    lines: dict[str, Line]
    units: dict[str, str]
    lod: dict[str, float]
    internal_standard: str
    spiked: float

    @classmethod
    def fit(
        cls,
        areas: Areas,
        amounts: Amounts,
        internal_standard: str | None,
        weighting: str,
        intercept: bool | None,
    ) -> tuple[Calibration, Array]:
        """The calibration, and which samples each line rests on. Standards left out are flagged."""
        require_option("weighting", weighting, WEIGHTINGS)
        require_option("intercept", intercept, (None, True, False))
        names = amounts.calibrated_names
        declared, spiked = amounts.on(areas.names), np.nan
        if internal_standard is not None:
            require_option("internal_standard", internal_standard, names)
            levels = np.unique(amounts.on([internal_standard])[amounts.standard])
            spiked = levels[-1] if np.count_nonzero(levels) == 1 else np.nan
        units = dict(zip(amounts.names, amounts.units, strict=True))
        fitted = cls({}, units, {}, internal_standard or "", spiked)
        gain, used = fitted.gain(areas, declared)[0], np.zeros(areas.area.shape, bool)
        for name in names:
            column = areas.names.index(name)
            x, y = declared[:, column], areas.area[:, column] * gain
            offered = amounts.standard & (x > 0)
            found = offered & (y > 0)
            areas.flag(offered & ~found, column, "left out of the calibration")
            if not found.any():
                also = f" beside that of {internal_standard!r}" if internal_standard else ""
                raise DataError(f"No standard of {name!r} shows its peak{also}. Check the sheet.")
            noise = float(np.median((areas.limit[:, column] * gain)[found])) / LOD_SIGMAS
            in_range = found & [SATURATED not in flags[column] for flags in areas.flags]
            keep = in_range if in_range.any() else found.copy()
            keep[keep] = ~outliers(x[keep], y[keep], noise)
            areas.flag(found & ~keep, column, "outlying standard, left out of the calibration")
            line = fit_line(x[keep], y[keep], WEIGHTINGS[weighting], intercept, noise)
            if line.slope <= 0:
                raise DataError(
                    f"The area of {name!r} does not grow with its amount. Check the sample sheet."
                )
            if (
                np.abs(line.amount(y[keep]) / x[keep] - 1).max()
                > _POOR_LINE + 3 * noise / y[keep].min()
            ):
                areas.flag(areas.area[:, column] > 0, column, "poor calibration")
            fitted.lines[name], used[:, column] = line, keep
            # Areas that come without their noise show it only in the error of a free intercept.
            free = line if noise else fit_line(x[keep], y[keep], WEIGHTINGS[weighting], True)
            spread = float(np.hypot(noise, free.intercept_error)) or np.nan
            fitted.lod[name] = LOD_SIGMAS * spread / line.slope
        return fitted, used

    def gain(self, areas: Areas, declared: Array) -> tuple[Array, Array, Array]:
        """What turns areas into responses, with its relative range below and above."""
        if not self.internal_standard:
            return np.ones(len(declared)), np.zeros(len(declared)), np.zeros(len(declared))
        column = areas.names.index(self.internal_standard)
        amount = np.where(np.isnan(declared[:, column]), self.spiked, declared[:, column])
        area = np.where((areas.area[:, column] > 0) & (amount > 0), areas.area[:, column], np.nan)
        return (
            amount / area,
            1 - area / areas.high[:, column].clip(1e-300),
            area / areas.low[:, column].clip(1e-3 * area) - 1,
        )

    def apply(self, areas: Areas, amounts: Amounts, used: Array | None = None) -> Variables:
        """The variables that give concentrations. What casts doubt on one is added to the flags."""
        declared = amounts.on(areas.names)
        used = np.zeros(declared.shape, bool) if used is None else used
        gain, less, more = self.gain(areas, declared)
        value, low, high = np.full((3, *declared.shape), np.nan)
        for name, line in self.lines.items():
            column = areas.names.index(name)
            area, stated = areas.area[:, column], declared[:, column]
            found = area > 0
            x = np.where(found, np.maximum(line.amount(area * gain), 0), 0)
            own = name == self.internal_standard
            below = np.hypot((area - areas.low[:, column]) * gain / line.slope, x * less)
            above = np.hypot((areas.high[:, column] - area) * gain / line.slope, x * more)
            below, above = below * (not own), above * (not own)  # its own ratio is exactly 1
            margin = line.margin(x)
            value[:, column] = np.where(np.isinf(areas.high[:, column]), np.nan, x)
            low[:, column] = np.where(found, np.maximum(x - np.hypot(below, margin), 0), 0)
            high[:, column] = np.where(
                found, x + np.hypot(above, margin), np.fmax(above, self.lod[name])
            )
            sought = found & ~used[:, column] & (not own)
            areas.flag(found & (x < self.lod[name] * LOQ_SIGMAS / LOD_SIGMAS), column, "below LOQ")
            too_high = x > line.highest * (1 + _RANGE_MARGIN)
            too_low = x < line.lowest * (1 - _RANGE_MARGIN)
            areas.flag(sought & too_high, column, "extrapolated above the standards")
            areas.flag(sought & too_low, column, "extrapolated below the standards")
            off = np.abs(x - stated) > np.maximum(_CONTROL_LIMIT * stated, high[:, column] - x)
            left_out = np.array(
                [any("left out" in flag for flag in flags[column]) for flags in areas.flags]
            )
            control = (stated > 0) & ~used[:, column] & ~left_out
            areas.flag(off & control, column, "differs from its stated amount")
            areas.flag(found & (stated == 0), column, "found where stated absent")
            if self.internal_standard:
                self._flag_internal_standard(
                    areas, declared, column, np.isnan(gain) & (found | ~amounts.blank)
                )
                lost = (
                    np.isnan(gain)
                    & ~amounts.blank
                    & (declared[:, areas.names.index(self.internal_standard)] != 0)
                )
                value[lost, column] = low[lost, column] = high[lost, column] = np.nan
        units = {unit for name, unit in self.units.items() if name in self.lines}
        about = {"units": units.pop() or None if len(units) == 1 else None}
        return {
            "concentration": (PER_COMPOUND, value, about),
            "concentration_low": (PER_COMPOUND, low, about),
            "concentration_high": (PER_COMPOUND, high, about),
            "stated": (PER_COMPOUND, declared, about | {"long_name": "amount in the sample sheet"}),
            "response": (
                PER_COMPOUND,
                areas.area * gain[:, None],
                {"long_name": "what the calibration line is fitted to"},
            ),
            "in_calibration": (PER_COMPOUND, used),
            "flags": (PER_COMPOUND, joined_flags(areas.flags).reshape(used.shape)),
            "concentration_units": (
                "compound",
                np.array([self.units.get(name, "") for name in areas.names], str),
            ),
        } | self._stored(areas.names, about)

    def _flag_internal_standard(
        self, areas: Areas, declared: Array, column: int, missing: Array
    ) -> None:
        own = areas.names.index(self.internal_standard)
        areas.flag(missing, column, "no internal standard, or no amount of it")
        assumed = np.isnan(declared[:, own]) & ~missing
        areas.flag(assumed, column, "amount of internal standard taken from the standards")
        if column != own:
            serious = (SATURATED, "poor fit", "ambiguous", "cut by", "retention")
            troubled = [
                any(flag.startswith(serious) for flag in flags[own]) for flags in areas.flags
            ]
            areas.flag(
                troubled & (areas.area[:, column] > 0), column, "the internal standard is flagged"
            )

    def _stored(self, names: list[str], about: dict[str, Any]) -> Variables:
        none = Line(*[np.nan] * len(Line._fields))
        table = np.array([self.lines.get(name, none) for name in names], float).reshape(
            len(names), len(none)
        )
        lod = np.array([self.lod.get(name, np.nan) for name in names], float)
        limits = {
            "lod": ("compound", lod, about | {"long_name": "limit of detection"}),
            "loq": (
                "compound",
                lod * LOQ_SIGMAS / LOD_SIGMAS,
                about | {"long_name": "limit of quantitation"},
            ),
        }
        return {
            name: ("compound", column)
            for name, column in zip(_STORED.values(), table.T, strict=True)
        } | limits

    def attrs(self) -> dict[str, Any]:
        """The attributes that `restore` needs beside the variables."""
        return {
            "internal_standard": self.internal_standard,
            "internal_standard_amount": float(self.spiked),
        }

    @classmethod
    def restore(cls, result: xr.Dataset) -> Calibration:
        """The calibration that a study or a calibration holds."""
        require_result(
            result, ("study", "calibration"), *_STORED.values(), "lod", "concentration_units"
        )
        names = [str(name) for name in result["compound"].values]
        table = np.column_stack([result[name].values for name in _STORED.values()])
        lines = {
            name: Line(*row) for name, row in zip(names, table, strict=True) if not np.isnan(row[0])
        }
        internal_standard = result.attrs.get("internal_standard", "")
        if internal_standard and internal_standard not in names:
            raise LabelError(
                f"The internal standard {internal_standard!r} is no longer among {listing(names)}."
            )
        units, lod = (
            dict(zip(names, result[key].values.tolist(), strict=True))
            for key in ("concentration_units", "lod")
        )
        return cls(
            lines,
            units,
            lod,
            internal_standard,
            result.attrs.get("internal_standard_amount", np.nan),
        )

    def require_units(self, amounts: Amounts) -> None:
        """Refuse a new sheet that states a compound in other units than the standards did."""
        for name, unit in zip(amounts.names, amounts.units, strict=True):
            if unit and self.units.get(name, "") not in ("", unit):
                raise DataError(
                    f"{name!r} is stated in {unit}, but was calibrated in {self.units[name]}."
                )
