"""Progress bars, a pool of threads, and the limits that keep nested pools on one core each."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE = 0.5  # seconds before a progress bar appears

_BAR, _BLAS = threading.Lock(), threading.Lock()
_THREAD = threading.local()


def track(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """`items`, with a progress bar once they prove slow, if someone is there to see it.

    There is one bar at a time, and none without a `description`.
    """
    remaining, start = iter(items), time.monotonic()
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    for done, item in enumerate(remaining, 1):
        yield item
        slow = watched and description and time.monotonic() - start > _PATIENCE
        if slow and _BAR.acquire(blocking=False):
            try:
                from rich import console, progress

                screen = console.Console(stderr=True)
                yield from progress.track(
                    remaining, description, total, done, console=screen, transient=True
                )
            finally:
                _BAR.release()


def n_cores() -> int:
    """The cores that this thread may use: one, if it is a worker of some pool."""
    if getattr(_THREAD, "is_worker", False):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be loaded to be found)
    import threadpoolctl

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """A context in which BLAS uses one thread.

    All threads may share this setting. So a thread that finds it already at 1 changes nothing.
    Otherwise it could be the last to leave, and would restore 1 instead of the user's value.
    """
    with ExitStack() as stack:
        with _BLAS:
            if any(pool.num_threads != 1 for pool in _thread_pools().lib_controllers):
                stack.enter_context(_thread_pools().limit(limits=1))
        yield


def as_worker(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` on one core, since the others have work of their own."""
    before, _THREAD.is_worker = getattr(_THREAD, "is_worker", False), True
    try:
        with serial_blas():
            return function(*arguments)
    finally:
        _THREAD.is_worker = before


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """`function` of each item, on one thread per core: for work that is spent inside numpy.

    joblib's threads would add 10 ms to each call, which is more than many of these calls take.
    """
    if min(len(items), n_cores()) < 2:
        quiet = getattr(_THREAD, "is_worker", False)
        return list(track(map(function, items), len(items), "" if quiet else description))
    with serial_blas(), ThreadPoolExecutor(n_cores()) as pool:
        try:
            results = pool.map(partial(as_worker, function), items)
            return list(track(results, len(items), description))
        finally:
            pool.shutdown(cancel_futures=True)
