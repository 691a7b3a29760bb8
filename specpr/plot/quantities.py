"""Calibration lines and concentrations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr

from ..chromatography._kernels.curves import CalibrationCurve
from ..chromatography.calibration import curves_of
from ..chromatography.method import method_of
from ..chromatography.variables import PER_COMPOUND
from ..numerics.arrays import Array
from .access import labels, positions, require_some, samples, values
from .canvas import (
    GREY,
    INK,
    MOST_PANELS,
    canvas,
    legend,
    name_ticks,
    stack,
    tiles,
    title,
    zero_lines,
)
from .colors import BLUE, RED, Color, Coloring
from .registry import view
from .text import literal, plain, short, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A study tests purity if the other peaks make up less than this share of the area.
_MOST_IMPURITIES = 0.2


def calibrated(result: xr.Dataset) -> list[int]:
    """The positions of the compounds that have a calibration line."""
    if "slope" not in result:
        return []
    return np.flatnonzero(np.isfinite(values(result["slope"], "compound"))).tolist()


def analytes(result: xr.Dataset) -> list[int]:
    """The calibrated compounds but for the internal standard, whose line says nothing."""
    lines, names = calibrated(result), labels(result, "compound")
    return [n for n in lines if names[n] != result.attrs.get("internal_standard")] or lines


class Amount(NamedTuple):
    """The `quantity` that one compound is reported as, in each run and with its interval."""

    quantity: str
    units: str
    value: Array
    low: Array
    high: Array

    @property
    def caption(self) -> str:
        """What to write under the compound's name."""
        return with_units("area", self.units) if self.quantity == "area" else self.units


def has_content(result: xr.Dataset) -> bool:
    """Whether the sheet told how to get from the vial to the sample."""
    return bool(result.attrs.get("content_formula")) and "content" in result


def amount_of(result: xr.Dataset, compound: int, content: bool = True) -> Amount:
    """A compound's `content` if there is one and it is wanted, else its concentration or area."""
    # The internal standard's concentration is given, not found. Its area shows a bad injection.
    is_internal = labels(result, "compound")[compound] == result.attrs.get("internal_standard")
    if compound in calibrated(result) and not (is_internal and "area" in result):
        quantity = "content" if content and has_content(result) else "concentration"
        unit = values(result[f"{quantity}_units"], "compound")[compound]
    else:
        quantity, unit = "area", result["area"].attrs.get("units", "")
    ends = (result.get(quantity + end, result[quantity]) for end in ("", "_low", "_high"))
    return Amount(quantity, plain(unit), *(values(end, *PER_COMPOUND)[:, compound] for end in ends))


def is_purity_test(result: xr.Dataset) -> bool:
    """Whether area % is a main result: the method shows it, or one compound is nearly all."""
    if not result.attrs.get("main_compound") or "total_impurities" not in result:
        return False
    method = method_of(result)
    if method.main or method.relative or method.report_from is not None:
        return True
    # At its own strongest wavelength any compound of a mixture may look pure, so areas decide.
    names, area = labels(result, "compound"), values(result["area"], *PER_COMPOUND)[samples(result)]
    main = area[:, names == result.attrs["main_compound"]].sum(axis=1)
    rest = area[:, names != result.attrs.get("internal_standard")].sum(axis=1) - main
    return bool(rest.any() and (rest < _MOST_IMPURITIES * (main + rest)).all())


def curve_choice(result: xr.Dataset, compound: int) -> str:
    """The form of a compound's curve, and why it has it."""
    form = values(result["curve"], "compound")[compound] if "curve" in result else "line"
    if "curve_stated" in result and values(result["curve_stated"], "compound")[compound]:
        return f"{form}, as asked"
    return form + ": the standards reject a line" * (form != "line")


def equation(curve: CalibrationCurve) -> str:
    """A calibration curve in words."""
    if curve.form == "power":
        return f"y = {curve.slope:.4g} x^{curve.exponent:.4f}"
    terms = (curve.curvature, " x²"), (curve.intercept, "")
    rest = (f" {'−' if size < 0 else '+'} {abs(size):.4g}{of}" for size, of in terms if size)
    return f"y = {curve.slope:.4g} x{''.join(rest)}"


def _chosen(result: xr.Dataset, compounds: Any) -> list[int]:
    lines = calibrated(result)
    chosen = positions(result, "compound", compounds, analytes(result)[:MOST_PANELS])
    require_some(bool(chosen) and set(chosen) <= set(lines), "only standards give a calibration")
    return chosen


def _amount_label(result: xr.Dataset, compound: int, name: str) -> str:
    return with_units(
        name, short(values(result["concentration_units"], "compound")[[compound]], 14)[0]
    )


