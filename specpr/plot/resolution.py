"""Peaks and their resolution: targets, evolving factors, profiles and warps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ..core import kind_of
from ..core.dims import ordered
from .access import labels, one_run, other_dim, positions, require_some, run_name, values
from .canvas import (
    GREY,
    INK,
    MOST_PANELS,
    along,
    canvas,
    divide,
    legend,
    name_peaks,
    tiles,
    title,
    zero_lines,
)
from .colors import BLUE, GREEN, ORANGE, RED, Color, hue
from .data import overlay
from .elution import Elution, compound_colors, compound_dim, compound_names, known, mean_response
from .modes import fit_in_words, is_chromatographic, modes
from .registry import view
from .text import label_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VERDICT_COLORS = {"present": GREEN, "pure": GREEN, "absent": RED, "impure": RED}
_LAYERS: dict[str, dict[str, Any]] = {
    "measured": {"color": INK, "linewidth": 0.9, "zorder": 3},
    "baseline": {"color": "#2456c4", "linewidth": 0.9, "zorder": 2},
    "sum": {"color": "#a6368c", "linewidth": 1.1, "linestyle": "--", "zorder": 4},
}


@view("targets", "predicted", "verdict")
def targets(
    result: xr.Dataset, compounds: Any = None, *, sample: Any = None, ax: Axes | None = None
) -> Axes:
    """Each target of a `ttfa` as known and as predicted, with its verdict and angle.

    Parameters
    ----------
    result
        A result of `ttfa`.
    compounds
        One or several names; by default the 24 with the smallest angles.
    sample
        The run to draw; by default the first that is no blank or standard.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> tested = specpr.datasets.pah().pr.ttfa(specpr.datasets.pah_targets())
    >>> ax = tested.pr.plot.targets()
    """
    run = one_run(result, sample)
    dim, names = other_dim(run["targets"], "compound"), labels(run, "compound")
    run = run.sortby(dim)
    angles, verdicts = (values(run[name], "compound") for name in ("angle", "verdict"))
    chosen = positions(run, "compound", compounds, np.sort(np.argsort(angles)[:MOST_PANELS]))
    given, predicted = (values(run[name], "compound", dim) for name in ("targets", "predicted"))
    panels = tiles(ax, len(chosen), "compounds=")
    for panel, n in zip(panels, chosen, strict=True):
        at = along(panel, run, dim)
        first: dict[str, Any] = {"color": INK, "marker": "o" if len(at) <= 15 else "", "ms": 4}
        second: dict[str, Any] = first | {
            "color": _VERDICT_COLORS.get(verdicts[n], ORANGE),
            "ls": "--",
        }
        panel.plot(at, given[n], **first)
        panel.plot(at, predicted[n], **second)
        panel.set_ylabel(label_of(run["targets"], "absorbance"))
        title(panel, names[n], str(verdicts[n]) + f", {angles[n]:.2f}°" * bool(angles[n] >= 0))
        legend(panel, [("known", first), ("predicted", second)], run_name(run), loc="best")
    return panels[0]


@view("forward", "backward")
def efa(result: xr.Dataset, sample: Any = None, *, ax: Axes | None = None) -> Axes:
    """The forward and backward eigenvalues of `efa`. Those beyond `n_factors` are grey.

    Parameters
    ----------
    result
        A result of `efa`.
    sample
        The run to draw; by default the first that is no blank or standard.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.pah().pr.efa().pr.plot.efa()
    """
    run = one_run(result, sample) if "time" in result.dims else result
    dim, ax = other_dim(run["forward"], "component"), canvas(ax, (7.5, 4.4))
    at, count = along(ax, run, dim), int(run["n_factors"])
    floor = np.inf
    for name, dashes in (("forward", "-"), ("backward", "--")):
        curves = values(run[name], "component", dim)
        curves = np.where(curves > 1e-13 * np.nanmax(curves), curves, np.nan)
        for n, curve in enumerate(curves):
            style = {"color": hue(n), "lw": 1.4} if n < count else {"color": GREY, "lw": 0.6}
            ax.plot(at, curve, linestyle=dashes, **style)  # type: ignore[arg-type]
        if np.isfinite(curves).any():
            floor = min(floor, float(np.nanquantile(curves, 0.02)))
    if floor < np.inf:
        ax.set_yscale("log")
        ax.set_ylim(bottom=floor / 3)
    ax.set_ylabel(label_of(run["forward"], "eigenvalue"))
    entries: list[tuple[object, dict[str, Any]]] = [
        ("forward", {"color": INK}),
        ("backward", {"color": INK, "linestyle": "--"}),
        *((f"factor {n + 1}", {"color": hue(n)}) for n in range(count)),
        ("noise", {"color": GREY, "linewidth": 0.6}),
    ]
    legend(ax, entries)
    title(ax, run_name(run))
    return ax


def _parts(ax: Axes, below: Axes, run: xr.Dataset, colors: list[str]) -> list[int]:
    """Draw a run's compounds under its trace. Returns those worth naming, the known ones first."""
    elution, named = Elution.of(run, 0, mean_response(run)), known(run)
    time, heights = elution.time, elution.heights
    ax.plot(time, elution.raw, **_LAYERS["measured"])
    ax.plot(time, elution.baseline, **_LAYERS["baseline"])
    total = np.full(len(time), np.nan)
    for inside in elution.stretches():
        total[inside] = (elution.raw - elution.residual)[inside]
    ax.plot(time, total, **_LAYERS["sum"])
    for ends in elution.lines.values():
        ax.plot(*ends, color=RED, linewidth=1.6, zorder=5)
    found = [int(n) for n in np.lexsort((-heights, ~named)) if heights[n] > 0]
    for n in found:
        inside = elution.extent(n)
        foot, style = elution.foot(n)[inside], {"fc": (colors[n], 0.4), "ec": colors[n], "lw": 1}
        ax.fill_between(time[inside], foot, foot + elution.parts[n, inside], **style)  # type: ignore[arg-type]
    below.plot(time, elution.residual, color=INK, linewidth=0.7)
    shown = [n for n in found if named[n] or heights[n] > 0.05 * heights.max()][:12]
    ax.set_xlim(span := elution.span(shown))
    # A solvent front or a wash outside the view must not set its height.
    seen = (time >= span[0]) & (time <= span[1])
    for panel, layers in ((ax, [elution.raw, elution.baseline]), (below, [elution.residual])):
        low, high = np.min(np.array(layers)[:, seen]), np.max(np.array(layers)[:, seen])
        room = 0.05 * (high - low) or 1
        panel.set_ylim(low - room, high + room)
    ax.set_ylabel(label_of(run["trace"], "mean absorbance"))
    below.set_ylabel(label_of(run["trace"], "residual").replace(" (", "\n("))
    below.set_xlabel(label_of(run["time"]))
    strangers = [n for n in shown if not named[n] and named.any()]
    apexes, names = np.abs(elution.parts[strangers]).argmax(axis=1), compound_names(run)
    texts = [names[n].removeprefix("unknown ") for n in strangers]
    name_peaks(ax, time, elution.raw, time[apexes], texts)
    return sorted(shown)


