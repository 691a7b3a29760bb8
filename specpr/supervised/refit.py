"""Repeat a recorded chain in each fold on arrays, without the cost of labelled results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core import Recipe, Step, Table
from ..core.memory import total_memory
from ..core.parallel import n_cores, parallel_map, track
from ..core.recipe import Entry
from ..numerics.arrays import Array
from ._kernels.spreads import spreads_without
from .learner import Arrays, Folds, joined
from .model import Fitted
from .prediction import per_group
from .selection import GIVEN
from .target import Target

_THREADED_CELLS = 50_000  # smaller folds spend their time in Python, where threads only queue
# A fold may hold this many copies of the data.
_COPIES = 8


@dataclass(frozen=True)
class Refit:
    """`table` has been through the steps before the first that learns. `entries` are the others."""

    table: Table
    entries: tuple[Entry, ...]
    fitted: Fitted

    @classmethod
    def of(cls, recipe: Recipe, fitted: Fitted, table: Table) -> Refit | None:
        """None if a step cannot be repeated from its record."""
        entries = recipe.entries
        first = next((n for n, entry in enumerate(entries) if entry.learned), len(entries))
        if not all(_repeatable(entry, table.dim) for entry in entries):
            return None
        for entry in entries[:first]:
            table = Step.named(entry.name).transform(table, entry)
        return cls(table.loaded(), entries[first:], fitted)

    def relabelled(self, source: Array) -> Refit:
        """The same measurements under the labels of the rows `source`."""
        return replace(self, table=self.table.part(source, self.table.values))

    def held_out(
        self, tested: Array, target: Target, tests: Sequence[Array], among: Array, progress: str
    ) -> Arrays:
        """As `Chain.held_out`. `target` covers the rows `tested` of the data."""
        kept = np.ones(len(self.table), bool)
        kept[tested] = False
        kept[tested[among]] = True
        table = self.table if kept.all() else self.table.take(kept)
        labelled, target = np.cumsum(kept)[tested[among]] - 1, target.take(among)
        tests = [among.searchsorted(test) for test in tests]
        shared, left = self._shared(table, labelled, target, tests)
        if shared is not None and not left.size:
            return shared
        folds = [tests[number] for number in left]
        one_fold = partial(self._fold, table, labelled, target)
        fits = _COPIES * n_cores() * table.values.nbytes < total_memory()
        if self.fitted.learner.threads and table.values.size >= _THREADED_CELLS and fits:
            found = joined(parallel_map(one_fold, folds, progress))
        else:
            found = joined(map(one_fold, track(folds, len(folds), progress)))
        if shared is None:
            return found
        redone = np.isin(Folds(tests, None).owners, left)
        for name, values in shared.items():
            values[redone] = found[name]
        return shared

    def _fold(self, table: Table, labelled: Array, target: Target, test: Array) -> Arrays:
        in_training = np.ones(len(table), bool)
        in_training[labelled[test]] = False
        training, held = table.take(in_training), table.take(labelled[test])
        for entry in self.entries:
            step = Step.named(entry.name)
            entry = step.fit(training, entry.params, entry.stats) if entry.learned else entry
            training, held = step.transform(training, entry), step.transform(held, entry)
        known = np.flatnonzero(in_training[labelled])
        if len(known) < len(training):
            training = training.take(np.cumsum(in_training)[labelled[known]] - 1)
        learner, params = self.fitted.learner, self.fitted.params
        state = learner.fit(training, target.take(known), **params)
        return per_group(self.fitted, learner.assess(state, held, **params))

    def _shared(
        self, table: Table, labelled: Array, target: Target, tests: list[Array]
    ) -> tuple[Arrays | None, Array]:
        """What the learner gets by sharing work between the folds, and the folds still to do."""
        learner, everything = self.fitted.learner, np.arange(len(tests))
        names = {entry.name for entry in self.entries}
        if learner.held_out is None or len(tests) < 2 or not names <= {"center", "autoscale"}:
            return None, everything
        spreads, unsure = None, np.zeros(len(tests), bool)
        if names:
            # Each fold's own scaling differs from this common one by its `spreads` and a shift.
            step = Step.named("autoscale" if "autoscale" in names else "center")
            table = step.transform(table, step.fit(table, {}))
            spreads = np.ones((len(tests), table.values[0].size))
        if "autoscale" in names:
            matrix = table.values.reshape(len(table), -1)
            spreads = spreads_without(matrix, [labelled[test] for test in tests])
            unsure = np.isnan(spreads.sum(axis=1))
            spreads[unsure] = 1
        table = table if len(labelled) == len(table) else table.take(labelled)
        folds = Folds(tests, spreads)
        shared = learner.held_out(table, target, folds, **self.fitted.params)
        if shared is None:
            return None, everything
        shared = per_group(self.fitted, shared)
        answers = shared.get("evidence", shared["choice"])
        unsure[folds.owners[np.isnan(answers.reshape(len(answers), -1)).any(axis=1)]] = True
        return shared, np.flatnonzero(unsure)


def _repeatable(entry: Entry, dim: str) -> bool:
    step = Step.named(entry.name)
    given = any(entry.params.get(name) == coord for name, coord in GIVEN.items())
    if step.across_rows or entry.grid.dim != dim or given:
        return False
    return entry.learned == (step.learn is not None)
