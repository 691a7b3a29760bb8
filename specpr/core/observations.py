"""One piece of work for each observation of a table, wherever its values are."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from .chunks import cluster_client, gathered, loaders, sent_bytes
from .parallel import as_worker, n_cores, process_map, track
from .table import Table

Result = TypeVar("Result")

_FEW_CHUNKS = 2  # for each core: too few to keep them all busy


def map_observations(
    function: Callable[..., Result], table: Table, description: str, *arguments: Sequence[Any]
) -> list[Result]:
    """`function(values, *its arguments)` for each observation. It may run in another process."""
    if table.lazy and (client := cluster_client()) is not None:
        results = _on_cluster(client, function, table, arguments)
    elif table.lazy and len(table.chunk_rows()) > _FEW_CHUNKS * n_cores():
        results = _by_chunk(function, table, arguments)
    else:
        rows = (row for batch in table.batches("") for row in batch.values)
        calls = zip(rows, *arguments, strict=True)
        results = process_map(function, calls, len(table), table.values.nbytes // len(table))
    return list(track(results, len(table), description))


def _per_chunk(table: Table, arguments: Sequence[Sequence[Any]]) -> list[list[Any]]:
    return [[each[rows] for each in arguments] for rows in table.chunk_rows()]


def _by_chunk(
    function: Callable[..., Result], table: Table, arguments: Sequence[Sequence[Any]]
) -> Iterator[Result]:
    """Each process loads its own chunks, which is far quicker than being sent their values."""
    calls = list(zip(loaders(table.values), _per_chunk(table, arguments), strict=True))
    task = partial(_on_loaded, function)
    return itertools.chain.from_iterable(process_map(task, calls, len(calls), sent_bytes(calls[0])))


def _on_loaded(
    function: Callable[..., Result], load: Callable[[], Any], arguments: list[Any]
) -> list[Result]:
    return _on_chunk(function, load(), arguments)


def _on_cluster(
    client: Any, function: Callable[..., Result], table: Table, arguments: Sequence[Sequence[Any]]
) -> Iterator[Result]:
    import dask

    task = dask.delayed(partial(_on_chunk, function), pure=False)
    chunks = zip(table.values.to_delayed().ravel(), _per_chunk(table, arguments), strict=True)
    tasks = [task(chunk, dask.delayed(own, traverse=False)) for chunk, own in chunks]
    return itertools.chain.from_iterable(gathered(client, tasks))


def _on_chunk(function: Callable[..., Result], values: Any, arguments: list[Any]) -> list[Result]:
    return [as_worker(function, *call) for call in zip(values, *arguments, strict=True)]
