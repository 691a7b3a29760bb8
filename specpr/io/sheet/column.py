"""One column of a sheet, and the quantities typed in it."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ...core import FileError
from ...numerics.arrays import Array
from ..headings import Heading, is_unit, same_unit
from ..tables.cells import Cells
from ..tables.layout import is_numeric
from ..tables.numbers import MISSING, is_number, readings, to_number

_NOTHING = MISSING | {"-", "--", "–", "—", "/", "?", "n.a.", "unknown"}
_WITH_UNIT = re.compile(r"(.*?\d) ?([^\d\s.,].*)")


@dataclass(frozen=True)
class Column:
    """A heading and its cells. `table` has a row for each cell."""

    heading: Heading
    cells: list[str]
    table: Cells

    @property
    def filled(self) -> Array:
        """Which cells state something."""
        return np.array([cell.lower() not in _NOTHING for cell in self.cells], bool)

    @property
    def stated(self) -> Array:
        """Which cells state something other than zero."""
        zero = [set(readings(cell).values()) == {0} for cell in self.cells]
        return np.where(zero, False, self.filled)

    @property
    def is_numeric(self) -> bool:
        """Whether the cells are meant as numbers, though some may fail to be."""
        return is_numeric(self.cells, _NOTHING)

    def with_unit_in_heading(self) -> "Column":
        """The column with the unit of cells such as `5 mg` moved up, unless there is another."""
        split = [None if is_number(cell) else _WITH_UNIT.fullmatch(cell) for cell in self.cells]
        pairs = [(m[1], m[2]) if m and is_number(m[1]) and is_unit(m[2]) else None for m in split]
        unit = self.heading.unit or next((pair[1] for pair in pairs if pair), "")
        cells = [
            pair[0] if pair and same_unit(pair[1], unit) else cell
            for pair, cell in zip(pairs, self.cells, strict=True)
        ]
        return replace(self, heading=self.heading._replace(unit=unit), cells=cells)

    def numbers(self) -> Array:
        """The cells as quantities, or NaN. Text and negative values are refused."""
        decimal, values = self.table.decimal_in(self.cells), np.full(len(self.cells), np.nan)
        for row in np.flatnonzero(self.filled).tolist():
            cell = self.cells[row]
            try:
                values[row] = to_number(cell, decimal)
                if values[row] < 0:
                    raise FileError(f"{cell} is negative")
            except FileError as error:
                advice = ". Give a number, with its unit in the heading, or leave the cell empty"
                raise FileError(
                    f"in {self.table.place(row)}, under {self.heading.text!r}, "
                    f"{error}{advice * (not is_number(cell))}"
                ) from None
        return values
