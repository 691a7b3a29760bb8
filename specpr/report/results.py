"""The report of a model, a validation or any other result: its figures, plots and tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from .. import plot
from ..core import kind_of
from ..core.dims import CONTINUOUS
from ..plot.access import is_continuous, labels, other_dim, samples, values
from ..plot.natural import natural_view
from ..plot.text import heading, number, plain
from ..supervised.target import NONE_OF_THESE
from .blocks import CellGrid, Group, Notice, Picture, Section, picture
from .wording import cautions, is_internal, shown

_MOST_ROWS, _MOST_COLUMNS, _MOST_RUNS = 2000, 8, 12
_PER_RUN = (plot.resolved, plot.targets, plot.efa, plot.peaks)


def _figures(result: xr.Dataset) -> list[CellGrid]:
    scalars = [shown(x) for n, x in result.data_vars.items() if not (x.ndim or is_internal(n))]
    rows = [[name, number(np.asarray(value)[()])] for name, value in scalars]
    return [CellGrid([], rows)] if rows else []


def _warnings(result: xr.Dataset) -> Iterator[Notice]:
    return map(Notice, cautions(result))


def _views(result: xr.Dataset) -> Iterator[tuple[Any, str]]:
    """The plots that suit a result, each with its caption."""
    kind, plane = kind_of(result), result.sizes.get("component", 1) > 1
    regression = kind != "ttfa" and "predicted" in result and "group" not in result.dims
    suited: list[tuple[Any, bool, str]] = [
        (plot.confusion, "confusion" in result, "Samples by actual and predicted class"),
        (plot.permutations, "permuted" in result, "The same validation with shuffled labels"),
        (plot.search, "curve" in result, "The figure for each value that was tried"),
        (plot.predicted, regression, "Predictions"),
        (plot.error_curve, "rmse_cv" in result, "The error of left-out samples"),
        (plot.residuals, "studentized_residual" in result, "Beyond ±3, check the reference value"),
        (plot.scree, "explained_variance_ratio" in result, "The variance in each component"),
        (plot.scores, "scores" in result, "Scores"),
        (plot.loadings, "loadings" in result and kind != "simca", "Loadings"),
        (plot.biplot, kind in ("pca", "factor_analysis") and plane, "Scores with loadings"),
        (plot.influence, "t2" in result, "Distance within the model, T², and from it, Q"),
        (plot.acceptance, kind == "simca", "Samples in the shaded area are accepted"),
        (plot.coomans, kind == "simca" and result.sizes.get("group", 1) > 1, "Coomans plot"),
        (plot.coefficients, kind in ("pls", "llm"), "The weight of each variable"),
        (plot.evidence, "evidence" in result, "The evidence for each class"),
    ]
    chosen = [(draw, words) for draw, suits, words in suited if suits]
    if (natural := natural_view(result)) and natural not in dict(chosen):
        yield natural, natural.__name__.replace("_", " ").capitalize()
    yield from chosen


def _pictures(result: xr.Dataset) -> Iterator[Picture | str]:
    for draw, words in _views(result):
        if draw in _PER_RUN and {"sample", "time"} <= set(result.dims):
            rows = samples(result)
            for row in rows[:_MOST_RUNS]:
                name = plain(labels(result, "sample")[row])
                yield picture(draw, result.isel(sample=row), f"{words}: {name}")
            if len(rows) > _MOST_RUNS:
                yield f"The first {_MOST_RUNS} of {len(rows):,} samples are drawn."
        else:
            yield picture(draw, result, words)


def _table(result: xr.Dataset, dims: tuple[str, ...], names: list[Any]) -> Iterator[Any]:
    """The variables `names`, with a row for each combination of labels along `dims`."""
    shape = tuple(result.sizes[dim] for dim in dims)
    index = np.unravel_index(np.arange(min(int(np.prod(shape)), _MOST_ROWS)), shape)
    columns = [
        (heading(result[d]), labels(result, d)[at]) for d, at in zip(dims, index, strict=True)
    ]
    for name in names:
        words, cells = shown(result[name].transpose(*dims))
        columns.append((words, cells[index]))
    lead, rest = columns[: len(dims)], columns[len(dims) :]
    rest.sort(key=lambda column: column[1].dtype.kind not in "UO")
    for start in range(0, len(rest), _MOST_COLUMNS):
        part = lead + rest[start : start + _MOST_COLUMNS]
        rows = [[*map(number, row)] for row in zip(*(cells for _, cells in part), strict=True)]
        n_text = len(lead) + sum(cells.dtype.kind in "UO" for _, cells in part[len(lead) :])
        yield CellGrid([words for words, _ in part], rows, n_text)
    if np.prod(shape) > _MOST_ROWS:
        yield f"These are the first {_MOST_ROWS:,} of {np.prod(shape):,} rows; export writes all."


def _matrix(result: xr.Dataset, name: str, across: str) -> Iterator[CellGrid | Group]:
    """The variable `name` with a column for each label along `across`, if it is such a table."""
    if name not in result or result[name].ndim != 2 or across not in result[name].dims:
        return
    x, counts = result[name], name == "confusion"
    down = other_dim(x, across)
    if down in CONTINUOUS or x.sizes[down] > (_MOST_ROWS if down == "sample" else 100):
        return
    kept = slice(_MOST_COLUMNS if across == "component" else None)
    names = [number(n) if n == n else NONE_OF_THESE for n in labels(x, across)[kept]]
    cells = zip(labels(x, down), values(x, down, across)[:, kept], strict=True)
    grid = CellGrid(
        ["actual ↓, predicted →" if counts else f"{down} ↓, {across} →", *names],
        [[number(label), *map(number, row)] for label, row in cells],
    )
    yield grid if counts else Group("fold", [grid], heading(x))


def _tables(result: xr.Dataset) -> Iterator[Any]:
    """What lies along labels that a reader can look up, which leaves out curves and matrices."""
    yield from _matrix(result, "confusion", "predicted_group")
    groups: dict[tuple[str, ...], list[Any]] = {}
    listed = {"area", "verdict", "match", "retention_time", "appears", "predicted", "amounts"}
    for name, x in result.data_vars.items():
        dims = tuple(map(str, x.dims))
        curve = any(d in CONTINUOUS or (d == "feature" and is_continuous(x, d)) for d in dims)
        if dims and not (curve or is_internal(name) or dims == ("permutation",)):
            groups.setdefault(dims, []).append(name)
    for dims in sorted(groups, key=lambda dims: (not listed & {*groups[dims]}, "sample" in dims)):
        if len(dims) == 1 or listed & set(groups[dims]):
            yield from _table(result, dims, groups[dims])
    for name, across in (("evidence", "group"), ("scores", "component"), ("loadings", "component")):
        yield from _matrix(result, name, across)


def result_sections(result: xr.Dataset, validation: xr.Dataset | None) -> list[Section]:
    """The sections for a result that is no study. A model's `validation` comes first."""
    sections, notices, is_model = [], list(_warnings(result)), "samples_per_feature" in result
    if validation is not None:
        blocks = [*_warnings(validation), *_figures(validation), *_pictures(validation)]
        sections.append(Section("Validation", [*blocks, *_tables(validation)]))
    elif is_model:
        notices.append(
            Notice(
                "This report holds no validation. Figures on the training data flatter a model: "
                "give the result of cross_validate or evaluate as its validation."
            )
        )
    return [
        *sections,
        Section("Summary", [*notices, *_figures(result)]),
        Section("Plots of the training data" if is_model else "Plots", list(_pictures(result))),
        Section("Tables", list(_tables(result))),
    ]
