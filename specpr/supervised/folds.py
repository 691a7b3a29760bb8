"""Deal observations into folds, with replicates kept together."""

from typing import Literal

import numpy as np

from ..core import DataError, listing, require_count
from ..numerics.arrays import Array
from .target import Target

FoldCount = int | Literal["loo"]

_NOT_REPLICATES = "If samples of one name are not replicates, pass groups=False."


def shuffled_by_level(levels: Array, units: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The units in the order of their mean level, at random among equals; and those levels."""
    present, own = np.unique(units, return_inverse=True)
    means = np.bincount(own, levels) / np.bincount(own)
    order = np.lexsort((rng.random(len(present)), means))
    return present[order], means[order]


def levels_of(target: Target) -> Array:
    """What folds are stratified by: the class, or the rank of the value."""
    several = 0 if target.responses else None
    return np.unique(target.values, return_inverse=True, axis=several)[1].reshape(-1)


def make_folds(target: Target, units: Array, folds: FoldCount, seed: int) -> list[Array]:
    """The rows of each fold. Every class, or range of values, is spread evenly over them."""
    n_units = len(np.unique(units))
    if n_units < 2:
        raise DataError("Validation needs at least two groups; all samples are in one.")
    if isinstance(folds, int) and n_units < min(folds, len(units)):
        raise DataError(
            f"{folds} folds need as many groups, and the {len(units)} samples form {n_units}. "
            f"Ask for fewer folds. {_NOT_REPLICATES}"
        )
    if isinstance(folds, str) and folds == "loo":
        fold = np.unique(units, return_inverse=True)[1]
    else:
        count = require_count('folds, unless "loo",', folds, 2, n_units)
        rng = np.random.default_rng(require_count("seed", seed, 0))
        order = shuffled_by_level(levels_of(target), units, rng)[0]
        hands = np.arange(n_units) % count
        if target.groups is None:  # ranks never tie, so each round is dealt in another order
            hands = rng.random((n_units // count + 1, count)).argsort(axis=1).ravel()[:n_units]
        dealt = np.empty(units.max() + 1, int)
        dealt[order] = hands
        fold = dealt[units]
    if target.groups is not None:
        _require_spread(target, fold)
    return np.split(fold.argsort(kind="stable"), np.cumsum(np.bincount(fold))[:-1])


def _require_spread(target: Target, fold: Array) -> None:
    alone = [
        group
        for code, group in enumerate(target.classes.tolist())
        if len(np.unique(fold[target.y == code])) < 2
    ]
    if alone:
        raise DataError(
            f"All of class {listing(alone)} of {target.name!r} falls in one fold, which leaves "
            "none to learn it from. A class needs at least two groups, and more for an inner loop. "
            f"{_NOT_REPLICATES}"
        )
