"""The logistic mixed model, and what it shares with the linear one.

F is the square root of the random effects' covariance: see `layers.py`.
"""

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
    """The lowest point, the objective there, and whether the search converged."""
    options = {"gtol": GRADIENT_TOLERANCE, "ftol": 0, "maxiter": 2000, "maxcor": 15}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return found.x, found.fun, bool(np.abs(found.jac).max() < CONVERGED_GRADIENT)


def first_guess(information: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """F by moments, as `basis @ start`: the spread of people's own estimates, less their noise.

    `information` is an average person's, and `scores[term, person]` are weighted sums of residuals.
    """
    # In units in which the noise of a person's own estimates has a variance of 1 in every direction,
    noise = np.linalg.inv(np.linalg.cholesky(information)).T
    whitened = noise.T @ scores
    observed, directions = np.linalg.eigh(whitened @ whitened.T / scores.shape[1])
    # the true variance is what is seen beyond 1. It starts above 0, where the gradient would vanish.
    true = np.maximum(observed - 1, 0.1)
    basis = noise @ directions * np.sqrt(true + 1)
    start = np.diag(np.sqrt(true / (true + 1)))
    return basis, start


def principal_axes(factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All directions, and the SDs of the leading ones, along which people differ."""
    directions, sds, _ = np.linalg.svd(factor)
    return directions, sds[sds > NO_SPREAD]


class SearchSpace(NamedTuple):
    """Units in which the objective's curvature is near 1, so that the search takes few steps."""

    scale: np.ndarray  # the estimates are this, times the first entries of a point
    basis: np.ndarray  # the directions of the random effects
    unit: float  # of the random effects: the more people, the finer
    layers: Layers
    start: np.ndarray


def fit_logistic(
    fixed: np.ndarray, random: np.ndarray, session: np.ndarray, stays: np.ndarray, total: np.ndarray
) -> MixedFit:
    """Maximise the Laplace likelihood of `stays[cell, person]` out of `total[cell, person]`.

    The designs are `fixed[cell, person, term]` and `random[cell, term]`, and `session[cell]` counts
    from 0. A cell may be empty.
    """
    terms = fixed.shape[2]
    space = search_space(fixed, random, session, stays, total)
    design = fixed.reshape(-1, terms) @ space.scale
    copies = with_session_copies(random, session)
    best, value, converged = search(Likelihood(design, stays, total, copies, space.layers), space.start)

    # As in glmer, standard errors come from the Hessian over all parameters.
    fewest, spread = along_principal_axes(space, best[terms:], sessions=session.max() + 1)
    point = np.append(best[:terms], spread)
    likelihood = Likelihood(design, stays, total, copies, fewest)
    curvatures, axes = np.linalg.eigh(hessian(likelihood, point))
    is_a_minimum = bool(curvatures[0] > -CONVERGED_GRADIENT)
    # The estimates' rows of the Hessian's inverse, back in log odds.
    inverse = space.scale @ axes[:terms] / np.maximum(np.abs(curvatures), 1e-12) @ axes.T

    gradients, information = likelihood.by_person(point, fixed)
    return MixedFit(
        estimates=space.scale @ best[:terms],
        covariance=inverse[:, :terms] @ space.scale.T,
        spreads=[factor @ factor.T for factor in space.layers.factors(best[terms:])],
        singular=any(free.shape[1] < random.shape[1] for free in fewest.free),
        deviance=2 * value,
        converged=converged and is_a_minimum,
        influence=-gradients @ inverse.T,
        information=information,
    )


def search_space(
    fixed: np.ndarray, random: np.ndarray, session: np.ndarray, stays: np.ndarray, total: np.ndarray
) -> SearchSpace:
    """From a rough fit, which takes a cell's observed log odds as normal, with one variance for all."""
    cells, people, terms = fixed.shape
    chance = (stays + 0.5) / (total + 1)  # the halves keep the log odds finite
    log_odds = np.log(chance / (1 - chance))
    weight = (total * chance * (1 - chance)).mean(axis=1)

    # The random effects start from how far people lie from each cell's mean.
    usual = np.average(log_odds, axis=1, weights=total, keepdims=True)
    departures = (log_odds - usual) * (total > 0)
    weighted = random.T * weight
    basis, entries = first_guess(weighted @ random, weighted @ departures)
    unit = 1 / np.sqrt(people)
    layers = Layers.unconstrained(basis * unit, session.max() + 1)
    spread = layers.starting_point(entries / unit)

    # The estimates start from generalised least squares under those, in units of their standard errors.
    loadings = with_session_copies(random, session) @ layers.whole_factor(spread)
    between_cells = loadings @ loadings.T + np.diag(1 / weight)
    whiten = np.linalg.inv(np.linalg.cholesky(between_cells))
    whitened = (whiten @ fixed.reshape(cells, -1)).reshape(-1, terms)
    scale = np.linalg.inv(np.linalg.cholesky(whitened.T @ whitened)).T
    estimates = scale.T @ whitened.T @ (whiten @ log_odds).ravel()
    return SearchSpace(scale, basis, unit, layers, np.append(estimates, spread))


def along_principal_axes(space: SearchSpace, spread: np.ndarray, sessions: int) -> tuple[Layers, np.ndarray]:
    """The same random effects, with only as many parameters as the fit can tell apart; and those parameters.

    A square F has more, since turning it changes nothing, and so its Hessian has no inverse. A triangle
    along the axes in which people differ has just enough, even when the fit is singular.
    """
    size = len(space.basis)
    axes = []
    triangles = []
    parameters = []
    for entries in space.layers.entries(spread):
        directions, sds = principal_axes(entries * space.unit)
        triangle = np.tri(size, len(sds), dtype=bool)
        diagonal = np.eye(size, len(sds)) * sds / space.unit
        axes.append(space.basis @ directions * space.unit)
        triangles.append(triangle)
        parameters.append(diagonal[triangle])
    return Layers(axes, triangles, sessions), np.concatenate(parameters)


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
        """The value and its gradient. Each search for the modes starts where the last one ended."""
        offset, loadings = self.unpack(point)
        value, by_offset, by_loadings = laplace(offset, loadings, self.stays, self.total, self.modes)
        by_estimates = by_offset.ravel() @ self.design
        by_factor = self.random.T @ by_loadings.sum(axis=2)
        return value, np.concatenate([by_estimates, self.layers.gradient(by_factor)])

    def by_person(self, point: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's gradient, and their information on the terms of `fixed`."""
        offset, loadings = self.unpack(point)
        _, by_offset, by_loadings = laplace(offset, loadings, self.stays, self.total, self.modes)
        by_estimates = np.einsum("cit,ci->it", self.design.reshape(fixed.shape), by_offset)
        by_factor = np.tensordot(self.random.T, by_loadings, 1).transpose(2, 0, 1)  # people first
        gradients = np.hstack([by_estimates, self.layers.gradient(by_factor)])

        # What a person's trials would say with no random effects, less what those absorb.
        chance = expit(offset + loadings @ self.modes)
        weight = (self.total * chance * (1 - chance)).T[:, :, None]  # [person, cell, 1]
        own = fixed.transpose(1, 0, 2)  # [person, cell, term]
        projected = loadings.T @ (weight * own)
        precision = np.eye(len(self.modes)) + loadings.T @ (weight * loadings)
        absorbed = projected.mT @ np.linalg.solve(precision, projected)
        return gradients, own.mT @ (weight * own) - absorbed


def hessian(objective: Objective, point: np.ndarray) -> np.ndarray:
    """From how the exact gradient changes over a small step along each axis."""
    _, gradient = objective(point)
    steps = DIFFERENCE_STEP * np.eye(len(point))
    changes = [objective(point + step)[1] - gradient for step in steps]
    slopes = np.array(changes) / DIFFERENCE_STEP
    return (slopes + slopes.T) / 2
