"""The worksheets of an xlsx workbook as cells."""

import datetime
import io
import re
import warnings
from typing import Any

from ...core import FileError
from ..source import Source, require_values
from .cells import JOIN, Cells

_MOST_CELLS = 20_000_000


def is_workbook(source: Source) -> bool:
    """Whether `source` is an xlsx workbook."""
    return "xl/workbook.xml" in source.archived


def worksheets(source: Source, decimal: str = "") -> dict[str, Cells]:
    """The visible worksheets that hold anything, by name."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and validation rules
        results, formulas = (_open(source, data_only) for data_only in (True, False))
        found = {
            sheet.title: Cells.of(_as_text(sheet, formulas[sheet.title], decimal), JOIN, decimal)
            for sheet in results.worksheets
            if sheet.sheet_state == "visible"
        }
    return {name: cells for name, cells in found.items() if len(cells)}


def _open(source: Source, data_only: bool) -> Any:
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=data_only)


def _as_text(sheet: Any, formulas: Any, decimal: str) -> str:
    sheet.reset_dimensions()  # some programs state a wrong size
    lines, count, blanks = [], 0, set()
    for row in sheet.iter_rows():
        count += len(row) + 1
        require_values(count, _MOST_CELLS)
        lines.append([_spell(cell, decimal) for cell in row])
        blanks |= {
            c.coordinate
            for c in row
            if c.value is None and hasattr(c, "coordinate") and c.data_type == "n"
        }
    if blanks:
        _require_results(formulas, blanks)
    width = max(map(len, lines), default=0)
    require_values(width * len(lines), _MOST_CELLS)
    return "\n".join(JOIN.join(line + [""] * (width - len(line))) for line in lines)


def _require_results(formulas: Any, blanks: set[str]) -> None:
    """A formula that no spreadsheet program has worked out would read as an empty cell."""
    formulas.reset_dimensions()
    for row in formulas.iter_rows():
        for cell in row:
            if cell.data_type == "f" and cell.coordinate in blanks:
                raise FileError(
                    f"the formula in {formulas.title}!{cell.coordinate} has no stored result. "
                    "Open the workbook in a spreadsheet program and save it"
                )


def _spell(cell: Any, decimal: str) -> str:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool):
        shown = cell.number_format or ""
        if re.search(r'(?<!["\\])%', shown):
            return f"{100 * value:.12g}%"
        if value == int(value) and abs(value) < 1e15:
            return str(int(value)).zfill(len(shown) if set(shown) == {"0"} else 0)
        # A fourth decimal keeps 1.234 from looking like a thousand.
        return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value)).replace(".", decimal or ".")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    text = " ".join(str("" if value is None else value).replace(JOIN, " ").splitlines())
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text
