"""The list of named plots, from which `x.pr.plot` is built."""

import functools
from collections.abc import Callable
from typing import Any, cast

import xarray as xr

from ..core import SpecprError, kind_of, listing
from ..core.registry import Function
from .access import require_some
from .text import supply_fonts

VIEWS: dict[str, Callable[..., Any]] = {}


def view(*needs: str, arrays: bool = False) -> Callable[[Function], Function]:
    """Offer a function as `x.pr.plot.name()`, for results with the variables `needs`.

    With `arrays` it takes a DataArray too; with no `needs`, only that.
    """

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def draw(data: Any, /, *args: Any, **options: Any) -> Any:
            _require_fit(function.__name__, data, needs, arrays)
            given = options.get("ax")
            before = set(given.figure.axes) - {given} if given is not None else set()
            ax = function(data, *args, **options)
            supply_fonts(panel for panel in ax.figure.axes if panel not in before)
            return ax

        VIEWS[function.__name__] = draw
        return cast(Function, draw)

    return register


def _require_fit(name: str, data: Any, needs: tuple[str, ...], arrays: bool) -> None:
    if isinstance(data, xr.DataArray) and (arrays or not needs):
        require_some(data.size, "the data is empty. Check the selection")
    elif not needs:
        raise SpecprError(f"plot.{name} draws a DataArray. Choose one variable of the result.")
    elif not isinstance(data, xr.Dataset):
        raise SpecprError(f"plot.{name} draws a result with {listing(needs)}, not an array.")
    elif missing := [variable for variable in needs if variable not in data]:
        raise SpecprError(
            f"plot.{name} needs {listing(missing)}, which this {kind_of(data) or 'Dataset'} "
            "result lacks. Call plot() for its own view."
        )
    else:
        empty = [dim for dim, size in data.sizes.items() if not size]
        require_some(not set(empty) - {"compound", "peak"}, f"there is no {listing(empty)}")
