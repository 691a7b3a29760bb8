"""What the words in a heading mean: names, units, and the axis or label that they stand for."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

_PER = r"(?:[kdcmµμun]?[lg]|cm3|dm3|m3|100 ?m?[lg])"
_CONCENTRATION = re.compile(
    rf"[mµμunpf]?m|pp[mbt]v?|(?:wt|vol|mol|[wvm]/[wvm])?\.? ?% ?\(?(?:[wvm]/[wvm])?\)?"
    rf"|(?:[mµμunpf]?(?:g|mol|eq|l)|mcg|i?u)(?: ?/ ?{_PER}|[ ·.*]{_PER}\^?[-−]1)",
    re.IGNORECASE,
)
_LENGTHS = ("nm", "mm", "µm", "μm", "um", "m")  # unlike nM, mM, µM and M
_OTHER_UNIT = re.compile(
    r"[mµμu]?(?:au|abs|v|s|l|g|mol)|a\.u\.|min(?:ute)?s?|sec(?:ond)?s?|h|hr|hours?|days?|ng|kg|cm"
    r"|1/cm|cm\^?[-−]1|°[cf]|k|bar|psi|[km]?pa|counts|%[tr]|\S+/(?:min|s|h)|分钟|秒",
    re.IGNORECASE,
)
_LONGEST = 200  # characters: anything longer is prose
_BRACKETED = re.compile(r"(.*?)( ?)(?:\[([^\[\]]+)\]|[(（]([^()（）]+)[)）])")

MINUTES_PER = {"": 1.0, "h": 60.0, "hr": 60.0, "hour": 60.0, "分钟": 1.0, "秒": 1 / 60}
MINUTES_PER |= dict.fromkeys(("min", "minute"), 1.0)
MINUTES_PER |= dict.fromkeys(("s", "sec", "second"), 1 / 60)
MINUTES_PER |= dict.fromkeys(("ms", "msec", "millisecond"), 1 / 60000)

# The earlier a word comes, the surer it is.
_WORDS = {
    "time": "time rt rtime retentiontime rettime minutes min seconds 时间 保留时间 zeit",
    "wavelength": "wavelength wavelengths nm nanometers lambda λ wl 波长 wellenlänge",
    "wavenumber": "wavenumber wavenumbers cm1 1cm ramanshift 波数 wellenzahl",
    "sample": "sample file filename datafile samplename sampleid samples name id run object "
    "objectindex index no sampleno samplenumber 样品 文件名 样品名称 样品名 "
    "样品编号 样本 名称 编号",
    "compound": "compound compoundname compounds target substance 化合物 化合物名称",
    "feature": "feature features variable variables element parameter 变量 特征 元素 指标",
    "kind": "kind type sampletype 类型 样品类型 种类",
    "class": "class group category label batch diagnosis replicate 类别 分类 组别 批次",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}


class Heading(NamedTuple):
    """A heading as typed, and the name and the unit in it."""

    text: str
    name: str
    unit: str

    @classmethod
    def of(cls, text: str) -> "Heading":
        """Split `caffeine [mg/L]`. The brackets of `Cr(VI)` and `benzo[a]` hold no unit."""
        if len(text) > _LONGEST:
            return cls(text, text, "")
        if found := _BRACKETED.fullmatch(text):
            name, space, square, round_ = found.groups()
            unit = (square or round_).strip()
            if name and ((space and square) or is_unit(unit)):
                return cls(text, name.strip(), unit)
        found = re.fullmatch(r"(.+?)(?: ?[/,] ?|_| in | )(\S+)\.?", text)
        if found and re.fullmatch(r"[mµμu]?AU|mV", found[2]):
            return cls(text, found[1], found[2])
        if found and found[1] == "t" and found[2] in MINUTES_PER:
            return cls(text, found[1], found[2])
        if found and _ROLES.get(plain(found[1])) in ("time", "wavelength", "wavenumber"):
            unit = found[2].rstrip(".")
            return cls(text, found[1], unit) if is_unit(unit) else cls(text, text, "")
        return cls(text, text, "")

    @property
    def role(self) -> str:
        """What the column holds, if the name tells: `time`, `sample`, `kind`, ...; else ""."""
        if self.unit and self.name in ("t", "x", "X"):
            unit = plain(self.unit)
            is_time = unit and (unit in MINUTES_PER or unit.removesuffix("s") in MINUTES_PER)
            return "time" if is_time else _ROLES.get(unit, "")
        return _ROLES.get(plain(self.name), "")

    @property
    def sureness(self) -> int:
        """Lower for the better of two headings with the same role."""
        return [*_ROLES, plain(self.name)].index(plain(self.name))

    @property
    def attrs(self) -> dict[str, str]:
        """The attributes of the coordinate that the column becomes."""
        return {"long_name": self.text} | ({"units": self.unit} if self.unit else {})


def plain(text: str) -> str:
    """`text` in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def is_concentration(unit: str) -> bool:
    """Whether `unit` is one of concentration: mM, mg/L, µg mL-1, ppm, %."""
    unit = unicodedata.normalize("NFKC", unit)
    return unit not in _LENGTHS and _CONCENTRATION.fullmatch(unit) is not None


def is_unit(text: str) -> bool:
    """Whether `text` is a unit that chemists use."""
    known = _OTHER_UNIT.fullmatch(unicodedata.normalize("NFKC", text))
    return text in _LENGTHS or is_concentration(text) or known is not None


def identifier(name: str, taken: Collection[str]) -> str:
    """A name for a coordinate that Python and netCDF accept, and that is not `taken`."""
    word = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_")[:60] or "label"
    word = word if word.isidentifier() else f"x_{word}"
    word = f"{word}_label" if word in taken else word
    numbered = (f"{word}_{number}" for number in range(2, len(taken) + 3))
    return word if word not in taken else next(new for new in numbered if new not in taken)
