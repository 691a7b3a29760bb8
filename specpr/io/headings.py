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
    r"[mµμu]?(?:au|abs|v|s|l|g|mol)|a\.u\.|days?|ng|kg|nl|cm"
    r"|1/cm|cm\^?[-−]1|°[cf]|k|bar|psi|[km]?pa|counts|%[tr]|\S+/(?:min|s|h)",
    re.IGNORECASE,
)
_LONGEST = 200  # characters: anything longer is prose
_BRACKETED = re.compile(r"(.*?)( ?)(?:\[([^\[\]]+)\]|[(（]([^()（）]+)[)）])")

_MINUTES_PER = dict.fromkeys(("h", "hr", "hour"), 60.0)
_MINUTES_PER |= dict.fromkeys(("min", "minute", "minuten", "分钟"), 1.0)
_MINUTES_PER |= dict.fromkeys(("s", "sec", "second", "sek", "sekunden", "秒"), 1 / 60)
_MINUTES_PER |= dict.fromkeys(("ms", "msec", "millisec", "millisecond", "毫秒"), 1 / 60000)

# An earlier word in a list is stronger evidence of the role.
_WORDS = {
    "time": "time rt rtime retentiontime rettime minutes min mins seconds sec secs milliseconds "
    "msec 时间 保留时间 時間 保持時間 zeit retentionszeit temps tiempo tempo",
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
# Headings of columns that number the rows. pandas, R and readr make up the last three.
_COUNTED = "row|line|vial|tube|well|pos|position|inj|injection|seq|sequence|order|serial|point|scan"
_NUMBER = r"#|№|n[°º]|nr|no|num|number|nummer|id|idx|index"
_NUMBERING = re.compile(
    rf"(?:(?:{_COUNTED}|pixel|sample|run|lab|case|item|obs|record|lfd|s[lr]?|proben?)[\W_]*)?"
    rf"(?:{_NUMBER})\.?|#?(?:(?:run|inj|injection|vial)[\W_]*)?(?:{_COUNTED}|pixel|obs)s?\.?"
    r"|序号|瓶号|unnamed: ?\d+(?:\.\d+)?|level_0|\.\.\.\d+"
)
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
        if found and found[1] == "t" and minutes_per(found[2]):
            return cls(text, found[1], found[2])
        if found and _ROLES.get(plain(found[1])) in ("time", "wavelength", "wavenumber"):
            unit = found[2].rstrip(".")
            return cls(text, found[1], unit) if is_unit(unit) else cls(text, text, "")
        return cls(text, text, "")

    @property
    def role(self) -> str:
        """What the column holds, if the name tells: `time`, `sample`, `kind`, ...; else ""."""
        if self.unit and self.name in ("t", "x", "X"):
            return "time" if minutes_per(self.unit) else _ROLES.get(plain(self.unit), "")
        if self.unit and plain(self.name) in ("retention", "tr") and minutes_per(self.unit):
            return "time"
        numbers = not self.unit and _NUMBERING.fullmatch(self.name.casefold())
        return _ROLES.get(plain(self.name), "number" if numbers else "")

    def with_bare_unit(self) -> "Heading":
        """The heading with a unit that has no brackets split off: `ba mM`, `weight_mg`, `B %`."""
        if self.unit or len(self.text) > _LONGEST:
            return self
        for gap in re.finditer(r" in | ?[/,:] ?|[ _]+|(?=%)", self.text):
            name, unit = self.text[: gap.start()], self.text[gap.end() :]
            unit = unit if is_unit(unit) else re.sub(r"_(per_)?| per ", "/", unit)
            # A lone letter is more often part of a name, as in "impurity M" or "vitamin K".
            if name and is_unit(unit) and not (len(unit) == 1 and unit.isalpha()):
                return Heading(self.text, name, unit)
        return self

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


def words(text: str) -> list[str]:
    """The words of `text` in lower case, without digits or punctuation."""
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", text).casefold())


def vocabulary(text: str) -> set[str]:
    """The words of `text`, spelled as `plain` spells them."""
    return set(map(plain, text.split()))


def minutes_per(unit: str) -> float | None:
    """The minutes in one `unit`; None if it is no unit of time."""
    word = plain(unit)
    return _MINUTES_PER.get(word) or _MINUTES_PER.get(word.removesuffix("s"))


def same_unit(one: str, other: str) -> bool:
    """Whether two units differ only as `ug/ml` and `µg/mL` do. `mM` is not `mm`."""
    spelled = (unicodedata.normalize("NFKC", unit).replace(" ", "") for unit in (one, other))
    return len({unit.replace("μ", "u").replace("l", "L") for unit in spelled}) == 1


def is_concentration(unit: str) -> bool:
    """Whether `unit` is one of concentration: mM, mg/L, µg mL-1, ppm, %."""
    unit = unicodedata.normalize("NFKC", unit)
    return unit not in _LENGTHS and _CONCENTRATION.fullmatch(unit) is not None


def is_unit(text: str) -> bool:
    """Whether `text` is a unit that chemists use."""
    known = _OTHER_UNIT.fullmatch(unicodedata.normalize("NFKC", text))
    is_time = text.isalpha() and minutes_per(text) is not None
    return text in _LENGTHS or is_concentration(text) or is_time or known is not None


def identifier(name: str, taken: Collection[str]) -> str:
    """A name for a coordinate that Python and netCDF accept, and that is not `taken`."""
    word = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_")[:60] or "label"
    word = word if word.isidentifier() else f"x_{word}"
    word = f"{word}_label" if word in taken else word
    numbered = (f"{word}_{number}" for number in range(2, len(taken) + 3))
    return word if word not in taken else next(new for new in numbered if new not in taken)
