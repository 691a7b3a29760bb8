"""Shimadzu LabSolutions text, whose sections open with a name in square brackets."""

import re
from functools import partial

import numpy as np

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, printed_run
from ..source import InputFile, require_declared, require_values
from ..tables.layout import label_value
from .text import Fields, require_last_line, rows_after

NAME = "LabSolutions text"

# The signals, in order of preference.
_SIGNALS = (
    "pda 3d",
    "pda multi chromatogram",
    "lc chromatogram",
    "chromatogram",
    "lc status trace",
)
_ABOUT = ("header", "file information", "sample information", "configuration")
_MICRO = 1e-3  # the cube is stored in µAU


def recognises(source: InputFile) -> bool:
    """Whether the text opens with LabSolutions' header."""
    return source.opens_with(r"^\W*\[Header\]\W*^\W*(Application Name|Data File Name)")


def _sections(text: str) -> dict[str, tuple[int, int]]:
    """Where the lines of each section start and stop."""
    titles, at = [], text.find("[")
    while at >= 0:
        title = re.compile(r"\[([^\]\r\n]+)\][\"\t,; ]*(?:\r\n?|\n|\Z)").match(text, at)
        line_start = at - text.endswith('"', 0, at)
        if title and (not line_start or text[line_start - 1] in "\r\n"):
            titles.append((title[1], line_start, title.end()))
        at = text.find("[", at + 1)
    stops = [start for _, start, _ in titles[1:]] + [len(text)]
    return {name: (end, stop) for (name, _, end), stop in zip(titles, stops, strict=True)}


def signals(source: InputFile) -> Signals:
    """The cube, then the channels, by the names of their sections."""
    text, sections = source.text, _sections(source.text)
    found = re.search(r'(?:Application|Data File) Name"? *([\t,;|])', text, re.IGNORECASE)
    separator = found[1] if found else "\t"
    about = [text[a:b] for name, (a, b) in sections.items() if name.lower() in _ABOUT]
    fields = Fields.of("".join(about).splitlines(), separator)
    return {
        name: partial(_read, source, *span, separator, fields, kind)
        for kind in _SIGNALS
        for name, span in sections.items()
        if name.lower().startswith(kind)
    }


def _read(
    source: InputFile, start: int, stop: int, separator: str, about: Fields, kind: str
) -> Signal:
    text, is_cube = source.text, kind == "pda 3d"
    title = re.compile(r"R\.Time \(min\).*?(?:\r\n?|\n)", re.IGNORECASE).search(text, start, stop)
    if title is None:
        raise FileError("a section ends before its data: it is cut")
    own = Fields.of(text[start : title.start()].splitlines(), separator)
    declared = own.count("# of Time Axis Points" if is_cube else "# of Points")
    width = own.count("# of Wavelength Axis Points") if is_cube else 1
    require_values(declared * width)
    cells = rows_after(source, title.end(), stop, separator)
    require_declared(max(len(cells) - is_cube, 0), declared, "times")
    require_last_line(source, cells)
    rows = cells[is_cube:].numbers(width + 1)
    if is_cube:
        wavelength = np.array([label_value(cell) for cell in cells.row(0)[1:]]) / 100
        rows[:, 1:] *= _MICRO
        signal = printed_run(rows[:, 0], rows[:, 1:], "mAU", wavelength)
    else:
        factor, unit = own.number("Intensity Multiplier", 1), own.find("Intensity Units")
        # Traces taken from the cube keep its whole µAU, though they are labelled mAU.
        if kind.startswith("pda") and (factor, unit) == (1, "mAU") and not (rows[:, 1] % 1).any():
            factor = _MICRO
        channel = label_value(own.find("Wavelength(nm)"))
        signal = printed_run(
            rows[:, 0], rows[:, 1] * factor, unit, channel if channel > 0 else None
        )
    when = iso_time(about.find("Acquired"), about.find("Output Date"))
    kept = {name: value for name, value in about.items() if not name.startswith("ISTD Amount")}
    return signal.about(about.find("Sample Name"), when, kept | own)
