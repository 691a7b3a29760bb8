"""Agilent MassHunter: the diode array's files in `<run>.d/AcqData`, decoded by rainbow."""

from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, run
from ..source import InputFile, require_size
from .openlab import leaves

NAME = "MassHunter .d"

_DETECTORS = ("dad", "mwd", "vwd")


def _folder(source: InputFile) -> Path | None:
    if source.is_folder:
        return (
            source.path if source.path.name.lower() == "acqdata" else source.members.get("acqdata")
        )
    is_part = source.path.suffix.lower() in (".sp", ".cg")
    return source.path.parent if is_part and source.path.name[:3].lower() in _DETECTORS else None


def recognises(source: InputFile) -> bool:
    """Whether this is a run's folder, or a detector's file in one."""
    return _folder(source) is not None


def signals(source: InputFile) -> Signals:
    """The spectra, such as `DAD1.sp`, then the channels, such as `DAD1A.cg`."""
    from rainbow.agilent import masshunter

    members = InputFile(_folder(source) or source.path).members
    own = {name: path for name, path in members.items() if name.startswith(_DETECTORS)}
    require_size(sum(path.stat().st_size for path in own.values()), "it takes")
    spectra: Signals = {}
    channels: Signals = {}
    for name, path in own.items():
        if source.is_folder or path.name == source.path.name:
            if name.endswith(".sp"):
                spectra[path.name] = partial(_spectra, path, members)
            elif name.endswith(".cg") and (index := members.get(f"{name[:-3]}.cd")):
                for channel in masshunter.read_dad_signals(str(index)) or ():
                    key = f"{path.stem}{channel['letter']}.cg"
                    channels[key] = partial(_channel, path, channel, members)
    return spectra | channels


def _spectra(path: Path, members: dict[str, Path]) -> Signal:
    from rainbow.agilent import masshunter

    if (index := members.get(f"{path.stem.lower()}.sd")) is None:
        raise FileError(f"{path.stem}.sd, which describes {path.name}, is missing")
    if (parsed := masshunter.parse_dadspectra(str(path), str(index))) is None:
        raise FileError(f"{path.name} does not hold what {index.name} says: it is cut or damaged")
    return _signal(parsed, parsed.ylabels, members)


def _channel(path: Path, channel: dict[str, Any], members: dict[str, Path]) -> Signal:
    from rainbow.agilent import masshunter

    if not (parsed := masshunter.parse_dadchroms(str(path), [channel], telemetry=True)):
        raise FileError(f"{path.name} lacks channel {channel['letter']}: it is cut or damaged")
    return _signal(parsed[0], parsed[0].metadata.get("wavelength"), members)


def _signal(parsed: Any, wavelength: Any, members: dict[str, Path]) -> Signal:
    about = dict(parsed.metadata)
    if path := members.get("sample_info.xml"):
        fields = map(leaves, ElementTree.fromstring(InputFile(path).data))
        about |= {field.get("Name", ""): field.get("Value", "") for field in fields}
    signal = run(parsed.xlabels, parsed.data, about.get("unit"), wavelength)
    return signal.about(about.get("Sample Name", ""), iso_time(about.get("AcqTime", "")), about)
