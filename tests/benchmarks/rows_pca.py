"""PCA and factor analysis, on simulated tables with ten factors and noise."""

from functools import partial

import numpy as np
import xarray as xr

import specpr  # noqa: F401
from tests.benchmarks.harness import Contest, Row


def simulated(n, p, noise=0.1):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n, 10)) * 0.7 ** np.arange(10) @ rng.normal(size=(10, p))
    values += rng.normal(5, noise, (n, p))
    return xr.DataArray(values, {"sample": np.arange(n), "feature": np.arange(p)})


def same_scores(ours, theirs):
    return np.allclose(
        abs(ours.scores), abs(np.asarray(theirs)), atol=1e-3 * float(ours.scores.std())
    )


def beside_sklearn(n, p, count, **solver):
    from sklearn.decomposition import PCA

    x = simulated(n, p)
    peer = PCA(count, random_state=0, **solver)
    return Contest(lambda: x.pr.pca(count), lambda: peer.fit_transform(x.values), same_scores)


def beside_xeofs(n, p, count):
    import xeofs

    x = simulated(n, p)

    def peer():
        return xeofs.single.EOF(count, random_state=0).fit(x, "sample").scores().T

    return Contest(lambda: x.pr.pca(count), peer, same_scores)


def common_factors():
    from sklearn.decomposition import FactorAnalysis

    x = simulated(2000, 60, noise=1).pr.autoscale()
    peer = FactorAnalysis(5, rotation="varimax", svd_method="lapack")
    return Contest(
        lambda: x.pr.factor_analysis(5, rotation="varimax"),
        lambda: peer.fit(x.values),
        lambda ours, theirs: np.allclose(
            ours.specific_variances, theirs.noise_variance_, atol=1e-3
        ),
    )


AT_THE_LIMIT = (
    "Both run at the speed of matrix products; specpr also centres first, and finds T² and Q"
)
RANDOMIZED = {"svd_solver": "randomized", "iterated_power": 2}
ROWS = [
    Row(
        "PCA, wide",
        "100 × 600,000",
        "scikit-learn, randomized",
        3,
        partial(beside_sklearn, 100, 600_000, 5, **RANDOMIZED),
    ),
    Row(
        "PCA, tall",
        "12,000 × 200",
        "scikit-learn, covariance",
        1,
        partial(beside_sklearn, 12_000, 200, 10, svd_solver="covariance_eigh"),
        AT_THE_LIMIT,
    ),
    Row("PCA, tall", "12,000 × 200", "xeofs", 3, partial(beside_xeofs, 12_000, 200, 10)),
    Row(
        "PCA, square",
        "5,000 × 2,000",
        "scikit-learn, randomized",
        1,
        partial(beside_sklearn, 5000, 2000, 10, **RANDOMIZED),
        AT_THE_LIMIT,
    ),
    Row("PCA, square", "5,000 × 2,000", "xeofs", 3, partial(beside_xeofs, 5000, 2000, 10)),
    Row("PCA, tiny", "9 × 5", "xeofs", 10, partial(beside_xeofs, 9, 5, 2)),
    Row(
        "Factor analysis, varimax",
        "2,000 × 60",
        "scikit-learn, exact SVD",
        None,
        common_factors,
        "It converges further, from two starts",
    ),
]
