"""The few figures of a result that a person wants."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import Data, SpecprError, Table, kind_of, method, steps
from ..core.dims import CONTINUOUS
from ..plot.access import labels, samples
from ..plot.text import heading, plain, with_units
from .summary_table import Summary
from .wording import TITLES, cautions, shown

_MOST_COMPONENTS = 10
_FIGURES = """best prediction_rate prediction_rate_low prediction_rate_high p_value rmse bias sep
rpd r2 rmse_cv transfer_rmse rmse_calibration r2_calibration recognition_rate sensitivity
specificity group_size n_components sensitivity_left_out samples_per_feature shrinkage
lack_of_fit core_consistency cophenetic_correlation mean_silhouette n_factors"""
_DISTANCES = "t2 q outlier"
_RESOLVED = "retention_time area area_low area_high collinearity"
_PEAKS = "retention_time area height tailing plates resolution verdict impurity flags"
# For the results that are a list: the variables of its columns. The others are a table of figures.
_COLUMNS = {
    "pca": "eigenvalues explained_variance_ratio cumulative_variance_ratio",
    "pca_prediction": _DISTANCES,
    "factor_prediction": _DISTANCES,
    "factor_analysis": "explained_variance",
    "component_rules": "n_components",
    "contributions": "t2 q",
    "prediction": "predicted predicted_low predicted_high evidence outlier",
    "kmeans": "n_members sum_of_squares",
    "kmeans_prediction": "predicted outlier",
    "silhouette": "group_silhouette",
    "hca": "height n_members",
    "spanning_tree": "length start end",
    "library_search": "match score identified",
    "warps": "correlation_before correlation_after",
    "ttfa": "verdict angle relative_deviation",
    "efa": "appears disappears",
    "peaks": _PEAKS,
    "purity": _PEAKS,
    "compounds": "reference_time reference_width",
    "resolve": "retention_time area area_low area_high verdict flags",
    "mcr_prediction": "area amounts outlier",
    "parafac_prediction": "amounts outlier",
    **dict.fromkeys(("mcr", "simplisma", "ittfa", "parafac", "parafac2"), _RESOLVED),
}


@method
def summary(x: Data) -> pd.DataFrame:
    """The few figures of a result, or of data, that a person wants.

    Parameters
    ----------
    x
        Any result of specpr, or an array.

    Returns
    -------
    pandas.DataFrame
        A table that prints with a title and any cautions, in a terminal and in a notebook. Its
        values are not rounded.

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().pr.pca(2).pr.summary()
    Principal component analysis, after autoscale()
               eigenvalues  variance (%)  cumulative (%)
    component
    1                3.352         67.05           67.05
    2                1.182         23.65           90.69
    """
    notes = list(cautions(x)) if isinstance(x, xr.Dataset) else []
    if isinstance(x, xr.DataArray):
        title, table = heading(x), _as_figures(_of_array(x))
    elif not (kind := kind_of(x)):
        raise SpecprError("summary takes a result of specpr, or one array. Choose a variable.")
    else:
        if "response_units" in x.coords and "response" in x.dims:
            names = map(with_units, x["response"].values, x["response_units"].values)
            x = x.assign_coords(response=list(names))
        title = TITLES.get(kind, kind.replace("_", " ").capitalize())
        if kind in ("study", "calibration"):
            table = _of_study(x)
        elif kind == "background":
            usual = x["peak_width"].median("time").reset_coords(drop=True)
            table = _as_list(x.assign(peak_width=usual), ["peak_width", "run_flags"])
        elif kind in _COLUMNS:
            table = _as_list(_condensed(x, kind), _COLUMNS[kind].split())
            figures = _figures(x.drop_vars(["n_components"], errors="ignore"), scalars_only=True)
            notes = [f"{name}: {Summary.cell(value)}" for name, value in figures] + notes
        else:
            table = _as_figures(_of_model(x))
    after = f", after {', '.join(done)}" if (done := steps(x)) else ""
    return Summary.of(table, title + after, notes)


def _as_figures(figures: Iterator[tuple[str, Any]]) -> pd.DataFrame:
    return pd.Series(dict(figures), dtype=object).to_frame("value")


def _of_array(x: xr.DataArray) -> Iterator[tuple[str, Any]]:
    for dim, size in x.sizes.items():
        own = labels(x, str(dim))
        is_axis = size > 0 and (own.dtype.kind == "f" or dim in CONTINUOUS)
        yield (
            heading(x[dim]),
            f"{size}, {plain(own.min())} to {plain(own.max())}" if is_axis else size,
        )
    if x.size and x.dtype.kind in "fiu":
        numbers = xr.Dataset({"lowest": x.min(), "highest": x.max(), "missing": x.isnull().sum()})
        yield from ((str(name), each.item()) for name, each in numbers.compute().items())


def _figures(result: xr.Dataset, scalars_only: bool = False) -> Iterator[tuple[str, Any]]:
    """Each of the result's figures; those of classes or responses one by one."""
    for name in filter(result.data_vars.__contains__, _FIGURES.split()):
        x = result[name]
        words, values = shown(x)
        if not x.ndim:
            yield words, np.asarray(values).item()
        elif x.ndim == 1 and not scalars_only:
            names = labels(x, str(x.dims[0]))
            yield from (
                (f"{words}, {plain(n)}", v) for n, v in zip(names, values.tolist(), strict=True)
            )


