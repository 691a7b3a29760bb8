"""How each vial was made and injected, from the sheet, and the content that follows from it."""

from __future__ import annotations

import re
import unicodedata
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core import Coords, DataError, Variables, listing
from ..io.sheet.preparation import NAMES as COLUMNS
from ..numerics.arrays import Array
from .amounts import Amounts
from .variables import PER_COMPOUND

_PREFIXES = {"p": 1e-12, "n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 0.01, "d": 0.1, "k": 1e3}
_SPELLINGS = {"cm3": "ml", "cc": "ml", "毫升": "ml", "微升": "μl", "克": "g", "毫克": "mg"}
_SPELLINGS |= {"gram": "g", "grams": "g", "mcg": "μg", "ppm": "mg/l", "ppb": "μg/l"}
_POWERS = {"volume": 1, "weight": -1}
_LARGEST_FRACTION = 1.5  # a purity without a unit is a percentage if it is larger
_MOST_PURITY = 1.1  # a potency may be a little over 100 %


class Quantity(NamedTuple):
    """A column of the sheet."""

    values: Array
    units: str


def _spelled(unit: str) -> str:
    """A unit in lower case and in one spelling, with molar as mol/l."""
    unit = unicodedata.normalize("NFKC", unit).strip()
    unit = re.sub(r"^([pnμum]?)M$", r"\1mol/l", unit).lower()
    unit = re.sub(r"[ ·*.]+(\w+)\^?[-−]1$", r"/\1", unit).replace(" ", "")
    return _SPELLINGS.get(unit, unit)


def _size(unit: str, base: str) -> float:
    """How many of `base` make one `unit`, such as 0.1 l for "100 mL"; NaN for another kind."""
    found = re.fullmatch(rf"(\d*)([{''.join(_PREFIXES)}]?){base}", _spelled(unit))
    return float(found[1] or 1) * _PREFIXES.get(found[2], 1) if found else np.nan


def _per_litre(unit: str) -> tuple[float, str]:
    """The mg or mmol in a litre at a concentration of one `unit`; NaN if it does not say."""
    amount, _, volume = _spelled(unit).partition("/")
    base = "mol" if amount.endswith("mol") else "g"
    return 1000 * _size(amount, base) / _size(volume, "l"), f"m{base}"


@dataclass(frozen=True)
class Preparation:
    """The sheet's columns of these names, where it has them, and what kind each run is."""

    columns: dict[str, Quantity]
    runs: Array
    standard: Array
    blank: Array

    @classmethod
    def of(cls, coords: Coords, amounts: Amounts) -> Preparation:
        """From the coordinates along `sample`."""
        columns, runs = {}, coords["sample"].values
        for name in COLUMNS:
            coord = coords.get(name)
            if coord is None or coord.values.dtype.kind not in "fiu" or "compound" in coord.attrs:
                continue
            if set(coord.dims) - {"sample"}:
                continue
            values = np.broadcast_to(coord.values, len(runs)).astype(float)
            # A sequence table has a 0 where nothing was injected or weighed.
            unused = amounts.blank | (amounts.standard & (name in ("weight", "volume")))
            unused |= ~amounts.standard & (name == "purity")
            values = np.where(unused & (values == 0), np.nan, values)
            if (bad := (values <= 0) | np.isinf(values)).any():
                raise DataError(
                    f"The {name.replace('_', ' ')} must be a positive number or left empty, "
                    f"unlike that of {listing(runs[bad].tolist())}."
                )
            if not np.isnan(values).all():
                columns[name] = Quantity(values, str(coord.attrs.get("units", "")))
        return cls(columns, runs, amounts.standard, amounts.blank)

    def purity(self) -> Array:
        """The share of each standard that is the compound; 1 for other runs."""
        values, units = self.columns.get("purity", (np.ones(len(self.runs)), ""))
        values = np.where(self.standard, values, np.nan)
        share = np.where(("%" in units) | (values > _LARGEST_FRACTION), values / 100, values)
        # 0.995 under a heading in % is a fraction far more often than a standard of 1 %.
        if (bad := (share > _MOST_PURITY) | (("%" in units) & (values <= 1))).any():
            raise DataError(
                f"The purity of {listing(self.runs[bad].tolist())} is {values[bad][0]:g} {units}"
                ". Give it as a percentage, such as 99.5."
            )
        return np.nan_to_num(share, nan=1)

    def injected(self) -> Array:
        """Each run's injection volume in µL, or in the sheet's own unit if it names none."""
        values, units = self.columns.get("injection_volume", (np.full(len(self.runs), np.nan), ""))
        return np.asarray(values * np.nan_to_num(1e6 * _size(units, "l"), nan=1))

    def usual_volume(self) -> float:
        """The injection volume that a calibration on these standards is stated for."""
        volumes = self.injected()[self.standard]
        return np.nan if np.isnan(volumes).all() else float(np.nanmedian(volumes))

    def load(self, usual: float) -> Array:
        """Each run's injection volume over the `usual` one, which an empty cell stands for."""
        volumes = self.injected()
        stated = np.unique(volumes[~np.isnan(volumes) & ~self.blank])
        empty = np.isnan(volumes) & ~self.blank
        if np.isnan(usual) and len(stated) + empty.any() > 1:
            raise DataError(
                "The injection volumes differ, but those of the standards are not known. "
                "State them in the standards' sheet."
            )
        if empty.any() and len(np.unique(volumes[self.standard & ~empty])) > 1:
            raise DataError(f"State the injection volume of {listing(self.runs[empty].tolist())}.")
        return np.nan_to_num(volumes / usual, nan=1)

    def require_vial_amounts(self, name: str, rows: Array, amounts: Array, areas: Array) -> None:
        """Refuse diluted standards, unless their areas show that the amounts are the vials'."""
        dilution = np.nan_to_num(self.columns.get("dilution", (np.ones(len(rows)),))[0], nan=1)[
            rows
        ]
        as_stated, as_stock = (np.std(np.log(areas / amounts * each)) for each in (1, dilution))
        if (dilution != 1).any() and not (np.ptp(dilution) and as_stated < as_stock):
            raise DataError(
                f"The standards {listing(self.runs[rows][dilution != 1].tolist())} are diluted, "
                f"so their amounts of {name!r} may be those before or after that. State the "
                "amounts in the vials, and leave the dilution of standards empty."
            )

    def content(self, concentrations: list[Array], units: list[str]) -> tuple[Variables, str]:
        """The content with its interval, and its formula; "" if it is the concentration."""
        used: list[str] = [
            name for name in ("dilution", "volume", "weight") if name in self.columns
        ]
        sample = ~self.standard & ~self.blank
        used = [name for name in used if np.isfinite(self.columns[name].values[sample]).any()]
        if "weight" in used and "volume" not in used:
            used.remove("weight")
            warnings.warn(
                "The content is not per weight: for that the sheet needs a column 'volume' too.",
                stacklevel=2,
            )
        factor = np.ones(len(self.runs))
        for name in used:
            values = self.columns[name].values
            factor *= (
                np.nan_to_num(values, nan=1) if name == "dilution" else values ** _POWERS[name]
            )
        converted = [self._content_unit(unit, used) for unit in units]
        scale = np.outer(factor, [size for size, _ in converted])
        names = [
            name if np.isfinite(column).any() else ""
            for (_, name), column in zip(converted, concentrations[0].T, strict=True)
        ]
        shared = set(names) - {""}
        about = {"units": shared.pop() if len(shared) == 1 else None}
        variables: Variables = {
            f"content{end}": (PER_COMPOUND, values * scale, about)
            for end, values in zip(("", "_low", "_high"), concentrations, strict=True)
        }
        variables["content_units"] = ("compound", np.array(names, str))
        steps = "".join(f" {'/' if name == 'weight' else '×'} {name}" for name in used)
        return variables, steps and f"concentration{steps}"

    def _content_unit(self, unit: str, used: list[str]) -> tuple[float, str]:
        """The factor that brings a content to mg or mmol (per g), else its units spelled out."""
        if "volume" not in used:
            return 1, unit
        size, name = _per_litre(unit)
        volume = self.columns["volume"].units
        size, spelled = (
            size * _size(volume, "l"),
            f"{unit or 'concentration'} × {volume or 'volume'}",
        )
        if "weight" in used:
            weight = self.columns["weight"].units
            size, name = size / _size(weight, "g"), f"{name}/g"
            spelled += f" / {weight or 'weight'}"
        return (1, spelled) if np.isnan(size) else (size, name)
