"""Results as plain Datasets that say what they are."""

from collections.abc import Callable, Mapping
from typing import Any

import xarray as xr

from .errors import SpecprError, listing
from .registry import Function, method
from .storage import PREFIX
from .table import Coords, unclashed
from .version import FORMAT_VERSION, __version__

KIND, FORMAT, VERSION = (f"{PREFIX}{name}" for name in ("kind", "format", "version"))

_PREDICTORS: dict[str, Callable[..., xr.Dataset]] = {}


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
    return xr.Dataset(built, unclashed(coords, used | set(built)), identity | stated | identity)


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
        found = f"one of {kind}" if kind else f"a plain {type(result).__name__}"
        raise SpecprError(f"This needs a result of {' or '.join(kinds)}, not {found}.")
    if missing := [name for name in variables if name not in result.variables]:
        raise SpecprError(f"The {kind} result has lost the variables {listing(missing)}.")
    return result


def predicts(*kinds: str) -> Callable[[Function], Function]:
    """Make `function(model, data, preprocessed=..., **options)` the `predict` of these kinds."""

    def register(function: Function) -> Function:
        _PREDICTORS.update(dict.fromkeys(kinds, function))
        return function

    return register


@method
def predict(
    model: xr.Dataset,
    data: xr.DataArray | xr.Dataset,
    *,
    preprocessed: bool = False,
    **options: Any,
) -> xr.Dataset:
    """Apply a model or a study to raw data.

    The model's recorded steps are replayed with the statistics of its training data, and variables
    are matched by label. A classifier returns `predicted` with its evidence, a PCA `scores`, and a
    study a new study. With `preprocessed`, the data is taken as it is.

    Examples
    --------
    >>> hair = specpr.datasets.hair()
    >>> model = hair.isel(sample=slice(8)).pr.autoscale().pr.pca(2)
    >>> model.pr.predict(hair.sel(sample=[9])).scores.shape
    (1, 2)
    """
    require_result(model, tuple(sorted(_PREDICTORS)))
    return _PREDICTORS[kind_of(model)](model, data, preprocessed=preprocessed, **options)
