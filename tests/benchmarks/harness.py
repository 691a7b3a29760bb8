"""What a benchmark row is. Each `rows_*.py` lists some in `ROWS`."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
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
    peer: Callable | None = None
    agree: Callable | None = None


@dataclass(frozen=True)
class Row:
    """`prepare()` builds the input and imports the peer, untimed, and returns a `Contest`.

    `why` is shown if the row falls short: of its target, or without one, of the peer's speed.
    """

    work: str
    size: str
    peer: str
    target: float | None  # the peer's time over ours
    prepare: Callable = field(repr=False)
    why: str = ""
    budget: float = 0.8  # seconds of repeats for each side


class UnavailableError(Exception):
    """A row cannot run here."""


@cache
def scratch():
    """A folder that lasts as long as the benchmark."""
    path = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, path)
    return path


def public_data():
    """The folder of public measurements."""
    if not os.environ.get("SPECPR_TEST_DATA"):
        raise UnavailableError("SPECPR_TEST_DATA is not set")
    return Path(os.environ["SPECPR_TEST_DATA"]).resolve()