def _of_model(result: xr.Dataset) -> Iterator[tuple[str, Any]]:
    if "predicted" in result:
        yield "predicts", str(result["predicted"].attrs.get("long_name")).removeprefix("predicted ")
        yield "samples", len(np.atleast_1d(result["predicted"]))
    if "rmse_cv" in result:
        yield "components", (count := result.sizes["component"])
        result = result.sel(n_components=count, drop=True)
        result = result.drop_vars("rmse_cv") if "group" in result.dims else result
    yield from _figures(result)


def _condensed(result: xr.Dataset, kind: str) -> xr.Dataset:
    """`result` with the variables of its list, and without the rows that few would read."""
    if kind == "pca":
        total = result["explained_variance_ratio"].cumsum().drop_attrs()
        result = result.assign(cumulative_variance_ratio=total)
        return result.isel(component=slice(_MOST_COMPONENTS), missing_dims="ignore")
    if kind == "contributions":
        variables = result["residual"].dims[1:]
        return xr.Dataset({n: result[f"{n}_contribution"].sum(variables) for n in ("t2", "q")})
    if kind == "prediction" and "evidence" in result:
        return result.assign(evidence=result["evidence"].max("group", keep_attrs=True))
    if kind == "library_search":
        return result.isel(hit=0, missing_dims="ignore")
    if kind in ("hca", "spanning_tree"):
        last = slice(-1, -_MOST_COMPONENTS - 1, -1)
        return result.isel(merge=last, edge=last, missing_dims="ignore")
    if kind.endswith("prediction") and "profiles" in result and not {"area", "amounts"} & {*result}:
        name = "concentration" if "concentration" in result else "profiles"
        return result.assign(amounts=result[name].assign_attrs(long_name="amount"))
    return result


def _as_list(result: xr.Dataset, names: list[str]) -> pd.DataFrame:
    """A row for each combination of labels. Rows that only pad an array are left out."""
    if "lack_of_fit" in result and not any(name in result for name in ("area", "outlier")):
        return _of_components(result)
    result = result[[name for name in names if name in result.data_vars]]
    dims = sorted(map(str, result.dims), key=lambda dim: dim != "sample")
    columns = dict(shown(x.transpose(*dims)) for x in xr.broadcast(*result.data_vars.values()))
    index = pd.MultiIndex.from_product(
        [labels(result, d) for d in dims or [""]], names=dims or [""]
    )
    table = pd.DataFrame({name: np.ravel(cells) for name, cells in columns.items()}, index)
    if {"peak", "component"} & set(dims):
        table = table[table.iloc[:, 0].notna()]
    table = table.loc[:, (table != "").any()] if len(table) else table
    return table.set_axis(table.index.get_level_values(0)) if len(dims) < 2 else table


def _of_components(result: xr.Dataset) -> pd.DataFrame:
    """For mixtures that are no chromatograms: the range of each amount, and where it shows most."""
    name = next(name for name in ("amounts", "concentration", "profiles") if name in result)
    amounts = Table.of(result[name], "component")
    columns: dict[str, Any] = {}
    if "compound" in result.coords:
        columns["compound"] = labels(result, "compound")
    for shape in ("profiles", "spectra")[name != "amounts" :]:
        if len(dims := [str(dim) for dim in result[shape].dims if dim != "component"]) == 1:
            where = result[shape].argmax(dims[0]).values
            columns[f"maximum at {heading(result[dims[0]])}"] = labels(result, dims[0])[where]
    columns[heading(result[name], "least amount")] = amounts.rows.min(axis=1)
    columns[heading(result[name], "largest amount")] = amounts.rows.max(axis=1)
    return pd.DataFrame(columns, pd.Index(labels(result, "component"), name="component"))


def _of_study(study: xr.Dataset) -> pd.DataFrame:
    """For each compound, its best quantity over the samples in which it was found."""
    study = study.isel(sample=samples(study)) if "sample" in study.dims else study
    rows = []
    for number in range(study.sizes.get("compound", 1)):
        one = study.isel(compound=number, missing_dims="ignore")
        held = [name for name in ("content", "concentration", "area") if name in one]
        name = next((name for name in held if one[name].notnull().any()), held[-1])
        amounts = np.atleast_1d(one[name].values)
        found = np.atleast_1d(one.get("area", one[name]).values > 0)
        amounts = pd.Series(amounts[found], dtype=float)
        units = one.get(f"{name}_units", xr.DataArray(one[name].attrs.get("units", ""))).item()
        row: dict[str, Any] = {}
        if "retention_time" in one:
            times = np.atleast_1d(one["retention_time"].values)[found]
            row[heading(one["retention_time"])] = pd.Series(times, dtype=float).median()
        row |= {"found in": f"{found.sum()} of {found.size}"}
        row |= {"quantity": heading(xr.DataArray(attrs={"units": units}), name)}
        row |= {"lowest": amounts.min(), "median": amounts.median(), "highest": amounts.max()}
        rows.append(row | {"flagged": int((one["flags"] != "").sum())})
    return pd.DataFrame(rows, pd.Index(labels(study, "compound"), name="compound"))
