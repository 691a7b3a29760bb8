"""What the user settles about a table, and what its numbers settle otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...core import Coords, SpecprError, axis, require_option
from ...core.dims import AXIS_UNITS
from ...numerics.arrays import Array
from ..headings import Heading
from ..signal import x_axis
from ..source import InputFile, PathLike

Decimal = Literal[".", ","]

SHORTEST_WAVELENGTH = 150  # nm: an axis that starts lower is not one of wavelengths
_SILICON_LIMIT = 1100  # nm: a range that goes further may as well be in 1/cm
_BEYOND_NEAR_INFRARED = 3400  # nm: no spectrophotometer scans further


@dataclass(frozen=True)
class TableOptions:
    """The arguments of `read` that concern tables."""

    separator: str | None = None
    decimal: str = ""
    samples: str | None = None
    axis: str | None = None
    labels: Sequence[str] = ()
    missing: Sequence[str] = ()
    encoding: str = ""

    def __post_init__(self) -> None:
        require_option("decimal", self.decimal or None, (None, ".", ","))
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise SpecprError(
                f"encoding must be a name such as 'gbk' or 'cp1251', not {self.encoding!r}."
            ) from None

    def source(self, path: PathLike) -> InputFile:
        """The file at `path`, to be read with these options."""
        return InputFile(path, self.encoding, self.decimal)

    def axis_title(self, labels: Array, stated: str) -> str:
        """The title of a numeric axis: as chosen, as stated, or as its range allows; else ""."""
        role = Heading.of(stated).role
        if role in AXIS_UNITS and self.axis in (None, role):
            return stated
        if self.axis:
            return self.axis if self.axis in AXIS_UNITS else ""
        if labels.min() < SHORTEST_WAVELENGTH:
            return ""
        if labels.max() <= _SILICON_LIMIT:
            return "wavelength"
        return "wavenumber" if labels.max() > _BEYOND_NEAR_INFRARED and len(labels) > 50 else ""

    def numeric_axis(self, labels: Array, stated: str) -> Coords:
        """The coordinate of numeric headings: `feature` unless something tells what they are."""
        title = self.axis_title(labels, stated)
        return x_axis(labels, title) if title else axis("feature", labels)
