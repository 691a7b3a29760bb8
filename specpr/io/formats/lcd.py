"""Shimadzu LabSolutions `.lcd`: the detectors' channels and the diode array, in a compound file."""

import re
import struct
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core import FileError
from ...numerics.arrays import Array
from ..signal import Signal, Signals, in_minutes, run
from ..source import ZERO_FILLED, InputFile, natural
from ..tables.layout import label_value
from .binary import numbers_at, text_at
from .lcd_records import decode
from .ole import Streams, has_storage

NAME = "LabSolutions .lcd"

_CHANNELS, _CUBE = "LSS Raw Data", "PDA 3D Raw Data"
_STATUS = struct.Struct("<12xid8xd24s")
_ABOUT = ("smpl_name", "smpl_id", "smpl_type", "vial_num", "operator_name", "methodfile")
_FILETIME_START = datetime(1601, 1, 1, tzinfo=UTC)
_EXPORT = "In LabSolutions, export the run as ASCII with 'PDA 3D' ticked, or choose a channel"


class _Scale(NamedTuple):
    """When a trace starts, in ms, and what its whole numbers stand for."""

    delay: int
    factor: float
    unit: str

    @classmethod
    def of(cls, status: bytes, channel: int) -> "_Scale":
        delay, times, over, unit = _STATUS.unpack_from(status, _STATUS.size * (channel - 1))
        if not times or not over:
            raise FileError(ZERO_FILLED)
        return cls(delay, times / over, text_at(unit, 0, len(unit)))

    def minutes(self, step: int, count: int) -> Array:
        return in_minutes(self.delay + float(step) * np.arange(count), "ms")


def recognises(source: InputFile) -> bool:
    """Whether this is a compound file with LabSolutions' raw data. Its methods have none."""
    return has_storage(source, _CHANNELS, _CUBE)


def signals(source: InputFile) -> Signals:
    """The cube, then the channels, by the names that the text export gives them."""
    streams = Streams(source.data)
    found: Signals = {}
    if f"{_CUBE}/3D Raw Data" in streams.names:
        found["PDA 3D"] = partial(_cube, streams)
    described = _descriptions(streams)
    for stream in sorted(streams.names, key=natural):
        if channel := re.fullmatch(rf"{_CHANNELS}/(Chromatogram Ch([1-9]\d*))", stream):
            about = described.get(channel[2], {})
            name = about.get("ATN", "").strip("[]") or channel[1]
            name = channel[1] if name in found else name
            found[name] = partial(_channel, streams, stream, int(channel[2]), about.get("ADN", ""))
    return found


def _elements(xml: bytes) -> dict[str, str]:
    """The first text of each tag. These streams are not well-formed enough for an XML parser."""
    pairs = re.findall(r"<(\w+)>([^<]*)</", xml.decode("utf-8", "replace"))
    return dict(reversed(pairs))


def _descriptions(streams: Streams) -> dict[str, dict[str, str]]:
    """What is said of each chromatogram, by its number. Other kinds are the pumps' logs."""
    items = map(_elements, streams.read(f"{_CHANNELS}/2D Data Item").split(b"</DII>"))
    return {item.get("CN", ""): item for item in items if item.get("DK") == "0"}


def _trace(streams: Streams, name: str) -> tuple[Array, int]:
    rows, step = decode(streams.read(name))
    if len(rows) != 1:
        raise FileError(f"its {name.partition('/')[2]} holds {len(rows)} traces: it is damaged")
    return rows[0], step


def _channel(streams: Streams, name: str, number: int, setting: str) -> Signal:
    stored, step = _trace(streams, name)
    scale = _Scale.of(streams.read(f"{_CHANNELS}/Chromatogram Status"), number)
    values = np.r_[stored[0], stored] * scale.factor  # LabSolutions shows the first value twice
    wavelength = label_value(setting)
    time = scale.minutes(step, len(values))
    return _described(
        run(time, values, scale.unit, wavelength if wavelength > 0 else None), streams
    )


def _cube(streams: Streams) -> Signal:
    """The spectra, refused unless their maxima match the file's own maximum plot."""
    try:
        cube, _ = decode(streams.read(f"{_CUBE}/3D Raw Data"))
        maxima, step = _trace(streams, f"{_CUBE}/Max Plot")
        table = streams.read(f"{_CUBE}/Wavelength Table")
        wavelength = numbers_at(table, 4, "<i4", int(numbers_at(table, 0, "<i4", 1)[0])) / 100
        if len(wavelength) != cube.shape[1] or not np.array_equal(cube.max(axis=1), maxima):
            raise FileError("they disagree with it")
        status = streams.read(f"{_CUBE}/Max Plot Status")
        scale = _Scale.of(status, 1) if status else _Scale(0, 1.0, "µAU")  # as in the text export
    except (FileError, struct.error) as error:
        raise FileError(
            f"its diode-array spectra cannot be confirmed by its maximum plot. {_EXPORT}"
        ) from error
    cube *= scale.factor
    return _described(run(scale.minutes(step, len(cube)), cube, scale.unit, wavelength), streams)


def _described(signal: Signal, streams: Streams) -> Signal:
    fields = _elements(streams.read("File Property"))
    code_page = f"cp{fields.get('dwCodePage', '').lstrip('0') or 1252}"
    about = {
        name: bytes.fromhex(fields[name].removeprefix("@StoX@")).decode(code_page, "replace")
        for name in _ABOUT
        if fields.get(name, "").startswith("@StoX@")
    }
    low, high = (int(fields.get(f"dw{half}DateTime") or 0) % 2**32 for half in ("Low", "High"))
    when = _FILETIME_START + timedelta(seconds=(high << 32 | low) // 10**7)
    return signal.about(about.get("smpl_name", ""), when.isoformat() if high else "", about)
