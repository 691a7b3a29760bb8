"""Which files gave a result, with their checksums, and which runs were left out.

Both are JSON in attributes, so that they are saved with the runs and with what is made of them.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .source import PathLike, expanded

INPUTS, LEFT_OUT = "inputs", "left_out"

_LARGEST = 1 << 30  # bytes: a larger file is often loaded lazily, so it is not read for a checksum
_BLOCK = 1 << 18


class FileRecord(NamedTuple):
    """A file, what it served as, and its SHA-256; "" if that could not be taken."""

    role: str
    path: str
    checksum: str

    @classmethod
    def of(cls, role: str, path: PathLike) -> "FileRecord":
        """The checksum of a folder is that of its files, joined in the order of their names."""
        place, total = expanded(path), hashlib.sha256()
        try:
            files = (
                sorted(p for p in place.rglob("*") if p.is_file()) if place.is_dir() else [place]
            )
            if sum(file.stat().st_size for file in files) > _LARGEST:
                return cls(role, str(path), "")
            for file in files:
                with file.open("rb") as stream:
                    while block := stream.read(_BLOCK):
                        total.update(block)
        except OSError:
            return cls(role, str(path), "")
        return cls(role, str(path), total.hexdigest())


def inputs_of(attrs: Mapping[Any, Any]) -> list[FileRecord]:
    """The files that these attributes name."""
    return [FileRecord(*entry) for entry in json.loads(attrs.get(INPUTS, "[]"))]


def left_out_of(attrs: Mapping[Any, Any]) -> dict[str, str]:
    """The runs that were left out, each with the reason."""
    return dict(json.loads(attrs.get(LEFT_OUT, "{}")))


def origin(role: str, data: Any) -> list[FileRecord]:
    """The file that `data` was read or loaded from, or that it is the path of; none if neither."""
    if not isinstance(data, str | os.PathLike):
        attrs, encoding = (getattr(data, part, {}) for part in ("attrs", "encoding"))
        data = encoding.get("source") or attrs.get("source_file")
    return [FileRecord.of(role, data)] if data else []


def recorded(
    attrs: Mapping[Any, Any],
    inputs: Iterable[FileRecord],
    left_out: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """The attributes that add to what `attrs` record. A new file replaces any in its role."""
    new = list(inputs)
    kept = [old for old in inputs_of(attrs) if old.role not in {each.role for each in new}]
    records = {INPUTS: kept + new, LEFT_OUT: left_out_of(attrs) | dict(left_out or {})}
    return {key: json.dumps(value, ensure_ascii=False) for key, value in records.items() if value}
