"""Tables with one row of headings, and a sample in each later row."""

import re
from collections.abc import Sequence

import numpy as np

from ...core import Coord, Coords, FileError, axis, listing
from ...core.dims import AXIS_UNITS
from ...numerics.arrays import Array
from ..headings import Heading, plain, words
from ..signal import Signal, ascending
from .cells import Cells
from .columns import observations, repeated, require_unique
from .layout import is_numeric, label_value, merge_unit_row, percent_in_headings, runs_one_way
from .numbers import is_number
from .options import TableOptions

_ADVICE = (
    ". Correct it, read such cells as missing with missing=[...], "
    "or keep the column as a label with labels=[...]"
)
_LABEL_ROLES = ("sample", "compound", "class", "kind", "number")
# Fewer rows than this may count up by chance.
_FEWEST_COUNTED = 6
_SUMS, _MEANS = {"total", "sum", "合计"}, {"mean", "average", "avg", "平均", "平均值"}
_SPREADS = {"sd", "stdev", "stddev", "rsd", "cv", "sem", "min", "max", "median", "标准差"}

Columns = dict[int, tuple[Heading, list[str]]]


def read_by_sample(cells: Cells, options: TableOptions) -> Signal:
    """The table. Numeric headings become an axis, and any other column beside them a label."""
    cells = merge_unit_row(cells)
    first, body = cells.row(0), cells[1:]
    seen = list(body.spread(100 if len(first) < 200 else 3))
    if all(len(row) == len(first) + 1 and not is_number(row[0]) for row in seen):
        first = ["", *first]  # R leaves out the heading over its row names
    across = np.array([label_value(cell) for cell in first])
    on_axis = np.isfinite(across)
    is_spectral = on_axis.sum() > 1 and 2 * on_axis.sum() >= len(first)
    if is_spectral:
        _require_headings(first[0], across[on_axis], options)
    candidates = {
        n: Heading.of(cell) for n, cell in enumerate(first) if not (is_spectral and on_axis[n])
    }
    labels = _label_columns(candidates, body, seen, is_spectral, options)
    chosen = set(map(plain, options.labels))
    percentages = [
        n
        for n, (heading, column) in labels.items()
        if not (is_spectral or heading.role or {plain(heading.text), plain(heading.name)} & chosen)
        and 0 < n < len(cells.row(0)) == len(first)
        and _are_percentages(column, options.missing)
    ]
    if percentages:
        return read_by_sample(percent_in_headings(cells, percentages), options)
    measured = [n for n in range(len(first)) if n not in labels]
    if not measured:
        raise FileError("it holds no column of numbers")
    values = body.numbers(len(first), measured, options.missing, _ADVICE)
    kept = _rows_of_data(body, values)
    if is_spectral:
        require_unique(across[measured].tolist(), "heading")
        unit = re.search(r"nm|cm-1|1/cm|min", first[measured[-1]].lower())
        clocked = re.search(r"\d:\d\d", seen[0][0])  # then "time" heads the column, not the row
        names_axis = Heading.of(first[0]).role in AXIS_UNITS and not clocked
        stated = unit[0] if unit else first[0] * names_axis
        coords, units = options.numeric_axis(across[measured], stated), None
    else:
        coords, units = _features({n: candidates[n] for n in measured})
    dim = next(iter(coords))
    rows, columns = _ranked({n: (h, c[:kept]) for n, (h, c) in labels.items() if any(c)})
    coords |= observations(rows, columns, kept, body, dim)
    signal = Signal(values[:kept], (rows, dim), coords, "signal" if is_spectral else "value", units)
    return ascending(signal) if is_spectral else signal


def _require_headings(corner: str, labels: Array, options: TableOptions) -> None:
    """Refuse a first row of numbers that may as well be a sample, which would be lost."""
    steps = np.diff(labels)
    regular = len(labels) > 9 or (len(steps) > 1 and np.allclose(steps, steps[0]))
    known = not is_number(corner) and options.axis_title(labels, "")
    if not (options.axis or not corner or Heading.of(corner).role) and not (
        runs_one_way(labels) and (regular or known)
    ):
        raise FileError("its first row seems to hold data. Add headings, or name them with axis=")


