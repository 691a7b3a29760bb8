"""Ocean Optics text, whose data follow a line that starts with `>>>>>`."""

import re
from functools import partial

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, spectrum
from ..source import InputFile
from .text import Fields, require_last_line, rows_after

NAME = "Ocean Optics text"

_MARK = re.compile(r">{5}[^\r\n]*(?:\r\n?|\n|\Z)")
_AXES = {"": "nm", "wavelengths": "nm", "wavenumbers": "1/cm", "ramanshifts": "1/cm"}


def recognises(source: InputFile) -> bool:
    """Whether the opening mark is there."""
    return source.opens_with(r"^\W?>{5}")


def signals(source: InputFile) -> Signals:
    """The file's one signal."""
    return {source.path.name: partial(_read, source)}


def _read(source: InputFile) -> Signal:
    opening, *closing = _MARK.finditer(source.text)
    fields = Fields.of(source.text[: opening.start()].splitlines(), ":")
    cells = rows_after(source, opening.end(), closing[0].start() if closing else None, None)
    if not closing:
        require_last_line(source, cells)
        # A spliced spectrum has more rows than the detector has pixels, but none has fewer.
        pixels = next((name for name in fields if name.startswith("Number of Pixels")), "")
        if fields.get(pixels, "").isdecimal() and len(cells) < int(fields[pixels]):
            raise FileError(
                f"it declares {fields[pixels]} pixels but holds {len(cells)}: it is cut"
            )
    x, y = cells.numbers(2).T
    mode = fields.find("XAxis mode")
    signal = spectrum(x, y, _AXES.get(mode.lower().replace(" ", ""), mode), "")
    return signal.about("", iso_time(fields.find("Date")), fields)
