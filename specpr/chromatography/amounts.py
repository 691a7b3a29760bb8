"""What is known to be in each run: the sample sheet's compound columns, or an array."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, Table, listing
from ..core.labels import locate
from ..core.table import coords_of
from ..numerics.arrays import Array
from ..preprocess.blank import kinds_of


@dataclass(frozen=True)
class Amounts:
    """`values` on `(sample, compound)`: 0 where absent, NaN where unknown."""

    names: list[str]
    units: list[str]
    values: Array
    standard: Array
    blank: Array

    @classmethod
    def of(cls, table: Table, given: xr.DataArray | None = None) -> "Amounts":
        """From `given` if there is one, else from the coordinates of `table`."""
        kinds = kinds_of(table)
        standard, blank = kinds == "standard", kinds == "blank"
        if given is None:
            columns = [
                c for c in table.coords.values() if "compound" in c.attrs and c.dims == ("sample",)
            ]
            names = [str(column.attrs["compound"]) for column in columns]
            units = [str(column.attrs.get("units", "")) for column in columns]
            values = (
                np.array([column.values for column in columns], float).reshape(-1, len(table)).T
            )
        else:
            names, values = _from_array(table, given)
            units = [str(given.attrs.get("units", ""))] * len(names)
            if "kind" not in table.coords:
                standard = (values > 0).any(axis=1)
        if (bad := (values < 0) | np.isinf(values)).any():
            raise DataError(
                f"Amounts must be finite and not negative, unlike those of sample "
                f"{listing(table.labels()[bad.any(axis=1)].tolist())}."
            )
        if len(set(names)) < len(names):
            raise LabelError(f"Each compound must be named once, not as in {listing(names)}.")
        values = np.where(np.isnan(values) & (standard | blank)[:, None], 0, values)
        return cls(names, units, values, standard, blank)

    @property
    def calibrated(self) -> Array:
        """Which compounds are in some standard."""
        return np.asarray((self.values[self.standard] > 0).any(axis=0))

    @property
    def calibrated_names(self) -> list[str]:
        """The compounds that are in some standard."""
        return [name for name, has in zip(self.names, self.calibrated, strict=True) if has]

    def on(self, names: list[str]) -> Array:
        """The values for the compounds `names`, NaN for those that have none."""
        padded = np.hstack([self.values, np.full((len(self.values), 1), np.nan)])
        return padded[:, [self.names.index(name) if name in self.names else -1 for name in names]]


def _from_array(table: Table, given: xr.DataArray) -> tuple[list[str], Array]:
    if not isinstance(given, xr.DataArray) or set(given.dims) != {"sample", "compound"}:
        raise LabelError("amounts must be a DataArray on 'sample' and 'compound'.")
    coords = coords_of(given)
    samples = coords["sample"].values
    rows = locate(samples, table.labels())
    if (rows < 0).all() or len(set(samples.tolist())) < len(samples):
        raise LabelError(
            f"amounts must name some of {listing(table.labels().tolist())}, once each; "
            f"it names {listing(samples.tolist())}."
        )
    lacking = (rows < 0) & (kinds_of(table) == "standard")
    if lacking.any():
        raise LabelError(
            f"amounts lacks the standards {listing(table.labels()[lacking].tolist())}."
        )
    values = given.transpose("sample", "compound").values.astype(float)
    names = [str(name) for name in coords["compound"].values]
    return names, np.where(rows[:, None] < 0, np.nan, values[rows])