def _label_columns(
    headings: dict[int, Heading],
    body: Cells,
    seen: list[list[str]],
    all_are_labels: bool,
    options: TableOptions,
) -> Columns:
    """The columns that hold no measurements. `seen` is a sample of the rows."""
    chosen, missing = {plain(label) for label in options.labels}, frozenset(options.missing)
    spellings = {n: {plain(heading.text), plain(heading.name)} for n, heading in headings.items()}
    if unknown := chosen.difference(*spellings.values()):
        have = [heading.text for heading in headings.values()]
        raise FileError(f"it has no column {listing(unknown)}; it has {listing(have)}")
    labels = {}
    for index, heading in headings.items():
        some = [row[index] for row in seen if index < len(row)]
        is_label = (
            (all_are_labels and bool(heading.text))
            or bool(chosen & spellings[index])
            or heading.role in _LABEL_ROLES
            or (not index and (heading.role == "feature" or not heading.text))
            or any(re.fullmatch(r"0\d+", cell) for cell in some)
            or _counts_rows(index, heading, body, len(headings))
        )
        if is_label or not (is_numeric(some, missing) or is_numeric(body.column(index), missing)):
            labels[index] = heading, body.column(index)
        elif not heading.text:
            raise FileError(f"column {index + 1} holds numbers but has no heading. Add one")
    return labels


def _counts_rows(index: int, heading: Heading, body: Cells, width: int) -> bool:
    """Whether a column that comes first, or is called a number, goes up by one in each row."""
    is_number_of = words(heading.name)[-1:] in (["no"], ["nr"], ["id"], ["number"], ["index"])
    if (
        heading.unit
        or len(body) < _FEWEST_COUNTED
        or not (is_number_of or (not index and width > 2))
    ):
        return False
    values = np.array([label_value(cell) for cell in body[:200].column(index)])
    return bool(values[0] % 1 == 0 and (np.diff(values) == 1).all())


def _are_percentages(cells: list[str], missing: Sequence[str]) -> bool:
    """Whether every number in a column is followed by `%`."""
    bare = [cell.removesuffix("%").strip() for cell in cells]
    marked = any(cell.endswith("%") for cell in cells) and not any(map(is_number, cells))
    return marked and is_numeric(bare, frozenset(missing))


def _rows_of_data(body: Cells, values: Array) -> int:
    """How many rows lie above any closing statistics, of which one is a true total or mean."""
    count = len(values)
    while count > 2 and set(map(plain, body.row(count - 1, 3))) & (_SUMS | _MEANS | _SPREADS):
        count -= 1
    for index in range(count, len(values)):
        found = set(map(plain, body.row(index, 3)))
        counts = 1 if found & _SUMS else np.maximum(np.isfinite(values[:count]).sum(axis=0), 1)
        agree = np.isclose(values[index], np.nansum(values[:count], axis=0) / counts, 0.01, 0.01)
        if found & (_SUMS | _MEANS) and (agree | np.isnan(values[index])).all():
            return count
    return len(values)


def _ranked(columns: Columns) -> tuple[str, list[tuple[Heading, list[str]]]]:
    """The dimension of the rows, and the label columns with the best names for them first."""
    named = [n for n, (heading, _) in columns.items() if heading.role in ("sample", "compound")]
    named.sort(key=lambda n: columns[n][0].sureness)
    if not named and 0 in columns:
        heading, cells = columns[0]
        is_code = heading.text and is_numeric(cells) and not any(c[:1] == "0" for c in cells)
        if heading.role != "class" and not is_code and not repeated(cells):
            named, columns = [0], columns | {0: (heading._replace(name="sample"), cells)}
    ranked = [columns[n] for n in (*named, *(n for n in columns if n not in named))]
    is_library = named and ranked[0][0].role == "compound" and not repeated(ranked[0][1])
    return "compound" if is_library else "sample", ranked


def _features(by_column: dict[int, Heading]) -> tuple[Coords, str | None]:
    """The axis of named variables, and their unit if they share one."""
    headings = by_column.values()
    names = [heading.name for heading in headings]
    names = [heading.text for heading in headings] if repeated(names) else names
    require_unique(names, "heading")
    coords, units = axis("feature", names), [heading.unit for heading in headings]
    if len(set(units)) == 1:
        return coords, units[0] or None
    return coords | {"feature_units": Coord(("feature",), np.array(units), {})}, None
