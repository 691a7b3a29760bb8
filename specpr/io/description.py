"""Say in a few lines what a file holds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from ..core import listing, steps
from ..core.results import FORMAT, KIND, VERSION
from .netcdf import is_saved, opened
from .reading import read
from .source import PathLike

_FACTS = ("format", "sample_name", "acquired", "signals")


def describe(path: PathLike, *, variables: bool = True) -> str:
    """What an instrument's file, a table, a folder or a saved result holds, as text.

    Parameters
    ----------
    path
        The file or folder.
    variables
        False describes a saved result only by its kind and its steps.

    Returns
    -------
    str
        The description, ready to print.

    Examples
    --------
    >>> specpr.datasets.pah().pr.save("pah.nc")
    >>> print(specpr.describe("pah.nc"))
    pah.nc
      format:     netCDF, format ... of specpr ...
      absorbance: time × wavelength, in mAU
      time:       7 values from 6.4 to 7 min
      wavelength: 5 values from 245 to 325 nm
    """
    if is_saved(Path(path)):
        with opened(path) as stored:
            facts = list(_identity(stored))
            facts += _contents(stored) if variables or KIND not in stored.attrs else ()
    else:
        data = read(path)
        facts = [(key.replace("_", " "), data.attrs[key]) for key in _FACTS if key in data.attrs]
        facts += _contents(data.to_dataset(name=f"{data.name} "))
    width = max(len(name.strip()) for name, _ in facts) + 1
    lines = [f"  {name.strip() + ':':<{width}} {text}" for name, text in facts]
    return "\n".join("".join(c if c.isprintable() else " " for c in s) for s in (str(path), *lines))


def _identity(stored: xr.Dataset) -> Iterator[tuple[str, str]]:
    attrs = stored.attrs
    made = f", format {attrs[FORMAT]} of specpr {attrs.get(VERSION)}" if FORMAT in attrs else ""
    yield "format", f"netCDF{made}"
    if KIND in attrs:
        yield "result", attrs[KIND]
    holders: list[xr.Dataset | xr.DataArray] = [stored, *stored.data_vars.values()]
    if done := next(filter(None, map(steps, holders)), None):
        yield "steps", ", ".join(done)


def _contents(data: xr.Dataset) -> Iterator[tuple[str, str]]:
    for name, variable in data.data_vars.items():
        unit = variable.attrs.get("units")
        shape = " × ".join(map(str, variable.dims)) or "one value"
        yield str(name), shape + (f", in {unit}" if unit not in (None, "1") else "")
    for name in (*data.dims, *(name for name in data.coords if name not in data.dims)):
        yield str(name), _labels(data[name], is_axis=name in data.dims)


def _labels(coord: xr.DataArray, is_axis: bool) -> str:
    values, unit = coord.values.ravel(), coord.attrs.get("units", "")
    if values.dtype.kind == "f":
        values = values[np.isfinite(values)]
    if values.dtype.kind in "fiu" and values.size:
        span = f"{values.size} values from {values.min():.6g} to " * (values.size > 1)
        return f"{span}{values.max():.6g} {unit}".strip()
    distinct = list(dict.fromkeys(filter(None, values.astype(str).tolist())))
    return f"{values.size}: " * is_axis + (listing(distinct, 4) or "empty")
