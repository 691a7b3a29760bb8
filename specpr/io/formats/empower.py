"""Waters Empower `.arw`: optional rows of names and values, then a run."""

import re
from functools import partial

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, printed_run
from ..source import InputFile
from ..tables.cells import Cells
from ..tables.layout import label_value
from ..tables.numbers import is_number
from .text import Fields, require_last_line, require_line_end

NAME = "Empower .arw"

_FIRST_DATA = r"^ *(?:Wavelength[\t,;] *\d|[-\d])"


def recognises(source: InputFile) -> bool:
    """Whether Empower's layout is there. With no header, only the extension tells."""
    cube = r"^Wavelength[\t,;] *\d(?:.*\n+Time\W*$)"
    header = r'\A(?=.*"(?:Sample ?(?:Set )?Name|Channel)")".*"\n+".*"\n+ *(?:Wavelength\t|-?\d)'
    named = source.path.suffix.lower() == ".arw" and source.opens_with(rf"{_FIRST_DATA}|\A\"")
    return named or source.opens_with(cube) or source.opens_with(header)


def signals(source: InputFile) -> Signals:
    """The file's one signal."""
    return {source.path.name: partial(_read, source)}


def _read(source: InputFile) -> Signal:
    lines = source.lines()
    start = next((n for n, line in enumerate(lines) if re.match(_FIRST_DATA, line, re.I)), None)
    if start is None:
        raise FileError("it ends before its data: it is cut")
    cells = Cells.of_lines(lines[start:], None, source.decimal, start + 1)
    header = list(Cells.of_lines(lines[:start], None, "").rows())
    # The user chooses whether names and values are two rows or two columns.
    in_rows = len(header) == 2 and "SampleName" not in header[1]
    pairs = zip(*header, strict=False) if in_rows else (row[:2] for row in header if len(row) > 1)
    fields = Fields((name, value) for name, value in pairs)
    wavelength = None
    if not is_number(cells.row(0)[0]):
        wavelength = [label_value(cell) for cell in cells.row(0)[1:]]
        cells = cells[1 + (len(cells) > 1 and not is_number(cells.row(1, 1)[0])) :]
    (require_last_line if wavelength else require_line_end)(source, cells)
    rows = cells.numbers(2 if wavelength is None else 1 + len(wavelength))
    signal = printed_run(rows[:, 0], rows[:, 1:], fields.find("Det. Units", "Units"), wavelength)
    when = iso_time(fields.find("Date Acquired"), fields.find("Sample Set Start Date"))
    return signal.about(fields.find("SampleName"), when, fields)
