"""One module for each instrument format, and the choice among them by content.

Each has a `NAME`, `recognises(source)` and `signals(source)`. A reader that meets damage raises a
FileError with the cause alone; `source.reading` adds the file's name.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...core import FileError, listing
from ..headings import plain
from ..signal import Signal, Signals
from ..source import Source, stem
from ..tables import table
from ..tables.options import TableOptions
from ..tables.workbook import is_workbook


class Format(Protocol):
    """What a format's module offers."""

    NAME: str

    def recognises(self, source: Source) -> bool:
        """Whether `source` is in this format."""

    def signals(self, source: Source) -> Signals:
        """The signals of `source`, with the default first."""


def _formats() -> tuple[Format, ...]:
    """Binary formats come first, since looking for a text format decodes the file."""
    from . import (
        agilent_folder,
        andi,
        cary,
        chemstation,
        chemstation_csv,
        chromeleon,
        empower,
        jasco,
        jcamp,
        masshunter,
        masslynx,
        ocean,
        openlab,
        shimadzu,
    )

    return (
        masshunter,
        agilent_folder,
        masslynx,
        chemstation,
        openlab,
        andi,
        jcamp,
        shimadzu,
        chromeleon,
        empower,
        chemstation_csv,
        cary,
        ocean,
        jasco,
    )


TABLE = "table"


@dataclass(frozen=True)
class Opened:
    """The format of a file and its signals, not yet read."""

    format: str
    signals: Signals

    def read(self, name: str | None = None) -> Signal:
        """The signal called `name`, in any case and with or without extension, or the default."""
        if not self.signals:
            raise FileError(f"it is in the format {self.format}, but holds no signal")
        chosen = next(iter(self.signals) if name is None else self._called(name), None)
        if chosen is None:
            raise FileError(f"it has no signal {name!r}. Choose among {listing(self.signals, 30)}")
        try:
            with np.errstate(all="ignore"):  # damaged bytes make any number
                signal = self.signals[chosen]()
            if np.isinf(signal.values).any():
                raise FileError("it holds infinite values: it is damaged")
        except FileError as error:
            if self.format == TABLE and str(error).startswith("it holds no"):
                raise FileError(f"{error}. {known_formats()}") from error
            raise
        return signal

    def _called(self, name: str) -> Iterator[str]:
        yield from (key for key in self.signals if key == name)
        yield from (key for key in self.signals if plain(name) in (plain(key), plain(stem(key))))


def known_formats() -> str:
    """A sentence that lists what can be read."""
    names = ", ".join(module.NAME for module in _formats())
    return f"specpr reads {names}, and tables in CSV, TSV or xlsx"


def identify(source: Source) -> Format | None:
    """The instrument format of `source`, if it has one."""
    return next((module for module in _formats() if module.recognises(source)), None)


def open_source(source: Source, options: TableOptions) -> Opened:
    """`source` as an instrument's file, else as a table."""
    source.decimal = options.decimal
    if module := identify(source):
        return Opened(module.NAME, module.signals(source))
    if not source.is_folder and not source.size:
        raise FileError(f"it is empty. {known_formats()}")
    if not is_workbook(source) and not source.text:
        raise FileError(f"it is in no format that specpr knows. {known_formats()}")
    return Opened(TABLE, table.signals(source, options))
