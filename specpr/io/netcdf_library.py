"""Safe use of the netCDF library: one thread at a time, whatever the path, and through Ctrl-C."""

import mmap
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from xarray.backends import CachingFileManager, DummyFileManager, NetCDF4DataStore
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

from ..core import FileError, require_memory

# The library cannot open some paths that Python can, such as C:\Users\张伟 on Windows.
_PATH_ERRORS = (OSError, UnicodeError)


@contextmanager
def locked() -> Iterator[None]:
    """Hold xarray's lock. The library crashes if two threads use it, even on different files.

    xarray takes the lock only to move values, so ours are stores without one, used inside this.
    """
    with _ctrl_c_delayed(), NETCDF4_PYTHON_LOCK:
        yield


@contextmanager
def _ctrl_c_delayed() -> Iterator[None]:
    """Delay Ctrl-C, which could interrupt the release of the lock and leave it held."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or not callable(handler := signal.getsignal(signal.SIGINT)):
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda *arguments: pressed.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            handler(*pressed[0])


def store_to_read(path: Path) -> NetCDF4DataStore:
    """A store that opens the file again after each `close`, unless it has been replaced."""
    manager = CachingFileManager(_SameFile(), path, mode="r", cache={})
    return NetCDF4DataStore(manager, mode="r", lock=False)  # type: ignore[no-untyped-call]


class _SameFile:
    """Reopens a file, and refuses it if another file has replaced it since the first time."""

    identity: tuple[int, int] | None = None

    def __call__(self, path: Path, mode: Literal["r"]) -> Any:
        import netCDF4

        status = path.stat()
        self.identity = self.identity or (status.st_size, status.st_mtime_ns)
        if self.identity != (status.st_size, status.st_mtime_ns):
            raise FileError("it has been replaced since it was loaded. Load it again")
        try:
            return netCDF4.Dataset(path, mode)
        except _PATH_ERRORS:
            with path.open("rb") as file:
                mapped: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return netCDF4.Dataset("mapped", memory=mapped)


@contextmanager
def store_to_write(path: Path, n_bytes: int) -> Iterator[NetCDF4DataStore]:
    """A store for a new file of about `n_bytes`, which is complete once the block has ended."""
    import netCDF4

    path.touch()  # the library reports every failure here as a lack of permission
    file = None
    try:
        with locked():
            try:
                file = netCDF4.Dataset(path, "w")
            except _PATH_ERRORS:
                require_memory(n_bytes, "Built in memory, as this folder's name requires, the file")
                file = netCDF4.Dataset("buffer", "w", memory=0)
            file.set_fill_off()  # or each variable would be written twice
            store = NetCDF4DataStore(DummyFileManager(file), mode="w", lock=False)  # type: ignore[no-untyped-call]
        yield store
    finally:
        with locked():
            buffer = None if file is None else file.close()
    if buffer is not None:
        path.write_bytes(buffer)
