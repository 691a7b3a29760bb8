"""The charts of a study's runs, each with its resolved peaks."""

from typing import Any

import numpy as np
import xarray as xr

from ..chromatography.variables import PER_COMPOUND
from ..plot.access import kinds, labels, values
from ..plot.canvas import INK
from ..plot.elution import Elution, compound_colors, compound_names, known, mean_response
from ..plot.text import NOTHING, heading, plain, units
from .blocks import Cell, Grid, Group, Notice, Section, counted, interval
from .charts import Chart
from .flags import Flags


def _chart(
    run: Elution, spans: list[tuple[float, float]], looks: list[tuple[str, str, bool]], *axes: str
) -> Chart:
    """The run in the first of `spans`; peaks in a later one are named there instead.

    `looks` has each compound's name and colour, and whether it is known.
    """
    span, *enlarged = spans
    seen = (run.time >= span[0]) & (run.time <= span[1])
    chart = Chart.around(span, np.append(run.trace[seen], run.parts[:, seen].max(initial=0)), *axes)
    heights, tall = run.heights, chart.top - chart.bottom
    found = sorted(
        np.flatnonzero(heights > 0).tolist(), key=lambda n: (not looks[n][2], -heights[n])
    )
    for n in found:
        (name, color, is_known), inside = looks[n], run.extent(n)
        if is_known or heights[n] > 0.003 * tall:
            chart.draw(run.time[inside], run.parts[n, inside], color, True, name)
        apex = np.abs(run.parts[n]).argmax()
        elsewhere = any(start <= run.time[apex] <= end for start, end in enlarged)
        if (is_known or heights[n] > 0.04 * tall) and not elsewhere:
            text = name if is_known else name.removeprefix("unknown ")
            chart.name(text, run.time[apex], run.trace[apex], color)
    chart.draw(run.time, run.trace, INK)
    return chart


def runs_section(study: xr.Dataset, flags: Flags) -> Section:
    """Each run whole, the part with the known compounds enlarged, and the table of its peaks."""
    names, named = compound_names(study), known(study)
    looks = list(zip(names, compound_colors(study), named, strict=True))
    times, areas, low, high = (
        values(study[name], *PER_COMPOUND)
        for name in ("retention_time", "area", "area_low", "area_high")
    )
    axes = heading(study["time"]), units(study["trace"])
    headings = ["peak", heading(study["retention_time"]), heading(study["area"]), "range"]
    response, rest = mean_response(study), values(study["unexplained"], "sample")
    boxes = []
    for row, (name, kind, remarks) in enumerate(
        zip(labels(study, "sample"), kinds(study), flags.of_runs(), strict=True)
    ):
        run = Elution.of(study, row, response)
        spans = [run.span([]), run.span(np.flatnonzero(named))]
        spans = spans[: 1 + bool(np.ptp(spans[1]) < 0.5 * np.ptp(spans[0]))]
        found = np.flatnonzero((areas[row] > 0) | (flags.text[row] != ""))
        peaks: list[list[Cell | str]] = [
            [
                Cell(names[n], str(flags.text[row, n])),
                f"{times[row, n]:.3f}" if np.isfinite(times[row, n]) else NOTHING,
                *interval(areas[row, n], low[row, n], high[row, n]),
            ]
            for n in found[np.argsort(times[row, found])]
        ]
        charts = [_chart(run, spans[n:], looks, *axes) for n in range(len(spans))]
        blocks: list[Any] = [Group("pair", charts)]
        blocks += [Notice("; ".join(remarks))] * bool(remarks)
        words = counted((areas[row] > 0).sum(), "peak")
        words += f", {rest[row]:.1f} % unexplained" * (kind != "blank")
        blocks.append(Group("fold", [Grid(headings, peaks)], words) if peaks else "No peaks.")
        title = (plain(name) or "the run") + f" ({kind})" * (kind != "sample")
        boxes.append(Group("box", blocks, title, f"run-{row + 1}"))
    words = (
        "The line is the measured absorbance without its baseline, averaged over the wavelengths, "
        "and the shaded peaks are the resolved compounds. Each chart has its own scale. A second "
        "chart enlarges the known compounds where they are a small part of the run."
    )
    return Section("Runs", [words, *boxes])
