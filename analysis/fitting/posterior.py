"""What a weighted sample says of one person."""

from typing import NamedTuple

import numpy as np

from analysis.fitting import mixture
from analysis.fitting.sampler import Sample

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


def resample(weights: np.ndarray, count: int) -> np.ndarray:
    """Places in `weights`, each as often as its share."""
    cumulative = weights.cumsum(dtype=float)
    return cumulative.searchsorted((np.arange(count) + 0.5) / max(count, 1) * cumulative[-1])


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
    return Posterior(
        float(log_evidence),
        float(variance),
        1 / mixture.dot(weights, weights),
        np.where(varies, mean, low),
        np.sqrt(covariance.diagonal()) * varies,
        low,
        high,
        mixture.moments(sample.z, weights)[1],
        sample.values[:, resample(weights, draws)],
    )
