"""Refuse an allocation that cannot succeed, before it is tried."""

from functools import cache

from .errors import DataError


@cache
def total_memory() -> int:
    """The machine's memory in bytes."""
    import psutil

    return int(psutil.virtual_memory().total)


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse `what` if it takes over half of the memory: the work on it needs the rest."""
    if n_bytes > total_memory() / 2:
        raise DataError(
            f"{what} takes {n_bytes / 1e9:.1f} GB; the limit is half of this machine's "
            f"{total_memory() / 1e9:.0f} GB. Select or bin the data first."
        )
