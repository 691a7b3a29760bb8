"""Put a report together and write it."""

import json
import os
from datetime import datetime
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import xarray as xr

from ..core import SpecprError, kind_of, listing, method, require_result, steps
from ..core.recipe import Recipe
from ..core.results import VERSION, require_consistent
from ..core.storage import PREFIX, foreign
from ..core.version import __version__
from ..io.atomic import atomic_write
from ..io.source import PathLike
from ..plot.access import labels, require_some
from ..plot.text import number, plain
from .blocks import Grid, Notice, Section, counted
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
    """Results that do not keep their data's `source` still keep the truth of a simulation."""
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
        blocks.append(Grid([], [[str(n), step] for n, step in enumerate(chain, 1)], 2))
    if recipe.stale:
        blocks.append(
            Notice(f"These steps are not all that the data went through: {recipe.stale}.")
        )
    return Section("Chain", blocks)


def _inputs(result: xr.Dataset) -> list[Grid]:
    """The files within their folder: the path to that is the author's own business."""
    if "source_file" not in result.coords:
        return []
    paths = [PurePosixPath(str(p).replace("\\", "/")).parts for p in labels(result, "source_file")]
    shared = max(len(os.path.commonprefix([parts[:-1] for parts in paths])) - 1, 0)  # noqa: RUF071
    columns = {
        "run": labels(result, "sample"),
        "file": ["/".join(parts[shared:]) for parts in paths],
    }
    if "acquired" in result.coords:
        columns["acquired"] = [str(t).replace("T", " ") for t in labels(result, "acquired")]
    rows = [[*map(plain, row)] for row in zip(*columns.values(), strict=True)]
    return [Grid(list(columns), rows, 3, "Input files")]


def _settings(result: xr.Dataset) -> Section:
    rows = [
        [str(name).replace("_", " "), number(value)]
        for name, value in foreign(result.attrs).items()
        if np.ndim(value) == 0 and value == value and value != ""
    ]
    for dim in ("time", "wavelength", "wavenumber"):
        if dim in result.dims and (axis := labels(result, dim)).dtype.kind in "fiu":
            span = (
                f"{number(axis.min())} to {number(axis.max())} {result[dim].attrs.get('units', '')}"
            )
            rows.append([dim, f"{span.strip()}, {len(axis):,} points"])
    rows.append(["computed by", f"specpr {result.attrs.get(VERSION, '')}"])
    rows.append(
        [
            "report written",
            f"{datetime.now().astimezone():%Y-%m-%d %H:%M %z} by specpr {__version__}",
        ]
    )
    return Section("Settings", [Grid([], rows, 2), *_inputs(result)])


def _check(result: xr.Dataset, validation: xr.Dataset | None) -> str:
    """The kind of `result`, which is refused unless it can be reported with this `validation`."""
    if not (kind := kind_of(result)):
        raise SpecprError(
            "A report is made of a result, such as that of analyze, pca or cross_validate. "
            "Draw plain data with plot()."
        )
    require_result(result, kind, *_STUDIES.get(kind, "").split())
    require_consistent(result)
    empty = {dim for dim, size in result.sizes.items() if not size} - {"compound", "peak"}
    require_some(not empty, f"the result has no {listing(empty)}")
    if validation is not None:
        theirs = _about(require_result(validation, _VALIDATIONS))
        if (theirs["model"], theirs["by"]) != (kind, _about(result)["by"]):
            raise SpecprError(
                f"The validation is of {theirs['model']} by {theirs['by']!r}, so it says nothing "
                f"of this {kind} result. Validate the function that fitted it."
            )
    return kind


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE in file.read(1000)


@method
def report(
    result: xr.Dataset,
    path: PathLike,
    *,
    validation: xr.Dataset | None = None,
    title: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a result as one HTML file, which needs no network and prints well.

    A study gets its results, what needs attention, its calibrations, spectra and runs, and a PCA of
    its samples. A model gets its chain, its plots and its `validation`, which is a result of
    `cross_validate`, `evaluate`, `permutation_test` or `search`.

    An earlier report is replaced. Any other file needs `overwrite`.

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().pr.hca().pr.report("hair.html")
    >>> "Hierarchical clustering" in open("hair.html", encoding="utf-8").read()
    True
    """
    import jinja2

    from .charts import HEIGHT, WIDTH
    from .results import result_sections
    from .study import study_sections, summary

    kind = _check(result, validation)
    with atomic_write(path, None if overwrite else _is_report) as temporary:
        if kind in _STUDIES:
            sections, subtitle = [*study_sections(result), _chain(result)], summary(result)
        else:
            sections, about = [_chain(result), *result_sections(result, validation)], _about(result)
            facts = [counted(result.sizes["sample"], "sample")] if "sample" in result.dims else []
            facts += [f"{about['model'] or kind} of {about['by']}"] * bool(about["by"])
            subtitle = "; ".join(facts)
        template = jinja2.Template(
            files(__package__).joinpath("page.html").read_text(encoding="utf-8"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        text = template.render(
            title=title or TITLES.get(kind, kind.replace("_", " ").capitalize()),
            subtitle=subtitle,
            simulated=_is_simulated(result),
            sections=[section for section in (*sections, _settings(result)) if section.blocks],
            style=files(__package__).joinpath("page.css").read_text(encoding="utf-8"),
            version=__version__,
            view_box=f"0 0 {WIDTH} {HEIGHT}",
        )
        temporary.write_text(text, encoding="utf-8", errors="replace")
