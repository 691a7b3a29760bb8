"""Set a test set aside."""

from numbers import Real
from typing import Literal, get_args

import numpy as np
import xarray as xr

from ..cluster.metrics import require_pairs
from ..core import (
    DataError,
    LabelError,
    SpecprError,
    Table,
    method,
    require_count,
    require_option,
)
from ..core.labels import Labels
from ..numerics.arrays import Array
from ..preprocess.replicates import Groups, read_specimens
from ._kernels.neighbors import kennard_stone
from ._kernels.spreads import mean_and_spread
from .chain import unlearned
from .folds import levels_of, shuffled_by_level
from .target import read_target, references

Method = Literal["stratified", "kennard_stone"]


@method
def split(
    x: xr.DataArray | xr.Dataset,
    method: Method = "stratified",
    test_size: float = 0.25,
    by: Labels | None = None,
    groups: Groups = None,
    *,
    scale: bool = False,
    seed: int = 0,
    preprocessed: bool = False,
    dim: str | None = None,
) -> tuple[xr.DataArray, xr.DataArray]:
    """A training set and a test set that holds the share `test_size` of each class `by`.

    Blanks and standards without a label go in both sets.

    Parameters
    ----------
    x
        The data to divide.
    method
        "stratified" draws at random; if `by` is a quantity, evenly over its range. "kennard_stone"
        trains on the two samples farthest apart, then always on the one farthest from those taken,
        by Euclidean distance.
    test_size
        The share to set aside.
    by
        The classes or the quantity: a coordinate's name or a DataArray.
    groups
        Replicates, which stay together and count as one. By default, samples of one name.
    scale
        Autoscale before the distances of "kennard_stone".
    seed
        Of the random starts.
    preprocessed
        Accept data that has been through a step that learns, if it learned from other samples.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    tuple
        The training set and the test set.

    Examples
    --------
    >>> training, test = specpr.datasets.thyroid().pr.split("kennard_stone", 0.2, by="diagnosis")
    >>> test.diagnosis.values
    array([1, 1, 2, 2])
    """
    require_option("method", method, get_args(Method))
    if not isinstance(test_size, Real) or not 0 < test_size < 1:
        raise SpecprError(f"test_size is a share between 0 and 1, not {test_size!r}.")
    if by is None and method == "stratified":
        raise LabelError("A stratified split needs classes: name their coordinate with by=.")
    way_out = "Split the data from before that, and fit the steps to the training set."
    x = unlearned(x, "split", way_out, preprocessed)
    table = Table.of(x, dim)
    rows = Table(np.arange(len(table)), (table.dim,), table.coords_on(table.dim))
    if by is None:
        rows = rows.take(references(rows) == references(rows).all())
        levels, n_classes = np.zeros(len(rows), int), 1
    else:
        rows, target = read_target(rows, by)
        levels = levels_of(target)
        n_classes = 1 if target.values.dtype.kind == "f" else len(target.classes)
    units = read_specimens(rows, groups, n_classes)
    rng = np.random.default_rng(require_count("seed", seed, 0))
    order, unit_levels = shuffled_by_level(levels, units, rng)
    strata = np.split(order, np.flatnonzero(np.diff(unit_levels)) + 1)
    if 2 * len(strata) > len(order):  # a quantity, or groups that mix the classes
        strata = [order]
    if method == "kennard_stone":
        points = _unit_means(table.take(rows.values).matrix("Kennard-Stone"), units, scale)
        require_pairs(*(max(map(len, strata)),) * 2)
    held = []
    for members in strata:
        count = min(max(round(test_size * len(members)), 1), len(members) - 1)
        if method == "kennard_stone":
            members = np.sort(members)
            held.append(np.delete(members, kennard_stone(points[members], len(members) - count)))
        elif count:
            evenly = (np.arange(count) + rng.random()) * len(members) / count
            held.append(members[evenly.astype(int)])
    in_test = np.isin(units, np.concatenate([[], *held]))
    if not in_test.any():
        raise DataError("A split needs at least two samples or groups.")
    training, test = (
        np.delete(np.arange(len(table)), rows.values[out]) for out in (in_test, ~in_test)
    )
    return x.isel({table.dim: training}), x.isel({table.dim: test})


def _unit_means(matrix: Array, units: Array, scale: bool) -> Array:
    sums = np.zeros((units.max() + 1, matrix.shape[1]))
    np.add.at(sums, units, matrix / mean_and_spread(matrix)[1] if scale else matrix)
    return np.asarray(sums / np.bincount(units)[:, None])
