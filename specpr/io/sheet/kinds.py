"""The words by which people and instruments mark a run as a blank, a standard or a sample."""

import difflib
from collections.abc import Collection

import numpy as np

from ...core import FileError
from ...numerics.arrays import Array
from ..headings import is_unit, vocabulary, words

_BLANK = vocabulary("blank blanks blk blnk blindwert blindprobe leerwert 空白 ブランク")
_STANDARD = vocabulary(
    "standard standards std stds stnd cal calib calibration calibrator calibrant calstd "
    "cals calibrators calibrants "
    "kalibrierung kalibration kalibrierstandard étalon etalon estándar patrón padrão "
    "标准 標準 标样 对照品 校准 校正 标曲"
)
# Words that may stand beside "standard" without changing what it means.
_OF_A_STANDARD = vocabulary(
    "mix mixed mixture solution sample run injection level lvl point curve low mid medium high "
    "external ext working stock reference ref bracket bracketing no nr rep replicate ii iii iv vi "
    "inject clear update calc initialize"
)
# Runs of known content that test a calibration and are no part of it.
_CONTROL = vocabulary(
    "qc lqc mqc hqc control controls ctrl check verification validation ccv icv sst suitability "
    "spike spiked fortified recovery 质控 加标"
)
_REVERSING = vocabulary("non not no addition internal is istd 内标")
_SAMPLE = vocabulary("sample samples unknown unknowns unk test probe 样品 供试品 未知")
_EITHER = vocabulary(
    "ref reference level bracket solvent diluent eluent mobilephase wash zero background bg "
    "blind blanc blanco bianco branco bl st istd 对照 溶剂"
)
_LETTERS = ("s", "b")  # a standard or a sample; a blank or a class


def read_kinds(cells: list[str], places: list[str], compounds: Collection[str]) -> Array:
    """Each cell as "blank", "standard" or, for a sample, itself in lower case.

    `compounds` are the names that may stand beside "standard", as in "caffeine standard".
    """
    allowed = _OF_A_STANDARD.union(*map(words, compounds))
    are_classes = any(words(cell) == ["a"] for cell in cells)  # A, B, C
    kinds = []
    for cell, place in zip(cells, places, strict=True):
        kind = _kind(cell, allowed)
        if kind is None or ("".join(words(cell)) in _LETTERS and not are_classes):
            raise unclear(cell, place)
        kinds.append(kind)
    return np.array(kinds, str)


def unclear(cell: str, place: str) -> FileError:
    """The refusal of a kind that could be read in two ways."""
    what = f"the kind {cell!r} could mean more than one thing" if cell else "the kind is missing"
    return FileError(f"in {place}, {what}. Write blank, standard, sample or control")


def _kind(cell: str, allowed: Collection[str]) -> str | None:
    """None if the words leave it open."""
    found = words(cell)
    is_changed = _has(found, _CONTROL | _REVERSING - {"no"}) or found[:1] == ["no"]
    if _has(found, _BLANK):
        return None if is_changed else "blank"
    if _has(found, _STANDARD):
        rest = [word for word in found if not _has([word], _STANDARD) and len(word) > 1]
        is_plain = all(word in allowed or is_unit(word) for word in rest)
        return "standard" if is_plain and not is_changed else None
    if "".join(found) in _EITHER or any(map(_is_misspelt, found)):
        return None
    return "sample" if cell in ("", "样品") else " ".join(cell.lower().split())


def _has(found: list[str], known: Collection[str]) -> bool:
    """Chinese and Japanese have no spaces, so their words are looked for inside the text."""
    inside = [word for word in known if word >= "\u3000"]
    return any(word in known or any(part in word for part in inside) for word in found)


def _is_misspelt(word: str) -> bool:
    return any(
        sorted(word) == sorted(right) or difflib.SequenceMatcher(None, word, right).ratio() > 0.82
        for right in ("blank", "standard", "calibration")
    ) or any(right in word for right in ("blank", "standard", "calibr", "kalibr"))


def is_reference(cell: str) -> bool:
    """Whether a cell plainly says blank or standard."""
    return _kind(cell, _OF_A_STANDARD) in ("blank", "standard")


def is_control(kind: str) -> bool:
    """Whether a kind says that the sample's content is known beforehand."""
    return _has(words(kind), _CONTROL)


def is_known(cell: str) -> bool:
    """Whether a cell says what its run is, unlike an empty one or the name of a class."""
    return _has(words(cell), _BLANK | _STANDARD | _CONTROL | _SAMPLE)
