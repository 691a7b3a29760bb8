"""Feature selection, classification, regression and validation."""

from .adapters import as_estimator, as_transformer
from .knn import knn
from .lda import lda, stepwise_lda
from .llm import llm
from .mlp import mlp
from .pls import pls, plsda
from .prediction import evaluate
from .selection import feature_scores, select, weight_by
from .simca import simca
from .splitting import split
from .transfer import transfer
from .validation import cross_validate, permutation_test, search

__all__ = [
    "as_estimator",
    "as_transformer",
    "cross_validate",
    "evaluate",
    "feature_scores",
    "knn",
    "lda",
    "llm",
    "mlp",
    "permutation_test",
    "pls",
    "plsda",
    "search",
    "select",
    "simca",
    "split",
    "stepwise_lda",
    "transfer",
    "weight_by",
]
