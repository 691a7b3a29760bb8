"""Distances and clustering beside scipy, fastcluster and scikit-learn."""

from functools import partial

import numpy as np
import xarray as xr
from scipy.spatial.distance import pdist, squareform

import specpr  # noqa: F401
from tests.benchmarks.harness import Contest, Row


def table(n, width):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(8, width))[rng.integers(8, size=n)] + rng.normal(size=(n, width))
    return xr.DataArray(values, {"sample": np.arange(n), "feature": np.arange(width)})


def whitened_pdist(values):
    return pdist(values @ np.linalg.cholesky(np.linalg.inv(np.cov(values.T))))


def distance(metric, shape=(3000, 500), peer=None):
    x, peer = table(*shape), peer or partial(pdist, metric=metric)
    if metric == "tanimoto":
        x, peer = x > 1, partial(pdist, metric="jaccard")
    return Contest(
        lambda: x.pr.distance(metric),
        lambda: peer(x.values),
        lambda ours, theirs: np.allclose(squareform(ours.values), theirs),
    )


def hca(linkage):
    import fastcluster

    x = table(5000, 200)
    return Contest(
        lambda: x.pr.hca(linkage),
        lambda: fastcluster.linkage(x.values, linkage),
        lambda ours, theirs: np.allclose(ours.height, theirs[:, 2]),
    )


def kmeans():
    from sklearn.cluster import KMeans

    x = table(5000, 200)
    return Contest(
        lambda: x.pr.kmeans(8),
        lambda: KMeans(8, n_init=10, random_state=0).fit(x.values),
        lambda ours, theirs: ours.sum_of_squares.sum() <= theirs.inertia_ * 1.001,
    )


def silhouette():
    from sklearn.metrics import silhouette_samples

    x = table(5000, 200).assign_coords(batch=("sample", np.arange(5000) % 5))
    return Contest(
        lambda: x.pr.silhouette("batch"),
        lambda: silhouette_samples(x.values, x.batch.values),
        lambda ours, theirs: np.allclose(ours.silhouette, theirs),
    )


ROWS = [
    *(
        Row(
            f"{name.title()} distance",
            "3,000 × 500",
            "scipy pdist",
            5,
            partial(distance, name),
            "Most of the time is one matrix product",
        )
        for name in ("euclidean", "cosine", "tanimoto")
    ),
    # pdist multiplies by the inverse covariance for each pair, too slowly to time at full size.
    Row(
        "Mahalanobis distance",
        "1,000 × 100",
        "scipy pdist",
        5,
        partial(distance, "mahalanobis", (1000, 100)),
    ),
    Row(
        "Mahalanobis distance",
        "3,000 × 500",
        "scipy pdist on whitened data",
        None,
        partial(distance, "mahalanobis", peer=whitened_pdist),
    ),
    *(
        Row(
            f"Hierarchical clustering, {name}",
            "5,000 × 200",
            "fastcluster",
            1.5,
            partial(hca, name),
            "Over half of the time is scipy's merging, and a tenth the cophenetic correlation",
        )
        for name in ("average", "ward")
    ),
    Row(
        "K-means, 10 starts",
        "5,000 × 200",
        "scikit-learn",
        None,
        kmeans,
        "It calls scikit-learn, and runs each start until no sample moves",
    ),
    Row("Silhouettes", "5,000 × 200", "scikit-learn", None, silhouette),
]
