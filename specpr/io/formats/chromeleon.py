"""Chromeleon 6 and 7 text: blocks of names and values, then times, steps and values."""

import re
from functools import partial

import numpy as np

from ...core import FileError
from ..dates import iso_time
from ..headings import Heading
from ..signal import Signal, Signals, in_minutes, printed_run
from ..source import InputFile, require_declared
from ..tables.layout import label_value
from ..tables.numbers import readings
from .text import Fields, require_last_line, rows_after

NAME = "Chromeleon text"

_DATA = re.compile(
    r"(?:Chromatogram|Raw|Spectral Field) Data:\W*?[\r\n]+([^\r\n]+)(?:\r\n?|\n)", re.IGNORECASE
)


def recognises(source: InputFile) -> bool:
    """Whether the text has Chromeleon's blocks."""
    blocks = r"^\W?(Injection|Sample|Chromatogram Data|Raw Data Header) Information:"
    return source.opens_with(blocks) or source.opens_with(r"^(Chromatogram|Raw) Data:\s+Time")


def signals(source: InputFile) -> Signals:
    """The file's one signal."""
    return {source.path.name: partial(_read, source)}


def _read(source: InputFile) -> Signal:
    if not (found := _DATA.search(source.text)):
        raise FileError("it ends before its data: it is cut")
    separator = next((mark for mark in "\t;," if mark in found[1]), "\t")
    fields = Fields.of(source.text[: found.start()].splitlines(), separator)
    titles = [
        Heading.of(cell.strip(' "')) for cell in found[1].strip(f"{separator} ").split(separator)
    ]
    cells = rows_after(source, found.end(), None, separator)
    if fields.find("Data Points"):
        require_declared(len(cells), fields.count("Data Points"))
    require_last_line(source, cells)
    first = 2 if len(titles) > 2 else 1  # the second column is the step, which the first row lacks
    no_step = f"{separator}n.a.{separator}"
    cells.lines[:1] = [
        line.replace(no_step, f"{separator}0{separator}") for line in cells.lines[:1]
    ]
    rows = cells.numbers(len(titles))
    if len(titles) > 3:
        wavelength = [label_value(title.text) for title in titles[first:]]
        unit = fields.find("Signal Dimension", "Signal Unit")
    else:
        channel = label_value(fields.find("Wavelength"))
        wavelength = [channel] if channel > 0 else []
        unit = titles[-1].unit or titles[-1].text.partition("(")[2].rstrip(") ")
        _check_maximum(float(np.nanmax(rows[:, first])), fields)
    signal = printed_run(
        in_minutes(rows[:, 0], titles[0].unit), rows[:, first:], unit, wavelength or None
    )
    when = f"{fields.find('Injection Date', 'Date')} {fields.find('Injection Time', 'Time')}"
    return signal.about(fields.find("Injection", "Sample"), iso_time(when), fields)


def _check_maximum(found: float, fields: Fields) -> None:
    """Compare the maximum with the declared one, which reveals a misread decimal mark.

    The declared value may itself have thousands separators.
    """
    declared = readings(fields.find("Signal Max.")).values()
    if declared and not any(np.isclose(found, value, 0.01, 0.01) for value in declared):
        raise FileError(
            f"it declares a maximum of {fields.find('Signal Max.')} but holds {found:g}"
        )
