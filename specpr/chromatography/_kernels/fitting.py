"""Levenberg-Marquardt for the model of a window, all runs at once.

`measure` fits only what belongs to each run. `learn` also fits the spectra and usual shapes, and
eliminates each run's own parameters first, so its time grows in proportion to the runs.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...numerics.arrays import Array, row_norms
from .model import Model, pull
from .shapes import CENTRE, HIGHEST_FORM, LOWEST_FORM, N_PARAMETERS

_OWN = 1 + N_PARAMETERS  # a compound's parameters in a run: its amount and its shape
_MOST_STEPS = 30  # of a fit; most settle within ten
_PLAIN, _PLAIN_STEPS = 0.1, 2  # the share of the signal that the first steps allow as error
_STUCK = 0.2  # of the peaks: a fit that misses so much in their own spectra gets a second start
_CLEAR = 100  # times the noise: a lower peak is not worth a second start
_SETTLED = 0.2  # a gain in χ² for each run that is not worth another step
_DAMPING = 1e-4  # at the start
_STIFF = 1e8  # times its own curvature: this holds a parameter still
_RIDGE = 1e-9  # keeps two identical peaks from making the equations singular
_STRIDE = np.array([0.4, 0.4, 0.8, 0.15, 0.15, 0.3])  # the longest step; the centre's is in widths


def _diagonal(matrices: Array) -> Array:
    return np.asarray(np.einsum("...ii->...i", matrices))


def with_amounts(model: Model, whitening: Array) -> Model:
    """The model with the best amounts that are not negative."""
    seen = model.spectra @ whitening
    weighted = model.peaks * model.window.weights[:, None]
    gram = (weighted @ model.peaks.mT) * (seen @ model.spectra.T)
    right = np.vecdot(weighted @ model.window.values, seen)
    _diagonal(gram)[...] += model.expected.restraint
    # A peak that lies outside the run has no weight at all.
    _diagonal(gram)[...] += _RIDGE * _diagonal(gram) + _RIDGE**2 * _diagonal(gram).max() + 1e-300
    present = np.ones(right.shape, bool)
    for attempt in range(len(model.spectra) + 2):
        system = gram * (
            present[:, None] & present[..., None] | np.eye(len(model.spectra), dtype=bool)
        )
        amounts = np.linalg.solve(system, (right * present)[..., None])[..., 0]
        wanted = ~present & (right > (gram @ amounts[..., None])[..., 0]) & (attempt < 3)
        if not wanted.any() and amounts.min() >= 0:
            break
        present = (amounts > 0) | wanted
    return model.with_linear(model.spectra, np.maximum(amounts, 0))


def _spectral_equations(model: Model, whitening: Array) -> tuple[Array, Array]:
    """The normal equations for a change of the spectra alone."""
    (count, size), weighted = model.spectra.shape, model.profiles * model.window.weights[:, None]
    overlaps = (weighted @ model.profiles.mT).reshape(len(weighted), -1)
    matrix = (overlaps.T @ whitening.reshape(len(weighted), -1)).reshape(count, count, size, size)
    precision, force, _ = model.spectral_prior()
    np.einsum("kkfg->kfg", matrix)[...] += precision
    gradient = (weighted @ model.residual @ whitening).sum(axis=0) - force
    return matrix.transpose(0, 2, 1, 3).reshape(count * size, -1), gradient.ravel()


def with_spectra(model: Model, whitening: Array) -> Model:
    """The model with the best spectra for its profiles."""
    change = np.linalg.solve(*_spectral_equations(model, whitening))
    spectra = model.spectra + change.reshape(model.spectra.shape)
    lengths = np.maximum(row_norms(spectra), 1e-100)
    return model.with_linear(spectra / lengths[:, None], model.amounts * lengths)


@dataclass(frozen=True)
class Equations:
    """The Gauss-Newton equations of each run's own parameters, with the priors held as they are."""

    model: Model
    offsets: Array
    precision: Array
    weighted: Array
    matrix: Array
    gradient: Array

    @classmethod
    def of(cls, model: Model) -> Equations:
        """The equations at `model`."""
        (n_runs, count), (offsets, precision) = model.amounts.shape, model.run_prior()
        slopes = model.slopes.reshape(n_runs, count * _OWN, -1)
        weighted, seen = slopes * model.window.weights[:, None], model.spectra @ model.whitening
        matrix = (weighted @ slopes.mT).reshape(n_runs, count, _OWN, count, _OWN)
        matrix *= (seen @ model.spectra.T)[:, :, None, :, None]
        np.einsum("rkplp->rpkl", matrix)[:, 1:] += precision
        along = (seen @ model.residual.mT)[..., None]
        gradient = (weighted.reshape(n_runs, count, _OWN, -1) @ along)[..., 0]
        gradient[..., 1:] -= pull(precision, model.shapes - model.usual - offsets)
        gradient[..., 0] -= model.expected.restraint * model.amounts
        matrix = matrix.reshape(n_runs, count * _OWN, -1)
        amounts = _diagonal(matrix)[:, ::_OWN]
        amounts += model.expected.restraint + _RIDGE * amounts + _RIDGE**2 * amounts.max() + 1e-300
        return cls(model, offsets, precision, weighted, matrix, gradient)

    def damped(self, damping: Array | float) -> Array:
        """The matrices, with parameters held still that press against a bound."""
        model, form, rising = self.model, self.model.shapes[..., 2:], self.gradient[..., 3:] > 0
        held = np.zeros(self.gradient.shape)
        held[..., 0] = model.amounts <= 0
        held[..., 3:] = np.where(rising, form >= HIGHEST_FORM, form <= LOWEST_FORM)
        matrix = self.matrix.copy()
        _diagonal(matrix)[...] *= (
            1 + _STIFF * held.reshape(len(held), -1) + np.reshape(damping, (-1, 1))
        )
        return matrix

    def cost(self, model: Model) -> Array:
        """The criterion of each run, with the cost of its shapes."""
        deviations = model.shapes - model.usual - self.offsets
        shapes = (pull(self.precision, deviations) * deviations).sum(axis=(1, 2))
        return np.asarray(
            model.misfit + shapes + np.vecdot(model.expected.restraint, model.amounts**2)
        )

    def coupled(self, damping: float) -> tuple[Array, Array, Array, Array]:
        """The equations for the spectra and usual shapes, once each run has adapted to them.

        Also returns the change of each run's own parameters: alone, and for each of the others.
        """
        model, (n_runs, count) = self.model, self.model.amounts.shape
        spectral, force = _spectral_equations(model, model.whitening)
        split, size = len(force), model.spectra.shape[1]
        # A spectrum keeps its length: the amounts do the scaling.
        lengthwise = model.spectra[:, :, None] * model.spectra[:, None]
        own = np.einsum("kfkg->kfg", spectral.reshape(count, size, count, size))
        own += lengthwise * np.einsum("kff->k", own)[:, None, None]
        matrix = np.zeros((split + count * N_PARAMETERS,) * 2)
        matrix[:split, :split] = spectral
        usual_precision = model.usual_prior()
        between = np.zeros((n_runs, count, _OWN, count, N_PARAMETERS))
        np.einsum("rkplp->rpkl", between[:, :, 1:])[...] = -self.precision
        shapes = np.zeros((count, N_PARAMETERS) * 2)
        np.einsum("kplp->pkl", shapes)[...] = usual_precision + self.precision.sum(axis=0)
        matrix[split:, split:] = shapes.reshape(count * N_PARAMETERS, -1)
        _diagonal(matrix)[...] *= 1 + damping
        drawn = pull(self.precision, model.shapes - model.usual - self.offsets).sum(axis=0)
        drawn -= pull(usual_precision, model.usual - model.expected.shapes)
        overlaps = (self.weighted @ model.profiles.mT).reshape(n_runs, count, _OWN, count, 1)
        crossed = overlaps * (model.spectra @ model.whitening)[:, :, None, None]
        parts = (part.reshape(n_runs, count * _OWN, -1) for part in (crossed, between))
        cross = np.concatenate(list(parts), axis=2)
        inverse = np.linalg.inv(self.damped(damping))
        alone, follows = inverse @ self.gradient.reshape(n_runs, -1, 1), inverse @ cross
        flat = cross.reshape(-1, len(matrix)).T
        matrix -= flat @ follows.reshape(-1, len(matrix))
        return matrix, np.append(force, drawn) - flat @ alone.ravel(), alone[..., 0], follows


