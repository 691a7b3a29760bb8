"""Labelled data as kernels see it: observations first, with none of xarray's cost per call."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..numerics.arrays import Array, quick_sum
from .chunks import computed
from .dims import observation_dim, ordered
from .errors import DataError, LabelError, SpecprError, listing
from .memory import require_memory
from .parallel import track
from .storage import PREFIX

_NUMBERED = f"{PREFIX}numbered"


class Coord(NamedTuple):
    """A coordinate, in the form that xarray's constructors take."""

    dims: tuple[str, ...]
    values: Array
    attrs: dict[Any, Any]


Data = xr.DataArray | xr.Dataset
Coords = dict[str, Coord]


class _Unlabelled(dict[Any, Any]):
    """The attributes of a dimension that came without labels. In a result they are a plain dict."""


class _Indexed(dict[Any, Any]):
    """The attributes of text `labels`, with their pandas `index`, which is slow to build again."""

    labels: Array
    index: pd.Index


def for_xarray(coords: Coords) -> tuple[dict[Hashable, xr.Variable], dict[Hashable, xr.Index]]:
    """`coords` as xarray's variables, and the index of each dimension."""
    variables: dict[Hashable, xr.Variable] = {}
    indexes: dict[Hashable, xr.Index] = {}
    for name, (dims, values, attrs) in coords.items():
        variables[name] = variable = xr.Variable(dims, values, dict(attrs))
        if dims == (name,):
            labels = variable.data
            if isinstance(attrs, _Indexed) and attrs.labels is values:
                labels = attrs.index.rename(name)
            indexes[name] = index = xr.indexes.PandasIndex(labels, name, variable.dtype)
            variables |= index.create_variables({name: variable})
    return variables, indexes


def is_unlabelled(coord: Coord) -> bool:
    """Whether `coord` stands in for a coordinate that the user's array lacks."""
    return isinstance(coord.attrs, _Unlabelled)


def numbering(coord: Coord) -> int:
    """The length of the unlabelled dimension whose positions `coord` holds; 0 for real labels."""
    size = int(coord.attrs.get(_NUMBERED, 0))
    return size if size and coord.values.dtype.kind in "iu" and coord.values.max() < size else 0


def axis(name: str, labels: Any, **attrs: str) -> Coords:
    """The coordinate of a new dimension."""
    return {name: Coord((name,), np.asarray(labels), attrs)}


def as_array(data: object) -> xr.DataArray:
    """The array that a method works on: `data` itself, a model's scores or a study's areas."""
    if isinstance(data, xr.DataArray):
        return data
    if not isinstance(data, xr.Dataset):
        raise SpecprError(f"Expected a labelled xarray.DataArray, not {type(data).__name__}.")
    for name in ("scores", "area", *(data.data_vars if len(data.data_vars) == 1 else ())):
        if name in data.data_vars:
            return data[name]
    raise SpecprError(f"This takes one array. Choose a variable among {listing(data.data_vars)}.")


def coords_of(x: xr.DataArray | xr.Dataset, only: Container[Hashable] | None = None) -> Coords:
    """The coordinates of `x`, or `only` some. A dimension without labels is numbered from 0."""
    coords: Coords = {}
    for name, variable in x.coords.variables.items():
        if only is not None and name not in only:
            continue
        values = np.asarray(variable.values)
        if values.dtype == object and values.size:
            if isinstance(values.flat[0], tuple):
                raise LabelError(
                    f"{name!r} is a MultiIndex. Unstack it: methods unfold by themselves."
                )
            if (missing := np.asarray(pd.isna(values))).any():
                values = np.where(missing, "", values).astype(str)
        attrs = dict(variable.attrs)
        if variable.dtype.kind == "U" and isinstance(variable, xr.IndexVariable):
            attrs = _Indexed(attrs)
            attrs.labels, attrs.index = values, variable.to_index()
        coords[str(name)] = Coord(tuple(map(str, variable.dims)), values, attrs)
    for name, size in x.sizes.items():
        if name not in coords and (only is None or name in only):
            coords[str(name)] = Coord((str(name),), np.arange(size), _Unlabelled({_NUMBERED: size}))
    return coords


