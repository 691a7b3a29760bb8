"""Axes, panels, ticks, legends and point labels, as every plot has them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import Data, SpecprError
from ..numerics.arrays import Array
from .access import is_continuous, labels
from .text import label_of, short, width

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, GREY, FAINT = "#222222", "#8a8a8a", "#d9d9d9"
LIMIT_LINE: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 0.9}
RESIZABLE = "specpr"  # the label of a figure whose size the plot may choose
MOST_PANELS = 24
FEW = 30  # points that can all be named
_MOST_ENTRIES = 16  # of a legend


def canvas(ax: Axes | None, size: tuple[float, float] = (6.8, 4.4)) -> Axes:
    """`ax`, or the axes of a new figure of `size` inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    elif ax.figure.get_label() == RESIZABLE:
        ax.figure.figure.set_size_inches(size)
    return plain_frame(ax)


def plain_frame(ax: Axes) -> Axes:
    """`ax` without the top and right lines, and with ticks that show whole values."""
    ax.spines[["top", "right"]].set_visible(False)
    for axis in (ax.xaxis, ax.yaxis):
        if hasattr(formatter := axis.get_major_formatter(), "set_useOffset"):
            formatter.set_useOffset(False)
    return ax


def divide(ax: Axes, rows: int, columns: int, cells: Sequence[Any], **ratios: Any) -> list[Axes]:
    """Panels at the `cells` of a grid in the place of `ax`, which becomes the first of them."""
    if (place := ax.get_subplotspec()) is None:
        left, bottom, right, top = ax.get_position().extents
        place = ax.figure.add_gridspec(left=left, bottom=bottom, right=right, top=top)[0]
    grid = place.subgridspec(rows, columns, **ratios)
    ax.set_subplotspec(grid[cells[0]])
    return [ax, *(plain_frame(ax.figure.add_subplot(grid[cell])) for cell in cells[1:])]


def stack(ax: Axes, heights: Sequence[float]) -> list[Axes]:
    """Panels above one another, with one horizontal axis."""
    panels = divide(ax, len(heights), 1, range(len(heights)), height_ratios=heights)
    for panel in panels[:-1]:
        panel.sharex(panels[-1])
        panel.tick_params(labelbottom=False)
    return panels


