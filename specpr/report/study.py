"""The tables of a study: results, calibrations and an overview of the samples."""

from typing import Any

import numpy as np
import xarray as xr

from .. import plot
from ..chromatography.calibration import curves_of
from ..chromatography.variables import PER_COMPOUND
from ..core import DataError
from ..factor import pca
from ..numerics.arrays import Array
from ..plot.access import kinds, labels, samples, values
from ..plot.elution import known
from ..plot.quantities import analytes, calibrated, equation
from ..plot.text import NOTHING, heading, number, plain
from ..preprocess import pareto_scale
from .blocks import Cell, Grid, Group, Notice, Section, counted, interval, picture
from .compounds import by_size, compounds_section
from .flags import Flags
from .runs import runs_section

_COLUMNS = 5  # compounds in one table, so that it fits a printed page
_MOST_UNKNOWNS = 10
_MOST_PICTURES = 48


def summary(study: xr.Dataset) -> str:
    """What a study holds, in a sentence."""
    kind, named = kinds(study), known(study)
    named[calibrated(study)] = True
    runs = [
        counted((kind == name).sum(), name)
        for name in ("sample", "standard", "blank")
        if name in kind
    ]
    found = counted(named.sum(), "known compound"), counted((~named).sum(), "unknown")
    return f"{', '.join(runs)}; {' and '.join(found)}."


def _descriptions(study: xr.Dataset, rows: Array) -> list[str]:
    """What the sheet and the instrument say of each run, where that tells the runs apart."""
    parts = []
    for name, coord in study.coords.items():
        if coord.dims != ("sample",) or name in ("sample", "source_file", "acquired"):
            continue
        if "compound" in coord.attrs or str(name).startswith("true_"):
            continue
        texts = [number(value, 6).replace(NOTHING, "") for value in coord.values[rows]]
        if len(set(texts)) > 1:
            numeric = coord.dtype.kind in "fiub"
            what = f"{coord.attrs.get('long_name', name)} " * numeric
            parts.append([text and what + text for text in texts])
    return [" · ".join(filter(None, (part[n] for part in parts[:4]))) for n in range(len(rows))]


def _column(study: xr.Dataset, n: int, rows: Array, flags: Flags) -> tuple[Cell, list[Cell]]:
    """One compound's heading and cells: concentrations if it is calibrated, else areas."""
    name = plain(labels(study, "compound")[n])
    # The internal standard's concentration is given, not found. Its area shows a bad injection.
    is_internal = name == study.attrs.get("internal_standard") and "area" in study
    has_line = n in calibrated(study) and not is_internal
    quantity = "concentration" if has_line else "area"
    value, low, high = (
        values(study[quantity + e], *PER_COMPOUND)[:, n] for e in ("", "_low", "_high")
    )
    detected = values(study["area" if "area" in study else "response"], *PER_COMPOUND)[:, n] > 0
    stated = (
        values(study["stated"], *PER_COMPOUND)[:, n] if "stated" in study else np.zeros(len(value))
    )
    cells = []
    for row in rows:
        if np.isnan(value[row]):
            text, note = NOTHING, ""
        elif detected[row]:
            text, note = interval(value[row], low[row], high[row])
        else:
            text, note = "n.d.", f"< {number(high[row], 2)}" * bool(high[row] > 0)
        note += f"\nstated {number(stated[row])}" * bool(has_line and stated[row] > 0)
        cells.append(Cell(text, note.strip(), flags.marks(row, n)))
    if has_line:
        return Cell(name, plain(values(study["concentration_units"], "compound")[n])), cells
    return Cell(name, "internal standard\n" * is_internal + heading(study["area"])), cells


def _tables(study: xr.Dataset, rows: Array, flags: Flags, caption: str = "") -> list[Grid]:
    names, linked = labels(study, "sample"), "trace" in study
    first = [
        Cell(plain(names[row]) or "the run", note, link=f"run-{row + 1}" * linked)
        for row, note in zip(rows, _descriptions(study, rows), strict=True)
    ]
    columns = [_column(study, n, rows, flags) for n in flags.columns]
    parts = (columns[start : start + _COLUMNS] for start in range(0, len(columns), _COLUMNS))
    return [
        Grid(
            ["run", *(top for top, _ in part)],
            list(zip(first, *(cells for _, cells in part), strict=True)),
            caption=caption,
        )
        for part in parts
    ]


