"""ANDI (AIA) chromatography `.cdf`: one trace in classic netCDF."""

import io
import re
from functools import partial
from typing import Any

import numpy as np
import scipy

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, in_minutes, run
from ..source import Source

NAME = "ANDI .cdf"


def recognises(source: Source) -> bool:
    """Whether this is classic netCDF."""
    return source.head.startswith((b"CDF\x01", b"CDF\x02"))


def signals(source: Source) -> Signals:
    """The file's one signal."""
    return {"ordinate_values": partial(_read, source)}


def _text(value: Any) -> str:
    return (
        value.decode("cp1252", "replace").strip("\0 ") if isinstance(value, bytes) else str(value)
    )


def _read(source: Source) -> Signal:
    # netCDF4 would fill a cut file with zeros.
    with scipy.io.netcdf_file(io.BytesIO(source.data)) as file:
        about = {name: _text(value) for name, value in file._attributes.items()}
        stored = {name: variable.data for name, variable in file.variables.items()}
        if "ordinate_values" not in stored:
            raise FileError("it is netCDF, but holds no ANDI chromatogram")
        flag = _text(getattr(file.variables["ordinate_values"], "uniform_sampling_flag", b"Y"))
    values = stored["ordinate_values"]
    if flag.upper().startswith("N"):
        time = stored["raw_data_retention"]
    else:
        start, step = stored.get("actual_delay_time", 0), stored["actual_sampling_interval"]
        time = float(start) + float(step) * np.arange(len(values))
    channel = re.search(r"Sig=(\d+(?:\.\d+)?)", about.get("detector_name", ""))
    signal = run(
        in_minutes(time, about.get("retention_unit") or "s"),
        values,
        about.get("detector_unit"),
        float(channel[1]) if channel else None,
    )
    stamp = about.get("injection_date_time_stamp", "")
    when = iso_time(re.sub(r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6", stamp))
    return signal.about(about.get("sample_name", ""), when, about)
