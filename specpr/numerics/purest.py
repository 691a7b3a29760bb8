"""The purest rows of a mixture, from which the curve resolvers start."""

import numpy as np

from .arrays import Array

OFFSET = 0.03  # keeps rows of mere noise from looking pure


def purest(
    rows: Array, count: int, offset: float, known: Array | None = None
) -> tuple[Array, Array]:
    """The positions of the `count` purest rows, and each pick's purity of all rows.

    Purity is σ / (μ + α), with α = `offset` times the largest mean μ, weighted by the determinant
    of the scaled correlation with the rows already picked, and with any `known` ones. That
    determinant is a product of squared distances from their span, so Gram-Schmidt gives it.

    SIMPLISMA: Windig and Guilment, Anal. Chem. 63 (1991) 1425.
    """
    mean, spread = np.abs(rows).mean(axis=1), rows.std(axis=1)
    alpha = offset * mean.max() + np.finfo(float).tiny ** 0.25
    scaled = rows / np.sqrt(rows.shape[1] * (mean**2 + (spread + alpha) ** 2))[:, None]
    if known is not None and len(known):
        span = np.linalg.qr(known.T)[0]
        scaled -= scaled @ span @ span.T
    picks, purity = np.zeros(count, int), np.zeros((count, len(rows)))
    weight = (spread + 1e-6 * mean) / (mean + alpha)  # a flat row can still be the only one left
    for number in range(count):
        distance = np.einsum("ij,ij->i", scaled, scaled)
        purity[number] = weight * distance
        picks[number] = pick = purity[number].argmax()
        if distance[pick] > 0:
            direction = scaled[pick] / np.sqrt(distance[pick])
            scaled -= np.outer(scaled @ direction, direction)
            weight = weight * distance[pick]
    return picks, purity


def purest_spectra(data: Array, basis: Array, count: int, known: Array | None = None) -> Array:
    """The purest rows of `data`, once the noise outside the orthonormal rows `basis` is gone."""
    clean = data @ basis.T @ basis
    spectra: Array = clean[purest(clean, count, OFFSET, known)[0]]
    return spectra
