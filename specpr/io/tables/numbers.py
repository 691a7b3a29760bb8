"""Numbers as people and spreadsheets spell them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...core import FileError
from ...numerics.arrays import Array

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "null"})


def _spelling(decimal: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return re.compile(
        rf"[+-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?", re.ASCII
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_PLAIN = re.compile(r"-?\d{1,99}(?:\.\d*)?", re.ASCII)
_OTHER = {".": ",", ",": "."}
# Below a limit of detection, or a spreadsheet's error: a failed number, not a label.
_CENSORED = re.compile(
    r"[<>≤≥~＜].*|n\.? ?[dqa]\.?|b[dq]l|lo[dq]|trace|not detected|未检出|[-–—?]+|#.+[!?]|[+-]?inf"
    r"|[-−\d.,]+ ?(?:±|\+/-) ?[\d.,]+",
    re.IGNORECASE,
)


def readings(cell: str) -> dict[str, float]:
    """The value of `cell` under each decimal mark that makes it a number."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell) if "²" not in cell else cell
        cell = cell.replace("−", "-")
    return {
        mark: float(re.sub(rf"[{_OTHER[mark]} '’]", "", cell).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(cell)
    }


def is_number(cell: str) -> bool:
    """Whether `cell` is a number under either decimal mark."""
    if not cell.isascii():
        return bool(readings(cell))
    return bool(_SPELLINGS["."].fullmatch(cell) or _SPELLINGS[","].fullmatch(cell))


def is_censored(cell: str) -> bool:
    """Whether `cell` stands where a number was meant, as `n.d.` and `<0.1` do."""
    return _CENSORED.fullmatch(cell) is not None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves: `0,5` proves the comma, while `1,234` proves nothing."""
    proven: set[str] = set()
    for cell in cells:
        for mark, other in _OTHER.items():
            possible = mark not in proven and mark in cell and _SPELLINGS[mark].fullmatch(cell)
            if possible and not _SPELLINGS[other].fullmatch(cell):
                proven.add(mark)
    return proven


def to_number(cell: str, decimal: str) -> float:
    """The value of `cell`. `decimal` settles a cell that reads two ways; "" if it is not known."""
    if _PLAIN.fullmatch(cell) and decimal == ".":
        return float(cell)
    found = readings(cell)
    if not found:
        if cell.lower() in MISSING:
            return math.nan
        raise FileError(f"{cell[:40]!r} is not a number")
    if decimal not in found and len(set(found.values())) > 1:
        raise FileError(
            f"{cell!r} may be {found['.']:g} or {found[',']:g}. "
            "Say which is the decimal mark with decimal='.' or decimal=','"
        )
    value = found.get(decimal, next(iter(found.values())))
    if math.isinf(value):
        raise FileError(f"{cell[:40]!r} is too large for a number")
    return value


def parse_rows(lines: list[str], shape: tuple[int, ...], separator: str, decimal: str) -> Array:
    """Rows of plain numbers; a ValueError unless they are finite and have this `shape`.

    pandas pays for every column, so it is given one long column. An infinity closes each row and
    shows that it was as long as the others.
    """
    text = f"{separator}inf{separator}".join([*lines, ""])
    if "\0" in text:
        raise ValueError("pandas would end the cell there")
    column = pd.read_csv(
        io.BytesIO(text.encode()),
        sep="\0",
        lineterminator=separator,
        decimal=decimal,
        header=None,
        dtype=float,
        quoting=csv.QUOTE_NONE,
        na_filter=False,
        low_memory=False,
        skip_blank_lines=False,
    )
    rows: Array = column.to_numpy().reshape(shape[0], shape[1] + 1)
    if len(lines) != shape[0] or not np.isfinite(rows[:, :-1]).all():
        raise ValueError("the rows differ in length")
    return rows[:, :-1]
