"""What a benchmark row is. Each `rows_*.py` lists some in `ROWS`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

# SpectroChemPy looks for updates when it is imported.
os.environ.setdefault("SCP_CHECK_UPDATES", "0")
os.environ.setdefault("DOC_BUILDING", "1")


@dataclass(frozen=True)
class Contest:
    """Our public call and a peer's on the same input.

    `agree(our result, the peer's result)` says whether both reached the same answer, or we reached
    a fit at least as good.
    """

    ours: Callable
    peer: Callable
    agree: Callable


@dataclass(frozen=True)
class Row:
    """`prepare()` builds the input and imports the peer, untimed, and returns a `Contest`."""

    work: str
    size: str
    peer: str
    target: float | None  # the peer's time over ours
    prepare: Callable = field(repr=False)


class UnavailableError(Exception):
    """A row cannot run here."""


def public_data():
    """The folder of public measurements."""
    if not os.environ.get("SPECPR_TEST_DATA"):
        raise UnavailableError("SPECPR_TEST_DATA is not set")
    return Path(os.environ["SPECPR_TEST_DATA"]).resolve()