def tiles(
    ax: Axes | None, count: int, choose: str, size: tuple[float, float] = (3.6, 2.9)
) -> list[Axes]:
    """`count` panels of `size` inches each. `choose` is the argument that asks for fewer."""
    if count > MOST_PANELS:
        raise SpecprError(
            f"{count} panels cannot be read. Choose up to {MOST_PANELS} with {choose}."
        )
    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4
    rows = -(-count // columns)
    ax = canvas(ax, (max(size[0] * columns, 4.8), max(size[1] * rows, 3.6)))
    return divide(ax, rows, columns, range(count)) if count > 1 else [ax]


def tall(count: int) -> float:
    """The height in inches of a figure with a row for each of `count` labels."""
    return float(np.clip(1.5 + 0.19 * count, 3, 12))


def inches(ax: Axes) -> Array:
    """The width and height of `ax`."""
    return np.array([ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi])


def name_ticks(ax: Axes, which: str, names: Any, at: Any = None) -> None:
    """Put `names` on the axis "x" or "y": as many as fit, turned if they must be."""
    at = np.arange(len(names)) if at is None else np.asarray(at)
    room = float(inches(ax)[int(which == "y")])
    step = max(int(np.ceil(len(names) * 0.125 / room)), 1)
    step *= 2 if step > 2 else 1
    texts = short(names, 30 if which == "y" else 20)[::step]
    style: dict[str, Any] = {"fontsize": "small" if len(texts) > 8 else "medium"}
    if which == "x" and 0.085 * (max(map(width, texts), default=0) + 1) * len(texts) > room:
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        style |= slanted if 0.22 * len(texts) < room else {"rotation": 90}
    (ax.xaxis if which == "x" else ax.yaxis).set_ticks(at[::step], texts, **style)


def along(ax: Axes, data: Data, dim: str, labelled: bool = True) -> Array:
    """Make `dim` the horizontal axis, and return where its labels lie."""
    points = labels(data, dim)
    if labelled:
        ax.set_xlabel(label_of(data[dim]))
    if is_continuous(data, dim):
        margin = 0.03 * float(np.ptp(points)) * (len(points) <= 15)  # for the markers
        low, high = float(points.min()) - margin, float(points.max()) + margin
        ax.set_xlim((high, low) if dim == "wavenumber" else (low, high))
        return points
    name_ticks(ax, "x", points)
    ax.set_xlim(-0.6, len(points) - 0.4)
    return np.arange(len(points))


def legend(
    ax: Axes, entries: Sequence[tuple[object, dict[str, Any]]], title: str = "", **place: Any
) -> None:
    """A legend of names and line styles, beside the axes unless given a `place`."""
    from matplotlib.lines import Line2D

    if len(entries) > _MOST_ENTRIES:
        rest = f"and {len(entries) - _MOST_ENTRIES + 1} more"
        entries = [*entries[: _MOST_ENTRIES - 1], (rest, {"linestyle": ""})]
    if not entries:
        return
    box = ax.legend(
        [Line2D([], [], **style) for _, style in entries],
        ["name"] * len(entries),
        title=short([title], 26)[0] or None,
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
        **(place or {"loc": "upper left", "bbox_to_anchor": (1.0, 1.0)}),
    )
    # Matplotlib may drop a legend entry that starts with an underscore, so the texts are set
    # afterwards.
    for text, name in zip(box.get_texts(), short([n for n, _ in entries], 26), strict=True):
        text.set_text(name)


def title(ax: Axes, name: object, note: str = "") -> None:
    """Head a panel with a user's `name` and a `note` of ours."""
    parts = [short([name], max(int(11 * inches(ax)[0]), 24))[0], note]
    joint = ": " if width("".join(parts)) < 12 * inches(ax)[0] else "\n"
    ax.set_title(joint.join(filter(None, parts)), loc="left", fontsize="medium")


def name_points(ax: Axes, points: Array, names: Any, color: str = INK) -> None:
    """Write names beside points, earlier ones first, leaving out those that find no room."""
    from matplotlib.patheffects import withStroke
    from matplotlib.text import Annotation

    ax.autoscale_view()
    room = inches(ax) * (0.85, 1)  # a legend may yet narrow the axes

    def spot(point: Any) -> Array:
        return np.asarray((ax.transData - ax.transAxes).transform(point) * room)

    def box(point: Any, name: str, offset: Any) -> Array:
        size = np.array([0.066 * width(name) + 0.05, 0.14])
        low = spot(point) - size * (np.array(offset) < 0)
        return np.array([low, low + size])

    earlier = (text for text in ax.texts if isinstance(text, Annotation) and text.get_text())
    taken = [box(text.xy, text.get_text(), text.xyann) for text in earlier]
    dots = spot(np.reshape(points, (-1, 2)))
    for point, name in zip(points, short(names, 22), strict=True):
        free = {}
        right, up = np.where(np.asarray(point) < 0, -3, 3).tolist()  # away from the origin
        for offset in ((right, up), (-right, up), (right, -up), (-right, -up)):
            low, high = box(point, name, offset)
            clear = not any(((low < other[1]) & (other[0] < high)).all() for other in taken)
            if clear and low[0] >= 0 and high[0] <= room[0] + 0.1:
                free[offset] = ((dots > low + 1e-6) & (dots < high - 1e-6)).all(axis=1).sum()
        if free:
            offset = min(free, key=free.__getitem__)
            taken.append(box(point, name, offset))
            ax.annotate(
                name,
                tuple(point),
                offset,
                textcoords="offset points",
                ha="left" if offset[0] > 0 else "right",
                va="bottom" if offset[1] > 0 else "top",
                fontsize=8,
                color=color,
                zorder=5,
                path_effects=[withStroke(linewidth=2, foreground=ax.get_facecolor())],
            ).set_in_layout(False)


def name_peaks(ax: Axes, time: Array, trace: Array, apexes: Array, names: Any) -> None:
    """Write names upright over a trace, earlier ones first, leaving out those that find no room."""
    gap, taken = 0.14 * np.ptp(ax.get_xlim()) / inches(ax)[0], list[float]()
    style: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "bottom", "size": 8}
    for apex, name in zip(apexes, short(names, 16), strict=True):
        if all(abs(apex - other) > gap for other in taken):
            taken.append(apex)
            height = trace[np.abs(time - apex) < gap / 3].max(initial=np.interp(apex, time, trace))
            ax.annotate(name, (apex, height), (0, 5), textcoords="offset points", **style)
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.12 * (high - low) * bool(taken))


def zero_lines(ax: Axes, vertical: bool = False) -> None:
    """Faint lines through the origin."""
    for line in (ax.axhline, ax.axvline)[: 1 + vertical]:
        line(0, color=FAINT, linewidth=0.8, zorder=0)


def color_bar(ax: Axes, mappable: Any, label: str, gap: float = 0) -> None:
    """A key to colours beside `ax`."""
    bar = ax.figure.colorbar(mappable, cax=ax.inset_axes((1.03 + gap, 0, 0.03, 1)), label=label)
    bar.outline.set_visible(False)
