"""A preprocessing step: what it learns, how it applies, and how it joins the recipe."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..numerics.arrays import Array
from .errors import RecipeError
from .parallel import as_worker
from .recipe import Effect, Entry, Grid, Recipe
from .storage import foreign, to_json
from .table import Table, as_array

_STEPS: dict[str, Step] = {}


@dataclass(frozen=True)
class Step:
    """A recorded step. Making one registers it, so that saved recipes can name it.

    `learn(table, **params)` returns the statistics, shaped as `apply` wants them; its table may be
    lazy. `apply(table, **params, **stats)` gets observations in memory, possibly as float32, and
    returns a table of float64 without writing to its input. It treats each observation by itself,
    which makes it lazy on dask arrays for free, unless `across_rows` asks for the whole table as it
    is. Both see only finite values, and NaN if `allows_missing`. A `pointwise` step gives the same
    value in a cell whichever other cells are there. An `any_grid` step is replayed on whatever
    labels the new data has along the dimension in its parameter `along`. A step that `selects`
    only drops variables.
    """

    name: str
    effect: Effect
    apply: Callable[..., Table]
    learn: Callable[..., Mapping[str, Array]] | None = None
    allows_missing: bool = False
    across_rows: bool = False
    pointwise: bool = False
    any_grid: bool = False
    selects: bool = False

    def __post_init__(self) -> None:
        _STEPS[self.name] = self

    @staticmethod
    def named(name: str) -> Step:
        """The step that a recipe calls `name`."""
        if name not in _STEPS:
            raise RecipeError(f"This version of specpr has no step {name!r}. Upgrade it.")
        return _STEPS[name]

    def fit(
        self, table: Table, params: Mapping[str, Any], given: Mapping[str, Array] | None = None
    ) -> Entry:
        """Learn from `table`. `given` holds arrays that the user chose, which are not learned."""
        stats = dict(given or {})
        if self.learn is not None:
            if not table.lazy:
                table.require_finite(self.name, self.allows_missing)
            stats |= self.learn(table, **params)
            numbers = [values for values in stats.values() if values.dtype.kind == "f"]
            if table.lazy and not all(np.isfinite(values).all() for values in numbers):
                table.require_finite(self.name, self.allows_missing)
        stats = {name: np.asarray(values) for name, values in stats.items()}
        learned = self.learn is not None
        return Entry(self.name, self.effect, learned, dict(params), stats, Grid.of(table))

    def transform(self, table: Table, entry: Entry) -> Table:
        """Apply the step as recorded in `entry` to a table on its grid."""
        return self._transform(table, entry)[0]

    def run(
        self,
        data: xr.DataArray | xr.Dataset,
        dim: str | None = None,
        given: Mapping[str, Array] | None = None,
        **params: Any,
    ) -> xr.DataArray:
        """Learn from `data`, apply, and record. `params` must be fit for JSON."""
        x = as_array(data)
        table = Table.of(x, dim)
        entry = self.fit(table, json.loads(to_json(params)), given)
        if entry.learned and not table.lazy:  # `fit` has checked these values already
            result, first_chunk = self.apply(table, **entry.params | entry.stats), None
        else:
            result, first_chunk = self._transform(table, entry)
        if table.dim not in x.dims:
            lone = result.take(0)
            coords = {n: c for n, c in lone.coords.items() if n != table.dim or n in x.coords}
            result, first_chunk = Table(lone.values, lone.dims, coords, lone.units), None
        recipe = Recipe.of(x).then(entry).for_array(result, table.dim, first_chunk)
        array = result.to_array(x.name, foreign(x.attrs) | recipe)
        order = _input_order(x, result.dims)
        return array if order == result.dims else array.transpose(*order)

    def _transform(self, table: Table, entry: Entry) -> tuple[Table, Array | None]:
        arguments = entry.params | entry.stats
        if not table.lazy:
            return self._checked(table, arguments), None
        if self.across_rows:
            return self.apply(table, **arguments), None
        first = table.part(table.chunk_rows()[0], table.values.blocks[0].compute())
        first = self._checked(first, arguments)
        labels = table.with_values(np.empty((0,) * len(table.dims)))
        values = table.values.map_blocks(
            partial(_on_chunk, self.name, labels, table.chunk_rows(), arguments),
            _chunk_numbers(table),
            token=self.name,
            chunks=(table.values.chunks[0], *first.variable_shape),
            drop_axis=range(1, len(table.dims)),
            new_axis=range(1, len(first.dims)),
            meta=np.empty((0,) * len(first.dims)),
        )
        per_row = [name for name, coord in table.coords.items() if table.dim in coord.dims]
        coords = {n: c for n, c in first.coords.items() if table.dim not in c.dims}
        for name in per_row:
            kept = name if name in first.coords and name not in coords else f"{name}_label"
            if kept in first.coords:
                coords[kept] = table.coords[name]
        return Table(values, first.dims, coords, first.units), first.values

    def _checked(self, table: Table, arguments: Mapping[str, Any]) -> Table:
        return self.apply(table.require_finite(self.name, self.allows_missing), **arguments)


def _chunk_numbers(table: Table) -> Any:
    import dask.array

    numbers = np.arange(table.values.numblocks[0]).reshape((-1,) + (1,) * (len(table.dims) - 1))
    return dask.array.from_array(numbers, chunks=1)


def _on_chunk(
    name: str,
    labels: Table,
    rows: list[slice],
    arguments: Mapping[str, Any],
    values: Array,
    number: Array,
) -> Any:
    chunk = labels.part(rows[number.item()], values)
    return as_worker(Step.named(name)._checked, chunk, arguments).values


def _input_order(x: xr.DataArray, dims: tuple[str, ...]) -> tuple[str, ...]:
    """`dims` in the order of `x` if they are the same ones, since the user chose that order."""
    return tuple(map(str, x.dims)) if set(x.dims) == set(dims) else dims
