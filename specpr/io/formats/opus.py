"""Bruker OPUS, whose extensions are numbers, decoded by brukeropus."""

import struct
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from ...core import FileError
from ..dates import iso_time
from ..signal import Signal, Signals, spectrum
from ..source import CUT, ZERO_FILLED, InputFile
from .binary import require_no_zero_fill
from .text import distinct

NAME = "Bruker OPUS"

# The blocks that hold a result, in order of preference. Single beams and the rest come after them.
_RESULTS = {
    "a": "absorbance",
    "t": "transmittance",
    "r": "reflectance",
    "atr": "ATR units",
    "km": "Kubelka-Munk",
    "logr": "log(1/R)",
    "ra": "",
    "e": "",
    "pas": "",
}
_PREFERRED = (*_RESULTS, "sm", "rf")
_AXES = {"WN": "1/cm", "MI": "micrometers", "NM": "nm", "MIN": "min"}
_ENTRY = 12  # bytes for each block in the directory


def recognises(source: InputFile) -> bool:
    """Whether the file opens with OPUS's mark."""
    return source.head.startswith(b"\n\n\xfe\xfe")


def signals(source: InputFile) -> Signals:
    """The blocks by their short names. `a (2)` is an earlier version of `a`."""
    from brukeropus.file.block import pair_data_and_status_blocks

    data = source.data
    blocks = _blocks(data)
    pairs = pair_data_and_status_blocks(blocks)  # the latest first
    # If the result is damaged, refuse the file. Reading a single beam or an earlier version instead
    # would give wrong values.
    plain = sorted((b for b in blocks if b.is_data() and not b.type[-1]), key=lambda b: b.start)
    latest = {b.get_data_key(): b for b in plain if b.get_data_key() in _RESULTS}
    if set(latest.values()) - {block for block, _ in pairs}:
        raise FileError("a spectrum in it lacks its description: it is damaged")
    pairs.sort(key=lambda pair: _rank(pair[0].get_data_key()))
    about = {key: value for b in blocks if b.is_sm_param() for key, value in b.data.items()}
    names = distinct(block.get_data_key() for block, _ in pairs)
    return {
        name: partial(_read, data, block, status, about)
        for name, (block, status) in zip(names, pairs, strict=True)
    }


def _rank(key: str) -> tuple[int, str]:
    kind, _, variant = key.partition("_")
    return (*_PREFERRED, kind).index(kind), variant


def _blocks(data: bytes) -> list[Any]:
    """The spectra and parameters. brukeropus passes over damage, so that is checked first."""
    from brukeropus.file.block import FileBlock
    from brukeropus.file.parse import parse_directory, parse_header

    _, first, most, count = parse_header(data)
    entries = parse_directory(data[first : first + _ENTRY * most])
    if len(entries) < max(count, 1) or any(not 0 <= n <= len(data) - at for _, n, at in entries):
        raise FileError(CUT)
    if sum(size for _, size, _ in entries) > 2 * len(data):
        raise FileError("its directory is damaged")
    blocks = [FileBlock(data, *entry) for entry in entries]
    if any(block.is_data_series() for block in blocks):
        raise FileError("it holds a 3D series. In OPUS, extract its spectra to single files")
    for block in blocks:
        if block.is_param():
            _require_parameters(block.bytes)
        elif block.is_file_log() and block.size and not any(block.bytes):
            raise FileError(ZERO_FILLED)
        if block.is_param() or block.is_data():
            block.parse()
    return [block for block in blocks if block.data is not None]


def _require_parameters(block: bytes) -> None:
    """Walk the names and sizes. brukeropus would go round for ever on a negative size."""
    at = 0
    while at < len(block) and not block.startswith(b"END", at):
        (words,) = struct.unpack_from("<h", block, at + 6)
        if words < 0 or not block[at]:
            raise FileError("its parameters are cut or damaged")
        at += 8 + 2 * words


def _read(data: bytes, block: Any, status: Any, about: dict[str, Any]) -> Signal:
    from brukeropus.file.data import Data

    stated, stored = status.data, block.data
    if stated.get("dpf", 1) != 1:
        raise FileError("its values are stored as integers. In OPUS, export it as JCAMP-DX")
    require_no_zero_fill(data, stored[: stated["npt"]])
    key = block.get_data_key()
    decoded = Data(copy(block), status, key, 0)  # it empties the block that it is given
    axis = _AXES.get(stated.get("dxu"), stated.get("dxu", ""))
    quantity = _RESULTS.get(key.partition("_")[0], "")
    signal = spectrum(decoded.x, np.asarray(decoded.y, float), axis, quantity)
    when = iso_time(f"{stated.get('dat')} {str(stated.get('tim'))[:8]}", day_first=True)
    return signal.about(str(about.get("snm", "")), when, about | stated)
