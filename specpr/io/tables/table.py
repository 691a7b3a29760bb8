"""The tables of a text or a workbook as signals."""

from functools import partial

from ...core import FileError
from ..signal import Signal, Signals
from ..source import InputFile
from .by_axis import read_by_axis
from .by_sample import read_by_sample
from .cells import Cells
from .layout import axis_first, axis_rows, is_numeric, merge_unit_row, samples_in_columns, trim
from .long import read_long
from .numbers import is_number
from .options import TableOptions
from .workbook import is_workbook, worksheets


def sheets_of(source: InputFile, options: TableOptions) -> dict[str, Cells]:
    """The worksheets of a workbook, or the one table of a text."""
    if is_workbook(source):
        return worksheets(source, options.decimal)
    if not source.encoding:
        raise FileError("it is neither text nor an xlsx workbook")
    return {"table": Cells.of_lines(source.lines(), options.separator, options.decimal)}


def signals(source: InputFile, options: TableOptions) -> Signals:
    """One signal for each worksheet. Those that hold few numbers, like a cover page, come last."""
    sheets = sheets_of(source, options)
    order = sorted(sheets, key=lambda name: len(sheets) > 1 and _is_prose(sheets[name]))
    return {name: partial(_read, sheets[name], options) for name in order}


def _is_prose(cells: Cells) -> bool:
    return sum(is_number(cell) for row in cells.spread(20, 20) for cell in row) < 4


def _read(cells: Cells, options: TableOptions) -> Signal:
    cells, notes = trim(cells)
    if len(cells) < 2:
        raise FileError("it holds no table: there is only one row")
    start = None
    tidy = None if options.samples or options.labels else read_long(merge_unit_row(cells), options)
    if tidy is None and options.samples != "rows":
        cells = axis_first(cells)
        start = axis_rows(cells)
    if start is None and (options.samples == "columns" or options.axis == "time"):
        start = 1 if is_numeric(cells[1:200].column(0)) else None
    if tidy is not None:
        signal = tidy
    elif start is not None:
        signal = read_by_axis(cells, start, options)
    elif options.samples == "columns" or (not options.samples and samples_in_columns(cells)):
        signal = read_by_sample(cells.transposed(), options)
    else:
        signal = read_by_sample(cells, options)
    return signal.about("", "", {"notes": "\n".join(notes)})
