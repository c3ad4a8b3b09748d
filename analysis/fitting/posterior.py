"""What a weighted sample says of one person."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analysis.fitting import mixture
from analysis.fitting.group import GroupFit
from analysis.fitting.sampler import Sample, Sampler
from analysis.fitting.scale import REACH

INTERVAL = 0.025, 0.975


class Posterior(NamedTuple):
    log_evidence: float
    variance: float  # of the log evidence, by Monte Carlo error
    ess: float
    mean: np.ndarray  # these four are by parameter
    sd: np.ndarray
    low: np.ndarray
    high: np.ndarray
    z_covariance: np.ndarray  # of the varying parameters, as z-scores within their priors
    draws: np.ndarray  # [parameter, draw], of equal weight


def summarise(sample: Sample, draws: int = 0, evidence_weights: np.ndarray | None = None) -> Posterior:
    """`evidence_weights`, if the evidence is wanted under other priors, stand in for the sample's there."""
    terms = sample.weights if evidence_weights is None else evidence_weights
    total = terms.sum(dtype=float)
    variance = sum(len(x) * x.var(dtype=float) for x in np.split(terms, sample.ends[1:-1])) / total**2
    log_evidence = sample.log_evidence + np.log(total) + variance / 2  # the log of an unbiased mean is low
    if not len(sample.history.events):
        log_evidence = variance = 0.0

    weights = sample.weights
    mean, covariance = mixture.moments(sample.values, weights)
    order = sample.values.argsort(axis=1)
    below = weights[order].cumsum(axis=1)
    ends = [order[j, below[j].searchsorted(INTERVAL)] for j in range(len(order))]
    low, high = np.take_along_axis(sample.values, np.array(ends), axis=1).T.astype(float)
    varies = low < high
    cumulative = weights.cumsum(dtype=float)
    chosen = cumulative.searchsorted((np.arange(draws) + 0.5) / max(draws, 1) * cumulative[-1])
    return Posterior(
        float(log_evidence),
        float(variance),
        1 / mixture.dot(weights, weights),
        np.where(varies, mean, low),
        np.sqrt(covariance.diagonal()) * varies,
        low,
        high,
        mixture.moments(sample.z, weights)[1],
        sample.values[:, chosen],
    )


def summariser(group: GroupFit, sampler: Sampler, draws: int) -> Callable[[Sample], Posterior]:
    """Move the sampler to priors that cover every plausible group, and return what summarises its samples.

    The evidence is that under the fitted distributions. The posterior is averaged over the plausible ones,
    so that the intervals of a small group's people include the doubt about the group.
    """
    family, drawn_at = group.family, group.widened()
    sampler.move(family.priors(drawn_at))
    plausible = group.plausible(int(np.clip(4096 // len(sampler.people), 32, 256)) // 2 * 2, sampler.rng)
    coefficients = family.coefficients(np.concatenate([[group.coordinates], plausible]), drawn_at)
    slopes = coefficients[:, sampler.scale.places, :2].reshape(len(coefficients), -1).astype(np.float32)
    constant = coefficients[0, :, 2].sum()

    def averaged(sample: Sample) -> Posterior:
        statistics = mixture.statistics_at(sample.z, sampler.scale.statistics, REACH)
        log_weights, weights = np.log(np.maximum(sample.weights, 1e-30)), np.zeros_like(sample.weights)
        at_fit = sample.weights * np.exp(mixture.combine(slopes[0], statistics, 0 * weights) + constant)
        for slope in slopes[1:]:
            own = mixture.combine(slope, statistics, log_weights)
            own -= own.max()
            np.exp(np.maximum(own, -30, out=own), out=own)
            mixture.add_scaled(weights, 1 / (own.sum() * len(plausible)), own)
        return summarise(sample._replace(weights=weights), draws, at_fit)

    return averaged
