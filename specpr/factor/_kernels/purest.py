"""The purest rows of a mixture, from which the curve resolvers start."""

import numpy as np

from ...numerics.arrays import Array, row_blocks
from .subspace import Spectra

OFFSET = 0.03  # keeps rows of mere noise from looking pure


def purest(
    data: Spectra, count: int, offset: float = OFFSET, known: Array | None = None
) -> tuple[Array, Array]:
    """The positions of the `count` purest rows, and each pick's purity of all rows.

    Purity is σ / (μ + α), with α = `offset` times the largest mean μ, weighted by the determinant
    of the scaled correlation with the rows already picked, and with any `known` ones. That
    determinant is a product of squared distances from their span, so Gram-Schmidt gives it.

    SIMPLISMA: Windig and Guilment, Anal. Chem. 63 (1991) 1425.
    """
    rows, width = data.values, data.expand(data.values[:1]).shape[1]
    share = np.full(width, 1 / width)
    blocks = row_blocks(len(rows), width)
    mean = np.concatenate([np.abs(data.expand(rows[block])) @ share for block in blocks])
    variance = np.einsum("ij,ij->i", rows, rows) / width - data.overlaps(share[None])[0] ** 2
    spread, alpha = np.sqrt(np.maximum(variance, 0)), offset * mean.max()
    scaled = rows / np.sqrt(width * (mean**2 + (spread + alpha) ** 2))[:, None]
    if known is not None and len(known):
        span = np.linalg.qr(data.coordinates(known).T)[0]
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


def purest_spectra(data: Spectra, count: int, known: Array | None = None) -> Array:
    """The purest rows themselves."""
    return data.expand(data.values[purest(data, count, known=known)[0]])
