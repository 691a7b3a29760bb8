"""What needs attention in a study, gathered by cause."""

import re
import string
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..chromatography.flags import BY_HAND, explain
from ..chromatography.variables import PER_COMPOUND
from ..numerics.arrays import Array
from ..plot.access import kinds, labels, samples, values
from ..plot.text import plain
from .blocks import Cell, Group, Links, Section, counted

_UNDECIDED = "its presence is undecided"
_UNEXPLAINED = "… % of the signal is unexplained"
_MUCH_UNEXPLAINED = 5  # per cent of a run's signal
_MOST_OPEN = 24  # more links than this are folded away
_MEANINGS = {
    _UNDECIDED: (
        "The data fit about as well with this compound as without it.",
        "Go by the interval, not the value. A better separation would settle it.",
    ),
    _UNEXPLAINED: (
        "The listed compounds leave this share of the run's peaks unaccounted for.",
        "Look at the residual under the run's chart, and distrust the peaks where it is large.",
    ),
}


def run_anchor(row: int) -> str:
    """The place of a run's chart in the page."""
    return f"run-{row + 1}"


def peak_anchor(row: int, column: int) -> str:
    """The place of a compound in a run's table of peaks."""
    return f"peak-{row + 1}-{column + 1}"


def remarks(result: xr.Dataset) -> Array:
    """The flags on `(sample, compound)`, which include a verdict of "undecided"."""
    flags = values(result["flags"], *PER_COMPOUND).astype(str)
    if "verdict" not in result:
        return flags
    undecided = values(result["verdict"], *PER_COMPOUND) == "undecided"
    return np.where(undecided, np.strings.strip(flags + f"; {_UNDECIDED}", "; "), flags)


def _run_remarks(result: xr.Dataset) -> list[list[str]]:
    """What concerns each run as a whole."""
    if "run_flags" not in result:
        return [[] for _ in labels(result, "sample")]
    given, rest = (values(result[name], "sample") for name in ("run_flags", "unexplained"))
    rest = np.where(kinds(result) == "blank", 0, rest)  # a blank has no signal to explain
    return [
        [*filter(None, str(flags).split("; "))]
        + [_UNEXPLAINED.replace("…", f"{share:.0f}")] * bool(share > _MUCH_UNEXPLAINED)
        for flags, share in zip(given, rest, strict=True)
    ]


def _cause(flag: str) -> str:
    """A flag without the figures that differ from run to run. A chemist's reason stays whole."""
    if flag.startswith(BY_HAND):
        return flag
    return re.sub(r"\d[\d.]*(, (\d[\d.]*|\.\.\.))*", "…", flag)


@dataclass(frozen=True)
class Flags:
    """A study's flags, with a letter for each cause. `columns` are the compounds in its results."""

    result: xr.Dataset
    text: Array
    of_runs: list[list[str]]
    columns: list[int]
    letters: dict[str, str]

    @classmethod
    def of(cls, result: xr.Dataset, columns: list[int]) -> "Flags":
        """The flags, lettered from those of the samples' results to those of unknown peaks."""
        text, of_runs = remarks(result), _run_remarks(result)
        parts = (
            text[samples(result)][:, columns],
            text[:, columns],
            [*map("; ".join, of_runs)],
            text,
        )
        cells = dict.fromkeys(cell for part in parts for cell in np.ravel(part).tolist())
        causes = dict.fromkeys(_cause(flag) for cell in cells if cell for flag in cell.split("; "))
        alphabet = string.ascii_lowercase
        letters = {cause: alphabet[n % 26] * (1 + n // 26) for n, cause in enumerate(causes)}
        return cls(result, text, of_runs, columns, letters)

    def marks(self, row: int, column: int | None = None) -> str:
        """The letters for one value, or for a whole run."""
        flags = self.of_runs[row] if column is None else self.text[row, column].split("; ")
        return ",".join(sorted({self.letters[_cause(flag)] for flag in flags if flag}))

    def _places(self, places: dict[int | None, list[int]]) -> list[Any]:
        """Links to the runs or peaks that have a flag, by compound; those of unknowns folded."""
        runs, compounds = (labels(self.result, dim) for dim in PER_COMPOUND)
        lines: dict[bool, list[Links]] = {True: [], False: []}
        for column, rows in places.items():
            links = [
                Cell(
                    plain(runs[row]) or "the run",
                    link=(run_anchor(row) if column is None else peak_anchor(row, column))
                    * ("trace" in self.result),
                )
                for row in dict.fromkeys(rows)
            ]
            lead = "In" if column is None else f"{plain(compounds[column])} in"
            lines[column is None or column in self.columns].append(Links(lead, links))
        blocks: list[Any] = []
        for reported, part in lines.items():
            count = sum(len(line.links) for line in part)
            words = counted(count, "place" if reported else "unknown peak")
            if part:
                blocks += part if reported and count <= _MOST_OPEN else [Group("fold", part, words)]
        return blocks

    def section(self) -> Section:
        """Each cause with its meaning, what to do, and the compounds and runs that it concerns."""
        cases: list[tuple[str, int | None, int]] = [
            (flag, column, row)
            for column, row in np.argwhere(self.text.T != "").tolist()
            for flag in self.text[row, column].split("; ")
        ]
        cases += [(flag, None, row) for row, flags in enumerate(self.of_runs) for flag in flags]
        wordings: dict[str, set[str]] = {cause: set() for cause in self.letters}
        where: dict[str, dict[int | None, list[int]]] = defaultdict(lambda: defaultdict(list))
        for flag, column, row in cases:
            wordings[_cause(flag)].add(flag)
            where[_cause(flag)][column].append(row)
        blocks: list[Any] = []
        if not any(map(any, self.of_runs)) and not (self.text[:, self.columns] != "").any():
            blocks.append("Nothing in the results is flagged.")
        for cause, flags in wordings.items():
            meaning = " ".join(_MEANINGS.get(cause) or explain(min(flags)) or ())
            inside = [meaning] * bool(meaning) + self._places(where[cause])
            letter, words = self.letters[cause], min(flags) if len(flags) == 1 else cause
            blocks.append(Group("flag", inside, f"{letter}. {words}", f"flag-{letter}"))
        return Section("Needs attention", blocks)
