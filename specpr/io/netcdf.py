"""Save and load netCDF files."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import xarray as xr

from ..core import FileError, SpecprError, method, require_memory
from ..core.results import require_consistent, require_format
from ..numerics.arrays import Array
from .atomic import atomic_write
from .checksum import add_checksum, has_checksum, require_checksum
from .lazy import Chunks, require_dask, rows_per_chunk
from .netcdf_library import locked, store_to_read
from .netcdf_writing import write_netcdf
from .source import InputFile, PathLike, expanded, reading
from .storable import from_stored, is_as_saved, to_storable

_HDF5, _CLASSIC = b"\x89HDF", b"CDF"


@method
def save(data: xr.DataArray | xr.Dataset, path: PathLike, *, overwrite: bool = False) -> None:
    """Write an array or a result to a netCDF file, whole or not at all.

    Parameters
    ----------
    data
        A dask array is computed once, and written a few chunks at a time.
    path
        The file. One that `save` wrote earlier is replaced.
    overwrite
        Replace any other file too, or one that another program has added variables to.

    Examples
    --------
    >>> specpr.datasets.hair().pr.save("hair.nc")
    >>> specpr.load("hair.nc").identical(specpr.datasets.hair())
    True
    """
    require_consistent(data)
    stored = to_storable(data)
    with atomic_write(path, None if overwrite else replaced_by_save) as temporary:
        write_netcdf(stored, temporary)
        add_checksum(temporary)


def replaced_by_save(path: Path) -> bool:
    """Whether `save` wrote this file, so that it may replace it without being told to."""
    if has_checksum(path):  # other programs drop it when they edit the file
        return True
    with suppress(FileError), opened(path) as stored:
        return is_as_saved(stored)
    return False


def is_saved(path: Path) -> bool:
    """Whether `path` is a netCDF file other than an instrument's."""
    with reading(path):
        head = InputFile(path).head
    return head.startswith(_HDF5) or (head.startswith(_CLASSIC) and path.suffix.lower() == ".nc")


@contextmanager
def opened(path: PathLike) -> Iterator[xr.Dataset]:
    """A netCDF file whose values are not yet read, refused if a later specpr wrote it."""
    with _opened(path) as (stored, _):
        yield stored


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[xr.Dataset, Any]]:
    with reading(path):
        source = InputFile(path)
        if not source.head.startswith((_HDF5, _CLASSIC)):
            raise FileError("it is not a netCDF file. Use specpr.read for tables and raw data")
        require_checksum(source.path)
        if source.head.startswith(_CLASSIC):
            # netCDF4 fills a cut file of this format with zeros, and scipy refuses it.
            scipy.io.netcdf_file(source.path, mmap=False).close()
        durations = xr.coders.CFTimedeltaCoder(decode_via_units=False)
        with locked(), closing(store_to_read(source.path.resolve())) as store:
            stored = xr.open_dataset(store, engine="store", cache=False, decode_timedelta=durations)
            stored.set_close(None)
            try:
                require_format(stored.attrs, "it")
                yield stored, store
            except SpecprError as error:
                raise FileError(str(error)) from error


def load(path: PathLike, chunks: Chunks | None = None) -> xr.DataArray | xr.Dataset:
    """Read back the DataArray or Dataset that `save` or `to_netcdf` wrote.

    Parameters
    ----------
    path
        The file, which is closed afterwards.
    chunks
        Rows per chunk, or "auto". Tables and cubes of measurements then stay in the file, as dask
        arrays.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        Whichever was saved.

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().pr.save("hair.nc")
    >>> specpr.load("hair.nc").pr.steps()
    ['autoscale()']
    """
    if chunks is not None:
        require_dask()
        rows_per_chunk(chunks, "sample", 1)
    with _opened(path) as (stored, store):
        if chunks is not None:
            stored = stored.assign(_lazy_variables(stored, store, path, chunks))
        eager = [variable for variable in stored.variables.values() if variable.chunks is None]
        require_memory(sum(v.size * v.dtype.itemsize for v in eager), "without chunks='auto', it")
        for variable in eager:
            variable.load()
        loaded = from_stored(stored)
    if isinstance(loaded, xr.Dataset):  # a report names the saved result that it comes from
        loaded.encoding["source"] = str(expanded(path).absolute())
    return loaded


def _lazy_variables(
    stored: xr.Dataset, store: Any, path: PathLike, chunks: Chunks
) -> dict[Any, xr.Variable]:
    lazy = {}
    for name, array in stored.data_vars.items():
        if array.ndim > 1 and array.dtype.kind == "f" and array.size:
            dim = "sample" if "sample" in array.dims else str(array.dims[0])
            rows = rows_per_chunk(chunks, dim, array.nbytes // array.sizes[dim])
            values = require_dask().from_array(
                _OnDisk(array.variable, store, path),
                tuple(min(rows, size) if d == dim else size for d, size in array.sizes.items()),
                name=f"load-{uuid.uuid4().hex}",
                meta=np.empty((0,) * array.ndim, array.dtype),
                fancy=False,
            )
            lazy[name] = xr.Variable(array.dims, values, array.attrs)
    return lazy


class _OnDisk:
    """xarray's lazy variable, in a file that is open only while a chunk is read.

    Left open, the file could not be saved over on Windows.
    """

    def __init__(self, variable: xr.Variable, store: Any, path: PathLike) -> None:
        self.variable, self.store, self.path = variable, store, path
        self.shape, self.dtype, self.ndim = variable.shape, variable.dtype, variable.ndim

    def __getitem__(self, region: Any) -> Array:
        with reading(self.path), locked(), closing(self.store):
            return self.variable[region].values
