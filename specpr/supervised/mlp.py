"""A small neural network."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from ..core import SpecprError, Table, method, require_count
from ..core.labels import Labels
from ..numerics.svd import principal_axes
from ._kernels.discriminant import softmax
from ._kernels.spreads import mean_and_spread
from .learner import VARIABLES, Arrays, Learner, by_largest
from .model import Training, fit_model
from .target import Target


def _fit(
    table: Table, target: Target, hidden: int, penalty: float, max_iter: int, seed: int
) -> Arrays:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    matrix = table.matrix()
    center, spread = mean_and_spread(matrix)
    inputs = (matrix - center) / spread
    # Penalised weights lie in the span of the samples, so wide data is first projected onto that
    # span.
    wide = inputs.shape[1] > len(inputs)
    basis = principal_axes(inputs).loadings if wide else np.eye(inputs.shape[1])
    network = MLPClassifier(
        (hidden,), "tanh", solver="lbfgs", alpha=penalty, max_iter=max_iter, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Training amplifies rounding, so digits that depend on the order of a sum are dropped.
        network.fit((inputs @ basis.T).round(6), target.y)
    weights, bias = network.coefs_[1], network.intercepts_[1]
    if len(target.classes) == 2:  # one logistic output is a softmax with the other fixed at 0
        weights, bias = weights * [0, 1], bias * [0, 1]
    return {
        "center": center,
        "hidden_weights": network.coefs_[0].T @ basis / spread * (np.ptp(matrix, axis=0) > 0),
        "hidden_bias": network.intercepts_[0],
        "output_weights": weights,
        "output_bias": bias,
        "converged": np.array(network.n_iter_ < max_iter),
    }


def _assess(state: Arrays, table: Table, **_: Any) -> Arrays:
    centred = table.matrix("predict") - state["center"]
    sums = centred @ state["hidden_weights"].T + state["hidden_bias"]
    return by_largest(softmax(np.tanh(sums) @ state["output_weights"] + state["output_bias"]))


_MLP = Learner(
    "mlp",
    _fit,
    _assess,
    state={
        "center": (VARIABLES,),
        "hidden_weights": ("neuron", VARIABLES),
        "hidden_bias": ("neuron",),
        "output_weights": ("neuron", "group"),
        "output_bias": ("group",),
        "converged": (),
    },
    evidence="output of the network",
    threads=False,
)


@method
def mlp(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    hidden: int = 10,
    *,
    penalty: float = 0.1,
    max_iter: int = 500,
    seed: int = 0,
    dim: str | None = None,
) -> xr.Dataset:
    """A perceptron with one layer of `hidden` tanh neurons and a softmax output.

    Scikit-learn trains it on autoscaled features, by L-BFGS on the cross-entropy.

    Parameters
    ----------
    x
        The training data, or a PCA of it.
    by
        The classes: a coordinate's name or a DataArray.
    hidden
        The number of hidden neurons.
    penalty
        The loss also has this times half the squared weights.
    max_iter
        The most iterations.
    seed
        Of the random starts.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A model for `predict`. Its evidence is the softmax output.

        - `actual`, `predicted`, `evidence`: the training samples' classes, and what the model makes
          of them.
        - `recognition_rate`: the share of them that it gets right. This flatters: validate the
          model.
        - `samples_per_feature`: aim for 3 at least, better 10.
        - `group_size`, `class_balance`: the size of each class, and the smallest over the largest.
        - `replicate_set`: with replicates, the set that each sample belongs to.
        - `checksum`: lets `evaluate` recognise the training samples.
        - `center`, `hidden_weights`, `hidden_bias`, `output_weights`, `output_bias`: the network,
          for the data as given.
        - `converged`: whether the training ended before `max_iter`.
        - `envelope_*`: a plane through the training data, from which `predict` measures novelty.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> thyroid[:16].pr.mlp("diagnosis", 3).pr.predict(thyroid[16:]).predicted.values
    array([1, 1, 2, 2])
    """
    if not isinstance(penalty, Real) or not 0 <= penalty < np.inf:
        raise SpecprError(f"penalty must be a number of at least 0, not {penalty!r}.")
    return fit_model(
        _MLP,
        Training.of(x, by, dim, _MLP),
        hidden=require_count("hidden", hidden),
        penalty=penalty,
        max_iter=require_count("max_iter", max_iter),
        seed=require_count("seed", seed, 0),
    )
