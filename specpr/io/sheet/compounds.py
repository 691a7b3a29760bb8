"""Which columns hold the amounts of compounds."""

import re
from dataclasses import replace

import numpy as np

from ...core import FileError, listing
from ...numerics.arrays import Array
from ..headings import Heading, is_concentration, minutes_per, plain, vocabulary, words
from .column import Column
from .kinds import is_control, is_known, unclear

# Words of headings that describe a run or its result, unless the unit is one such as mg/L.
_RESULTS = vocabulary("purity potency assay moisture yield conversion recovery rsd tolerance area")
_RECORDS = _RESULTS | vocabulary(
    "level lvl replicate rep repeat order sequence vial position injection injections batch lot "
    "day date time rt retention temperature temp ph flow pressure wavelength height factor "
    "multiplier dilution weight mass volume mw"
)
_MEDIA = vocabulary("buffer eluent mobile gradient solvent diluent modifier 流动相")
_INTERNAL = vocabulary("is istd internal 内标")
_UNNAMED = vocabulary("concentration conc amount c 浓度")


def is_compound(column: Column, kinds: Array) -> bool:
    """Whether some standard has a value here, and the column reads as an amount."""
    heading, stated = column.heading, column.stated
    standard, blank = kinds == "standard", kinds == "blank"
    if not (column.filled & standard).any() or _is_record(heading):
        return False
    if is_concentration(heading.unit):
        return not _is_medium(column, blank, ~standard & ~blank)
    # Without such a unit, a column counts as amounts only if most samples leave it empty.
    samples = ~standard & ~blank & [not is_control(kind) for kind in kinds]
    return column.is_numeric and bool(2 * (stated & samples).sum() <= samples.sum())


def _is_record(heading: Heading) -> bool:
    # Do not split words at hyphens here, or the compound Ph-OH would be read as pH.
    found = {"".join(words(part)) for part in re.split(r"[\s_.]+", heading.name)} - {""}
    if is_concentration(unit := heading.unit):
        only_records = found <= _RECORDS | vocabulary("cal calibration std standard")
        return "%" in unit and bool(found & _RESULTS or (found & _RECORDS and only_records))
    is_setting = minutes_per(unit) is not None or plain(unit) in ("c", "nm")
    is_label = not unit and heading.role in ("number", "class", "sample")
    return is_setting or is_label or bool(found & _RECORDS)


def _is_medium(column: Column, blank: Array, samples: Array) -> bool:
    """Whether a concentration that every run has is of a solvent, not of an internal standard."""
    stated, found = column.stated, set(words(column.heading.name))
    if not stated[~blank].all() or found & _INTERNAL:
        return False
    by_volume = "%" in column.heading.unit and plain(column.heading.unit) in ("", "vv", "vol")
    is_constant = samples.any() and len(set(np.array(column.cells)[stated])) == 1
    return bool((by_volume or found & _MEDIA) and (is_constant or stated[blank].any()))


def amounts(column: Column, kinds: Array) -> Array:
    """A compound's amounts. Zeros in all the samples stand for empty cells, not for knowledge."""
    values, samples = column.numbers(), ~np.isin(kinds, ("standard", "blank"))
    return values if (values[samples] > 0).any() else np.where(samples, np.nan, values)


def require_marked_standards(columns: list[Column], typed: list[str], kinds: Array) -> None:
    """Refuse a run that holds amounts as a standard does, under a kind that does not say so."""
    has_standards = (kinds == "standard").any()
    open_ = np.array(
        [not (is_known(cell) or (has_standards and any(words(cell)))) for cell in typed]
    )
    for column in columns:
        is_amount = is_concentration(column.heading.unit) and not _is_record(column.heading)
        if not (is_compound(column, kinds) if has_standards else is_amount and column.is_numeric):
            continue
        # An internal standard, or a label such as a dose, is stated for the other samples too.
        others = ~np.isin(kinds, ("standard", "blank")) & ~column.filled
        suspects = open_ & column.stated
        if not has_standards:
            # If runs without amounts have this kind too, it names a class and not the standards.
            suspects &= ~np.isin(kinds, kinds[others]) | (np.array(typed) == "")
        if others.any() and suspects.any():
            row = int(suspects.argmax())
            raise unclear(typed[row], column.table.place(row))


def by_compound(columns: list[Column]) -> list[Column]:
    """The columns, with a plain "concentration" split by the `compound` and `unit` beside it."""
    unnamed = [c for c in columns if plain(c.heading.name) in _UNNAMED and c.is_numeric]
    names = next((c for c in columns if c.heading.role == "compound"), None)
    units = next((c for c in columns if plain(c.heading.text) in ("unit", "units", "单位")), None)
    if len(unnamed) != 1 or not (names or units):
        return columns
    (values,), split = unnamed, []
    owners = np.array(names.cells if names else [values.heading.name] * len(values.cells))
    if (nameless := values.stated & (owners == "")).any():
        raise FileError(f"{values.table.place(int(nameless.argmax()))} names no compound")
    for name in dict.fromkeys(owners[values.stated].tolist()):
        own = owners == name
        stated = np.array(units.cells)[own & values.stated].tolist() if units else []
        if len(found := {values.heading.unit, *stated} - {""}) > 1:
            raise FileError(f"{name!r} is given in {listing(sorted(found))}. Use one unit")
        heading = Heading(values.heading.text, name, next(iter(found), ""))
        split.append(
            replace(values, heading=heading, cells=np.where(own, values.cells, "").tolist())
        )
    return [*(column for column in columns if column is not values), *split]


def possible(columns: list[Column], kinds: Array) -> list[str]:
    """The headings of the numbers that the standards have, and that nothing marks as labels."""
    return [
        column.heading.text
        for column in columns
        if column.is_numeric
        and column.stated[kinds == "standard"].any()
        and not (column.heading.unit or _is_record(column.heading))
    ]
