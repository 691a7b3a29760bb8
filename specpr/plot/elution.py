"""One run as its resolved parts: what the plots and the report both draw."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from ..chromatography.flags import BY_HAND
from ..numerics.arrays import Array
from .access import labels, values
from .colors import hue
from .text import plain


def compound_dim(result: xr.Dataset) -> str:
    """Curve resolvers have components; `resolve` and `analyze` have compounds."""
    return "component" if "component" in result.coords else "compound"


def compound_names(result: xr.Dataset) -> list[str]:
    """The compounds' names; for a component without one, its number."""
    dim = compound_dim(result)
    names = [plain(name) for name in labels(result, dim)]
    if dim == "compound":
        return names
    given = np.broadcast_to(labels(result, "compound"), len(names))
    return [plain(name) or f"component {n}" for name, n in zip(given, names, strict=True)]


def known(result: xr.Dataset) -> Array:
    """Which compounds have a standard or a target."""
    if "known" not in result.coords:
        return np.zeros(len(compound_names(result)), bool)
    return values(result["known"], "compound").astype(bool)


def compound_colors(result: xr.Dataset) -> list[str]:
    """A colour for each compound, the same in every run. Beside known ones, unknowns are grey."""
    named = known(result)
    return [hue(n if is_named or not named.any() else -1) for n, is_named in enumerate(named)]


def mean_response(result: xr.Dataset) -> Array:
    """The mean of each compound's spectrum, which turns its profile into part of the trace."""
    spectra, dim = result["spectra"], compound_dim(result)
    return values(spectra.mean([d for d in spectra.dims if d != dim]), dim)


@dataclass(frozen=True)
class Elution:
    """A run over ascending `time`: `raw` = `baseline` + the `parts` + `residual`.

    The parts are on `(compound, time)`; in a selection of compounds some are missing. `lines` has
    the two times and signals of each peak that was integrated by hand.
    """

    time: Array
    raw: Array
    baseline: Array
    residual: Array
    parts: Array
    lines: dict[int, tuple[Array, Array]]

    @classmethod
    def of(cls, result: xr.Dataset, row: int, response: Array) -> "Elution":
        """Run `row` of a result of `resolve` or `analyze`, whose `mean_response` is given."""

        def of_run(name: str, *dims: str) -> Array:
            variable = result.variables[name].isel(sample=row, missing_dims="ignore")
            return values(variable, *dims)

        order = np.argsort(result.variables["time"].values)
        time, trace = (of_run(name, "time")[order] for name in ("time", "trace"))
        parts = of_run("profiles", "compound", "time")[:, order] * response[:, None]
        # Format 1 kept neither of these.
        baseline = of_run("baseline", "time")[order] if "baseline" in result else 0 * trace
        residual = (
            of_run("residual", "time")[order] if "residual" in result else trace - parts.sum(0)
        )
        lines = {}
        for n in np.flatnonzero([BY_HAND in flags for flags in of_run("flags", "compound")]):
            ends = np.array([of_run(name, "compound")[n] for name in ("start", "end")])
            lines[int(n)] = ends, np.interp(ends, time, trace + baseline)
        return cls(time, trace + baseline, baseline, residual, parts, lines)

    def foot(self, compound: int) -> Array:
        """What a compound's part stands on: the baseline, or the line that was drawn by hand."""
        if compound not in self.lines:
            return self.baseline
        return np.asarray(np.interp(self.time, *self.lines[compound]))

    def stretches(self) -> list[slice]:
        """The scans in which any compound elutes."""
        inside = np.zeros(len(self.time) + 2, bool)
        for compound in np.flatnonzero(self.heights).tolist():
            inside[1:-1][self.extent(compound)] = True
        return [slice(*ends) for ends in np.flatnonzero(np.diff(inside)).reshape(-1, 2)]

    @cached_property
    def heights(self) -> Array:
        """The height of each part."""
        heights: Array = np.abs(self.parts).max(axis=1, initial=0)
        return heights

    def extent(self, compound: int) -> slice:
        """The scans in which a compound elutes."""
        part = np.abs(self.parts[compound])
        inside = np.flatnonzero(part >= 0.002 * part.max())
        return slice(max(inside[0] - 1, 0), inside[-1] + 2)

    def span(self, compounds: Iterable[int]) -> tuple[float, float]:
        """The times that hold these compounds, with a margin; the whole run if it has none."""
        first, last = float(self.time[0]), float(self.time[-1])
        times = [self.time[self.extent(n)] for n in compounds if self.heights[n] > 0]
        if not times:
            return first, last
        start, end = min(t[0] for t in times), max(t[-1] for t in times)
        margin = 0.08 * (end - start) + 0.01 * (last - first)
        return max(start - margin, first), min(end + margin, last)
