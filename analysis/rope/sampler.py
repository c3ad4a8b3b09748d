"""Importance sampling of a nearly normal posterior, in which the interactions share an unknown SD."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri, softmax

from analysis.fitting.posterior import resample

# The many interactions share an SD that is itself estimated, which keeps chance ones from looking credible.
INTERACTION_SCALE = 0.5
INTERACTION_SDS = INTERACTION_SCALE * ndtri(0.5 + (np.arange(100) + 0.5) / 200)  # a half-normal's quantiles
DRAWS = 30_000
TAILS = 12  # the proposal's degrees of freedom
NUDGE = 1e-4  # to find slopes by differences
LogDensity = Callable[[np.ndarray], np.ndarray]  # of each row of coefficients


def sample(density: LogDensity, pooled: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Equally weighted draws, and how many independent ones they are worth.

    `density` gives the `pooled` coefficients the widest of INTERACTION_SDS. Each narrower one gets its own
    proposal, and a share of the draws that follows its approximate evidence.
    """
    centre, precision = normal_approximation(density, len(pooled), rng)

    # A narrower prior adds to the precision of the pooled coefficients, and stands higher at 0.
    tightening = INTERACTION_SDS**-2 - INTERACTION_SDS[-1] ** -2
    log_heights = -pooled.sum() * np.log(INTERACTION_SDS)
    precisions = precision + tightening[:, None, None] * np.diag(pooled)
    centres = np.linalg.inv(precisions) @ precision @ centre

    # The evidence for each SD, if the posterior is normal. In case not, a tenth is dealt out evenly.
    log_determinants = np.linalg.slogdet(precisions).logabsdet
    shares = softmax(log_heights + (centres @ precision @ centre - log_determinants) / 2)
    counts = np.ceil(DRAWS * (0.9 * shares + 0.1 / len(shares))).astype(int)

    all_draws = []
    log_weights = []
    for place, count in enumerate(counts):
        draws, log_proposal = propose(centres[place], precisions[place], count, rng)
        log_target = density(draws) + log_heights[place] - tightening[place] * (draws**2 @ pooled) / 2
        all_draws.append(draws)
        log_weights.append(log_target - log_proposal - np.log(count))
    weights = softmax(np.concatenate(log_weights))
    effective = float(1 / (weights @ weights))
    return np.concatenate(all_draws)[resample(weights, DRAWS)], effective


def normal_approximation(
    density: LogDensity, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A mean and a precision matrix: from the mode and its curvature, moved by a round of sampling."""
    steps = NUDGE * np.eye(size)

    def depth(point: np.ndarray) -> float:
        return -density(point[None])[0]

    def slope(point: np.ndarray) -> np.ndarray:
        return (density(point - steps) - density(point + steps)) / (2 * NUDGE)

    mode = minimize(depth, np.zeros(size), jac=slope).x
    curvature = np.array([slope(mode + step) - slope(mode - step) for step in steps]) / (2 * NUDGE)

    # The mode misses any skew, and a few draws are noisy, so the covariance lies halfway between the two.
    draws, log_proposal = propose(mode, (curvature + curvature.T) / 2, DRAWS // 5, rng)
    weights = softmax(density(draws) - log_proposal)
    covariance = (np.linalg.inv(curvature) + np.cov(draws.T, aweights=weights)) / 2
    return weights @ draws, np.linalg.inv(covariance)


def propose(
    centre: np.ndarray, precision: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Student-t draws, and their log densities but for a constant. Its long tails keep the weights even."""
    root = np.linalg.cholesky(np.linalg.inv(precision))
    normal = rng.standard_normal((count, len(centre)))
    standard = normal / np.sqrt(rng.chisquare(TAILS, (count, 1)) / TAILS)
    fall = (TAILS + len(centre)) / 2 * np.log1p((standard**2).sum(axis=1) / TAILS)
    return centre + standard @ root.T, -fall - np.log(root.diagonal()).sum()
