"""Every refusal of input, and the wording that they share."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real


class SpecprError(ValueError):
    """Input that specpr refuses. The message names the cause and the way out."""


class LabelError(SpecprError):
    """A dimension, coordinate or label is missing or ambiguous."""


class DataError(SpecprError):
    """The values do not allow the method."""


class RecipeError(SpecprError):
    """The recorded steps cannot be replayed or undone."""


class FileError(SpecprError):
    """A file cannot be read or written."""


def listing(labels: Iterable[object], most: int = 8) -> str:
    """Labels for a message: `'a', 'b' and 3 more`."""
    items = list(labels)
    shown = ", ".join(_show(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def _show(label: object) -> str:
    if isinstance(label, float):
        return f"{label:.8g}"
    return repr(str(label)) if isinstance(label, str) else str(label)


def require_option(name: str, value: object, options: Collection[object]) -> None:
    """Refuse a `value` of the argument `name` that is not among `options`."""
    if not any(
        value is option or (isinstance(value, str) and value == option) for option in options
    ):
        raise SpecprError(f"{name} must be one of {listing(options, 30)}, not {value!r}.")


def require_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """`value` as an int, refused unless it is a whole number from `low` to `high`."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    count = int(value) if whole else low - 1  # type: ignore[call-overload]
    if count < low or (high is not None and count > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise SpecprError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(count)


def require_number(name: str, value: object, positive: bool = False) -> float:
    """`value` as a float, refused unless it is a finite number."""
    if not isinstance(value, Real) or not math.isfinite(float(value)) or (positive and value <= 0):
        raise SpecprError(f"{name} must be a {'positive ' * positive}number, not {value!r}.")
    return float(value)
