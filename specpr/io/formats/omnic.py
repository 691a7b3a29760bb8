"""Thermo OMNIC `.spa`: one spectrum, in blocks that a table of keys points to."""

import struct
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from ...core import FileError
from ..signal import Signal, Signals, spectrum
from ..source import CUT, ZERO_FILLED, InputFile, require_declared
from .binary import numbers_at, require_no_zero_fill, text_at

NAME = "OMNIC .spa"

_ENTRY = struct.Struct("<HII6x")  # the key, where the block starts, and its size
_HEADER, _VALUES = 2, 3
_SECTOR = 512  # a failed copy loses at least this many bytes
_FIRST_DAY = datetime(1899, 12, 31, tzinfo=UTC)
_X_TITLES = {1: "1/cm", 3: "nm", 4: "micrometers", 32: "Raman shift"}
_Y_TITLES = {17: "absorbance", 16: "%T", 11: "%R", 12: "log(1/R)", 20: "Kubelka-Munk", 22: "V"}


def recognises(source: InputFile) -> bool:
    """Whether the file opens with OMNIC's words."""
    return source.head.startswith(b"Spectral Data File") and b"\0" in source.head


def signals(source: InputFile) -> Signals:
    """The file's one signal."""
    return {source.path.name: partial(_read, source)}


def _read(source: InputFile) -> Signal:
    data = source.data
    n_entries, seconds = struct.unpack_from("<HI", data, 294)
    entries = list(_ENTRY.iter_unpack(numbers_at(data, 304, "u1", n_entries * _ENTRY.size).data))
    if any(start + size > len(data) for _, start, size in entries):
        raise FileError(CUT)
    last = max((start for _, start, size in entries if size), default=0)
    if not any(data[min(last, len(data) - _SECTOR) :]):
        raise FileError(ZERO_FILLED)
    headers, blocks = ([e[1:] for e in entries if e[0] == key] for key in (_HEADER, _VALUES))
    if len(blocks) > 1:
        raise FileError("it holds a group of spectra. In OMNIC, save each as a .spa file")
    if not headers or not blocks:
        raise FileError("it lists no spectrum: it is damaged")
    count, x_type, y_type, first, final = struct.unpack_from("<4x3I2f", data, headers[0][0])
    start, size = blocks[0]
    require_declared(size // 4, count)
    stored = numbers_at(data, start, "<f4", count)
    require_no_zero_fill(data, stored)
    titles = _X_TITLES.get(x_type, ""), _Y_TITLES.get(y_type, "")
    signal = spectrum(np.linspace(first, final, count), stored.astype(float), *titles)
    when = (_FIRST_DAY + timedelta(seconds=seconds)).isoformat() if seconds else ""
    return signal.about("", when, {"title": text_at(data, 30, 256), "x": titles[0]})
