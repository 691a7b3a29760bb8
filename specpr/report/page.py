"""Put a report together and write it."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import xarray as xr

from ..core import SpecprError, kind_of, listing, method, require_result, steps
from ..core.recipe import Recipe
from ..core.results import require_consistent
from ..core.storage import PREFIX
from ..core.version import __version__
from ..io.atomic import atomic_write
from ..io.source import PathLike
from ..plot.access import require_some
from .blocks import CellGrid, Notice, Section, counted
from .wording import INTERNAL_PARAMETERS, TITLES

_SIGNATURE = b'<meta name="generator" content="specpr'
_RESOLVED = "area area_low area_high retention_time flags spectra profiles trace unexplained"
_CALIBRATED = (
    "concentration concentration_low concentration_high concentration_units stated response flags "
    "in_calibration slope intercept r_squared line_lowest line_highest lod loq"
)
_STUDIES = {"study": f"{_RESOLVED} {_CALIBRATED}", "resolve": _RESOLVED, "calibration": _CALIBRATED}
_VALIDATIONS = ("validation", "permutation_test", "search")


def _about(result: xr.Dataset) -> dict[str, Any]:
    """What a supervised model or its validation says of itself."""
    stated = {name: result.attrs.get(name) for name in ("model", "by")}
    return stated | dict(json.loads(result.attrs.get(f"{PREFIX}model", "{}")))


def _is_simulated(result: xr.Dataset) -> bool:
    """Whether the result comes from simulated data, by its `source` or its true values."""
    says_so = str(result.attrs.get("source", "")).startswith("simulated")
    return says_so or {"true_alpha", "true_impurity"} <= set(result.coords)


def _chain(result: xr.Dataset) -> Section:
    about, recipe = _about(result), Recipe.parse(result.attrs)
    chain = steps(result)
    if "params" in about:
        given = {"by": about["by"]} | {
            key: value for key, value in about["params"].items() if key not in INTERNAL_PARAMETERS
        }
        chain.append(f"{kind_of(result)}({', '.join(f'{k}={v!r}' for k, v in given.items())})")
    elif chain:
        chain.append(kind_of(result))
    blocks: list[Any] = []
    if chain:
        blocks.append(CellGrid([], [[str(n), step] for n, step in enumerate(chain, 1)], 2))
    if recipe.stale:
        blocks.append(
            Notice(f"These steps are not all that the data went through: {recipe.stale}.")
        )
    return Section("Chain", blocks)


def _checked(result: object, validation: object) -> tuple[xr.Dataset, xr.Dataset | None]:
    """Both as Datasets, refused unless `result` can be reported with this `validation`."""
    if not (kind := kind_of(result)):
        raise SpecprError(
            "A report is made of a result, such as that of analyze, pca or cross_validate. "
            "Draw plain data with plot()."
        )
    result = require_result(result, kind, *_STUDIES.get(kind, "").split())
    require_consistent(result)
    empty = {dim for dim, size in result.sizes.items() if not size} - {"compound", "peak"}
    require_some(not empty, f"the result has no {listing(empty)}")
    if validation is not None:
        theirs = _about(validation := require_result(validation, _VALIDATIONS))
        if (theirs["model"], theirs["by"]) != (kind, _about(result)["by"]):
            raise SpecprError(
                f"The validation is of {theirs['model']} by {theirs['by']!r}, so it says nothing "
                f"of this {kind} result. Validate the function that fitted it."
            )
    return result, validation


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE in file.read(1000)


@method
def report(
    result: xr.DataArray | xr.Dataset,
    path: PathLike,
    *,
    validation: xr.DataArray | xr.Dataset | None = None,
    title: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a result as one HTML file, which needs no network and prints well.

    A study gets its results, what needs attention, its calibrations, spectra and runs, its method
    and inputs, and lines to sign on. A model gets its chain, its plots and its validation.

    Parameters
    ----------
    result
        Any result, or a selection from one.
    path
        The file to write.
    validation
        For a model, a result of `cross_validate`, `evaluate`, `permutation_test` or `search`.
    title
        The heading; by default the kind of result.
    overwrite
        Replace a file that is not an earlier report.

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().pr.hca().pr.report("hair.html")
    >>> page = open("hair.html", encoding="utf-8").read()
    >>> page.split("<title>")[1].split("</title>")[0]
    'Hierarchical clustering'
    """
    import jinja2

    from .records import inputs_section, settings_section, signatures_section
    from .results import result_sections
    from .study import notices, study_sections, summary

    result, validation = _checked(result, validation)
    kind = kind_of(result)
    warnings = ["The data is simulated, not measured."] * _is_simulated(result)
    with atomic_write(path, None if overwrite else _is_report) as temporary:
        if kind in _STUDIES:
            warnings += notices(result)
            sections, subtitle = [*study_sections(result), _chain(result)], summary(result)
        else:
            sections, about = [_chain(result), *result_sections(result, validation)], _about(result)
            facts = [counted(result.sizes["sample"], "sample")] if "sample" in result.dims else []
            facts += [f"{about['model'] or kind} of {about['by']}"] * bool(about["by"])
            subtitle = "; ".join(facts)
        sections += [inputs_section(result), settings_section(result, kind in _STUDIES)]
        sections += [signatures_section()] * (kind in _STUDIES)
        layout, style, script = (
            files(__package__).joinpath(f"page.{part}").read_text(encoding="utf-8")
            for part in ("html", "css", "js")
        )
        template = jinja2.Template(
            layout,
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        text = template.render(
            title=title or TITLES.get(kind, kind.replace("_", " ").capitalize()),
            subtitle=subtitle,
            warnings=warnings,
            sections=[section for section in sections if section.blocks],
            style=style,
            script=script * (kind in _STUDIES),
            # The page's policy lets this script run, and no other.
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=__version__,
        )
        temporary.write_text(text, encoding="utf-8", errors="replace")
