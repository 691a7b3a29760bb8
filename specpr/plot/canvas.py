"""Axes, panels, ticks, legends and point labels, as every plot has them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import SpecprError
from ..numerics.arrays import Array
from .access import Data, is_continuous, labels
from .text import label_of, short, width

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, GREY, FAINT = "#222222", "#8a8a8a", "#d9d9d9"
RESIZABLE = "specpr"  # the label of a figure whose size the plot may choose
MOST_PANELS = 24
_MOST_ENTRIES = 16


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
            f"{count} panels cannot be read. Choose up to {MOST_PANELS} with {choose}=."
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
    texts = short(names)[::step]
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
        low, high = float(points.min()), float(points.max())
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
    # Given up front, a name that starts with an underscore might be dropped.
    for text, name in zip(box.get_texts(), short([n for n, _ in entries], 26), strict=True):
        text.set_text(name)


def title(ax: Axes, name: object, note: str = "") -> None:
    """Head a panel with a user's `name` and a `note` of ours."""
    parts = [short([name], max(int(11 * inches(ax)[0]), 24))[0], note]
    joint = ": " if width("".join(parts)) < 12 * inches(ax)[0] else "\n"
    ax.set_title(joint.join(filter(None, parts)), loc="left", fontsize="medium")


def name_points(ax: Axes, points: Array, names: Any, color: str = INK) -> None:
    """Write names beside points, earlier ones first, leaving out those that find no room."""
    ax.autoscale_view()
    ax.get_xlim()
    room = inches(ax) * (0.85, 1)
    spots = (ax.transData - ax.transAxes).transform(points) * room
    taken: list[Array] = []
    for point, spot, name in zip(points, spots, short(names, 22), strict=True):
        size = np.array([0.066 * width(name) + 0.05, 0.14])
        for right, up in ((1, 1), (0, 1), (1, 0), (0, 0)):
            low = spot - size * (1 - right, 1 - up)
            box = np.array([low, low + size])
            inside = low[0] >= 0 and box[1, 0] <= room[0] + 0.1
            if inside and not any(((box[0] < o[1]) & (o[0] < box[1])).all() for o in taken):
                taken.append(box)
                ax.annotate(
                    name,
                    tuple(point),
                    (6 * right - 3, 6 * up - 3),
                    textcoords="offset points",
                    ha="left" if right else "right",
                    va="bottom" if up else "top",
                    fontsize=8,
                    color=color,
                ).set_in_layout(False)
                break


def zero_lines(ax: Axes, vertical: bool = False) -> None:
    """Faint lines through the origin."""
    for line in (ax.axhline, ax.axvline)[: 1 + vertical]:
        line(0, color=FAINT, linewidth=0.8, zorder=0)


def color_bar(ax: Axes, mappable: Any, label: str, gap: float = 0) -> None:
    """A key to colours beside `ax`."""
    bar = ax.figure.colorbar(mappable, cax=ax.inset_axes((1.03 + gap, 0, 0.03, 1)), label=label)
    bar.outline.set_visible(False)
