"""The `.pr` accessor: every registered method, bound to a DataArray or a Dataset."""

import functools
from collections.abc import Callable
from typing import Any

import xarray as xr

from . import chromatography, cluster, factor, io, preprocess, report, supervised  # noqa: F401
from .core import METHODS
from .plot import plot
from .plot.registry import VIEWS


class Plots:
    """`x.pr.plot()` draws the natural view, and `x.pr.plot.name(...)` a named one."""

    def __init__(self, data: xr.DataArray | xr.Dataset) -> None:
        self._data = data


class Accessor:
    """specpr's methods. `x.pr.name(...)` is `specpr.name(x, ...)`."""

    def __init__(self, data: xr.DataArray | xr.Dataset) -> None:
        self._data = data

    @property
    def plot(self) -> Plots:
        """`x.pr.plot()` draws the natural view, and `x.pr.plot.name(...)` a named one."""
        return Plots(self._data)


def _forward(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def bound(self: Accessor | Plots, *args: Any, **kwargs: Any) -> Any:
        return function(self._data, *args, **kwargs)

    return bound


for _name, _function in METHODS.items():
    setattr(Accessor, _name, _forward(_function))
for _name, _function in (VIEWS | {"__call__": plot}).items():
    setattr(Plots, _name, _forward(_function))


class _Uncached:
    """Makes an accessor at each use.

    xarray would keep it on the array that it refers to. That cycle holds every step of a chain in
    memory until the garbage collector happens to run.
    """

    def __get__(self, data: xr.DataArray | xr.Dataset | None, owner: type) -> Any:
        return Accessor if data is None else Accessor(data)


# Registering warns if another package has taken the name.
xr.register_dataarray_accessor("pr")(Accessor)  # type: ignore[no-untyped-call]
xr.register_dataset_accessor("pr")(Accessor)  # type: ignore[no-untyped-call]
xr.DataArray.pr = xr.Dataset.pr = _Uncached()  # type: ignore[attr-defined]
