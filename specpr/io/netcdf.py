"""Save and load netCDF files."""

import itertools
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core import FileError, SpecprError, method, require_memory
from ..core.chunks import computed
from ..core.parallel import track
from ..core.results import FORMAT, require_consistent, require_format
from ..numerics.arrays import Array
from .atomic import atomic_write
from .checksum import add_checksum, require_checksum
from .lazy import Chunks, require_dask, rows_per_chunk
from .source import PathLike, Source, reading
from .storable import from_stored, to_storable

_LOCK = threading.RLock()  # the netCDF library crashes when threads use it, even on different files
_HDF5, _CLASSIC = b"\x89HDF", b"CDF"


@method
def save(data: xr.DataArray | xr.Dataset, path: PathLike, *, overwrite: bool = False) -> None:
    """Write an array or a result to a netCDF file, whole or not at all.

    An earlier file is replaced if its name ends in `.nc` or specpr wrote it. Any other, such as an
    instrument's file or a sheet, needs `overwrite`. A dask array is written a few chunks at a time.

    Examples
    --------
    >>> specpr.datasets.hair().pr.save("hair.nc")
    >>> specpr.load("hair.nc").identical(specpr.datasets.hair())
    True
    """
    require_consistent(data)
    stored = to_storable(data)
    lazy = {str(name): v for name, v in stored.variables.items() if v.chunks is not None}
    with atomic_write(path, None if overwrite else replaced_by_save) as temporary:
        with _library(path):
            stored.drop_vars(lazy).to_netcdf(temporary, engine="netcdf4")
        if lazy:
            _stream(lazy, stored, temporary, path)
        add_checksum(temporary)


def replaced_by_save(path: Path) -> bool:
    """Whether `save` may replace this file without being told to."""
    if path.suffix.lower() == ".nc":
        return True
    with suppress(FileError), opened(path) as stored:
        return FORMAT in stored.attrs
    return False


@contextmanager
def _library(path: PathLike) -> Iterator[None]:
    """The right to use the netCDF library for writing. It reports a full disk as a RuntimeError."""
    with _LOCK:
        try:
            yield
        except RuntimeError as error:
            raise FileError(f"Cannot write {path}: {error}. Is the disk full?") from error
        except (TypeError, ValueError) as error:
            raise FileError(f"Cannot write {path}: {error}") from error


def _stream(lazy: dict[str, xr.Variable], stored: xr.Dataset, file: Path, path: PathLike) -> None:
    """Add dask arrays to a file. Only this process writes, so workers need no shared disk."""
    import netCDF4

    with _library(path), netCDF4.Dataset(file, "a") as target:
        for name, variable in lazy.items():
            for dim in set(map(str, variable.dims)) - set(target.dimensions):
                target.createDimension(dim, variable.sizes[dim])
            dims = tuple(map(str, variable.dims))
            created = target.createVariable(name, variable.dtype, dims, fill_value=False)
            labels = [n for n in map(str, stored[name].coords) if n not in (*dims, name)]
            created.setncatts(
                variable.attrs | ({"coordinates": " ".join(labels)} if labels else {})
            )
    blocks = _blocks(lazy)
    groups = [blocks[start : start + len(lazy)] for start in range(0, len(blocks), len(lazy))]
    group_bytes = sum(v.dtype.itemsize * int(np.prod(v.data.chunksize)) for v in lazy.values())
    values = computed([[block for _, _, block in group] for group in groups], group_bytes)
    for group in track(groups, len(groups), "Saving"):
        arrays = next(values)
        with _library(path), netCDF4.Dataset(file, "a") as target:
            for name, region, _ in group:
                target[name][region] = arrays.pop(0)


def _blocks(lazy: dict[str, xr.Variable]) -> list[tuple[str, tuple[slice, ...], Any]]:
    """Each block with its place. Those of the same rows are together, since they may share work."""
    blocks = []
    for name, variable in lazy.items():
        ends = [np.cumsum((0, *sizes)).tolist() for sizes in variable.data.chunks]
        regions = itertools.product(
            *(itertools.starmap(slice, itertools.pairwise(e)) for e in ends)
        )
        delayed = variable.data.to_delayed().ravel()
        blocks += [(name, region, block) for region, block in zip(regions, delayed, strict=True)]
    return sorted(blocks, key=lambda block: [part.start for part in block[1]])


