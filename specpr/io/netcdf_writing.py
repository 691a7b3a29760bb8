"""Write a Dataset through xarray, a piece at a time."""

import math
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.chunks import cluster_client, gathered
from ..core.parallel import n_cores, serial_blas, track
from ..numerics.arrays import row_blocks
from .lazy import require_dask
from .netcdf_library import locked, store_to_write

_PIECE = 1 << 23  # values written at a time; Ctrl-C takes effect between two pieces


def write_netcdf(data: xr.Dataset, path: Path) -> None:
    """As `to_netcdf`, but safe from other threads and Ctrl-C. Only this process sees the file."""
    # A compound's profile is zero for nearly all of a run.
    packed = {"profiles": {"zlib": True, "complevel": 1}} if "profiles" in data.data_vars else {}
    with _library_errors(), store_to_write(path, data.nbytes) as store:
        variables = _Variables()
        try:
            with locked():
                data.dump_to_store(store, writer=variables, encoding=packed)
        except (TypeError, ValueError) as error:
            raise OSError(f"netCDF cannot hold this. {error}".rstrip(".")) from error
        for source, target in variables.eager:
            _write_pieces(source, target)
        if variables.lazy:
            _write_chunks(variables.lazy, store.ds)


@contextmanager
def _library_errors() -> Iterator[None]:
    """The library reports a full disk, and a name that it cannot hold, under odd types."""
    try:
        yield
    except (RuntimeError, AttributeError) as error:
        if not str(error).startswith("NetCDF"):
            raise
        raise OSError(f"{error}" + ". The disk may be full" * ("HDF" in str(error))) from error


class _Variables:
    """Takes from xarray the values of each variable and their place in the file."""

    def __init__(self) -> None:
        self.eager: list[tuple[Any, Any]] = []
        self.lazy: list[tuple[Any, Any]] = []

    def add(self, source: Any, target: Any) -> None:
        (self.lazy if hasattr(source, "dask") else self.eager).append((source, target))


def _write_pieces(source: Any, target: Any) -> None:
    is_large = np.size(source) > _PIECE
    for rows in row_blocks(len(source), source[0].size, _PIECE) if is_large else [...]:
        with locked():
            target[rows] = source[rows]


@dataclass(frozen=True)
class _Place:
    """Where dask puts a variable's chunks."""

    target: Any
    file: Any
    progress: Iterator[int]

    def __setitem__(self, region: Any, chunk: Any) -> None:
        with locked():
            if self.file.isopen():  # a chunk may be finished after Ctrl-C has closed the file
                self.target[region] = chunk
                next(self.progress, None)


def _write_chunks(variables: list[tuple[Any, Any]], file: Any) -> None:
    sources, workers = [source for source, _ in variables], n_cores()
    if (client := cluster_client()) is not None:
        sources = [_fetched(source, client) for source in sources]
        workers = max(1, sum(client.nthreads().values()))
    total = sum(math.prod(source.numblocks) for source in sources)
    progress: Any = track(range(total), total, "Saving")
    places = [_Place(target, file, progress) for _, target in variables]
    try:
        with serial_blas():
            require_dask().store(
                sources, places, lock=False, scheduler="threads", num_workers=workers
            )
    finally:
        with locked():
            progress.close()


def _fetched(array: Any, client: Any) -> Any:
    """`array` as tasks for this process, each of which has the cluster compute one chunk."""
    return require_dask().map_blocks(
        lambda block_id: next(gathered(client, [array.blocks[block_id]])),
        name=f"fetch-{uuid.uuid4().hex}",
        chunks=array.chunks,
        meta=np.empty((0,) * array.ndim, array.dtype),
    )
