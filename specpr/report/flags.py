"""What needs attention in a study, gathered by cause."""

import re
import string
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..numerics.arrays import Array
from ..plot.access import labels, values
from ..plot.text import plain
from .blocks import Cell, Grid, Section, counted

_UNDECIDED = "its presence is undecided"
_MUCH_UNEXPLAINED = 5  # per cent of a run's signal
_MOST_NAMED = 12


def remarks(result: xr.Dataset) -> Array:
    """The flags on `(sample, compound)`, which include a verdict of "undecided"."""
    flags = values(result["flags"], "sample", "compound").astype(str)
    if "verdict" not in result:
        return flags
    undecided = values(result["verdict"], "sample", "compound") == "undecided"
    return np.where(undecided, np.strings.strip(flags + f"; {_UNDECIDED}", "; "), flags)


def _cause(flag: str) -> str:
    """A flag without the figures that differ from run to run."""
    return re.sub(r"\d[\d.]*(, (\d[\d.]*|\.\.\.))*", "…", flag)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED]) + more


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
        found = (flag for cell in text[:, columns].flat if cell for flag in cell.split("; "))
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
        return [
            [*filter(None, str(flags).split("; "))]
            + [f"{share:.0f} % of the signal is unexplained"] * bool(share > _MUCH_UNEXPLAINED)
            for flags, share in zip(given, rest, strict=True)
        ]

    def section(self) -> Section:
        """Each cause with the compounds and runs that it concerns."""
        runs = [plain(name) or "the run" for name in labels(self.result, "sample")]
        compounds = labels(self.result, "compound")
        found: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        for column in self.columns:
            for row in np.flatnonzero(self.text[:, column] != ""):
                for flag in self.text[row, column].split("; "):
                    found[_cause(flag), plain(compounds[column])].append((flag, runs[row]))
        for run, flags in zip(runs, self.of_runs(), strict=True):
            for flag in flags:
                found[_cause(flag), ""].append((flag, run))
        rows = []
        for (cause, compound), cases in found.items():
            flags = list(dict.fromkeys(flag for flag, _ in cases))
            words = Cell(flags[0], f"and {len(flags) - 1} alike; see each run" * (len(flags) > 1))
            letter = self.letters[cause] if compound else ""
            where = _some(list(dict.fromkeys(run for _, run in cases)))
            rows.append([Cell(letter), words, Cell(compound or "whole run"), Cell(where)])
        rows.sort(key=lambda row: (not row[0].text, len(row[0].text), row[0].text))
        others = np.count_nonzero(np.delete(self.text, self.columns, axis=1))
        blocks: list[object] = [
            Grid(["mark", "what", "compound", "runs"], rows, 4)
            if rows
            else "Nothing in the results is flagged."
        ]
        if others:
            blocks.append(f"Flags on {counted(others, 'unknown peak')} are listed with each run.")
        return Section("Needs attention", blocks)
