"""Independent pieces of work on all cores, with progress."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from .table import Table

Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE = 0.5  # seconds before a progress bar appears


def track(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """`items`, with a progress bar once they prove slow, if someone is there to see it.

    Without a `description` there is no bar: an outer loop has one already.
    """
    remaining, start = iter(items), time.monotonic()
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    for done, item in enumerate(remaining, 1):
        yield item
        if watched and description and time.monotonic() - start > _PATIENCE:
            from rich import console, progress

            screen = console.Console(stderr=True)
            yield from progress.track(
                remaining, description, total, done, console=screen, transient=True
            )


def n_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be loaded to be found)
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()


def serial_blas() -> Any:
    """A context in which BLAS uses one thread."""
    return _thread_pools().limit(limits=1)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """`function` of each item, on one thread per core with BLAS held to one thread each."""
    if len(items) < 2:
        return [function(item) for item in items]
    with serial_blas(), ThreadPoolExecutor(n_cores()) as pool:
        try:
            return list(track(pool.map(function, items), len(items), description))
        finally:
            pool.shutdown(cancel_futures=True)


def map_observations(
    function: Callable[..., Result], table: Table, description: str, *arguments: Sequence[Any]
) -> list[Result]:
    """`function(values, *its arguments)` for each observation; for a dask array, where it lives."""
    if not table.lazy:
        rows = list(zip(table.values, *arguments, strict=True))
        return parallel_map(lambda row: function(*row), rows, description)
    import dask

    task = dask.delayed(partial(_on_chunk, function), pure=False)
    chunks = zip(table.values.to_delayed().ravel(), table.chunk_rows(), strict=True)
    tasks = [
        task(chunk, dask.delayed([each[rows] for each in arguments], traverse=False))
        for chunk, rows in chunks
    ]
    with serial_blas():
        return [result for chunk in dask.compute(*tasks) for result in chunk]


def _on_chunk(function: Callable[..., Result], values: Any, arguments: list[Any]) -> list[Result]:
    return [function(*row) for row in zip(values, *arguments, strict=True)]
