"""The method: what the chemist knows better than `analyze`, read from TOML and checked."""

import difflib
import json
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar

import numpy as np

from ..core import SpecprError, listing
from ..io.source import InputFile, PathLike, reading
from ._kernels.curves import Form, Weighting

UNKNOWN = "unknown "  # how the name of a compound that nobody has named starts


class MethodError(SpecprError):
    """A method has a wrong key, value, name or time."""


class _Strict:
    __pydantic_config__: ClassVar = {"extra": "forbid", "strict": True, "allow_inf_nan": False}


@dataclass(frozen=True)
class NamedPeak(_Strict):
    """A table `[compounds.NAME]`."""

    retention: float | None = None
    curve: Form | None = None
    relative_to: str | None = None
    response_factor: float | None = None
    optional: bool = False


@dataclass(frozen=True)
class Integration(_Strict):
    """A table `[[integrate]]`."""

    compound: str
    start: float
    end: float
    run: str | int | None = None
    reason: str = ""


@dataclass(frozen=True)
class SuitabilityLimits(_Strict):
    """The table `[suitability]`."""

    rsd: float | None = None
    drift: float | None = None
    tailing: float | None = None
    plates: float | None = None
    resolution: float | None = None
    signal_to_noise: float | None = None


@dataclass(frozen=True)
class Method(_Strict):
    """A whole method. The manual explains its keys."""

    wavelength: float | None = None
    report_from: float | None = None
    main: str | None = None
    ignore: list[tuple[float, float]] = field(default_factory=list)
    exclude: dict[str, str] = field(default_factory=dict)
    internal_standard: str | None = None
    weighting: Weighting | None = None
    intercept: bool | None = None
    compounds: dict[str, NamedPeak] = field(default_factory=dict)
    integrate: list[Integration] = field(default_factory=list)
    suitability: SuitabilityLimits = SuitabilityLimits()

    @property
    def forms(self) -> dict[str, Form]:
        """The calibration curves that are asked for."""
        return {name: peak.curve for name, peak in self.compounds.items() if peak.curve}

    @property
    def relative(self) -> dict[str, tuple[str, float]]:
        """The reference and response factor of compounds that are read on another's curve."""
        return {
            name: (peak.relative_to, peak.response_factor or 1.0)
            for name, peak in self.compounds.items()
            if peak.relative_to
        }

    @property
    def retention(self) -> dict[str, float]:
        """The retention times that are stated."""
        return {name: p.retention for name, p in self.compounds.items() if p.retention is not None}

    def ignores(self, time: Any) -> Any:
        """Whether each `time` lies in a stretch to ignore."""
        inside = [(start <= time) & (time <= end) for start, end in self.ignore]
        return np.any([np.zeros_like(time, bool), *inside], axis=0)


def stated_keys(part: Any) -> Any:
    """A method, or a part of one, as plain tables and lists without what is left to its default."""
    if isinstance(part, _Strict):
        given = {key: stated_keys(value) for key, value in vars(part).items()}
        return {
            key: value
            for key, value in given.items()
            if value not in (None, "", [], {}) and (key, value) != ("optional", False)
        }
    if isinstance(part, dict):
        return {key: stated_keys(value) for key, value in part.items()}
    return list(map(stated_keys, part)) if isinstance(part, list | tuple) else part


def require_name(name: object, names: Collection[str], where: str, what: str) -> None:
    """Refuse a `name` at the place `where` in the method, unless it is one of the `names`."""
    if str(name) not in names:
        like = difflib.get_close_matches(str(name), names, 1)
        hint = f"Is it {like[0]!r}?" if like else f"There are {listing(names, 12) or 'none'}."
        raise MethodError(f"The method's {where} names {name!r}, which is not {what}. {hint}")


@cache
def _validator() -> Any:
    import pydantic

    return pydantic.TypeAdapter(Method)


