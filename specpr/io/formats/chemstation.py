"""Agilent ChemStation binaries: `.uv` spectra and `.ch` channels, decoded by rainbow."""

import struct
from functools import partial
from typing import Any

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, run
from ..source import CUT, ZERO_FILLED, InputFile, require_values
from . import chemstation_gc
from .binary import numbers_at, require_no_zero_fill

NAME = "Agilent .uv or .ch"

# Where the data starts, by the version that opens the file.
_SPECTRA = {b"\x03131": 4096, b"\x0231\0": 512}
_CHANNELS = {b"\x03130": 6144, b"\x0230\0": 1024, b"\x03179": 6144}
_FOOTER_AT, _COUNT_AT, _TYPE_AT, _SCALE_AT = 260, 278, 348, 0xC0D
_BLOCK, _SCAN_HEADER, _PER_NM = 512, 22, 20
_CLOSING = 8  # bytes at most after the last segment


def recognises(source: InputFile) -> bool:
    """Whether the file opens with a known version."""
    return source.head[:4] in (*_SPECTRA, *_CHANNELS, *chemstation_gc.LAYOUTS)


def signals(source: InputFile) -> Signals:
    """The file's one signal."""
    return {source.path.name: partial(read, source)}


def read(source: InputFile, factor: float = 0.0, unit: str = "") -> Signal:
    """The signal. rainbow takes a cut file for a whole one, so that is checked.

    `factor` is the second one of OpenLab's spectra, where their archive states it.
    """
    from rainbow.agilent import chemstation

    version, data = source.head[:4], source.data
    if not recognises(source):
        raise FileError("it is not an Agilent .uv or .ch file of a version that specpr knows")
    if version in chemstation_gc.LAYOUTS:
        return chemstation_gc.read(data)
    if len(data) <= (_SPECTRA | _CHANNELS)[version] + _SCAN_HEADER * (version in _SPECTRA):
        raise FileError(CUT)
    parsed: Any
    if version in _SPECTRA:
        _check_spectra(data, _SPECTRA[version])
        if not factor and _is_openlab(data):
            (factor,) = struct.unpack_from(">d", data, _SCALE_AT)  # the archive's is the same
        parsed = chemstation.parse_uv(str(source.path))
    else:
        _check_channel(data, _CHANNELS[version])
        parsed = chemstation.parse_ch(str(source.path))
    if parsed is None:
        raise FileError("it holds no data that specpr can decode")
    about = parsed.metadata
    wavelength = parsed.ylabels if version in _SPECTRA else about.get("wavelength")
    values = parsed.data * factor if factor else parsed.data
    signal = run(parsed.xlabels, values, unit or about.get("unit"), wavelength)
    return signal.about(about.get("notebook", ""), iso_time(about.get("date", "")), about)


def _is_openlab(data: bytes) -> bool:
    return data.startswith("OL".encode("utf-16-le"), _TYPE_AT)


def _check_spectra(data: bytes, start: int) -> None:
    (footer,), (scans,) = (struct.unpack_from(">I", data, at) for at in (_FOOTER_AT, _COUNT_AT))
    first, last, step = struct.unpack_from("<3H", data, start + 8)
    if not step or last < first:
        raise FileError("its wavelength range is damaged")
    if first % _PER_NM or step % _PER_NM:
        raise FileError(
            f"its wavelengths, from {first / _PER_NM:g} nm in steps of {step / _PER_NM:g}, are not "
            "whole numbers, which specpr cannot decode. Export the run as a 3D CSV"
        )
    width = (last - first) // step + 1
    require_values(scans * width)
    end = start + scans * (_SCAN_HEADER + (8 if _is_openlab(data) else 2) * width)
    if max(footer, end) > len(data):
        raise FileError(CUT)
    if _is_openlab(data):
        require_no_zero_fill(data, numbers_at(data, end - 8 * width, "<f8", width))


def _check_channel(data: bytes, start: int) -> None:
    """Refuse a channel that lacks points.

    The times are spread evenly from start to end, so a missing part would stretch the rest.
    """
    if data[1:4] != b"179":
        rest = data[_segments_end(data, start) :]
        is_padding = not len(data) % _BLOCK and len(rest) < _BLOCK and not any(rest)
        if not rest.startswith(b"\0\0"):
            raise FileError(CUT)
        if len(rest) > _CLOSING and not is_padding:
            raise FileError(ZERO_FILLED)
        require_no_zero_fill(
            data, numbers_at(data, start, ">i2", (len(data) - len(rest) - start) // 2)
        )
        return
    # The header counts either points or blocks; OpenLab leaves out the first two blocks.
    (declared,) = struct.unpack_from(">I", data, _COUNT_AT)
    points, spare = divmod(len(data) - start, 8)
    blocks = -(-len(data) // _BLOCK) - 2 * _is_openlab(data)
    if spare or (declared > blocks and declared != points):
        raise FileError(CUT)
    require_no_zero_fill(data, numbers_at(data, start, "<f8", points))


def _segments_end(data: bytes, at: int) -> int:
    """Where the chain of segments leads, which should be to its closing zeros."""
    while data[at : at + 1] == b"\x10" and at + 2 <= len(data):
        count, at = data[at + 1], at + 2
        for _ in range(count):
            at += 6 if data.startswith(b"\x80\0", at) else 2
    return at