def _profiles(ax: Axes, below: Axes, run: xr.Dataset, colors: list[str]) -> list[int]:
    """Draw the profiles of a curve resolver, with the band in which they may lie."""
    profiles = run["profiles"]
    if "amounts" in run:
        profiles = (profiles * run["amounts"]).assign_attrs(run["amounts"].attrs)
    dim = other_dim(profiles, "component")
    at = along(below, run, dim)
    for n, curve in enumerate(values(profiles, "component", dim)):
        ax.plot(at, curve, color=colors[n], linewidth=1.3)
        if "profiles_low" in run:
            ends = (values(run[f"profiles_{end}"], "component", dim)[n] for end in ("low", "high"))
            ax.fill_between(at, *ends, color=colors[n], alpha=0.2, linewidth=0)
    below.plot(at, values(run["residual"], dim), color=INK, linewidth=0.8)
    below.set_ylabel(label_of(run["residual"], "rms residual").replace(" (", "\n("))
    ax.set_ylabel(label_of(profiles, "profile"))
    return list(range(len(colors)))


@view("profiles", "spectra")
def resolved(result: xr.Dataset, sample: Any = None, *, ax: Axes | None = None) -> Axes:
    """The resolved profiles of one run with their spectra and the residual.

    For `resolve` and `analyze`, the compounds stand on the baseline under the raw signal, with
    their sum, and the view is narrowed to the known ones and those above 5 % of the highest. For
    `mcr` and its kin, bands show where other solutions lie. Mixtures without a time axis are drawn
    by `plot.modes`.

    Parameters
    ----------
    result
        A result of `analyze`, `resolve`, or a method of curve resolution.
    sample
        The run to draw; by default the first that is no blank or standard.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.pah().pr.mcr(3).pr.plot.resolved()
    """
    if not is_chromatographic(result):
        return modes(result, ax=ax)
    run, dim = one_run(result, sample), compound_dim(result)
    spectral = ordered(d for d in run["spectra"].dims if d != dim)
    has_spectra = len(spectral) == 1
    cells = [0, 2, np.s_[:, 1]] if has_spectra else [0, 1]
    ax, below, *side = divide(
        canvas(ax, (9.6 if has_spectra else 7.5, 4.6)),
        2,
        1 + has_spectra,
        cells,
        height_ratios=[4, 1],
        width_ratios=[2, 1][: 1 + has_spectra],
    )
    below.sharex(ax)
    ax.tick_params(labelbottom=False)
    zero_lines(below)
    colors, names = compound_colors(run), compound_names(run)
    measured = "trace" in run
    shown = (_parts if measured else _profiles)(ax, below, run, colors)
    for panel in side:
        at, curves = along(panel, run, spectral[0]), values(run["spectra"], dim, spectral[0])
        for n in shown:
            panel.plot(at, curves[n], color=colors[n], linewidth=0.7 if colors[n] == GREY else 1.4)
        panel.set_ylabel("spectrum, scaled to 1")
    entries = list(_LAYERS.items()) * measured
    entries += [
        (names[n], {"color": colors[n], "linewidth": 3}) for n in shown if colors[n] != GREY
    ]
    entries += [("unknown", {"color": GREY, "linewidth": 3})] * any(
        colors[n] == GREY for n in shown
    )
    legend(side[0] if side else ax, entries)
    title(ax, run_name(run), "" if measured else fit_in_words(run))
    return ax


