"""Group distributions whose parameters are correlated.

Each parameter has a normal scale: its z-score within a Beta, Gamma or Normal distribution, its link. On
those scales people have one multivariate normal distribution (a Gaussian copula).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from analysis.models.distributions import Fixed, Priors, Varying
from analysis.models.quantiles import GRID, GRID_MASS, value_at
from analysis.models.strength import Rescaling

LEVEL_CORRELATION = 0.8  # between a person's levels of a parameter, where the priors do not give one


@dataclass(frozen=True)
class Margin:
    """One parameter's distribution: normal, with this mean and SD, on the normal scale of its link."""

    link: Varying
    z_mean: float = 0.0
    z_sd: float = 1.0

    def __str__(self) -> str:
        return f"{self.link}, at z = {self.z_mean:.3g} ± {self.z_sd:.3g}, correlated"

    @property
    def family(self) -> str:
        return self.link.family

    def value_at(self, standard_normal: np.ndarray) -> np.ndarray:
        return value_at(self.link, self.z_mean + self.z_sd * standard_normal)

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self.value_at(rng.standard_normal(n))

    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        values = self.value_at(GRID)
        mean = values @ GRID_MASS
        return float(mean), float(np.sqrt((values - mean) ** 2 @ GRID_MASS))


class JointPriors(Mapping[str, Margin | Fixed]):
    """Each fitted parameter's distribution by name, and the correlations among those that vary."""

    def __init__(
        self, rescaling: Rescaling, margins: Mapping[str, Margin | Fixed], correlations: np.ndarray
    ) -> None:
        self.rescaling = rescaling
        self.margins = dict(margins)
        self.correlations = correlations
        self.varying = {name: margin for name, margin in margins.items() if isinstance(margin, Margin)}

    def __getitem__(self, name: str) -> Margin | Fixed:
        return self.margins[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.margins)

    def __len__(self) -> int:
        return len(self.margins)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JointPriors) and repr(self) == repr(other)

    def __repr__(self) -> str:
        return f"JointPriors({self.margins}, correlations={self.correlations.round(12).tolist()})"

    @property
    def links(self) -> Priors:
        return {name: x.link if isinstance(x, Margin) else x for name, x in self.margins.items()}

    @property
    def mean(self) -> np.ndarray:
        """Of the parameters that vary, on the normal scale."""
        return np.array([margin.z_mean for margin in self.varying.values()])

    @property
    def sd(self) -> np.ndarray:
        return np.array([margin.z_sd for margin in self.varying.values()])

    @property
    def covariance(self) -> np.ndarray:
        return self.correlations * np.outer(self.sd, self.sd)

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """[fitted parameter, person]"""
        independent = rng.standard_normal((n, len(self.varying))).T
        correlated = dict(zip(self.varying, np.linalg.cholesky(self.correlations) @ independent, strict=True))
        rows = []
        for name, margin in self.items():
            rows.append(
                margin.value_at(correlated[name]) if isinstance(margin, Margin) else margin.draw(n, rng)
            )
        return np.array(rows)


def correlations_by_level(correlations: np.ndarray, sources: list[int]) -> np.ndarray:
    """Among parameters that each take after one of the rows. Those that share a row are its levels."""
    shared = np.array([sources.count(source) > 1 for source in sources])
    likeness = np.where(shared, np.sqrt(LEVEL_CORRELATION), 1.0)
    result = correlations[np.ix_(sources, sources)] * np.outer(likeness, likeness)
    np.fill_diagonal(result, 1)
    return result
