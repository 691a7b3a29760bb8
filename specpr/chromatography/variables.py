"""What the results of this package share in their layout."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..core import Coords, Variables, kind_of, make_result, unclashed
from ..core.storage import PREFIX
from ..core.table import coords_of
from ..numerics.arrays import Array

PER_COMPOUND = ("sample", "compound")
PER_PEAK = ("sample", "peak")
WHOLE = f"{PREFIX}whole"  # the numbers of runs and compounds, by which a selection is known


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
    coords: Coords | None = None,
) -> xr.Dataset:
    """`result` with further `variables` and `attrs`, which replace those of the same name.

    The variables named in `first` come before the others. `coords` are those of new dimensions.
    """
    held = {str(name): result.variables[name] for name in result.data_vars}
    merged = {name: (v.dims, v.data, v.attrs) for name, v in held.items()} | variables
    ordered = {name: merged[name] for name in (*first, *merged)}
    about = {**result.attrs, **(attrs or {})}
    labels = unclashed(coords_of(result), set(coords or ())) | (coords or {})
    return make_result(kind or kind_of(result), ordered, labels, about)


def usual_retention(result: xr.Dataset) -> Array:
    """Each compound's median retention time in the runs that have it; NaN if none has."""
    times = cells(result, "retention_time")
    found = (cells(result, "area") > 0) & np.isfinite(times)
    each = (column[rows] for column, rows in zip(times.T, found.T, strict=True))
    return np.array([np.median(own) if own.size else np.nan for own in each])


def mean_signals(result: xr.Dataset) -> xr.Variable:
    """The sum of the compounds' signals on `(sample, time)`, as a mean over wavelengths."""
    spectra = result.variables["spectra"].transpose("compound", ...).values
    means = spectra.mean(axis=tuple(range(1, spectra.ndim)))
    profiles = result.variables["profiles"].transpose(*PER_COMPOUND, "time").values
    return xr.Variable(("sample", "time"), means.astype(profiles.dtype) @ profiles)
