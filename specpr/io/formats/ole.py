"""Microsoft's compound files, in which Shimadzu keeps its data as named streams."""

import io

from ...core import FileError
from ..source import CUT, ZERO_FILLED, InputFile

_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SECTOR_SHIFTS = (b"\x09\0\x06\0", b"\x0c\0\x06\0")  # the two sizes that exist, as powers of 2


class Streams:
    """The streams of a compound file that are not empty, by paths such as `Storage/Stream`."""

    def __init__(self, data: bytes) -> None:
        import olefile

        # Check these sizes first, because olefile reads as much as they say without checking.
        if data[30:34] not in _SECTOR_SHIFTS:
            raise FileError("its header is damaged")
        sector = 1 << data[30]
        tables = (int.from_bytes(data[at : at + 4], "little") for at in (44, 64, 72))
        if len(data) % sector or sum(tables) * sector > len(data):
            raise FileError(CUT)
        self._file = olefile.OleFileIO(io.BytesIO(data))
        if self._file.root.size > len(data):
            raise FileError(CUT)
        self._file.loadminifat()
        for table in (self._file.fat, self._file.minifat):
            # Each sector points to the next of its stream. Zeroed pointers lead to a wrong stream.
            successors = [after for after in table if after <= olefile.MAXREGSECT]
            if max(successors, default=-1) >= len(table):
                raise FileError(CUT)
            if len(set(successors)) < len(successors):
                raise FileError(ZERO_FILLED)
        if any(entry and not entry.name for entry in self._file.direntries):
            raise FileError(ZERO_FILLED)
        self._sizes = {"/".join(path): self._file.get_size(path) for path in self._file.listdir()}
        if max(self._sizes.values(), default=0) > len(data):
            raise FileError(CUT)
        self.names = [name for name, size in self._sizes.items() if size]

    def read(self, name: str) -> bytes:
        """A stream's content; nothing if there is no such stream."""
        if name not in self.names:
            return b""
        content: bytes = self._file.openstream(name).read()
        if len(content) != self._sizes[name]:
            raise FileError(CUT)
        return content


def has_storage(source: InputFile, *names: str) -> bool:
    """Whether this is a compound file whose directory has one of `names`.

    The name is looked for in the bytes, so that a damaged file is still known for what it is.
    """
    if not source.head.startswith(_SIGNATURE):
        return False
    data = source.data
    return any(f"{name}\0".encode("utf-16-le") in data for name in names)
