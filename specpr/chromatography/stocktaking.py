"""Resolve a study's runs less their blanks: twice, if a blank holds a known compound."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..core.runs import Runs
from ..numerics.arrays import Array
from ..preprocess.blank import nearest_blanks
from .amounts import Amounts
from .blanks import Blank
from .compounds import Compound
from .detection import Detector, ResolvedRun
from .inventory import Inventory

_CARRY_OVER = 0.01  # of a compound's smaller peaks: less in a blank is not worth a second pass


def _usual_area(inventory: Inventory, compound: int) -> float:
    areas = np.array([each.area[compound] for each in inventory.measured])
    return float(np.quantile(areas[areas > 0], 0.25))


def take_inventory(
    runs: Runs,
    amounts: Amounts,
    known: Callable[[list[ResolvedRun]], list[Compound]],
    names: list[str] | None = None,
) -> Inventory:
    """Resolve each run less its nearest blank, and find the compounds that `known` tells of."""
    resolve = partial(Detector.of(runs).resolve, step=runs.time.step)

    def take(blanks: dict[int, Array]) -> Inventory:
        own: list[Blank | None] = [None] * len(runs.table)
        if blanks:
            ready = {row: Blank.of(values, runs.per_au) for row, values in blanks.items()}
            nearest = nearest_blanks(np.isin(np.arange(len(own)), list(blanks)))
            own = [
                None if blank else ready[n] for blank, n in zip(amounts.blank, nearest, strict=True)
            ]
        resolved = runs.map(resolve, "Resolving", own)
        return Inventory.of(runs, resolved, known(resolved), names)

    rows = np.flatnonzero(amounts.blank)
    values = runs.table.take(rows).values if rows.size else []
    blanks = {
        int(row): runs.time.evened(run) for row, run in zip(rows, np.asarray(values), strict=True)
    }
    inventory = take(
        {row: run for row, run in blanks.items() if not (amounts.values[row] > 0).any()}
    )
    # A known compound in a blank, carried over or added on purpose, must not be subtracted.
    soiled = False
    for row in blanks:
        for number, cluster, profile in inventory.measured[row].pieces:
            compound, each = inventory.compounds[number], inventory.measured[row]
            if compound.name and each.area[number] > max(
                3 * each.limit[number], _CARRY_OVER * _usual_area(inventory, number)
            ):
                blanks[row], soiled = blanks[row].copy(), True
                blanks[row][cluster.start : cluster.stop] -= np.outer(
                    cluster.on_scans(profile), compound.spectrum
                )
    return take(blanks) if soiled else inventory
