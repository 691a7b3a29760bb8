"""JCAMP-DX spectra, in one block or several."""

import re
from functools import partial

import numpy as np

from ...core import FileError
from ..dates import iso_time
from ..headings import plain
from ..signal import Signal, Signals, spectrum
from ..source import InputFile, require_declared, require_values
from .jcamp_numbers import ordinates, pairs
from .text import Fields, distinct

NAME = "JCAMP-DX"

_MOST_POINTS = 20_000_000  # a repeat count lets a few bytes stand for any number of them
_TABLES = ("xydata", "xypoints")
_AUXILIARY = re.compile(r"variance|dark spectrum|reference spectrum", re.IGNORECASE)


def recognises(source: InputFile) -> bool:
    """Whether the text opens with a title in JCAMP's manner."""
    return source.opens_with(r"^[ \t]*##[ \t]*(TITLE|JCAMP.?DX)[ \t]*=")


def signals(source: InputFile) -> Signals:
    """The blocks by their titles, with variances and dark and reference spectra last."""
    blocks = _blocks(source.text)
    if not blocks:
        raise FileError("it has no XYDATA or XYPOINTS. Peak tables and NTUPLES are not read")
    blocks.sort(
        key=lambda b: bool(_AUXILIARY.search(f"{b[0].find('TITLE')} {b[0].find('YUNITS')}"))
    )
    titles = [fields.find("TITLE") or "spectrum" for fields, _ in blocks]
    return {
        name: partial(_read, *block) for name, block in zip(distinct(titles), blocks, strict=True)
    }


def _blocks(text: str) -> list[tuple[Fields, str]]:
    """The labels and the table of each block that has one."""
    text = re.sub(r"\$\$.*", "", "\n".join(["", *text.splitlines()]))
    blocks, fields, table = [], Fields(), ""
    declared = closed = 0
    for record in re.split(r"\n[ \t]*##", text)[1:]:
        label, _, value = record.partition("=")
        name = plain(label) if "$" not in label and "." not in label else ""
        if name == "title":
            declared = fields.count("BLOCKS") if fields.find("BLOCKS") else declared
            if table:
                raise FileError("a block has no ##END: it is damaged")
            fields = Fields()
        if name in _TABLES:
            table = value
        elif name == "end":
            blocks += [(fields, table)] if table else []
            fields, table, closed = Fields(), "", closed + 1
        else:
            fields.setdefault(label.strip(), value.strip())
    if table or fields or closed < declared:
        raise FileError("it ends before its last ##END: it is cut")
    return blocks


def _read(fields: Fields, table: str) -> Signal:
    form, _, numbers = table.strip().partition("\n")
    declared = fields.count("NPOINTS") if fields.find("NPOINTS") or "++" in form else None
    require_values(declared or 0, _MOST_POINTS)
    if "++" in form:
        y = np.array(ordinates(numbers, declared or 0))
        x = np.linspace(fields.number("FIRSTX"), fields.number("LASTX"), len(y))
    else:
        flat = np.array(pairs(numbers))
        require_declared(len(flat), 2 * (declared or len(flat) // 2), "numbers")
        x, y = flat[::2] * fields.number("XFACTOR", 1), flat[1::2]
    y = y * fields.number("YFACTOR", 1)
    signal = spectrum(x, y, fields.find("XUNITS"), fields.find("YUNITS"))
    about = {name: value for name, value in fields.items() if len(value) < 500}
    return signal.about(fields.find("TITLE"), jcamp_time(fields), about)


def jcamp_time(fields: Fields) -> str:
    """The acquisition time, from a date that starts with the year."""
    date = fields.find("LONG DATE", "DATE")
    date = re.sub(r"^\d\d(?=/)", lambda year: ("19" if year[0] > "69" else "20") + year[0], date)
    return iso_time(f"{date} {fields.find('TIME')}")
