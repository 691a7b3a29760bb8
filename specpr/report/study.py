"""The sections of a study's report, with its results and an overview of its samples."""

from typing import Any

import numpy as np
import xarray as xr

from .. import plot
from ..chromatography.flags import BY_HAND
from ..chromatography.variables import PER_COMPOUND, WHOLE
from ..core import DataError
from ..factor import pca
from ..io.provenance import left_out_of
from ..plot.access import kinds, labels, samples, values
from ..plot.elution import known
from ..plot.quantities import calibrated, has_content, is_purity_test
from ..plot.text import number, plain
from ..plot.trends import numeric_labels
from ..preprocess import pareto_scale
from .blocks import CellGrid, Notice, Section, counted, picture
from .compounds import by_size, compounds_section
from .flags import Flags
from .records import method_section
from .runs import runs_section
from .standards import calibration_section, suitability_section, suitability_verdict
from .tables import amounts, percentages, tables

_MOST_UNKNOWNS = 10
_MOST_TRENDS = 2


def _selection(study: xr.Dataset) -> list[str]:
    """How many of the analysed runs and compounds are left, where that is not all."""
    sizes = [len(labels(study, dim)) for dim in PER_COMPOUND]
    wholes = study.attrs.get(WHOLE, sizes)
    return [
        f"{size:,} of its {counted(whole, noun)}"
        for size, whole, noun in zip(sizes, wholes, ("run", "compound"), strict=True)
        if size < whole
    ]


def summary(study: xr.Dataset) -> str:
    """What a study holds, in a sentence."""
    kind, named = kinds(study), known(study)
    named[calibrated(study)] = True
    runs = [
        counted((kind == name).sum(), name)
        for name in ("sample", "standard", "blank")
        if name in kind
    ]
    counts = {"known compound": named.sum(), "unknown": (~named).sum()}
    found = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"{', '.join(runs)}; {found or 'no compounds'}."


def notices(study: xr.Dataset) -> list[str]:
    """What a reader must know before any result."""
    found = [suitability_verdict(study)]
    if selection := _selection(study):
        found.append(f"This is a selection from a study: {' and '.join(selection)}.")
    flags = values(study["flags"], *PER_COMPOUND).astype(str)
    by_hand = int(np.count_nonzero(np.strings.find(flags, BY_HAND) >= 0))
    left_out = len(left_out_of(study.attrs))
    made = [f"{counted(by_hand, 'peak')} integrated by hand"] * bool(by_hand)
    made += [f"{counted(left_out, 'run')} left out"] * bool(left_out)
    return [*filter(None, found), *[f"{'; '.join(made)}."] * bool(made)]


def _reported(study: xr.Dataset) -> list[int]:
    """The known compounds; if there are none, the largest unknowns."""
    columns = sorted({*calibrated(study), *np.flatnonzero(known(study)).tolist()})
    if "area" not in study:
        return calibrated(study)
    return columns or sorted(by_size(study)[:_MOST_UNKNOWNS])


def _purity(study: xr.Dataset, flags: Flags) -> list[Any]:
    """The area % of every peak in the samples, in the order of elution."""
    rows = samples(study)
    listed = np.atleast_1d((values(study["area_percent"], *PER_COMPOUND)[rows] > 0).any(axis=0))
    listed[flags.columns] = True
    listed &= labels(study, "compound") != study.attrs.get("internal_standard")
    times = np.fmin.reduce(values(study["retention_time"], *PER_COMPOUND))
    columns = sorted(
        np.flatnonzero(listed).tolist(), key=lambda n: np.nan_to_num(times[n], nan=np.inf)
    )
    nm = study.attrs.get("area_percent_wavelength", np.nan)
    caption = "Area %" + f" at {number(nm)} nm" * bool(np.isfinite(nm))
    words = (
        f"The impurities are all reported peaks but {plain(study.attrs['main_compound'])}. RRT is "
        "the retention time over its own, or over that of the compound that a peak is read on."
    )
    return [*tables(flags, rows, percentages(flags, columns, rows), caption), words]


def _results(study: xr.Dataset, flags: Flags) -> Section:
    rows, lines, count = samples(study), calibrated(study), len(labels(study, "compound"))
    left_out = [[plain(run), plain(why)] for run, why in left_out_of(study.attrs).items()]
    missing = [CellGrid(["run", "reason"], left_out, 2, "Runs left out")] * bool(left_out)
    if not flags.columns:
        return Section("Results", ["No peak was found in any run.", *missing])
    blocks: list[Any] = []
    if flagged := np.count_nonzero(flags.text[rows][:, flags.columns]):
        total = counted(len(rows) * len(flags.columns), "result")
        blocks.append(Notice(f"Flagged: {flagged:,} of {total}. The letters are explained below."))
    caption = ""
    if has_content(study) and lines:
        contents = [amounts(flags, n, rows, content=True) for n in flags.columns if n in lines]
        formula = study.attrs["content_formula"]
        blocks += tables(flags, rows, contents, f"Content of the sample: {formula}")
        caption = "Concentration in the vial"
    blocks += tables(flags, rows, [amounts(flags, n, rows) for n in flags.columns], caption)
    notes = ["Under each amount is its 95 % interval."] * bool(lines)
    if len(lines) < len(flags.columns):
        notes.append(
            "A compound without standards has an area and no concentration. Under it is the range "
            "of areas that fit the data."
        )
    notes.append("n.d. is not detected, with the most that could have been missed.")
    if count > len(flags.columns) and "area" in study:
        notes.append("The other peaks are under Compounds and Runs.")
    blocks.append(" ".join(notes))
    blocks += _purity(study, flags) if is_purity_test(study) else []
    blocks += [
        picture(plot.trend, study, f"Against {plain(name)}, with 95 % intervals", against=name)
        for name in numeric_labels(study)[:_MOST_TRENDS]
    ]
    return Section("Results", blocks + missing)


def _overview(study: xr.Dataset) -> Section:
    rows = samples(study)
    if len(rows) < 3 or len(labels(study, "compound")) < 2:
        return Section("Overview")
    areas = study["area"].isel(sample=rows)
    areas = areas.isel(compound=(areas.std("sample") > 0).values)
    if areas.sizes["compound"] < 2:
        return Section("Overview")
    try:
        model = pca(pareto_scale(areas), 2)
    except DataError as error:
        return Section("Overview", [f"The samples allow no PCA. {error}"])
    words = (
        "PCA of the samples' peak areas, Pareto-scaled. Samples that lie close together are alike, "
        "and each arrow points to those that have more of its compound."
    )
    return Section("Overview", [picture(plot.biplot, model, words)])


def study_sections(study: xr.Dataset) -> list[Section]:
    """The sections for a result of `analyze`, `resolve` or `calibrate`."""
    flags = Flags.of(study, _reported(study))
    sections = [_results(study, flags), flags.section(), suitability_section(study)]
    sections.append(calibration_section(study, flags))
    if "trace" in study:
        sections += [compounds_section(study), runs_section(study, flags), _overview(study)]
    return [*sections, method_section(study)]
