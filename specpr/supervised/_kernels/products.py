"""Products of a few vectors with a large matrix.

BLAS copies a matrix into its own layout before it multiplies, which takes longer than so thin a
product. It makes no copy for a single vector. With AVX-512, OpenBLAS makes none of a small matrix.
"""

from functools import cache
from typing import Any

import numpy as np

from ...numerics.arrays import CACHE_CELLS, Array

_FEW_VECTORS = 3  # for more than these, the copy pays
_LONGEST_ROW = 1 << 16  # bytes: a block of longer rows would hold too few
_AVX_512 = ("SkylakeX", "Cooperlake", "SapphireRapids")  # OpenBLAS's names of its kernels


def thin_product(vectors: Array, matrix: Array) -> Array:
    """`vectors @ matrix`. The matrix may be a transpose."""
    if len(vectors) > _FEW_VECTORS:
        return np.asarray(vectors @ matrix)
    is_large = matrix.size > 4 * CACHE_CELLS and max(matrix.strides) <= _LONGEST_ROW
    if len(vectors) > 1 and is_large and _small_blocks_pay():
        return in_blocks(vectors, matrix)
    return np.asarray((vectors[:, None] @ matrix)[:, 0])


def in_blocks(vectors: Array, matrix: Array) -> Array:
    """`vectors @ matrix`, from blocks of the rows that lie together in memory."""
    transposed = matrix.strides[0] < matrix.strides[1]
    rows = matrix.T if transposed else matrix
    step = min(max(1, CACHE_CELLS // rows.shape[1]), len(rows))
    end = len(rows) // step * step
    blocks = rows[:end].reshape(-1, step, rows.shape[1])
    if transposed:
        products = (vectors @ blocks.mT).swapaxes(0, 1).reshape(len(vectors), end)
        return np.hstack([products, vectors @ rows[end:].T])
    parts = vectors[:, :end].reshape(len(vectors), -1, step).swapaxes(0, 1)
    return np.asarray((parts @ blocks).sum(axis=0) + vectors[:, end:] @ rows[end:])


def _small_blocks_pay() -> bool:
    """A small block runs on one thread, so blocks do not pay if BLAS has more."""
    libraries = _blas_libraries()
    return bool(libraries) and all(
        getattr(each, "architecture", "") in _AVX_512 and each.num_threads == 1
        for each in libraries
    )


@cache
def _blas_libraries() -> Any:
    import threadpoolctl

    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
