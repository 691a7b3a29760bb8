"""What a study's standards show: the calibrations, and whether the system was suitable."""

from typing import Any

import numpy as np
import xarray as xr

from .. import plot
from ..chromatography.calibration import OWN, curves_of
from ..chromatography.suitability import CRITERIA, FAIL, PASS
from ..chromatography.variables import PER_COMPOUND
from ..plot.access import labels, samples, values
from ..plot.quantities import analytes, curve_choice, equation
from ..plot.text import NOTHING, number, plain
from .blocks import Cell, CellGrid, Group, Section, fixed, picture
from .flags import Flags
from .tables import amounts, tables

_MOST_PICTURES = 48


def calibration_section(study: xr.Dataset, flags: Flags) -> Section:
    """Each curve in figures and drawn, and the standards and blanks read on it."""
    lines, names = analytes(study), labels(study, "compound")
    if not lines:
        return Section("Calibration")
    used, curves = values(study["in_calibration"], *PER_COMPOUND).sum(axis=0), curves_of(study)
    lod, loq, units = (values(study[v], "compound") for v in ("lod", "loq", "concentration_units"))
    sources = values(study.get("calibrated_on", xr.DataArray(OWN)), "compound")
    rows: list[list[Cell | str]] = []
    for n in lines:
        curve, source = curves[str(names[n])], str(np.broadcast_to(sources, len(names))[n])
        rows.append(
            [
                Cell(plain(names[n]), plain(units[n])),
                Cell(
                    equation(curve), curve_choice(study, n) + f"\nfrom {source}" * (source != OWN)
                ),
                str(used[n] or NOTHING),
                f"{number(curve.lowest)} to {number(curve.highest)}",
                fixed(curve.r_squared, 5),
                number(lod[n], 2),
                number(loq[n], 2),
            ]
        )
    headings = ["compound", "curve", "standards", "range", "R²", "LOD", "LOQ"]
    blocks: list[Any] = [CellGrid(headings, rows, 2)]
    if internal := study.attrs.get("internal_standard"):
        blocks.append(f"y is the area times the amount of {plain(internal)} over its area.")
    if "relative_injection" in study and (study["relative_injection"] != 1).any():
        usual = number(study.attrs["usual_injection_volume"])
        blocks.append(f"x is the concentration times the injection volume over the usual {usual}.")
    if not used.any():
        blocks.append("These curves rest on standards that are not among these runs.")
    drawn = [names[n] for n in lines if used[n]]
    pictures = [
        picture(plot.calibration, study, f"Calibration of {plain(name)}", compounds=[name])
        for name in drawn[:_MOST_PICTURES]
    ]
    blocks.append(Group("pair", pictures))
    if len(drawn) > _MOST_PICTURES:
        blocks.append(f"The first {_MOST_PICTURES} curves are drawn.")
    if (others := np.setdiff1d(np.arange(len(flags.text)), samples(study))).size:
        columns = [amounts(flags, n, others) for n in flags.columns]
        blocks += tables(
            flags, others, columns, "Standards and blanks, read as if they were samples"
        )
    return Section("Calibration", blocks)


def suitability_verdict(study: xr.Dataset) -> str:
    """A sentence on the limits that are not shown to be met; "" if there are none."""
    if "suitability" not in study:
        return ""
    verdicts = set(np.ravel(study["suitability"].values).tolist()) - {""}
    if FAIL in verdicts:
        return "The system suitability test has failed."
    has_limits = bool(np.isfinite(study["suitability_limit"]).any())
    return "Not every suitability limit could be judged." * (has_limits and verdicts != {PASS})


def suitability_section(study: xr.Dataset) -> Section:
    """Each compound's worst figures in its standards, against the method's limits."""
    if "suitability" not in study:
        return Section("System suitability")
    found, verdicts = (
        values(study[name], "compound", "criterion")
        for name in ("suitability_value", "suitability")
    )
    keys, limits = labels(study, "criterion"), values(study["suitability_limit"], "criterion")
    shown = np.flatnonzero(np.isfinite(found).any(axis=0) | np.isfinite(limits))
    tops = [Cell(CRITERIA[keys[n]].title, CRITERIA[keys[n]].allowing(limits[n])) for n in shown]
    rows: list[list[Cell | str]] = []
    counts = values(study["replicates"], "compound")
    for name, figures, each, count in zip(
        labels(study, "compound"), found, verdicts, counts, strict=True
    ):
        if np.isfinite(figures).any() or any(each):
            rows.append([plain(name)])
            for n in shown:
                note = f"of {count}\n" * bool(keys[n] == "rsd" and count) + each[n]
                text = fixed(figures[n], CRITERIA[keys[n]].decimals)
                rows[-1].append(Cell(text, note.strip(), stressed=each[n] not in ("", PASS)))
    words = (
        "The worst figure of each compound in its standards, by USP <621>. The RSD is that of "
        "replicate injections, and the drift the change of response from the first repeated "
        "standard to the last."
    )
    return Section(
        "System suitability", [CellGrid(["compound", *tops], rows), words] if rows else []
    )
