"""The best matches for unknown spectra in a library."""

from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np
import xarray as xr

from ..core import (
    Data,
    DataError,
    LabelError,
    Recipe,
    RecipeError,
    SpecprError,
    Table,
    Variables,
    as_array,
    axis,
    free_dim,
    listing,
    make_result,
    method,
    require_count,
    require_number,
    require_option,
    spectral_dim,
    unclashed,
)
from ..core.dims import SPECTRAL
from ..core.labels import locate
from ..core.recipe import Entry
from ..core.table import coords_of
from ..numerics.arrays import Array, row_blocks
from ..numerics.interpolation import interpolate
from ..preprocess.axes import axis_points, measured_at
from ..preprocess.physical import Physical, as_library, physical, step_mark
from ._kernels.similarities import distinct_rows, largest, partial_cosines

MatchMetric = Literal["correlation", "cosine"]

_FEWEST_POINTS = 4
_LEAD = 2  # the runner-up's angle must be this many times the best one's
_SAME = 1e-3  # degrees within which two spectra are equal but for rounding
_MIN_SCORE, _MIN_OVERLAP = 0.99, 0.3  # one default for library_search and a study's library_match


class Hits(NamedTuple):
    """For each unknown, its best `names` with their `scores` and `overlaps`, and its verdict.

    `identified` is the best name if that match is close and has no rival, and otherwise "".
    """

    names: Array
    scores: Array
    overlaps: Array
    identified: Array


def best_matches(
    unknowns: Table,
    library: Table,
    n: int = 1,
    metric: MatchMetric = "correlation",
    min_score: float = _MIN_SCORE,
    min_overlap: float = _MIN_OVERLAP,
) -> Hits:
    """Search `library`, from `as_library`, for `unknowns`, taking both as they are."""
    dim = library.dims[1]
    if dim not in unknowns.variable_dims:
        raise LabelError(f"The library lies along {dim!r}; the data has {listing(unknowns.dims)}.")
    points = unknowns.labels(dim)
    spectra = _on_points(library, points)
    shared = np.isfinite(spectra).sum(axis=1)
    usable = shared >= max(min_overlap * len(points), _FEWEST_POINTS)
    if not usable.any():
        raise LabelError(
            f"The library covers at most {shared.max()} of the {len(points)} points along {dim!r}. "
            f"A match needs {_FEWEST_POINTS}, and a share of min_overlap={min_overlap:g}. Select "
            "the common range with .sel, and check that both axes are in the same units."
        )
    cosines = partial_cosines(spectra[usable], centred=metric == "correlation")
    count, parts = min(max(n, 2), usable.sum()), []
    for batch in unknowns.batches():
        values = batch.require_finite("A library search").values
        matrix = np.moveaxis(values, batch.dims.index(dim), -1).reshape(-1, len(points))
        for rows in row_blocks(len(matrix), len(points) + len(spectra), 1 << 20):
            scores = cosines(matrix[rows].astype(float))
            parts.append((best := largest(scores, count), np.take_along_axis(scores, best, 1)))
    best, scores = map(np.concatenate, zip(*parts, strict=True))
    names = np.where(np.isnan(scores), "", library.labels()[usable].astype(str)[best])
    angles = np.maximum(_degrees(scores), _SAME)
    rivalled = (angles[:, 1:2] < _LEAD * angles[:, :1]).any(axis=1)
    identified = np.where((scores[:, 0] >= min_score) & ~rivalled, names[:, 0], "")
    overlaps = (shared[usable] / len(points))[best]
    return Hits(names[:, :n], scores[:, :n], overlaps[:, :n], identified)


def _degrees(scores: Array) -> Array:
    return np.asarray(np.degrees(np.arccos(scores)))


def _on_points(library: Table, points: Array) -> Array:
    """Each library spectrum at `points`, and NaN where it was not measured."""
    dim = library.dims[1]
    values = library.require_finite("A library search", allow_missing=True).values
    if dim not in SPECTRAL or points.dtype.kind not in "fiu":
        found = locate(library.labels(dim), points)
        return np.where(found >= 0, values[:, found], np.nan)
    labels = axis_points(library, dim, "A library search")
    result = np.full((len(library), len(points)), np.nan)
    masks, mask_of = distinct_rows(~np.isnan(values))
    for number, known in enumerate(masks):
        if known.any():
            rows, inside = mask_of == number, measured_at(labels[known], points)
            part = interpolate(values[np.ix_(rows, known)], labels[known], points[inside], 1)
            result[np.ix_(rows, inside)] = part
    return result


def _spectra(data: Data) -> xr.DataArray:
    return data["spectra"] if isinstance(data, xr.Dataset) and "spectra" in data else as_array(data)


