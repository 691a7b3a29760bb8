"""What a model is to predict: a class or a number for each observation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import Coord, Coords, DataError, LabelError, Table, axis, listing, per_observation
from ..core.labels import Labels, missing, name_of, plain
from ..numerics.arrays import Array
from ..preprocess.blank import kinds_of
from ..preprocess.replicates import Groups, read_specimens

NONE_OF_THESE = "none of these"
_REFERENCES = ("blank", "standard")


@dataclass(frozen=True)
class Target:
    """The known answers.

    `groups` are the classes that are modelled, or None for regression. `y` is the answer as kernels
    take it: a position in `groups` (-1 for another class), or the number itself. Replicates share
    their number in `specimens`. Several `responses`, given with their units, are columns of `y`.
    """

    name: str
    values: Array
    attrs: dict[Any, Any]
    groups: Array | None
    y: Array
    specimens: Array
    responses: dict[str, str]

    @classmethod
    def of(
        cls,
        name: str,
        labels: Coord,
        groups: Array | None,
        specimens: Array,
        responses: dict[str, str],
    ) -> Target:
        """`labels`, of which none is missing, as classes among `groups` or else as numbers."""
        values = plain(labels.values)
        y = values.astype(float) if groups is None else pd.Index(groups).get_indexer(values)
        return cls(name, values, labels.attrs, groups, y, specimens, responses)

    @property
    def classes(self) -> Array:
        """The `groups` of a classifier."""
        assert self.groups is not None
        return self.groups

    @property
    def response_dims(self) -> tuple[str, ...]:
        """The dimensions of one observation's answer."""
        return ("response",) if self.responses else ()

    @property
    def n_specimens(self) -> int:
        """How many independent samples there are."""
        return len(np.unique(self.specimens))

    def among(self, groups: Array | None) -> Target:
        """The same answers for a model of the classes `groups`."""
        labels = Coord((), self.values, self.attrs)
        return Target.of(self.name, labels, groups, self.specimens, self.responses)

    def take(self, rows: Array) -> Target:
        """The answers for some observations."""
        values, y, specimens = self.values[rows], self.y[rows], self.specimens[rows]
        return replace(self, values=values, y=y, specimens=specimens)

    def require_classes(self, fewest: int = 2, members: int = 2) -> None:
        """Refuse fewer than `fewest` classes, or a class with fewer than `members` samples."""
        sizes = np.bincount(self.y[self.y >= 0], minlength=len(self.classes))
        if len(sizes) < fewest:
            raise DataError(
                f"{self.name!r} has the single class {listing(self.classes.tolist())}, and this "
                "needs two or more. To model one class by itself, use simca."
            )
        if (sizes < members).any():
            advice = "Measure more, merge it with another class, or leave it out with .drop_sel."
            if self.values.dtype.kind == "f" and (sizes < members).mean() > 0.5:
                advice = "To predict a quantity, use pls."
            raise DataError(
                f"Class {listing(self.classes[sizes < members].tolist())} of {self.name!r} has "
                f"only one sample. {advice}"
            )


def references(table: Table) -> Array:
    """Which observations are blanks or standards."""
    if "kind" not in table.coords_on(table.dim):
        return np.zeros(len(table), bool)
    return np.isin(kinds_of(table), _REFERENCES)


def read_target(
    table: Table, by: Labels, numeric: bool = False, groups: Groups = False
) -> tuple[Table, Target]:
    """The labelled observations and their labels. Only blanks and standards may have none."""
    responses = _responses(table, by) if numeric else {}
    columns = responses or {name_of(by): per_observation(table, by)}
    empty = np.zeros(len(table), bool)
    for name, labels in columns.items():
        if numeric and plain(labels.values).dtype.kind not in "fiub":
            raise DataError(
                f"Regression needs numbers, which {name!r} is not. For classes, use plsda."
            )
        own = missing(labels.values)
        if (unlabelled := own if own.all() else own & ~references(table)).any():
            raise LabelError(
                f"{name!r} is missing for {table.dim} "
                f"{listing(table.labels()[unlabelled].tolist())}. "
                "Fill it in, or leave those out with .drop_sel."
            )
        empty |= own
    if responses:
        labels = _side_by_side(list(responses.values()))
    if empty.any():
        table, labels = table.take(~empty), labels._replace(values=labels.values[~empty])
    classes = None if numeric else np.unique(plain(labels.values))
    specimens = read_specimens(table, groups, 1 if classes is None else len(classes))
    units = {name: coord.attrs.get("units", "") for name, coord in responses.items()}
    return table, Target.of(", ".join(columns), labels, classes, specimens, units)


def names_responses(table: Table, by: Labels) -> bool:
    """Whether `by` lists the names of coordinates, and not a class for each observation."""
    if not (isinstance(by, list | tuple) and by and all(isinstance(name, str) for name in by)):
        return False
    return len(by) != len(table) or bool(set(by) & set(table.coords))


def _responses(table: Table, by: Labels) -> dict[str, Coord]:
    """Several quantities by name, from a list of names or a table; none if `by` is one quantity."""
    if isinstance(by, xr.DataArray) and by.ndim == 2 and table.dim in by.dims:
        (across,) = set(by.dims) - {table.dim}
        names = [str(name) for name in by[across].values]
        columns: list[Labels] = [by.isel({across: n}, drop=True) for n in range(len(names))]
    elif names_responses(table, by):
        names = [str(name) for name in by]
        columns = list(names)
    else:
        return {}
    if len(set(names)) < len(names):
        raise LabelError(f"The responses {listing(names)} repeat. Name each once.")
    return {name: per_observation(table, each) for name, each in zip(names, columns, strict=True)}


def _side_by_side(columns: list[Coord]) -> Coord:
    units = {column.attrs.get("units") for column in columns}
    shared = {"units": units.pop()} if len(units) == 1 else {}
    return Coord((), np.column_stack([column.values for column in columns]).astype(float), shared)


def class_labels(groups: Array, choice: Array, may_reject: bool) -> Array:
    """The classes at `choice`, where -1 is none of them: in words among text, else NaN."""
    if not may_reject:
        return np.asarray(groups[choice])
    if groups.dtype.kind in "fiub":
        return np.asarray(np.append(groups, np.nan)[choice])
    return np.asarray(np.append(groups.astype(str), NONE_OF_THESE)[choice])


def response_axis(responses: dict[str, str]) -> Coords:
    """The coordinates along `response`: the names, and the units if they differ."""
    units = Coord(("response",), np.array(list(responses.values())), {})
    differ = len(set(responses.values())) > 1
    return axis("response", list(responses)) | ({"response_units": units} if differ else {})
