"""A folder of runs and a sample sheet as one array."""

import json
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import Coord, FileError, as_array, kind_of, listing, require_memory
from ..core.parallel import parallel_map
from ..numerics.arrays import Array
from . import batch
from .batch import Member
from .dates import instant
from .formats import known_formats
from .grid import Span, Timing, common_labels, common_time, on_labels, on_times
from .lazy import Chunks, require_dask, rows_per_chunk
from .lengths import settle_lengths
from .netcdf import is_saved, load
from .provenance import FileRecord, origin, recorded
from .sheet import Sheet, read_sheet
from .signal import Signal, printed_run, standard_axis
from .source import PathLike
from .tables.options import SHORTEST_WAVELENGTH, Decimal, TableOptions

Range = slice | Sequence[float | None]

_LONGEST_MINUTES = 300


def read_runs(
    paths: PathLike | Iterable[PathLike],
    sheet: PathLike | pd.DataFrame | None = None,
    chunks: Chunks | None = None,
    *,
    signal: str | None = None,
    time: Range | None = None,
    wavelength: Range | None = None,
    skip_bad: bool = False,
    decimal: Decimal | None = None,
    encoding: str | None = None,
) -> xr.DataArray:
    """Read runs as `(sample, time, wavelength)`, or `(sample, time)` for single channels.

    Runs come in order of acquisition if each file states its time, else in the order of the sheet,
    else of their names. They land on one even time grid, with the areas of their peaks preserved.

    Parameters
    ----------
    paths
        A folder, a pattern such as `"runs/*.D"`, several paths, or a file of saved runs.
    sheet
        A CSV, TSV or xlsx file, or a DataFrame, with `sample` and `kind` columns. Its columns
        become coordinates.
    chunks
        Runs per chunk of a dask array, or "auto". Each file is then read again when it is needed.
    signal
        The signal to take from each file, as in `read`.
    time, wavelength
        `(low, high)` to keep. Without it, runs are refused if their wavelength ranges differ, or
        if cutting them to the time that they share would lose a peak.
    skip_bad
        Leave out the files that cannot be used, with a warning, instead of refusing them all.
    decimal
        "." or ",", for a sheet or tables whose numbers could be read both ways.
    encoding
        Of a sheet or tables whose letters come out wrong without it, such as "cp1251" or "big5".

    Returns
    -------
    xarray.DataArray
        The runs, with the sheet's columns as coordinates along `sample`.

    Examples
    --------
    >>> for name in ("a", "b"):
    ...     _ = open(f"{name}.csv", "w").write("time,220,254\\n0,1,2\\n0.1,3,4\\n0.2,1,2\\n")
    >>> _ = open("sheet.csv", "w").write("sample,kind,caffeine [mM]\\na,standard,2\\nb,sample,\\n")
    >>> runs = specpr.read_runs(".", sheet="sheet.csv")
    >>> runs.shape, runs.caffeine.values
    ((2, 3, 2), array([ 2., nan]))
    """
    options = TableOptions(decimal=decimal or "", encoding=encoding or "")
    spans = batch.as_span("time", time), batch.as_span("wavelength", wavelength)
    if chunks is not None:
        require_dask()
    files = batch.find_files(paths)
    table = None if sheet is None else read_sheet(sheet, options, [p.name for p in files])
    if list(files.values()) == [True] and is_saved(next(iter(files))):
        return _saved_runs(next(iter(files)), table, chunks, *spans)
    reader = _Reader(signal, options)
    members, axes = _survey(files, reader, table, keep_values=chunks is None)
    if not members:
        others = (reader(path, False)[0] for path in files)
        example = next((f" {member.problem}" for member in others if member.aside), "")
        raise FileError(f"There are no runs in {paths}.{example or f' {known_formats()}.'}")
    rows = {} if table is None else _sheet_rows(table, members)
    blanks = {path for path, row in rows.items() if table and table.kind(row) == "blank"}
    members = batch.refuse_unlike(members, spans[1])
    members = settle_lengths(members, axes, spans[0], blanks, reader.whole)
    good = batch.good_members(members, skip_bad)
    good.sort(key=lambda pair: rows.get(pair[0].path, 0))
    if all(found.acquired for _, found in good):
        good.sort(key=lambda pair: instant(pair[1].acquired))
    left_out = {
        m.file_name: m.problem.replace(str(m.path), m.file_name) for m in members if not m.signal
    }
    del members

    first, names = good[0][1], batch.sample_names([member for member, _ in good])
    coords = batch.provenance("sample", names, good) | first.coords
    coords |= standard_axis("time", common_time([axes[m.path] for m, _ in good], spans[0]))
    if "wavelength" in first.dims:
        labels = common_labels([found.coords["wavelength"].values for _, found in good], spans[1])
        coords |= standard_axis("wavelength", labels)
    if table is not None:
        coords |= table.labels([rows[member.path] for member, _ in good])
    about = {name: s.metadata for name, (_, s) in zip(names, good, strict=True) if s.metadata}
    attrs = {"long_name": first.quantity, "units": first.units}
    attrs["metadata"] = json.dumps(about, ensure_ascii=False) if about else None
    inputs = parallel_map(partial(FileRecord.of, "run"), [m.path for m, _ in good], "Checksums")
    attrs |= recorded({}, inputs + origin("sample sheet", table and table.path), left_out)
    dims, grid = ("sample", *first.dims), [coords[dim].values for dim in first.dims]
    if chunks is None:
        values = _stack(good, grid)
    else:
        values = _lazy([(m.path.absolute(), axes[m.path]) for m, _ in good], reader, grid, chunks)
    stated = {key: value for key, value in attrs.items() if value}
    return xr.DataArray(values, coords, dims, "absorbance", stated)