@view("trace", "n_peaks")
def peaks(result: xr.Dataset, sample: Any = None, *, ax: Axes | None = None) -> Axes:
    """A run's trace with the retention times from `peaks`, or the verdicts from `purity`.

    Parameters
    ----------
    result
        A result of `peaks` or `purity`.
    sample
        The run to draw; by default the first that is no blank or standard.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study(n_samples=1).sel(sample="sample_01")
    >>> ax = run.pr.peaks().pr.plot.peaks()
    """
    run, ax = one_run(result, sample).sortby("time"), canvas(ax, (8, 4.2))
    time, trace = along(ax, run, "time"), values(run["trace"], "time")
    require_some(len(time) > 1, "the run has a single time")
    ax.plot(time, trace, color=INK, linewidth=0.9)
    apex = values(run["retention_time"], "peak")
    rows = np.flatnonzero(np.isfinite(apex))
    rows = rows[np.argsort(-np.interp(apex[rows], time, trace))]
    heights = np.interp(apex[rows], time, trace)
    if kind_of(result) == "purity":
        verdicts = values(run["verdict"], "peak")[rows]
        entries = []
        for verdict, marker in (("pure", "o"), ("impure", "X"), ("undecided", "s")):
            style = {"color": _VERDICT_COLORS.get(verdict, ORANGE), "marker": marker, "ls": ""}
            ax.plot(apex[rows][verdicts == verdict], heights[verdicts == verdict], **style)  # type: ignore[arg-type]
            entries.append((verdict, style))
        legend(ax, entries)
    else:
        for n, start, end in zip(
            rows, *(values(run[e], "peak")[rows] for e in ("start", "end")), strict=True
        ):
            inside = (time >= start) & (time <= end)
            ax.fill_between(
                time[inside], trace[inside], color=(BLUE, GREEN)[n % 2], alpha=0.25, lw=0
            )
        ax.plot(apex[rows], heights, "v", color=BLUE, markersize=4)
    if len(rows) > 1:
        first, last = apex[rows].min(), apex[rows].max()
        margin = 0.1 * (last - first) + 0.06 * np.ptp(time)
        ax.set_xlim(max(first - margin, time[0]), min(last + margin, time[-1]))
    ax.set_ylabel(label_of(run["trace"], "mean absorbance"))
    name_peaks(ax, time, trace, apex[rows], [f"{t:.3f}" for t in apex[rows]])
    title(ax, run_name(run), f"{len(rows)} peak{'s' * (len(rows) != 1)}")
    return ax


@view("displacement")
def warps(result: xr.Dataset, *, color: Color = None, ax: Axes | None = None) -> Axes:
    """How far an alignment moves each point of each run.

    Parameters
    ----------
    result
        A result of `warps`.
    color
        The name of a coordinate or variable to colour by, a DataArray, or False for one colour.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> runs = specpr.datasets.simulate_study(n_samples=3, n_wavelengths=8)[-4:-1]
    >>> ax = runs.pr.warps(runs.pr.align("shift")).pr.plot.warps()
    """
    x = result["displacement"]
    ax = overlay(canvas(ax, (7.5, 4.2)), x, other_dim(x, "sample"), color)
    zero_lines(ax)
    return ax
