"""Write a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core import FileError
from .source import PathLike, expanded


def check_target(path: PathLike, replaces: Callable[[Path], bool] | None = None) -> Path:
    """Where `path` leads, refused if it cannot be written or holds a file that must stay.

    `replaces(existing)` says whether a file that is already there is of the kind being written.
    """
    target = expanded(path).resolve()
    if not target.parent.is_dir():
        raise FileError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not target.exists():
        return target
    if not target.is_file():
        raise FileError(f"Cannot write {path}: it is a folder or a device. Give a file's name.")
    if not os.access(target, os.W_OK):
        raise FileError(f"Cannot write {path}: it is read-only.")
    if replaces is not None and target.stat().st_size and not replaces(target):
        raise FileError(
            f"{path} already holds something else, which would be lost. "
            "Choose another name, delete it first, or pass overwrite=True."
        )
    return target


@contextmanager
def atomic_write(path: PathLike, replaces: Callable[[Path], bool] | None = None) -> Iterator[Path]:
    """A temporary path to write to, which takes the place of `path` once the block has succeeded.

    Until then the old file is untouched, so it survives a kill, a full disk and open readers.
    `replaces` is as in `check_target`.
    """
    target = check_target(path, replaces)
    # On Windows, the netCDF library would garble any other letters, and write to another file.
    name = target.name[:40].encode("ascii", "ignore").decode()
    temporary = target.with_name(f".{name}.{uuid.uuid4().hex[:12]}.tmp")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
