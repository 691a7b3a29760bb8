"""Acquisition times, from each vendor's spelling to ISO 8601."""

import re
from datetime import UTC, datetime

from dateutil import parser

_CLOCK = re.compile(r"\d:\d\d")
_NUMERIC = re.compile(r"(?<!\d)(\d{1,2})([./-])(\d{1,2})\2\d{2,4}")
# A text is parsed once with each of these defaults. If the results differ, it lacks part of a date.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


def iso_time(text: str, other_dates: str = "", day_first: bool = False) -> str:
    """`text` as ISO 8601, or "" if it is not a date and a time, or could be two different ones.

    02/08/2023 is settled only if the format has the `day_first`, or if `other_dates`, written by
    the same software, show the order.
    """
    if not _CLOCK.search(text):
        return ""
    orders = _orders(text, other_dates, day_first)
    has_zone = re.match(r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[-+][\d:]+)$", text) is not None
    try:
        readings = {
            parser.parse(text, default=default, dayfirst=order, fuzzy=True, ignoretz=not has_zone)
            for order in orders
            for default in _DEFAULTS
        }
        return readings.pop().isoformat(timespec="seconds") if len(readings) == 1 else ""
    except (ValueError, OverflowError):
        return ""


def _orders(text: str, other_dates: str, day_first: bool) -> tuple[bool, ...]:
    """The values of dateutil's `dayfirst` that may be right."""
    if not (found := _NUMERIC.search(text)):
        return (False,)  # the year comes first, or the month has a name
    pairs = [(int(a), int(b)) for a, _, b in _NUMERIC.findall(other_dates)]
    if day_first or found[2] == "." or any(12 < first <= 31 for first, _ in pairs):
        return (True,)
    return (False,) if any(second > 12 for _, second in pairs) else (False, True)


def instant(acquired: str) -> datetime:
    """An ISO time as a sort key. Times with and without a zone can be compared."""
    moment = datetime.fromisoformat(acquired)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
