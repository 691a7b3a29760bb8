"""An Agilent `.D` folder from ChemStation or OpenLab."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...core import FileError
from ..signal import Signal, Signals
from ..source import InputFile
from . import chemstation, chemstation_csv

NAME = "Agilent .D"

# In order of preference: the stored spectra, their export, then channels with absorbance first.
_MEMBERS: list[tuple[str, Callable[[InputFile], Signal]]] = [
    (r"(?!fld).*\.uv", chemstation.read),
    (r"dad\d*\.csv", chemstation_csv.read),
    (r"(dad|mwd|vwd).*\.ch", chemstation.read),
    (r".*\.(uv|ch)", chemstation.read),
]


def recognises(source: InputFile) -> bool:
    """Whether this is one run's folder. A folder of loose `.uv` files holds many runs."""
    if source.path.suffix.lower() != ".d":
        own_names = r"[a-z]{3,4}\d[a-z]?\.(uv|ch)|dad\d\.csv"
        found = [name for name in source.members if re.fullmatch(r".*\.(uv|ch)|dad\d\.csv", name)]
        is_detector = all(re.match(r"dad|mwd|vwd|fld|rid|adc|fid|els|tcd", name) for name in found)
        return bool(found) and is_detector and all(re.fullmatch(own_names, n) for n in found)
    return bool(signals(source))


def signals(source: InputFile) -> Signals:
    """The signals by the names of their files."""
    found: Signals = {}
    for pattern, read in _MEMBERS:
        for name, path in source.members.items():
            if re.fullmatch(pattern, name):
                found.setdefault(path.name, partial(_read_member, read, path))
    return found


def _read_member(read: Callable[[InputFile], Signal], path: Path) -> Signal:
    try:
        return read(InputFile(path))
    except FileError as error:
        raise FileError(f"in {path.name}, {error}") from error
