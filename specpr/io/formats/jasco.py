"""JASCO text: JCAMP's labels without the `##`, then `XYDATA`."""

import re
from functools import partial

from ...core import FileError
from ..signal import Signal, Signals, spectrum
from ..source import InputFile, require_declared
from .jcamp import jcamp_time
from .text import Fields, require_last_line, rows_after

NAME = "JASCO text"

_DATA = re.compile(r"XYDATA[^\r\n]*(?:\r\n?|\n)", re.IGNORECASE)
_FOOTER = re.compile(r"[\r\n]\s*(?:#####|\[)")


def recognises(source: InputFile) -> bool:
    """Whether the text opens with JASCO's labels."""
    return source.opens_with(r'\A\s*"?TITLE\b(?s:.*)^"?(XUNITS|ORIGIN)"? *[\t,;]')


def signals(source: InputFile) -> Signals:
    """The file's one signal."""
    return {source.path.name: partial(_read, source)}


def _read(source: InputFile) -> Signal:
    text = source.text
    if not (found := _DATA.search(text)):
        raise FileError("it ends before its data: it is cut")
    mark = re.search(r'XUNITS"? *([\t,;])', text, re.IGNORECASE)
    separator = mark[1] if mark else "\t"
    fields = Fields.of(text[: found.start()].splitlines(), separator)
    footer = _FOOTER.search(text, found.end())
    cells = rows_after(source, found.end(), footer.start() if footer else None, separator)
    require_declared(len(cells), fields.count("NPOINTS"))
    require_last_line(source, cells)
    x, y = cells.numbers(len(cells.row(0)) if len(cells) else 2, [0, 1]).T
    signal = spectrum(x, y, fields.find("XUNITS"), fields.find("YUNITS"))
    return signal.about(fields.find("TITLE"), jcamp_time(fields), fields)
