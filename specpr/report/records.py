"""What a result was made from: its method, its input files and its settings."""

import json
import os
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import xarray as xr

from ..chromatography.method import method_of
from ..chromatography.method_file import method_text
from ..core.results import VERSION
from ..core.storage import foreign
from ..core.version import __version__
from ..io.provenance import INPUTS, LEFT_OUT, inputs_of, origin
from ..plot.access import labels
from ..plot.text import NOTHING, number, plain
from .blocks import Cell, CellGrid, Section, Verbatim

_SHOWN_ELSEWHERE = (INPUTS, LEFT_OUT, "metadata", "content_formula")
_BOOKKEEPING = ("as_given", "signed")  # what the stages of a study tell one another


def _parts(path: object) -> tuple[str, ...]:
    return PurePosixPath(str(path).replace("\\", "/")).parts


def _vendor_fields(result: xr.Dataset, names: list[str]) -> list[dict[str, str]]:
    """What the instrument's file says of each run."""
    try:
        stored = json.loads(result.attrs.get("metadata", "{}"))
    except (TypeError, ValueError):
        stored = {}
    stored = stored if isinstance(stored, dict) else {}
    by_run = all(isinstance(fields, dict) for fields in stored.values())
    each = [stored.get(name, {}) if by_run else stored for name in names]
    return [{plain(key): plain(value) for key, value in fields.items()} for fields in each]


def _run_files(result: xr.Dataset, checksums: dict[str, str]) -> list[CellGrid]:
    """The names of the runs' files within their folder. The path to that may be private."""
    names = [str(name) for name in labels(result, "sample")]
    fields = _vendor_fields(result, names)
    shared = {k: v for k, v in fields[0].items() if all(each.get(k) == v for each in fields)}
    common = [CellGrid([], list(shared.items()), 2, "What all runs' files say")] * bool(shared)
    if "source_file" not in result.coords and not any(fields):
        return []
    files = np.broadcast_to(labels(result, "source_file"), len(names)).tolist()
    paths = [_parts(file) for file in files]
    start = max(len(os.path.commonprefix([parts[:-1] for parts in paths])) - 1, 0)  # noqa: RUF071
    times = np.broadcast_to(labels(result, "acquired"), len(names))
    rows: list[list[Cell | str]] = []
    for name, file, parts, time, own in zip(names, files, paths, times, fields, strict=True):
        notes = [" · ".join(f"{key}: {value}" for key, value in own.items() if key not in shared)]
        notes += [f"SHA-256 {checksums[file]}"] if checksums.get(file) else []
        rows.append(
            [
                Cell(plain(name), plain(time).replace("T", " ")),
                Cell(plain("/".join(parts[start:])), "\n".join(filter(None, notes))),
            ]
        )
    return [CellGrid(["run and time of injection", "file"], rows, 2, "Runs"), *common]


def inputs_section(result: xr.Dataset) -> Section:
    """Every file that gave the result, with its checksum."""
    files = inputs_of(result.attrs) + origin("result reported here", result)
    rows: list[list[Cell | str]] = [
        [role, Cell(plain(_parts(path)[-1]), f"SHA-256 {checksum or NOTHING}")]
        for role, path, checksum in files
        if role != "run"
    ]
    checksums = {path: checksum for role, path, checksum in files if role == "run"}
    return Section("Inputs", [CellGrid([], rows, 2)] * bool(rows) + _run_files(result, checksums))


def method_section(study: xr.Dataset) -> Section:
    """The method as it was applied."""
    text = method_text(method_of(study), comments=False) if "method" in study.attrs else ""
    return Section("Method", [Verbatim(text.strip())] * bool(text))


def settings_section(result: xr.Dataset, is_study: bool) -> Section:
    """The settings kept in the result, its axes and the version."""
    skipped = _SHOWN_ELSEWHERE + ("method", *_BOOKKEEPING) * is_study
    rows: list[Any] = [
        [str(name).replace("_", " "), number(value)]
        for name, value in foreign(result.attrs).items()
        if np.ndim(value) == 0 and value == value and value != "" and name not in skipped
    ]
    for dim in ("time", "wavelength", "wavenumber"):
        if dim in result.dims and (axis := labels(result, dim)).dtype.kind in "fiu":
            span = (
                f"{number(axis.min())} to {number(axis.max())} {result[dim].attrs.get('units', '')}"
            )
            rows.append([dim, f"{span.strip()}, {len(axis):,} points"])
    rows.append(["computed by", f"specpr {result.attrs.get(VERSION, '')}"])
    now = datetime.now().astimezone()
    rows.append(["report written", f"{now:%Y-%m-%d %H:%M %z} by specpr {__version__}"])
    return Section("Settings", [CellGrid([], rows, 2)])


def signatures_section() -> Section:
    """Lines to sign on paper."""
    rows = [[role, "", "", ""] for role in ("Analysed by", "Checked by")]
    return Section("Signatures", [CellGrid(["", "name", "date", "signature"], rows, 4)])
