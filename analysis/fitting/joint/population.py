"""The group-level numbers of a joint fit, and the normal distribution that they give each session.

A session's parameters, on the normal scale, are

    the terms' coefficients × the session's terms  +  the person's departure  +  the session's departure

Where nobody came twice, the two departures are one. A point is a vector of all the group-level numbers,
scaled so that the prior of each is standard normal, with the built-in distributions at 0.
"""

from typing import NamedTuple

import numpy as np

from analysis.fitting.joint.terms import Terms, contrast_codes
from analysis.models.built_in import built_in_entries, lenders
from analysis.models.distributions import FAMILIES, Fixed, Varying
from analysis.models.joint_priors import LEVEL_CORRELATION, JointPriors, Margin
from analysis.models.priors import joint_priors, parse_correlations
from analysis.models.strength import Rescaling

# Prior SDs around the built-in distributions. A parameter that has none gets twice the first two.
MEAN_DOUBT = 1.0  # of a group's mean, on the normal scale
SPREAD_DOUBT = 0.5  # of the log of an SD
CORRELATION_DOUBT = 0.2  # about that of a correlation: as if 25 people had shown the built-in ones
COMMON_DOUBT = 1.5  # of the logit or log of a parameter that is one value for everyone
PART_DOUBT = 0.7  # of the log SD of one of two departures
# Every session departs by at least this SD, in each parameter apart. Where people are all alike, the
# distribution would otherwise shrink to a point, under which no draws could be weighed.
LEAST_SD = 0.2
STABLE_SHARE = 0.6  # of the variance that is expected to be the person's, not the session's


class Normals(NamedTuple):
    """Each session's distribution on the normal scale; or the slope of something with respect to that."""

    means: np.ndarray  # [point, session, parameter]
    shared: np.ndarray  # the covariance of the departure that all of a person's sessions have
    own: np.ndarray  # that of each session's own


class Reference:
    """The built-in distributions, for one model and one way of splitting its parameters."""

    def __init__(self, rescaling: Rescaling) -> None:
        entries = built_in_entries(rescaling, independent=False)
        self.priors = joint_priors(rescaling, entries, "The built-in priors")
        self.rescaling = rescaling
        self.names = list(self.priors.varying)
        base_of = dict(zip(rescaling.fitted_names, rescaling.fitted_bases, strict=True))
        self.bases = list(dict.fromkeys(base_of[name] for name in self.names))
        # [name, base]: 1 where the name is the base, or one of its levels
        self.expand = np.array([[base_of[name] == base for base in self.bases] for name in self.names], float)
        first_level = self.expand.argmax(axis=0)
        self.mean = self.priors.mean[first_level]
        self.sd = self.priors.sd[first_level]
        self.is_split = self.expand.sum(axis=0) > 1
        self.root = np.linalg.cholesky(parse_correlations(entries, self.bases, "The built-in priors"))
        known = lenders(rescaling)
        self.doubt = np.array([1.0 if base in known else 2.0 for base in self.bases])
        self.common = {name: x.value for name, x in self.priors.items() if isinstance(x, Fixed)}