def _shortened(change: Array, widths: Array) -> Array:
    """The share of each run's `change` of shapes that is safe to take."""
    strides = np.abs(change) / _STRIDE
    strides[..., CENTRE] /= widths
    return np.asarray(1 / np.maximum(strides.max(axis=(1, 2)), 1))


def _bounded(shapes: Array, times: Array) -> Array:
    step, span = times[1] - times[0], times[-1] - times[0]
    low = np.array([times[0] - span / 2, np.log(step), *LOWEST_FORM])
    return np.clip(shapes, low, np.array([times[-1] + span / 2, np.log(span), *HIGHEST_FORM]))


def _plain(model: Model) -> Model:
    """The model with the criterion of plain least squares.

    Its own hardly minds a large misfit in one spectral direction, and could settle on it.
    """
    return replace(model, window=replace(model.window, artefact=_PLAIN))


def measure(model: Model) -> Model:
    """The best amounts and shapes in each run, for the model's spectra and usual shapes."""
    model = _measured(model, _MOST_STEPS)
    missed = np.vecdot(np.abs(model.spectra @ model.residual.mT), model.profiles).sum(axis=1)
    clear = model.profiles.max(axis=(1, 2)) > _CLEAR * model.window.noise_level
    rows = np.flatnonzero(clear & (missed > _STUCK * (model.profiles**2).sum(axis=(1, 2))))
    if rows.size:
        stuck = model.of_runs(rows)
        freed = _measured(_plain(stuck), 2 * _PLAIN_STEPS)
        freed = _measured(replace(freed, window=stuck.window), _MOST_STEPS)
        better = Equations.of(freed).cost(freed) < Equations.of(stuck).cost(stuck)
        shapes, amounts = model.shapes.copy(), model.amounts.copy()
        shapes[rows[better]], amounts[rows[better]] = freed.shapes[better], freed.amounts[better]
        model = replace(model, shapes=shapes, amounts=amounts)
    return model