def _plain(value: object) -> object:
    """Numpy's values as Python's, and anything else as text: TOML reads 2026-01-02 as a date."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _fault(error: Mapping[str, Any]) -> str:
    """One of pydantic's findings, in the method's own terms."""
    *tables, key = path = error["loc"]
    steps = (f"number {step + 1}" if isinstance(step, int) else str(step) for step in path)
    place = " > ".join(steps)
    if error["type"] == "unexpected_keyword_argument":
        parts = {"compounds": NamedPeak, "integrate": Integration, "suitability": SuitabilityLimits}
        keys = [each.name for each in fields(parts[tables[0]] if tables else Method)]
        if tables and key in vars(Method()):
            return f"{place} is not a key of that table: move it above the first [table]."
        like = difflib.get_close_matches(str(key), keys, 1)
        hint = f"Is it {like[0]!r}?" if like else f"The keys there are {listing(keys, 12)}."
        return f"{place} is not a key. {hint}"
    if error["type"] == "missing":
        return f"{place} is missing."
    wanted = error["msg"].replace("Input should", "must").replace("valid ", "")
    wanted = wanted.replace("an object", "a table").replace("a string", "text in quotation marks")
    return f"{place} {wanted}, not {error['input']!r}."


def _contradictions(method: Method) -> list[str]:
    """What is wrong with a method whatever the runs are."""
    sizes: dict[str, float | None] = {"wavelength": method.wavelength}
    sizes |= {f"suitability > {key}": limit for key, limit in vars(method.suitability).items()}
    spans = {f"ignore > number {n}": span for n, span in enumerate(method.ignore, 1)}
    spans |= {
        f"integrate > number {n}": (i.start, i.end) for n, i in enumerate(method.integrate, 1)
    }
    faults = [
        f"{place} must start before it ends, not run from {start:g} to {end:g}."
        for place, (start, end) in spans.items()
        if start >= end
    ]
    if not 0 <= (method.report_from or 0) < 100:
        faults.append(f"report_from must be an area % under 100, not {method.report_from:g}.")
    for name, peak in method.compounds.items():
        place = f"compounds > {name}"
        sizes[f"{place} > response_factor"] = peak.response_factor
        if not name.strip():
            faults.append("A compound has no name.")
        if peak.response_factor is not None and not peak.relative_to:
            faults.append(f"{place} has a response_factor, which needs relative_to.")
        if peak.relative_to and peak.curve:
            faults.append(f"{place} is read on the curve of {peak.relative_to!r}, so it has none.")
        timed = peak.retention is not None and not name.startswith(UNKNOWN)
        if timed and method.ignores(peak.retention):
            faults.append(f"{place} elutes at {peak.retention:g}, in a stretch to ignore.")
    return faults + [
        f"{place} must be positive, not {size:g}."
        for place, size in sizes.items()
        if size is not None and size <= 0
    ]


def read_method(given: PathLike | Mapping[str, Any] | None) -> Method:
    """The method in a TOML file or a mapping, refused with all its faults if it has any."""
    if given is None:
        return Method()
    where = "The method"
    if isinstance(given, str | os.PathLike):
        where = f"The method {given}"
        with reading(given):
            text = InputFile(given).text
        try:
            given = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise MethodError(
                f"{where} is not valid TOML: {error}. Text, and a name with spaces or points, "
                "needs quotation marks, and numbers need a decimal point."
            ) from None
    if not isinstance(given, Mapping):
        raise MethodError(f"method must be a path or a dict, not {type(given).__name__}.")
    import pydantic

    try:
        # In JSON a list may stand for a pair and a table for a class, but no text for a number.
        method: Method = _validator().validate_json(json.dumps(dict(given), default=_plain))
    except pydantic.ValidationError as error:
        faults = list(map(_fault, error.errors()))
    except (TypeError, RecursionError, ValueError):
        faults = ["It may hold only text, numbers, lists and tables."]
    else:
        faults = _contradictions(method)
    if faults:
        raise MethodError(f"{where} is not right. {' '.join(faults)}")
    return method


def method_of(study: Any) -> Method:
    """The method that a study holds."""
    stored = study.attrs.get("method")
    return read_method(json.loads(stored) if stored else None)
