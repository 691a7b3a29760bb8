"""A study's method as a commented TOML file, ready to edit."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..core import method, require_result
from ..io.atomic import atomic_write
from ..io.source import PathLike
from .method import Method, NamedPeak, method_of, stated_keys
from .variables import PER_COMPOUND, usual_retention

_OPENING = """\
A method for specpr: use it with `specpr analyze --method FILE`, or analyze(method=FILE).
Every key is optional. To use a line that starts with #, remove the # and edit it.
Times are in minutes."""
# The keys at the top, each with its meaning and an example.
_KEYS = {
    "wavelength": ("The wavelength of all areas, in nm; by default each compound's strongest", 254),
    "report_from": ("The least area % to report; by default all that is clear of the noise", 0.05),
    "main": ("The compound whose impurities the others are; by default the largest", "caffeine"),
    "ignore": ("Stretches whose peaks are not reported, such as the solvent front", [[0, 0.8]]),
    "exclude": ("Runs to leave out, each with the reason", {"std_3": "air bubble"}),
    "internal_standard": ("A compound of the sheet", "tetralin"),
    "weighting": ('Of the calibration: "1/x2", "1/x" or "none"', "1/x2"),
    "intercept": ("Whether calibrations have one; by default only if it is significant", False),
}
_COMPOUNDS = """\
The peaks. To name or rename one, change the text after "compounds.". Their keys:
  retention = 3.9           which peak it is, with or without a standard
  curve = "quadratic"       or "line" or "power"; by default a line unless the standards reject it
  relative_to = "caffeine"  read it on that compound's calibration, with a relative retention
  response_factor = 0.8     its area over that of the same amount of that compound
  optional = true           runs without this peak are no mistake: report it as not detected"""
_INTEGRATE = """\
To integrate a peak by hand, as the signal above a straight line between two times, add:
[[integrate]]
compound = "impurity A"
run = "batch_7"  # every run if left out
start = 3.80
end = 4.05
reason = "shoulder\""""
_LIMITS = {
    "rsd": ("The most, in %, for replicate injections", 2.0),
    "drift": ("The most that the response may change through the sequence, in %", 2.0),
    "tailing": ("The most", 2.0),
    "plates": ("The least", 2000),
    "resolution": ("The least", 1.5),
    "signal_to_noise": ("The least", 10),
}


def _completed(study: xr.Dataset) -> Method:
    """The study's method with all its compounds, and with the arguments that it was given."""
    own = method_of(study)
    times = dict(zip(study["compound"].values.tolist(), usual_retention(study), strict=True))
    compounds = {}
    for name in sorted(times, key=lambda name: np.nan_to_num(times[name], nan=np.inf)):
        peak = own.compounds.get(name, NamedPeak())
        if peak.retention is None and np.isfinite(times[name]):
            peak = replace(peak, retention=round(float(times[name]), 4))
        if peak.retention is not None:
            compounds[str(name)] = peak
    weighting = study.attrs.get("weighting")
    return replace(
        own,
        compounds=compounds | own.compounds | compounds,
        internal_standard=study.attrs.get("internal_standard") or None,
        weighting=None if weighting == "1/x2" else weighting,
        intercept={"fitted": True, "none": False}.get(study.attrs.get("intercept", "")),
    )


def _pair(key: str, value: Any) -> str:
    """`key = value` on one line."""
    import tomlkit

    if isinstance(value, dict):
        value, entries = tomlkit.inline_table(), value
        value.update(entries)
    return tomlkit.dumps({key: value}).rstrip()


def _comment(text: str) -> str:
    return "\n".join(f"# {line}" for line in text.splitlines())


def _settings(stated: dict[str, Any], keys: dict[str, tuple[str, Any]]) -> list[str]:
    """Each key under its meaning, as an example in a comment unless it is `stated`."""
    return [
        f"# {meaning}\n{'# ' * (key not in stated)}{_pair(key, stated.get(key, example))}"
        for key, (meaning, example) in keys.items()
    ]


def method_text(method: Method, comments: bool = True) -> str:
    """A method as TOML."""
    import tomlkit

    stated = stated_keys(method)
    if not comments:
        return tomlkit.dumps(stated)
    compounds, integrate = (
        tomlkit.dumps({key: stated[key]}) if key in stated else ""
        for key in ("compounds", "integrate")
    )
    parts = [
        _comment(_OPENING),
        *_settings(stated, _KEYS),
        _comment(_COMPOUNDS),
        compounds,
        _comment(_INTEGRATE),
        integrate,
        "# Limits for the named compounds, judged on their standards\n[suitability]",
        *_settings(stated.get("suitability", {}), _LIMITS),
    ]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


@method
def save_method(study: xr.Dataset, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a study's method as a TOML file, with every compound found and comments on each key.

    Edit it and pass it to `analyze` as `method`. Unedited, it gives the same results again.

    Parameters
    ----------
    study
        A result of `analyze`, or of its `predict`.
    path
        The file to write.
    overwrite
        Replace a file that holds anything else, such as an edited method.

    Examples
    --------
    >>> study = specpr.datasets.simulate_study(n_samples=3).pr.analyze()
    >>> study.pr.save_method("method.toml")
    >>> [line.strip() for line in open("method.toml", encoding="utf-8") if line[:5] == "[comp"][:2]
    ['[compounds.alpha]', '[compounds.beta]']
    """
    require_result(study, "study", "area", "retention_time")
    whole = study[["area", "retention_time"]].expand_dims(list({*PER_COMPOUND} - {*study.dims}))
    data = method_text(_completed(whole)).encode()
    with atomic_write(path, None if overwrite else lambda old: old.read_bytes() == data) as new:
        new.write_bytes(data)
