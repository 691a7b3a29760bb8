"""Find out whether a `fit` function is a plain chain of specpr's methods.

It is called on a stand-in that has no values and no labels, only `.pr` and `.scores`. If it gets to
the end, nothing in it can depend on the data except through its recorded steps.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from ..core import METHODS


class _Looked(BaseException):
    """The function looked at its data. No `except Exception` of its own can swallow this."""


def is_plain_chain(fit: Callable[[Any], object]) -> bool:
    """Whether `fit` only calls methods through `.pr`, each on the result of the one before."""
    latest: list[object] = []

    def look(*_: object, **__: object) -> NoReturn:
        latest.clear()
        raise _Looked

    def follow(stand_in: object) -> object:
        if not latest or latest[0] is not stand_in:
            look()
        latest[0] = StandIn()
        return latest[0]

    class Methods:
        def __init__(self, stand_in: object) -> None:
            self._stand_in = stand_in

        def __getattr__(self, name: str) -> Callable[..., object]:
            return (lambda *_, **__: follow(self._stand_in)) if name in METHODS else look()

    class StandIn:
        def __getattribute__(self, name: str) -> object:
            return Methods(self) if name == "pr" else self if name == "scores" else look()

    for name in _OPERATORS.split():
        setattr(StandIn, f"__{name}__", look)
    latest.append(StandIn())
    try:
        result = fit(latest[0])
    except (_Looked, Exception):
        return False
    return bool(latest) and result is latest[0]


_OPERATORS = """bool len iter contains getitem setitem setattr repr str format eq ne lt le gt ge
float int abs neg add radd sub rsub mul rmul truediv rtruediv pow matmul rmatmul array"""
