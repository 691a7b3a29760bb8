"""Agilent `.ch` files of versions 81 and 181, which store second differences."""

import io
import struct

import numpy as np

from ...core import FileError
from ...numerics.arrays import Array
from ..dates import iso_time
from ..signal import Signal, in_minutes, run
from ..source import CUT
from .binary import numbers_at, require_no_zero_fill

# By version: where the intercept and the scale are, the bytes of a letter, and where the texts are.
LAYOUTS = {
    b"\x0281\0": (0x27C, 1, {"notebook": 24, "date": 178, "method": 228, "unit": 0x244}),
    b"\x03181": (0x1274, 2, {"notebook": 858, "date": 2391, "method": 2574, "unit": 0x104C}),
}
_ABSOLUTE = 0x7FFF  # announces a value of three words
_BLOCK = 512


def read(data: bytes) -> Signal:
    """The trace. rainbow counts the points of these versions wrongly, so they are decoded here."""
    from rainbow.agilent.chemstation import read_header

    scale_at, letter, texts = LAYOUTS[data[:4]]
    block, blocks, first, last = struct.unpack_from(">i10xIff", data, 264)
    start = (block - 1) * _BLOCK
    if not scale_at < start < len(data) or len(data) % 2:
        raise FileError(CUT)
    words = numbers_at(data, start, ">i2", (len(data) - start) // 2)
    require_no_zero_fill(data, words)
    counts = _decoded(words.astype(np.int64))
    is_short = blocks > -(-len(data) // _BLOCK) and blocks != len(counts)
    if is_short or not _fills(last - first, len(counts)):
        raise FileError(
            f"its {len(counts)} points do not fill its {(last - first) / 60000:.4g} min at any "
            "usual rate, so it seems cut. If it is whole, export it as AIA (.cdf)"
        )
    intercept, scale = struct.unpack_from(">2d", data, scale_at)
    about = read_header(io.BytesIO(data), texts, letter)
    time = in_minutes(np.linspace(first, last, len(counts)), "ms")
    signal = run(time, intercept + scale * counts, about.get("unit"))
    return signal.about(about.get("notebook", ""), iso_time(about.get("date", "")), about)


def _decoded(words: Array) -> Array:
    """Each word adds to a slope, and the slope to the value. An absolute value zeroes the slope."""
    marks, free = [], 0
    for at in np.flatnonzero(words == _ABSOLUTE).tolist():
        if at >= free:  # otherwise it is a part of the value before
            marks.append(at)
            free = at + 4
    if free > len(words):
        raise FileError(CUT)
    if 4 * len(marks) == len(words) - 1 and not words[-1]:
        words = words[:-1]  # a file of absolute values alone closes with a zero
    places = np.array(marks, int)
    high, middle, low = (words[places + part] for part in (1, 2, 3))
    absolute = np.r_[0, high << 32 | (middle & 0xFFFF) << 16 | low & 0xFFFF]
    changes = np.r_[0, np.delete(words, (places[:, None] + [1, 2, 3]).ravel())]
    restarts = np.r_[0, places - 3 * np.arange(len(places)) + 1]
    lengths = np.diff(restarts, append=len(changes))
    for _ in range(2):
        changes = changes.cumsum()
        changes -= np.repeat(changes[restarts], lengths)
    values: Array = (changes + np.repeat(absolute, lengths))[1:]
    return values


def _fills(span: float, count: int) -> bool:
    """Whether the points fill `span` ms at a detector's rate. Most of these files state no count.

    The span is of `count` steps or one fewer. Any step of whole milliseconds, or rate of whole
    hertz, must fit exactly; the round steps that detectors offer may be off by a point or two.
    """
    if count < 2 or not 0 < span < np.inf:
        return False
    steps = np.array([count - 1, count])
    whole = np.r_[(span / steps).round(), 1000 / np.maximum((1000 * steps / span).round(), 1)]
    is_exact = abs(np.tile(steps, 2) * whole - span) < 0.5 + 2e-7 * span
    usual = np.outer([1, 2, 2.5, 4, 5], 10.0 ** np.arange(5))
    return bool(is_exact.any() or (abs(span / usual - count) < 2.5).any())
