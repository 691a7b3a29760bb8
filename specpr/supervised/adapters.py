"""A chain of specpr's methods as a step of scikit-learn."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from ..core import SpecprError, require_option
from .learner import LEARNERS

Steps = Callable[..., Any]
AxisLabels = Mapping[str, Any] | None


def as_transformer(chain: Steps, *, by: str = "y", axes: AxisLabels = None, **params: Any) -> Any:
    """A scikit-learn transformer that learns the steps of `chain` in `fit` and replays them after.

    Parameters
    ----------
    chain
        A function `chain(x, **params)` from a DataArray to a DataArray, or to a result with scores.
    by
        The name of the coordinate under which the chain finds scikit-learn's `y`.
    axes
        The variables of a plain array, such as `{"wavelength": nm}`. By default `feature`, with a
        DataFrame's columns for labels. A DataArray keeps its own, and needs its samples first.
    **params
        Arguments of the chain, which a grid search may set like any other.

    Returns
    -------
    sklearn.base.TransformerMixin
        Its `transform` gives a plain array, with the variables unfolded.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> x = specpr.datasets.thyroid()
    >>> steps = specpr.as_transformer(lambda x, n: x.pr.autoscale().pr.pca(n), n=2)
    >>> cross_val_score(make_pipeline(steps, SVC()), x.values, x.diagnosis.values).mean().item()
    1.0
    """
    from .estimators import ChainTransformer

    return ChainTransformer(_checked(chain), by, axes, params)


def as_estimator(
    chain: Steps,
    *,
    by: str = "y",
    axes: AxisLabels = None,
    kind: Literal["classifier", "regressor"] | None = None,
    **params: Any,
) -> Any:
    """A scikit-learn classifier or regressor that fits `chain`, which ends in a model.

    Parameters
    ----------
    chain, by, axes, **params
        As for `as_transformer`. The model is to be of `by`: `x.pr.snv().pr.pls("y")`.
    kind
        Needed only if the chain does not name its model through `.pr`.

    Returns
    -------
    sklearn.base.BaseEstimator
        With `predict` and `score`, and for a classifier `predict_proba` or `decision_function`.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> x = specpr.datasets.thyroid()
    >>> knn = specpr.as_estimator(lambda x, k: x.pr.autoscale().pr.knn("y", k), k=3)
    >>> GridSearchCV(knn, {"k": [1, 5]}).fit(x.values, x.diagnosis.values).best_params_
    {'k': 1}
    """
    from .estimators import ChainClassifier, ChainRegressor

    require_option("kind", kind, ("classifier", "regressor", None))
    if kind is None:
        if not (name := model_named_by(_checked(chain), params)):
            raise SpecprError(
                "Nothing tells whether the chain ends in a model of classes or of a quantity. Pass "
                'kind="classifier" or "regressor"; for steps alone, use as_transformer.'
            )
        kind = "regressor" if LEARNERS[name].numeric else "classifier"
    adapter = ChainRegressor if kind == "regressor" else ChainClassifier
    return adapter(_checked(chain), by, axes, params)


def _checked(chain: Steps) -> Steps:
    if not callable(chain):
        raise SpecprError(
            "chain must be a function of the data, so that each fold can learn its own steps: "
            "lambda x: x.pr.autoscale()."
        )
    return chain


def model_named_by(chain: Steps, params: Mapping[str, Any]) -> str:
    """The last learner that `chain` asks for when it is called without data; "" if none."""
    asked = [""]

    class Anything:
        def __getattr__(self, name: str) -> "Anything":
            if name.startswith("__"):
                raise AttributeError(name)
            asked.extend({name.removeprefix("stepwise_")} & set(LEARNERS))
            return self

        def __call__(self, *_: object, **__: object) -> "Anything":
            return self

    try:
        chain(Anything(), **params)
    except Exception:  # the chain cannot run without real data
        return ""
    return asked[-1]
