"""The logistic mixed model, and what it shares with the linear one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from analysis.regression.laplace import laplace
from analysis.regression.layers import Layers, with_session_copies

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

# The search runs in units in which the objective's curvature is near 1, and these are in those units.
GRADIENT_TOLERANCE = 1e-5
CONVERGED_GRADIENT = 1e-3
DIFFERENCE_STEP = 1e-4
NO_SPREAD = 1e-3  # a direction's true SD, as a share of the SD of people's own estimates


class MixedFit(NamedTuple):
    estimates: np.ndarray
    covariance: np.ndarray  # of the estimates
    spreads: list[np.ndarray]  # the covariance of each layer's random effects
    singular: bool
    deviance: float
    converged: bool
    influence: np.ndarray  # [person, term]: how far their data pull the estimates, to first order
    information: np.ndarray  # [person, term, term]: their weight, as in generalised least squares


def search(objective: Objective, start: np.ndarray) -> tuple[np.ndarray, float, bool]:
    options = {"gtol": GRADIENT_TOLERANCE, "ftol": 0, "maxiter": 2000, "maxcor": 15}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return found.x, found.fun, bool(np.abs(found.jac).max() < CONVERGED_GRADIENT)


def first_guess(information: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """F by moments, as `basis @ start`: the spread of people's own estimates, less their noise.

    `information` is an average person's, and `scores[term, person]` are weighted sums of residuals.
    """
    noise = np.linalg.inv(np.linalg.cholesky(information)).T
    whitened = noise.T @ scores
    observed, directions = np.linalg.eigh(whitened @ whitened.T / scores.shape[1])
    true = np.maximum(observed - 1, 0.1)
    return noise @ directions * np.sqrt(true + 1), np.diag(np.sqrt(true / (true + 1)))


def principal_axes(factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All directions, and the SDs of the leading ones, along which people differ."""
    directions, sds, _ = np.linalg.svd(factor)
    return directions, sds[sds > NO_SPREAD]


def fit_logistic(
    fixed: np.ndarray, random: np.ndarray, session: np.ndarray, stays: np.ndarray, total: np.ndarray
) -> MixedFit:
    """Maximise the Laplace likelihood of `stays[cell, person]` out of `total[cell, person]`.

    The designs are `fixed[cell, person, term]` and `random[cell, term]`, and `session[cell]` counts
    from 0. A cell may be empty.
    """
    cells, people, terms = fixed.shape
    size = random.shape[1]
    sessions = session.max() + 1
    copies = with_session_copies(random, session)
    unit = 1 / np.sqrt(people)

    # A normal approximation, with one covariance for everyone, gives the start and the units.
    chance = (stays + 0.5) / (total + 1)
    log_odds = np.log(chance / (1 - chance))
    weight = (total * chance * (1 - chance)).mean(axis=1)
    usual = np.average(log_odds, axis=1, weights=total, keepdims=True)
    weighted = random.T * weight
    basis, start = first_guess(weighted @ random, weighted @ ((log_odds - usual) * (total > 0)))
    layers = Layers.unconstrained(basis * unit, sessions)
    start = layers.starting_point(start / unit)
    loadings = copies @ layers.whole_factor(start)
    whiten = np.linalg.inv(np.linalg.cholesky(loadings @ loadings.T + np.diag(1 / weight)))
    whitened = (whiten @ fixed.reshape(cells, -1)).reshape(-1, terms)
    scale = np.linalg.inv(np.linalg.cholesky(whitened.T @ whitened)).T
    design = fixed.reshape(-1, terms) @ scale
    guess = scale.T @ whitened.T @ (whiten @ log_odds).ravel()

    likelihood = Likelihood(design, stays, total, copies, layers)
    best, value, converged = search(likelihood, np.append(guess, start))

    # As in glmer, standard errors come from the Hessian over all parameters. A triangle along the
    # principal axes has just as many as the fit can tell apart, even when it is singular.
    point = best[:terms]
    turned_axes = []
    triangles = []
    for entries in layers.entries(best[terms:]):
        directions, sds = principal_axes(entries * unit)
        triangle = np.tri(size, len(sds), dtype=bool)
        point = np.append(point, (np.eye(size, len(sds)) * sds / unit)[triangle])
        turned_axes.append(basis @ directions * unit)
        triangles.append(triangle)
    likelihood = Likelihood(design, stays, total, copies, Layers(turned_axes, triangles, sessions))
    curvatures, axes = np.linalg.eigh(hessian(likelihood, point))
    converged &= bool(curvatures[0] > -CONVERGED_GRADIENT)
    inverse = scale @ axes[:terms] / np.maximum(np.abs(curvatures), 1e-12) @ axes.T
    gradients, information = likelihood.by_person(point, fixed)
    return MixedFit(
        estimates=scale @ best[:terms],
        covariance=inverse[:, :terms] @ scale.T,
        spreads=[factor @ factor.T for factor in layers.factors(best[terms:])],
        singular=any(triangle.shape[1] < size for triangle in triangles),
        deviance=2 * value,
        converged=converged,
        influence=-gradients @ inverse.T,
        information=information,
    )


class Likelihood:
    """Minus its log, at a point that holds the scaled estimates and then the point of `layers`."""

    def __init__(
        self, design: np.ndarray, stays: np.ndarray, total: np.ndarray, random: np.ndarray, layers: Layers
    ) -> None:
        self.design = design
        self.stays = stays
        self.total = total
        self.random = random
        self.layers = layers
        self.modes = np.zeros((layers.shape[1], total.shape[1]))

    def unpack(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log odds without random effects, and the loadings."""
        terms = self.design.shape[1]
        offset = (self.design @ point[:terms]).reshape(self.total.shape)
        return offset, self.random @ self.layers.whole_factor(point[terms:])

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        value, by_offset, by_loadings = laplace(*self.unpack(point), self.stays, self.total, self.modes)
        by_factor = self.random.T @ by_loadings.sum(axis=2)
        return value, np.concatenate([by_offset.ravel() @ self.design, self.layers.gradient(by_factor)])

    def by_person(self, point: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's gradient, and their information on the terms of `fixed`."""
        offset, loadings = self.unpack(point)
        _, by_offset, by_loadings = laplace(offset, loadings, self.stays, self.total, self.modes)
        by_estimates = np.einsum("cit,ci->it", self.design.reshape(fixed.shape), by_offset)
        by_factor = self.layers.gradient(np.tensordot(self.random.T, by_loadings, 1).transpose(2, 0, 1))
        chance = expit(offset + loadings @ self.modes)
        weight, own = (self.total * chance * (1 - chance)).T[:, :, None], fixed.transpose(1, 0, 2)
        projected = loadings.T @ (weight * own)
        precision = np.eye(len(self.modes)) + loadings.T @ (weight * loadings)
        information = own.mT @ (weight * own) - projected.mT @ np.linalg.solve(precision, projected)
        return np.hstack([by_estimates, by_factor]), information


def hessian(objective: Objective, point: np.ndarray) -> np.ndarray:
    gradient = objective(point)[1]
    steps = DIFFERENCE_STEP * np.eye(len(point))
    slopes = np.array([objective(point + step)[1] - gradient for step in steps]) / DIFFERENCE_STEP
    return (slopes + slopes.T) / 2
