"""What the instruments' text exports have in common."""

import re
from collections import Counter
from collections.abc import Iterable

from ...core import FileError
from ..headings import plain
from ..source import InputFile
from ..tables.cells import Cells
from ..tables.layout import label_value


class Fields(dict[str, str]):
    """The names and values of a header. The first value of a name counts."""

    @classmethod
    def of(cls, lines: Iterable[str], separator: str) -> "Fields":
        """The fields of lines that each hold a name, the separator and a value."""
        fields = cls()
        for line in lines:
            name, _, value = line.partition(separator)
            if value := value.strip(f' \t"{separator}'):
                fields.setdefault(name.strip(' \t"'), value)
        return fields

    def find(self, *names: str) -> str:
        """The value of the first of `names` that is there, however it is spelled; else ""."""
        found = {plain(name): value for name, value in reversed(self.items())}
        return next((found[name] for name in map(plain, names) if name in found), "")

    def number(self, name: str, default: float | None = None) -> float:
        """A value that is not a count, with either decimal mark."""
        text = self.find(name)
        if not text and default is not None:
            return default
        value = label_value(text)
        if value != value:
            raise FileError(f"its header has no number for {name!r}: it is cut or damaged")
        return value

    def count(self, name: str) -> int:
        """A count, whose digits may be grouped."""
        digits = re.sub(r"[.,' ](?=\d{3}\b)|\.0*$", "", self.find(name))
        return int(digits) if digits.isdecimal() else int(self.number(name))


def rows_after(source: InputFile, start: int, stop: int | None, separator: str | None) -> Cells:
    """The cells of a stretch of the text, which know their lines in the whole of it."""
    return Cells.of(source.text, separator, source.decimal, start, stop)


def require_line_end(source: InputFile, cells: Cells) -> None:
    """Refuse a text without its last line end: in short rows, the only sign of a cut."""
    if len(cells) and not source.ends_line:
        raise FileError(
            f"it stops in the middle of {cells.place(-1)}, so it seems cut. "
            "If it is whole, add a line end"
        )


def require_last_line(source: InputFile, cells: Cells) -> None:
    """Refuse a text that stops inside its last number, which no count of rows would show."""
    if source.ends_line or len(cells) < 3:
        return
    rows = list(cells[1:][-12:].rows())
    *earlier, last = (len(re.sub(r"^[^.,]*", "", row[-1])) for row in rows)
    if len(rows[-1]) < len(rows[-2]) or (len(earlier) > 10 and last < min(earlier)):
        raise FileError(f"it stops in the middle of {cells.place(-1)}: it is cut")


def distinct(names: Iterable[str]) -> list[str]:
    """`names`, with a number after each that has come before."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered
