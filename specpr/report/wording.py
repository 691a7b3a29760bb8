"""What summaries and reports call a result's variables, and which of them they leave out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ..plot.text import heading

TITLES = {
    "study": "Analysis of a study",
    "background": "Runs without blank and baseline",
    "compounds": "Known compounds",
    "resolve": "Resolved peaks",
    "pca": "Principal component analysis",
    "pca_prediction": "Projection on principal components",
    "lda": "Linear discriminant analysis",
    "stepwise_lda": "Stepwise discriminant analysis",
    "knn": "Nearest neighbours",
    "llm": "Linear learning machine",
    "mlp": "Neural network",
    "pls": "PLS regression",
    "plsda": "PLS discriminant analysis",
    "hca": "Hierarchical clustering",
    "kmeans": "k-means clustering",
    "kmeans_prediction": "Assignment to k-means clusters",
    "ttfa": "Target testing",
    "efa": "Evolving factor analysis",
    "mcr": "Multivariate curve resolution",
    "mcr_prediction": "Prediction by curve resolution",
    "parafac_prediction": "Prediction by PARAFAC",
    **{kind: kind.upper() for kind in ("simca", "simplisma", "ittfa", "parafac", "parafac2")},
}
# These serve `predict` or the plots, and tell a reader nothing.
_INTERNAL_STEMS = ("envelope_", "training", "hidden_", "output_")
_INTERNAL = """center scale y_center log_priors checksum replicate_set leaf merge_position position
layout signal_share score_variances n_calibration coverage_factor residual_sd omitted_limit
distance_limit t2_limit_by_count q_limit_by_count masked temperature h0 q0 n_h n_q
at_component_limit axis_shift_weights"""
INTERNAL_PARAMETERS = ("scaled", "optimism")
_PERCENT = ("_rate", "_ratio", "sensitivity", "specificity", "lack_of_fit")
_NAMES = {
    "rmse": "RMSE",
    "r2": "R²",
    "rmse_calibration": "RMSE on the training data",
    "r2_calibration": "R² on the training data",
    "recognition_rate": "recognition rate, on the training data",
    "prediction_rate_low": "prediction rate, lower 95 % limit",
    "prediction_rate_high": "prediction rate, upper 95 % limit",
    "t2_limit": "T² limit",
    "q_limit": "Q limit",
    "t2_limit_new": "T² limit for new samples",
    "q_limit_new": "Q limit for new samples",
    "rmse_cv": "RMSE of left-out samples",
    "relative_rmse": "RMSE over the standard deviation",
    "transfer_rmse": "RMSE added by the transfer",
    "sep": "SEP",
    "rpd": "RPD",
    "p_value": "p-value",
    "n_components": "components",
    "n_members": "members",
    "n_factors": "factors",
    "n_peaks": "peaks",
    "group_size": "samples",
    "sensitivity_left_out": "left-out members accepted",
    "explained_variance_ratio": "variance",
    "studentized_residual": "studentised residual",
    "cumulative_variance_ratio": "cumulative",
    "best": "best value",
}


def is_internal(name: object) -> bool:
    """Whether a variable is of no use to a reader."""
    return str(name).startswith(_INTERNAL_STEMS) or name in _INTERNAL.split()


def shown(x: xr.DataArray) -> tuple[str, Any]:
    """A variable's heading and values, with fractions as percentages."""
    name = str(x.name)
    if any(part in name for part in _PERCENT) and name != "f_ratio":
        return heading(x.assign_attrs(units="%"), _NAMES.get(name)), 100 * x.values
    return heading(x, _NAMES.get(name)), x.values


def cautions(result: xr.Dataset) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    if "converged" in result and not result["converged"].all():
        yield "The fit has not converged."
    if result.get("at_component_limit"):
        yield "The error was still falling at the most components that were tried."
    if "outlier" in result and (count := int(result["outlier"].sum())):
        yield f"Outliers: {count} of {result['outlier'].size}. The model does not describe them."
    if {"axis_shift", "axis_shift_limit"} <= set(result.data_vars):
        shifts = np.atleast_1d(result["axis_shift"].values)
        if np.mean(abs(shifts) > result["axis_shift_limit"].item()) > 0.5:
            yield f"The bands seem shifted by {np.median(shifts):+.2g}. Check the axis."
