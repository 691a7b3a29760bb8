"""A card for each compound of a study, with its spectrum."""

from typing import Any

import numpy as np
import xarray as xr

from ..chromatography.variables import PER_COMPOUND
from ..plot.access import is_continuous, labels, other_dim, values
from ..plot.elution import compound_colors, compound_names, known
from ..plot.text import heading, number, plain, units
from .blocks import Group, Section, counted
from .charts import Chart

_OPEN_UNKNOWNS = 12  # smaller ones are folded away


def by_size(study: xr.Dataset) -> list[int]:
    """The positions of the compounds, that with the largest area first."""
    largest = values(study["area"], *PER_COMPOUND).max(axis=0)
    return [int(n) for n in np.argsort(-largest, kind="stable")]


def _compound_cards(study: xr.Dataset) -> list[Group]:
    times, areas = (values(study[name], *PER_COMPOUND) for name in ("retention_time", "area"))
    dim, count = other_dim(study["spectra"], "compound"), areas.shape[1]
    matches = (
        values(study["library_match"], "compound") if "library_match" in study else [""] * count
    )
    drawn = dim in study["spectra"].dims and is_continuous(study, dim)
    spectra = study["spectra"].sortby(dim) if drawn else None
    cards = []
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
            blocks.append(Chart.around((axis[0], axis[-1]), curve, heading(study[dim])))
            blocks[0].draw(axis, curve, color)
            facts.append(f"maximum at {axis[np.abs(curve).argmax()]:.0f} {units(study[dim])}")
        if matches[n] and matches[n] != name:
            facts.append(f"spectrum like {plain(matches[n])}")
        cards.append(Group("box", [*blocks, ", ".join(facts)], name))
    return cards


def compounds_section(study: xr.Dataset) -> Section:
    """The known compounds and the largest unknowns, and the other unknowns folded away."""
    cards, named = _compound_cards(study), known(study)
    if not cards:
        return Section("Compounds")
    unknowns = [n for n in by_size(study) if not named[n]]
    shown = [*np.flatnonzero(named), *sorted(unknowns[:_OPEN_UNKNOWNS])]
    words = f"Unknowns are named by their retention time. Areas are in {units(study['area'])}"
    scaled = " at the strongest wavelength, where the spectrum is scaled to 1"
    blocks = [
        f"{words}{scaled * (other_dim(study['spectra'], 'compound') in study['spectra'].dims)}.",
        Group("cards", [cards[n] for n in shown]),
    ]
    if rest := sorted(unknowns[_OPEN_UNKNOWNS:]):
        words = counted(len(rest), "smaller unknown")
        blocks.append(Group("fold", [Group("cards", [cards[n] for n in rest])], words))
    return Section("Compounds", blocks)
