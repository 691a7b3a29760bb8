"""ChemStation's 3D CSV: times in minutes by wavelengths, in mAU, with an empty corner."""

import re
from functools import partial

from ..signal import Signal, Signals, printed_run
from ..source import InputFile
from ..tables.cells import Cells
from ..tables.layout import label_value, trim
from .text import require_last_line

NAME = "ChemStation 3D CSV"


def recognises(source: InputFile) -> bool:
    """Whether ChemStation wrote it, which settles the unit: UTF-16, or its name or folder."""
    from_chemstation = source.head.startswith(b"\xff\xfe") or source.run_folder is not None
    opening = r"^ *(?:\"\")?[,;\t] *\"?[1-9]\d\d\b[^\n]*(?:\n\s*\"?-?\d{1,2}\b|\Z)"
    return (from_chemstation or _has_its_name(source)) and source.opens_with(opening)


def _has_its_name(source: InputFile) -> bool:
    return re.fullmatch(r"dad\d\.csv", source.path.name.lower()) is not None


def signals(source: InputFile) -> Signals:
    """The file's one signal."""
    return {source.path.name: partial(read, source)}


def read(source: InputFile) -> Signal:
    """The run."""
    cells = trim(Cells.of_lines(source.lines(), None, source.decimal)).cells
    wavelength = [label_value(cell) for cell in cells.row(0)[1:]]
    require_last_line(source, cells)
    rows = cells[1:].numbers(len(wavelength) + 1)
    return printed_run(rows[:, 0], rows[:, 1:], "mAU", wavelength)
