"""A user's `fit` function with its data, from which held-out samples are predicted."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from ..core import (
    Coord,
    LabelError,
    Recipe,
    RecipeError,
    SpecprError,
    Table,
    as_array,
    kind_of,
    listing,
    per_observation,
)
from ..core.labels import missing
from ..core.parallel import track
from ..core.storage import PREFIX, foreign
from ..numerics.arrays import Array
from ..preprocess.replicates import Groups, has_replicates, read_specimens
from .learner import LEARNERS, Arrays, joined
from .model import SPECIMEN, Fitted, read_model
from .prediction import apply_model, per_group
from .probe import is_plain_chain
from .refit import Refit
from .target import Target, references

Fit = Callable[[xr.DataArray], xr.Dataset]

ROW = f"{PREFIX}row"  # follows each observation through whatever `fit` does


def unlearned(
    data: xr.DataArray | xr.Dataset, what: str, way_out: str, preprocessed: bool
) -> xr.DataArray:
    """`data`, refused if its samples have already informed each other."""
    x = as_array(data)
    recipe = Recipe.parse(x.attrs)
    if recipe.learned:
        raise RecipeError(
            f"{what} cannot take data that has been through {listing(recipe.learned)}, which "
            f"learned from all samples, including those to be tested. {way_out}"
        )
    if recipe.informed and not preprocessed:
        raise RecipeError(
            f"{what} cannot take data that comes from a fitted model, from scores of features or "
            f"from scaled or selected data: those learned from the samples to be tested. {way_out} "
            "If they learned from other samples only, pass preprocessed=True."
        )
    if recipe.lost and not preprocessed:
        raise RecipeError(
            f"{what} cannot tell whether the data was scaled or selected: {recipe.stale}. "
            f"{way_out} If no step learned from the samples, pass preprocessed=True."
        )
    return x


def validation_data(data: xr.DataArray | xr.Dataset, dim: str | None, preprocessed: bool) -> Table:
    """The data to validate on, in memory, with its rows numbered."""
    way_out = (
        "Pass the data from before that, and put the step in fit, where each fold repeats it: "
        "x.pr.cross_validate(lambda x: x.pr.autoscale().pr.lda(...))."
    )
    table = Table.of(unlearned(data, "Validation", way_out, preprocessed), dim)
    table = table.loaded("Validation") if table.lazy else table
    return _numbered(table)


def _numbered(table: Table) -> Table:
    return replace(
        table, coords=table.coords | {ROW: Coord((table.dim,), np.arange(len(table)), {})}
    )


@dataclass(frozen=True)
class Chain:
    """`fit`, and what it made of all the data.

    The `target` covers the rows `tested` of `table`. The other rows, such as blanks, go along with
    every fold. Folds are given as positions in `tested`. `refit` is the route on arrays, if any.
    """

    fit: Fit
    like: xr.DataArray
    table: Table
    model: xr.Dataset
    fitted: Fitted
    tested: Array
    target: Target
    refit: Refit | None

    @classmethod
    def of(cls, fit: Fit, data: xr.DataArray | xr.Dataset, table: Table) -> Chain:
        """Call `fit` on `table`, which `validation_data` made of `data`."""
        if not callable(fit):
            raise SpecprError(
                "fit must be a function from data to a model, so that each fold can fit its own: "
                'lambda x: x.pr.autoscale().pr.lda("class").'
            )
        like = as_array(data)
        copy = table.with_values(table.values.copy())  # `fit` may write to its argument
        model = fitted_model(fit, like, copy)
        fitted = read_model(model, whole=False)
        tested, target = _answers(model, fitted, table)
        if target.groups is not None:
            target.require_classes(fewest=1)
        refit = None
        if len(tested) == model[ROW].size and is_plain_chain(fit):
            refit = Refit.of(Recipe.parse(model.attrs), fitted, table)
        return cls(fit, like, table, model, fitted, tested, target, refit)

    def labels(self) -> Table:
        """The coordinates of the tested observations."""
        coords = self.table.coords_on(self.table.dim)
        del coords[ROW]
        return Table(np.empty(len(self.table)), (self.table.dim,), coords).take(self.tested)

    def specimens(self, groups: Groups) -> Array:
        """The sets that stay together: `groups`, or those of the model, or samples of one name."""
        if groups is None and has_replicates(self.target.specimens):
            return self.target.specimens
        n_classes = 1 if self.target.groups is None else len(np.unique(self.target.values))
        return read_specimens(self.labels(), groups, n_classes)

    def answers_like(self, other: Chain) -> bool:
        """Whether both chains predict the same thing for the same observations."""
        same_rows = np.array_equal(self.tested, other.tested)
        return same_rows and self.fitted.is_like(other.fitted) and self.fitted.by == other.fitted.by

    def relabelled(self, donors: Array) -> Chain:
        """The same measurements, each tested one with all the labels of its donor."""
        source = np.arange(len(self.table))
        source[self.tested] = self.tested[donors]
        table = _numbered(self.table.part(source, self.table.values))
        refit = self.refit and self.refit.relabelled(source)
        return replace(self, table=table, target=self.target.take(donors), refit=refit)

    def held_out(
        self, tests: Sequence[Array], among: Array | None = None, progress: str = ""
    ) -> Arrays:
        """The outputs for each set in `tests`, in turn, from a fit to the rest of `among`."""
        among = np.arange(len(self.tested)) if among is None else among
        if self.refit is not None:
            return self.refit.held_out(self.tested, self.target, tests, among, progress)
        folds = track(tests, len(tests), progress)
        return joined(self._by_calling(np.setdiff1d(among, test), test) for test in folds)

    def _by_calling(self, training: Array, test: Array) -> Arrays:
        def with_untested(positions: Array) -> Table:
            kept = np.ones(len(self.table), bool)
            kept[self.tested] = False
            kept[self.tested[positions]] = True
            return self.table.take(kept)

        model = fitted_model(self.fit, self.like, with_untested(training))
        fitted, table, outputs = apply_model(model, _as_given(with_untested(test), self.like))
        if not self.fitted.is_like(fitted):
            raise SpecprError("fit must return a model of the same kind and classes in every fold.")
        rows = table.coords[ROW].values.searchsorted(self.tested[test])
        return {name: values[rows] for name, values in per_group(self.fitted, outputs).items()}


def _as_given(table: Table, like: xr.DataArray) -> xr.DataArray:
    """`table` as the user laid it out, and as raw data: its earlier steps learned nothing."""
    return table.to_array(like.name, foreign(like.attrs)).transpose(*like.dims, ...)


def marked(like: xr.DataArray, table: Table) -> tuple[str, xr.DataArray]:
    """A new mark, and `table` as an array that carries it through any steps."""
    mark = uuid.uuid4().hex
    return mark, Recipe(mark=mark).stamp(_as_given(table, like), table.dim)


def fitted_model(fit: Fit, like: xr.DataArray, table: Table) -> xr.Dataset:
    """The model for `table`, refused unless it came from that and can be applied to other data."""
    mark, x = marked(like, table)
    model = fit(x)
    if kind_of(model) not in LEARNERS:
        found = f"a {kind_of(model)} result" if kind_of(model) else type(model).__name__
        raise SpecprError(f"fit must return a model of {listing(sorted(LEARNERS))}, not {found}.")
    require_replayable(Recipe.parse(model.attrs), model, mark, table)
    return model


def require_replayable(
    recipe: Recipe, result: xr.DataArray | xr.Dataset, mark: str, table: Table
) -> None:
    """Refuse a `result` that did not come from the `marked` table by recorded steps."""
    known = ROW in result.coords and np.isin(result[ROW].values, table.coords[ROW].values).all()
    if recipe.mark != mark or not known:
        raise RecipeError(
            "fit must build its model from its argument alone, or the model has seen the samples "
            "that it is tested on. Write lambda x: x.pr..., and keep its coordinates and attrs."
        )
    if recipe.stale:
        raise RecipeError(
            f"The held-out samples cannot be treated as fit treats its data: {recipe.stale}. Use "
            "specpr's steps and .sel in fit. Do arithmetic within each sample beforehand."
        )


def _answers(model: xr.Dataset, fitted: Fitted, table: Table) -> tuple[Array, Target]:
    """The rows to test and their labels. Samples that `fit` threw out are tested like any other."""
    rows, first = np.unique(model[ROW].values, return_index=True)
    labels = Coord((), model["actual"].values[first], model["actual"].attrs)
    specimens = model[SPECIMEN].values[first] if SPECIMEN in model else rows
    dropped = np.setdiff1d(np.flatnonzero(~references(table)), rows)
    if dropped.size:
        try:
            names = fitted.responses or [fitted.by]
            columns = np.column_stack([per_observation(table, n).values[dropped] for n in names])
        except LabelError:
            raise LabelError(
                f"fit leaves out {table.dim} {listing(table.labels()[dropped].tolist())}, whose "
                "labels are then unknown. Make the labels a coordinate, or leave those out first."
            ) from None
        known = ~missing(columns).any(axis=1)
        values = columns[known].reshape(-1, *labels.values.shape[1:])
        rows = np.append(rows, dropped[known])
        labels = labels._replace(values=np.concatenate([labels.values, values])[rows.argsort()])
        # The model holds no replicate sets for the samples that `fit` dropped.
        specimens = np.arange(len(rows))
    return np.sort(rows), Target.of(fitted.by, labels, fitted.groups, specimens, fitted.responses)
