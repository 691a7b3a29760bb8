"""Refuse an allocation that cannot succeed, before it is tried."""

import os

from .errors import DataError

_ASSUMED_BYTES = 16 << 30


def total_memory() -> int:
    """The machine's memory in bytes, or 16 GB on a system that does not tell."""
    if not hasattr(os, "sysconf"):
        return _ASSUMED_BYTES
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse `what` if it takes over half of the memory: the work on it needs the rest."""
    if n_bytes > total_memory() / 2:
        raise DataError(
            f"{what} takes {n_bytes / 1e9:.1f} GB; the limit is half of this machine's "
            f"{total_memory() / 1e9:.0f} GB. Select or bin the data first."
        )
