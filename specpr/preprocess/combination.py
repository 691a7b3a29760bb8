"""New features as formulas of others. Formulas are parsed, never executed."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    LabelError,
    SpecprError,
    Step,
    Table,
    as_array,
    axis,
    free_dim,
    listing,
    match,
    method,
)
from ..numerics.arrays import Array
from .axes import SPECTRUM_FIRST, choose_axis

_LABEL = re.compile(r"`([^`]*)`|(?<![\w.])([^\W\d]\w*)")
_LONGEST = 500  # characters, which bounds the depth of a formula
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.USub: np.negative,
}


def _evaluate(formula: str, feature: Callable[[str], Array]) -> Array:
    operands: dict[str, Array] = {}

    def stand_in(found: re.Match[str]) -> str:
        operands[name := f"x{len(operands)}"] = feature(found[2] or found[1])
        return f" {name} "

    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and node.id in operands:
            return operands[node.id]
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            return float(node.value)
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            result = _OPERATORS[type(node.op)](value(node.left), value(node.right))
            return np.where(np.isinf(result), np.nan, result)  # or 1 / (1 / 0) would pass as 0
        if isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](value(node.operand))
        raise SyntaxError

    text = _LABEL.sub(stand_in, formula).strip()
    try:
        if not operands or "#" in text:  # the parser would drop what follows as a comment
            raise SyntaxError
        with np.errstate(all="ignore"):
            return np.asarray(value(ast.parse(text, mode="eval").body))
    except (SyntaxError, OverflowError):
        raise SpecprError(
            f"{formula!r} is not a formula of features, numbers, + - * / and brackets. "
            "Put a label that is a number or has spaces or signs in backticks: `254` / `280`."
        ) from None


def _combine(table: Table, along: str, formulas: dict[str, str], keep: bool) -> Table:
    labels, position = table.labels(along), table.dims.index(along)

    def feature(label: str) -> Array:
        numeric = labels.dtype.kind in "fiu" and re.fullmatch(r"-?\d+\.?\d*", label)
        found = match(table, {along: np.array([float(label) if numeric else label])})
        return np.asarray(found.values, dtype=float)

    new = np.concatenate([_evaluate(text, feature) for text in formulas.values()], position)
    combined = table.with_axis(new, (along,), axis("feature", list(formulas)))
    if (undefined := np.isnan(combined.values)).any():
        failed = undefined.swapaxes(0, combined.dims.index("feature")).reshape(len(formulas), -1)
        formula = list(formulas.values())[failed.any(axis=1).argmax()]
        raise DataError(
            f"{formula!r} divides by zero at {combined.name_cells(undefined)}. "
            "Leave those out with .drop_sel, or add a number to the divisor."
        )
    if keep:
        names = [f"{old:.8g}" if isinstance(old, float) else str(old) for old in labels.tolist()]
        if taken := [name for name in formulas if name in names]:
            raise LabelError(f"There is a {along} {listing(taken)} already. Choose a new name.")
        values = np.concatenate([table.values, new], position)
        combined = table.with_axis(values, (along,), axis("feature", [*names, *formulas]))
    return combined.with_units(None)


_COMBINE = Step("combine", "nonlinear", _combine)


@method
def combine(
    x: xr.DataArray, formulas: Mapping[str, str], *, keep: bool = True, along: str | None = None
) -> xr.DataArray:
    """Add named features, each a sum, difference, product or ratio of others.

    Parameters
    ----------
    x
        The data.
    formulas
        `{name: formula}`. A formula holds labels, numbers, `+ - * /` and brackets. A label that is
        not a plain word goes in backticks.
    keep
        Keep the old features beside the new ones.
    along
        The dimension that has the labels; by default `feature`, else the spectral axis.

    Returns
    -------
    xarray.DataArray
        The values along `feature`, without units.

    Examples
    --------
    >>> serum = specpr.datasets.serum().pr.combine({"Ca/P": "calcium / phosphate"})
    >>> serum.sel(sample=5).to_series().to_dict()
    {'calcium': 10.25, 'phosphate': 4.0, 'Ca/P': 2.5625}
    """
    x = as_array(x)
    along = choose_axis(x, along, ("feature", *SPECTRUM_FIRST))
    texts = [*formulas, *formulas.values()] if isinstance(formulas, Mapping) else []
    if not texts or not all(isinstance(text, str) and len(text) <= _LONGEST for text in texts):
        raise SpecprError(
            f"formulas must map new names to texts of at most {_LONGEST} characters, "
            'as in {"ratio": "Cu / Mn"}.'
        )
    if "feature" in x.dims and along != "feature":
        raise LabelError("The data has a dimension 'feature' already. Rename it first.")
    return _COMBINE.run(x, free_dim(x, along), along=along, formulas=dict(formulas), keep=keep)
