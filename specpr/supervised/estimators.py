"""The classes behind `as_transformer` and `as_estimator`. Importing this imports scikit-learn."""

import inspect
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..core import LabelError, Recipe, SpecprError, Table, as_array, listing, predict, replay
from ..core.labels import plain
from ..core.storage import foreign
from ..numerics.arrays import Array
from .adapters import AxisLabels, Steps, model_named_by
from .chain import ROW, fitted_model, marked, require_replayable, validation_data
from .model import read_model

_WITH_PROBABILITIES = ("lda", "knn", "mlp")


class _Adapter(BaseEstimator):  # type: ignore[misc]
    """The chain's arguments stand beside the constructor's in `get_params` and `set_params`."""

    def __init__(
        self,
        chain: Steps,
        by: str = "y",
        axes: AxisLabels = None,
        params: dict[str, Any] | None = None,
    ) -> None:
        self.chain, self.by, self.axes, self.params = chain, by, axes, params

    def _arguments(self) -> dict[str, Any]:
        stated = list(inspect.signature(self.chain).parameters.values())[1:]
        defaults = {each.name: each.default for each in stated if each.default is not each.empty}
        return defaults | (self.params or {})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own: dict[str, Any] = super().get_params(deep=False)
        return self._arguments() | own if deep else own

    def set_params(self, **params: Any) -> Self:
        own = {name: params.pop(name) for name in self.get_params(deep=False) if name in params}
        super().set_params(**own)
        known = {*list(inspect.signature(self.chain).parameters)[1:], *self._arguments()}
        if unknown := params.keys() - known:
            raise SpecprError(
                f"The chain has no argument {listing(sorted(unknown))}; it has "
                f"{listing(sorted(known)) or 'none'}. Write it as lambda x, name: ..."
            )
        self.params = (self.params or {}) | params
        return self

    def _labelled(self, data: Any) -> xr.DataArray:
        if isinstance(data, xr.DataArray):
            if "sample" in data.dims[1:]:
                raise LabelError("scikit-learn splits the first dimension. Put 'sample' first.")
            return data.rename({data.dims[0]: "sample"}) if data.dims[0] != "sample" else data
        values, axes = np.asarray(data), dict(self.axes or {})
        if isinstance(data, pd.DataFrame) and not axes:
            axes = {"feature": plain(data.columns.to_numpy())}
        shape = tuple(map(len, axes.values())) or values.shape[1:2]
        if values.ndim < 2 or values[:1].size != np.prod(shape):
            raise LabelError(
                f"X has the shape {values.shape}, but needs a row for each sample"
                + (f" with the {np.prod(shape)} values of {listing(axes)}." if axes else ".")
            )
        coords = {dim: np.asarray(labels) for dim, labels in axes.items()}
        return xr.DataArray(values.reshape(-1, *shape), coords, ("sample", *(axes or ["feature"])))

    def _training(self, data: Any, y: Any) -> tuple[xr.DataArray, Table]:
        """The data with `y` as the coordinate `by`, or as `by`1, `by`2, ... if it has columns."""
        x = self._labelled(data)
        if y is not None:
            y = plain(np.asarray(y))
            if len(y) != len(x) or y.ndim > 2:
                raise LabelError(f"y has the shape {y.shape}, but X has {len(x)} samples.")
            columns = y.reshape(len(y), -1).T
            names = [f"{self.by}{n + 1}" for n in range(len(columns))]
            named = zip(names if len(columns) > 1 else [self.by], columns, strict=True)
            x = x.assign_coords({name: ("sample", column) for name, column in named})
        self.n_features_in_ = x[0].size
        return x, validation_data(x, "sample", preprocessed=False)

    def _with_arguments(self, x: xr.DataArray) -> Any:
        return self.chain(x, **(self.params or {}))


class ChainTransformer(TransformerMixin, _Adapter):  # type: ignore[misc]
    """Steps that are learned in `fit`. `steps_` holds them, as a model does."""

    def fit(self, X: Any, y: Any = None) -> Self:
        like, table = self._training(X, y)
        mark, x = marked(like, table)
        result = as_array(self._with_arguments(x))
        recipe, output = Recipe.of(result), Table.of(result, "sample")
        require_replayable(recipe, result, mark, table)
        self.steps_ = xr.Dataset(attrs=recipe.for_model(output))
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        x = self._labelled(X)
        table = replay(self.steps_, _as_raw(x))
        if len(table) != len(x):
            raise SpecprError("A transformer must keep every row. Subtract blanks beforehand.")
        return table.rows

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        grid = Recipe.parse(self.steps_.attrs).grid
        assert grid is not None
        names = [[f"{dim} {label}" for label in labels] for dim, labels in grid.axes.items()]
        return np.array([", ".join(cell) for cell in pd.MultiIndex.from_product(names)], object)


class _Estimator(_Adapter):
    def fit(self, X: Any, y: Any) -> Self:
        like, table = self._training(X, y)
        model = fitted_model(self._with_arguments, like, table)
        fitted, answers = read_model(model, whole=False), plain(np.asarray(y))
        used = answers[model[ROW].values].reshape(model[ROW].size, -1)
        if not np.array_equal(plain(model["actual"].values).reshape(len(used), -1), used):
            raise LabelError(
                f"The chain models {fitted.by!r}, which is not scikit-learn's y. That is the "
                f"coordinate {self.by!r}: model it, or rename it with by=."
            )
        if fitted.learner.numeric != isinstance(self, ChainRegressor):
            raise SpecprError(f"The chain ends in {fitted.learner.name}. Pass the other kind=.")
        if fitted.groups is not None:
            self.classes_ = fitted.groups
        self.model_ = model
        return self

    def _predictions(self, X: Any) -> xr.Dataset:
        check_is_fitted(self)
        return predict(self.model_, _as_raw(self._labelled(X)))

    def predict(self, X: Any) -> Array:
        return np.asarray(self._predictions(X)["predicted"].values)


class ChainRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A chain that ends in `pls`. As in a fold, `model_` has no limits or intervals."""


class ChainClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A chain that ends in a classifier. As in a fold, `model_` has no limits for outliers."""

    def _has_probabilities(self) -> bool:
        if hasattr(self, "model_"):
            return read_model(self.model_, whole=False).learner.name in _WITH_PROBABILITIES
        return model_named_by(self.chain, self.params or {}) in _WITH_PROBABILITIES

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return np.asarray(self._predictions(X)["evidence"].values)

    @available_if(lambda self: not self._has_probabilities())  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        evidence = np.asarray(self._predictions(X)["evidence"].values)
        return np.asarray(evidence[:, 1] - evidence[:, 0]) if evidence.shape[1] == 2 else evidence


def _as_raw(x: xr.DataArray) -> xr.DataArray:
    """`x` as `fit` saw its training data: steps that learned nothing count as part of measuring."""
    validation_data(x[:1], "sample", preprocessed=False)
    return x.drop_attrs(deep=False).assign_attrs(foreign(x.attrs))
