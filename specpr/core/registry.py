"""The list of public methods, from which the accessor and the contract test are built."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

METHODS: dict[str, Callable[..., Any]] = {}


def method(function: Function) -> Function:
    """Offer `function(x, ...)` as `x.pr.function(...)`."""
    METHODS[function.__name__] = function
    return function
