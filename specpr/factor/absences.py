"""Known absences: which component cannot be in which rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy
import xarray as xr

from ..core import LabelError, SpecprError, listing, require_count
from ..core.labels import locate
from ..numerics.arrays import Array
from .mixture import Mixture

Absences = Mapping[Any, Any] | xr.DataArray


def forbidden_rows(
    mixture: Mixture, absent: Absences, known: Sequence[Any], count: int
) -> dict[Any, Array]:
    """For each target, new name or component number in `absent`, a mask of the rows."""
    if isinstance(absent, xr.DataArray):
        along = [dim for dim in ("compound", "component") if dim in absent.indexes]
        if len(along) != 1:
            raise LabelError("An array of absences needs labels along 'compound' or 'component'.")
        absent = {key: absent.sel({along[0]: key}) for key in absent[along[0]].values.tolist()}
    if not isinstance(absent, Mapping):
        raise SpecprError("absent must map a compound's name or number to where it is absent.")
    others = [key for key in absent if key not in known]
    for key in others:
        if not isinstance(key, str):
            require_count("A component's number in absent", key, 1, count)
        elif known:
            raise LabelError(
                f"absent names {key!r}, but the targets are {listing(known)}. "
                "Give an unknown component by its number."
            )
    if len(others) > count - len(known):
        raise SpecprError(
            f"absent names {listing(others)}, but only {count - len(known)} components are unknown."
        )
    masks = {key: _rows(mixture, where, f"absent[{key!r}]") for key, where in absent.items()}
    if everywhere := [key for key in others if masks[key].all()]:
        raise SpecprError(f"{listing(everywhere)} is absent everywhere. Ask for fewer components.")
    for name in (key for key in others if isinstance(key, str)):
        twins = [key for key in others if np.array_equal(masks[key], masks[name])]
        if len(twins) > 1 or (not masks[name].any() and len(others) < count):
            raise LabelError(
                f"The absences do not tell {listing(twins)} from the other components. "
                "Give targets, or use component numbers."
            )
    return masks


def _rows(mixture: Mixture, where: Any, what: str) -> Array:
    if isinstance(where, xr.DataArray) and where.dtype == bool:
        return mixture.on_rows(where, what)
    dim, wanted = mixture.table.dim, np.atleast_1d(where)
    labels = mixture.table.labels()
    not_labels = isinstance(where, slice) or getattr(where, "name", dim) != dim
    if wanted.dtype == bool or not_labels or (dim == "time" and wanted.size):
        raise SpecprError(
            f"{what} must be sample labels, or a labelled condition such as x.time > 2.4."
        )
    position = locate(labels, wanted)
    if (position < 0).any():
        raise LabelError(f"{what}: there is no {dim} {listing(wanted[position < 0].tolist())}.")
    return np.isin(labels, labels[position]).repeat(np.prod(mixture.row_shape[1:], dtype=int))


def assign(masks: Mapping[Any, Array], profiles: Array, places: Array) -> dict[Any, int]:
    """The component that each key means: the one with the least signal in its forbidden rows.

    Where that does not tell, a number means the component with that number in `places`.
    """
    signal = np.abs(profiles)
    signal /= np.maximum(signal.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    cost = np.array([signal @ mask for mask in masks.values()])
    for row, key in enumerate(masks):
        if not isinstance(key, str):
            cost[row] += 0.05 * (places != key)
    return dict(zip(masks, scipy.optimize.linear_sum_assignment(cost)[1].tolist(), strict=True))
