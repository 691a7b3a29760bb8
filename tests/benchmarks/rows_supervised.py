"""Simulated classes: leave-one-out validation with and without autoscaling, and large models."""

import contextlib
import io
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import specpr  # noqa: F401
from tests.benchmarks.features_supervised import LIMITS
from tests.benchmarks.harness import Contest, Row
from tests.supervised.data import table


def classes(n, width, n_classes):
    rng = np.random.default_rng(0)
    codes = np.arange(n) % n_classes
    factors = rng.normal(size=(n, 8)) * np.geomspace(1, 0.3, 8) @ rng.normal(size=(8, width))
    means = 0.2 * rng.normal(size=(n_classes, width))
    return table(10 + factors + means[codes] + rng.normal(size=(n, width)), codes)


def left_out(x, scaled, model):
    return lambda: x.pr.cross_validate(lambda x: model(x.pr.autoscale() if scaled else x), "loo")


def same_classes(ours, theirs):
    return (ours.predicted.values == theirs).all()


def against_scikit_learn(x, scaled, model, estimator):
    peer = make_pipeline(StandardScaler(), estimator) if scaled else estimator
    theirs = partial(cross_val_predict, peer, x.values, x.y.values, cv=LeaveOneOut())
    return Contest(left_out(x, scaled, model), theirs, same_classes)


def lda(scaled):
    peer = LinearDiscriminantAnalysis()
    return against_scikit_learn(classes(600, 50, 3), scaled, lambda x: x.pr.lda("y"), peer)


def knn(scaled):
    peer = KNeighborsClassifier(5)
    return against_scikit_learn(classes(1000, 500, 2), scaled, lambda x: x.pr.knn("y", 5), peer)


def simca(scaled):
    from ddsimca import ddsimca

    x = classes(100, 1000, 1)
    frame = pd.DataFrame(x.values, index=x["sample"].values)
    frame.insert(0, "class", "target")

    def peer():
        found = (
            ddsimca(frame.drop(name), 4, scale=scaled).predict(frame.loc[[name]])
            for name in frame.index
        )
        return np.array([each.as_df()["decision"].iloc[0] == "in" for each in found])

    def agree(ours, theirs):
        return (ours.accepted.values[:, 0] == theirs).all()

    return Contest(left_out(x, scaled, lambda x: x.pr.simca("y", 4, left_out=False)), peer, agree)


def plsda(scaled):
    from ikpls.fast_cross_validation.numpy import PLS

    x = classes(200, 1000, 3)

    def peer():
        with contextlib.redirect_stdout(io.StringIO()):
            found = PLS(scale_X=scaled, scale_Y=False, ddof=1).cross_validate(
                x.values,
                np.eye(3)[x.y.values],
                10,
                np.arange(len(x)),
                lambda _, fitted: fitted[-1, 0],
                n_jobs=1,
                verbose=0,
            )
        return np.array([found[row] for row in range(len(x))])

    def agree(ours, theirs):
        return np.allclose(ours.evidence, theirs, atol=1e-6)

    return Contest(left_out(x, scaled, lambda x: x.pr.plsda("y", 10)), peer, agree)


def fit_and_predict(model, estimator, answer, agree=np.array_equal):
    """Fit 4,000 samples, then predict 4,000 others."""
    x = classes(8000, 500, 3)
    x = x.assign_coords(amount=("sample", x.values[:, :5].sum(axis=1)))
    training, new = x[:4000], x[4000:]
    return Contest(
        lambda: model(training).pr.predict(new),
        lambda: estimator.fit(training.values, training[answer].values).predict(new.values),
        lambda ours, theirs: agree(ours.predicted.values, theirs),
    )


def nearly_all(ours, theirs):
    """One divides the covariance by n - 3 and the other by n."""
    return np.mean(ours == theirs) > 0.999


RESCALED = "Each fold has scales of its own, so no cross product can be shared or downdated"
ROWS = [
    Row(
        f"Leave-one-out {name}" + ", autoscaled" * scaled,
        size,
        peer,
        target,
        partial(prepare, scaled),
        RESCALED * scaled,
    )
    for name, size, peer, target, prepare in (
        ("LDA", "600 × 50", "scikit-learn", 20, lda),
        ("KNN", "1,000 × 500", "scikit-learn", 20, knn),
        ("SIMCA", "100 × 1,000", "ddsimca", 20, simca),
        ("PLS-DA", "200 × 1,000", "ikpls", 5, plsda),
    )
    for scaled in (False, True)
]
ROWS += [
    Row(
        f"{name}, fit and predict",
        "4,000 × 500",
        "scikit-learn",
        target,
        partial(fit_and_predict, *sides),
        LIMITS * (name == "PLS"),
    )
    for name, target, *sides in (
        (
            "PLS",
            2,
            lambda x: x.pr.pls("amount", 10),
            PLSRegression(10, scale=False),
            "amount",
            np.allclose,
        ),
        ("LDA", 2, lambda x: x.pr.lda("y"), LinearDiscriminantAnalysis(), "y", nearly_all),
        ("KNN", 0.8, lambda x: x.pr.knn("y", 1), KNeighborsClassifier(1), "y"),
    )
]
