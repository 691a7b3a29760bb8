"""The numbers of JCAMP-DX: plain, packed, squeezed, differences and repeats.

McDonald and Wilks, Applied Spectroscopy 42 (1988) 151, define them.
"""

import math
import re

from ...core import FileError
from ..source import require_declared

_VALUE = dict(
    zip("@ABCDEFGHIabcdefghi", [*"0123456789", *(f"-{n}" for n in "123456789")], strict=True)
)
_DIFFERENCE = dict(zip("%JKLMNOPQRjklmnopqr", _VALUE.values(), strict=True))
_REPEAT = dict(zip("STUVWXYZs", "123456789", strict=True))

_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?|[^\s,;]")
_COMPRESSED = re.compile(r"[@%A-Za-s][\d.]*|[+-]?[\d.]+(?:[Ee][+-]\d\d)?|[^\s,;]")
_ONLY_COMPRESSED = re.compile(r"[@%A-DF-Za-df-s]")


def pairs(text: str) -> list[float]:
    """The numbers of an `(XY..XY)` table. Some programs write `176,36, 32822,795`."""
    if re.match(r"\s*-?\d+,\d+[,;]?[ \t]+-?\d+,\d+\s*$", text.lstrip().partition("\n")[0]) and (
        re.search(r"\d,[ \t]", text[:200]) is not None
    ):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    return list(map(_plain, _PLAIN.findall(text)))


def _plain(token: str) -> float:
    try:
        return math.nan if token == "?" else float(token)
    except ValueError:
        raise FileError(f"{token!r} in its data is not a number") from None


def ordinates(text: str, declared: int) -> list[float]:
    """The y values of an `(X++(Y..Y))` table, of which there must be `declared`."""
    lines = [line for line in text.splitlines() if line.strip()]
    if not _ONLY_COMPRESSED.search(text):
        tokens = [token for line in lines for token in _PLAIN.findall(line)[1:]]
        # E is an exponent in plain numbers, and the digit 5 in squeezed ones.
        if (len(tokens) == declared and not {"E", "e"} & set(tokens)) or "e" not in text.lower():
            require_declared(len(tokens), declared)
            return list(map(_plain, tokens))
    values: list[float] = []
    checked = False
    for number, line in enumerate(lines, 1):
        tokens = _COMPRESSED.findall(line)[1:]
        row, on_difference = _expand(tokens, declared + 1 - len(values), values[-1:])
        if checked and row:
            # Some programs close the table with a check of 0.
            if not math.isclose(row[0], values[-1]) and not (
                number == len(lines) and len(row) == 1
            ):
                raise FileError(
                    f"the check value on line {number} of its data is wrong: it is damaged"
                )
            del row[0]
        values += row
        checked = on_difference
    require_declared(len(values), declared)
    return values


def _expand(tokens: list[str], room: int, before: list[float]) -> tuple[list[float], bool]:
    """The values of a line, and whether it ends on a difference."""
    row: list[float] = []
    step: float | None = None
    for token in tokens:
        first, rest = token[0], token[1:]
        if first in _DIFFERENCE and (row or before):
            step = _plain(_DIFFERENCE[first] + rest)
            row.append((row or before)[-1] + step)
        elif first in _REPEAT and row:
            count = int(_REPEAT[first] + rest[:12])
            if len(row) + count - 1 > room:
                raise FileError("it holds more points than it declares: it is damaged")
            last = row[-1]
            row += [last + (step or 0) * turn for turn in range(1, count)]
        else:
            step = None
            row.append(_plain(_VALUE.get(first, first) + rest))
    return row, step is not None