@dataclass(frozen=True)
class _Reader:
    """How each file is read. Dask's workers get a copy."""

    signal: str | None
    options: TableOptions

    def __call__(self, path: Path, named: bool) -> tuple[Member, Timing | None]:
        member = batch.read_member(path, named, self.signal, self.options)
        if (found := member.signal) is None:
            return member, None
        if found.dims == ("sample", "time") and len(found.values) == 1:  # one column, with a name
            time = {"time": found.coords["time"]}
            found = replace(found, values=found.values[0], dims=("time",), coords=time)
        is_guess = found.dims == ("x",) and not member.format
        if is_guess:
            try:
                found = _in_minutes(found)
            except FileError as error:
                return member.refused(str(error)), None
        if not found.is_run:
            advice = "" if member.format else ". The first column of a run is headed 'time'"
            member = member.refused(f"it holds {' by '.join(found.dims)}, not a run{advice}")
            # Spectra with names are a library. Rows without may be a run that has lost a heading.
            is_library = (
                found.values.ndim == 1 or found.coords[found.dims[0]].values.dtype.kind == "U"
            )
            aside = is_library and "time" not in found.dims and not named
            return replace(member, certain=False, aside=True) if aside else member, None
        member = replace(member, certain=member.certain or not is_guess)
        if np.isnan(found.values).any():
            gaps = np.isnan(found.values.reshape(len(found.values), -1)).any(axis=1)
            where = listing(found.coords["time"].values[gaps].tolist(), 3)
            return member.refused(f"values are missing at {where} min"), None
        try:
            axis = Timing.of(found.coords["time"].values)
        except FileError as error:
            return member.refused(str(error)), None
        axes = {name: c for name, c in found.coords.items() if c.dims in ((), (name,))}
        values: Array = found.values.astype(_dtype(found.values.ndim), copy=False)
        return replace(member, signal=replace(found, values=values, coords=axes)), axis

    def whole(self, member: Member) -> Signal | None:
        """The member's signal, read again if its values were not kept."""
        kept = member.signal is not None and member.signal.values.size
        return member.signal if kept else self(member.path, True)[0].signal


def _in_minutes(columns: Signal) -> Signal:
    """Two columns with no headings, as a run."""
    x = columns.coords["x"].values
    if x[0] >= SHORTEST_WAVELENGTH:
        return columns
    if x[-1] > _LONGEST_MINUTES:
        raise FileError(
            f"its first column reaches {x[-1]:g}, which is too long for minutes. "
            "Give it a heading, such as 'time (s)'"
        )
    return printed_run(x, columns.values, columns.units).about("", "", columns.metadata)


def _dtype(n_axes: int) -> type:
    """float32 for spectra, which no diode array exceeds. Single channels keep float64."""
    return np.float32 if n_axes == 2 else np.float64


def _survey(
    files: dict[Path, bool], reader: _Reader, sheet: Sheet | None, keep_values: bool
) -> tuple[list[Member], dict[Path, Timing]]:
    """Read every file, and leave out those that are not meant as runs."""
    held: list[int] = []

    def visit(path: Path) -> tuple[Member, Timing | None]:
        member, axis = reader(path, files[path])
        if member.signal is not None and keep_values:
            held.append(member.signal.values.nbytes)
            expected = np.mean(held[:20]) * len(files) * min(len(held) / 20, 1)
            require_memory(expected, "Without chunks='auto', the study")
        elif member.signal is not None:
            coords = {name: c for name, c in member.signal.coords.items() if name != "time"}
            member = replace(
                member, signal=replace(member.signal, values=np.empty(0), coords=coords)
            )
        return member, axis

    own = None if sheet is None else Path(sheet.path).resolve()
    found = parallel_map(visit, [path for path in files if path.resolve() != own], "Reading runs")
    members = [member for member, _ in found]
    if sheet is None:
        # Bare columns beside runs of another kind of file are something else, such as a curve.
        sure = {m.suffix for m in members if m.signal and m.certain}
        members = [m for m in members if m.certain or not sure or m.suffix in sure]
        members = batch.without_strays(members)
    else:
        listed = {m.suffix for m in members if sheet.row_of(*batch.spellings(m)) is not None}
        claimed = {sheet.row_of(*batch.spellings(m)) for m in members if m.certain} | {None}
        members = [
            m
            for m in members
            if m.certain
            or sheet.row_of(*batch.spellings(m)) not in claimed
            or (m.signal and m.suffix in listed)
        ]
    return members, {member.path: axis for member, axis in found if axis is not None}


