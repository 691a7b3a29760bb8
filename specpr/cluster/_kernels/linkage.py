"""Agglomerative trees. A tree is scipy's matrix of (left, right, height, size) for each merge."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy

from ...numerics.arrays import Array

BETA = -0.25


class Linkage(NamedTuple):
    """When p and q merge, D_ir = α_p D_ip + α_q D_iq + β D_pq + γ |D_ip - D_iq|.

    `coefficients(n_p, n_q, n_i, beta)` gives those four, after Lance and Williams. D is the square
    of a distance if `squared`. `geometric` linkages stand for centres, so need Euclidean distances.
    """

    coefficients: Callable[[float, float, Any, float], tuple[Any, Any, Any, float]]
    squared: bool = False
    geometric: bool = False


def _by_size(p: float, q: float, beta: float = 0, share: float = 1) -> tuple[Any, Any, Any, float]:
    return share * p / (p + q), share * q / (p + q), beta, 0


LinkageName = Literal[
    "single",
    "complete",
    "weighted",
    "average",
    "median",
    "centroid",
    "mean_square",
    "flexible_average",
    "flexible",
    "ward",
]
LINKAGES = {
    "single": Linkage(lambda p, q, i, b: (0.5, 0.5, 0, -0.5)),
    "complete": Linkage(lambda p, q, i, b: (0.5, 0.5, 0, 0.5)),
    "weighted": Linkage(lambda p, q, i, b: (0.5, 0.5, 0, 0)),
    "average": Linkage(lambda p, q, i, b: _by_size(p, q)),
    "median": Linkage(lambda p, q, i, b: (0.5, 0.5, b, 0), True, True),
    "centroid": Linkage(lambda p, q, i, b: _by_size(p, q, -p * q / (p + q) ** 2), True, True),
    "mean_square": Linkage(lambda p, q, i, b: _by_size(p, q), True),
    "flexible_average": Linkage(lambda p, q, i, b: _by_size(p, q, b, 1 - b), True),
    "flexible": Linkage(lambda p, q, i, b: ((1 - b) / 2, (1 - b) / 2, b, 0), True),
    "ward": Linkage(
        lambda p, q, i, b: ((p + i) / (n := p + q + i), (q + i) / n, -i / n, 0), True, True
    ),
}
_IN_SCIPY = ("single", "complete", "weighted", "average", "median", "centroid", "ward")


def in_scipy(linkage: str, beta: float) -> bool:
    """Whether scipy has this linkage."""
    return linkage in _IN_SCIPY and beta == BETA


def agglomerate(distances: Array, linkage: str, beta: float = BETA) -> Array:
    """The tree of condensed `distances`. Heights are distances, whatever the linkage updates."""
    if in_scipy(linkage, beta):
        return np.asarray(scipy.cluster.hierarchy.linkage(distances, linkage))
    return greedy(distances, LINKAGES[linkage], beta)


def greedy(distances: Array, linkage: Linkage, beta: float) -> Array:
    """Merge the closest pair until one cluster is left.

    The nearest-neighbour chain would be quicker, but gives wrong trees when β is not 0. Each row
    keeps a lower bound of its least value, which is renewed only when it is the least of all.
    """
    matrix = scipy.spatial.distance.squareform(distances, checks=False)
    if linkage.squared:
        np.square(matrix, out=matrix)
    np.fill_diagonal(matrix, np.inf)
    n = len(matrix)
    bounds, sizes, nodes, gone = matrix.min(axis=1), np.ones(n), np.arange(n), np.zeros(n)
    tree = np.empty((n - 1, 4))
    with np.errstate(invalid="ignore"):  # among cells that are infinite, and masked again below
        for merge in range(n - 1):
            while True:
                p = bounds.argmin()
                row = matrix[p] + gone
                q = row.argmin()
                if row[q] <= bounds[p]:
                    break
                bounds[p] = row[q]
            tree[merge] = *sorted(nodes[[p, q]]), row[q], sizes[p] + sizes[q]
            of_p, of_q, of_pair, of_gap = linkage.coefficients(sizes[p], sizes[q], sizes, beta)
            merged = of_p * row + of_q * matrix[q] + of_pair * row[q]
            if of_gap:
                merged += of_gap * np.abs(row - matrix[q])
            gone[q] = merged[p] = np.inf
            merged[gone > 0] = np.inf
            matrix[p] = matrix[:, p] = merged
            np.minimum(bounds, merged, out=bounds)
            bounds[p], bounds[q] = merged.min(), np.inf
            sizes[p], nodes[p] = tree[merge, 3], n + merge
    if linkage.squared:
        tree[:, 2] = np.sqrt(np.maximum(tree[:, 2], 0))
    return tree


def first_positions(tree: Array) -> tuple[Array, Array]:
    """For each node, where its leaves start in the dendrogram, and how many they are."""
    n = len(tree) + 1
    sizes, starts = [1] * n + tree[:, 3].astype(int).tolist(), [0] * (2 * n - 1)
    for node, (left, right) in reversed(list(enumerate(tree[:, :2].astype(int).tolist(), n))):
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    return np.array(starts), np.array(sizes)


def upwards(children: Array, leaves: Array, combine: Callable[[int, Any, Any], Any]) -> Array:
    """For each merge, `combine(merge, left's value, right's value)`, from those of the `leaves`."""
    values = leaves.tolist()
    for merge, (left, right) in enumerate(children.astype(int).tolist()):
        values.append(combine(merge, values[left], values[right]))
    return np.array(values[len(leaves) :])


def cophenetic_correlation(tree: Array, distances: Array) -> float:
    """The correlation of the distances with the heights at which their pairs join; NaN if flat.

    A walk through the tree keeps one row of those heights current, so no second matrix is made.
    """
    n, children = len(tree) + 1, tree[:, :2].astype(int)
    starts, sizes = first_positions(tree)
    pairs = sizes[children].prod(axis=1)
    heights = tree[:, 2] - np.average(tree[:, 2], weights=pairs)
    mean = distances.mean()
    spread = distances @ distances - len(distances) * mean**2
    if spread <= 1e-10 * len(distances) * mean**2 or np.ptp(heights) <= 1e-10 * mean:
        return np.nan
    order, first, last = np.argsort(starts[:n]), starts.tolist(), (starts + sizes).tolist()
    row, product, branches = np.zeros(n), 0.0, children.tolist()
    pending: list[tuple[int, int | None, float]] = [(2 * n - 2, None, 0.0)]
    while pending:
        node, sibling, height = pending.pop()
        if sibling is not None:
            row[order[first[sibling] : last[sibling]]] = height
        if node >= n:
            (left, right), height = branches[node - n], heights[node - n]
            pending += (left, right, height), (right, left, height)
        else:
            start = node * (2 * n - node - 1) // 2
            product += distances[start : start + n - node - 1].dot(row[node + 1 :])
    return float(np.clip(product / np.sqrt(spread * (pairs @ heights**2)), -1, 1))


def prim(matrix: Array) -> tuple[Array, Array]:
    """The ends and lengths of a minimum spanning tree's edges, shortest first.

    scipy's would read the distance 0 between duplicates as a missing edge.
    """
    n = len(matrix)
    reach, source, outside = np.full(n, np.inf), np.zeros(n, int), np.ones(n, bool)
    ends, newest = np.empty((n - 1, 2), int), 0
    for edge in range(n - 1):
        outside[newest], reach[newest] = False, np.inf
        closer = (matrix[newest] < reach) & outside
        np.copyto(reach, matrix[newest], where=closer)
        source[closer] = newest
        newest = int(reach.argmin())
        ends[edge] = source[newest], newest
    lengths = matrix[ends[:, 0], ends[:, 1]]
    order = np.argsort(lengths, kind="stable")
    return np.sort(ends[order], axis=1), lengths[order]


def connected(ends: Array, n_nodes: int) -> Array:
    """A number for each node, shared by those that the edges `ends` connect."""
    graph = scipy.sparse.coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(n_nodes, n_nodes))
    return np.asarray(scipy.sparse.csgraph.connected_components(graph, directed=False)[1])


def numbered_in_order(groups: Array) -> Array:
    """`groups` numbered from 1 in the order in which they first appear."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    result: Array = np.argsort(np.argsort(first))[inverse] + 1
    return result


def inner_products(matrix: Array) -> Array:
    """The Gram matrix of centred points that lie at the distances in `matrix`, if any do."""
    products: Array = np.square(matrix)
    products *= -0.5
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    return products
