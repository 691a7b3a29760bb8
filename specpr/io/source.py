"""A file or a run folder that is about to be read, and the limits on what it may hold."""

import codecs
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ..core import FileError

PathLike = str | os.PathLike[str]

MOST_BYTES = 2 << 30  # of one file, and of all that an archive unpacks to
MOST_VALUES = 250_000_000  # in one signal

CUT = "it ends before its data does: it is cut or damaged"
ZERO_FILLED = "it ends in zero bytes where its data should be: it is damaged, as by a failed copy"

_HEAD = 4096
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030", "cp932"]
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BYTE_ORDER, _DOS_END = "\ufeff", "\x1a"
_BLOCK = 1 << 17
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
        self._given_encoding, self.decimal = encoding, decimal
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

    @cached_property
    def encoding(self) -> str:
        """That of the file's text; "" if it is not text."""
        if self.is_folder:
            return ""
        # A byte-order mark overrides `encoding`, which the user gives once for many files.
        if self._given_encoding and not self.head.startswith(_MARKS):
            return self._given_encoding
        import chardet

        # The first bytes are enough to recognise UTF-16 and binary files.
        sample = self.head if b"\0" in self.head else self._foreign_words()
        return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or ""

    def _foreign_words(self) -> bytes:
        """The first words that are not ASCII, once each. Among all else, chardet overlooks them."""
        require_size(self.size, "it takes")
        with self.path.open("rb") as file:
            while block := file.read(_BLOCK):
                if not block.isascii():
                    block += file.readline(_BLOCK)  # so as not to cut a character
                    return b" ".join([*dict.fromkeys(_FOREIGN.findall(block)), b""])
        return b""

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        require_size(self.size, "it takes")
        try:
            yield
        except UnicodeError:
            raise FileError(
                f"it is not text in {self.encoding}: it is cut, or needs another encoding=..."
            ) from None

    @cached_property
    def text(self) -> str:
        """The file as text, with its line ends as they are; "" if it is not text."""
        if not self.encoding:
            return ""
        with self._decoding():
            # Reading into a numpy array is several times faster than into `bytes`.
            text = str(np.fromfile(self.path, np.uint8).data, self.encoding)
        return text.lstrip(_BYTE_ORDER).removesuffix(_DOS_END)

    def lines(self) -> list[str]:
        """The lines of `text`, without holding it whole."""
        lines: list[str] = []
        unfinished: list[str] = []
        with self._decoding(), self.path.open("rb") as file:
            for block in codecs.iterdecode(iter(partial(file.read, _BLOCK), b""), self.encoding):
                # A CR at the very end may be half of a CRLF.
                if end := 1 + max(block.rfind("\n"), block.rfind("\r", 0, -1)):
                    lines += "".join([*unfinished, block[:end]]).splitlines()
                    unfinished.clear()
                unfinished.append(block[end:])
        lines += "".join(unfinished).removesuffix(_DOS_END).splitlines()
        lines[:1] = [line.lstrip(_BYTE_ORDER) for line in lines[:1]]
        return lines

    @property
    def ends_line(self) -> bool:
        """Whether the text's last line has its line end. Zeros are the other halves of UTF-16."""
        with self.path.open("rb") as file:
            file.seek(max(self.size - _HEAD, 0))
            return file.read().rstrip(b" \t\0\x1a").endswith((b"\r", b"\n"))

    @cached_property
    def _opening(self) -> str:
        if not self.encoding:
            return ""
        with self.path.open(encoding=self.encoding, errors="replace", newline="") as file:
            return file.read(_HEAD).lstrip(_BYTE_ORDER).replace("\r", "\n")

    def opens_with(self, pattern: str) -> bool:
        """Whether the first few thousand characters hold `pattern`, in any letter case."""
        return re.search(pattern, self._opening, re.IGNORECASE | re.MULTILINE) is not None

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
