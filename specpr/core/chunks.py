"""Computing the chunks of dask arrays, on this machine or on the cluster of a dask client."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from .memory import total_memory
from .parallel import n_cores, serial_blas

# Each call of dask's scheduler takes time, so small chunks are computed in groups of this size.
_GROUP_BYTES = 16 << 20
# A group may fill this share of the memory. Computing it takes several times as much.
_MEMORY_SHARE = 1 / 32
# Dask warns of large tasks and suggests scattering their data. But scattered data is lost when its
# worker dies, so ours stays in the tasks and the warning is turned off.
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
        # Setting a `distributed` key without a cluster makes dask look for others that it lacks.
        with serial_blas(), dask.config.set({} if client is None else _SETTINGS):
            group = list(dask.compute(*blocks[start : start + size]))
        while group:
            yield group.pop(0)


def gathered(client: Any, tasks: Sequence[Any]) -> Iterator[Any]:
    """The small results of dask's delayed `tasks` in order, all given to the cluster at once."""
    import dask

    with dask.config.set(_SETTINGS):
        futures = client.compute(list(tasks))
    while futures:
        yield futures.pop(0).result()
