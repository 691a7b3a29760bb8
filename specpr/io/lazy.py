"""Dask, which is an extra."""

import importlib
from collections.abc import Mapping
from typing import Any, Literal

from ..core import SpecprError, require_count

Chunks = int | Literal["auto"] | Mapping[str, int]

_CHUNK_BYTES = 32 << 20  # small, since each core holds several float64 copies of its chunk


def require_dask(module: str = "dask.array") -> Any:
    """`module`, which is part of dask or `distributed`; refused with the way to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SpecprError(
            f'This needs {module}, which is not installed. Run: pip install "specpr[dask]"'
        ) from error


def rows_per_chunk(chunks: Chunks, dim: str, row_bytes: int) -> int:
    """How many rows along `dim` make a chunk: a number, `{dim: number}` or "auto"."""
    if isinstance(chunks, Mapping):
        chunks = chunks.get(dim, "auto")
    if chunks == "auto":
        return max(1, _CHUNK_BYTES // max(row_bytes, 1))
    return 1 << 62 if chunks == -1 else require_count("chunks", chunks)
