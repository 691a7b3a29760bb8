"""Galactic (GRAMS) `.spc`, in its old and its new layout."""

import struct
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core import FileError
from ...numerics.arrays import Array
from ..signal import Signal, Signals, spectra, spectrum
from ..source import CUT, ZERO_FILLED, InputFile, require_values
from .binary import numbers_at, require_no_zero_fill, text_at

NAME = "Galactic .spc"

_NEW, _OLD = 0x4B, 0x4D
_SHORT, _SEVERAL, _OWN_TITLES, _OWN_AXES, _LISTED_AXIS = 1, 4, 32, 64, 128  # the flags
_FLOATS = -128  # as an exponent
_SUBHEADER = 32
_X_TITLES = {1: "1/cm", 2: "micrometers", 3: "nm", 4: "seconds", 5: "minutes", 13: "Raman shift"}
_Y_TITLES = {2: "absorbance", 3: "Kubelka-Munk", 4: "counts", 5: "V", 9: "mV", 10: "log(1/R)"}
_Y_TITLES |= {11: "%", 128: "transmittance", 129: "reflectance"}


class _Header(NamedTuple):
    """The header of either layout. The old layout does not state the number of spectra."""

    exponent: int
    points: float
    first: float
    last: float
    n_spectra: int | None
    x_type: int
    y_type: int
    size: int

    @classmethod
    def of(cls, data: bytes) -> "_Header":
        if data[1] == _NEW:
            return cls._make((*struct.unpack_from("<bIddIBB", data, 3), 512))
        *axis, x_type, y_type = struct.unpack_from("<hfffBB", data, 2)
        return cls._make((*axis, None, x_type, y_type, 224))


def recognises(source: InputFile) -> bool:
    """Whether the header makes sense. The format has no mark but its version, the letter K or M."""
    head = source.head
    if len(head) < 32 or head[1] not in (_NEW, _OLD) or b"\0" not in head[:32]:
        return False
    flags, points = head[0] & (_OWN_AXES | _LISTED_AXIS), _Header.of(head).points
    return flags != _OWN_AXES and 0 <= points < 2**28 and points % 1 == 0


def signals(source: InputFile) -> Signals:
    """The file's one signal: a spectrum, or several along `sample`."""
    return {source.path.name: partial(_read, source)}


def _read(source: InputFile) -> Signal:
    data = source.data
    flags, header = data[0], _Header.of(data)
    if flags & _OWN_AXES:
        raise FileError("each of its spectra has an axis of its own, as mass spectra have")
    points, start = int(header.points), header.size
    is_short = flags & _SHORT and header.exponent != _FLOATS
    width = _SUBHEADER + points * (2 if is_short else 4)
    listed = numbers_at(data, start, "<f4", points if flags & _LISTED_AXIS else 0)
    start += listed.nbytes
    count = header.n_spectra if flags & _SEVERAL else 1
    if count is None:
        count = -(-(len(data) - start) // width)
    if count < 1 or not points:
        raise FileError(CUT)
    require_values(count * points)
    records = numbers_at(data, start, "u1", count * width).reshape(count, width)
    if count > 1 and not records[-1].any():  # a real record starts with its nonzero index
        raise FileError(ZERO_FILLED)
    words = records[:, _SUBHEADER:].copy().view("<i2" if is_short else "<i4")
    exponents = records[:, 1:2].view("i1").astype(int)
    if not flags & _SEVERAL or header.exponent == _FLOATS:
        exponents[:] = header.exponent
    values = _scaled(words, exponents, is_old=data[1] == _OLD)
    require_no_zero_fill(data, words.ravel())
    x = listed.astype(float) if listed.size else np.linspace(header.first, header.last, points)
    titles = _titles(data, header)
    signal = spectrum(x, values[0], *titles) if count == 1 else spectra(x, values, *titles)
    comment = text_at(data, 88 if data[1] == _NEW else 64, 130)
    return signal.about("", "", {"comment": comment, "x": titles[0]})


def _scaled(words: Array, exponents: Array, is_old: bool) -> Array:
    bits = 8 * words.itemsize
    if is_old and bits == 32:
        words = np.ascontiguousarray(words.view("<i2").reshape(len(words), -1, 2)[..., ::-1])
        words = words.view("<i4")[..., 0]
    values: Array = np.ldexp(words.astype(float), exponents - bits)
    if (are_floats := exponents[:, 0] == _FLOATS).any():
        values[are_floats] = words[are_floats].view("<f4")
    return values


def _titles(data: bytes, header: _Header) -> tuple[str, str]:
    x, y = _X_TITLES.get(header.x_type, ""), _Y_TITLES.get(header.y_type, "")
    if not data[0] & _OWN_TITLES:
        return x, y
    start = 218 if data[1] == _NEW else 194
    own = [*data[start : start + 30].decode("cp1252", "replace").split("\0"), ""]
    return x or own[0], own[1] or y
