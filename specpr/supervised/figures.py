"""How good predictions are."""

from typing import Any

import numpy as np
import pandas as pd

from ..core import Coords, axis
from ..numerics.arrays import Array
from ._kernels.spreads import mean_and_spread
from .learner import Arrays
from .target import Target, class_labels

_Z = 1.959964  # the normal quantile of a 95 % interval


def merit(target: Target, choice: Array) -> float:
    """The share of right classes, or the negative of the RMSE: more is better.

    Several responses count alike: each error is taken over that response's standard deviation.
    """
    if target.groups is None:
        spreads = mean_and_spread(target.y)[1] if target.responses else 1
        return -float(np.sqrt(np.mean(((choice - target.y) / spreads) ** 2)))
    return float(np.mean(choice == target.y))


def training_figures(target: Target, choice: Array, n_features: int) -> dict[str, Any]:
    """How well a model fits its own training data, and how much of that there was."""
    figures: dict[str, Any] = {"samples_per_feature": ((), len(choice) / n_features)}
    if target.groups is None:
        fit = _regression_figures(target, choice)
        return figures | {f"{name}_calibration": fit[name] for name in ("rmse", "r2")}
    sizes = np.bincount(target.y[target.y >= 0])
    return figures | {
        "recognition_rate": ((), merit(target, choice)),
        "group_size": (("group",), sizes),
        "class_balance": ((), sizes.min() / sizes.max()),
    }


def prediction_figures(
    target: Target, outputs: Arrays, n_units: int
) -> tuple[dict[str, Any], Coords]:
    """The figures for predictions of `n_units` independent samples or groups, and their axes."""
    choice = outputs["choice"]
    if target.groups is None:
        pooled = {"relative_rmse": ((), -merit(target, choice))} if target.responses else {}
        return _regression_figures(target, choice) | pooled, {}
    n_groups, may_reject = len(target.groups), "accepted" in outputs
    member = target.y[:, None] == np.arange(n_groups)
    called = outputs["accepted"] if may_reject else choice[:, None] == np.arange(n_groups)
    sensitivity = _share(called & member, member)
    rate = merit(target, choice)
    low, high = _wilson(rate, n_units)
    present = np.unique(np.concatenate([target.groups, target.values]))
    columns = np.append(np.arange(n_groups), np.full(int(may_reject), -1))
    confusion = np.zeros((len(present), len(columns)), int)
    np.add.at(confusion, (pd.Index(present).get_indexer(target.values), choice), 1)
    rows = "group" if len(present) == n_groups else "actual_group"
    figures = {
        "prediction_rate": ((), rate),
        "prediction_rate_low": ((), low),
        "prediction_rate_high": ((), high),
        "sensitivity": (("group",), sensitivity),
        "specificity": (("group",), _share(~called & ~member, ~member)),
        "confusion": ((rows, "predicted_group"), confusion),
    }
    predicted = axis("predicted_group", class_labels(target.groups, columns, may_reject))
    return figures, predicted | axis(rows, present, long_name=target.name)


def _share(hits: Array, among: Array) -> Array:
    """NaN where there is nothing to count."""
    counts = among.sum(axis=0)
    return np.asarray(hits.sum(axis=0) / np.where(counts, counts, np.nan))


def _wilson(rate: float, n: int) -> tuple[float, float]:
    middle, half = rate + _Z**2 / (2 * n), _Z * (rate * (1 - rate) / n + (_Z / (2 * n)) ** 2) ** 0.5
    return max((middle - half) / (1 + _Z**2 / n), 0.0), min((middle + half) / (1 + _Z**2 / n), 1.0)


def _regression_figures(target: Target, predicted: Array) -> dict[str, Any]:
    """Figures that need a spread are NaN for one sample, or for samples that are all alike."""
    errors, dims = predicted - target.y, target.response_dims
    units, n = {"units": target.attrs.get("units")}, len(errors)
    squares, variance = np.mean(errors**2, axis=0), target.y.var(axis=0)
    variance, scatter = np.where(variance > 0, variance, np.nan), errors.var(axis=0)
    return {
        "rmse": (dims, np.sqrt(squares), units),
        "bias": (dims, errors.mean(axis=0), units),
        "sep": (dims, np.sqrt(scatter * n / (n - 1 or np.nan)), units),
        "rpd": (dims, np.sqrt(variance / np.where(scatter > 0, scatter, np.nan))),
        "r2": (dims, 1 - squares / variance),
    }
