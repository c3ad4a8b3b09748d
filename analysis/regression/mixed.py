"""Logistic and linear mixed models whose random effects, one set a person, have a full covariance.

The covariance is written as F F' for a square, unconstrained F. So there is no bound to stick at,
and a singular fit is an ordinary minimum, at which F has lost rank.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from analysis.regression.laplace import laplace

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

# The search runs in units in which the objective's curvature is near 1, and these are in those units.
GRADIENT_TOLERANCE = 1e-5
CONVERGED_GRADIENT = 1e-3
DIFFERENCE_STEP = 1e-4
NO_SPREAD = 1e-3  # a direction's true SD, as a share of the SD of people's own estimates


class MixedFit(NamedTuple):
    estimates: np.ndarray
    covariance: np.ndarray  # of the estimates
    spread: np.ndarray  # the covariance of the random effects
    rank: int  # of that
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


def fit_logistic(fixed: np.ndarray, random: np.ndarray, stays: np.ndarray, total: np.ndarray) -> MixedFit:
    """Maximise the Laplace likelihood of `stays[cell, person]` out of `total[cell, person]`.

    The designs are `fixed[cell, person, term]` and `random[cell, term]`. A cell may be empty.
    """
    cells, people, terms = fixed.shape
    size = random.shape[1]
    unit = 1 / np.sqrt(people)

    # A normal approximation, with one covariance for everyone, gives the start and the units.
    chance = (stays + 0.5) / (total + 1)
    log_odds = np.log(chance / (1 - chance))
    weight = (total * chance * (1 - chance)).mean(axis=1)
    usual = np.average(log_odds, axis=1, weights=total, keepdims=True)
    weighted = random.T * weight
    basis, start = first_guess(weighted @ random, weighted @ ((log_odds - usual) * (total > 0)))
    loadings = random @ basis @ start
    whiten = np.linalg.inv(np.linalg.cholesky(loadings @ loadings.T + np.diag(1 / weight)))
    whitened = (whiten @ fixed.reshape(cells, -1)).reshape(-1, terms)
    scale = np.linalg.inv(np.linalg.cholesky(whitened.T @ whitened)).T
    design = fixed.reshape(-1, terms) @ scale
    guess = scale.T @ whitened.T @ (whiten @ log_odds).ravel()

    likelihood = Likelihood(design, stays, total, random @ basis * unit, np.ones((size, size), bool))
    best, value, converged = search(likelihood, np.append(guess, start / unit))
    factor = best[terms:].reshape(size, size) * unit

    # As in glmer, standard errors come from the Hessian over all parameters. A triangle along the
    # principal axes has just as many as the fit can tell apart, even when it is singular.
    directions, sds = principal_axes(factor)
    triangle = np.tri(size, len(sds), dtype=bool)
    likelihood = Likelihood(design, stays, total, random @ basis @ directions * unit, triangle)
    point = np.append(best[:terms], (np.eye(size, len(sds)) * sds / unit)[triangle])
    curvatures, axes = np.linalg.eigh(hessian(likelihood, point))
    converged &= bool(curvatures[0] > -CONVERGED_GRADIENT)
    inverse = scale @ axes[:terms] / np.maximum(np.abs(curvatures), 1e-12) @ axes.T
    gradients, information = likelihood.by_person(point, fixed)
    return MixedFit(
        estimates=scale @ best[:terms],
        covariance=inverse[:, :terms] @ scale.T,
        spread=basis @ factor @ factor.T @ basis.T,
        rank=len(sds),
        deviance=2 * value,
        converged=converged,
        influence=-gradients @ inverse.T,
        information=information,
    )


class Likelihood:
    """Minus its log, at a point that holds the scaled estimates and then the `free` entries of F."""

    def __init__(
        self, design: np.ndarray, stays: np.ndarray, total: np.ndarray, random: np.ndarray, free: np.ndarray
    ) -> None:
        self.design, self.stays, self.total, self.random, self.free = design, stays, total, random, free
        self.factor, self.modes = np.zeros(free.shape), np.zeros((free.shape[1], total.shape[1]))

    def unpack(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        estimates, self.factor[self.free] = point[: self.design.shape[1]], point[self.design.shape[1] :]
        return (self.design @ estimates).reshape(self.total.shape), self.random @ self.factor

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        value, by_offset, by_loadings = laplace(*self.unpack(point), self.stays, self.total, self.modes)
        by_factor = self.random.T @ by_loadings.sum(axis=2)
        return value, np.concatenate([by_offset.ravel() @ self.design, by_factor[self.free]])

    def by_person(self, point: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's gradient, and their information on the terms of `fixed`."""
        offset, loadings = self.unpack(point)
        _, by_offset, by_loadings = laplace(offset, loadings, self.stays, self.total, self.modes)
        by_estimates = np.einsum("cit,ci->it", self.design.reshape(fixed.shape), by_offset)
        by_factor = np.tensordot(self.random.T, by_loadings, 1)[self.free].T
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


def fit_linear(design: np.ndarray, outcome: np.ndarray, person: np.ndarray) -> MixedFit:
    """Restricted maximum likelihood, with every column of `design[row, term]` also a random effect.

    Rows are in order of `person`. Only each person's cross-products enter the search.
    """
    rows, terms = design.shape
    rough = np.linalg.lstsq(design, outcome)[0]
    both = np.column_stack([design, outcome - design @ rough])
    products = np.array([part.T @ part for part in np.split(both, np.flatnonzero(np.diff(person)) + 1)])
    people = len(products)
    own = products[:, :terms]  # Z'[X y]
    pooled = products.sum(axis=0)
    basis, start = first_guess(
        pooled[:terms, :terms] / people, own[:, :, terms].T / np.sqrt(pooled[-1, -1] / rows)
    )
    unit = 1 / np.sqrt(people)

    def profile(point: np.ndarray) -> tuple[float, np.ndarray, tuple]:
        """With F in residual SDs, the estimates and the residual variance have closed forms."""
        factor = basis @ point.reshape(terms, terms) * unit
        projected = factor.T @ own
        precision = np.eye(terms) + projected[:, :, :terms] @ factor
        reduced = products - projected.mT @ np.linalg.solve(precision, projected)  # [X y]'V⁻¹[X y]
        summed, information = reduced.sum(axis=0), reduced[:, :terms, :terms]
        unscaled = np.linalg.inv(summed[:terms, :terms])
        shift = unscaled @ summed[:terms, terms]
        variance = (summed[terms, terms] - shift @ summed[:terms, terms]) / (rows - terms)
        determinants = np.linalg.slogdet(precision)[1].sum() - np.linalg.slogdet(unscaled)[1]
        value = (determinants + (rows - terms) * (1 + np.log(2 * np.pi * variance))) / 2
        scores = reduced[:, :terms, terms] - information @ shift
        by_spread = (information - information @ unscaled @ information).sum(0) - scores.T @ scores / variance
        gradient = (basis.T @ by_spread @ factor * unit).ravel()
        return value, gradient, (shift, unscaled, variance, scores, information)

    best, value, converged = search(lambda point: profile(point)[:2], start.ravel() / unit)
    shift, unscaled, variance, scores, information = profile(best)[2]
    factor = best.reshape(terms, terms) * unit
    return MixedFit(
        estimates=rough + shift,
        covariance=variance * unscaled,
        spread=variance * basis @ factor @ factor.T @ basis.T,
        rank=len(principal_axes(factor)[1]),
        deviance=2 * value,
        converged=converged,
        influence=scores @ unscaled,
        information=information / variance,
    )
