"""What the instruments' binary files have in common."""

import numpy as np

from ...core import FileError
from ...numerics.arrays import Array
from ..source import CUT, ZERO_FILLED

# Noise does not give this many zeros in a row.
_MANY_ZEROS = 8
# A calculated curve that falls to this share of its largest value may really reach zero.
_FADED = 1e-6


def numbers_at(data: bytes, start: int, dtype: str, count: int) -> Array:
    """`count` numbers, with no copy. The count is checked first, since damage can make it any."""
    if min(start, count) < 0 or start + count * np.dtype(dtype).itemsize > len(data):
        raise FileError(CUT)
    return np.frombuffer(data, dtype, count, start)


def text_at(data: bytes, start: int, size: int) -> str:
    """The text in a field that is padded with zeros."""
    return data[start : start + size].partition(b"\0")[0].decode("cp1252", "replace").strip()


def require_no_zero_fill(data: bytes, stored: Array) -> None:
    """Refuse a file that turns to zero bytes within its `stored` numbers and stays so to its end.

    An interrupted copy has its full size, so no count shows it. A signal that rests at zero
    earlier as well, or fades to it, may really end so.
    """
    if len(stored) < _MANY_ZEROS or stored[-_MANY_ZEROS:].any():
        return
    if any(data[-_MANY_ZEROS * stored.itemsize :]):
        return
    live = np.flatnonzero(stored)
    if live.size:
        sizes = abs(stored[live].astype(float))
        fades = sizes[-2:].max() < _FADED * sizes.max()  # the very last may be partly zeroed
        if fades or np.diff(live, prepend=-1).max() > _MANY_ZEROS:
            return
    raise FileError(ZERO_FILLED)