def _reported(study: xr.Dataset) -> list[int]:
    """The known compounds; if there are none, the largest unknowns."""
    columns = sorted({*calibrated(study), *np.flatnonzero(known(study)).tolist()})
    if "area" not in study:
        return calibrated(study)
    return columns or sorted(by_size(study)[:_MOST_UNKNOWNS])


def _results(study: xr.Dataset, flags: Flags) -> Section:
    rows, lines, count = samples(study), calibrated(study), len(labels(study, "compound"))
    if not flags.columns:
        return Section("Results", ["No peak was found in any run."])
    blocks: list[Any] = []
    if flagged := np.count_nonzero(flags.text[rows][:, flags.columns]):
        total = counted(len(rows) * len(flags.columns), "result")
        blocks.append(Notice(f"Flagged: {flagged:,} of {total}. The letters are explained below."))
    blocks += _tables(study, rows, flags)
    notes = ["Under each concentration is its 95 % interval."] * bool(lines)
    if len(lines) < len(flags.columns):
        notes.append(
            "A compound without standards has an area, at its strongest wavelength, and no "
            "concentration. Under it is the range of areas that fit the data."
        )
    notes.append("n.d. is not detected, with the most that could have been missed.")
    if count > len(flags.columns) and "area" in study:
        notes.append("The other peaks are under Compounds and Runs.")
    return Section("Results", [*blocks, " ".join(notes)])


def _calibration(study: xr.Dataset, flags: Flags) -> Section:
    lines, names = analytes(study), labels(study, "compound")
    if not lines:
        return Section("Calibration")
    used = values(study["in_calibration"], *PER_COMPOUND).sum(axis=0)
    each = ("r_squared", "line_lowest", "line_highest", "lod", "loq")
    fit, lowest, highest, lod, loq = (values(study[v], "compound") for v in each)
    rows: list[list[Cell | str]] = [
        [
            Cell(plain(names[n]), plain(values(study["concentration_units"], "compound")[n])),
            equation(curves_of(study)[str(names[n])]),
            str(used[n] or NOTHING),
            f"{number(lowest[n])} to {number(highest[n])}",
            f"{fit[n]:.5f}" if np.isfinite(fit[n]) else NOTHING,
            number(lod[n], 2),
            number(loq[n], 2),
        ]
        for n in lines
    ]
    blocks: list[Any] = [Grid(["compound", "line", "standards", "range", "R²", "LOD", "LOQ"], rows)]
    if internal := study.attrs.get("internal_standard"):
        blocks.append(f"y is the area times the amount of {plain(internal)} over its area.")
    if not used.any():
        blocks.append("These lines rest on standards that are not among these runs.")
    drawn = [names[n] for n in lines if used[n]]
    pictures = [
        picture(plot.calibration, study, f"Calibration of {plain(name)}", compounds=[name])
        for name in drawn[:_MOST_PICTURES]
    ]
    blocks.append(Group("pair", pictures))
    if len(drawn) > _MOST_PICTURES:
        blocks.append(f"The first {_MOST_PICTURES} lines are drawn.")
    others = np.setdiff1d(np.arange(len(flags.text)), samples(study))
    if others.size:
        blocks += _tables(
            study, others, flags, "Standards and blanks, read as if they were samples"
        )
    return Section("Calibration", blocks)


def _overview(study: xr.Dataset) -> Section:
    rows = samples(study)
    if len(rows) < 3 or len(labels(study, "compound")) < 2:
        return Section("Overview")
    areas = study["area"].isel(sample=rows)
    areas = areas.isel(compound=(areas.std("sample") > 0).values)
    if areas.sizes["compound"] < 2:
        return Section("Overview")
    try:
        model = pca(pareto_scale(areas), 2)
    except DataError as error:
        return Section("Overview", [f"The samples allow no PCA. {error}"])
    words = (
        "PCA of the samples' peak areas, Pareto-scaled. Samples that lie close together are alike, "
        "and each arrow points to those that have more of its compound."
    )
    return Section("Overview", [picture(plot.biplot, model, words)])


def study_sections(study: xr.Dataset) -> list[Section]:
    """The sections for a result of `analyze`, `resolve` or `calibrate`."""
    flags = Flags.of(study, _reported(study))
    sections = [_results(study, flags), flags.section(), _calibration(study, flags)]
    if "trace" in study:
        sections += [compounds_section(study), runs_section(study, flags), _overview(study)]
    return sections
