"""The worksheets of an xlsx workbook as cells."""

import datetime
import io
import posixpath
import re
import warnings
import zipfile
from typing import Any
from xml.etree import ElementTree

from ...core import FileError
from ..source import InputFile, require_values
from .cells import JOIN, Cells
from .layout import is_unit_row

_MOST_CELLS = 20_000_000


def is_workbook(source: InputFile) -> bool:
    """Whether `source` is an xlsx workbook."""
    return "xl/workbook.xml" in source.archived


def worksheets(source: InputFile, decimal: str = "") -> dict[str, Cells]:
    """The visible worksheets that hold anything, by name."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and validation rules
        results, formulas = (_open(source, data_only) for data_only in (True, False))
        merged = _merged_cells(source)
        found = {
            sheet.title: _as_text(sheet, formulas[sheet.title], merged[sheet.title], decimal)
            for sheet in results.worksheets
            if sheet.sheet_state == "visible"
        }
    tables = {name: Cells.of(text, JOIN, decimal) for name, text in found.items()}
    return {name: cells for name, cells in tables.items() if len(cells)}


def _open(source: InputFile, data_only: bool) -> Any:
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=data_only)


def _merged_cells(source: InputFile) -> dict[str, list[bytes]]:
    """The merged ranges of each worksheet, which openpyxl lists only if it loads every cell."""
    with zipfile.ZipFile(source.path) as archive:
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        merged = {}
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("*/{*}sheet"):
            link = next(value for name, value in sheet.items() if name.endswith("}id"))
            part = posixpath.normpath(parts.get(link, "/"))[1:]
            xml = archive.read(part) if part in source.archived else b""
            merged[sheet.get("name", "")] = re.findall(
                rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml
            )
    return merged


def _as_text(sheet: Any, formulas: Any, merged: list[bytes], decimal: str) -> str:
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
    _fill_merged(merged, lines)
    width = max(map(len, lines), default=0)
    require_values(width * len(lines), _MOST_CELLS)
    return "\n".join(JOIN.join(line + [""] * (width - len(line))) for line in lines)


def _fill_merged(merged: list[bytes], lines: list[list[str]]) -> None:
    """A cell merged over several rows, such as the kind of five standards, holds for them all."""
    from openpyxl.utils import range_boundaries

    count = 0
    for cells in merged:
        column, top, _, bottom = range_boundaries(cells.decode())
        if top > len(lines) or column > len(lines[top - 1]):
            continue
        count += column * (min(bottom, len(lines)) - top)
        require_values(count, _MOST_CELLS)
        for line in lines[top:bottom]:
            if any(line) and not is_unit_row(line):
                line.extend([""] * (column - len(line)))
                line[column - 1] = lines[top - 1][column - 1]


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
        # With a fourth decimal, 1.234 cannot be misread as 1,234.
        return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value)).replace(".", decimal or ".")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    text = " ".join(str("" if value is None else value).replace(JOIN, " ").splitlines())
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text
