"""Which observations are replicates of one specimen, and so must be left out together."""

from typing import Literal

import numpy as np

from ..core import LabelError, Table, listing, per_observation
from ..core.labels import Labels, missing, name_of, plain
from ..io.headings import Heading
from ..numerics.arrays import Array

Groups = Labels | Literal[False] | None
"""A label for each observation; None for the samples' names; False for no replicates."""


def read_specimens(table: Table, groups: Groups, n_classes: int = 1) -> Array:
    """For each observation, the number of its specimen.

    Specimens are numbered in the order of their labels, so the order of the rows changes nothing.
    Repeated names count as specimens only if there are more distinct names than `n_classes`, and
    more than two. Otherwise they are probably the names of classes.
    """
    specimens = _stated(table, groups, n_classes)
    return (
        plain(table.labels()).argsort(kind="stable").argsort() if specimens is None else specimens
    )


def replicates(table: Table, groups: Groups) -> Array | None:
    """`read_specimens`, or None if no specimen was measured more than once."""
    specimens = _stated(table, groups, 1)
    return specimens if specimens is not None and has_replicates(specimens) else None


def _stated(table: Table, groups: Groups, n_classes: int) -> Array | None:
    if groups is False:
        return None
    if groups is None:
        if (names := _repeated_names(table)) is None:
            return None
        distinct, specimens = np.unique(names, return_inverse=True)
        return specimens if len(distinct) > max(n_classes, 2) else None
    values = per_observation(table, groups).values
    if (empty := missing(values)).any():
        raise LabelError(
            f"{name_of(groups)!r} is missing for {table.dim} "
            f"{listing(table.labels()[empty].tolist())}. Give each a group, if only of its own."
        )
    return np.unique(plain(values), return_inverse=True)[1]


def has_replicates(specimens: Array) -> bool:
    """Whether any specimen was measured more than once."""
    return bool(np.bincount(specimens).max() > 1)


def _repeated_names(table: Table) -> Array | None:
    """The samples' names if any repeats, else None.

    If names repeat in a file, `read` numbers the rows and keeps the names as another coordinate.
    """
    if table.dim != "sample":
        return None
    names = table.labels()
    if names.dtype.kind in "iu":
        headings = {
            name: Heading.of(name.removesuffix("_label")) for name in table.coords_on(table.dim)
        }
        columns = [
            name
            for name, heading in headings.items()
            if heading.role == "sample" and name != table.dim and table.coords[name].dims
        ]
        if columns:
            own = plain(table.coords[min(columns, key=lambda n: headings[n].sureness)].values)
            names = np.where(missing(own), np.strings.add("#", names.astype(str)), own.astype(str))
    names = plain(names)
    ordered = names[names.argsort(kind="stable")]
    return names if (ordered[1:] == ordered[:-1]).any() else None
