"""Computing the chunks of dask arrays, on this machine or on the cluster of a dask client."""

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from .memory import total_memory
from .parallel import n_cores, serial_blas

_GROUP_BYTES = 16 << 20  # small chunks go together, since each call of the scheduler has a cost
_MEMORY_SHARE = 1 / 32  # for one group's results; the steps that make them need several times more
# Tasks carry blanks and statistics. Scattering those would lose them with the worker that dies.
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1GB"}


def cluster_client() -> Any:
    """The client of `dask.distributed` that computes dask arrays now, or None."""
    if "distributed" not in sys.modules:
        return None
    import dask.base

    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if isinstance(owner, sys.modules["distributed"].Client) else None


def computed(blocks: Sequence[Any], block_bytes: int) -> Iterator[Any]:
    """The values of dask's delayed `blocks` in order, computing enough at once for all workers."""
    import dask

    client, block_bytes = cluster_client(), max(block_bytes, 1)
    workers = n_cores() if client is None else max(1, sum(client.nthreads().values()))
    size = workers * max(1, _GROUP_BYTES // (workers * block_bytes))
    size = max(1, min(size, int(_MEMORY_SHARE * total_memory() / block_bytes)))
    for start in range(0, len(blocks), size):
        # Without a cluster, the key would make dask look for settings that were never loaded.
        with serial_blas(), dask.config.set({} if client is None else _SETTINGS):
            group = list(dask.compute(*blocks[start : start + size]))
        while group:
            yield group.pop(0)


def loaders(values: Any) -> list[Callable[[], Any]]:
    """For each chunk of a dask array, a function that computes it and knows of no other chunk."""
    import dask
    from dask.optimization import cull

    blocks = values.to_delayed().ravel()
    graph = dict(blocks[0].dask)
    return [partial(dask.get, cull(graph, [block.key])[0], block.key) for block in blocks]


def sent_bytes(work: Any) -> int:
    """What it takes to send `work` to another process: endless if it is tied to this one."""
    import cloudpickle

    try:
        return len(cloudpickle.dumps(work))
    except (TypeError, pickle.PicklingError):
        return sys.maxsize


def gathered(client: Any, tasks: Sequence[Any]) -> Iterator[Any]:
    """The small results of dask's delayed `tasks` in order, all given to the cluster at once."""
    import dask

    with dask.config.set(_SETTINGS):
        futures = client.compute(list(tasks))
    while futures:
        yield futures.pop(0).result()
