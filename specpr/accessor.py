"""The `.pr` accessor: every registered method, bound to a DataArray or a Dataset."""

import functools
from collections.abc import Callable
from typing import Any

import xarray as xr

from . import chromatography, cluster, factor, io, preprocess, supervised  # noqa: F401
from .core import METHODS


class Accessor:
    """specpr's methods. `x.pr.name(...)` is `specpr.name(x, ...)`."""

    def __init__(self, data: xr.DataArray | xr.Dataset) -> None:
        self._data = data


def _forward(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def bound(self: Accessor, *args: Any, **kwargs: Any) -> Any:
        return function(self._data, *args, **kwargs)

    return bound


for _name, _function in METHODS.items():
    setattr(Accessor, _name, _forward(_function))

xr.register_dataarray_accessor("pr")(Accessor)  # type: ignore[no-untyped-call]
xr.register_dataset_accessor("pr")(Accessor)  # type: ignore[no-untyped-call]
