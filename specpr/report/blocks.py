"""What a report is made of. All text here is plain: the template escapes it."""

import base64
import io
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..plot.canvas import RESIZABLE
from ..plot.text import NOTHING, number


class Cell(NamedTuple):
    """`text` with a smaller `note` under it, the `marks` of its flags, and a `link` in the page.

    A cell with marks is `stressed` in any case.
    """

    text: str
    note: str = ""
    marks: str = ""
    link: str = ""
    stressed: bool = False


class Links(NamedTuple):
    """A paragraph of `links` after the words `lead`."""

    lead: str
    links: Sequence[Cell]


class Verbatim(NamedTuple):
    """Text whose lines and spaces are kept."""

    lines: str


@dataclass(frozen=True)
class CellGrid:
    """A table. The first `n_text` columns hold words, and the others numbers."""

    headings: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    n_text: int = 1
    caption: str = ""
    row_attributes: Sequence[Mapping[str, str | None]] = ()


@dataclass(frozen=True)
class Picture:
    """A plot as the address of an embedded image, `width` inches wide."""

    address: str
    width: float
    caption: str


@dataclass(frozen=True)
class Group:
    """Blocks side by side as "cards" or "pair", or in a "box", "flag", "run", "fold" or "index".

    The last two open at a click. An index repeats what is elsewhere, so it is not printed.
    """

    layout: str
    blocks: Sequence[Any]
    heading: str = ""
    anchor: str = ""


@dataclass(frozen=True)
class Notice:
    """A sentence that must not be missed."""

    text: str


@dataclass(frozen=True)
class Section:
    """A heading over blocks, among which a string is a paragraph."""

    heading: str
    blocks: list[Any] = field(default_factory=list)

    @property
    def anchor(self) -> str:
        """The section's name in links."""
        return self.heading.lower().replace(" ", "-")


def picture(draw: Callable[..., Any], data: Any, caption: str, **options: Any) -> Picture:
    """A plot in Matplotlib's own style, whatever the user's is, and without pyplot."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", {"svg.hashsalt": "specpr"}]):
        figure = Figure(layout="constrained", label=RESIZABLE)
        draw(data, ax=figure.add_subplot(), **options)
        figure.savefig(buffer := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    address = f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return Picture(address, figure.get_figwidth(), caption)


def interval(value: float, low: float, high: float) -> tuple[str, str]:
    """A value and its interval to three significant digits, or more if the interval is narrower."""
    if not (1e-6 < abs(value) < 1e7 and math.isfinite(high - low)):
        return number(value, 5), f"{number(low, 5)} to {number(high, 5)}"
    half = max((high - low) / 2, 1e-4 * abs(value))
    places = max(2 - math.floor(math.log10(abs(value))), -math.floor(math.log10(half)), 0)
    return f"{value:.{places}f}", f"{low:.{places}f} to {high:.{places}f}"


def fixed(value: float, decimals: int) -> str:
    """A number with so many decimals, or a dash if there is none."""
    return f"{value:.{decimals}f}" if math.isfinite(value) else NOTHING


def counted(count: int | np.integer[Any], noun: str) -> str:
    """`1 run`, `2 runs`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
