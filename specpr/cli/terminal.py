"""Results as tables in a terminal."""

import shlex
from collections import defaultdict
from pathlib import Path

import numpy as np
import xarray as xr
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..chromatography.calibration import OWN
from ..chromatography.flags import BY_HAND
from ..chromatography.suitability import CRITERIA
from ..chromatography.variables import usual_retention
from ..core import kind_of, listing
from ..io.provenance import left_out_of
from ..plot.access import samples
from ..plot.quantities import amount_of, curve_choice, has_content, is_purity_test

_MOST_ROWS = 200
_SPREAD_OUT = (
    "scores",
    "evidence",
    "concentration",
    "amounts",
    "predicted",
    "predicted_low",
    "predicted_high",
)
_MOST_UNKNOWNS = 15
_COMPOUNDS_PER_TABLE = 4


def _plain(text: object) -> Text:
    """Users' text with no markup and no control characters."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in str(text)))


def _console() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=200)


def say(text: str) -> None:
    """Print a line as it is."""
    _console().print(_plain(text), soft_wrap=True)


def quoted(path: Path) -> str:
    """`path` as a shell takes it."""
    return shlex.quote(path.as_posix())


def _print(title: str, columns: dict[str, list[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for number, heading in enumerate(columns):
        table.add_column(_plain(heading), justify="right" if number else "left", overflow="fold")
    rows = list(zip(*columns.values(), strict=True))
    for row in rows[:_MOST_ROWS]:
        table.add_row(*map(_plain, row))
    say(title)
    _console().print(table)
    say(
        f"... and {len(rows) - _MOST_ROWS} more rows; --table writes them all.\n"
        if len(rows) > _MOST_ROWS
        else ""
    )


def _number(value: float, digits: int = 4) -> str:
    if np.isnan(value):
        return ""
    return f"{value:#.{digits}g}".rstrip(".") if abs(value) < 10**digits - 0.5 else f"{value:.0f}"


def _with_range(value: float, low: float, high: float) -> str:
    """The value to the second digit of its wider margin."""
    margin = max(high - value, value - low)
    if not (np.isfinite(margin) and margin > 0):
        return _number(value)
    decimals = max(0, 1 - int(np.floor(np.log10(margin))))
    return f"{value:.{decimals}f} ± {margin:.{decimals}f}"


def show(result: xr.Dataset, truth: xr.DataArray | None = None) -> None:
    """Print a study, with its `truth` if it is simulated, or any other result per observation."""
    if kind_of(result) != "study":
        _show_observations(result)
        return
    known = result.isel(compound=result["known"].values)
    for start in range(0, known.sizes["compound"], _COMPOUNDS_PER_TABLE):
        part = known.isel(compound=slice(start, start + _COMPOUNDS_PER_TABLE))
        _show_amounts(part.isel(sample=samples(result)), truth)
    if is_purity_test(result):
        _show_purity(result.isel(sample=samples(result)))
    _show_calibration(known.isel(compound=known["slope"].notnull().values))
    _show_suitability(known)
    _show_unknowns(result.isel(compound=~result["known"].values))
    _show_flags(result)
    if not result.sizes["compound"]:
        say("There are no peaks in these runs.")


def _show_amounts(study: xr.Dataset, truth: xr.DataArray | None) -> None:
    columns = {"sample": [str(name) for name in study["sample"].values]}
    for n, name in enumerate(study["compound"].values):
        amount, one = amount_of(study, n), study.isel(compound=n)
        rows = zip(amount.value, amount.low, amount.high, one["area"].values, strict=True)
        cells = [
            "?" if np.isnan(row[0]) else _with_range(*row) if area > 0 else "n.d."
            for *row, area in rows
        ]
        marks = ["*" if flags else " " for flags in one["flags"].values]
        columns[f"{name}\n{amount.caption}"] = [c + m for c, m in zip(cells, marks, strict=True)]
        if truth is not None:
            true = truth.sel(compound=name, sample=study["sample"]).values
            columns[f"true\n{name}"] = [_number(value, 3) for value in true]
    what = "Contents of the samples" if has_content(study) else "Results"
    _print(f"{what} with 95 % intervals (n.d.: not detected; *: flagged below)", columns)


def _show_purity(study: xr.Dataset) -> None:
    """The main compound, the largest impurities and the total of all."""
    percent = study["area_percent"].transpose("compound", "sample")
    largest = np.nan_to_num(percent.values).max(axis=1)
    columns = {"sample": [str(name) for name in study["sample"].values]}
    for n in np.argsort(-largest)[: min(_COMPOUNDS_PER_TABLE, np.count_nonzero(largest))]:
        columns[f"{percent['compound'].values[n]}\n"] = [*map(_fixed, percent.values[n])]
    columns["total\nimpurities"] = [*map(_fixed, study["total_impurities"].values)]
    nm = study.attrs["area_percent_wavelength"]
    _print("Area % of the largest peaks" + f", at {nm:g} nm" * bool(np.isfinite(nm)), columns)


def _fixed(value: float, decimals: int = 2) -> str:
    return f"{value:.{decimals}f}" if np.isfinite(value) else ""


def _show_calibration(study: xr.Dataset) -> None:
    if count := study.sizes["compound"]:
        columns = {
            "compound": [str(name) for name in study["compound"].values],
            "retention": [f"{time:.3f}" for time in usual_retention(study)],
            "curve": [curve_choice(study, n) for n in range(count)],
            "slope": [_number(slope) for slope in study["slope"].values],
            "R²": [
                "" if np.isnan(value) else f"{value:.4f}" for value in study["r_squared"].values
            ],
        }
        columns |= {
            key.upper(): [_number(limit, 2) for limit in study[key].values]
            for key in ("lod", "loq")
        }
        if (study["calibrated_on"] != OWN).any():
            columns["from"] = study["calibrated_on"].values.tolist()
        _print("Calibration", columns)


def _show_suitability(study: xr.Dataset) -> None:
    """The figures that the method has limits for."""
    if "suitability" not in study or not (judged := study["suitability"] != "").any():
        return
    study = study.isel(
        compound=judged.any("criterion").values, criterion=judged.any("compound").values
    )
    columns = {"compound": [str(name) for name in study["compound"].values]}
    for key in study["criterion"].values:
        one, criterion = study.sel(criterion=key), CRITERIA[key]
        pairs = zip(one["suitability_value"].values, one["suitability"].values, strict=True)
        heading = f"{criterion.title}\n{criterion.allowing(one['suitability_limit'].item())}"
        columns[heading] = [
            f"{_fixed(value, criterion.decimals)} {verdict}" for value, verdict in pairs
        ]
    _print("System suitability", columns)


def _show_unknowns(study: xr.Dataset) -> None:
    if not (count := study.sizes["compound"]):
        return
    largest = study["area"].max("sample").values
    study = study.isel(compound=np.sort(np.argsort(-largest)[:_MOST_UNKNOWNS]))
    columns = {
        "compound": [str(name) for name in study["compound"].values],
        "in runs": [str(n) for n in (study["area"] > 0).sum("sample").values],
        f"largest area, {study['area'].units}": [
            _number(a, 3) for a in study["area"].max("sample").values
        ],
    }
    if (study["library_match"] != "").any():
        columns["library match"] = [str(name) for name in study["library_match"].values]
    _print(
        "Unknowns" + f" (the {_MOST_UNKNOWNS} largest of {count})" * (count > _MOST_UNKNOWNS),
        columns,
    )


def _show_flags(study: xr.Dataset) -> None:
    """The flags of the known compounds and of whole runs, and all that was done by hand."""
    remarks = defaultdict(list)
    known = study["compound"].values[study["known"].values]
    for run, reason in left_out_of(study.attrs).items():
        remarks[f"left out: {reason}"].append(run)
    for (sample, compound), flags in study["flags"].to_series().items():
        for flag in filter(None, flags.split("; ")):
            if compound in known or flag.startswith(BY_HAND):
                remarks[f"{compound}: {flag}"].append(sample)
    for sample, flags in study["run_flags"].to_series().items():
        for flag in filter(None, flags.split("; ")):
            remarks[flag].append(sample)
    if remarks:
        lines = [f"  {remark} ({listing(runs, 2)})" for remark, runs in remarks.items()]
        say("\n".join(["Flags", *lines, ""]))


def _show_observations(result: xr.Dataset) -> None:
    dim = next(
        (name for name in ("sample", "time") if name in result.dims), next(iter(result.dims))
    )
    columns = {str(dim): [str(label) for label in result[dim].values]}
    for name, variable in result.data_vars.items():
        if variable.dims == (dim,):
            parts = {str(name): variable.values}
        elif name in _SPREAD_OUT and variable.ndim == 2 and dim in variable.dims:
            other = variable.transpose(dim, ...)
            labels = other[other.dims[1]].values[:_COMPOUNDS_PER_TABLE]
            parts = {
                f"{name}\n{label}": values
                for label, values in zip(labels, other.values.T, strict=False)
            }
        else:
            continue
        for heading, values in parts.items():
            columns[heading] = [_number(v) if values.dtype.kind == "f" else str(v) for v in values]
    _print(kind_of(result).replace("_", " ").capitalize(), columns)
