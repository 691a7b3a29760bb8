"""Delimited text as rows of cells. Every text format and every workbook is read through this."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core import FileError
from ...numerics.arrays import Array, row_blocks
from ..source import ZERO_FILLED
from .numbers import decimal_marks, is_number, parse_rows, to_number

JOIN = "\x1f"  # separates cells that may hold any ordinary separator
_BLOCK_CELLS = 100_000
_BLOCK_CHARACTERS = 100_000
_LINE_END = re.compile(r"\r\n?|\n")
_SEPARATORS = "\t;|,"
_FILLER = f' \t;,|"\xa0\u3000{JOIN}'


@dataclass(frozen=True)
class Cells:
    """The rows of a text that are not empty, in which `separator` occurs only between cells.

    `origin` holds the line of the file that each row came from. `given_decimal` is the decimal mark
    if the user or the format has settled it, and `usual_decimal` the one to take if no cell does.
    """

    lines: list[str]
    origin: Sequence[int]
    separator: str
    given_decimal: str = ""
    usual_decimal: str = "."

    @classmethod
    def of(
        cls,
        text: str,
        separator: str | None = None,
        decimal: str = "",
        start: int = 0,
        stop: int | None = None,
    ) -> Cells:
        """Split `text[start:stop]`, at the separator that it proves to have unless one is given."""
        first_line = 1 + max(text.count("\n", 0, start), text.count("\r", 0, start))
        lines = _lines(text, start, len(text) if stop is None else stop)
        return cls.of_lines(lines, separator, decimal, first_line)

    @classmethod
    def of_lines(
        cls, lines: list[str], separator: str | None, decimal: str, first_line: int = 1
    ) -> Cells:
        """As `of`, for a text that is already split into lines."""
        if lines and lines[-1].endswith("\0" * 8):  # zeros left by a failed copy, not a footnote
            raise FileError(ZERO_FILLED)
        separator = separator or _find_separator(lines)
        usual = "," if separator == ";" else "."
        if any('"' in line for line in lines):
            lines, separator = _unquoted(lines, separator), JOIN
        elif separator == " ":
            lines, separator = [JOIN.join(line.split()) for line in lines], JOIN
        while lines and not lines[-1].strip(_FILLER):
            lines.pop()
        origin: Sequence[int] = range(first_line, first_line + len(lines))
        # Drop lines that hold only separators. If all start like numbers, there are none to drop.
        if lines and (min(lines) < "-" or max(lines) >= ";"):
            origin = [n for n, line in zip(origin, lines, strict=True) if line.strip(_FILLER)]
            lines = [lines[n - first_line] for n in origin]
        return cls(lines, origin, separator, decimal, usual)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> Cells:
        return replace(self, lines=self.lines[rows], origin=self.origin[rows])

    def row(self, index: int, most: int = -1) -> list[str]:
        """The cells of a row, or its first `most`, stripped, and with no empty ones at the end."""
        cells = self.lines[index].split(self.separator, most)
        cells = [cell.strip() for cell in (cells if most < 0 else cells[:most])]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def rows(self) -> Iterator[list[str]]:
        """Every row."""
        return map(self.row, range(len(self)))

    def spread(self, count: int, most: int = -1) -> Iterator[list[str]]:
        """About `count` rows from all over, or every row of a short text."""
        return (self.row(index, most) for index in range(0, len(self), len(self) // count or 1))

    def column(self, index: int) -> list[str]:
        """The cells of a column."""
        if not index:  # the names beside long rows of numbers, which need not be copied
            ends = (line.find(self.separator) % (len(line) + 1) for line in self.lines)
            return [line[:end].strip() for line, end in zip(self.lines, ends, strict=True)]
        split = (line.split(self.separator, index + 1) for line in self.lines)
        return [cells[index].strip() if index < len(cells) else "" for cells in split]

    def with_rows(self, rows: Sequence[Sequence[str]], origin: Sequence[int]) -> Cells:
        """Other cells from the same file."""
        return replace(self, lines=[JOIN.join(row) for row in rows], origin=origin, separator=JOIN)

    def transposed(self) -> Cells:
        """Rows for columns. `origin` is then negative, and counts the columns of the file."""
        rows = list(self.rows())
        width = max(map(len, rows))
        columns = list(zip(*(row + [""] * (width - len(row)) for row in rows), strict=True))
        kept = [index for index, column in enumerate(columns) if any(column)]
        return self.with_rows([columns[index] for index in kept], [-1 - index for index in kept])

    def place(self, index: int) -> str:
        """Where a row is in the file, for a message."""
        return f"{'line' if self.origin[index] > 0 else 'column'} {abs(self.origin[index])}"

    @cached_property
    def decimal(self) -> str:
        """The decimal mark; "" if a cell such as `1,234` would be ambiguous."""
        if self.given_decimal:
            return self.given_decimal
        if self.separator == ",":
            return "."
        for count in (20, 2000):
            cells = [cell for row in self.spread(count, 30) for cell in row]
            if proven := decimal_marks(cells):
                return proven.pop() if len(proven) == 1 else ""
        unusual = "." if self.usual_decimal == "," else ","
        return "" if any(unusual in c and is_number(c) for c in cells) else self.usual_decimal

    def decimal_in(self, column: list[str]) -> str:
        """The decimal mark of one column, which may have been pasted in from elsewhere."""
        if self.given_decimal or self.separator == ",":
            return self.decimal
        if proven := decimal_marks(column):
            return proven.pop() if len(proven) == 1 else ""
        grouping = "." if self.decimal == "," else ","
        return "" if all(grouping in cell for cell in column if cell) else self.decimal

    def numbers(
        self,
        width: int,
        columns: Sequence[int] | None = None,
        missing: Collection[str] = (),
        advice: str = "",
    ) -> Array:
        """The `columns`, or all, of rows that are `width` cells wide. Empty cells are NaN.

        Cells in `missing` are NaN too. Any other text is refused, with `advice`.
        """
        wanted = list(range(width) if columns is None else columns)
        if not self.lines:
            raise FileError("it holds no data")
        plain = None if missing else self._plain_numbers(width, wanted)
        if plain is not None:
            return plain
        rows = [line.split(self.separator) for line in self.lines]
        for index, cells in enumerate(rows):
            if len(cells) < width or "".join(cells[width:]).strip():
                raise FileError(
                    f"{self.place(index)} has {len(cells)} cells where {width} are expected: "
                    "the file is cut, or a separator is missing or stray"
                )
        values = np.empty((len(self), len(wanted)))
        for position, column in enumerate(wanted):
            cells = [row[column].strip() for row in rows]
            values[:, position] = self._column_numbers(cells, column, missing, advice)
        return values

    def _column_numbers(
        self, cells: list[str], column: int, missing: Collection[str], advice: str
    ) -> list[float]:
        known, decimal = dict.fromkeys(missing, math.nan), self.decimal_in(cells)
        for index, cell in enumerate(cells):
            if cell not in known:
                try:
                    known[cell] = to_number(cell, decimal)
                except FileError as error:
                    where = f"{self.place(index)}, cell {column + 1}"
                    raise FileError(
                        f"in {where}, {error}{advice * (not is_number(cell))}"
                    ) from None
        return [known[cell] for cell in cells]

    def _plain_numbers(self, width: int, wanted: list[int]) -> Array | None:
        """The numbers by pandas' compiled parser, or None if some cell needs a closer look."""
        if not self.decimal or not self.separator.isascii():
            return None
        values = np.empty((len(self), len(wanted)))
        for rows in row_blocks(len(self), width + 1, _BLOCK_CELLS):
            try:
                lines = self._only(self.lines[rows], width, wanted)
                values[rows] = parse_rows(lines, values[rows].shape, self.separator, self.decimal)
            except (ValueError, IndexError):
                return None
        return values

    def _only(self, lines: list[str], width: int, wanted: list[int]) -> list[str]:
        """`lines` with the `wanted` cells alone. Rows of another width stay unlike the rest."""
        mark = self.separator
        if wanted != list(range(wanted[0], width)):
            split = [line.split(mark) for line in lines]
            split = [row for row in split if len(row) >= width and not any(row[width:])]
            return [mark.join([row[column] for column in wanted]) for row in split]
        if wanted[0]:
            lines = [line.split(mark, wanted[0])[wanted[0]] for line in lines]
        return [line.rstrip(mark) for line in lines] if lines[0].endswith(mark) else lines