def _sheet_rows(sheet: Sheet, members: list[Member]) -> dict[Path, int]:
    """The row of each file. An unreadable file needs none: it is reported as unreadable."""
    rows = {m.path: sheet.row_of(*batch.spellings(m)) for m in members}
    needed = {m.path: m.file_name for m in members if m.signal or rows[m.path] is not None}
    sheet.require_match(list(needed.values()), [rows[path] for path in needed])
    return {path: row for path, row in rows.items() if row is not None}


def _on_grid(signal: Signal, grid: list[Array]) -> Array:
    values = signal.values
    if len(grid) == 2:
        values = on_labels(values, signal.coords["wavelength"].values, grid[1])
    return on_times(values, signal.coords["time"].values, grid[0])


def _stack(good: list[Any], grid: list[Array]) -> Array:
    """The cube. Each run is dropped from `good` once it is placed, so memory is not doubled."""
    shape = (len(good), *map(len, grid))
    require_memory(4 * np.prod(shape, dtype=float), "Without chunks='auto', the study")
    cube: Array = np.empty(shape, _dtype(len(grid)))

    def place(row: int) -> None:
        cube[row], good[row] = _on_grid(good[row][1], grid), None

    parallel_map(place, range(len(good)), "Placing runs on one grid")
    return cube


def _lazy(
    files: list[tuple[Path, Timing]], reader: _Reader, grid: list[Array], chunks: Chunks
) -> Any:
    shape, dtype = tuple(map(len, grid)), np.dtype(_dtype(len(grid)))
    size = rows_per_chunk(chunks, "sample", dtype.itemsize * int(np.prod(shape)))
    parts = [files[start : start + size] for start in range(0, len(files), size)]
    name = f"read-runs-{uuid.uuid4().hex}"
    graph = {
        (name, number, *(0,) * len(shape)): (partial(_read_chunk, part, reader, grid),)
        for number, part in enumerate(parts)
    }
    sizes = (tuple(map(len, parts)), *((length,) for length in shape))
    return require_dask().Array(graph, name, sizes, meta=np.empty((0,) * len(sizes), dtype))


def _read_chunk(files: list[tuple[Path, Timing]], reader: _Reader, grid: list[Array]) -> Array:
    chunk: Array = np.empty((len(files), *map(len, grid)), _dtype(len(grid)))
    for row, (path, surveyed) in enumerate(files):
        member, axis = reader(path, True)
        if member.signal is None or axis != surveyed:
            raise FileError(member.problem or f"{path} has changed since read_runs was called.")
        chunk[row] = _on_grid(member.signal, grid)
    return chunk


def _saved_runs(
    path: Path, sheet: Sheet | None, chunks: Chunks | None, time: Span | None, band: Span | None
) -> xr.DataArray:
    """Runs from netCDF. A sheet takes the place of the one that they were saved with."""
    stored = load(path, chunks)
    runs = stored.get("absorbance", stored) if isinstance(stored, xr.Dataset) else stored
    if kind_of(stored) or not {"sample", "time"} <= set(runs.dims):
        raise FileError(f"{path} holds no runs. Open it with specpr.load.")
    spans = {"time": time, "wavelength": band}
    runs = as_array(runs).sel({d: slice(*s) for d, s in spans.items() if s and d in runs.dims})
    runs.encoding["source"] = str(path)
    if sheet is None:
        return runs
    runs.attrs = runs.attrs | recorded(runs.attrs, origin("sample sheet", sheet.path))
    names = [str(name) for name in runs["sample"].values]
    files = runs["source_file"].values if "source_file" in runs.coords else names
    rows = [
        sheet.row_of(name, *batch.spellings(Member(Path(file), Path(file).name, True)))
        for name, file in zip(names, files, strict=True)
    ]
    sheet.require_match(names, rows)
    outdated = [name for name, coord in runs.coords.items() if "compound" in coord.attrs]
    labels: dict[str, Coord] = sheet.labels([row for row in rows if row is not None])
    return runs.drop_vars(outdated).assign_coords(labels)
