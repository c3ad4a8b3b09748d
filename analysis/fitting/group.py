"""The group distributions that best explain everyone, by Newton's method on the summed log evidence.

A person's evidence has for its gradient the posterior mean of the prior's score, and for its curvature
the posterior mean of the prior's curvature plus the posterior covariance of the score (Louis, 1982). So
one sweep gives both, and the steps follow a ridge along which EM would crawl.
"""

from dataclasses import dataclass

import numpy as np

from analysis.fitting import mixture
from analysis.fitting.sampler import Sample, Sampler
from analysis.fitting.scale import REACH, Scale, tabulate
from analysis.models import Model
from analysis.models.distributions import FAMILIES, Fixed, Priors
from analysis.models.likelihood import score
from analysis.models.sequences import History

# A weak normal prior on each distribution's coordinates, which keeps a small group's from collapsing.
HYPERPRIOR = {  # family: (centres, standard deviations) of (mean, spread)
    "beta": ((0.0, 0.0), (1.5, 1.0)),
    "gamma": ((0.5, 0.5), (1.25, 1.0)),
    "normal": ((0.0, 1.5), (1.5, 2.0)),
}
SPREADS = -3.0, 12.0  # the limits of that coordinate
MOST_SWEEPS = 60
TOLERANCE = 0.05  # of log evidence that is still to be gained, beyond Monte Carlo noise
NUDGE = 0.1  # of a common parameter, to find the likelihood's slope and curvature
SANDWICH_PEOPLE = 2
DEBUG = False


class Family:
    """All the group distributions that a model can have, each at coordinates[parameter, (mean, spread)].

    A parameter that is common to the group has its value for a mean, and a spread that does nothing.
    """

    def __init__(self, model: Model, names: tuple[str, ...]) -> None:
        self.names = names
        self.kinds = [FAMILIES[model.families[model.base(name)]] for name in names]
        self.common = [model.base(name) in model.common for name in names]
        self.centre, self.sd = np.array([HYPERPRIOR[kind.family] for kind in self.kinds]).swapaxes(0, 1)

    def priors(self, coordinates: np.ndarray) -> Priors:
        return {
            name: Fixed(float(kind().from_line(point[0]))) if common else kind.at(*point)
            for name, kind, common, point in zip(
                self.names, self.kinds, self.common, coordinates, strict=True
            )
        }

    def coordinates(self, priors: Priors) -> np.ndarray:
        pairs = zip(priors.values(), self.common, self.centre, strict=True)
        return np.array([x if common or isinstance(p, Fixed) else p.coordinates() for p, common, x in pairs])

    def statistics(self, sample: Sample, scale: Scale, drawn_at: np.ndarray) -> np.ndarray:
        """Two rows a parameter, in which the log weight of a draw under other coordinates is linear."""
        rows = mixture.statistics_at(sample.z, scale.statistics, REACH)
        for j in np.flatnonzero(self.common):
            nudged, values = [], sample.values.copy()
            for nudge in -NUDGE, NUDGE:
                values[j] = self.kinds[j]().from_line(drawn_at[j, 0] + nudge)
                nudged.append((score(sample.history, values) - sample.loglik) / NUDGE)
            slope, curvature = (nudged[1] - nudged[0]) / 2, (nudged[1] + nudged[0]) / NUDGE
            rows = np.vstack([rows[: 2 * j], slope, curvature, rows[2 * j :]], dtype=np.float32)
        return rows

    def coefficients(self, points: np.ndarray, drawn_at: np.ndarray) -> np.ndarray:
        """[point, parameter, 3]: of the two statistics and of 1, in that log weight."""
        columns = []
        for j, kind in enumerate(self.kinds):
            if self.common[j]:
                shift = points[:, j, 0] - drawn_at[j, 0]
                columns.append(np.column_stack([shift, shift**2 / 2, 0 * shift]))
            else:
                drawn = kind.at(*drawn_at[j])
                change = np.array([kind.at(*point).natural() for point in points[:, j]]) - drawn.natural()
                columns.append(change @ tabulate(drawn).basis)
        return np.stack(columns, axis=1)