def _measured(model: Model, steps: int) -> Model:
    shapes, amounts = model.shapes.copy(), model.amounts.copy()
    rows, damping, part = np.arange(len(shapes)), np.full(len(shapes), _DAMPING), model
    for _ in range(steps):
        equations = Equations.of(part)
        gradient = equations.gradient.reshape(len(rows), -1, 1)
        change = np.linalg.solve(equations.damped(damping), gradient)
        promised = (change * gradient).sum(axis=(1, 2))
        if promised.max() < _SETTLED:
            break
        change = change.reshape(len(rows), -1, _OWN)[..., 1:]
        change *= _shortened(change, part.widths)[:, None, None]
        trial = replace(part, shapes=_bounded(part.shapes + change, part.window.times))
        trial = with_amounts(trial, part.whitening)
        gain = equations.cost(part) - equations.cost(trial)
        better = gain > 0
        shapes[rows[better]], amounts[rows[better]] = trial.shapes[better], trial.amounts[better]
        going = (promised > _SETTLED) & (np.abs(gain) > _SETTLED / 10)
        if not going.any():
            break
        rows, damping = rows[going], np.where(better, damping / 5, 30 * damping + 1e-2)[going]
        if better.all() and going.all():
            part = trial
        else:
            part = replace(model, shapes=shapes, amounts=amounts).of_runs(rows)
    return replace(model, shapes=shapes, amounts=amounts)


def learn(model: Model) -> Model:
    """The best spectra and usual shapes, with the best amounts and shapes in each run."""
    start = _learned(_plain(model), _PLAIN_STEPS)
    return _learned(replace(start, window=model.window), _MOST_STEPS)


def _learned(model: Model, steps: int) -> Model:
    damping, (n_runs, count), times = _DAMPING, model.amounts.shape, model.window.times
    equations, enough = Equations.of(model), _SETTLED * (n_runs + 1)
    for _ in range(steps):
        matrix, gradient, alone, follows = equations.coupled(damping)
        shared = np.linalg.solve(matrix, gradient)
        promised = shared @ gradient + np.vdot(alone, equations.gradient)
        if promised < enough:
            break
        own = (alone - follows @ shared).reshape(n_runs, count, _OWN)
        share = _shortened(own[..., 1:], model.widths).min()
        spectra, usual = np.split(share * shared, [model.spectra.size])
        trial = replace(
            model,
            spectra=model.spectra + spectra.reshape(count, -1),
            usual=_bounded(model.usual + usual.reshape(count, -1), times),
            shapes=_bounded(model.shapes + share * own[..., 1:], times),
            amounts=np.maximum(model.amounts + share * own[..., 0], 0),
        )
        trial = with_amounts(with_spectra(trial, model.whitening), model.whitening)
        precision, costs = model.usual_prior(), []
        for each in (model, trial):
            deviations = each.usual - each.expected.shapes
            prior = np.vdot(pull(precision, deviations), deviations) + each.spectral_prior()[2]
            costs.append(equations.cost(each).sum() + prior)
        if costs[1] >= costs[0]:
            damping = 20 * damping + _DAMPING
            continue
        model, damping = trial, damping / 10
        if costs[0] - costs[1] < enough / 2:
            break
        equations = Equations.of(model)
    return model
