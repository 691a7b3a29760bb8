"""Orthonormal real transforms along the last axis."""

import numpy as np
import scipy

from ...numerics.arrays import Array

_FACTOR = 32  # a Hadamard matrix is a Kronecker product of smaller ones, applied in turn


def fourier_terms(values: Array) -> Array:
    """The n coefficients of 1, cos 1, sin 1, cos 2, sin 2 and so on, which keep the length."""
    n = values.shape[-1]
    spectrum = np.ascontiguousarray(scipy.fft.rfft(values, norm="ortho"))
    parts: Array = spectrum.view(float)[..., 1 : n + 1]
    parts[..., 0] = spectrum[..., 0].real
    factors = np.where(np.arange(n) % 2, np.sqrt(2), -np.sqrt(2))
    factors[[0, 0 if n % 2 else -1]] = 1  # the constant and the highest frequency have no sine
    parts *= factors
    return parts


def fourier_amplitudes(values: Array) -> Array:
    """The amplitude of the wave at each frequency; the first is the size of the mean."""
    n = values.shape[-1]
    amplitudes: Array = np.abs(scipy.fft.rfft(values, norm="forward"))
    amplitudes[..., 1 : (n + 1) // 2] *= 2
    return amplitudes


def sequencies(n: int) -> Array:
    """The sign changes in each row of the smallest Hadamard matrix with at least `n` rows."""
    changes = np.zeros(1, int)
    while len(changes) < n:
        changes = np.stack([changes, 2 * len(changes) - 1 - changes], axis=1).ravel()
    return changes


def hadamard_terms(values: Array) -> Array:
    """The coefficients in Sylvester's order, after padding with zeros to a power of two."""
    n = 1 << (values.shape[-1] - 1).bit_length()
    result = np.zeros((*values.shape[:-1], n))
    result[..., : values.shape[-1]] = values
    done = 1
    while done < n:
        size = min(_FACTOR, n // done)
        factor = scipy.linalg.hadamard(size) / np.sqrt(size)
        if done == 1:
            result = result.reshape(-1, size) @ factor
        else:
            result = factor @ result.reshape(-1, size, done)
        done *= size
    return result.reshape(*values.shape[:-1], n)
