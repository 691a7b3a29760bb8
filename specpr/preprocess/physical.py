"""Data in physical units, for the methods that rest on Beer's law."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from ..core.dims import SPECTRAL, spectral_dim
from ..core.errors import DataError, LabelError, RecipeError, listing
from ..core.labels import match
from ..core.recipe import Entry, Recipe
from ..core.step import Step
from ..core.storage import digest, foreign
from ..core.table import Coord, Table, as_array, axis, coords_of
from ..numerics.arrays import Array

_WAY_OUT = "Pass preprocessed=True to take the data, and any targets, as they are."


@dataclass(frozen=True)
class Physical:
    """`data` with its scaling undone, and the steps that library spectra must follow it through.

    `signed` holds the dimensions along which pure factors can be negative, and `steps` the
    names of all steps since the data was last changed by hand.
    """

    data: xr.DataArray
    entries: tuple[Entry, ...]
    signed: frozenset[str]
    steps: tuple[str, ...]
    as_given: bool = False

    def spectra(self, library: xr.DataArray) -> Table:
        """Library spectra along `compound`, processed like the data and on its axis."""
        library, had = (library, []) if self.as_given else _unscaled_library(library)
        table = as_library(library)
        done = [step_mark(entry, library) for entry in had]
        ours = {step_mark(entry, library) for entry in self.entries}
        # A new grid is no more than the interpolation that every library gets.
        if extra := [
            entry.name
            for entry, mark in zip(had, done, strict=True)
            if mark not in ours and not Step.named(entry.name).any_grid
        ]:
            raise RecipeError(
                f"The library has been through {listing(extra)} along its spectra, which the data "
                "has not, or not in the same way. Pass it as measured: it is put through the "
                f"data's steps. {_WAY_OUT}"
            )
        for entry in self.entries:
            along = entry.params["along"]
            if (mark := step_mark(entry, library)) in done:  # the user has done it already
                done.remove(mark)
            elif along != "time":
                table = _on_axis(table, along, entry.grid.axes[along])
                table = Step.named(entry.name).transform(table, entry)
        dim = spectral_dim(self.data)
        table = _on_axis(table, dim, coords_of(self.data)[dim].values)
        values = table.matrix("The library")
        if (empty := ~values.any(axis=1)).any():
            raise DataError(
                f"The spectrum of {listing(table.labels()[empty].tolist())} is all zero."
            )
        return table.with_values(values)


def _on_axis(library: Table, dim: str, labels: Array) -> Table:
    way_out = ""
    if dim in SPECTRAL and dim in library.dims and library.labels(dim).dtype.kind in "fiu":
        ends = library.labels(dim).min(), library.labels(dim).max()
        shared = labels[(labels >= ends[0]) & (labels <= ends[1])]
        if 0 < len(shared) < len(labels):
            way_out = (
                "Select the common range of the data before any step along it: "
                f".sel({dim}=slice({listing(shared[[0, -1]].tolist())}))."
            )
    return match(library, {dim: labels}, "The library", True, way_out)


def _unscaled_library(library: xr.DataArray) -> tuple[xr.DataArray, list[Entry]]:
    """`library` with its scaling undone, and the steps along its spectra that it has had."""
    if isinstance(library, xr.Dataset) and "spectra" in library:
        library, recipe = library["spectra"], without_scaling(Recipe.parse(library.attrs))
    else:
        recipe = Recipe.of(library := as_array(library))
    dim = spectral_dim(library)
    entries = tuple(  # the size of a library spectrum is arbitrary
        replace(e, effect="background") if e.name == "normalize" and dim in e.params["over"] else e
        for e in recipe.entries
    )
    source = physical(
        library, "A comparison with the library", False, replace(recipe, entries=entries)
    )
    return source.data, [entry for entry in source.entries if entry.params["along"] != "time"]


def step_mark(entry: Entry, x: xr.DataArray) -> str:
    """Equal for steps whose results compare. One that took its axis from `x` depends on that."""
    along = entry.params.get("along", "")
    if along in x.dims or along not in entry.grid.axes:
        return entry.fingerprint()
    return digest(entry.fingerprint(), np.sort(entry.grid.axes[along]).astype(np.float32))


def as_library(library: xr.DataArray) -> Table:
    """One spectrum or many, in physical units, as a table along `compound`."""
    if isinstance(library, xr.Dataset) and "spectra" in library:
        library = library["spectra"]
    x = as_array(library)
    dim = spectral_dim(x)
    others = [str(name) for name in x.dims if name != dim]
    if len(others) > 1:
        raise LabelError(
            f"A library has one spectrum per compound, not dimensions {listing(x.dims)}."
        )
    coords = coords_of(x)
    if others:
        values, names = x.transpose(others[0], dim).values, coords[others[0]]
        extra = {
            n: c._replace(dims=("compound",)) for n, c in coords.items() if c.dims == names.dims
        }
        extra.pop(others[0])
    else:
        name = next((coords[n].values for n in ("compound", "sample") if n in coords), x.name)
        values, extra = x.values[None], {}
        names = Coord((), np.atleast_1d(np.asarray("target" if name is None else name)), {})
    unique, counts = np.unique(names.values, return_counts=True)
    if (counts > 1).any():
        raise LabelError(
            f"The library names {listing(unique[counts > 1].tolist())} more than once."
        )
    labels = extra | axis("compound", names.values) | {dim: coords[dim]}
    return Table(values.astype(float), ("compound", dim), labels, x.attrs.get("units"))


def physical(
    data: xr.DataArray, what: str, preprocessed: bool = False, recipe: Recipe | None = None
) -> Physical:
    """Undo the recorded scaling of `data` for the method `what`, or refuse and say why."""
    x = as_array(data)
    recipe = recipe or Recipe.of(x)
    start = max(
        (n + 1 for n, e in enumerate(recipe.entries) if e.effect == "linearizing"), default=0
    )
    entries = recipe.entries[start:]
    signed = frozenset(e.params["along"] for e in entries if e.effect == "derivative")
    names = tuple(entry.name for entry in recipe.entries[recipe.sound_from :])
    x = x.copy(deep=False)
    x.attrs = foreign(x.attrs)
    if preprocessed:
        return Physical(x, (), signed, names, as_given=True)
    if nonlinear := [entry.name for entry in entries if entry.effect == "nonlinear"]:
        raise RecipeError(
            f"{what} needs absorbances that add up, which they do not after {nonlinear[0]}. "
            f"Leave that step out. {_WAY_OUT}"
        )
    scalings = [number for number, e in enumerate(entries, start) if e.effect == "scaling"]
    if recipe.lost or (scalings and scalings[0] < recipe.sound_from):
        raise RecipeError(f"{what} cannot undo the scaling of the data: {recipe.stale}. {_WAY_OUT}")
    scaled_along = {dim for number in scalings for dim in recipe.entries[number].grid.axes}
    for entry in reversed(recipe.entries[scalings[0] :] if scalings else ()):
        if entry.effect == "linear" and entry.params["along"] not in scaled_along:
            continue  # an average of values that share one centre and scale
        if entry.effect != "scaling":
            raise RecipeError(
                f"{what} cannot undo scaling done before {entry.name}. Scale last. {_WAY_OUT}"
            )
        x = unscale(x, entry)
    linear = tuple(entry for entry in entries if entry.effect in ("linear", "derivative"))
    if signed & set(SPECTRAL):
        signed |= {spectral_dim(x)}
    return Physical(x, linear, signed, names)


def unscale(x: xr.DataArray, entry: Entry) -> xr.DataArray:
    """`x` as it was before the scaling step `entry`, of whose variables it may hold only some."""
    coords, dims = coords_of(x), tuple(entry.grid.axes)
    grid = {name: coord for d in dims for name, coord in axis(d, entry.grid.axes[d]).items()}

    def on_data(values: Array) -> xr.Variable:
        wanted = {dim: np.atleast_1d(coords[dim].values) for dim in dims}
        table = match(Table(values, dims, grid), wanted, "The scaling")
        return xr.Variable(dims, table.values).isel({d: 0 for d in dims if d not in x.dims})

    variable = x.variable
    if "scale" in entry.stats:
        if not np.isfinite(scale := on_data(entry.stats["scale"])).all():
            raise RecipeError(
                f"{entry.name} gave some variables no weight, which cannot be undone."
            )
        variable = variable * scale
    if "center" in entry.stats:
        variable = variable + on_data(entry.stats["center"])
    restored = x.copy(deep=False, data=variable.transpose(*x.dims).data)
    restored.attrs = {key: value for key, value in x.attrs.items() if key != "units"}
    if entry.grid.units is not None:
        restored.attrs["units"] = entry.grid.units
    return restored


def without_scaling(recipe: Recipe) -> Recipe:
    """The recipe of the data that `physical` returns."""
    entries = tuple(entry for entry in recipe.entries if entry.effect != "scaling")
    start = sum(entry.effect != "scaling" for entry in recipe.entries[: recipe.sound_from])
    return replace(recipe, entries=entries, sound_from=start, grid=None)
