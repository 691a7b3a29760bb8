"""Read what is to be drawn, also from a result that was narrowed by `sel`."""

from typing import Any

import numpy as np
import xarray as xr

from ..core import Data, DataError, LabelError, Table, listing
from ..core.dims import CONTINUOUS
from ..core.labels import locate
from ..core.table import coords_of
from ..numerics.arrays import Array
from ..preprocess.blank import kinds_of


def labels(data: Data, dim: str) -> Array:
    """The labels along `dim`: one if it has been selected away."""
    return np.atleast_1d(data[dim].values) if dim in (*data.dims, *data.coords) else np.array([""])


def values(x: xr.DataArray | xr.Variable, *dims: str) -> Array:
    """The values on exactly `dims`, of which those that `x` lacks have length 1."""
    if others := [dim for dim in x.dims if dim not in dims]:
        raise LabelError(f"This plot cannot show {listing(others)}. Choose one label with .sel().")
    ordered = xr.as_variable(x).transpose(*(dim for dim in dims if dim in x.dims))
    return np.asarray(ordered.values).reshape([x.sizes.get(dim, 1) for dim in dims])


def other_dim(x: xr.DataArray, *known: str) -> str:
    """The first dimension of `x` that is not among `known`: usually its observations."""
    return next((str(dim) for dim in x.dims if dim not in known), "sample")


def is_continuous(data: Data, dim: str) -> bool:
    """Whether `dim` is an axis to draw curves along, not a list of names."""
    numeric = data[dim].dtype.kind in "fiu" and data[dim].size > 1
    return numeric and (dim in CONTINUOUS or data[dim].dtype.kind == "f" or data[dim].size > 60)


def position(data: Data, dim: str, label: Any) -> int:
    """Where `label` is along `dim`."""
    found = int(locate(labels(data, dim), np.array([label]))[0])
    if found < 0:
        raise LabelError(
            f"There is no {dim} {label!r}. Choose among {listing(labels(data, dim).tolist())}."
        )
    return found


def positions(data: Data, dim: str, wanted: Any, default: Any) -> list[int]:
    """Where the one or more labels `wanted` are, or the `default` positions for None."""
    if wanted is None:
        return [int(n) for n in default]
    return [position(data, dim, label) for label in np.atleast_1d(wanted).tolist()]


def kinds(result: Data) -> Array:
    """For each run "blank", "standard" or "sample"."""
    given = kinds_of(Table(labels(result, "sample"), ("sample",), coords_of(result)))
    return np.where(np.isin(given, ("blank", "standard")), given, "sample")


def samples(result: Data) -> Array:
    """The positions of the runs that are neither blanks nor standards; of all if there are none."""
    proper = kinds(result) == "sample"
    return np.flatnonzero(proper | ~proper.any())


def one_run(result: xr.Dataset, sample: Any) -> xr.Dataset:
    """The part of `result` for `sample`; by default for the first that is no blank or standard."""
    number = samples(result)[0] if sample is None else position(result, "sample", sample)
    return result.isel(sample=number) if "sample" in result.dims else result


def run_name(run: Data) -> str:
    """The label of a single run, if it has one."""
    return str(labels(run, "sample")[0]) if "sample" not in run.dims else ""


def require_some(count: int, what: str) -> None:
    """Refuse to draw nothing."""
    if not count:
        raise DataError(f"There is nothing to draw: {what}.")
