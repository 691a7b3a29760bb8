"""The columns that say how each vial was made and injected."""

import re
from dataclasses import replace

from ..headings import plain, vocabulary
from .column import Column

_VOLUME = r"[mµμunc]?l|cm3|cc|毫升|微升"
# The spellings of each, without spaces or punctuation, and the units that it may have.
_QUANTITIES = {
    "dilution": (
        "dilution dilutions dilutionfactor dilfactor dilfac dil df diln dilutionratio folddilution "
        "sampledilution verdünnung verdünnungsfaktor 稀释 稀释倍数 稀释因子 希釈倍率",
        r"x|×|fold|times|factor|倍|-|1|1 ?[:/] ?[xn]|v/v",
    ),
    "injection_volume": (
        "injectionvolume injectionvol injvolume injvol injectvolume injectedvolume volumeinjected "
        "vinj injektionsvolumen 进样量 进样体积 注入量",
        _VOLUME,
    ),
    "weight": (
        "weight sampleweight samplewt wt mass samplemass weighed weighing weighedamount netweight "
        "weighttaken einwaage gewicht masse 称样量 称量 取样量 样品重量 样品质量 重量 质量",
        r"[mµμuk]?g|grams?|克|毫克",
    ),
    "volume": (
        "volume vol finalvolume finalvol totalvolume flaskvolume extractvolume extractionvolume "
        "dilutionvolume solventvolume solutionvolume makeupvolume volumen 体积 定容 定容体积",
        _VOLUME,
    ),
    "purity": (
        "purity standardpurity stdpurity purityofstandard potency reinheit 纯度 純度",
        r"%.*|.*%|fraction|-",
    ),
}
# Spellings that mean the quantity only if they come with its unit.
_WITH_A_UNIT = {
    "injection_volume": vocabulary("injection inj injected"),
    "weight": vocabulary("sampleamount m"),
    "volume": vocabulary("flask v"),
}
_ANY_UNIT = re.compile(r"(.+?)(?: ?[(\[（](.+)[)\]）]|[ _/,]+([gLl]))")
_FOLD = re.compile(r"(?:1 ?(?::|/|in|to) ?|[x×] ?)?([\d.,]+)(?: ?[x×倍]|[ -]?fold)?", re.IGNORECASE)
_UNDILUTED = vocabulary("none neat undiluted")

NAMES = tuple(_QUANTITIES)


def as_preparation(column: Column) -> Column | None:
    """The column under one of `NAMES`, if its heading means one."""
    name, unit = column.heading.name, column.heading.unit
    if not unit and (found := _ANY_UNIT.fullmatch(name)):
        name, unit = found[1], found[2] or found[3]
    for quantity, (spellings, units) in _QUANTITIES.items():
        known = vocabulary(spellings) | (_WITH_A_UNIT.get(quantity, set()) if unit else set())
        if plain(name) in known and (not unit or re.fullmatch(units, unit, re.IGNORECASE)):
            is_factor = quantity == "dilution"
            heading = column.heading._replace(name=quantity, unit="" if is_factor else unit)
            cells = list(map(_factor, column.cells)) if is_factor else column.cells
            return replace(column, heading=heading, cells=cells)
    return None


def _factor(cell: str) -> str:
    """The 10 of `10x`, `1:10` and `1 in 10`."""
    found = _FOLD.fullmatch(cell)
    return found[1] if found else "1" if plain(cell) in _UNDILUTED else cell
