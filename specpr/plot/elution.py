"""One run as its resolved parts: what the plots and the report both draw."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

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
    """The `trace` of a run over ascending `time`, and the `parts` of it on `(compound, time)`."""

    time: Array
    trace: Array
    parts: Array

    @classmethod
    def of(cls, result: xr.Dataset, row: int, response: Array) -> "Elution":
        """Run `row` of a result of `resolve` or `analyze`, whose `mean_response` is given."""
        time = result.variables["time"].values
        order, pick = np.argsort(time), {"sample": row} if "sample" in result.dims else {}
        parts = values(result["profiles"].isel(pick), "compound", "time") * response[:, None]
        trace = values(result["trace"].isel(pick), "time")
        return cls(time[order], trace[order], parts[:, order])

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