@dataclass
class GroupFit:
    family: Family
    coordinates: np.ndarray
    covariance: np.ndarray  # of the coordinates, flattened, by Laplace's approximation
    paired_covariance: np.ndarray  # the same, allowing that a person's parameters go together
    evidence_variance: float  # what Monte Carlo error in the coordinates adds to that of the log evidence
    converged: bool
    sweeps: int

    @property
    def priors(self) -> Priors:
        return self.family.priors(self.coordinates)

    def plausible(self, n: int, rng: np.random.Generator, paired: bool = False) -> np.ndarray:
        """Coordinates drawn from their posterior, in mirrored pairs.

        A spread that is estimated from a few people widens the mean's interval, as in a t-test.
        """
        normal = rng.standard_normal((n // 2, self.coordinates.size))
        root = np.linalg.cholesky(self.paired_covariance if paired else self.covariance)
        offsets = (normal @ root.T).reshape(-1, *self.coordinates.shape)
        offsets = np.concatenate([offsets, -offsets])
        by_data = 1 - self.covariance.diagonal()[::2] / self.family.sd[:, 0] ** 2
        offsets[..., 0] *= np.exp(-offsets[..., 1] / 2 * by_data * self.spread_matters)
        return within_limits(self.coordinates + offsets)

    @property
    def spread_matters(self) -> np.ndarray:
        return ~np.array(self.family.common)

    def widened(self) -> np.ndarray:
        """The coordinates of distributions about as wide as a new person's, given our doubt of the group's."""
        (mean, spread), (mean_variance, spread_variance) = self.coordinates.T, self.variances.T
        skewed = np.array([kind.family == "gamma" for kind in self.family.kinds]) & self.spread_matters
        wider = -np.log(np.exp(spread_variance / 2 - spread) + mean_variance)
        return within_limits(np.column_stack([mean + skewed * mean_variance / 2, wider]))

    @property
    def variances(self) -> np.ndarray:
        return self.covariance.diagonal().reshape(-1, 2)


def within_limits(coordinates: np.ndarray) -> np.ndarray:
    return np.clip(coordinates, (-12, SPREADS[0]), (12, SPREADS[1]))


def derivatives(family: Family, sampler: Sampler, at: np.ndarray, ess: float) -> tuple[np.ndarray, ...]:
    """Of the log evidence: the gradient, the negated Hessian, the Monte Carlo covariance of the gradient,
    and each person's share of the gradient less the average share."""

    def summarise(sample: Sample) -> tuple[np.ndarray, np.ndarray, float]:
        return *mixture.moments(family.statistics(sample, sampler.scale, at), sample.weights), sample.ess

    means, covariances, sizes = map(np.array, zip(*sampler.sweep(ess, summarise), strict=True))
    noise = np.einsum("pij,p->ij", covariances, 1 / sizes)
    scatter = covariances.sum(axis=0) + noise  # a sample's covariance falls short by that much
    totals = np.column_stack([means.sum(axis=0).reshape(-1, 2), np.full(len(at), len(means))])

    h = 1e-3
    stencil = np.array([(i, j) for i in (-h, 0, h) for j in (-h, 0, h)])
    c = family.coefficients(at + stencil[:, None], at).reshape(3, 3, len(at), 3)
    first = np.stack([c[2, 1] - c[0, 1], c[1, 2] - c[1, 0]], axis=1) / (2 * h)
    cross = (c[2, 2] - c[2, 0] - c[0, 2] + c[0, 0]) / 4
    second = np.array([[c[2, 1] - 2 * c[1, 1] + c[0, 1], cross], [cross, c[1, 2] - 2 * c[1, 1] + c[1, 0]]])

    def block_diagonal(blocks: np.ndarray) -> np.ndarray:
        return np.einsum("pij,pq->piqj", blocks, np.eye(len(at))).reshape(at.size, at.size)

    jacobian = block_diagonal(first[..., :2])
    hessian = (
        block_diagonal(np.einsum("ijpk,pk->pij", second / h**2, totals)) + jacobian @ scatter @ jacobian.T
    )
    shares = (means - means.mean(axis=0)) @ jacobian.T
    return np.einsum("pik,pk->pi", first, totals).ravel(), -hessian, jacobian @ noise @ jacobian.T, shares


def fit_group(
    family: Family, people: list[History], start: np.ndarray, rng: np.random.Generator, threads: int | None
) -> tuple[GroupFit, Sampler]:
    at, sd, n = start, family.sd.ravel(), len(people)
    sampler = Sampler(people, family.priors(at), rng, threads)
    ess, fine_ess = max(250, 8_000 / n), max(1000, 60_000 / n)
    radius, step, promised, converged = 1.0, np.zeros(at.size), 0.0, False
    for sweeps in range(1, MOST_SWEEPS + 1):  # noqa: B007
        slope, information, noise, shares = derivatives(family, sampler, at, ess)
        pull = (family.centre - at).ravel() / sd**2
        gradient = slope + pull
        if gradient @ step < -promised / 2:  # the last step overshot by far
            radius = max(np.abs(step).max() / 2, 0.1)
        else:
            radius = min(radius * 1.5, 1.0)

        # In units of the hyperprior, whose own curvature is then 1. Noise must not make the data's negative.
        curvatures, directions = np.linalg.eigh(information * np.outer(sd, sd))
        curvatures, directions = np.maximum(curvatures, 0) + 1, directions * sd[:, None]
        covariance = directions / curvatures @ directions.T
        gain, jitter = gradient @ covariance @ gradient / 2, np.trace(covariance @ noise) / 2
        for damping in 0, *np.geomspace(0.1, 1e7, 60):
            step = directions / (curvatures + damping) @ directions.T @ gradient
            if np.abs(step).max() <= radius:
                break
        at, promised = within_limits(at + step.reshape(at.shape)), gradient @ step
        if DEBUG:
            print(
                sweeps, ess, round(gain, 3), round(jitter, 3), radius, damping, at.ravel().round(2).tolist()
            )

        settled = gain < TOLERANCE + 4 * jitter
        if settled and ess >= fine_ess and (jitter < 0.2 or ess >= 8 * fine_ess):
            converged = True
            break
        if ess < fine_ess and (gain < 0.3 + 4 * jitter or sweeps >= MOST_SWEEPS // 2):
            ess = fine_ess
        elif settled:
            ess *= 2
        sampler.move(family.priors(at))

    lever, relative = covariance @ pull, covariance @ noise
    variance = lever @ noise @ lever + np.trace(relative @ relative) / 2
    # Huber's sandwich, which falls back on Laplace's covariance as the people get few.
    trust = (n - 1) / (n - 1 + SANDWICH_PEOPLE)
    observed = shares.T @ shares * n / max(n - 1, 1) + np.diag(sd**-2)
    paired = trust * covariance @ observed @ covariance + (1 - trust) * covariance
    return GroupFit(family, at, covariance, paired, variance, converged, sweeps), sampler
