"""ANDI (AIA) chromatography `.cdf`: one trace in classic netCDF."""

import io
import re
from functools import partial
from typing import Any

import numpy as np
import scipy

from ...core import FileError
from ..dates import iso_time
from ..headings import minutes_per, words
from ..signal import Signal, Signals, in_minutes, run
from ..source import InputFile
from .binary import require_no_zero_fill

NAME = "ANDI .cdf"

_NOT_STATED = -9999
_NEVER_WRITTEN = 9e36  # netCDF fills such places with 9.97e36


def recognises(source: InputFile) -> bool:
    """Whether this is classic netCDF."""
    return source.head.startswith((b"CDF\x01", b"CDF\x02"))


def signals(source: InputFile) -> Signals:
    """The file's one signal."""
    return {"ordinate_values": partial(_read, source)}


def _text(value: Any) -> str:
    return (
        value.decode("cp1252", "replace").strip("\0 ") if isinstance(value, bytes) else str(value)
    )


def _number(stored: dict[str, Any], name: str) -> float:
    """A variable of one value; 0 if it is not stated."""
    value = float(np.ravel(stored.get(name, 0))[0])
    return value if value != _NOT_STATED and abs(value) < _NEVER_WRITTEN else 0.0


def _read(source: InputFile) -> Signal:
    data = source.data
    # netCDF4 would fill a cut file with zeros.
    with scipy.io.netcdf_file(io.BytesIO(data)) as file:
        # scipy stores the file's attributes on the object itself, among its own.
        stated = (bytes, np.generic, np.ndarray)
        about = {
            k: _text(v) for k, v in vars(file).items() if isinstance(v, stated) and k[0] != "_"
        }
        about.pop("version_byte", None)
        stored = {name: variable.data for name, variable in file.variables.items()}
        if "ordinate_values" not in stored:
            raise FileError("it is netCDF, but holds no ANDI chromatogram")
        flag = _text(getattr(file.variables["ordinate_values"], "uniform_sampling_flag", b"Y"))
    values = stored["ordinate_values"]
    require_no_zero_fill(data, values)
    if (abs(values) > _NEVER_WRITTEN).any():
        raise FileError("some of its values were never written: it is damaged")
    if flag.upper().startswith("N"):
        time = stored["raw_data_retention"]
    else:
        start, step = (_number(stored, f"actual_{n}") for n in ("delay_time", "sampling_interval"))
        if step <= 0:
            raise FileError("it states no sampling interval")
        time = start + step * np.arange(len(values))
    unit = about.get("retention_unit") or "s"
    unit = next(filter(minutes_per, words(unit)), unit)  # as in "time in seconds"
    channel = re.search(r"Sig=(\d+(?:\.\d+)?)", about.get("detector_name", ""))
    signal = run(
        in_minutes(time, unit),
        values,
        about.get("detector_unit"),
        float(channel[1]) if channel else None,
    )
    stamp = about.get("injection_date_time_stamp", "")
    when = iso_time(re.sub(r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6", stamp))
    return signal.about(about.get("sample_name", ""), when, about)
