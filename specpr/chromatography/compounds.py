"""What a study looks for: compounds with their spectra, retention and shapes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import xarray as xr

from ..core import Coords, LabelError, Variables, axis
from ..core.labels import locate
from ..numerics.arrays import Array
from ._kernels.shapes import CENTRE, LOG_WIDTH, MEASURED_WIDTH, N_PARAMETERS, OFFSETS, area_of
from .signals import Signals

Origin = Literal["standards", "stated time", "spectrum", "apex", "residual"]

BY_LOAD = N_PARAMETERS + 1 + len(OFFSETS)

TABLE = (
    "spectra",
    "known",
    "reference_time",
    "reference_width",
    "reference_shape",
    "spectrum_uncertainty",
)


@dataclass(frozen=True)
class Compound:
    """One compound. An unknown has no `name` until its study is complete.

    `origin` is what its retention was learned from. `spectrum` has a maximum of 1 and may be off by
    `uncertainty` radians. `shape` is its usual peak, NaN while it has not been seen, and `by_load`
    how the peak differs at each of the areas `loads`. The fit leaves a `settled` compound as it is.
    """

    name: str
    origin: Origin
    spectrum: Array
    shape: Array = field(default_factory=lambda: np.full(N_PARAMETERS, np.nan))
    uncertainty: float = 0.0
    settled: bool = False
    loads: Array = field(default_factory=lambda: np.ones(1))
    by_load: Array = field(default_factory=lambda: np.zeros((1, BY_LOAD)))

    @property
    def known(self) -> bool:
        """Whether it has a standard or is a target."""
        return self.origin not in ("apex", "residual")

    @property
    def time(self) -> float:
        """Where it elutes."""
        return float(self.shape[CENTRE])

    @property
    def width(self) -> float:
        """Its width at half height."""
        return float(np.exp(self.shape[LOG_WIDTH]))

    @property
    def sighted_area(self) -> float:
        """The largest area that the apexes of an unknown suggest; 0 for any other compound."""
        return float(self.loads[-1]) if self.origin == "apex" else 0.0

    @cached_property
    def fitted_loads(self) -> Array:
        """The `loads` as amounts of the model, whose peaks have an area only near to 1."""
        if not self.by_load.any():
            return self.loads
        return np.asarray(self.loads / area_of(self.shape + self.by_load[:, :N_PARAMETERS]))

    def later(self, delay: float) -> "Compound":
        """The same compound with another retention time."""
        return replace(self, shape=self.shape + delay * (np.arange(N_PARAMETERS) == CENTRE))

    def measured_width(self, areas: Array) -> Array:
        """The width that its standards have at each of the `areas`."""
        return self.width * np.exp(
            np.interp(np.sqrt(areas), np.sqrt(self.loads), self.by_load[:, MEASURED_WIDTH])
        )

    def shape_at(self, areas: Array) -> Array:
        """Its peak at each of the `areas`."""
        place = np.sqrt(np.abs(areas)), np.sqrt(self.loads)
        return np.asarray(
            self.shape
            + np.stack([np.interp(*place, each) for each in self.by_load.T[:N_PARAMETERS]], axis=-1)
        )


def by_level(values: Sequence[Array], *columns: int) -> Array:
    """The compounds' `values` on `(compound, level, *columns)`, with highest levels repeated."""
    levels = np.arange(max(map(len, values), default=1))
    even = [each.take(levels, axis=0, mode="clip") for each in values]
    return np.reshape(even, (-1, len(levels), *columns))


def compound_table(compounds: Sequence[Compound], signals: Signals) -> tuple[Variables, Coords]:
    """The variables and labels that describe `compounds` in a result."""
    shapes = np.reshape([compound.shape for compound in compounds], (-1, N_PARAMETERS))
    minutes = {"units": signals.background["point"].attrs["units"]}
    sizes = [signals.background.sizes[dim] for dim in signals.spectral]
    spectra = np.reshape([compound.spectrum for compound in compounds], (len(compounds), *sizes))
    angles = np.degrees([compound.uncertainty for compound in compounds])
    loads = by_level([compound.loads for compound in compounds])
    by_load = by_level([compound.by_load for compound in compounds], BY_LOAD)
    variables: Variables = {
        "spectra": (("compound", *signals.spectral), spectra),
        "spectrum_uncertainty": ("compound", angles, {"units": "degree"}),
        "reference_origin": ("compound", np.array([c.origin for c in compounds], str)),
        "reference_time": ("compound", shapes[:, CENTRE], minutes),
        "reference_width": ("compound", np.exp(shapes[:, LOG_WIDTH]), minutes),
        "reference_shape": (("compound", "shape_parameter"), shapes[:, 2:]),
        "reference_load": (("compound", "load_level"), loads),
        "reference_change": (("compound", "load_level", "peak_parameter"), by_load),
    }
    labels = axis("compound", np.array([compound.name for compound in compounds], str))
    known = np.array([compound.known for compound in compounds], bool)
    return variables, labels | {"known": labels["compound"]._replace(values=known)}


def compounds_in(table: xr.Dataset, signals: Signals, settled: bool) -> list[Compound]:
    """The compounds of a result. Those with standards are always `settled`."""
    if "compound" not in table.dims:
        raise LabelError("Keep the dimension 'compound': select with a list, as in compound=['a'].")

    def column(name: str) -> Array:
        return np.asarray(table.variables[name].transpose("compound", ...).values)

    spectra = column("spectra")
    for dim in signals.spectral:
        wanted = signals.background[dim].values
        if dim not in table.dims or ((places := locate(table[dim].values, wanted)) < 0).any():
            raise LabelError(
                f"The compounds lack part of the runs' {dim} axis. Select before analyze."
            )
        spectra = spectra[:, places]
    shapes = np.column_stack(
        [column("reference_time"), np.log(column("reference_width")), column("reference_shape")]
    )
    if "reference_origin" in table:
        origins, loads, by_load = map(
            column, ("reference_origin", "reference_load", "reference_change")
        )
    else:  # format 1 has one shape for every load
        named = np.where(np.isnan(column("slope")), "stated time", "standards")
        origins = np.where(column("known"), named, "apex")
        loads, by_load = np.ones((len(shapes), 1)), np.zeros((len(shapes), 1, BY_LOAD))
    angles = np.radians(column("spectrum_uncertainty"))
    return [
        Compound(
            str(name),
            origin,
            spectra[k].reshape(-1),
            shapes[k],
            float(angles[k]),
            settled or origin == "standards",
            loads[k],
            by_load[k],
        )
        for k, (name, origin) in enumerate(zip(column("compound"), origins.tolist(), strict=True))
    ]


def unknown_names(times: Sequence[float], taken: Sequence[str], width: float) -> list[str]:
    """Names by retention time, with a number where two would have the same."""
    names, used = [], set(taken)
    for time in times:
        name = stem = f"unknown {time:.{2 if width > 0.012 else 3}f}"
        number = 1
        while name in used:
            number += 1
            name = f"{stem} ({number})"
        names.append(name)
        used.add(name)
    return names
