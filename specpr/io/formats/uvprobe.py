"""Shimadzu UVProbe `.spc`: spectra in a compound file."""

import re
from functools import partial

from ..signal import Signal, Signals, spectrum
from ..source import InputFile, natural, require_declared
from .binary import numbers_at, require_no_zero_fill, text_at
from .ole import Streams, has_storage
from .text import distinct

NAME = "UVProbe .spc"

_DATA = "DataSpectrumStorage/Data/"
_MODES = {"Transmittance": "%T", "Reflectance": "%R"}


def recognises(source: InputFile) -> bool:
    """Whether this is a compound file with UVProbe's storage."""
    return has_storage(source, "DataStorage1")


def signals(source: InputFile) -> Signals:
    """The data sets by name. The measured one comes before any that were calculated from it."""
    streams = Streams(source.data)
    header = f"{_DATA}Data Header.1"
    sets = sorted(
        (n.removesuffix(header) for n in streams.names if n.endswith(header)), key=natural
    )
    names = [_counted_text(streams.read(f"{path}DataSetHeaderInfo")) for path in sets]
    return {
        name: partial(_read, streams, path)
        for name, path in zip(distinct(name or "spectrum" for name in names), sets, strict=True)
    }


def _counted_text(data: bytes) -> str:
    return text_at(data, 1, data[0]) if data else ""


def _read(streams: Streams, path: str) -> Signal:
    count = int(numbers_at(streams.read(f"{path}{_DATA}Data Header.1"), 0, "<u4", 1)[0])
    columns = []
    for name in "XY":
        data = streams.read(f"{path}{_DATA}{name} Data.1")
        require_declared(len(data) // 8, count)
        columns.append(numbers_at(data, 0, "<f8", count).copy())
        require_no_zero_fill(data, columns[-1])
    pages = b"".join(streams.read(n) for n in streams.names if n.startswith(f"{path}MethodStorage"))
    found = re.search(rb"Measuring Mode:(.+)", pages, re.DOTALL)
    mode = _counted_text(found[1]) if found else ""
    signal = spectrum(columns[0], columns[1], "nm", _MODES.get(mode, mode))
    return signal.about("", "", {"Measuring Mode": mode})
