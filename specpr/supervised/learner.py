"""A kind of model, as functions on arrays that fitting, prediction and validation all share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core import Table
from ..numerics.arrays import Array
from ..numerics.svd import principal_axes
from .target import Target

Arrays = dict[str, Array]
Layout = Mapping[str, tuple[str, ...]]
"""The dimensions of each array. The variables come last, and arrays hold them unfolded."""

OBSERVATIONS, VARIABLES = "observations", "variables"
PER_GROUP = (OBSERVATIONS, "group")

LEARNERS: dict[str, Learner] = {}


class Folds(NamedTuple):
    """Sets of rows, each to be predicted from all the others.

    If the chain scales its data, `spreads` has each fold's divisors, which may be all 1,
    and the variables are to be centred too.
    """

    tests: Sequence[Array]
    spreads: Array | None

    @property
    def rescaled(self) -> bool:
        """Whether the folds divide their variables by anything."""
        return self.spreads is not None and bool((self.spreads != 1).any())

    def compressed(self, matrix: Array) -> Array:
        """`matrix` rotated into fewer columns, if that pays and no fold rescales them."""
        if self.rescaled or len(self.tests) < 10 or matrix.shape[1] < 2 * len(matrix):
            return matrix
        return principal_axes(matrix).scores

    def of_rows(self, n_rows: int) -> Array:
        """The fold that tests each row; -1 if none does."""
        fold = np.full(n_rows, -1)
        fold[np.concatenate(self.tests)] = self.owners
        return fold

    @property
    def owners(self) -> Array:
        """The fold of each tested row, in the order of `tests`."""
        return np.repeat(np.arange(len(self.tests)), [len(rows) for rows in self.tests])


@dataclass(frozen=True)
class Learner:
    """Making one registers it under the kind of its models.

    `fit(table, target, **params)` returns the arrays of `state`. `assess(state, table, **params)`
    returns the arrays of `outputs` and the `choice`: a class's position, -1 for none, or a number.
    It must refuse missing values, as `table.matrix("predict")` does.

    `held_out(table, target, folds, **params)` may share work between folds. It returns the `choice`
    and the outputs along `group` for the tested rows, as `fit` and `assess` would give them, with
    NaN in the rows that it cannot vouch for; or None. `evidence` says what that output measures.
    `threads` says that large fits spend their time in numpy. The arrays in `single_for_two` lose
    their dimension `group` when there are two classes, and only some models have the `optional`
    ones. `figures(state, table, target, outputs)` gives more variables about the training data.

    `fit_with_limits(table, target, recipe, **params)` replaces `fit` outside validation. It returns
    the state with the optional arrays by which `assess` gives each row's `novelty`, and the outputs
    for the training rows. A learner without it is given an envelope of its data.
    `against(state, outputs, target, fit_rmse)` gives more outputs for rows whose answers are known.
    `fit_rmse` is the model's error on its training rows if these are among them, else None.
    `widened(state, differences, errors, **params)` gives the limits for data that is further off by
    such `differences` of the variables, which change a quantity by `errors`.
    """

    name: str
    fit: Callable[..., Arrays]
    assess: Callable[..., Arrays]
    state: Layout
    evidence: str = ""
    outputs: Layout = field(default_factory=lambda: {"evidence": PER_GROUP})
    held_out: Callable[..., Arrays | None] | None = None
    threads: bool = True
    single_for_two: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    figures: Callable[[Arrays, Table, Target, Arrays], dict[str, Any]] | None = None
    fit_with_limits: Callable[..., tuple[Arrays, Arrays]] | None = None
    against: Callable[[Arrays, Arrays, Target, Array | None], Arrays] | None = None
    widened: Callable[..., Arrays] | None = None

    def __post_init__(self) -> None:
        LEARNERS[self.name] = self

    def layout(self, n_groups: int, several: bool) -> Layout:
        """The dimensions of the state of a model of so many classes, or of `several` responses."""
        single = self.single_for_two if n_groups == 2 else ()
        stated = {name: dims[name in single :] for name, dims in self.state.items()}
        return for_responses(stated, several)

    @property
    def numeric(self) -> bool:
        """Whether it predicts a number, not a class."""
        return "evidence" not in self.outputs

    @property
    def may_reject(self) -> bool:
        """Whether it models each class by itself, so that a sample may fit none."""
        return "accepted" in self.outputs


def for_responses(layout: Layout, several: bool) -> Layout:
    """`layout`, without the dimension `response` unless there are `several`."""
    return {
        name: tuple(dim for dim in dims if several or dim != "response")
        for name, dims in layout.items()
    }


def by_largest(evidence: Array) -> Arrays:
    """The outputs when the class with the most evidence wins; the first, if within rounding."""
    leading = evidence >= evidence.max(axis=1, keepdims=True) - 1e-9 * np.ptp(evidence, 1)[:, None]
    return {"evidence": evidence, "choice": leading.argmax(axis=1)}


def joined(parts: Iterable[Arrays]) -> Arrays:
    """The outputs for consecutive sets of rows as one."""
    if len(found := list(parts)) == 1:
        return found[0]
    return {name: np.concatenate([part[name] for part in found]) for name in found[0]}
