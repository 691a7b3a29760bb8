"""A sheet's columns as coordinates."""

import warnings
from dataclasses import replace

from ...core import Coord, Coords, FileError, listing
from ...core.dims import AXIS_UNITS
from ..headings import identifier, is_concentration
from ..tables.columns import require_unique, typed
from . import compounds, preparation
from .column import Column
from .kinds import is_reference, read_kinds

_RESERVED = {"sample", "kind", "source_file", "acquired", "sample_name", *AXIS_UNITS}


def coordinates(columns: list[Column], kind: Column | None, places: list[str]) -> Coords:
    """`kind`, the preparation, the compounds and the labels, each along `sample`."""
    coords: Coords = {}
    labels = {}
    quantities = []
    for column in columns:
        quantity = replace(column, heading=column.heading.with_bare_unit()).with_unit_in_heading()
        if prepared := preparation.as_preparation(quantity):
            if (name := prepared.heading.name) in coords:
                both = listing([coords[name].attrs["long_name"], column.heading.text])
                raise FileError(f"{both} both mean the {name}. Keep or rename one")
            coords[name] = Coord(("sample",), prepared.numbers(), prepared.heading.attrs)
            continue
        if kind is None and (
            is_concentration(column.heading.unit) or any(map(is_reference, column.cells))
        ):
            raise FileError("it needs a column headed 'kind' that says blank, standard or sample")
        quantities.append(quantity)
        labels[column.heading.text] = column
    quantities = compounds.by_compound(quantities)
    cells = kind.cells if kind else [""] * len(places)
    kinds = read_kinds(cells, places, [column.heading.name for column in quantities])
    compounds.require_marked_standards(quantities, cells, kinds)

    found = []
    for column in quantities:
        heading, attrs = column.heading, {}
        if compounds.is_compound(column, kinds):
            values, attrs = compounds.amounts(column, kinds), {"compound": heading.name}
            found.append(heading.name)
        elif is_concentration(heading.unit) and (column.is_numeric or not any(column.cells)):
            values = column.numbers()
        else:
            as_typed = labels[heading.text] if heading.text else column
            heading, values = as_typed.heading, typed(as_typed.cells, column.table)
        name = identifier(heading.name, {*_RESERVED, *preparation.NAMES, *coords})
        coords[name] = Coord(("sample",), values, (heading.attrs if heading.text else {}) | attrs)
    require_unique(found, "compound")
    if not found and (unsure := compounds.possible(quantities, kinds)):
        warnings.warn(
            f"The sheet's standards have no amounts. If {listing(unsure)} is a compound, "
            "add its unit to the heading, as in 'caffeine [mg/L]'.",
            stacklevel=5,
        )
    return {"kind": Coord(("sample",), kinds, {"long_name": "kind"})} | coords
