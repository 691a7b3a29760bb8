"""What needs attention in a study, gathered by cause."""

import re
import string
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..chromatography.variables import PER_COMPOUND
from ..numerics.arrays import Array
from ..plot.access import kinds, labels, samples, values
from ..plot.text import plain
from .blocks import Cell, Grid, Section, counted

_UNDECIDED = "its presence is undecided"
_MUCH_UNEXPLAINED = 5  # per cent of a run's signal
_MOST_NAMED = 8


def remarks(result: xr.Dataset) -> Array:
    """The flags on `(sample, compound)`, which include a verdict of "undecided"."""
    flags = values(result["flags"], *PER_COMPOUND).astype(str)
    if "verdict" not in result:
        return flags
    undecided = values(result["verdict"], *PER_COMPOUND) == "undecided"
    return np.where(undecided, np.strings.strip(flags + f"; {_UNDECIDED}", "; "), flags)


def _cause(flag: str) -> str:
    """A flag without the figures that differ from run to run."""
    return re.sub(r"\d[\d.]*(, (\d[\d.]*|\.\.\.))*", "…", flag)


@dataclass(frozen=True)
class Flags:
    """The flags of the compounds in the results table, with a letter for each cause."""

    result: xr.Dataset
    text: Array
    columns: list[int]
    letters: dict[str, str]

    @classmethod
    def of(cls, result: xr.Dataset, columns: list[int]) -> "Flags":
        """The flags of the compounds at the positions `columns`."""
        text = remarks(result)
        cells = np.append(text[samples(result)][:, columns], text[:, columns])  # samples first
        found = (flag for cell in cells if cell for flag in cell.split("; "))
        alphabet = string.ascii_lowercase
        causes = dict.fromkeys(map(_cause, found))
        letters = {cause: alphabet[n % 26] * (1 + n // 26) for n, cause in enumerate(causes)}
        return cls(result, text, columns, letters)

    def marks(self, row: int, column: int) -> str:
        """The letters for one value."""
        flags = filter(None, self.text[row, column].split("; "))
        return ",".join(sorted({self.letters[_cause(flag)] for flag in flags}))

    def of_runs(self) -> list[list[str]]:
        """What concerns each run as a whole."""
        if "run_flags" not in self.result:
            return [[] for _ in self.text]
        given, rest = (values(self.result[name], "sample") for name in ("run_flags", "unexplained"))
        rest = np.where(kinds(self.result) == "blank", 0, rest)  # a share of next to nothing
        return [
            [*filter(None, str(flags).split("; "))]
            + [f"{share:.0f} % of the signal is unexplained"] * bool(share > _MUCH_UNEXPLAINED)
            for flags, share in zip(given, rest, strict=True)
        ]

    def _runs(self, rows: list[int]) -> str:
        """The names of some runs, in few words."""
        names, proper = labels(self.result, "sample"), set(samples(self.result).tolist())
        rows, parts = list(dict.fromkeys(rows)), []
        if len(proper) > 2 and proper <= set(rows):
            rows, parts = [row for row in rows if row not in proper], [f"all {len(proper)} samples"]
        parts += [plain(names[row]) or "the run" for row in rows[:_MOST_NAMED]]
        more = len(rows) - _MOST_NAMED
        return ", ".join(parts) + f" and {more:,} more" * (more > 0)

    def section(self) -> Section:
        """Each cause with the compounds and runs that it concerns."""
        compounds = [f"{plain(name)} in " for name in labels(self.result, "compound")]
        cases = [
            (flag, compounds[column], int(row))
            for column in self.columns
            for row in np.flatnonzero(self.text[:, column] != "")
            for flag in self.text[row, column].split("; ")
        ]
        cases += [(flag, "", row) for row, flags in enumerate(self.of_runs()) for flag in flags]
        wordings: dict[str, set[str]] = {cause: set() for cause in self.letters}
        where: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for flag, compound, row in cases:
            wordings.setdefault(_cause(flag), set()).add(flag)
            where[_cause(flag)][compound].append(row)
        rows: list[list[Cell | str]] = []
        for cause, flags in wordings.items():
            words = min(flags) if len(flags) == 1 else f"{cause} (the figures are with each run)"
            lines = [compound + self._runs(runs) for compound, runs in where[cause].items()]
            rows.append([self.letters.get(cause, "run"), Cell(words, "\n".join(lines))])
        others = np.count_nonzero(np.delete(self.text, self.columns, axis=1))
        blocks: list[object] = [Grid([], rows, 2) if rows else "Nothing in the results is flagged."]
        if others:
            blocks.append(f"Flags on {counted(others, 'unknown peak')} are listed with each run.")
        return Section("Needs attention", blocks)