class Departure:
    """One covariance: an SD for each parameter, their correlations, and an SD among a split's levels."""

    def __init__(self, reference: Reference, share: float, doubt: float) -> None:
        self.reference = reference
        is_split = reference.is_split
        self.base_sd = reference.sd * np.sqrt(share * np.where(is_split, LEVEL_CORRELATION, 1))
        self.level_sd = reference.sd[is_split] * np.sqrt(share * (1 - LEVEL_CORRELATION))
        self.base_doubt = doubt * reference.doubt
        self.below = np.tril_indices(len(is_split), -1)
        self.ends = np.cumsum([len(is_split), len(self.below[0]), is_split.sum()])
        self.size = int(self.ends[-1])

    def parts(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The SDs, rows whose directions give the correlations, and the SDs among levels.

        Any numbers give a valid covariance in this way. Leading axes are for several points at once.
        """
        first, second, _ = self.ends
        sd = self.base_sd * np.exp(self.base_doubt * numbers[..., :first])
        twist = np.broadcast_to(np.eye(first), (*numbers.shape[:-1], first, first)).copy()
        twist[..., self.below[0], self.below[1]] = CORRELATION_DOUBT * numbers[..., first:second]
        level_sd = self.level_sd * np.exp(SPREAD_DOUBT * numbers[..., second:])
        return sd, self.reference.root @ twist, level_sd

    def covariance(self, numbers: np.ndarray) -> np.ndarray:
        sd, rows, level_sd = self.parts(numbers)
        expand = self.reference.expand
        root = expand @ (rows * (sd / np.linalg.norm(rows, axis=-1))[..., None])
        level_variance = level_sd**2 @ expand[:, self.reference.is_split].T
        return root @ root.mT + level_variance[..., None] * np.eye(len(expand))

    def slope(self, numbers: np.ndarray, by_covariance: np.ndarray) -> np.ndarray:
        """The chain rule, from a slope with respect to the covariance to one with respect to the numbers."""
        sd, rows, level_sd = self.parts(numbers)
        expand = self.reference.expand
        lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
        directions = rows / lengths
        by_root = 2 * expand.T @ by_covariance @ expand @ (directions * sd[..., None])
        by_directions = by_root * sd[..., None]
        by_log_sd = (by_directions * directions).sum(axis=-1)
        by_rows = (by_directions - by_log_sd[..., None] * directions) / lengths
        by_twist = (self.reference.root.T @ by_rows)[..., *self.below]
        by_variance = np.diagonal(by_covariance, axis1=-2, axis2=-1)
        by_log_level_sd = 2 * level_sd**2 * (by_variance @ expand[:, self.reference.is_split])
        slopes = self.base_doubt * by_log_sd, CORRELATION_DOUBT * by_twist, SPREAD_DOUBT * by_log_level_sd
        return np.concatenate(slopes, axis=-1)


class Population:
    """A point holds the departures' numbers, the common parameters, the intercepts, then the other terms.

    So a point of the fit without terms is the start of one of any fit with terms.
    """

    def __init__(self, reference: Reference, terms: Terms, repeated: bool) -> None:
        """`repeated` is whether anyone has several sessions."""
        self.reference = reference
        self.terms = terms
        self.matrix = terms.matrix({})
        if repeated:
            shares = STABLE_SHARE, 1 - STABLE_SHARE
            self.departures = [Departure(reference, share, PART_DOUBT) for share in shares]
        else:
            self.departures = [Departure(reference, 1, SPREAD_DOUBT)]
        self.patterns, self.kinds = coefficient_patterns(reference, terms)
        sizes = [*(departure.size for departure in self.departures), len(reference.common), len(self.kinds)]
        ends = np.cumsum(sizes)
        *self.departure_places, self.common_places, self.coefficient_places = map(slice, ends - sizes, ends)
        self.size = int(ends[-1])

    def coefficients(self, points: np.ndarray) -> np.ndarray:
        """[..., column of the terms' matrix, parameter]"""
        coefficients = np.tensordot(points[..., self.coefficient_places], self.patterns, axes=1)
        coefficients[..., 0, :] += self.reference.expand @ self.reference.mean
        return coefficients

    def covariances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the departure that a person's sessions share, and of each one's own."""
        pairs = zip(self.departures, self.departure_places, strict=True)
        shared, *own = (departure.covariance(points[..., places]) for departure, places in pairs)
        least = np.broadcast_to(LEAST_SD**2 * np.eye(shared.shape[-1]), shared.shape)
        return shared, least + sum(own)

    def normals(self, points: np.ndarray) -> Normals:
        return Normals(self.matrix @ self.coefficients(points), *self.covariances(points))

    def slope(self, points: np.ndarray, by_normals: Normals, by_common: np.ndarray) -> np.ndarray:
        """The chain rule, to a slope with respect to each of points[point, number]."""
        slope = np.empty_like(points)
        by_covariances = by_normals.shared, by_normals.own
        for number, places in enumerate(self.departure_places):
            slope[:, places] = self.departures[number].slope(points[:, places], by_covariances[number])
        slope[:, self.common_places] = COMMON_DOUBT * by_common
        by_coefficients = self.matrix.T @ by_normals.means
        slope[:, self.coefficient_places] = np.einsum("ctp,ktp->kc", self.patterns, by_coefficients)
        return slope

    def widening(self, people: int) -> float:
        """By how much doubt about the covariance widens the coefficients' posterior, as in Student's t.

        A normal approximation has them as sure as they would be under the covariance's harmonic mean.
        """
        freedom = CORRELATION_DOUBT**-2 + people
        return float(np.sqrt(freedom / (freedom - len(self.reference.bases) - 1)))

    def common_moves(self, points: np.ndarray) -> np.ndarray:
        """How far the logit or log of each common parameter is from its built-in value."""
        return COMMON_DOUBT * points[..., self.common_places]

    def common_values(self, points: np.ndarray) -> dict[str, np.ndarray]:
        model = self.reference.rescaling.model
        moves = np.moveaxis(self.common_moves(points), -1, 0)
        values = {}
        for (name, built_in), move in zip(self.reference.common.items(), moves, strict=True):
            family: Varying = FAMILIES[model.families[model.base(name)]]()
            values[name] = family.from_line(family.to_line(built_in) + move)
        return values

    def priors(self, point: np.ndarray) -> JointPriors:
        """The distribution of one session of someone whose terms are the study's average."""
        shared, own = self.covariances(point)
        covariance = shared + own
        sd = np.sqrt(covariance.diagonal())
        mean = self.coefficients(point)[0]
        margins = dict(self.reference.priors)
        for row, (name, margin) in enumerate(self.reference.priors.varying.items()):
            margins[name] = Margin(margin.link, float(mean[row]), float(sd[row]))
        for name, value in self.common_values(point).items():
            margins[name] = Fixed(float(value))
        return JointPriors(self.reference.rescaling, margins, covariance / np.outer(sd, sd))


def coefficient_patterns(reference: Reference, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """[coefficient, column of the terms' matrix, parameter]: what each adds. And each one's kind of term.

    Every term moves every parameter, or a difference in one would be put down to those that go with it.
    """
    columns = terms.kinds()
    patterns = []
    kinds = []

    def add(column: int, by_parameter: np.ndarray, kind: str) -> None:
        pattern = np.zeros((len(columns), len(by_parameter)))
        pattern[column] = by_parameter
        patterns.append(pattern)
        kinds.append(kind)

    for column, kind in enumerate(columns):
        for base, members in enumerate(reference.expand.T):
            size = MEAN_DOUBT * reference.doubt[base] if kind == "intercept" else 1.0
            add(column, size * members, kind)
            if terms.levels_differ and reference.is_split[base] and kind in ("intercept", "group"):
                for codes in contrast_codes(int(members.sum())).T:
                    by_level = members.copy()
                    by_level[members > 0] = codes
                    add(column, by_level, "level" if kind == "intercept" else "group x level")

    # The intercepts come first.
    order = np.argsort(np.array(kinds) != "intercept", kind="stable")
    return np.array(patterns)[order], np.array(kinds)[order]
