"""Arrays and results as tidy tables in CSV or xlsx."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import FileError, SpecprError, kind_of, method, require_memory
from ..core.results import require_consistent
from .atomic import atomic_write
from .export_workbook import is_edited, write_workbook
from .headings import Heading
from .provenance import left_out_of
from .source import InputFile, PathLike, reading
from .tables.numbers import is_number
from .tables.options import TableOptions
from .tables.table import sheets_of

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".xlsx": ""}
_BYTES_PER_CELL = 60  # pandas makes an object of each cell that it writes
_RESULTS = ("sample", "compound")
_ADDED = "variable"


@method
def export(data: xr.DataArray | xr.Dataset, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a tidy table, with one row for each combination of labels: `.csv`, `.tsv` or `.xlsx`.

    A study gives one row per sample and compound, and one for each run that was left out. Where the
    variables of another result lie on different dimensions, a workbook has a worksheet for each set
    of them, and a CSV file has the columns `variable` and `value`. Text that a spreadsheet would
    run as a formula stays text.

    Parameters
    ----------
    data
        An array or a result.
    path
        The file. An earlier export of the same table is replaced.
    overwrite
        Replace any other file too, such as a sheet, or an export that has been added to.

    Examples
    --------
    >>> specpr.datasets.serum().pr.export("serum.csv")
    >>> open("serum.csv").read().splitlines()[:2]
    ['sample,feature,concentration [mg/100 mL]', '1,calcium,8.0']
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _SEPARATORS:
        raise FileError(f"Cannot write {path}: a table's name must end in .csv, .tsv or .xlsx.")
    require_consistent(data)
    result = _as_dataset(data)
    groups = _groups(result)
    if suffix == ".xlsx":
        frames = {
            " by ".join(dims) or "summary": _wide(result, dims, n) for dims, n in groups.items()
        }
    else:
        frames = {"": _one_table(result, groups)}
    title, first = next(iter(frames.items()))
    if kind_of(result) == "study" and "flags" in first and (left_out := left_out_of(result.attrs)):
        rows = pd.DataFrame({"sample": list(left_out), "flags": list(left_out.values())})
        frames[title] = first = pd.concat([first.astype(object), rows], ignore_index=True)
    check = None if overwrite else lambda old: _is_export(old, first, list(map(str, result.dims)))
    with atomic_write(path, check) as temporary:
        if suffix == ".xlsx":
            write_workbook(frames, temporary, path)
        else:
            _write_text(first, temporary, _SEPARATORS[suffix])


def _as_dataset(data: xr.DataArray | xr.Dataset) -> xr.Dataset:
    if isinstance(data, xr.DataArray):
        name = "value" if data.name is None else str(data.name)
        return data.to_dataset(name=f"{name}_value" if name in data.coords else name)
    if not isinstance(data, xr.Dataset) or not data.data_vars:
        raise SpecprError("Only a DataArray, or a Dataset with variables, can be exported.")
    return data


def _groups(result: xr.Dataset) -> dict[tuple[str, ...], list[Hashable]]:
    """The variables by their dimensions. A study's results come first, and it has no profiles."""
    is_study = kind_of(result) == "study" and set(_RESULTS) <= set(result.dims)
    groups: dict[tuple[str, ...], list[Hashable]] = {_RESULTS: []} if is_study else {}
    for name, variable in result.data_vars.items():
        dims = tuple(map(str, variable.dims))
        if not (is_study and "time" in dims):
            known = next((other for other in groups if set(other) == set(dims)), dims)
            groups.setdefault(known, []).append(name)
    return groups


def _one_table(result: xr.Dataset, groups: dict[tuple[str, ...], list[Hashable]]) -> pd.DataFrame:
    if kind_of(result) == "study" and _RESULTS in groups:
        shared = [name for dims in (("sample",), ("compound",)) for name in groups.get(dims, ())]
        return _wide(result, _RESULTS, groups[_RESULTS] + shared)
    widest = max(groups, key=len)
    if all(set(dims) <= set(widest) for dims in groups):
        return _wide(result, widest, list(result.data_vars))
    parts = []
    for dims, names in groups.items():
        for name in names:
            part = _wide(result, dims, [name]).astype(object)
            part.insert(0, _ADDED, str(name), allow_duplicates=True)
            part["value"] = part.pop(_heading(name, result[name].variable))
            parts.append(part.assign(units=result[name].attrs.get("units", "")))
    table = pd.concat(parts, ignore_index=True)
    return table[[*table.columns.drop(["value", "units"]), "value", "units"]]


def _heading(name: Hashable, variable: xr.Variable) -> str:
    unit = variable.attrs.get("units")
    return f"{name} [{unit}]" if unit and unit != "1" else str(name)


def _wide(result: xr.Dataset, dims: tuple[str, ...], names: list[Hashable]) -> pd.DataFrame:
    """The labels along `dims`, then the variables, then the other coordinates."""
    labels = [n for n, c in result.coords.items() if n not in dims and set(c.dims) <= set(dims)]
    sizes = {dim: result.sizes[dim] for dim in dims}
    columns = {name: result[name].variable for name in (*dims, *names, *labels)}
    cells = np.prod(list(sizes.values()), dtype=float) * len(columns)
    require_memory(_BYTES_PER_CELL * cells, "A table of this")
    return pd.DataFrame(
        {_heading(name, variable): _spread(variable, sizes) for name, variable in columns.items()}
    )


def _spread(variable: xr.Variable, sizes: dict[str, int]) -> Any:
    """The values of `variable` in every row of a table over the dimensions `sizes`."""
    values = variable.transpose(*(dim for dim in sizes if dim in variable.dims)).values
    shape = [size if dim in variable.dims else 1 for dim, size in sizes.items()]
    return np.broadcast_to(values.reshape(shape), tuple(sizes.values())).ravel()


def _is_export(path: Path, new: pd.DataFrame, dims: list[str]) -> bool:
    """Whether a file has the headings of `new`, or all but some, as an earlier export has."""
    try:
        with reading(path):
            if is_edited(path):
                return False
            old = next(iter(sheets_of(InputFile(path), TableOptions()).values())).row(0)
    except FileError:
        return False
    had, has = ([Heading.of(cell.lstrip("'")).name for cell in row] for row in (old, new.columns))
    leading = 1 + sum(name in dims for name in has)
    return had == has or (had[:leading] == has[:leading] and set(had) <= set(has))


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a CSV cell as a formula."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky and not is_number(cell) else cell


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    frame = frame.rename(columns=_inert)
    is_ascii = "".join(frame.columns).isascii()
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime", "timedelta"]):
        texts = [cell for cell in frame[name].unique() if isinstance(cell, str)]
        is_ascii = is_ascii and "".join(texts).isascii()
        if any(_inert(cell) != cell for cell in texts):
            frame[name] = frame[name].astype(object).map(_inert)
    # Excel takes a file without a byte-order mark for the local code page.
    frame.to_csv(path, sep=separator, index=False, encoding="utf-8" if is_ascii else "utf-8-sig")
