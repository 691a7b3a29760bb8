"""Agilent ChemStation binaries: `.uv` spectra and `.ch` channels, decoded by rainbow."""

import struct
from functools import partial
from typing import Any

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, run
from ..source import Source, require_values

NAME = "Agilent .uv or .ch"

# Where the data starts, by the version that opens the file.
_SPECTRA = {b"\x03131": 4096, b"\x0231\0": 512}
_CHANNELS = {b"\x03130": 6144, b"\x0230\0": 1024, b"\x03179": 6144, b"\x03181": 6144}
_FOOTER_AT, _COUNT_AT, _TYPE_AT = 260, 278, 348
_BLOCK, _SCAN_HEADER, _PER_NM = 512, 22, 20
_CUT = "it ends before its data does: it is cut or damaged"


def recognises(source: Source) -> bool:
    """Whether the file opens with a known version."""
    return source.head[:4] in _SPECTRA | _CHANNELS


def signals(source: Source) -> Signals:
    """The file's one signal."""
    return {source.path.name: partial(read, source)}


def read(source: Source, factor: float = 1.0, unit: str = "") -> Signal:
    """The signal, times `factor`. rainbow takes a cut file for a whole one, so that is checked."""
    from rainbow.agilent import chemstation

    version, data = source.head[:4], source.data
    if not recognises(source):
        raise FileError("it is not an Agilent .uv or .ch file of a version that specpr knows")
    if len(data) <= (_SPECTRA | _CHANNELS)[version] + _SCAN_HEADER * (version in _SPECTRA):
        raise FileError(_CUT)
    parsed: Any
    if version in _SPECTRA:
        _check_spectra(data, _SPECTRA[version])
        parsed = chemstation.parse_uv(str(source.path))
    else:
        _check_channel(data, _CHANNELS[version])
        parsed = chemstation.parse_ch(str(source.path))
    if parsed is None:
        raise FileError("it holds no data that specpr can decode")
    about = parsed.metadata
    wavelength = parsed.ylabels if version in _SPECTRA else about.get("wavelength")
    values = parsed.data if factor == 1 else parsed.data * factor
    signal = run(parsed.xlabels, values, unit or about.get("unit"), wavelength)
    return signal.about(about.get("notebook", ""), iso_time(about.get("date", "")), about)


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
    if max(footer, start + scans * (_SCAN_HEADER + 2 * width)) > len(data):
        raise FileError(_CUT)


def _check_channel(data: bytes, start: int) -> None:
    if data[1:4] not in (b"179", b"181"):
        whole = _segments_end(data, start)
    else:
        # The header counts either points or blocks; OpenLab leaves out the first two blocks.
        (declared,) = struct.unpack_from(">I", data, _COUNT_AT)
        points, spare = divmod(len(data) - start, 8 if data[1:4] == b"179" else 2)
        blocks = -(-len(data) // _BLOCK) - 2 * data.startswith("OL".encode("utf-16-le"), _TYPE_AT)
        whole = not spare and (declared <= blocks or declared == points or data[1:4] == b"181")
    if not whole:
        raise FileError(_CUT)


def _segments_end(data: bytes, at: int) -> bool:
    """Whether the chain of segments leads to its closing zeros."""
    while data[at : at + 1] == b"\x10" and at + 2 <= len(data):
        count, at = data[at + 1], at + 2
        for _ in range(count):
            at += 6 if data.startswith(b"\x80\0", at) else 2
    return data.startswith(b"\0\0", at)