@view("slope", "intercept", "stated", "response", "in_calibration")
def calibration(result: xr.Dataset, compounds: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each calibration curve with its standards, and how far each reads from its stated amount.

    Standards that were left out are crosses. Ticks on the horizontal axis are the samples.

    Parameters
    ----------
    result
        A result of `analyze` or `calibrate`.
    compounds
        One or several names; by default the first 24 that have a curve.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> labels = {"sample": ["low", "high", "juice"], "compound": ["caffeine"]}
    >>> areas = xr.DataArray([[20.0], [80.0], [50.0]], labels)
    >>> fitted = areas.pr.calibrate(xr.DataArray([[10.0], [40.0], [np.nan]], labels))
    >>> ax = fitted.pr.plot.calibration()
    """
    chosen = _chosen(result, compounds)
    panels = tiles(ax, len(chosen), "compounds=", (3.9, 3.9))
    stated, response, used, found, flags = (
        values(result[name], *PER_COMPOUND)
        for name in ("stated", "response", "in_calibration", "concentration", "flags")
    )
    internal = result.attrs.get("internal_standard")
    area = with_units("area", result["area"].attrs.get("units") if "area" in result else "")
    curves, load = curves_of(result), result.get("relative_injection", xr.DataArray(1))
    stated, found = (amounts * values(load, "sample", "compound") for amounts in (stated, found))
    for panel, n in zip(panels, chosen, strict=True):
        curve = curves[str(labels(result, "compound")[n])]
        highest, r_squared = curve.highest, curve.r_squared
        top, below = stack(panel, [3, 1])
        x, y, kept = stated[:, n], response[:, n], used[:, n].astype(bool)
        left_out = np.strings.find(flags[:, n].astype(str), "left out of the") >= 0
        drawn = np.linspace(0, 1.05 * highest, 2 if curve.form == "line" else 100)
        top.plot(drawn, curve.response(drawn), color=INK, linewidth=1)
        crosses: dict[str, Any] = {"color": RED, "marker": "x", "linestyle": ""}
        for rows, style in ((kept, {"color": BLUE, "marker": "o", "ls": ""}), (left_out, crosses)):
            top.plot(x[rows], y[rows], markersize=5, **style)
            error = 100 * (curve.amount(y[rows]) / x[rows] - 1)
            below.plot(x[rows], error, markersize=4, **style)
        others = found[samples(result), n][~kept[samples(result)]]
        others = others[(others > 0) & (others < 1.5 * highest)]
        top.plot(others, 0 * others + 0.02, "|", color=GREY, transform=top.get_xaxis_transform())
        words = equation(curve) + f"\nR² = {r_squared:.5f}" * bool(r_squared >= 0)
        top.text(0.04, 0.97, words, transform=top.transAxes, va="top", fontsize="small")
        keys = [("left out", crosses)] * bool(left_out.any())
        keys += [("samples", {"color": GREY, "marker": "|", "ls": ""})] * bool(others.size)
        legend(top, keys, loc="lower right", bbox_to_anchor=(1, 0.04))
        title(top, labels(result, "compound")[n])
        top.set_ylabel("area × IS amount / IS area" if internal else literal(area))
        zero_lines(below)
        reach = max(1.2 * float(np.abs(below.get_ylim()).max()), 1)
        below.set(xlabel=_amount_label(result, n, "stated amount"), ylabel="error (%)")
        below.set_ylim(-reach, reach)
    return panels[0]


@view("concentration", "concentration_low", "concentration_high", "flags")
def concentrations(
    result: xr.Dataset, compounds: Any = None, *, color: Color = None, ax: Axes | None = None
) -> Axes:
    """The concentrations in the samples with their 95 % intervals. Flagged values are ringed.

    Blanks and standards are left out, unless there is nothing else.

    Parameters
    ----------
    result
        A result of `analyze` or `calibrate`.
    compounds
        One or several names; by default the first eight.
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
    >>> study = specpr.datasets.simulate_study(n_samples=3).pr.analyze()
    >>> ax = study.pr.plot.concentrations("beta")
    """
    chosen, rows = _chosen(result, compounds)[: 8 if compounds is None else None], samples(result)
    shown = result.isel(sample=rows) if "sample" in result.dims else result
    found, low, high, flags = (
        values(shown[name], *PER_COMPOUND)
        for name in ("concentration", "concentration_low", "concentration_high", "flags")
    )
    size = (float(np.clip(3 + 0.16 * len(rows), 6.5, 11)), 2.2 + 1.15 * len(chosen))
    panels, at = stack(canvas(ax, size), [1] * len(chosen)), np.arange(len(rows))
    coloring = Coloring.of(shown, "sample", color)
    for panel, n in zip(panels, chosen, strict=True):
        panel.vlines(at, low[:, n], high[:, n], coloring.each(), linewidth=1)
        coloring.scatter(panel, at, found[:, n])
        flagged = flags[:, n] != ""
        ring = 11 if len(rows) < 60 else 7 if len(rows) < 200 else 4
        panel.plot(at[flagged], found[flagged, n], "o", mfc="none", mec=INK, ms=ring, mew=0.6)
        name = short(labels(result, "compound"), 16)[n]
        panel.set_ylabel(f"{name}\n{_amount_label(result, n, '').strip()}".strip())
        panel.update_datalim([(0, 0)])
        panel.margins(y=0.14)
    title(
        panels[0], "", "95 % intervals" + "; ringed: flagged" * bool((flags[:, chosen] != "").any())
    )
    coloring.explain(panels[0])
    name_ticks(panels[-1], "x", labels(shown, "sample"))
    panels[-1].set(xlabel="sample", xlim=(-0.6, len(rows) - 0.4))
    return panels[0]
