"""Colour by a coordinate: classes from a palette, quantities from a scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xarray as xr

from ..core import Coord, Data, Table, per_observation
from ..core.table import coords_of
from ..numerics.arrays import Array
from .access import labels
from .canvas import GREY, color_bar, legend
from .text import plain, short, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Color = str | xr.DataArray | Literal[False] | None
"""A coordinate's or variable's name, an array of labels, False for none, or None to choose."""

# Okabe and Ito's colours for colour-blind readers, with Tol's wine and indigo for black and yellow.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#332288")
BLUE, RED, GREEN, _, ORANGE = PALETTE[:5]
_MARKERS, _DASHES = "os^DvPX", ("-", "--", ":", "-.")


def hue(number: int) -> str:
    """The colour of class `number`; grey for -1."""
    return GREY if number < 0 else PALETTE[number % len(PALETTE)]


def line_style(number: int) -> dict[str, Any]:
    """The line of class `number`. Dashes differ once the colours repeat."""
    dashes = _DASHES[max(number, 0) // len(PALETTE) % len(_DASHES)]
    return {"color": hue(number), "linestyle": dashes}


def point_style(number: int) -> dict[str, Any]:
    """The symbol of class `number`, which also differs in a print without colour."""
    return {"color": hue(number), "marker": _MARKERS[max(number, 0) % len(_MARKERS)]}


def _natural(table: Table) -> Coord | None:
    """The first coordinate that sorts the observations into a few classes, else a quantity."""
    found = []
    for name, coord in table.coords.items():
        given = coord.values
        if name == table.dim or "compound" in coord.attrs or name.startswith("true_"):
            continue
        if given.dtype.kind != "f":
            if 1 < len(set(given.tolist()) - {""}) <= min(len(PALETTE), 0.7 * len(table)):
                found.append((int(name == "kind"), coord))
        elif np.isfinite(given).all() and np.ptp(given) > 0:
            found.append((2, coord))
    return min(found, key=lambda pair: pair[0])[1] if found else None


@dataclass(frozen=True)
class Coloring:
    """Each observation's class among `names`, -1 for none; or else its `quantity`."""

    codes: Array
    names: Sequence[str] = ()
    title: str = ""
    quantity: Array | None = None

    @classmethod
    def of(cls, data: Data, dim: str, color: Color) -> Coloring:
        """The colours of the observations `dim`."""
        count = len(labels(data, dim))
        coords = {
            name: coord._replace(attrs={"long_name": name.removesuffix("_label")} | coord.attrs)
            for name, coord in coords_of(data).items()
            if coord.dims == (dim,)
        }
        if color is False or not coords:
            return cls(np.zeros(count, int))
        own = data.data_vars if isinstance(data, xr.Dataset) else {}
        if color is None:
            known = (name for name in ("actual", "predicted", "cluster") if name in own)
            color = next((name for name in known if data[name].dims == (dim,)), None)
        if isinstance(color, str) and color in own and data[color].dims == (dim,):
            about = data[color].attrs | ({"long_name": target(data)} if color == "actual" else {})
            coords[color] = Coord((dim,), data[color].values, about)
        table = Table(np.empty(count), (dim,), coords)
        coord = _natural(table) if color is None else per_observation(table, color)
        if coord is None and table.labels().dtype.kind == "f":
            coord = coords[dim]
        if coord is None:
            return cls(np.zeros(count, int))
        name = coord.attrs.get("long_name") or getattr(color, "name", None) or ""
        return cls.by(coord.values, with_units(name, coord.attrs.get("units")))

    @classmethod
    def by(cls, given: Array, title: str = "") -> Coloring:
        """The colours for these values."""
        numeric = given.dtype.kind in "fiu"
        given = given if numeric else given.astype(str)
        stated = np.isfinite(given) if numeric else given != ""
        distinct = np.unique(given[stated])
        if numeric and (len(distinct) > len(PALETTE) or (distinct % 1).any()):
            return cls(np.zeros(len(given), int), (), title, given.astype(float))
        codes = np.where(stated, np.searchsorted(distinct, given), -1)
        return cls(codes, [plain(name) for name in distinct], title)

    @property
    def is_plain(self) -> bool:
        """Whether all observations look alike."""
        return not self.names and self.quantity is None

    def _scale(self) -> Any:
        from matplotlib import cm, colormaps

        scale = cm.ScalarMappable(cmap=colormaps["viridis"].with_extremes(bad=GREY))
        scale.set_array(np.ma.masked_invalid(np.asarray(self.quantity)))
        scale.autoscale()
        return scale

    def each(self) -> list[Any]:
        """A colour for each observation."""
        if self.quantity is None:
            return [hue(code) for code in self.codes]
        return list(self._scale().to_rgba(np.ma.masked_invalid(self.quantity)))

    def scatter(self, ax: Axes, x: Array, y: Array) -> None:
        """Draw the observations as points, the smaller the more there are."""
        size, colors = float(np.clip(300 / len(x) ** 0.5, 7, 38)), self.each()
        for code in np.unique(self.codes):
            rows = np.flatnonzero(self.codes == code)
            ax.scatter(
                x[rows],
                y[rows],
                size,
                color=[colors[row] for row in rows],
                marker=point_style(code)["marker"],
                alpha=0.85,
                linewidths=0,
                zorder=3,
                rasterized=len(x) > 2000,
            )

    def explain(self, ax: Axes, lines: bool = False, gap: float = 0) -> None:
        """Add the legend or the colour bar, `gap` of the width further right than usual."""
        if self.quantity is not None:
            color_bar(ax, self._scale(), short([self.title], 50)[0], gap)
        elif self.names:
            named = [*enumerate(self.names), *[(-1, "not given")] * bool((self.codes < 0).any())]
            entries = [
                (name, line_style(n) if lines else point_style(n) | {"linestyle": ""})
                for n, name in named
            ]
            legend(ax, entries, self.title, loc="upper left", bbox_to_anchor=(1 + gap, 1))


def target(result: Data) -> str:
    """The name of what a model predicts."""
    about = result["predicted"].attrs.get("long_name", "") if "predicted" in result else ""
    return str(about).removeprefix("predicted").strip()
