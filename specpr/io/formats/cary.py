"""Agilent Cary CSV: a pair of columns for each sample, then a log."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from ...core import FileError, axis, listing
from ...core.labels import grid_step
from ...numerics.arrays import Array
from ..dates import iso_time
from ..grid import common_labels, on_labels
from ..signal import Signal, Signals, spectrum
from ..source import InputFile
from ..tables.cells import Cells
from ..tables.numbers import is_number
from .text import Fields, distinct, require_line_end

NAME = "Cary CSV"

_ALL = "all"


def recognises(source: InputFile) -> bool:
    """Whether a row of names, each over two columns, lies above the titles of an x and a y."""
    x_title = r"\"?Wave(?:length|number) ?\([^)\n]*\)\"? *"
    y_title = r" *\"?(?:Abs|%[TR]|Intensity|F\(R\)|Log|Absolute)"
    names = r"\A\s*[^\n]+?([,;\t]) *(?:\"\")?(?:\1[^\n]*)?\n+"
    return source.opens_with(rf"{names}{x_title}\1{y_title}")


def signals(source: InputFile) -> Signals:
    """Each sample by name. If they were measured alike, `all` comes first and holds every one."""
    cells = Cells.of(source.text, decimal=source.decimal)
    names, titles = cells.row(0)[::2], cells.row(1)
    stop = next((n for n in range(2, len(cells)) if not _is_data(cells.row(n))), len(cells))
    if stop >= len(cells) - 1:
        require_line_end(source, cells)
    rows = cells[2:stop].numbers(len(titles))
    log = "\n".join(" ".join(row) for row in cells[stop:].rows())
    spectra = {}
    for pair, (key, name) in enumerate(zip(distinct(names), names, strict=True)):
        x, y = rows[:, 2 * pair], rows[:, 2 * pair + 1]
        signal = spectrum(x[~np.isnan(x)], y[~np.isnan(x)], *titles[2 * pair : 2 * pair + 2])
        entry = re.search(
            rf"^{re.escape(name)}\n(Collection Time.*?)(?:^End Method|\Z)", log, re.M | re.S
        )
        lines = entry[1].splitlines() if entry else []
        fields = Fields.of((re.sub(r" *: | {2,}", "\t", line, count=1) for line in lines), "\t")
        spectra[key] = signal.about(name, iso_time(fields.find("Collection Time")), fields)
    if 2 * len(spectra) != len(titles):
        raise FileError(f"it names {len(spectra)} samples above {len(titles)} columns")
    found: Signals = {key: partial(spectra.__getitem__, key) for key in spectra}
    if len(spectra) == 1:
        return found
    first_key, first = next(iter(spectra.items()))
    if all(_alike(first, other) for other in spectra.values()):
        return {distinct([*found, _ALL])[-1]: partial(_stacked, spectra)} | found
    caveat = (
        "its spectra differ in range or unit, so only the first is read. "
        f"Choose among {listing(found, 30)} with signal=."
    )
    return found | {first_key: partial(replace, first, caveat=caveat)}


def _is_data(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) > 1 and is_number(filled[0])


def _labels(signal: Signal) -> Array:
    return signal.coords[signal.dims[0]].values


def _alike(one: Signal, other: Signal) -> bool:
    ends = _labels(one)[[0, -1]] - _labels(other)[[0, -1]]
    same = (one.dims, one.quantity, one.units) == (other.dims, other.quantity, other.units)
    return same and abs(ends).max() <= grid_step(_labels(one))


def _stacked(spectra: dict[str, Signal]) -> Signal:
    first = next(iter(spectra.values()))
    (dim,), labels = first.dims, common_labels([*map(_labels, spectra.values())], None)
    values = np.array([on_labels(each.values, _labels(each), labels) for each in spectra.values()])
    coords = axis("sample", list(spectra)) | {dim: first.coords[dim]._replace(values=labels)}
    stacked = replace(first, values=values, dims=("sample", dim), coords=coords)
    return stacked.about("", "", {name: each.metadata for name, each in spectra.items()})
