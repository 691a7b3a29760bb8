"""A matrix read in strips across its longer side, from memory or from a temporary file."""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO

import numpy as np

from .arrays import CACHE_CELLS, Array, row_blocks

_THIN = 96  # rows with which a product with a few vectors runs at full speed
_FULL_SPEED = 1024  # rows with which a Gram product runs at the speed of the processor
_ON_DISK = 3072  # longer strips mean fewer scattered writes, and fewer Gram matrices to add up
_BEHIND = 2  # batches that may wait for the disk


class Strips:
    """Groups of whole rows of a tall matrix, or of whole columns of a wide one."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.shape: tuple[int, ...] = matrix.shape

    @property
    def wide(self) -> bool:
        """Whether the strips are columns."""
        return self.shape[1] > self.shape[0]

    def spans(self, thin: bool = False) -> Iterator[slice]:
        """Where each strip lies on the longer side. `thin` ones stay in the cache if they can."""
        short = min(self.shape)
        cells = max(CACHE_CELLS, short * min(2 * short, _THIN if thin else _FULL_SPEED))
        return row_blocks(max(self.shape), short, cells)

    def read(self, span: slice) -> Array:
        """One of the `spans`, oriented like the matrix. It must not be written to."""
        return self.matrix[:, span] if self.wide else self.matrix[span]


class _Spooled(Strips):
    """The strips lie one after another in a file, so that a pass reads it from start to end.

    Only the one thread of `disk` touches the file, while the caller computes.
    """

    def __init__(
        self, file: IO[bytes], disk: ThreadPoolExecutor, shape: tuple[int, int], dtype: np.dtype
    ) -> None:
        self.file, self.disk, self.shape, self.dtype = file, disk, shape, dtype
        self._ahead: dict[int, Future[Array]] = {}

    def spans(self, thin: bool = False) -> Iterator[slice]:
        short = min(self.shape)
        cells = max(CACHE_CELLS, short * min(3 * short, _ON_DISK))
        return row_blocks(max(self.shape), short, cells)

    def write(self, first_row: int, rows: Array) -> None:
        for span in self.spans() if self.wide else [slice(0, None)]:
            piece = np.ascontiguousarray(rows[:, span], self.dtype)
            self._seek(span.start * self.shape[0] + first_row * piece.shape[1])
            self.file.write(piece.data)

    def read(self, span: slice) -> Array:
        strip = self._ahead.get(span.start) or self.disk.submit(self._read, span)
        following, self._ahead = slice(span.stop, 2 * span.stop - span.start), {}
        if following.start < max(self.shape):
            self._ahead[following.start] = self.disk.submit(self._read, following)
        return strip.result()

    def _read(self, span: slice) -> Array:
        short, length = min(self.shape), min(span.stop, max(self.shape)) - span.start
        self._seek(span.start * short)
        cells = np.frombuffer(self.file.read(short * length * self.dtype.itemsize), self.dtype)
        return cells.reshape((short, length) if self.wide else (length, short))

    def _seek(self, cell: int) -> None:
        self.file.seek(cell * self.dtype.itemsize)


@contextmanager
def spooled(batches: Iterable[Array], shape: tuple[int, int], dtype: np.dtype) -> Iterator[Strips]:
    """Strips of a matrix that arrives once, in batches of rows, and need not fit in memory."""
    with tempfile.TemporaryFile() as file, ThreadPoolExecutor(1) as disk:
        strips, first_row = _Spooled(file, disk, shape, dtype), 0
        writing: deque[Future[None]] = deque()
        for rows in batches:
            writing.append(disk.submit(strips.write, first_row, rows))
            first_row += len(rows)
            if len(writing) > _BEHIND:
                writing.popleft().result()
        for written in writing:
            written.result()
        yield strips
