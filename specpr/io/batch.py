"""Many files at once: finding them, naming them, and reporting the bad ones together."""

import glob
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core import Coord, Coords, FileError, SpecprError, axis
from ..core.labels import grid_step
from ..numerics.arrays import Array
from .formats import identify, open_source, opus
from .grid import Span, span_misfits
from .sheet import is_sheet
from .signal import Signal
from .source import InputFile, PathLike, expanded, natural, reading, stem
from .tables.options import TableOptions

_INSTRUMENT_SUFFIXES = {".d", ".uv", ".ch", ".dx", ".raw", ".arw", ".cdf", ".jdx", ".jcm"}
_INSTRUMENT_SUFFIXES |= {".lcd", ".spc", ".spa"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xy", ".dat", ".asc", ".prn"}
_PAPERWORK = re.compile(r"read_?me|notes?\b|licen[cs]e|\blog\b|说明|备注", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    """One file of a batch: its `signal`, or else the `problem` that kept it from being read.

    `certain` says that it is meant as data: the user named it, or an instrument wrote it.
    `aside` says that it is sound, but another kind of data than the batch is made of.
    """

    path: Path
    file_name: str
    certain: bool
    signal: Signal | None = None
    problem: str = ""
    aside: bool = False
    format: str = ""  # of an instrument's file

    @property
    def suffix(self) -> str:
        """The extension in lower case. OPUS numbers its files, so all numbers count as one."""
        return re.sub(r"^\.\d+$", ".0", self.path.suffix.lower())

    @property
    def stem(self) -> str:
        """The file's name without its extension."""
        is_numbered = self.format == opus.NAME and self.suffix == ".0"
        return self.path.stem if is_numbered else stem(self.file_name)

    def refused(self, cause: str) -> "Member":
        """The member as a bad file."""
        return replace(self, signal=None, problem=f"Cannot use {self.path}: {cause}.")


def find_files(paths: PathLike | Iterable[PathLike]) -> dict[Path, bool]:
    """The files that `paths` means, and whether each was named rather than found in a folder."""
    found: dict[Path, bool] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = expanded(given)
        if not path.exists() and (matches := glob.glob(str(path))):  # noqa: PTH207
            found |= dict.fromkeys(map(Path, matches), False)
        elif path.is_dir() and path.suffix.lower() not in _INSTRUMENT_SUFFIXES:
            with reading(path):
                source = InputFile(path)
                inside = dict.fromkeys(source.members.values(), False)
                found |= {path: True} if identify(source) else inside
        else:
            found[path] = True
    return dict(sorted(found.items(), key=lambda item: natural(str(item[0]))))


def read_member(path: Path, named: bool, signal: str | None, options: TableOptions) -> Member:
    """Read one file, keeping a refusal for later."""
    member = Member(path, path.name, named or path.suffix.lower() in _INSTRUMENT_SUFFIXES)
    try:
        with reading(path):
            source = options.source(path)
            member = replace(member, file_name=source.file_name)
            if module := identify(source):  # first, since a damaged file may not open
                member = replace(member, certain=True, format=module.NAME)
            opened = open_source(source, options)
            if not member.certain and len(opened.signals) == 1:
                signal = None  # a table has no channels to choose among
            return replace(member, signal=opened.read(signal))
    except FileError as error:
        return replace(member, problem=str(error))


def without_strays(members: Sequence[Member]) -> list[Member]:
    """Leave out the sheets, results and notes that lie among the data.

    An unreadable file is data that has been damaged if it has the extension of the good ones.
    """
    suffixes = {member.suffix for member in members if member.signal}

    def belongs(member: Member) -> bool:
        if member.signal or member.certain:
            return True
        if (
            member.aside
            or member.path.is_dir()
            or _PAPERWORK.search(member.path.stem.replace("_", " "))
        ):
            return False
        suffix = member.suffix
        alike = suffix in suffixes if suffixes else suffix in _TABLE_SUFFIXES
        return alike and not _lists_samples(member.path)

    return list(filter(belongs, members))


def _lists_samples(path: Path) -> bool:
    try:
        with reading(path):
            return is_sheet(InputFile(path))
    except FileError:
        return False


def good_members(members: Sequence[Member], skip_bad: bool) -> list[tuple[Member, Signal]]:
    """The members that were read. The others are refused together, or left out if asked."""
    good = [(member, member.signal) for member in members if member.signal]
    problems = [member.problem for member in members if not member.signal]
    if len(members) == 1 and problems:
        raise FileError(problems[0])
    report = f"{len(problems)} of {len(members)} files"
    lines = "".join(f"\n  {problem}" for problem in problems)
    if problems and not (skip_bad and good):
        way_out = " Mend or remove them, or leave them out with skip_bad=True." * bool(good)
        raise FileError(f"{report} cannot be used.{way_out}{lines}")
    if problems:
        warnings.warn(f"{report} were left out.{lines}", stacklevel=4)
    return good


def refuse_unlike(members: Sequence[Member], wavelength: Span | None) -> list[Member]:
    """Mark the members whose axes, units or spectral range are not those of most others."""
    sorts = {n: _sort(member.signal) for n, member in enumerate(members) if member.signal}
    members = list(members)
    if not sorts:
        return members
    usual = Counter(sorts.values()).most_common(1)[0][0]
    for n, sort in sorts.items():
        if sort != usual:
            members[n] = members[n].refused(f"it holds {sort}, but the others hold {usual}")
    axes = {n: spectral_labels(member.signal) for n, member in enumerate(members) if member.signal}
    spans = {n: (labels[0], labels[-1]) for n, labels in axes.items() if labels is not None}
    if spans:
        slack = grid_step(np.asarray(axes[next(iter(spans))])) * 1.01
        (low, high), misfits = span_misfits([*spans.values()], [*spans.values()], slack, wavelength)
        for (n, (start, end)), misfit in zip(spans.items(), misfits, strict=True):
            if misfit:
                members[n] = members[n].refused(
                    f"its spectra run from {start:g} to {end:g}, not from {low:g} to {high:g}. "
                    "Choose a range that all have with wavelength=(low, high)"
                )
    return members


def spectral_labels(signal: Signal) -> Array | None:
    """The labels of the last axis, unless that is time."""
    return None if signal.dims[-1] == "time" else signal.coords[signal.dims[-1]].values


def _sort(signal: Signal) -> str:
    dims = " by ".join(dim for dim in signal.dims if dim not in ("sample", "compound"))
    channel = signal.coords.get("wavelength")
    at = f" at {channel.values:g} nm" if channel is not None and not channel.dims else ""
    return f"{signal.quantity} in {signal.units or 'no stated unit'} along {dims}{at}"


def spellings(member: Member) -> list[str]:
    """The names that a file may go by, from the most exact to the plainest."""
    folder = next(
        (p.parent for p in member.path.absolute().parents if p.name == member.file_name),
        member.path.absolute().parent,
    )
    name = member.file_name
    whole = [str(member.path), str(member.path.absolute())]
    return [*whole, f"{folder.name}/{name}", f"{folder.name}/{member.stem}", name, member.stem]


def sample_names(members: Sequence[Member]) -> list[str]:
    """Each file's name without its extension, or with as much more as tells it from the others."""
    options = [spellings(member)[::-1] for member in members]
    counts = Counter(name for names in options for name in set(names))
    return [next((name for name in names if counts[name] == 1), names[-1]) for names in options]


def provenance(dim: str, names: Sequence[str], good: Sequence[tuple[Member, Signal]]) -> Coords:
    """The labels along `dim`, with where and when each came from."""
    columns = {
        "source_file": ("input file", [str(member.path) for member, _ in good]),
        "acquired": ("acquisition time", [signal.acquired for _, signal in good]),
        "sample_name": ("name in the instrument's file", [s.sample_name for _, s in good]),
    }
    return axis(dim, list(names)) | {
        name: Coord((dim,), np.array(values), {"long_name": long_name})
        for name, (long_name, values) in columns.items()
        if any(values)
    }


def as_span(name: str, given: slice | Sequence[float | None] | None) -> Span | None:
    """The argument `name` as two numbers. An open end is infinite."""
    if given is None:
        return None
    try:
        low, high = (given.start, given.stop) if isinstance(given, slice) else given
        span = (-np.inf if low is None else float(low), np.inf if high is None else float(high))
    except (TypeError, ValueError):
        span = (0.0, -1.0)
    if not span[0] <= span[1]:
        raise SpecprError(f"{name} must be (low, high), not {given!r}.")
    return span
