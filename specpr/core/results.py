"""Results as plain Datasets that say what they are."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import xarray as xr

from .errors import SpecprError, listing
from .recipe import INFORMED, Preprocessed
from .registry import Function, method
from .storage import PREFIX
from .table import Coords, for_xarray, unclashed
from .version import FORMAT_VERSION, __version__

Variables = dict[str, tuple[Any, ...]]
"""`(dims, values[, attrs])` by name, as `make_result` takes them."""

KIND, FORMAT, VERSION = (f"{PREFIX}{name}" for name in ("kind", "format", "version"))

_PREDICTORS: dict[str, Callable[..., xr.Dataset]] = {}
_CHECKS: dict[str, Callable[[xr.Dataset], None]] = {}


def make_result(
    kind: str,
    variables: Mapping[str, tuple[Any, ...]],
    coords: Coords,
    attrs: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """A result from `(dims, values[, attrs])` tuples.

    Coordinates on other dimensions are dropped. A user's label that clashes with one of the
    result's names gets the ending `_label`; call `unclashed` first to merge in a new dimension.
    Attributes that are None are left out, since netCDF refuses them.
    """
    built = {}
    for name, (dims, values, *rest) in variables.items():
        stated = {
            key: value for key, value in (rest[0] if rest else {}).items() if value is not None
        }
        built[name] = xr.Variable(dims, values, {"long_name": name.replace("_", " ")} | stated)
    used = {str(dim) for variable in built.values() for dim in variable.dims}
    coords = {name: coord for name, coord in coords.items() if used.issuperset(coord.dims)}
    identity = {KIND: kind, FORMAT: FORMAT_VERSION, VERSION: __version__}
    stated = {key: value for key, value in (attrs or {}).items() if value is not None}
    _mark_variables(stated, built.values())
    labels, indexes = for_xarray(unclashed(coords, used | set(built)))
    # The public constructor aligns and merges the variables, which takes ten times as long.
    return xr.Dataset._construct_direct(
        {**built, **labels}, set(labels), attrs=identity | stated | identity, indexes=indexes
    )


def _mark_variables(attrs: Mapping[Any, Any], variables: Iterable[xr.Variable]) -> None:
    """Copy the mark of a fitted model's output to each variable.

    Validation looks for it on arrays, and a Dataset's attributes do not reach its variables.
    """
    if INFORMED in attrs:
        for variable in variables:
            if variable.ndim and variable.dtype.kind == "f":
                variable.attrs[INFORMED] = attrs[INFORMED]


def kind_of(result: object) -> str:
    """What kind of result this is; "" for anything else."""
    if not isinstance(result, xr.Dataset) or KIND not in result.attrs:
        return ""
    require_format(result.attrs, "The result")
    return str(result.attrs[KIND])


def require_format(attrs: Mapping[Any, Any], what: str) -> None:
    """Refuse what a later version of specpr has stored."""
    if attrs.get(FORMAT, FORMAT_VERSION) > FORMAT_VERSION:
        raise SpecprError(
            f"{what} is in format {attrs[FORMAT]}, but specpr {__version__} reads formats up to "
            f"{FORMAT_VERSION}. Upgrade specpr."
        )


def require_result(result: object, kinds: str | tuple[str, ...], *variables: str) -> xr.Dataset:
    """`result`, refused unless it is of one of the `kinds` and still has the `variables`."""
    kinds, kind = (kinds,) if isinstance(kinds, str) else kinds, kind_of(result)
    if kind not in kinds or not isinstance(result, xr.Dataset):
        raise SpecprError(f"This needs a result of {' or '.join(kinds)}, not {_described(result)}.")
    if missing := [name for name in variables if name not in result.variables]:
        raise SpecprError(f"The {kind} result has lost the variables {listing(missing)}.")
    return result


def _described(result: object) -> str:
    return f"one of {kind}" if (kind := kind_of(result)) else f"a plain {type(result).__name__}"


def predicts(*kinds: str) -> Callable[[Function], Function]:
    """Make `function(model, data, preprocessed=..., **options)` the `predict` of these kinds."""

    def register(function: Function) -> Function:
        _PREDICTORS.update(dict.fromkeys(kinds, function))
        return function

    return register


def checks(*kinds: str) -> Callable[[Function], Function]:
    """Make `function(result)` what refuses a result of these kinds that contradicts itself."""

    def register(function: Function) -> Function:
        _CHECKS.update(dict.fromkeys(kinds, function))
        return function

    return register


def require_consistent(result: object) -> None:
    """Refuse to write a result of which a part has been edited and the rest has not followed."""
    if isinstance(result, xr.Dataset) and (check := _CHECKS.get(kind_of(result))):
        check(result)


@method
def predict(
    model: xr.DataArray | xr.Dataset,
    data: xr.DataArray | xr.Dataset,
    *,
    preprocessed: Preprocessed = False,
    **options: Any,
) -> xr.Dataset:
    """Apply a model or a study to raw data.

    The model's recorded steps are replayed with the statistics of its training data, and variables
    are matched by label.

    Parameters
    ----------
    model
        A classifier, a `pls` model, a study, or a result of `calibrate`, `pca`, `factor_analysis`,
        `rotate`, `kmeans`, `mcr` or `parafac`.
    data
        One or more new samples or runs, as measured.
    preprocessed
        True takes the data as it is, except that steps which its own recipe shows to be missing are
        applied. Where that does not tell, "partly" applies the steps since the last change by hand,
        and "fully" applies none.
    **options
        For a study, the `method` and `amounts` of the new runs, as in `analyze`.

    Returns
    -------
    xarray.Dataset
        A study gives a new study, and a calibration what `calibrate` returns. Otherwise:

        - `predicted`: the class, the quantity, or the nearest cluster of `kmeans`.
        - `evidence`: a classifier's support for each `group`. Its `long_name` says what it
          measures.
        - `outlier`, `novelty`: whether the sample is unlike anything in training, which a novelty
          above 1 shows. Do not trust the prediction for an outlier.
        - `predicted_low`, `predicted_high`: the prediction interval of `pls`.
        - `scores`: from models that have components.
        - `t2`, `q`, `t2_limit`, `q_limit`, `leverage`: the distances within and from the
          components, as the model's own function explains them.
        - `axis_shift`, `axis_shift_limit`: how far the bands have moved, as `pls` explains.
        - `n_missing`: the cells that a PCA filled.
        - `neighbors`, `neighbor_distance`: from `knn`.
        - `accepted`, `distance`, `h`, `q`: from `simca`. `kmeans` also gives the distance to each
          centre.
        - `profiles`, `amounts`, `area`, `spectra`, `residual`, `lack_of_fit`, `retention_time`:
          from `mcr` and `parafac`, as explained there.

    Examples
    --------
    >>> hair = specpr.datasets.hair()
    >>> model = hair.isel(sample=slice(8)).pr.autoscale().pr.pca(2)
    >>> model.pr.predict(hair.sel(sample=[9])).scores.shape
    (1, 2)
    """
    if (kind := kind_of(model)) not in _PREDICTORS:
        raise SpecprError(
            "predict needs a fitted model, such as the result of lda, pca or analyze, not "
            f"{_described(model)}."
        )
    if options:
        known = list(inspect.signature(_PREDICTORS[kind]).parameters)[2:]
        if unknown := [name for name in options if name not in known]:
            raise SpecprError(
                f"predict has no option {listing(unknown)} for {kind}; it takes {listing(known)}."
            )
    result = _PREDICTORS[kind](model, data, preprocessed=preprocessed, **options)
    _mark_variables(model.attrs, (result.variables[name] for name in result.data_vars))
    return result
