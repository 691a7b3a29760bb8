"""Agilent OpenLab `.dx`: a zip of ChemStation binaries, described by `injection.acmd`."""

import tempfile
import zipfile
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from ..dates import iso_time
from ..signal import Signal, Signals
from ..source import InputFile, require_declared
from . import chemstation

NAME = "OpenLab .dx"

_MANIFEST = "injection.acmd"


def recognises(source: InputFile) -> bool:
    """Whether this is a zip archive with OpenLab's description in it."""
    return _MANIFEST in source.archived


def signals(source: InputFile) -> Signals:
    """The spectra, then the detectors' channels, by names such as `DAD1A`."""
    with zipfile.ZipFile(source.path) as archive:
        root = ElementTree.fromstring(archive.read(_MANIFEST))
    injection = leaves(next(root.iterfind("{*}InjectionInfo"), root))
    members = {name.lower(): name for name in source.archived}
    described = [leaves(element) for element in root.iterfind(".//{*}Signal")]
    described.sort(key=lambda about: about.get("Units") != "mAU")
    found: Signals = {}
    for suffix in (".uv", ".ch"):
        for about in described:
            if member := members.get(about.get("TraceId", "").lower() + suffix):
                name = about.get("Description", "").partition(",")[0] or member
                name = member if name in found else name
                found[name] = partial(_read, source, member, injection | about)
    return found


def leaves(element: ElementTree.Element) -> dict[str, str]:
    """The text of the children of an XML element, by tag."""
    texts = {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in element}
    return {tag: text for tag, text in texts.items() if text}


def _read(source: InputFile, member: str, about: dict[str, str]) -> Signal:
    are_spectra = member.lower().endswith(".uv")
    with zipfile.ZipFile(source.path) as archive, tempfile.TemporaryDirectory() as folder:
        unpacked = Path(folder, "signal")  # rainbow reads only from a path
        unpacked.write_bytes(archive.read(member))
        factor = float(about.get("ScaleFactor", 0)) if are_spectra else 0
        signal = chemstation.read(InputFile(unpacked), factor, about.get("Units", ""))
    if are_spectra and (declared := int(about.get("NumberOfRecords", 0))):
        require_declared(len(signal.values), declared, "spectra")
    return signal.about(about.get("SampleName", ""), iso_time(about.get("RunDateTime", "")), about)
