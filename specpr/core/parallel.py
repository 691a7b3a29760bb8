"""Independent pieces of work on all cores, with progress."""

import itertools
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
_TRIAL = 0.5  # seconds of work from which the rest is projected
_WORTH_A_PROCESS = 2.0  # seconds of work that repay starting one
_SENT_PER_SECOND = 50e6  # bytes, a blank aside: work that eats them faster would wait for the pipe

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

    The setting may be the whole process's. A thread that finds it at 1 leaves it alone, or it would
    restore that 1 after the thread that set it has left.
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
    """`function` of each item, on one thread per core: for work that is spent inside numpy."""
    if min(len(items), n_cores()) < 2:
        quiet = getattr(_THREAD, "is_worker", False)
        return list(track(map(function, items), len(items), "" if quiet else description))
    with serial_blas(), ThreadPoolExecutor(n_cores()) as pool:
        try:
            results = pool.map(partial(as_worker, function), items)
            return list(track(results, len(items), description))
        finally:
            pool.shutdown(cancel_futures=True)


def process_map(
    function: Callable[..., Result], calls: Iterable[Sequence[Any]], total: int, item_bytes: int
) -> Iterator[Result]:
    """`function(*call)` for each of `total` calls: for work that is spent in Python.

    Threads would only queue for the interpreter. The work starts here, and moves to one process per
    core once that promises to repay starting them and sending them `item_bytes` for each call.
    """
    remaining, spent = iter(calls), 0.0
    for done, call in enumerate(remaining):
        start = time.perf_counter()
        result = as_worker(function, *call) if total > 1 else function(*call)
        spent += (time.perf_counter() - start) * (done > 0)  # the first call pays for imports
        yield result
        if spent > _TRIAL and item_bytes < _SENT_PER_SECOND * spent / done:
            left = total - done - 1
            count = min(n_cores(), left, int(left * spent / done / _WORTH_A_PROCESS))
            if count > 1:
                import joblib

                count = min(count, joblib.cpu_count())  # it knows of a container's quota
                pool = joblib.Parallel(count, return_as="generator", max_nbytes=None)
                task = joblib.delayed(partial(as_worker, function))
                yield from pool(itertools.starmap(task, remaining))
