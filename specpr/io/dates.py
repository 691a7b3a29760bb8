"""Acquisition times, from each vendor's spelling to ISO 8601."""

import re
from datetime import UTC, datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?\s*(?:([ap])m\b)?")
_NUMERIC = re.compile(r"(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})")


def iso_time(text: str, other_dates: str = "") -> str:
    """`text` as ISO 8601, or "" if it is not a date and a time, or could be two different ones.

    02/08/2023 is settled only if `other_dates`, written by the same software, show the order.
    """
    try:
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?!.*[ap]m)", text, re.IGNORECASE):
            return datetime.fromisoformat(text).isoformat(timespec="seconds")
        if not (clock := _CLOCK.search(text := text.lower())):
            return ""
        hour = int(clock[1]) % 12 + 12 * (clock[4] == "p") if clock[4] else int(clock[1])
        year, month, day = _date(text.replace(clock[0], " "), other_dates)
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        return datetime(year, month, day, hour, int(clock[2]), int(clock[3] or 0)).isoformat()
    except ValueError:
        return ""


def _date(text: str, other_dates: str) -> tuple[int, int, int]:
    if named := re.search("|".join(_MONTHS), text):
        day, year = map(int, re.findall(r"\d+", text)[:2])
        return year, _MONTHS.index(named[0]) + 1, day
    if not (found := _NUMERIC.search(text)):
        raise ValueError(text)
    first, second, last = int(found[1]), int(found[3]), int(found[4])
    if len(found[1]) == 4:
        return first, second, last
    pairs = [(int(a), int(b)) for a, _, b, _ in _NUMERIC.findall(f"{text} {other_dates}")]
    if found[2] == "." or first == second or any(12 < a <= 31 for a, _ in pairs):
        return last, second, first
    if any(b > 12 for _, b in pairs):
        return last, first, second
    raise ValueError(text)


def instant(acquired: str) -> datetime:
    """An ISO time as a sort key. Times with and without a zone can be compared."""
    moment = datetime.fromisoformat(acquired)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
