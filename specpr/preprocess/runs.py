"""Chromatographic data as the methods for single runs take it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from ..core.dims import require_dim, spectral_dim
from ..core.errors import DataError, LabelError, listing
from ..core.observations import map_observations
from ..core.recipe import Recipe
from ..core.results import make_result
from ..core.table import Coords, Table, as_array, unclashed
from ..numerics.arrays import Array
from ..numerics.interpolation import interpolate, is_even
from .physical import Physical, physical

Result = TypeVar("Result")

_PER_AU = {"au": 1.0, "mau": 1e3, "µau": 1e6, "μau": 1e6, "uau": 1e6}


def per_au(units: str | None) -> float | None:
    """The value of one absorbance unit, if the `units` tell."""
    return _PER_AU.get(str(units).lower())


@dataclass(frozen=True)
class TimeAxis:
    """The times as `given`, and an `even` ascending grid over them on which kernels count scans."""

    given: Array
    even: Array

    @classmethod
    def of(cls, time: Array) -> "TimeAxis":
        """The axis for these labels."""
        if time.dtype.kind not in "fiu" or len(np.unique(time)) < max(len(time), 3):
            raise LabelError("'time' must hold three or more numbers, each of them once.")
        steps = np.diff(np.sort(time))
        count = min(round(float(np.ptp(time) / np.median(steps))) + 1, 4 * len(time))
        return cls(time, np.linspace(float(time.min()), float(time.max()), count))

    @property
    def step(self) -> float:
        """The time from one scan to the next."""
        return float(self.even[1] - self.even[0])

    @property
    def is_even(self) -> bool:
        """Whether the given times are the even grid, up to rounding."""
        return len(self.given) == len(self.even) and is_even(self.given)

    def at(self, scans: Any) -> Any:
        """The time of `scans`."""
        return self.even[0] + self.step * scans

    def scans(self, times: Any) -> Any:
        """The position of `times` in scans."""
        return (times - self.even[0]) / self.step

    def evened(self, values: Array) -> Array:
        """A run on the given times as `(even time, wavelength)`."""
        values = values.reshape(len(values), -1)
        return values if self.is_even else interpolate(values, self.given, self.even)

    def restored(self, values: Array) -> Array:
        """Values whose last axis is the even grid, on the given times."""
        return values if self.is_even else interpolate(values, self.even, self.given, -1)


@dataclass(frozen=True)
class Runs:
    """`(sample, time[, wavelength])` in physical units; `single` if the data had no `sample`."""

    table: Table
    time: TimeAxis
    source: Physical
    single: bool

    @classmethod
    def of(
        cls, data: xr.DataArray, what: str, preprocessed: bool = False, recipe: Recipe | None = None
    ) -> "Runs":
        """The runs in `data`, for the method `what`."""
        source = physical(as_array(data), what, preprocessed, recipe)
        x = source.data
        require_dim(x, "time")
        table = Table.of(x, "sample")
        if len(table.dims) > 3:
            raise LabelError(f"{what} takes (sample, time, wavelength), not {listing(x.dims)}.")
        if table.dims[1] != "time":
            table = Table(
                table.values.swapaxes(1, 2),
                ("sample", "time", table.dims[1]),
                table.coords,
                table.units,
            )
        if not table.lazy:
            table.require_finite(what)
        return cls(table, TimeAxis.of(table.labels("time")), source, "sample" not in x.dims)

    @property
    def per_au(self) -> float | None:
        """The value of one absorbance unit, if the units tell."""
        return per_au(self.table.units)

    @property
    def spectral(self) -> tuple[str, ...]:
        """The spectral dimension; none for a single trace."""
        return self.table.dims[2:]

    @property
    def signed(self) -> bool:
        """Whether the spectra may be negative."""
        return bool(self.source.signed - {"time"})

    @property
    def time_units(self) -> str:
        """The units of time."""
        return str(self.table.coords["time"].attrs.get("units", "min"))

    def library(self, spectra: xr.DataArray) -> Table:
        """Library spectra on the runs' wavelengths."""
        spectral_dim(self.source.data)
        return self.source.spectra(spectra)

    def map(
        self, function: Callable[..., Result], description: str, *arguments: Sequence[Any]
    ) -> list[Result]:
        """`function(run, *its arguments)` for each run, as `(even time, wavelength)`."""
        task = partial(_on_run, function, self.time)
        results = map_observations(task, self.table, description, *arguments)
        if any(result is None for result in results):
            self.table.require_finite(description)
            raise DataError(f"{description} met values too large to add up.")
        return results

    def result(
        self,
        kind: str,
        variables: Mapping[str, tuple[Any, ...]],
        coords: Coords,
        attrs: Mapping[str, Any] | None = None,
    ) -> xr.Dataset:
        """A result with the runs' labels and the new `coords`. A single run loses `sample`."""
        labels = unclashed(self.table.coords, set(coords)) | coords
        result = make_result(kind, variables, labels, attrs)
        if not self.single:
            return result
        result = result.isel(sample=0)
        return result if "sample" in self.source.data.coords else result.drop_vars("sample")


def _on_run(function: Callable[..., Any], time: TimeAxis, values: Array, *arguments: Any) -> Any:
    """None for a run that is not finite: only the caller can name its labels."""
    if not (np.isfinite(values.max()) and np.isfinite(values.min())):
        return None
    return function(time.evened(values), *arguments)
