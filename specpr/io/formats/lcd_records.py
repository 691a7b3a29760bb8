"""The `RC` records of a Shimadzu `.lcd` file: a trace, or one spectrum, as packed differences."""

import struct

import numpy as np

from ...core import FileError
from ...numerics.arrays import Array, row_blocks

_HEADER = struct.Struct("<2s2xIII8x")  # "RC", the step in ms, the count, the bytes in all
_LENGTH = struct.Struct("<H")
_WIDEST = 7  # bytes of one difference that fit an int64
# This many values are decoded at a time, which limits the temporary arrays.
_AT_ONCE = 1 << 20
_DAMAGED = "its packed values do not add up: it is cut or damaged"


def decode(data: bytes) -> tuple[Array, int]:
    """The whole numbers of each record as a row, and the step of the first."""
    records, step, count = _records(data)
    rows = np.empty((len(records), count))
    for part in row_blocks(len(records), count, _AT_ONCE):
        rows[part] = _values(data, records[part], count)
    return rows, step


def _records(data: bytes) -> tuple[list[list[tuple[int, int]]], int, int]:
    """Where the blocks of each record start and stop, the step, and the values in a record."""
    if len(data) < _HEADER.size:
        raise FileError(_DAMAGED)
    _, step, count, _ = _HEADER.unpack_from(data)
    records, at = [], 0
    while at < len(data):
        mark, _, own, size = _HEADER.unpack_from(data, at)
        end, at = at + size, at + _HEADER.size
        if mark != b"RC" or own != count or not 0 < count <= end - at or end > len(data):
            raise FileError(_DAMAGED)
        blocks = []
        while at < end:
            stop = at + 2 + _LENGTH.unpack_from(data, at)[0]
            if stop == at + 2 or stop + 2 > end or data[at : at + 2] != data[stop : stop + 2]:
                raise FileError(_DAMAGED)
            blocks.append((at + 2, stop))
            at = stop + 2
        records.append(blocks)
    return records, step, count


def _values(data: bytes, records: list[list[tuple[int, int]]], count: int) -> Array:
    spans = np.array([block for record in records for block in record])
    raw = np.frombuffer(data, np.uint8)[spans[0, 0] : spans[-1, 1]]
    starts, stops = (spans - spans[0, 0]).T
    places = _places(raw, starts, stops)
    firsts = np.searchsorted(places, starts)
    openers = np.cumsum([0, *map(len, records[:-1])])
    if (np.diff(firsts[openers], append=len(places)) != count).any():
        raise FileError(_DAMAGED)
    # The top three bits count the further bytes. The rest is in two's complement.
    further = raw[places] >> 5
    if further.max() >= _WIDEST:
        raise FileError(_DAMAGED)
    differences = ((raw[places] & 31).astype(np.int64) ^ 16) - 16
    for number in range(1, int(further.max()) + 1):
        longer = np.flatnonzero(further >= number)
        differences[longer] = differences[longer] << 8 | raw[places[longer] + number]
    # Each block sums from zero.
    differences[firsts[1:]] -= np.add.reduceat(differences, firsts)[:-1]
    return differences.cumsum().reshape(-1, count)


def _places(raw: Array, at: Array, stops: Array) -> Array:
    """Where each difference starts.

    The lengths vary, so a block must be read from its start. All blocks are read together.
    """
    is_start = np.zeros(len(raw), bool)
    while at.size:
        is_start[at] = True
        at = at + 1 + (raw[at] >> 5)
        if (done := at >= stops).any():
            if (at > stops).any():
                raise FileError(_DAMAGED)
            at, stops = at[~done], stops[~done]
    return np.flatnonzero(is_start)
