"""A table with a title, for terminals and notebooks."""

from collections.abc import Sequence
from html import escape
from typing import Any, ClassVar

import pandas as pd

from ..plot.text import number, plain

_MOST_ROWS = 40


class Summary(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that prints rounded, under its `caption` and above its `notes`.

    Whatever is made from it is a plain DataFrame.
    """

    _metadata: ClassVar[list[str]] = ["caption", "notes"]
    caption: str = ""
    notes: Sequence[str] = ()
    cell = staticmethod(number)

    @classmethod
    def of(cls, table: pd.DataFrame, caption: str, notes: Sequence[str]) -> "Summary":
        """`table` with its words."""
        summary = cls(table)
        summary.caption, summary.notes = plain(caption), tuple(map(plain, notes))
        return summary

    def _as_text(self) -> tuple[Any, list[str]]:
        """The first rows as text without control characters, and the lines that go below."""
        table = self.head(_MOST_ROWS).astype(object).map(number)
        table = table.rename(index=plain, columns=plain).rename_axis(
            [name and plain(name) for name in self.index.names]
        )
        more = [f"... and {len(self) - _MOST_ROWS} more rows"] * (len(self) > _MOST_ROWS)
        return table, [*more, *self.notes]

    def __repr__(self) -> str:
        table, below = self._as_text()
        rows = table.to_string().splitlines() if len(table) else ["Nothing was found."]
        return "\n".join(line.rstrip() for line in (self.caption, *rows, *below))

    def _repr_html_(self) -> str:
        table, below = self._as_text()
        with pd.option_context("display.max_colwidth", None):
            parts = [f"<p><b>{escape(self.caption)}</b></p>", table.to_html(border=0)]
        parts += [f"<p>{escape(line)}</p>" for line in below]
        # A dollar sign in a label is no formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
