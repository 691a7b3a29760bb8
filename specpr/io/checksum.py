"""A checksum after the end of a saved file.

Damaged values would load in silence, and a damaged structure can crash the HDF5 library, so the
file is checked before the library sees it. HDF5 ignores bytes past the end that it has recorded,
and drops them when another program edits the file.
"""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

from ..core import FileError

_MARK = b"specpr crc32 "
_LENGTH = len(_MARK) + 8
_LARGEST = 256 << 20  # bytes: a larger file is often loaded lazily, so it is not read to check it
_BLOCK = 1 << 18


def _ending(file: BinaryIO, size: int) -> bytes:
    file.seek(0)
    total = 0
    for start in range(0, size, _BLOCK):
        total = zlib.crc32(file.read(min(_BLOCK, size - start)), total)
    return _MARK + b"%08x" % total


def add_checksum(path: Path) -> None:
    """End a file with its checksum, unless it is very large."""
    if (size := path.stat().st_size) <= _LARGEST:
        with path.open("r+b") as file:
            file.write(_ending(file, size))


def _stated(file: BinaryIO) -> tuple[int, bytes]:
    """Where a checksum would start, and what is there."""
    start = file.seek(max(file.seek(0, os.SEEK_END) - _LENGTH, 0))
    return start, file.read()


def has_checksum(path: Path) -> bool:
    """Whether a file ends with a checksum, right or wrong."""
    with path.open("rb") as file:
        return _stated(file)[1].startswith(_MARK)


def require_checksum(path: Path) -> None:
    """Refuse a file that ends with a checksum other than its own."""
    with path.open("rb") as file:  # only once, since another thread may replace the file
        size, stated = _stated(file)
        if stated.startswith(_MARK) and stated != _ending(file, size):
            raise FileError("it has been damaged since it was saved: its checksum does not match")
