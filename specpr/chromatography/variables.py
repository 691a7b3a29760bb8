"""What the results of this package share in their layout."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..core import Variables, kind_of, make_result
from ..core.table import coords_of
from ..numerics.arrays import Array

PER_COMPOUND = ("sample", "compound")
PER_PEAK = ("sample", "peak")


def joined_flags(flags: list[list[list[str]]]) -> Array:
    """The remarks on each sample and compound, as one text for each."""
    return np.array([["; ".join(remarks) for remarks in run] for run in flags], str)


def split_flags(flags: Array) -> list[list[list[str]]]:
    """The texts on `(sample, compound)` as lists of remarks."""
    return [[text.split("; ") if text else [] for text in run] for run in flags.tolist()]


def cells(result: xr.Dataset, name: str) -> Array:
    """The variable `name` on `(sample, compound)`."""
    return np.asarray(result.variables[name].transpose(*PER_COMPOUND).values)


def extended(
    result: xr.Dataset,
    variables: Variables,
    attrs: Mapping[str, Any] | None = None,
    kind: str | None = None,
    first: Sequence[str] = (),
) -> xr.Dataset:
    """`result` with further `variables` and `attrs`, which replace those of the same name.

    The variables named in `first` come before the others.
    """
    held = {str(name): result.variables[name] for name in result.data_vars}
    merged = {name: (v.dims, v.data, v.attrs) for name, v in held.items()} | variables
    ordered = {name: merged[name] for name in (*first, *merged)}
    about = {**result.attrs, **(attrs or {})}
    return make_result(kind or kind_of(result), ordered, coords_of(result), about)
