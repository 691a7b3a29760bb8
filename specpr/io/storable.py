"""Any DataArray or Dataset as a Dataset that netCDF keeps faithfully, and back."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import LabelError, SpecprError
from ..core.dims import AXIS_UNITS
from ..core.results import FORMAT, VERSION
from ..core.storage import PREFIX
from ..core.version import FORMAT_VERSION, __version__

SAVED = f"{PREFIX}saved"
# netCDF readers act on these, so a user's attribute of that name would change the data.
_ACTED_ON = {"scale_factor", "add_offset", "missing_value", "coordinates", "dtype", "bounds"}
_ACTED_ON |= {"valid_range", "valid_min", "valid_max"}
_FILE = ""  # the key of the file's own attributes among those of the variables


def to_storable(data: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """`data` with version and long names, and a record of all that `from_stored` must undo."""
    record: dict[str, Any] = {"added": {}, "attrs": {}}
    if isinstance(data, xr.DataArray):
        name = data.name if isinstance(data.name, str) and data.name.isidentifier() else "values"
        while name in data.coords or name in data.dims:
            name += "_"
        record["array"] = {"variable": name, "name": data.name}
        data = data.to_dataset(name=name)
    elif not isinstance(data, xr.Dataset):
        raise SpecprError(f"Only a DataArray or a Dataset can be saved, not {type(data).__name__}.")
    variables = {}
    for key, variable in data.variables.items():
        if not isinstance(key, str) or "/" in key or key != key.strip():
            raise LabelError(f"netCDF cannot hold the name {key!r}. Rename it.")
        defaults = {"long_name": key.replace("_", " ")}
        defaults |= {"units": AXIS_UNITS[key]} if _is_axis(key, variable) else {}
        attrs = _attributes(key, variable.attrs, defaults, record)
        variables[key] = xr.Variable(variable.dims, _values(key, variable), attrs)
    record["coords"], record["variables"] = list(data.coords), list(variables)
    attrs = _attributes(_FILE, data.attrs, {FORMAT: FORMAT_VERSION, VERSION: __version__}, record)
    attrs[SAVED] = json.dumps(record, default=_plain)
    listed = [name for name in record["coords"] if " " not in name]  # the list is space-separated
    return xr.Dataset(variables, attrs=attrs).set_coords(listed)


def _is_axis(name: str, variable: xr.Variable) -> bool:
    return name in AXIS_UNITS and variable.dims == (name,) and variable.dtype.kind in "fiu"


def _values(name: str, variable: xr.Variable) -> Any:
    if variable.chunks is not None and variable.dtype.kind in "fiu":
        return variable.data
    values = np.asarray(variable.values)
    if values.dtype != object:
        return values
    if values.size and isinstance(values.flat[0], tuple):
        raise LabelError(f"netCDF cannot hold the MultiIndex {name!r}. Unstack it or reset it.")
    if pd.api.types.infer_dtype(values.ravel()) in ("integer", "floating", "mixed-integer-float"):
        return np.array(np.where(pd.isna(values), np.nan, values).tolist())
    return np.where(pd.isna(values), "", values).astype(str)


def _attributes(
    owner: str, attrs: Mapping[Any, Any], defaults: dict[str, Any], record: dict[str, Any]
) -> dict[str, Any]:
    kept = {key: value for key, value in attrs.items() if _fits(key, value)}
    if others := {str(key): value for key, value in attrs.items() if key not in kept}:
        record["attrs"][owner] = others
    if added := [key for key in defaults if key not in attrs]:
        record["added"][owner] = added
    return {key: defaults[key] for key in added} | kept


def _fits(key: object, value: object) -> bool:
    if not isinstance(key, str) or not key[:1].isalpha() or "/" in key or key in _ACTED_ON:
        return False
    if isinstance(value, str):
        return not (key == "units" and " since " in value)
    return isinstance(value, int | float | np.number | np.ndarray) and (
        np.ndim(value) < 2 and np.asarray(value).dtype.kind in "fiu"
    )


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def is_as_saved(stored: xr.Dataset) -> bool:
    """Whether `to_storable` made this, and it has gained no variable since."""
    if SAVED not in stored.attrs:
        return False
    had = json.loads(stored.attrs[SAVED]).get("variables", stored.variables)
    return set(stored.variables) <= set(had)


def from_stored(stored: xr.Dataset) -> xr.DataArray | xr.Dataset:
    """What was saved. A plain netCDF file with one variable gives that variable."""
    stored = stored.drop_encoding()
    if SAVED not in stored.attrs:
        is_array = len(stored.data_vars) == 1 and FORMAT not in stored.attrs
        return next(iter(stored.data_vars.values())) if is_array else stored
    record = json.loads(stored.attrs.pop(SAVED))
    # The file may have been through plain xarray since, and have lost or gained variables.
    stored = stored.set_coords([name for name in record["coords"] if name in stored.variables])
    owners = {_FILE: stored.attrs} | {name: v.attrs for name, v in stored.variables.items()}
    for owner, attrs in owners.items():
        for key in record["added"].get(owner, ()):
            attrs.pop(key, None)
        attrs.update(record["attrs"].get(owner, {}))
    if "array" not in record or list(stored.data_vars) != [record["array"]["variable"]]:
        return stored
    array: xr.DataArray = stored[record["array"]["variable"]]
    array.name = record["array"]["name"]
    return array
