"""Classes and quantities as the columns that PLS fits, and back."""

import numpy as np

from ..core import DataError, listing
from ..numerics.arrays import Array
from .target import Target


def response_matrix(target: Target) -> tuple[Array, Array]:
    """The responses as columns, and what each was divided by. Several quantities count alike."""
    if target.groups is not None:
        return np.eye(len(target.groups))[target.y], np.ones(len(target.groups))
    columns = target.y.reshape(len(target.y), -1)
    if (constant := ~np.ptp(columns, axis=0).astype(bool)).any():
        names = np.array(list(target.responses) or [target.name])[constant]
        raise DataError(
            f"{listing(names.tolist())} is the same for every sample, so there is nothing to fit."
        )
    spreads = columns.std(axis=0, ddof=1) if target.responses else np.ones(1)
    return columns / spreads, spreads


def as_answers(target: Target, values: Array, axis: int) -> Array:
    """`values` without the `axis` of the responses, if there is one plain response."""
    return values.take(0, axis) if target.groups is None and not target.responses else values
