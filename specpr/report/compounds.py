"""A card for each compound of a study, with its spectrum and its area across the runs."""

from typing import Any

import numpy as np
import xarray as xr

from ..chromatography.variables import PER_COMPOUND
from ..numerics.arrays import Array
from ..plot.access import is_continuous, labels, other_dim, values
from ..plot.elution import compound_colors, compound_names
from ..plot.text import heading, number, plain, units
from .blocks import Cell, Group, Links, Section, counted
from .charts import Chart, Curve, Raster
from .flags import peak_anchor

_BAR_STEPS = 5  # raster steps from the middle of a bar to the middle of the gap beside it


def by_size(study: xr.Dataset) -> list[int]:
    """The positions of the compounds, that with the largest area first."""
    largest = values(study["area"], *PER_COMPOUND).max(axis=0)
    return [int(n) for n in np.argsort(-largest, kind="stable")]


def _bars(areas: Array, color: str) -> Chart:
    """A compound's area in each run, in the order of the runs."""
    raster = Raster(0, 0.5 / _BAR_STEPS, Raster.of(np.arange(2), areas.max(keepdims=True)).y_step)
    half, number = 0.5 - raster.x_step, np.flatnonzero(areas > 0) + 1
    x = (number[:, None] + [-half, -half, half, half]).ravel()
    chart = Chart.around(raster, (0.3, len(areas) + 0.7), np.append(areas, 0), "run", "area")
    chart.curves.append(
        Curve(raster.path(x, np.outer(areas[areas > 0], [0, 1, 1, 0]).ravel()), "bars", color)
    )
    return chart


def _compound_cards(study: xr.Dataset) -> list[Group]:
    times, areas = (values(study[name], *PER_COMPOUND) for name in ("retention_time", "area"))
    dim, count = other_dim(study["spectra"], "compound"), areas.shape[1]
    matches = (
        values(study["library_match"], "compound") if "library_match" in study else [""] * count
    )
    drawn = dim in study["spectra"].dims and is_continuous(study, dim)
    spectra = study["spectra"].sortby(dim) if drawn else None
    cards, runs = [], [plain(name) or "the run" for name in labels(study, "sample")]
    for n, (name, color) in enumerate(
        zip(compound_names(study), compound_colors(study), strict=True)
    ):
        found, blocks = (areas[:, n] > 0) & np.isfinite(times[:, n]), list[Any]()
        facts = [f"in {found.sum():,} of {counted(len(found), 'run')}"]
        if found.any():
            facts.insert(0, f"{np.median(times[found, n]):.3f} {units(study['time'])}")
            facts.append(f"area up to {number(areas[:, n].max(), 3)}")
        if spectra is not None:
            axis, curve = labels(spectra, dim), values(spectra, "compound", dim)[n]
            raster = Raster.of(axis, curve)
            blocks.append(
                Chart.around(raster, (axis[0], axis[-1]), np.append(curve, 0), heading(study[dim]))
            )
            blocks[0].curves.append(Curve(raster.path(axis, curve), "spectrum", color))
            facts.append(f"maximum at {axis[np.abs(curve).argmax()]:.0f} {units(study[dim])}")
        if matches[n] and matches[n] != name:
            facts.append(f"spectrum like {plain(matches[n])}")
        if found.any() and len(found) > 1:
            blocks.append(_bars(areas[:, n], color))
        links = [
            Cell(f"{row + 1}. {runs[row]}", number(areas[row, n], 3), link=peak_anchor(row, n))
            for row in np.flatnonzero(found).tolist()
        ]
        blocks += [
            ", ".join(facts),
            *[Group("index", [Links("", links)], "Its runs")] * bool(links),
        ]
        cards.append(Group("box", blocks, name, f"compound-{n + 1}"))
    return cards


def compounds_section(study: xr.Dataset) -> Section:
    """The known compounds, then the unknowns."""
    if not (cards := _compound_cards(study)):
        return Section("Compounds")
    words = f"Unknowns are named by their retention time. Areas are in {units(study['area'])}"
    if "area_wavelength" in study.attrs:
        words += f" at {number(study.attrs['area_wavelength'])} nm"
    elif other_dim(study["spectra"], "compound") in study["spectra"].dims:
        words += " at the strongest wavelength, where the spectrum is scaled to 1"
    return Section("Compounds", [f"{words}.", Group("cards", cards)])
