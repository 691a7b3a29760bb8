"""Waters MassLynx `.raw`: the diode-array function and the analogue channels, through rainbow."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, run
from ..source import InputFile, require_declared, require_size, require_values
from .text import Fields

NAME = "MassLynx .raw"

_FUNCTIONS = "_functns.inf"
_FUNCTION_BYTES, _TYPE_MASK, _DIODE_ARRAY = 416, 31, 12
_PAIR_BYTES = 6
_DECIMALS = 3  # of the stored wavelengths, which rainbow would round to whole numbers


def recognises(source: InputFile) -> bool:
    """Whether this is a run's folder, or a function's file in one."""
    return _FUNCTIONS in source.members or bool(_function_number(source.path.name))


def _function_number(name: str) -> int:
    found = re.fullmatch(r"_func(\d{3})\.dat", name.lower())
    return int(found[1]) if found else 0


def signals(source: InputFile) -> Signals:
    """The diode-array functions, then the analogue channels. Mass spectra are left out."""
    from rainbow.waters import masslynx

    folder = source if source.is_folder else InputFile(source.path.parent)
    members = folder.members
    if _FUNCTIONS not in members:
        raise FileError("_FUNCTNS.INF, which describes it, is missing")
    types = InputFile(members[_FUNCTIONS]).data[::_FUNCTION_BYTES]
    require_declared(sum(map(bool, map(_function_number, members))), len(types), "functions")
    found: Signals = {}
    for name, path in members.items():
        number = _function_number(name) if source.is_folder or path == source.path else 0
        if number and types[number - 1] & _TYPE_MASK == _DIODE_ARRAY:
            found[path.name] = partial(_spectra, path, members)
    if source.is_folder and "_chroms.inf" in members:
        for number, info in enumerate(masslynx.parse_chroinf(str(members["_chroms.inf"])), 1):
            if channel := members.get(f"_chro{number:03}.dat"):
                found[channel.name] = partial(_channel, channel, info, members)
    return found


def _spectra(path: Path, members: dict[str, Path]) -> Signal:
    from rainbow.waters import masslynx

    if (index := members.get(f"{path.stem.lower()}.idx")) is None:
        raise FileError(f"{path.stem}.IDX, which describes {path.name}, is missing")
    require_size(size := InputFile(path).size, "it takes")
    time, counts, _ = masslynx.parse_funcidx(str(index))
    require_values(total := int(counts.sum(dtype=int)))
    require_declared(size // _PAIR_BYTES, total, f"values in {path.name}")
    if (counts != counts[0]).any():
        raise FileError(f"the spectra in {path.name} differ in length")
    # Check the wavelengths first. Each damaged one would add a column to the array.
    arguments = (str(path), counts, _DECIMALS, 10.0**-_DECIMALS)
    wavelength, _ = masslynx.parse_funcdat6(*arguments, labels_only=True)
    require_declared(len(wavelength), counts[0], "wavelengths")
    _, values = masslynx.parse_funcdat6(*arguments)
    return _described(run(time, values, None, wavelength), members)


def _channel(path: Path, info: Any, members: dict[str, Path]) -> Signal:
    from rainbow.waters import masslynx

    require_size(InputFile(path).size, "it takes")
    if (parsed := masslynx.parse_chrodat(str(path), *info)) is None:
        raise FileError(f"{path.name} holds no data")
    return _described(run(parsed.xlabels, parsed.data, parsed.metadata.get("unit")), members)


def _described(signal: Signal, members: dict[str, Path]) -> Signal:
    header = InputFile(members["_header.txt"]).text if "_header.txt" in members else ""
    fields = Fields.of((line.lstrip("$") for line in header.splitlines()), ":")
    when = iso_time(f"{fields.find('Acquired Date')} {fields.find('Acquired Time')}")
    return signal.about(fields.find("Acquired Name"), when, fields)
