"""Each run of a study: a chart of how it was integrated, and the table of its peaks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..chromatography.variables import PER_COMPOUND
from ..numerics.arrays import Array
from ..plot.access import kinds, labels, values
from ..plot.elution import Elution, compound_colors, compound_names, known, mean_response
from ..plot.text import NOTHING, heading, number, plain, units
from .blocks import Cell, CellGrid, Group, Notice, Section, counted, fixed, interval
from .charts import Chart, Curve, Raster, extremes
from .flags import Flags, peak_anchor, run_anchor

# If all runs together have more points than this, wide peaks are drawn with fewer.
_MOST_POINTS = 250_000
# A peak's width keeps at least this many stretches, each drawn by its lowest and highest point.
_LEAST_STRETCHES = 8
# An unknown lower than this share of the chart gets no label.
_NAMED_HEIGHT = 0.04
# When a peak is enlarged beside a taller one, the chart ends at this many times its height.
_HEADROOM = 2.5
# The figures of a peak that a study may have, with their headings and decimals.
_FIGURES = {
    "area_percent": ("area %", 2),
    "relative_retention": ("relative retention", 3),
    "signal_to_noise": ("S/N", 0),
    "tailing": ("tailing", 2),
    "plates": ("plates", 0),
    "resolution": ("resolution", 2),
}


@dataclass(frozen=True)
class _Painter:
    """What the charts of all runs share."""

    names: list[str]
    colors: list[str]
    known: Array
    axes: tuple[str, str]

    def view(self, run: Elution, raster: Raster, span: tuple[float, float], top: float) -> Chart:
        """The axes and labels for part of a run, cut off at `top`."""
        seen = (run.time >= span[0]) & (run.time <= span[1])
        seen |= ~seen.any()
        shown = np.minimum(np.append(run.raw[seen], run.baseline[seen]), top)
        chart = Chart.around(raster, span, shown, *self.axes)
        chart.add_strip(run.residual[seen], "residual")
        least = _NAMED_HEIGHT * (chart.top - chart.bottom)
        for n in np.lexsort((-run.heights, ~self.known)):
            if run.heights[n] > (0 if self.known[n] else least):
                apex = np.abs(run.parts[n]).argmax()
                text = self.names[n].removeprefix("" if self.known[n] else "unknown ")
                chart.name(text, run.time[apex], run.raw[apex], self.colors[n])
        return chart

    def charts(self, run: Elution, row: int, stride: int) -> tuple[Chart, list[Chart]]:
        """A whole run, and enlarged parts of it for paper and for a page without its script."""
        raster, time = Raster.of(run.time, run.raw), run.time
        whole = self.view(run, raster, run.span([]), np.inf)

        def line(y: Array, inside: slice = slice(None)) -> tuple[Array, Array]:
            kept = extremes(y[inside], stride)
            return time[inside][kept], y[inside][kept]

        for n in np.flatnonzero(run.heights).tolist():
            inside, foot = run.extent(n), run.foot(n)
            sides = zip(line(foot + run.parts[n], inside), line(foot, inside), strict=True)
            outline = raster.path(*(np.append(top, back[::-1]) for top, back in sides))
            whole.curves.append(
                Curve(outline, "share", self.colors[n], self.names[n], peak_anchor(row, n))
            )
        total = run.raw - run.residual
        layers = {
            "baseline": raster.path(*line(run.baseline)),
            "raw": raster.path(*line(run.raw)),
            "sum": "".join(raster.path(*line(total, inside)) for inside in run.stretches()),
            "hand": "".join(raster.path(*ends) for ends in run.lines.values()),
        }
        whole.curves += [Curve(path, layer) for layer, path in layers.items() if path]
        assert whole.below
        whole.below.curves.append(Curve(raster.path(*line(run.residual)), "residual"))
        whole.anchor, whole.below.anchor = f"signal-{row + 1}", f"residual-{row + 1}"
        views = [(run.span(np.flatnonzero(self.known)), np.inf)]
        views = views[: bool(np.ptp(views[0][0]) < 0.5 * np.ptp(time))]
        for n, (ends, feet) in run.lines.items():
            top = feet.max() + _HEADROOM * (run.heights[n] or np.inf)
            views.append(((ends[0] - np.ptp(ends), ends[1] + np.ptp(ends)), top))
        return whole, [self.view(run, raster, *view).showing(whole) for view in views]


def _stride(study: xr.Dataset, run: Elution) -> int:
    """How many scans a chart may reduce to two points."""
    wanted = 2 * study["trace"].size // _MOST_POINTS
    widths = (np.abs(run.parts) > run.heights[:, None] / 2).sum(axis=1)[run.heights > 0]
    return int(min(wanted, np.quantile(widths, 0.1) // _LEAST_STRETCHES if widths.size else wanted))


def _due(times: Array, found: Array, runs: list[float]) -> list[str]:
    """For each compound, the stretch of time to show in a run where it was not found."""
    spans = [times[found[:, n], n] for n in range(times.shape[1])]
    margin = 0.02 * (runs[1] - runs[0])
    return [f"{t.min() - margin:.6g} {t.max() + margin:.6g}" if t.size else "" for t in spans]


def runs_section(study: xr.Dataset, flags: Flags) -> Section:
    """Each run's chart, with the table of its peaks and of the compounds that it lacks."""
    names, named = compound_names(study), known(study)
    axes = heading(study["time"]), units(study["trace"])
    painter = _Painter(names, compound_colors(study), named, axes)
    times, areas, low, high = (
        values(study[name], *PER_COMPOUND)
        for name in ("retention_time", "area", "area_low", "area_high")
    )
    figures = {key: values(study[key], *PER_COMPOUND) for key in _FIGURES if key in study}
    headings = ["peak", heading(study["retention_time"]), heading(study["area"]), "range"]
    headings += [_FIGURES[key][0] for key in figures]
    response, rest = mean_response(study), values(study["unexplained"], "sample")
    due = _due(
        times, (areas > 0) & np.isfinite(times), np.sort(labels(study, "time"))[[0, -1]].tolist()
    )
    listed, boxes = (areas > 0) | (flags.text != ""), []
    listed[:, flags.columns] = True

    def peak(row: int, n: int) -> list[Cell | str]:
        name = Cell(names[n], str(flags.text[row, n]), flags.marks(row, n), peak_anchor(row, n))
        if not areas[row, n] > 0:
            return [name, NOTHING, "n.d.", f"< {number(high[row, n], 2)}", *[""] * len(figures)]
        area = interval(areas[row, n], low[row, n], high[row, n])
        others = (fixed(column[row, n], _FIGURES[key][1]) for key, column in figures.items())
        return [name, fixed(times[row, n], 3), *area, *others]

    for row, (name, kind) in enumerate(zip(labels(study, "sample"), kinds(study), strict=True)):
        run = Elution.of(study, row, response)
        whole, enlarged = painter.charts(run, row, _stride(study, run))
        blocks: list[Any] = [Group("pair", [whole, *enlarged])]
        blocks += [Notice("; ".join(flags.of_runs[row]))] * bool(flags.of_runs[row])
        order = [n for n in np.argsort(times[row], kind="stable").tolist() if listed[row, n]]
        about = [
            {"id": peak_anchor(row, n), "data-due": None if run.heights[n] else due[n] or None}
            for n in order
        ]
        table = CellGrid(headings, [peak(row, n) for n in order], row_attributes=about)
        words = counted((areas[row] > 0).sum(), "peak")
        words += f", {rest[row]:.1f} % unexplained" * (kind != "blank")
        blocks.append(Group("fold", [table], words) if order else "No peaks.")
        title = f"{row + 1}. {plain(name) or 'the run'}" + f" ({kind})" * (kind != "sample")
        boxes.append(Group("run", blocks, title, run_anchor(row)))
    signal = "the raw signal" if "baseline" in study else "the signal without its baseline"
    words = (
        f"The black line is {signal}, averaged over the wavelengths, and the blue one its "
        "baseline, with any blank. Each compound's share is shaded, the dashed line is their sum, "
        "and the strip below is what they leave. A red line was drawn by hand. Each chart has its "
        "own scale."
    )
    if np.isfinite(nm := study.attrs.get("area_percent_wavelength", np.nan)):
        words += f" Area % is at {number(nm)} nm."
    return Section("Runs", [words, *boxes])
