"""The calibration of a study's compounds: fitted to its standards, stored and restored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, Variables, listing, require_result
from ..numerics.arrays import Array
from ._kernels.curve_choice import choose_curve, outliers, with_misfits
from ._kernels.curves import (
    LOD_SIGMAS,
    LOQ_SIGMAS,
    WEIGHTINGS,
    CalibrationCurve,
    Form,
    Standards,
    blank_deviation,
    rescaled,
)
from .amounts import Amounts
from .areas import Areas
from .flags import NOT_FOUND, OUTLIER, SATURATED
from .preparation import Preparation

OWN, SAVED, SCALED = "its standards", "the saved study", "the saved curve, scaled to its standards"

_INTERCEPTS = {None: "if significant", True: "fitted", False: "none"}
_LEVELS_FOR_A_SHAPE = 3  # fewer standards than this only scale a saved curve
_PLAIN = ("slope", "intercept", "r_squared", "curvature", "exponent")
_STORED = {name: name if name in _PLAIN else f"line_{name}" for name in CalibrationCurve._fields}
_STORED["form"] = "curve"


class Calibrant(NamedTuple):
    """One compound's curve with its limits. `source` says where the curve comes from."""

    curve: CalibrationCurve
    lod: float
    loq: float
    units: str
    source: str = OWN


class Responses(NamedTuple):
    """What the curves relate in each run.

    An area times `gain`, whose relative range is `less` to `more`, is the response to the
    concentration times `load`. `stated` are the sheet's concentrations on `(sample, compound)`.
    `recovery` is the internal standard's area over that which the standards lead one to expect.
    """

    stated: Array
    load: Array
    gain: Array
    less: Array
    more: Array
    recovery: Array


