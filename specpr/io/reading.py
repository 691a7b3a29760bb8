"""Read one file, run folder or folder of spectra."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import xarray as xr

from ..core import FileError, SpecprError, kind_of, require_option
from ..core.dims import AXIS_UNITS
from ..core.parallel import track
from . import batch
from .formats import identify, open_source
from .netcdf import is_saved, load
from .runs import Range, read_runs
from .source import InputFile, PathLike, reading, stem
from .spectra import stack_spectra
from .tables.options import Decimal, TableOptions


def read(
    path: PathLike,
    signal: str | None = None,
    *,
    library: bool = False,
    wavelength: Range | None = None,
    skip_bad: bool = False,
    separator: str | None = None,
    decimal: Decimal | None = None,
    encoding: str | None = None,
    samples: Literal["rows", "columns"] | None = None,
    axis: Literal["wavelength", "wavenumber", "time", "feature"] | None = None,
    labels: str | Sequence[str] = (),
    missing: str | Sequence[str] = (),
) -> xr.DataArray:
    """Read an instrument's file, a table or a folder of spectra. The content decides the format.

    Time comes out in minutes, a detector's absorbance in mAU, and every axis rising. The attributes
    hold `units`, `sample_name`, `acquired` and the vendor's `metadata` where the file states them.

    Parameters
    ----------
    path
        A file, a run's folder, or a folder of spectra or runs.
    signal
        A channel, block or worksheet among `specpr.signals(path)`: any part of its name that fits
        no other, or a channel's wavelength. The default is the diode array.
    library
        Put the spectra along `compound`, not `sample`.
    wavelength
        `(low, high)` to keep. A folder of spectra whose ranges differ is refused without it.
    skip_bad
        Leave out a folder's unusable files, with a warning, instead of refusing them all.
    separator, decimal
        A table's separator, and "." or ",". Both are found from the content unless it is ambiguous.
    encoding
        Of a text whose letters come out wrong without it, such as "cp1251" or "big5".
    samples
        "rows" or "columns": where the samples of a table are.
    axis
        "wavelength", "wavenumber", "time" or "feature": what a table's numeric headings are.
    labels
        Numeric columns that are to be coordinates, as text columns are.
    missing
        Cells that are to be NaN, such as "n.d.". Other text among numbers is refused.

    Returns
    -------
    xarray.DataArray
        A run, a spectrum, or a table with its observations along `sample`.

    Examples
    --------
    >>> _ = open("wine.csv", "w").write("Sample;Region;pH\\n007;north;3,4\\nNA;south;3,1\\n")
    >>> wine = specpr.read("wine.csv")
    >>> wine.sample.values.tolist(), wine.Region.values.tolist(), wine.sel(feature="pH").values
    (['007', 'NA'], ['north', 'south'], array([3.4, 3.1]))
    """
    require_option("samples", samples, (None, "rows", "columns"))
    require_option("axis", axis, (None, *AXIS_UNITS, "feature"))
    if separator is not None and len(separator) != 1:
        raise SpecprError(f"separator must be one character, not {separator!r}.")
    options = TableOptions(
        separator, decimal or "", samples, axis, _many(labels), _many(missing), encoding or ""
    )
    span = batch.as_span("wavelength", wavelength)
    with reading(path):
        source = options.source(path)
        is_batch = source.is_folder and source.path.suffix.lower() not in (".d", ".raw")
        is_batch = is_batch and identify(source) is None
    if is_batch:
        members = []
        for file in track(files := batch.find_files(path).items(), len(files), "Reading"):
            members.append(batch.read_member(*file, signal, options))
            if (found := members[-1].signal) and found.is_run:
                return read_runs(
                    path,
                    signal=signal,
                    wavelength=wavelength,
                    skip_bad=skip_bad,
                    decimal=decimal,
                    encoding=encoding,
                )
        data = stack_spectra(source.path, members, span, skip_bad).to_array()
    else:
        data = _saved_array(source.path) if is_saved(source.path) else _one(source, signal, options)
        if span is not None and data.dims[-1] != "time":
            data = data.sel({data.dims[-1]: slice(*span)})
    if not library or "compound" in data.dims:
        return data
    if "sample" in data.dims:
        return data.rename(sample="compound")
    return data.expand_dims(compound=[stem(source.file_name)])


def _many(words: str | Sequence[str]) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(map(str, words))


def _one(source: InputFile, name: str | None, options: TableOptions) -> xr.DataArray:
    with reading(source.path):
        opened = open_source(source, options)
        signal = opened.read(name)
    if name is None and signal.caveat:
        warnings.warn(f"{source.path}: {signal.caveat}", stacklevel=3)
    others = json.dumps(list(opened.signals), ensure_ascii=False) * (len(opened.signals) > 1)
    return signal.to_array(source_file=str(source.path), format=opened.format, signals=others)


def _saved_array(path: Path) -> xr.DataArray:
    stored = load(path)
    if isinstance(stored, xr.Dataset):
        name = "spectra" if kind_of(stored) else "absorbance"
        if name not in stored.data_vars:
            raise FileError(f"{path} holds several variables. Open it with specpr.load.")
        stored = stored[name]
    array: xr.DataArray = stored
    return array


def signals(path: PathLike) -> list[str]:
    """The names of a file's signals, for `read(path, signal)`. The first is the default.

    Parameters
    ----------
    path
        A file, or a run's folder.

    Returns
    -------
    list of str
        The names of its channels, blocks or worksheets.

    Examples
    --------
    >>> _ = open("run.csv", "w").write("time,220,254\\n0,1,2\\n0.1,3,4\\n")
    >>> specpr.signals("run.csv")
    ['table']
    """
    with reading(path):
        return list(open_source(InputFile(path), TableOptions()).signals)