def unclashed(coords: Coords, taken: set[str]) -> Coords:
    """`coords`, with `_label` added to the names that are `taken` by something else."""
    return {
        f"{name}_label" if name in taken and coord.dims != (name,) else name: coord
        for name, coord in coords.items()
    }


@dataclass(frozen=True)
class Table:
    """Values on `dims`, whose first is the observations and whose others are in a fixed order.

    `values` may be a view of the user's data, so it is never written to. It may be float32, and it
    may be a dask array that is chunked along the observations only.
    """

    values: Any
    dims: tuple[str, ...]
    coords: Coords
    units: str | None = None

    @classmethod
    def of(cls, data: xr.DataArray | xr.Dataset, dim: str | None = None) -> Table:
        """`data` with `dim` as its observations. A `sample` that it lacks is added, of length 1."""
        x = as_array(data)
        if x.dtype.kind not in "fiub":
            raise DataError(f"The values must be real numbers, not {x.dtype}.")
        if not x.size:
            empty = [name for name, size in x.sizes.items() if not size]
            raise DataError(f"The data is empty along {listing(empty)}. Check the selection.")
        values = x.data if x.dtype.kind == "f" else x.data.astype(float)
        table = cls(values, tuple(map(str, x.dims)), coords_of(x), x.attrs.get("units"))
        return table.observing(observation_dim(x, dim))

    def observing(self, dim: str) -> Table:
        """The same data with `dim` as the observations."""
        values, dims, coords = self.values, self.dims, self.coords
        if dim not in dims:
            values, dims = values[None], (dim, *dims)
            coords = axis(dim, [0]) | {
                name: Coord((dim,), coord.values.reshape(1), coord.attrs)
                if not coord.dims
                and (name == dim or name not in ("time", "wavelength", "wavenumber"))
                else coord
                for name, coord in coords.items()
            }
        order = (dim, *ordered(name for name in dims if name != dim))
        if order != dims:
            values = values.transpose([dims.index(name) for name in order])
        if not isinstance(values, np.ndarray):
            values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
        return Table(values, order, coords, self.units)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def dim(self) -> str:
        """The dimension of the observations."""
        return self.dims[0]

    @property
    def variable_dims(self) -> tuple[str, ...]:
        """The dimensions of the variables."""
        return self.dims[1:]

    @property
    def variable_shape(self) -> tuple[int, ...]:
        """The shape of one observation."""
        return tuple(self.values.shape[1:])

    @property
    def lazy(self) -> bool:
        """Whether the values are a dask array."""
        return not isinstance(self.values, np.ndarray)

    def labels(self, dim: str | None = None) -> Array:
        """The labels along `dim`, by default those of the observations."""
        return self.coords[dim or self.dim].values

    def coords_on(self, *dims: str) -> Coords:
        """The coordinates that lie wholly on `dims`, scalar ones included."""
        return {name: coord for name, coord in self.coords.items() if set(coord.dims) <= set(dims)}

    def loaded(self, what: str = "This method") -> Table:
        """The table in memory as float64, refused beforehand if it cannot fit."""
        if self.lazy:
            require_memory(8 * self.values.size, f"{what} needs all of the data in memory, which")
        return replace(self, values=np.asarray(self.values, dtype=float))

    def matrix(self, what: str = "This method") -> Array:
        """(observations, unfolded variables) as finite float64 in memory."""
        matrix: Array = self.loaded(what).require_finite(what).values.reshape(len(self), -1)
        return matrix

    @property
    def rows(self) -> Array:
        """`matrix` without its checks, for values that have been through them."""
        return np.asarray(self.values, dtype=float).reshape(len(self), -1)

    def batches(self, description: str = "Computing chunks") -> Iterator[Table]:
        """Consecutive observations in memory: all at once, or a dask array's chunks in turn."""
        if not self.lazy:
            yield self
            return
        chunks = computed(self.values.to_delayed().ravel(), self.chunk_bytes)
        rows = self.chunk_rows()
        yield from track(map(self.part, rows, chunks), len(rows), description)

    @property
    def chunk_bytes(self) -> int:
        """The size of the largest chunk of a dask array."""
        return int(self.values.nbytes // len(self) * self.values.chunksize[0])

    def chunk_rows(self) -> list[slice]:
        """The observations in each chunk of a dask array."""
        ends = np.cumsum(self.values.chunks[0]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def part(self, index: Any, values: Any, dim: str | None = None) -> Table:
        """`values` under the labels found at `index` along `dim`."""
        dim = dim or self.dim
        coords = dict(self.coords)
        for name, (dims, labels, attrs) in self.coords.items():
            if dim in dims:
                labels = np.asarray(labels[(slice(None),) * dims.index(dim) + (index,)])
                kept = dims if labels.ndim == len(dims) else tuple(d for d in dims if d != dim)
                coords[name] = Coord(kept, labels, attrs)
        dims = (
            self.dims if values.ndim == len(self.dims) else tuple(d for d in self.dims if d != dim)
        )
        return Table(values, dims, coords, self.units)

    def take(self, index: Any, dim: str | None = None) -> Table:
        """The positions `index` along `dim`. An integer drops the dimension."""
        position = self.dims.index(dim or self.dim)
        return self.part(index, self.values[(slice(None),) * position + (index,)], dim)

    def with_values(self, values: Any) -> Table:
        """Other values under the same labels and units."""
        return Table(values, self.dims, self.coords, self.units)

    def with_units(self, units: str | None) -> Table:
        """The same values in other units, or in none."""
        return Table(self.values, self.dims, self.coords, units)

    def with_axis(self, values: Any, old: tuple[str, ...], new: Coords) -> Table:
        """`values`, in which the one dimension of `new` stands in place of the dimensions `old`."""
        (name,) = {dim for coord in new.values() for dim in coord.dims}
        kept = [dim for dim in self.dims if dim not in old]
        coords = unclashed(self.coords_on(*kept), set(new)) | new
        kept.insert(min(map(self.dims.index, old), default=len(kept)), name)
        return Table(values, tuple(kept), coords, self.units).observing(kept[0])

    def name_variables(self, mask: Array) -> str:
        """The labels of the variables where `mask`, folded or not, is true: for a message."""
        return self._name_cells(mask.reshape(self.variable_shape), self.variable_dims)

    def name_cells(self, mask: Array) -> str:
        """The labels of the cells where `mask` is true: for a message."""
        return self._name_cells(mask.reshape(self.values.shape), self.dims)

    def _name_cells(self, mask: Array, dims: tuple[str, ...]) -> str:
        places = []
        for position, dim in enumerate(dims):
            others = tuple(other for other in range(len(dims)) if other != position)
            places.append(f"{dim} {listing(self.labels(dim)[mask.any(axis=others)].tolist(), 5)}")
        return "; ".join(places)

    def require_finite(self, what: str, allow_missing: bool = False) -> Table:
        """Refuse infinite values, and missing ones unless allowed, by their labels."""
        for batch in self.batches():
            with np.errstate(all="ignore"):
                if np.isfinite(quick_sum(batch.values)):
                    continue
            bad = np.isinf(batch.values) if allow_missing else ~np.isfinite(batch.values)
            if bad.any():
                kind = "infinite" if np.isinf(batch.values[bad]).all() else "missing"
                raise DataError(
                    f"{what} cannot use the {kind} values at {batch.name_cells(bad)}. "
                    "Leave them out with .dropna or .drop_sel, or fill them."
                )
        return self

    def to_array(
        self, name: Hashable | None = None, attrs: Mapping[Any, Any] | None = None
    ) -> xr.DataArray:
        """The table as a DataArray."""
        attrs = {key: value for key, value in (attrs or {}).items() if key != "units"}
        if self.units is not None:
            attrs["units"] = self.units
        values = xr.Variable(self.dims, self.values, attrs)
        coords, indexes = for_xarray(self.coords)
        # The fast path copies nothing, and leaves it to the caller that the sizes agree.
        assert all(values.sizes[d] == c.sizes[d] for c in coords.values() for d in c.dims)
        return xr.DataArray(values, coords, name=name, indexes=indexes, fastpath=True)
