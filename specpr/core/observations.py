"""One piece of work for each observation of a table: by dask for a dask array, else by joblib."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from .chunks import cluster_client, computed, gathered
from .parallel import as_worker, track
from .table import Table

Result = TypeVar("Result")


def map_observations(
    function: Callable[..., Result], table: Table, description: str, *arguments: Sequence[Any]
) -> list[Result]:
    """`function(values, *its arguments)` for each observation. It may run in another process."""
    if len(table) == 1 and not table.lazy:  # a lone observation may use all of BLAS's threads
        return [function(table.values[0], *(each[0] for each in arguments))]
    results = (_by_dask if table.lazy else _by_joblib)(function, table, arguments)
    return list(track(results, len(table), description))


def _by_joblib(
    function: Callable[..., Result], table: Table, arguments: Sequence[Sequence[Any]]
) -> Iterable[Result]:
    """The work stays in this process unless `joblib.parallel_config` asks for more.

    A run takes milliseconds, mostly in Python. Threads would wait for each other, and most studies
    are finished before a process has started.
    """
    import joblib

    task = joblib.delayed(partial(as_worker, function))
    calls = zip(table.values, *arguments, strict=True)
    pool = joblib.Parallel(return_as="generator", max_nbytes=None)
    results: Iterable[Result] = pool(itertools.starmap(task, calls))
    return results


def _by_dask(
    function: Callable[..., Result], table: Table, arguments: Sequence[Sequence[Any]]
) -> Iterable[Result]:
    """One task for each chunk, so that only the results leave the worker that has loaded it."""
    import dask

    task = dask.delayed(partial(_on_chunk, function), pure=False)
    tasks = [
        task(chunk, dask.delayed([each[rows] for each in arguments], traverse=False))
        for chunk, rows in zip(table.values.to_delayed().ravel(), table.chunk_rows(), strict=True)
    ]
    client = cluster_client()
    results = computed(tasks, table.chunk_bytes) if client is None else gathered(client, tasks)
    return itertools.chain.from_iterable(results)


def _on_chunk(function: Callable[..., Result], values: Any, arguments: list[Any]) -> list[Result]:
    return [as_worker(function, *call) for call in zip(values, *arguments, strict=True)]
