"""Find a sheet's table, and match its rows to the runs."""

import difflib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...core import Coords, FileError, SpecprError, listing
from ..headings import Heading
from ..source import InputFile, PathLike, reading, stem
from ..tables.cells import Cells
from ..tables.columns import require_unique
from ..tables.layout import merge_unit_row
from ..tables.options import TableOptions
from ..tables.table import sheets_of
from .column import Column
from .coordinates import coordinates

_MOST_FAULTS = 30
_SEARCHED = 100  # rows above the headings


@dataclass(frozen=True)
class Sheet:
    """The `names` of the runs as typed, the `places` of their rows, and the other columns."""

    path: PathLike
    names: list[str]
    places: list[str]
    columns: Coords

    def row_of(self, *spellings: str) -> int | None:
        """The row that calls a file by the first of its `spellings`, or else by a later one."""
        keys = list(map(_key, spellings))
        keys += [key.lstrip("0") or "0" for key in keys if key.isdecimal()]  # Excel turns 007 to 7
        return next((self._rows[key] for key in keys if key in self._rows), None)

    @cached_property
    def _rows(self) -> dict[str, int]:
        """The row of each name, and of the last folder and name in a path from elsewhere."""
        keys = [_key(name) for name in self.names]
        ends = ["/".join(key.split("/")[-2:]) for key in keys]
        counts = Counter(ends)
        shortened = {end: row for row, end in enumerate(ends) if counts[end] == 1}
        return shortened | {key: row for row, key in enumerate(keys)}

    def kind(self, row: int) -> str:
        """Whether a row is a "blank", a "standard" or something else."""
        return str(self.columns["kind"].values[row])

    def require_match(self, files: list[str], rows: list[int | None]) -> None:
        """Refuse unless each of the `files` has a row of its own, and each row a file."""
        counts = Counter(rows)
        unlisted = [name for name, row in zip(files, rows, strict=True) if row is None]
        faults = [f"No row names the runs {listing(unlisted, 30)}."] if unlisted else []
        for row, (name, place) in enumerate(zip(self.names, self.places, strict=True)):
            if counts[row] > 1:
                fitting = [file for file, its in zip(files, rows, strict=True) if its == row]
                faults.append(f"{name!r} ({place}) fits {listing(fitting)}: give more of the path.")
            elif not counts[row]:
                like = difflib.get_close_matches(name, map(stem, unlisted[:200]), 1, 0.8)
                hint = f" Is it {like[0]!r}?" if like else ""
                faults.append(f"There is no run for {name!r} ({place}).{hint}")
            if len(faults) > _MOST_FAULTS:
                faults[-1] = "There are more."
                break
        if faults:
            raise FileError(f"The sheet {self.path} does not match the runs. {' '.join(faults)}")

    def labels(self, rows: list[int]) -> Coords:
        """The columns, for these rows."""
        return {name: c._replace(values=c.values[rows]) for name, c in self.columns.items()}


