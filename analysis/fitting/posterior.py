"""What a weighted sample says of one person."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from analysis.fitting import mixture
from analysis.fitting.group import GroupFit
from analysis.fitting.sampler import Sample
from analysis.fitting.scale import GRID, REACH

INTERVAL = 0.025, 0.975
BATCH = 16  # of plausible groups, reweighed at once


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


def posteriors_in_group(group: GroupFit, ess: float, draws: int) -> list[Posterior]:
    """The evidence is that under the fitted distributions, from fresh draws: those that chose the
    distributions would flatter them. The posterior is averaged over all the plausible distributions, so that
    the intervals of a small group's people include the doubt about the group."""
    family, sampler, drawn_at = group.family, group.sampler, group.widened()
    sampler.move(family.priors(drawn_at))
    batches = int(np.clip(256 // len(sampler.people), 2, 16))
    plausible = group.plausible(batches * BATCH // 2, sampler.rng)
    coefficients = family.coefficients(np.concatenate([[group.coordinates], plausible]), drawn_at)
    slopes = coefficients[:, sampler.scale.places, :2].reshape(len(coefficients), -1).astype(np.float32)
    constant = coefficients[0, :, 2].sum()

    # The sampler's priors are only about as wide as the average of the plausible ones. z is put in its units.
    logs = (
        np.einsum("pjs,jsz->pjz", slopes[1:].reshape(len(plausible), -1, 2), sampler.scale.statistics)
        - GRID**2 / 2
    )
    masses = softmax(logs, axis=2).mean(axis=0)
    units = np.sqrt(masses @ GRID**2 - (masses @ GRID) ** 2).astype(np.float32)[:, None]

    def averaged(sample: Sample) -> Posterior:
        statistics = mixture.statistics_at(sample.z, sampler.scale.statistics, REACH)
        log_weights = np.log(np.maximum(sample.weights, 1e-30))
        at_fit = np.exp(mixture.reweigh(slopes[:1], statistics, log_weights)[0] + constant)
        weights = np.zeros_like(log_weights)
        for batch in slopes[1:].reshape(batches, BATCH, -1):
            own = mixture.reweigh(batch, statistics, log_weights)
            own -= own.max(axis=1, keepdims=True)
            mixture.add_normalised(weights, np.exp(np.maximum(own, -30, out=own), out=own))
        return summarise(sample._replace(z=sample.z / units, weights=weights / len(plausible)), draws, at_fit)

    return sampler.sweep(ess, averaged)
