import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import specpr
from tests.contract.case import cube
from tests.supervised.data import clouds, noise

X = clouds(60, gap=0.7)


@pytest.mark.parametrize("data", [X, X.values, X.to_pandas()], ids=["xarray", "numpy", "pandas"])
def test_a_transformer_is_scikit_learns_own_steps(data):
    steps = specpr.as_transformer(lambda x: x.pr.autoscale().pr.pca(3))
    ours = make_pipeline(steps, KNeighborsClassifier())
    peer = make_pipeline(StandardScaler(), PCA(3), KNeighborsClassifier())
    np.testing.assert_array_equal(
        cross_val_predict(ours, data, X.y.values), cross_val_predict(peer, X.values, X.y.values)
    )


def test_selection_before_an_svm_does_not_leak():
    x, steps = noise(), specpr.as_transformer(lambda x: x.pr.select("fisher", 20, by="y"))
    assert cross_val_score(make_pipeline(steps, SVC()), x.values, x.y.values).mean() < 0.65
    assert make_pipeline(steps, SVC()).fit(x.values, x.y.values).score(x.values, x.y.values) == 1


def test_a_grid_search_sets_the_arguments_of_the_chain():
    ours = specpr.as_estimator(lambda x, n=1: x.pr.pls("y", n))
    assert is_regressor(ours) and clone(ours).get_params()["n"] == 1
    ours = GridSearchCV(ours, {"n": [1, 2, 4]}).fit(X.values, X.amount.values)
    peer = GridSearchCV(PLSRegression(scale=False), {"n_components": [1, 2, 4]})
    peer.fit(X.values, X.amount.values)
    np.testing.assert_allclose(*(each.cv_results_["mean_test_score"] for each in (ours, peer)))
    with pytest.raises(specpr.SpecprError, match="no argument 'k'; it has 'n'"):
        ours.estimator.set_params(k=2)


def test_columns_of_y_are_several_responses():
    y = np.column_stack([X.amount, X.values[:, 3]])
    model = specpr.as_estimator(lambda x: x.pr.pls(["y1", "y2"], 6)).fit(X.values, y)
    assert model.score(X.values, y) > 0.99


@pytest.mark.parametrize(
    ("name", "scores"), [("lda", "predict_proba"), ("plsda", "decision_function")]
)
def test_a_classifier_gives_its_evidence(name, scores):
    estimator = specpr.as_estimator(lambda x: getattr(x.pr.autoscale().pr, name)("y"))
    assert is_classifier(estimator)
    assert [n for n in ("predict_proba", "decision_function") if hasattr(estimator, n)] == [scores]
    found = getattr(estimator.fit(X[:40], X.y.values[:40]), scores)(X[40:])
    expected = getattr(specpr, name)(X[:40].pr.autoscale(), "y").pr.predict(X[40:])
    np.testing.assert_allclose(found, expected.evidence)
    assert cross_val_score(estimator, X.values, X.y.values == "a", scoring="roc_auc").mean() > 0.6


def test_axes_label_a_plain_array():
    x = cube()
    axes = {dim: x[dim].values for dim in ("time", "wavelength")}
    steps = specpr.as_transformer(lambda x: x.sel(wavelength=[220, 224]).pr.center(), axes=axes)
    found = steps.set_output(transform="pandas").fit_transform(x.values.reshape(9, -1))
    assert isinstance(found, pd.DataFrame) and found.columns[1] == "time 1.0, wavelength 224.0"
    np.testing.assert_allclose(found, x[..., :2].pr.center().values.reshape(9, -1))


def test_steps_that_learn_nothing_may_come_first():
    x = X.pr.snv()
    found = specpr.as_transformer(lambda x: x.pr.center()).fit(x[:40]).transform(x[40:])
    np.testing.assert_allclose(found, x.values[40:] - x.values[:40].mean(axis=0))


@pytest.mark.parametrize(
    ("adapter", "data", "message"),
    [
        (specpr.as_transformer(lambda x: x.pr.snv()), X.pr.center(), "'center'"),
        (specpr.as_transformer(lambda x: x - x.mean("sample")), X, "held-out samples"),
        (specpr.as_transformer(lambda x: X.pr.center()), X, "its argument alone"),
        (specpr.as_transformer(lambda x: x, axes={"wavelength": [1, 2]}), X.values, "the 2 values"),
        (specpr.as_estimator(lambda x: x.pr.pls("pair", 2)), X, "not scikit-learn's y"),
    ],
)
def test_refusals(adapter, data, message):
    with pytest.raises(specpr.SpecprError, match=message):
        adapter.fit(data, X.amount.values)


def test_a_free_function_needs_its_kind():
    with pytest.raises(specpr.SpecprError, match="kind="):
        specpr.as_estimator(lambda x: specpr.lda(x, "y"))
    assert is_classifier(specpr.as_estimator(lambda x: specpr.lda(x, "y"), kind="classifier"))
