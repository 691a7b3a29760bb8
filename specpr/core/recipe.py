"""The record of the steps that data has been through, kept in its attributes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from ..numerics.arrays import Array
from .dims import CONTINUOUS
from .storage import PREFIX, decode, digest, encode, foreign, store_axes, to_json
from .table import Table, coords_of, numbering
from .witnesses import take_witnesses, why_stale

Preprocessed = bool | Literal["partly", "fully"]
Effect = Literal["background", "scaling", "linear", "derivative", "nonlinear", "linearizing"]
"""What a step does to Beer's law, which tells the curve resolvers how to treat it.

`background` removes something or moves peaks in time, and leaves spectra as they are. `scaling` is
(x - center) / scale with statistics of those names, and is undone. `linear` and `derivative` work
along the dimension in the parameter `along`, and library spectra go through them too. `nonlinear`
destroys additivity. `linearizing` establishes it, so that earlier steps no longer matter.
"""

_RECIPE = f"{PREFIX}recipe"
# xarray drops the recipe when it combines arrays whose recipes differ. These two attributes have
# the same value on every array, so they survive and show that a recipe was lost.
_MARKER, _ALTERED = f"{PREFIX}processed", f"{PREFIX}altered"
# Marks output of a fitted model that has no recipe of its own, so that validation can refuse it.
# Its value says which samples the model saw: those of one fold, by its mark, or "all".
INFORMED = f"{PREFIX}informed"
_LOST = "it was combined with an array that went through other steps"


@dataclass(frozen=True)
class Grid:
    """The variables that a step or a model was given."""

    dim: str
    axes: dict[str, Array]
    picked: dict[str, Any]  # scalar coordinates, which may be dimensions selected away
    units: str | None
    numbered: dict[str, int] = field(default_factory=dict)  # the lengths of unlabelled dimensions

    @classmethod
    def of(cls, table: Table) -> Grid:
        """The grid of `table`."""
        picked = {
            name: coord.values.item()
            for name, coord in table.coords.items()
            if not coord.dims and coord.values.dtype.kind in "fiuU" and name != "sample"
        }
        axes = {dim: table.labels(dim) for dim in table.variable_dims}
        numbered = {dim: size for dim in axes if (size := numbering(table.coords[dim]))}
        return cls(table.dim, axes, picked, table.units, numbered)

    def dump(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """The grid for JSON, with its labels put in `attrs`."""
        return vars(self) | {"axes": store_axes(self.axes, attrs)}

    @classmethod
    def parse(cls, stored: dict[str, Any], attrs: Mapping[Any, Any]) -> Grid:
        """The grid that `dump` stored."""
        axes = {dim: decode(attrs[key]) for dim, key in stored["axes"].items()}
        return cls(
            stored["dim"], axes, stored["picked"], stored["units"], stored.get("numbered", {})
        )


@dataclass(frozen=True)
class Entry:
    """One step as it was run."""

    name: str
    effect: Effect
    learned: bool
    params: dict[str, Any]
    stats: dict[str, Array]
    grid: Grid

    def fingerprint(self) -> str:
        """Equal for steps with the same name, parameters and statistics."""
        stats = [encode(values.flat[:: values.size // 4096 | 1]) for values in self.stats.values()]
        return digest(self.name, to_json(self.params), *stats)

    @property
    def alters_spectra(self) -> bool:
        """Whether spectra after this step differ from spectra as measured."""
        along_time = self.effect == "linear" and self.params.get("along") == "time"
        return self.effect not in ("background", "linearizing") and not along_time


@dataclass(frozen=True)
class Recipe:
    """The steps so far.

    `stale` is the reason why they do not lead from raw data to this data, and `sound_from` the
    first step after that break. `lost` says that forgotten steps altered the spectra. `mark` is
    carried along unchanged, for cross-validation. `grid` is a model's input. `informed` says that
    the data came from the output of a fitted model.
    """

    entries: tuple[Entry, ...] = ()
    stale: str = ""
    sound_from: int = 0
    lost: bool = False
    mark: str = ""
    grid: Grid | None = None
    informed: str = ""

    @property
    def learned(self) -> list[str]:
        """The names of the steps that took statistics from the data."""
        return [entry.name for entry in self.entries if entry.learned]

    def informed_attrs(self, learns: bool = False) -> dict[str, Any]:
        """The attribute for what is computed from this data, if it or that method `learns`."""
        learns = learns or any(e.learned and e.alters_spectra for e in self.entries)
        origin = self.informed or ((self.mark or "all") if learns else "")
        return {INFORMED: origin} if origin else {}

    def then(self, entry: Entry) -> Recipe:
        """The recipe with one more step."""
        return replace(self, entries=(*self.entries, entry), grid=None)

    @classmethod
    def of(cls, x: xr.DataArray) -> Recipe:
        """The recipe of an array, checked against its witnesses."""
        recipe = cls.parse(x.attrs)
        if _RECIPE in x.attrs and (cause := why_stale(x, bool(recipe.learned))):
            return replace(recipe, stale=cause, sound_from=len(recipe.entries))
        return recipe

    @classmethod
    def parse(cls, attrs: Mapping[Any, Any]) -> Recipe:
        """The recipe in `attrs`, as stored."""
        informed = attrs.get(INFORMED, "")
        try:
            stored = json.loads(attrs[_RECIPE]) | {"informed": informed}
            entries = tuple(
                Entry(
                    step["name"],
                    step["effect"],
                    step["learned"],
                    step["params"],
                    {
                        name: decode(attrs[f"{PREFIX}{number}_{name}"]).reshape(shape)
                        for name, shape in step["stats"].items()
                    },
                    Grid.parse(step["grid"], attrs),
                )
                for number, step in enumerate(stored.pop("entries"))
            )
            grid = stored.pop("grid")
            return cls(entries, **stored, grid=grid and Grid.parse(grid, attrs))
        except KeyError:
            stale = _LOST if _MARKER in attrs else ""
            return cls(stale=stale, lost=_ALTERED in attrs, informed=informed)

    def attrs(self) -> dict[str, Any]:
        """The recipe as attributes that netCDF accepts."""
        attrs: dict[str, Any] = {}
        entries = []
        for number, entry in enumerate(self.entries):
            for name, values in entry.stats.items():
                attrs[f"{PREFIX}{number}_{name}"] = encode(values)
            shapes = {name: values.shape for name, values in entry.stats.items()}
            entries.append(vars(entry) | {"stats": shapes, "grid": entry.grid.dump(attrs)})
        grid = self.grid and self.grid.dump(attrs)
        markers: dict[str, Any] = {_MARKER: 1}
        if self.lost or any(entry.alters_spectra for entry in self.entries):
            markers[_ALTERED] = 1
        stored = vars(self) | {"entries": entries, "grid": grid}
        if stored.pop("informed"):
            markers[INFORMED] = self.informed
        return {_RECIPE: to_json(stored)} | markers | attrs

    def for_model(self, table: Table) -> dict[str, Any]:
        """The attributes of a model that is fitted to `table`, from which `replay` works."""
        return replace(self, grid=Grid.of(table)).attrs() | self.informed_attrs()

    def stamp(self, x: xr.DataArray, dim: str) -> xr.DataArray:
        """`x` carrying this recipe, with new witnesses spread over the observations `dim`."""
        coords, stamped = coords_of(x, x.dims), x.copy(deep=False)
        axes = {str(name): coords[str(name)].values for name in x.dims}
        stamped.attrs = foreign(x.attrs) | self.attrs() | take_witnesses(x.data, axes, dim)
        return stamped

    def for_array(
        self, table: Table, dim: str | None = None, known: Array | None = None
    ) -> dict[str, Any]:
        """The attributes that `stamp` would give `table` as an array, without building that."""
        axes = {name: table.labels(name) for name in table.dims}
        return self.attrs() | take_witnesses(table.values, axes, dim or table.dim, known)


def same_span(first: Grid, second: Grid, free: set[str], any_rate: bool = True) -> bool:
    """Whether two grids hold the same variables. Runs of different days differ a little in time.

    Unless `any_rate`, they need as many points too, since sums and windows depend on the count.
    """
    for dim in (first.axes.keys() & second.axes.keys()) - free:
        one, other = first.axes[dim], second.axes[dim]
        if dim in CONTINUOUS and one.dtype.kind in "fiu":
            if not any_rate and abs(len(one) - len(other)) > 0.04 * len(one) * (dim == "time"):
                return False
            slack = np.ptp(one) * (0.02 if dim == "time" else 0.5 / len(one))
            if max(abs(one.min() - other.min()), abs(one.max() - other.max())) > slack:
                return False
        elif set(one.tolist()) != set(other.tolist()):
            return False
    return True
