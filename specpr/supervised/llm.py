"""The linear learning machine."""

from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from ..core import SpecprError, Table, method, require_count
from ..core.labels import Labels
from ._kernels.learning_machine import train_machine
from .learner import VARIABLES, Arrays, Learner, by_largest
from .model import Training, fit_model
from .target import Target


def _fit(
    table: Table, target: Target, start: float | None, intercept: bool, max_iter: int
) -> Arrays:
    weights, offsets, corrections, converged = train_machine(
        table.matrix(), target.y, start, intercept, max_iter
    )
    if len(weights) == 2:
        weights, offsets = weights[0] - weights[1], offsets[0] - offsets[1]
    return {
        "weights": weights,
        "intercept": offsets,
        "n_corrections": np.array(corrections),
        "converged": np.array(converged),
    }


def _assess(state: Arrays, table: Table, **_: Any) -> Arrays:
    sums = table.matrix("predict") @ state["weights"].T + state["intercept"]
    return by_largest(np.column_stack([sums, -sums]) if sums.ndim == 1 else sums)


_LLM = Learner(
    "llm",
    _fit,
    _assess,
    state={
        "weights": ("group", VARIABLES),
        "intercept": ("group",),
        "n_corrections": (),
        "converged": (),
    },
    evidence="weighted sum",
    threads=False,
    single_for_two=("weights", "intercept"),
)


@method
def llm(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    *,
    intercept: bool = True,
    start: float | None = None,
    max_iter: int = 5000,
    dim: str | None = None,
) -> xr.Dataset:
    """The linear learning machine: the sign of s = `weights` · x + `intercept` decides.

    The samples are visited in their order, and a wrong one corrects the weights by -2 s x / (x·x).
    s is positive for the first of two classes in sorted order. More classes have weights each, the
    largest s wins, and a correction is shared between the true class and the winner.

    Parameters
    ----------
    x
        The training data, or a PCA of it.
    by
        The classes: a coordinate's name or a DataArray.
    intercept
        Fit an intercept. The training then runs on autoscaled features.
    start
        The value at which all weights begin; by default they begin at the class means.
    max_iter
        The most corrections. If no plane is found by then, the best weights seen are kept.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A model for `predict`. Its evidence is the weighted sum s.

        - `actual`, `predicted`, `evidence`: the training samples' classes, and what the model makes
          of them.
        - `recognition_rate`: the share of them that it gets right. This flatters: validate the
          model.
        - `samples_per_feature`: aim for 3 at least, better 10.
        - `group_size`, `class_balance`: the size of each class, and the smallest over the largest.
        - `replicate_set`: with replicates, the set that each sample belongs to.
        - `checksum`: lets `evaluate` recognise the training samples.
        - `weights`, `intercept`: the plane, for the data as given.
        - `n_corrections`, `converged`: how many corrections were made, and whether the plane
          separates the classes.
        - `envelope_*`: a plane through the training data, from which `predict` measures novelty.

    Examples
    --------
    >>> training = specpr.datasets.thyroid()[:16]
    >>> training.pr.llm("diagnosis", intercept=False, start=-1).weights.values.round(2)
    array([-1.1 , -0.39, -0.02, -1.38, -1.32])
    """
    if start is not None and not (isinstance(start, Real) and 0 < abs(start) < np.inf):
        raise SpecprError(f"start must be a number other than 0, not {start!r}.")
    max_iter = require_count("max_iter", max_iter)
    training = Training.of(x, by, dim, _LLM)
    return fit_model(_LLM, training, start=start, intercept=bool(intercept), max_iter=max_iter)