def _lines(text: str, start: int, stop: int) -> list[str]:
    """The lines of a stretch of `text`, split a block at a time so that it is not copied whole."""
    lines: list[str] = []
    while start < stop:
        found = _LINE_END.search(text, min(start + _BLOCK_CHARACTERS, stop), stop)
        end = found.end() if found else stop
        lines += text[start:end].splitlines()
        start = end
    return lines


def _unquoted(lines: list[str], separator: str) -> list[str]:
    """Lines whose cells are parted by JOIN. A cell over several lines leaves empty ones."""
    reader = csv.reader(
        (f"{line} " if line.count('"') % 2 else line for line in lines),
        delimiter=separator,
        skipinitialspace=True,
    )
    joined: list[str] = []
    for row in reader:
        swallowed = reader.line_num - len(joined) - 1
        if swallowed and sum(line.count('"') for line in lines[len(joined) : reader.line_num]) % 2:
            raise FileError(f"the quotation mark in line {len(joined) + 1} is never closed")
        joined += [JOIN.join(row)] + [""] * swallowed
    return joined


def _find_separator(lines: list[str]) -> str:
    """The separator that frees the most numbers, then the one on most lines. " " is any space."""
    sample = [line[:300] for line in lines[:: len(lines) // 12 or 1] + lines[-3:] if line.strip()]
    sample = [re.sub(r'"[^"]*"', "x", line) for line in sample]
    presence = {mark: sum(mark in line for line in sample) for mark in _SEPARATORS}
    likely = [mark for mark in _SEPARATORS if 2 * presence[mark] > max(presence.values())]

    def freed(mark: str | None) -> int:
        return sum(is_number(cell.strip()) for line in sample for cell in line.split(mark))

    if len(likely) > 1:
        return max(likely, key=lambda mark: (freed(mark), presence[mark]))
    if likely and likely != [","]:
        return likely[0]
    words = sum(len(line.split()) for line in sample)
    if likely and words <= len(sample):
        return ","
    spaced = words > len(sample) and 3 * freed(None) > words
    return " " if spaced and (not likely or freed(None) >= freed(",")) else ","
