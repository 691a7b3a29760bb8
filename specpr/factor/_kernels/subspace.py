"""A matrix of spectra, whole or as its coordinates in a few spectral directions."""

from typing import NamedTuple

from ...numerics.arrays import Array


class Spectra(NamedTuple):
    """The spectra `values @ basis`, for orthonormal rows `basis`; `values` itself without one.

    Nearly all rounds of a fit work on the compressed spectra. The last ones use the data, so the
    result is a least-squares fit to it and not to its compression.
    """

    values: Array
    basis: Array | None = None

    @property
    def _rows(self) -> Array:
        return self.values.reshape(-1, self.values.shape[-1])

    def coordinates(self, spectra: Array) -> Array:
        """Other spectra in the same terms as `values`."""
        return spectra if self.basis is None else spectra @ self.basis.T

    def expand(self, coordinates: Array) -> Array:
        """The spectra with these coordinates."""
        return coordinates if self.basis is None else coordinates @ self.basis

    def leading(self, count: int) -> "Spectra":
        """Compressed spectra with only their first directions, and so with less noise."""
        return Spectra(self.values[..., :count], None if self.basis is None else self.basis[:count])

    def overlaps(self, spectra: Array) -> Array:
        """The product of each of `spectra` (rows) with each of these (columns)."""
        products: Array = self.coordinates(spectra) @ self._rows.T
        return products

    def sums(self, weights: Array) -> Array:
        """The sum of these spectra with each row of `weights`."""
        return self.expand(weights @ self._rows)
