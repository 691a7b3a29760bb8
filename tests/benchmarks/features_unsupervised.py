"""Every method of factor analysis and clustering beside scikit-learn, scipy or numpy."""

import numpy as np
import scipy
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA, FactorAnalysis
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from tests.benchmarks.feature import Feature, close, on
from tests.benchmarks.inputs import CLUSTER, CLUSTERS, SPECTRA, TABLE, library


def same_up_to_sign(ours, theirs):
    return np.allclose(abs(ours), abs(theirs), atol=1e-3 * theirs.std())


def with_pca(x):
    return x.pr.pca(5), PCA(5, svd_solver="full").fit(x.values), x


def squared_residuals(_, model, x):
    return (x.values - model.inverse_transform(model.transform(x.values))) ** 2


def by_nmf(x):
    rows = x.values.reshape(-1, x.shape[-1])
    model = NMF(3, max_iter=2000, random_state=0)
    found = model.fit_transform(np.maximum(rows, 0)) @ model.components_
    return np.linalg.norm(rows - found) / np.linalg.norm(rows)


def growing_windows(x):
    def evolve(rows):
        return [np.linalg.svd(rows[:n], compute_uv=False)[0] ** 2 for n in range(1, len(rows) + 1)]

    return evolve(x.values), evolve(x.values[::-1])


def with_library(x):
    return x, x[::3].reset_coords(drop=True).rename(sample="compound")


FEATURES = [
    Feature(
        "pca",
        SPECTRA,
        lambda x: x.pr.pca(5),
        "scikit-learn",
        lambda x: PCA(5, random_state=0).fit_transform(x.values),
        on("scores", same_up_to_sign),
    ),
    Feature(
        "pca, all components",
        SPECTRA,
        lambda x: x.pr.pca(),
        "scikit-learn",
        lambda x: PCA().fit(x.values).explained_variance_,
        on("eigenvalues", lambda ours, theirs: close(ours, theirs[: len(ours)])),
    ),
    Feature(
        "predict, PCA",
        SPECTRA,
        lambda model, _, x: model.pr.predict(x),
        "scikit-learn",
        lambda _, model, x: model.transform(x.values),
        on("scores", same_up_to_sign),
        with_pca,
        "It also finds T² and Q, and matches the labels",
    ),
    Feature(
        "reconstruct",
        SPECTRA,
        lambda model, _, x: model.pr.reconstruct(x),
        "scikit-learn",
        lambda _, model, x: model.inverse_transform(model.transform(x.values)),
        given=with_pca,
        why="It also matches the labels, and looks for missing values to fit",
    ),
    Feature(
        "contributions",
        SPECTRA,
        lambda model, _, x: model.pr.contributions(x),
        "scikit-learn",
        squared_residuals,
        on("q_contribution"),
        with_pca,
        "It makes three tables, and the other side one",
    ),
    Feature("component_rules", TABLE, lambda x: x.pr.component_rules()),
    Feature(
        "factor_analysis",
        TABLE,
        lambda x: x.pr.factor_analysis(6),
        "scikit-learn",
        lambda x: FactorAnalysis(6, svd_method="lapack").fit(x.values).noise_variance_,
        on("specific_variances", lambda ours, theirs: np.allclose(ours, theirs, atol=0.03)),
        lambda x: (x.pr.autoscale(),),
        "It converges further, from two starts",
    ),
    Feature("rotate", SPECTRA, lambda model: model.pr.rotate(), given=lambda x: (x.pr.pca(5),)),
    Feature("simplisma", CLUSTER, lambda x: x.pr.simplisma(3)),
    Feature("ittfa", CLUSTER, lambda x: x.pr.ittfa(3)),
    Feature(
        "efa",
        CLUSTER,
        lambda x: x.pr.efa(),
        "numpy",
        growing_windows,
        lambda ours, theirs: close(ours.forward.sel(component=1), theirs[0]),
    ),
    Feature(
        "mcr",
        CLUSTERS,
        lambda x: x.pr.mcr(3),
        "scikit-learn NMF",
        by_nmf,
        lambda ours, theirs: ours.lack_of_fit <= 1.01 * theirs,
    ),
    Feature("parafac", CLUSTERS, lambda x: x.pr.parafac(3)),
    Feature("parafac2", CLUSTERS, lambda x: x.pr.parafac2(3)),
    Feature("ttfa", CLUSTERS, lambda x, known: x.pr.ttfa(known), given=lambda x: (x, library(x))),
    *(
        Feature(
            f"distance({metric!r})",
            TABLE,
            lambda x, metric=metric: x.pr.distance(metric),
            "scipy",
            lambda x, metric=metric: squareform(pdist(x.values, metric)),
            why="It calls scipy, in blocks",
        )
        for metric in ("euclidean", "cityblock")
    ),
    Feature(
        "similarity",
        SPECTRA,
        lambda x: x.pr.similarity(),
        "numpy",
        lambda x: np.corrcoef(x.values),
        why="One matrix product on both sides; specpr also keeps the digits of near-equal pairs",
    ),
    *(
        Feature(
            name,
            SPECTRA,
            lambda x, name=name: getattr(x.pr, name)(),
            "numpy",
            lambda x, peer=peer: peer(x.values.T),
            why="One matrix product on both sides, plus the check for bad values",
        )
        for name, peer in (("covariance", np.cov), ("correlation", np.corrcoef))
    ),
    Feature(
        "library_search",
        SPECTRA,
        lambda x, known: x.pr.library_search(known),
        "scipy",
        lambda x, known: 1 - np.sort(cdist(x.values, known.values, "correlation"))[:, :5],
        on("score"),
        with_library,
    ),
    Feature(
        "kmeans",
        SPECTRA,
        lambda x: x.pr.kmeans(3),
        "scikit-learn",
        lambda x: KMeans(3, n_init=10, random_state=0).fit(x.values).inertia_,
        lambda ours, theirs: ours.sum_of_squares.sum() <= 1.001 * theirs,
        why="It calls scikit-learn, and runs each start until no sample moves",
    ),
    Feature(
        "silhouette",
        TABLE,
        lambda x: x.pr.silhouette("y"),
        "scikit-learn",
        lambda x: silhouette_samples(x.values, x.y.values),
        on("silhouette"),
    ),
    Feature(
        "hca",
        TABLE,
        lambda x: x.pr.hca(),
        "scipy",
        lambda x: hierarchy.linkage(x.values, "average")[:, 2],
        on("height"),
        why="It also finds the cophenetic correlation and the dendrogram's order",
    ),
    Feature("hca('flexible')", TABLE, lambda x: x.pr.hca("flexible")),
    Feature(
        "spanning_tree",
        TABLE,
        lambda x: x.pr.spanning_tree(),
        "scipy",
        lambda x: scipy.sparse.csgraph.minimum_spanning_tree(squareform(pdist(x.values))).data,
        on("length", lambda ours, theirs: close(ours, np.sort(theirs))),
    ),
    Feature(
        "cut",
        TABLE,
        lambda tree, _: tree.pr.cut(4),
        "scipy",
        lambda _, tree: hierarchy.fcluster(tree, 4, "maxclust"),
        lambda ours, theirs: adjusted_rand_score(ours.values, theirs) == 1,
        lambda x: (x.pr.hca(), hierarchy.linkage(x.values, "average")),
        "Both are so quick that the labels are most of the time",
    ),
]