def is_saved(path: Path) -> bool:
    """Whether `path` is a netCDF file other than an instrument's."""
    with reading(path):
        head = Source(path).head
    return head.startswith(_HDF5) or (head.startswith(_CLASSIC) and path.suffix.lower() == ".nc")


@contextmanager
def opened(path: PathLike) -> Iterator[xr.Dataset]:
    """A netCDF file whose values are not yet read, refused if a later specpr wrote it."""
    with reading(path), _LOCK:
        source = Source(path)
        if not source.head.startswith((_HDF5, _CLASSIC)):
            raise FileError("it is not a netCDF file. Use specpr.read for tables and raw data")
        require_checksum(source.path)
        # netCDF4 fills a cut file of the classic format with zeros, and scipy refuses it.
        options: dict[str, Any] = {"engine": "scipy", "mmap": False}
        options = {"engine": "netcdf4"} if source.head.startswith(_HDF5) else options
        durations = xr.coders.CFTimedeltaCoder(decode_via_units=False)
        with xr.open_dataset(source.path, decode_timedelta=durations, **options) as stored:
            try:
                require_format(stored.attrs, "it")
                yield stored
            except SpecprError as error:
                raise FileError(str(error)) from error


def load(path: PathLike, chunks: Chunks | None = None) -> Any:
    """Read back the DataArray or Dataset that `save` or `to_netcdf` wrote.

    The file is closed afterwards. With `chunks`, which is a number of rows per chunk or "auto",
    tables and cubes of measurements stay in the file as dask arrays.

    Examples
    --------
    >>> specpr.datasets.hair().pr.save("hair.nc")
    >>> specpr.load("hair.nc", chunks=4).chunks
    ((4, 4, 1), (5,))
    """
    if chunks is not None:
        require_dask()
        rows_per_chunk(chunks, "sample", 1)
    with opened(path) as stored:
        if chunks is not None:
            stored = stored.assign(
                _lazy_variables(stored, Path(path).expanduser().resolve(), chunks)
            )
        eager = [variable for variable in stored.variables.values() if variable.chunks is None]
        require_memory(sum(v.size * v.dtype.itemsize for v in eager), "without chunks='auto', it")
        for variable in eager:
            variable.load()
        return from_stored(stored)


def _lazy_variables(stored: xr.Dataset, path: Path, chunks: Chunks) -> dict[Any, xr.Variable]:
    lazy = {}
    for name, array in stored.data_vars.items():
        if array.ndim > 1 and array.dtype.kind == "f" and array.size:
            dim = "sample" if "sample" in array.dims else str(array.dims[0])
            rows = rows_per_chunk(chunks, dim, array.nbytes // array.sizes[dim])
            values = require_dask().from_array(
                _Stored(path, _identity(path), str(name), array.shape, array.dtype, array.ndim),
                tuple(min(rows, size) if d == dim else size for d, size in array.sizes.items()),
                name=f"load-{uuid.uuid4().hex}",
                meta=np.empty((0,) * array.ndim, array.dtype),
                fancy=False,
            )
            lazy[name] = xr.Variable(array.dims, values, array.attrs)
    return lazy


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class _Stored:
    """A variable in a file that is open only while a chunk is read, and so can be saved over."""

    path: Path
    identity: tuple[int, int]
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    ndim: int

    def __getitem__(self, region: Any) -> Array:
        import netCDF4

        with reading(self.path), _LOCK:
            if _identity(self.path) != self.identity:
                raise FileError("it has been replaced since it was loaded. Load it again")
            with netCDF4.Dataset(self.path) as file:
                values = file[self.name][region]
        return np.asarray(np.ma.filled(values.astype(self.dtype, copy=False), np.nan))
