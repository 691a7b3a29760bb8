"""Users' labels as Matplotlib must get them: literal, short enough, and in a font that has them."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOTHING = "–"
# Parts of font names, best first, for characters that the usual font lacks.
_PREFERRED = ("Sans CJK SC", "YaHei", "PingFang", "Han Sans", "Sans CJK", "Hei", "Sans")


def plain(label: object) -> str:
    """A label as one line of text."""
    text = f"{label:.6g}" if isinstance(label, float | np.floating) else str(label)
    return "".join(c if unicodedata.category(c) not in ("Cc", "Cs") else " " for c in text)


def literal(label: object) -> str:
    """A label that Matplotlib will not take for mathematics."""
    return plain(label).replace("$", r"\$")


def width(text: str) -> int:
    """The width of `text` in Latin letters."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _elide(text: str, most: int) -> str:
    if width(text) <= most:
        return text
    keep = max((most - 1) * len(text) // width(text), 2)
    return f"{text[: keep // 2]}…{text[keep // 2 - keep :]}"


def _trimmed(texts: list[str]) -> list[str]:
    """`texts` without the words that all of them start or end with."""
    for backwards in (1, -1):
        turned = [text[::backwards] for text in texts]
        common = os.path.commonprefix(turned)  # noqa: RUF071
        whole_words = re.match(r".{4,}[\W_]", common[: min(map(len, texts)) - 1])
        if whole_words:
            texts = [f"…{text[whole_words.end() :]}"[::backwards] for text in turned]
    return texts


def short(labels: Iterable[object], most: int = 30) -> list[str]:
    """Literal labels of about `most` letters. Those that differ still do."""
    texts = [plain(label) for label in labels]
    distinct = len(set(texts))
    if distinct > 1 and max(map(width, texts)) > most:
        texts = _trimmed(texts)
    while len(set(cut := [_elide(text, most) for text in texts])) < distinct:
        most += 6
    return [literal(text) for text in cut]


def number(value: Any, digits: int = 4) -> str:
    """A value of any type for a table, a real one to `digits` significant digits."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return plain(value)
    if not np.isfinite(value):
        return NOTHING if np.isnan(value) else str(value)
    text = f"{value:.{digits}g}"
    return f"{float(text):.0f}" if 10**digits <= abs(float(text)) < 1e7 else text


def units(x: xr.DataArray) -> str:
    """The units of a variable, if it has any."""
    return plain(x.attrs.get("units", ""))


def with_units(name: object, unit: object) -> str:
    """`name (units)`, or the name alone for a pure number."""
    unit = re.sub(r"^\((\w+)\)²$", r"\1²", str(unit or "").replace("^2", "²"))
    return (
        f"{name} ({unit})" if unit not in ("", "1") and f"[{unit}]" not in str(name) else str(name)
    )


def heading(x: xr.DataArray, name: str | None = None) -> str:
    """What a variable is, with its units."""
    name = str(name or x.attrs.get("long_name") or str(x.name or "value").replace("_", " "))
    return with_units(name, units(x))


def label_of(x: xr.DataArray, name: str | None = None) -> str:
    """The axis label for a variable."""
    return short([heading(x, name)], 60)[0]


@cache
def _characters(path: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # removed since Matplotlib listed it
        return frozenset()


@cache
def _fonts_for(missing: frozenset[int]) -> tuple[str, ...]:
    from matplotlib.font_manager import findSystemFonts, fontManager

    def preference(font: Any) -> tuple[int, str]:
        places = [n for n, part in enumerate(_PREFERRED) if part in font.name]
        return min(places, default=len(_PREFERRED)), font.name

    # Matplotlib lists the fonts once, so it does not know of those installed since.
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        if missing & _characters(path):
            with suppress(OSError, RuntimeError):  # fonts of coloured bitmaps
                fontManager.addfont(path)
    names: list[str] = []
    for font in sorted(fontManager.ttflist, key=preference):
        if missing and "Last Resort" not in font.name and missing & _characters(font.fname):
            missing -= _characters(font.fname)
            names.append(font.name)
    return tuple(names)


def supply_fonts(panels: Iterable[Axes]) -> None:
    """Back the font of these axes with installed ones that have the characters it lacks."""
    from matplotlib.font_manager import findfont
    from matplotlib.text import Text

    for ax in panels:
        texts = ax.findobj(Text)
        used = {ord(c) for text in texts for c in text.get_text() if not c.isascii()}
        font = ax.xaxis.label.get_fontproperties()
        if used and (missing := frozenset(used - _characters(findfont(font)))):
            families = [*font.get_family(), *_fonts_for(missing)]
            ax.tick_params(labelfontfamily=families)
            for text in texts:
                text.set_fontfamily(families)
