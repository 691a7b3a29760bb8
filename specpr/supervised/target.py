"""What a model is to predict: a class or a number for each observation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import Coord, DataError, LabelError, Table, listing, per_observation
from ..numerics.arrays import Array
from ..preprocess.blank import kinds_of

Labels = str | xr.DataArray | Sequence[Any] | Array

NONE_OF_THESE = "none of these"
_REFERENCES = ("blank", "standard")


@dataclass(frozen=True)
class Target:
    """The known answers.

    `groups` are the classes that are modelled, or None for regression. `y` is the answer as kernels
    take it: a position in `groups` (-1 for another class), or the number itself.
    """

    name: str
    values: Array
    attrs: dict[Any, Any]
    groups: Array | None
    y: Array

    @classmethod
    def of(cls, name: str, labels: Coord, groups: Array | None) -> Target:
        """`labels`, of which none is missing, as classes among `groups` or else as numbers."""
        values = plain(labels.values)
        y = values.astype(float) if groups is None else pd.Index(groups).get_indexer(values)
        return cls(name, values, labels.attrs, groups, y)

    @property
    def classes(self) -> Array:
        """The `groups` of a classifier."""
        assert self.groups is not None
        return self.groups

    def among(self, groups: Array | None) -> Target:
        """The same answers for a model of the classes `groups`."""
        return Target.of(self.name, Coord((), self.values, self.attrs), groups)

    def take(self, rows: Array) -> Target:
        """The answers for some observations."""
        return replace(self, values=self.values[rows], y=self.y[rows])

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


def plain(values: Array) -> Array:
    """Labels as numbers or text that numpy can sort and netCDF can store."""
    if values.dtype.kind in "OT":
        values = np.array(values.tolist())
    return values.astype(str) if values.dtype.kind in "OS" else values


def missing(values: Array) -> Array:
    """Which labels are empty."""
    values = plain(values)
    if values.dtype.kind == "U":
        return np.asarray(np.strings.strip(values) == "")
    return np.asarray(~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values))


def references(table: Table) -> Array:
    """Which observations are blanks or standards."""
    if "kind" not in table.coords_on(table.dim):
        return np.zeros(len(table), bool)
    return np.isin(kinds_of(table), _REFERENCES)


def name_of(by: Labels) -> str:
    """What to call the labels."""
    return by if isinstance(by, str) else str(getattr(by, "name", None) or "label")


def read_target(table: Table, by: Labels, numeric: bool = False) -> tuple[Table, Target]:
    """The labelled observations and their labels. Only blanks and standards may have none."""
    labels, name = per_observation(table, by), name_of(by)
    if numeric and plain(labels.values).dtype.kind not in "fiub":
        raise DataError(f"Regression needs numbers, which {name!r} is not. For classes, use plsda.")
    empty = missing(labels.values)
    unlabelled = empty if empty.all() else empty & ~references(table)
    if unlabelled.any():
        raise LabelError(
            f"{name!r} is missing for {table.dim} {listing(table.labels()[unlabelled].tolist())}. "
            "Fill it in, or leave those out with .drop_sel."
        )
    if empty.any():
        table, labels = table.take(~empty), labels._replace(values=labels.values[~empty])
    return table, Target.of(name, labels, None if numeric else np.unique(plain(labels.values)))


def class_labels(groups: Array, choice: Array, may_reject: bool) -> Array:
    """The classes at `choice`, where -1 is none of them: in words among text, else NaN."""
    if not may_reject:
        return np.asarray(groups[choice])
    if groups.dtype.kind in "fiub":
        return np.asarray(np.append(groups, np.nan)[choice])
    return np.asarray(np.append(groups.astype(str), NONE_OF_THESE)[choice])
