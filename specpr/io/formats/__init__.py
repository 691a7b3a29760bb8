"""One module for each instrument format, and the choice among them by content.

Each has a `NAME`, `recognises(source)` and `signals(source)`. A reader that meets damage raises a
FileError with the cause alone; `source.reading` adds the file's name.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

import numpy as np

from ...core import FileError, listing
from ..headings import plain
from ..signal import Signal, Signals
from ..source import InputFile, stem
from ..tables import table
from ..tables.layout import label_value
from ..tables.options import TableOptions
from ..tables.workbook import is_workbook


class Format(Protocol):
    """What a format's module offers."""

    NAME: str

    def recognises(self, source: InputFile) -> bool:
        """Whether `source` is in this format."""

    def signals(self, source: InputFile) -> Signals:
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
        galactic,
        jasco,
        jcamp,
        lcd,
        masshunter,
        masslynx,
        ocean,
        omnic,
        openlab,
        opus,
        shimadzu,
        uvprobe,
    )

    return (
        masshunter,
        agilent_folder,
        masslynx,
        chemstation,
        openlab,
        andi,
        lcd,
        uvprobe,
        opus,
        omnic,
        galactic,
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
        """The one signal with `name` in its name or as its wavelength, or else the default."""
        if not self.signals:
            raise FileError(f"it is in the format {self.format}, but holds no signal")
        return self._checked(next(iter(self.signals)) if name is None else self._called(str(name)))

    def _checked(self, chosen: str) -> Signal:
        try:
            with np.errstate(all="ignore"):  # damaged bytes may decode to NaN or overflow
                signal = self.signals[chosen]()
            if np.isinf(signal.values).any():
                raise FileError("it holds infinite values: it is damaged")
        except FileError as error:
            if self.format == TABLE and str(error).startswith("it holds no"):
                raise FileError(f"{error}. {known_formats()}") from error
            raise
        return signal

    def _called(self, name: str) -> str:
        wavelength = label_value(name)
        tests: list[Callable[[str], bool]] = [
            lambda key: key == name,
            lambda key: plain(name) in (plain(key), plain(stem(key))),
            lambda key: wavelength > 0 and self._is_channel_at(key, wavelength),
            lambda key: _is_part(name, key),
        ]
        found = next(filter(None, (list(filter(test, self.signals)) for test in tests)), [])
        if len(found) > 1:
            raise FileError(f"{name!r} fits the signals {listing(found, 30)}. Choose one")
        if not found:
            raise FileError(f"it has no signal {name!r}. Choose among {listing(self.signals, 30)}")
        return found[0]

    def _is_channel_at(self, key: str, wavelength: float) -> bool:
        """Whether a signal was measured at this wavelength. Few names say so, so it is read."""
        with suppress(FileError):
            channel = self._checked(key).coords.get("wavelength")
            return channel is not None and not channel.dims and bool(channel.values == wavelength)
        return False


def _is_part(name: str, key: str) -> bool:
    """Whether `name` is a run of the words and numbers of `key`. `Ch1` is no part of `Ch10`."""
    pieces = [plain(piece) for piece in re.findall(r"\d+|[^\W\d_]+", key)]
    return any(plain(name) in accumulate(pieces[start:]) for start in range(len(pieces)))


def known_formats() -> str:
    """A sentence that lists what can be read."""
    names = ", ".join(module.NAME for module in _formats())
    return f"specpr reads {names}, and tables in CSV, TSV or xlsx"


def identify(source: InputFile) -> Format | None:
    """The instrument format of `source`, if it has one."""
    return next((module for module in _formats() if module.recognises(source)), None)


def open_source(source: InputFile, options: TableOptions) -> Opened:
    """`source` as an instrument's file, else as a table."""
    if module := identify(source):
        return Opened(module.NAME, module.signals(source))
    if not source.is_folder and not source.size:
        raise FileError(f"it is empty. {known_formats()}")
    if not is_workbook(source) and not source.encoding:
        raise FileError(f"it is in no format that specpr knows. {known_formats()}")
    return Opened(TABLE, table.signals(source, options))