def _shape_kept(entry: Entry, dim: str, metric: str) -> bool:
    """Whether a step leaves each spectrum the same, as far as `metric` can tell."""
    if entry.name in ("normalize", "snv") and dim not in entry.params["over"]:
        return False
    shifts = entry.name in ("snv", "msc", "msc_to_reference") and metric == "correlation"
    return shifts or entry.name == "normalize" or not entry.alters_spectra


def _as_measured(x: xr.DataArray, metric: str) -> Physical:
    recipe, dim = Recipe.of(x), spectral_dim(x)
    entries = tuple(
        replace(entry, effect="background")
        if entry.effect != "linearizing" and _shape_kept(entry, dim, metric)
        else entry
        for entry in recipe.entries
    )
    return physical(x, "A library search", recipe=replace(recipe, entries=entries))


def _comparable(x: xr.DataArray, library: xr.DataArray, metric: str) -> tuple[xr.DataArray, Table]:
    """The unknowns and the library after the same steps."""

    def marks(entries: tuple[Entry, ...], data: xr.DataArray) -> list[str]:
        # Smoothing, bins and a new grid leave a spectrum much as it was.
        return [step_mark(e, data) for e in entries if e.alters_spectra and e.effect != "linear"]

    own, theirs = Recipe.of(x), Recipe.of(library)
    altered = marks(theirs.entries, library)
    if altered and altered == marks(own.entries, x) and not (own.lost or theirs.lost):
        return x, as_library(library)
    unknown, known = _as_measured(x, metric), _as_measured(library, metric)
    wanted, done = marks(unknown.entries, x), marks(known.entries, library)
    if done and done != wanted:
        raise RecipeError(
            f"The library has been through {listing(e.name for e in known.entries)}, unlike the "
            "data or on another grid. Pass it as measured: it is put through the data's steps."
        )
    if unknown.entries and not done:
        try:
            return unknown.data, unknown.spectra(known.data)
        except (LabelError, DataError):  # it covers only part of the range
            if wanted:
                raise
    return unknown.data, as_library(known.data)


@method
def library_search(
    x: Data,
    library: Data,
    n: int = 5,
    *,
    metric: MatchMetric = "correlation",
    min_score: float = _MIN_SCORE,
    min_overlap: float = _MIN_OVERLAP,
    preprocessed: bool = False,
) -> xr.Dataset:
    """The `n` library spectra most like each spectrum of `x`, by "correlation" or "cosine".

    Each pair is compared where both were measured.

    Parameters
    ----------
    x
        One spectrum, many, the `spectra` of a result, or the scans of runs.
    library
        Named spectra. They are interpolated to the data's axis and follow its recorded steps.
    n
        How many hits to list.
    metric
        "correlation", which ignores a constant offset, or "cosine".
    min_score
        The least score that identifies a spectrum.
    min_overlap
        The share of the data's points that a library spectrum must cover.
    preprocessed
        Take data and library as they are.

    Returns
    -------
    xarray.Dataset
        The hits lie along `hit`, best first.

        - `match`, `score`: the library's name, and its correlation or cosine.
        - `angle`: the arccosine of the score in degrees, which tells close matches apart.
        - `overlap`: the share of the data's points that were compared.
        - `identified`: the best name if its score reaches `min_score` and the next one is at twice
          the angle or more; otherwise empty.

    Examples
    --------
    >>> library = specpr.datasets.pah_targets()
    >>> unknown = 0.1 * library.sel(compound="perylene", drop=True) + [0.1, 0, -0.1, 0, 0.1]
    >>> unknown.pr.library_search(library).identified.item()
    'perylene'
    """
    require_option("metric", metric, get_args(MatchMetric))
    for name, share in (("min_score", min_score), ("min_overlap", min_overlap)):
        if not 0 <= require_number(name, share) <= 1:
            raise SpecprError(f"{name} must lie from 0 to 1, not {share!r}.")
    x, library = _spectra(x), _spectra(library)
    x, known = (x, as_library(library)) if preprocessed else _comparable(x, library, metric)
    along = spectral_dim(x)
    table = Table.of(x, free_dim(x, along))
    hits = best_matches(table, known, require_count("n", n), metric, min_score, min_overlap)
    dims = tuple(dim for dim in table.dims if dim != along and dim in x.dims)
    shape = tuple(x.sizes[dim] for dim in dims)
    ranked: dict[str, tuple[Array, dict[str, str]]] = {
        "match": (hits.names, {}),
        "score": (hits.scores, {"long_name": metric}),
        "angle": (_degrees(hits.scores), {"units": "degree"}),
        "overlap": (hits.overlaps, {}),
    }
    variables: Variables = {
        name: ((*dims, "hit"), values.reshape(*shape, -1), attrs)
        for name, (values, attrs) in ranked.items()
    }
    variables["identified"] = (dims, hits.identified.reshape(shape))
    coords = unclashed(coords_of(x), {"hit"}) | axis("hit", np.arange(hits.names.shape[1]) + 1)
    return make_result("library_search", variables, coords, {"metric": metric})
