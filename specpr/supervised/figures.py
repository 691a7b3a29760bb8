"""How good predictions are."""

from typing import Any

import numpy as np
import pandas as pd

from ..core import Coords, axis
from ..numerics.arrays import Array
from .learner import Arrays
from .target import Target, class_labels

_Z = 1.959964  # the normal quantile of a 95 % interval


def merit(target: Target, choice: Array) -> float:
    """The share of right classes, or the negative of the RMSE: more is better."""
    if target.groups is None:
        return -float(np.sqrt(np.mean((choice - target.y) ** 2)))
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
        return _regression_figures(target, choice), {}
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
    rmse, units = -merit(target, predicted), {"units": target.attrs.get("units")}
    return {
        "rmse": ((), rmse, units),
        "bias": ((), np.mean(predicted - target.y), units),
        "r2": ((), 1 - rmse**2 / (target.y.var() or np.nan)),
    }
