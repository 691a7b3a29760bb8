"""Distances, similarities and clustering."""

from .association import correlation, covariance
from .library import library_search
from .pairs import distance, similarity
from .partitions import kmeans, silhouette
from .trees import cut, hca, spanning_tree

__all__ = [
    "correlation",
    "covariance",
    "cut",
    "distance",
    "hca",
    "kmeans",
    "library_search",
    "silhouette",
    "similarity",
    "spanning_tree",
]