@dataclass(frozen=True)
class Calibration:
    """How a study is calibrated, and with what outcome.

    `forms` are the curves that were asked for, and `relative` the reference and response factor of
    compounds that are read on another's. `spiked` is the standards' amount of internal standard,
    `volume` their injection volume, and `internal_area` their area for each unit of that amount.
    """

    internal_standard: str = ""
    weighting: str = "1/x2"
    intercept: bool | None = None
    forms: Mapping[str, Form] = field(default_factory=dict)
    relative: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    calibrants: Mapping[str, Calibrant] = field(default_factory=dict)
    spiked: float = np.nan
    volume: float = np.nan
    internal_area: float = np.nan

    def responses(self, areas: Areas, amounts: Amounts, vials: Preparation) -> Responses:
        """The runs' amounts and areas as the curves take them."""
        stated, ones = amounts.on(areas.names), np.ones(len(areas.area))
        analyte = np.array(areas.names) != self.internal_standard
        stated = np.where(analyte, stated * vials.purity()[:, None], stated)
        if not self.internal_standard:
            load = vials.load(self.volume) if self.calibrants or amounts.calibrated.any() else ones
            return Responses(stated, load, ones, 0 * ones, 0 * ones, ones)
        column = areas.names.index(self.internal_standard)
        amount = np.where(np.isnan(stated[:, column]), self.spiked, stated[:, column])
        area = np.where((areas.area[:, column] > 0) & (amount > 0), areas.area[:, column], np.nan)
        less = 1 - area / areas.high[:, column].clip(np.finfo(float).tiny)
        more = area / areas.low[:, column].clip(1e-3 * area) - 1
        expected = (
            self.internal_area * amount * np.nan_to_num(vials.injected() / self.volume, nan=1)
        )
        return Responses(stated, ones, amount / area, less, more, area / expected)

    def fitted(
        self, areas: Areas, amounts: Amounts, vials: Preparation
    ) -> tuple[Calibration, Array]:
        """The calibration on the standards among these runs, and which runs each curve rests on.

        Compounds without one keep their curve. Standards that are left out are flagged.
        """
        names = [name for name in amounts.calibrated_names if name in areas.names]
        fitted = self
        if self.internal_standard in names:
            levels = np.unique(amounts.on([self.internal_standard])[amounts.standard])
            fitted = replace(self, spiked=levels[-1] if np.count_nonzero(levels) == 1 else np.nan)
        if np.isnan(self.volume):
            fitted = replace(fitted, volume=vials.usual_volume())
        if self.internal_standard in names:
            each = replace(fitted, internal_area=1).responses(areas, amounts, vials).recovery
            if (shown := amounts.standard & np.isfinite(each)).any():
                fitted = replace(fitted, internal_area=float(np.median(each[shown])))
        responses, used = fitted.responses(areas, amounts, vials), np.zeros(areas.area.shape, bool)
        units = dict(zip(amounts.names, amounts.units, strict=True))
        calibrants = dict(self.calibrants)
        for name in names:
            column = areas.names.index(name)
            rows, standards = self._standards(name, areas, responses, amounts.standard)
            if name != self.internal_standard:
                vials.require_vial_amounts(name, rows, standards.amount, standards.response)
            in_range = ~areas.flagged(column, SATURATED)[rows]
            in_range |= ~in_range.any()
            calibrants[name], kept = self._calibrant(name, standards.only(in_range), units[name])
            used[np.flatnonzero(rows)[in_range][kept], column] = True
            areas.flag(rows & ~used[:, column], column, OUTLIER)
        for name, (reference, factor) in self.relative.items():
            if name in areas.names and name not in names and reference in calibrants:
                calibrants[name] = _borrowed(calibrants[reference], reference, factor)
        return replace(fitted, calibrants=calibrants), used

    def _standards(
        self, name: str, areas: Areas, responses: Responses, standard: Array
    ) -> tuple[Array, Standards]:
        """The runs that are standards of a compound and show it, and their points."""
        column, gain = areas.names.index(name), responses.gain
        x, y = responses.stated[:, column] * responses.load, areas.area[:, column] * gain
        offered = standard & (x > 0)
        rows = offered & (y > 0)
        areas.flag(offered & ~rows, column, NOT_FOUND)
        if not rows.any():
            also = f" beside that of {self.internal_standard!r}" * bool(self.internal_standard)
            raise DataError(f"No standard of {name!r} shows its peak{also}. Check the sheet.")
        noise = float(np.median((areas.limit[:, column] * gain)[rows])) / LOD_SIGMAS
        # An area's range is taken for four standard deviations.
        doubt = np.fmin((areas.high - areas.low)[:, column] * gain / 4, y)
        return rows, Standards(x[rows], y[rows], doubt[rows], noise, WEIGHTINGS[self.weighting])

    def _calibrant(self, name: str, standards: Standards, units: str) -> tuple[Calibrant, Array]:
        """A compound's curve on its standards, and which of them it rests on."""
        saved = self.calibrants.get(name)
        if saved and standards.n_levels < _LEVELS_FOR_A_SHAPE:
            expected = saved.curve.response(standards.amount)
            if (expected > 0).all():
                kept = ~outliers(standards._replace(amount=expected), "line")
                curve = rescaled(saved.curve, standards.only(kept))
                return saved._replace(curve=curve, source=SCALED), kept
        form = "line" if name == self.internal_standard else self.forms.get(name)
        kept = ~outliers(standards, form)
        sound = standards.only(kept)
        if form not in (None, "line") and sound.n_levels < _LEVELS_FOR_A_SHAPE:
            raise DataError(
                f"A {form} curve for {name!r} needs standards at {_LEVELS_FOR_A_SHAPE} amounts or "
                f"more, not {sound.n_levels}."
            )
        curve = choose_curve(sound, form, self.intercept)
        if not curve.rises:
            raise DataError(
                f"The area of {name!r} does not grow with its amount"
                + f" all along a {form} curve" * (form not in (None, "line"))
                + ". Check the sample sheet."
            )
        curve = with_misfits(curve, standards.only(~kept))
        rises = np.array([LOD_SIGMAS, LOQ_SIGMAS]) * (blank_deviation(sound, curve) or np.nan)
        lod, loq = curve.amount(curve.intercept + rises)
        return Calibrant(curve, lod, loq, units or (saved.units if saved else "")), kept

    def variables(self, names: list[str], about: dict[str, Any]) -> Variables:
        """What `restore` needs along `compound`. `about` are the attributes of an amount."""
        numbers = dict.fromkeys(CalibrationCurve._fields, np.nan)
        none = Calibrant(CalibrationCurve(**numbers | {"form": ""}), np.nan, np.nan, "", "")  # type: ignore[arg-type]
        each = [self.calibrants.get(name, none) for name in names]
        relative = [self.relative.get(name, ("", np.nan)) for name in names]

        def column(values: list[Any], kind: type = float, **attrs: Any) -> tuple[Any, ...]:
            return "compound", np.array(values, kind), attrs

        return {
            "lod": column([c.lod for c in each], **about, long_name="limit of detection"),
            "loq": column([c.loq for c in each], **about, long_name="limit of quantitation"),
            "concentration_units": column([c.units for c in each], str),
            "calibrated_on": column([c.source for c in each], str),
            "curve_stated": column([name in self.forms for name in names], bool),
            "relative_to": column([reference for reference, _ in relative], str),
            "response_factor": column([factor for _, factor in relative]),
        } | {
            stored: column([getattr(c.curve, key) for c in each], str if key == "form" else float)
            for key, stored in sorted(_STORED.items(), key=lambda item: item[1].startswith("line_"))
        }

    def attrs(self) -> dict[str, Any]:
        """The attributes that `restore` needs beside the variables."""
        return {
            "internal_standard": self.internal_standard,
            "internal_standard_amount": float(self.spiked),
            "internal_standard_area": float(self.internal_area),
            "weighting": self.weighting,
            "intercept": _INTERCEPTS[self.intercept],
            "usual_injection_volume": float(self.volume),
        }

    @classmethod
    def restore(cls, result: xr.Dataset) -> Calibration:
        """The calibration that a study or a calibration holds."""
        curves = curves_of(result)
        require_result(result, ("study", "calibration"), "lod", "loq", "concentration_units")
        names = [str(name) for name in result["compound"].values]
        internal_standard = result.attrs.get("internal_standard", "")
        if internal_standard and internal_standard not in names:
            raise LabelError(
                f"The internal standard {internal_standard!r} is no longer among {listing(names)}."
            )

        def column(key: str, default: Any = None) -> dict[str, Any]:
            values = result[key].values.tolist() if key in result else [default] * len(names)
            return dict(zip(names, values, strict=True))

        lod, loq, units = map(column, ("lod", "loq", "concentration_units"))
        stated, references, factors = map(
            column, ("curve_stated", "relative_to", "response_factor")
        )
        powers = {curve.power for curve in curves.values()}
        return cls(
            internal_standard,
            next((key for key, power in WEIGHTINGS.items() if power in powers), "1/x2"),
            {text: key for key, text in _INTERCEPTS.items()}.get(result.attrs.get("intercept", "")),
            {name: curve.form for name, curve in curves.items() if stated[name]},
            {name: (other, factors[name]) for name, other in references.items() if other},
            {n: Calibrant(c, lod[n], loq[n], units[n], SAVED) for n, c in curves.items()},
            result.attrs.get("internal_standard_amount", np.nan),
            result.attrs.get("usual_injection_volume", np.nan),
            result.attrs.get("internal_standard_area", np.nan),
        )

    def require_units(self, amounts: Amounts) -> None:
        """Refuse a new sheet that states a compound in other units than the standards did."""
        for name, unit in zip(amounts.names, amounts.units, strict=True):
            saved = self.calibrants[name].units if name in self.calibrants else ""
            if unit and saved not in ("", unit):
                raise DataError(f"{name!r} is stated in {unit}, but was calibrated in {saved}.")


def _borrowed(calibrant: Calibrant, name: str, factor: float) -> Calibrant:
    """The calibration of the compound `name`, for one that gives `factor` times its area."""
    lod, loq = calibrant.lod / factor, calibrant.loq / factor
    return Calibrant(
        calibrant.curve.scaled(factor), lod, loq, calibrant.units, f"the curve of {name}"
    )


def curves_of(result: xr.Dataset) -> dict[str, CalibrationCurve]:
    """The curve of each calibrated compound. Format 1 knew only lines, and has fewer fields."""
    optional = CalibrationCurve._field_defaults if "curve" not in result else ()
    stored = {key: name for key, name in _STORED.items() if key not in optional}
    require_result(result, ("study", "calibration"), *stored.values())
    columns = [
        np.atleast_1d(result[name].values).tolist() for name in ("compound", *stored.values())
    ]
    return {
        str(name): CalibrationCurve(**dict(zip(stored, row, strict=True)))
        for name, *row in zip(*columns, strict=True)
        if not np.isnan(row[0])
    }
