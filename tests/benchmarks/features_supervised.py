"""Every supervised method beside scikit-learn. A model is fitted, then predicts its own data."""

from functools import partial

import numpy as np
from sklearn import model_selection
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Perceptron
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import specpr
from tests.benchmarks.feature import Feature, close, on
from tests.benchmarks.inputs import SPECTRA, TABLE

ENVELOPE = "A model also learns where its training data lies, to flag new samples far from it"
LIMITS = "It also validates itself for its limits and intervals, and gives each sample T² and Q"


def mostly_same(ours, theirs):
    return np.mean(ours == theirs) >= 0.9


def classifier(name, data, fit, estimator, agree=np.array_equal, why=ENVELOPE):
    return Feature(
        f"{name}, then predict",
        data,
        lambda x: fit(x).pr.predict(x),
        "scikit-learn",
        lambda x: estimator.fit(x.values, x.y.values).predict(x.values),
        on("predicted", agree),
        why=why,
    )


def chain(x):
    return x.pr.autoscale().pr.lda("y")


def pipeline(last=None):
    return make_pipeline(StandardScaler(), last or LinearDiscriminantAnalysis())


def by_pls(x, responses):
    return PLSRegression(6, scale=False, tol=1e-12).fit(x.values, responses).predict(x.values)


def similar_rate(ours, theirs):
    """The sides draw different folds."""
    return abs(float(ours.prediction_rate) - theirs) < 0.15


def grid_search(x):
    inner = model_selection.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3, 5]})
    inner.fit(x.values, x.y.values)
    return model_selection.cross_val_score(inner, x.values, x.y.values).mean()


def variances(x):
    return x.values.var(axis=0, ddof=1)


FEATURES = [
    classifier("lda", TABLE, lambda x: x.pr.lda("y"), LinearDiscriminantAnalysis()),
    classifier(
        "knn",
        SPECTRA,
        lambda x: x.pr.knn("y", 1),
        KNeighborsClassifier(1),
        why="Fitting classifies the training data too",
    ),
    classifier(
        "llm",
        TABLE,
        lambda x: x.pr.llm("y"),
        pipeline(Perceptron()),
        mostly_same,
        "Each correction is a step in Python, and counts the errors to keep the best weights",
    ),
    classifier(
        "mlp",
        TABLE,
        lambda x: x.pr.mlp("y"),
        pipeline(
            MLPClassifier(10, "tanh", solver="lbfgs", alpha=0.1, max_iter=500, random_state=0)
        ),
        mostly_same,
        "It calls scikit-learn, whose iterations vary with the start",
    ),
    Feature(
        "pls, then predict",
        SPECTRA,
        lambda x: x.pr.pls("content", 6).pr.predict(x),
        "scikit-learn",
        lambda x: by_pls(x, x.content.values),
        on("predicted"),
        why=LIMITS,
    ),
    Feature(
        "plsda, then predict",
        SPECTRA,
        lambda x: x.pr.plsda("y", 6).pr.predict(x),
        "scikit-learn",
        lambda x: by_pls(x, 1.0 * (x.y.values[:, None] == ["a", "b", "c"])),
        on("evidence", partial(np.allclose, atol=1e-3)),
        why=LIMITS,
    ),
    Feature("simca, then predict", SPECTRA, lambda x: x.pr.simca("y", 5).pr.predict(x)),
    Feature("stepwise_lda, then predict", TABLE, lambda x: x.pr.stepwise_lda("y").pr.predict(x)),
    Feature(
        "feature_scores", SPECTRA, lambda x: x.pr.feature_scores("variance"), "numpy", variances
    ),
    Feature(
        "select",
        SPECTRA,
        lambda x: x.pr.select("fisher", 20, by="y"),
        "scikit-learn, F score",
        lambda x: SelectKBest(k=20).fit_transform(x.values, x.y.values),
        lambda ours, theirs: np.isin(ours[0], theirs[0]).mean() >= 0.5,
    ),
    Feature("select('intervals')", TABLE, lambda x: x.pr.select("intervals", by="content")),
    Feature(
        "transfer",
        SPECTRA,
        lambda model, x: model.pr.transfer(x[:15], 1.1 * x[:15]),
        given=lambda x: (x.pr.pls("content", 6), x),
    ),
    Feature(
        "as_estimator",
        TABLE,
        lambda x: model_selection.cross_val_score(specpr.as_estimator(chain), x.values, x.y.values),
        "scikit-learn",
        lambda x: model_selection.cross_val_score(pipeline(), x.values, x.y.values),
        lambda ours, theirs: abs(ours.mean() - theirs.mean()) < 0.1,
        why="Each fold builds a labelled model and labelled predictions",
    ),
    Feature(
        "weight_by",
        SPECTRA,
        lambda x: x.pr.weight_by("variance"),
        "numpy",
        lambda x: x.values * variances(x),
    ),
    Feature(
        "split",
        SPECTRA,
        lambda x: x.pr.split(test_size=0.2, by="y"),
        "scikit-learn",
        lambda x: model_selection.train_test_split(x.values, test_size=0.2, stratify=x.y.values),
        lambda ours, theirs: abs(len(ours[1]) - len(theirs[1])) <= 2,
        why="Both copy the data once; the labels are copied too",
    ),
    Feature("split('kennard_stone')", TABLE, lambda x: x.pr.split("kennard_stone")),
    Feature(
        "evaluate",
        TABLE,
        lambda model, _, x: model.pr.evaluate(x),
        "scikit-learn",
        lambda _, model, x: confusion_matrix(x.y.values, model.predict(x.values)),
        on("confusion", lambda ours, theirs: close(ours[:3, :3], theirs)),
        lambda x: (chain(x), pipeline().fit(x.values, x.y.values), x),
        "It also flags samples far from the training data, and labels every figure",
    ),
    Feature(
        "cross_validate",
        TABLE,
        lambda x: x.pr.cross_validate(chain),
        "scikit-learn",
        lambda x: model_selection.cross_val_score(pipeline(), x.values, x.y.values).mean(),
        similar_rate,
    ),
    Feature(
        "permutation_test",
        TABLE,
        lambda x: x.pr.permutation_test(chain, 19),
        "scikit-learn",
        lambda x: model_selection.permutation_test_score(
            pipeline(), x.values, x.y.values, n_permutations=19
        )[2],
        on("p_value"),
    ),
    Feature(
        "search",
        TABLE,
        lambda x: x.pr.search(lambda x, k: x.pr.knn("y", k), [1, 3, 5]),
        "scikit-learn",
        grid_search,
        similar_rate,
    ),
]