def _key(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").strip(" /").casefold()


def read_sheet(
    given: PathLike | pd.DataFrame, options: TableOptions, files: Sequence[str] = ()
) -> Sheet:
    """The sample sheet in a text file, or in the first worksheet that has a `sample` heading.

    The names of the `files` tell which column holds them, if there are several that might.
    """
    if not isinstance(given, str | os.PathLike | pd.DataFrame):
        raise SpecprError(f"sheet must be a path or a DataFrame, not {type(given).__name__}.")
    path = "<DataFrame>" if isinstance(given, pd.DataFrame) else given
    with reading(path):
        if isinstance(given, pd.DataFrame):
            text = given.to_csv(index=given.index.name is not None)
            sheets = [Cells.of(text, ",", options.decimal or ".")]
        else:
            sheets = list(sheets_of(options.source(path), options).values())
        tables = [cells for cells in map(_from_headings, sheets) if cells is not None]
        if not tables:
            raise FileError("a sample sheet needs a column headed 'sample', with the files' names")
        return _parse(path, max(tables, key=lambda cells: "kind" in _roles(cells.row(0))), files)


def is_sheet(source: InputFile) -> bool:
    """Whether a file has a column of sample names, as sheets and tables of results have."""
    return any(map(_from_headings, sheets_of(source, TableOptions()).values()))


def _roles(row: list[str]) -> list[str]:
    return [Heading.of(cell).role for cell in row]


def _from_headings(cells: Cells) -> Cells | None:
    """The rows from the headings on, with a run in each."""
    roles = [_roles(cells.row(index, 200)) for index in range(min(len(cells), _SEARCHED))]
    named = [index for index, row in enumerate(roles) if "sample" in row]
    if not named:
        return None
    start = max(named, key=lambda index: ("kind" in roles[index], sum(map(bool, cells.row(index)))))
    column = roles[start].index("sample")
    below = [row[column] for row in roles[start:] if column < len(row)]
    if "kind" not in roles[start] and "kind" in below:
        return cells[start:].transposed()
    return merge_unit_row(cells[start:])


def _parse(path: PathLike, cells: Cells, files: Sequence[str]) -> Sheet:
    headings = [Heading.of(cell) for cell in cells.row(0)]
    name_column = _name_column(cells, headings, files)
    rows = [n for n in range(1, len(cells)) if not _is_remark(cells, n, len(headings))]
    cells = cells.with_rows([cells.row(n) for n in rows], [cells.origin[n] for n in rows])
    if not rows:
        raise FileError("it has headings but no rows")
    places = [cells.place(index) for index in range(len(cells))]
    names = cells.column(name_column)
    for place, name, row in zip(places, names, cells.rows(), strict=True):
        if not name:
            raise FileError(f"{place} names no sample. Fill it in or delete it")
        if len(row) > len(headings):
            raise FileError(
                f"{place} has more cells than there are headings. "
                "Put quotation marks round a cell that holds the separator"
            )
    split = re.search(r"(?:^|,)((?:\d|N)'?,(?:\d|N)'?-[^,]+)", ",".join(h.text for h in headings))
    if (
        split
        and not any(split[1] in h.text for h in headings)
        and not any(cells.column(len(headings) - 1))
    ):
        raise FileError(f"a comma splits the heading {split[1]!r}. Put quotation marks round it")
    require_unique(map(_key, names), "sample")
    require_unique((heading.text for heading in headings if heading.text), "heading")
    kind_column = _best(headings, "kind")
    columns = {n: Column(heading, cells.column(n), cells) for n, heading in enumerate(headings)}
    kind = None if kind_column is None else columns.pop(kind_column)
    others = [
        c for n, c in columns.items() if n != name_column and (c.heading.text or any(c.cells))
    ]
    return Sheet(path, names, places, coordinates(others, kind, places))


def _name_column(cells: Cells, headings: list[Heading], files: Sequence[str]) -> int:
    """The column that names most of the files. A sequence table has a sample's name beside it."""
    known = {_key(stem(name)) for name in files}

    def rank(index: int) -> tuple[int, int]:
        names = {stem(_key(cell).rpartition("/")[2]) for cell in cells.column(index)}
        return -len(names & known), headings[index].sureness

    return min((n for n, h in enumerate(headings) if h.role == "sample"), key=rank, default=0)


def _best(headings: list[Heading], role: str) -> int | None:
    found = [index for index, heading in enumerate(headings) if heading.role == role]
    return min(found, key=lambda index: headings[index].sureness, default=None)


def _is_remark(cells: Cells, index: int, width: int) -> bool:
    """A comment, or a lone sentence set apart at the end."""
    row = [cell for cell in cells.row(index) if cell]
    if len(row) > 1 or width == 1:
        return row[0].startswith("# ")
    is_last = all(sum(map(bool, cells.row(n))) == 1 for n in range(index, len(cells)))
    apart = any(np.diff(cells.origin[: index + 1]) > 1) or cells.separator not in cells.lines[index]
    return row[0].startswith("#") or (is_last and apart and " " in row[0])
