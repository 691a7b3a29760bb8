"""What every reader returns: values on ascending axes, in our units."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from ..core import Coord, Coords, FileError, axis
from ..core.dims import AXIS_UNITS
from ..numerics.arrays import Array
from .headings import Heading, minutes_per, plain
from .repeats import without_repeats

_TO_MAU = {"au": 1e3, "abs": 1e3, "mau": 1.0, "mabs": 1.0, "uau": 1e-3, "μau": 1e-3}
_QUANTITIES = {
    ("absorbance", "AU"): ("absorbance", "abs", "a", "au"),
    ("absorbance", "mAU"): ("mau",),
    ("transmittance", None): ("transmittance", "transmission", "t"),
    ("reflectance", None): ("reflectance", "r"),
    ("signal", None): ("", "arbitrary", "arbitraryunits"),
}


@dataclass(frozen=True)
class Signal:
    """One measurement. `acquired` is ISO 8601, and `metadata` is what else the vendor wrote."""

    values: Array
    dims: tuple[str, ...]
    coords: Coords
    quantity: str = "signal"
    units: str | None = None
    sample_name: str = ""
    acquired: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    caveat: str = ""  # why it should not be taken for all that the file holds

    @property
    def is_run(self) -> bool:
        """Whether this is one chromatographic run."""
        return self.dims in (("time",), ("time", "wavelength"))

    def about(self, sample_name: str, acquired: str, metadata: Mapping[str, Any]) -> "Signal":
        """The signal with what the file says about it."""
        stated = {key: value for key, value in metadata.items() if key and value not in ("", None)}
        return replace(self, sample_name=sample_name, acquired=acquired, metadata=stated)

    def to_array(self, **attrs: str) -> xr.DataArray:
        """The signal as a DataArray. Attributes with nothing to say are left out."""
        stated = {
            "long_name": self.quantity,
            "units": self.units,
            "sample_name": self.sample_name,
            "acquired": self.acquired,
            **attrs,
            "metadata": self.metadata and json.dumps(self.metadata, ensure_ascii=False),
        }
        stated = {key: value for key, value in stated.items() if value}
        return xr.DataArray(self.values, self.coords, self.dims, self.quantity, stated)


Signals = dict[str, Callable[[], Signal]]
"""The signals of a file by name, each read when it is called. The first is the default."""


def standard_axis(dim: str, labels: Any) -> Coords:
    """The coordinate of a time or spectral axis."""
    return axis(dim, np.asarray(labels, float), long_name=dim, units=AXIS_UNITS[dim])


def in_minutes(time: Array, unit: str) -> Array:
    """Times in `unit`, in minutes."""
    factor = minutes_per(unit or "min")
    if factor is None:
        raise FileError(f"its times are in {unit!r}; specpr knows min, s, ms and h")
    minutes: Array = np.asarray(time, float) * factor
    return minutes


def run(time: Array, values: Array, unit: str | None, wavelength: Any = None) -> Signal:
    """A run from times in minutes and one column, or one column for each `wavelength`."""
    time = np.asarray(time, float)
    values = np.asarray(values, float).reshape(len(time), -1 if len(time) else 0)
    if len(time) < 2 or not values.size:
        raise FileError("it holds no run: there are fewer than two times")
    if not (forward := np.isfinite(time[1:]) & (time[1:] > time[:-1])).all():
        if not (time[1:] < time[:-1]).all():
            raise FileError(f"its times stop rising after {time[forward.argmin()]:g} min")
        time, values = time[::-1], values[::-1]
    coords = standard_axis("time", time)
    if wavelength is not None:
        coords |= standard_axis("wavelength", np.atleast_1d(wavelength))
    if (1 if wavelength is None else np.size(wavelength)) != values.shape[1]:
        raise FileError(f"its rows hold {values.shape[1]} values, unlike its list of wavelengths")
    if values.shape[1] > 1:
        return ascending(in_mau(Signal(values, ("time", "wavelength"), coords, units=unit or None)))
    if (channel := coords.get("wavelength")) is not None:
        coords["wavelength"] = Coord((), channel.values.reshape(()), channel.attrs)
    return in_mau(Signal(values[:, 0], ("time",), coords, units=unit or None))


def printed_run(time: Array, values: Array, unit: str | None, wavelength: Any = None) -> Signal:
    """`run` for rows of text, which may come twice or have times rounded until they repeat."""
    return run(*without_repeats(time, values), unit, wavelength)


def in_mau(signal: Signal) -> Signal:
    """A detector's signal in mAU if it is absorbance, else as it is. `a.u.` is arbitrary."""
    unit = signal.units or ""
    if "." in unit or (factor := _TO_MAU.get(plain(unit))) is None:
        return signal
    values = signal.values if factor == 1 else signal.values * factor
    return replace(signal, values=values, quantity="absorbance", units="mAU")


def x_axis(labels: Array, title: str) -> Coords:
    """The axis that `title` names, such as `Wavelength (nm)` or `1/CM`, in our units; else `x`."""
    heading = Heading.of(title)
    unit = plain(heading.unit or heading.name)
    if heading.role == "time":
        return standard_axis(
            "time", in_minutes(labels, heading.unit or unit * bool(minutes_per(unit)))
        )
    if unit in ("micrometers", "μm", "um"):
        return standard_axis("wavelength", labels * 1000)
    by_unit = Heading.of(unit).role
    if by_unit in AXIS_UNITS:
        return standard_axis(by_unit, labels)
    stated = {"units": heading.unit or title} if title else {}
    return axis("x", labels, **stated)


def y_quantity(title: str) -> tuple[str, str | None]:
    """The quantity and the unit that a spectrometer's `Abs`, `%T` or `ABSORBANCE` stands for."""
    heading = Heading.of(title)
    for (quantity, unit), words in _QUANTITIES.items():
        if plain(heading.name) in words:
            return quantity, heading.unit or ("%" if "%" in title else unit)
    return "signal", heading.unit or title


def spectrum(x: Array, y: Array, x_title: str, y_title: str) -> Signal:
    """One spectrum, or a chromatogram if x proves to be time."""
    if not len(x):
        raise FileError("it holds no data")
    coords, (quantity, unit) = x_axis(x, x_title), y_quantity(y_title)
    if "time" in coords:
        stated = unit if unit != "AU" or "AU" in y_title else None
        return printed_run(coords["time"].values, y, stated)
    return ascending(Signal(y, tuple(coords), coords, quantity, unit))


def spectra(x: Array, rows: Array, x_title: str, y_title: str) -> Signal:
    """Several spectra on one axis, numbered from 1."""
    coords = x_axis(x, x_title)
    numbers = axis("sample", np.arange(1, len(rows) + 1))
    return ascending(Signal(rows, ("sample", *coords), numbers | coords, *y_quantity(y_title)))


def ascending(signal: Signal) -> Signal:
    """`signal` with its last axis rising, so that slices of it work."""
    dim = signal.dims[-1]
    labels = signal.coords[dim].values
    if not np.isfinite(labels).all():
        raise FileError(f"a value of its {dim} axis is missing")
    if (labels[1:] >= labels[:-1]).all():
        return signal
    order = np.argsort(labels, kind="stable")
    along = {name: c for name, c in signal.coords.items() if c.dims == (dim,)}
    coords = signal.coords | {name: c._replace(values=c.values[order]) for name, c in along.items()}
    return replace(signal, values=signal.values.take(order, axis=-1), coords=coords)
