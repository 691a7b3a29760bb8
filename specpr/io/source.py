"""A file or a run folder that is about to be read, and the limits on what it may hold."""

import codecs
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core import FileError

PathLike = str | os.PathLike[str]

MOST_BYTES = 2 << 30  # of one file, and of all that an archive unpacks to
MOST_VALUES = 250_000_000  # in one signal

_HEAD = 4096
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030", "cp932"]
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SAMPLE = 1 << 16
# Letters, then characters beyond ASCII. The second byte of a Chinese or Japanese one may be ASCII.
_FOREIGN = re.compile(
    rb"[A-Za-z]{0,20}(?:[\x81-\x9f].|[\x80-\xff]{2}(?:[\xa0-\xff][@-~])?|[\x80-\xff])+"
)


class InputFile:
    """What is at `path`. It is decoded once, however many formats ask.

    `encoding` and `decimal` are the user's word on its text, where there is one.
    """

    def __init__(self, path: PathLike, encoding: str = "", decimal: str = "") -> None:
        self.path = expanded(path)
        self.encoding, self.decimal = encoding, decimal
        self.is_folder = self.path.is_dir()
        if not self.is_folder and not self.path.is_file():
            raise FileError("it is not a file" if self.path.exists() else "it does not exist")
        self.size = 0 if self.is_folder else self.path.stat().st_size

    @cached_property
    def head(self) -> bytes:
        """The first bytes of a file; none for a folder."""
        if self.is_folder:
            return b""
        with self.path.open("rb") as file:
            return file.read(_HEAD)

    @property
    def data(self) -> bytes:
        """The whole file."""
        require_size(self.size, "it takes")
        return self.path.read_bytes()

    def _buffer(self) -> memoryview:
        """The whole file, in numpy's large pages: they fill several times faster than `bytes`."""
        require_size(self.size, "it takes")
        return np.fromfile(self.path, np.uint8).data

    @cached_property
    def text(self) -> str:
        """The file as text, with its line ends as they are; "" if it is not text."""
        if self.is_folder:
            return ""
        import chardet

        # A byte-order mark is surer than the user, who names one encoding for many files.
        encoding = "" if self.head.startswith(_MARKS) else self.encoding
        # UTF-16 and binary files show what they are at once.
        data = None if b"\0" in self.head else self._buffer()
        if not encoding:
            sample = self.head if data is None else _foreign_words(data)
            encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or ""
        if not encoding:
            return ""
        data = self._buffer() if data is None else data
        try:
            # DOS ended files with a mark of its own.
            return str(data[: len(data) - (bytes(data[-1:]) == b"\x1a")], encoding).lstrip("\ufeff")
        except UnicodeError:
            raise FileError(
                f"it is not text in {encoding}: it is cut, or needs another encoding=..."
            ) from None

    def opens_with(self, pattern: str) -> bool:
        """Whether the first few thousand characters hold `pattern`, in any letter case."""
        start = self.text[:_HEAD].replace("\r", "\n")
        return re.search(pattern, start, re.IGNORECASE | re.MULTILINE) is not None

    @cached_property
    def members(self) -> dict[str, Path]:
        """What a folder holds, by lower-case name."""
        found = sorted(self.path.iterdir()) if self.is_folder else []
        return {path.name.lower(): path for path in found if not path.name.startswith((".", "~$"))}

    @cached_property
    def archived(self) -> list[str]:
        """The names in a zip archive; none for anything else."""
        if not self.head.startswith(b"PK\x03\x04"):
            return []
        if not zipfile.is_zipfile(self.path):
            raise FileError("it is a zip archive that has been cut short")
        with zipfile.ZipFile(self.path) as archive:
            require_size(sum(member.file_size for member in archive.infolist()), "it unpacks to")
            return archive.namelist()

    @property
    def run_folder(self) -> Path | None:
        """The vendor's folder that this file lies in. Such files all have the same names."""
        folders = self.path.absolute().parents[:2]
        folder = folders[-1] if folders[0].name.lower() == "acqdata" else folders[0]
        return folder if folder.suffix.lower() in (".d", ".raw") else None

    @property
    def file_name(self) -> str:
        """The name that the user knows the measurement by, with its extension."""
        return (self.run_folder or Path(os.path.abspath(self.path))).name  # noqa: PTH100


def _foreign_words(data: memoryview) -> bytes:
    """The first words that are not ASCII, once each. Among all else, chardet overlooks a few."""
    for start in range(0, len(data), _SAMPLE):
        if not data[start : start + _SAMPLE].tobytes().isascii():
            stretch = data[max(start - 20, 0) : start + 2 * _SAMPLE].tobytes()
            # The stretch reaches further than the words that are taken, so none is cut.
            found = [m[0] for m in _FOREIGN.finditer(stretch) if m.start() < _SAMPLE + 20]
            return b" ".join(dict.fromkeys(found)) + b" "
    return b""


def expanded(path: PathLike) -> Path:
    """`path` with the home folder for `~`. A name such as `~x.nc` stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def stem(name: str) -> str:
    """A file's name without its extension. The end of `ba_0.75` is no extension."""
    return re.sub(r"(?<=.)\.[A-Za-z][A-Za-z0-9]{0,5}$", "", name)


def natural(name: str) -> list[tuple[int, str]]:
    """A sort key under which `run2` comes before `run10`."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d+)|(\D+)", name.lower())]


def require_size(n_bytes: int, what: str) -> None:
    """Refuse a file beyond the limit."""
    if n_bytes > MOST_BYTES:
        raise FileError(f"{what} {n_bytes / 2**30:.1f} GB, and the limit is {MOST_BYTES >> 30} GB")


def require_values(count: int, most: int = MOST_VALUES) -> None:
    """Refuse a number of values beyond the limit, before room is made for them."""
    if count > most:
        raise FileError(f"it declares {count:,} values, and the limit is {most:,}")


def require_declared(found: int, declared: float, what: str = "points") -> None:
    """Refuse a file that does not hold as many items as it says."""
    if found != declared:
        raise FileError(
            f"it declares {declared:.0f} {what} but holds {found}: it is cut or damaged"
        )


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Make whatever goes wrong inside a FileError that names `path`.

    The parsers of zip, XML, netCDF and vendor binaries fail on damaged bytes with every kind of
    exception there is, so all are caught.
    """
    try:
        yield
    except Exception as error:
        if isinstance(error, FileError):
            cause = str(error)
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        else:
            cause = f"it is cut or damaged ({type(error).__name__}: {str(error)[:100]})"
        end = "" if cause.endswith((".", "?")) else "."
        raise FileError(f"Cannot read {os.fspath(path)}: {cause}{end}") from error
