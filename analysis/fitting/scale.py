"""From the sampler's draws, which are standard normal under any prior, to a model's parameters."""

from collections.abc import Sequence

import numpy as np

from analysis.fitting import mixture
from analysis.models.distributions import Fixed, Priors
from analysis.models.joint_priors import JointPriors
from analysis.models.quantiles import GRID, REACH, tabulate


class Scale:
    """Independent distributions, the same for everyone."""

    def __init__(self, priors: Priors, blend: Sequence[Priors] = ()) -> None:
        self.priors, self.blend = priors, blend
        self.varying = {name: prior for name, prior in priors.items() if not isinstance(prior, Fixed)}
        self.axes = [tabulate(x, tuple(other[name] for other in blend)) for name, x in self.varying.items()]
        self.places = np.flatnonzero([name in self.varying for name in priors])
        self.constants = np.array([prior.moments()[0] for prior in priors.values()], np.float32)
        self.values = np.array([x.values for x in self.axes], np.float32).reshape(-1, len(GRID))
        self.statistics = np.array([x.statistics for x in self.axes], np.float32).reshape(-1, 2, len(GRID))
        self.log_ratios = np.array([x.log_ratio for x in self.axes], np.float32).reshape(-1, 1, len(GRID))

    @property
    def dimensions(self) -> int:
        return len(self.axes)

    def values_at(self, person: int, z: np.ndarray) -> np.ndarray:
        """[parameter, draw]"""
        return mixture.parameters_at(z, self.values, REACH, self.places, self.constants)


class JointScale:
    """Correlated parameters. Each person has a normal distribution of their own on the normal scale."""

    def __init__(self, priors: JointPriors, centres: np.ndarray, covariances: np.ndarray) -> None:
        """`centres` is [person, parameter]. `covariances` has a matrix for each person, or one for all."""
        self.links = Scale(priors.links)
        self.rescaling = priors.rescaling
        self.centres = centres
        self.roots = np.broadcast_to(np.linalg.cholesky(covariances), (*centres.shape, centres.shape[1]))

    @property
    def dimensions(self) -> int:
        return self.links.dimensions

    def normal_at(self, person: int, z: np.ndarray) -> np.ndarray:
        """[varying parameter, draw], on the normal scale."""
        return mixture.correlate(z, self.centres[person], self.roots[person])

    def values_at(self, person: int, z: np.ndarray) -> np.ndarray:
        """[parameter, draw]"""
        return self.rescaling.to_model(self.links.values_at(person, self.normal_at(person, z)))


def scale_for(priors: Priors | JointPriors, people: int) -> Scale | JointScale:
    """Everyone under the same priors."""
    if isinstance(priors, JointPriors):
        return JointScale(priors, np.tile(priors.mean, (people, 1)), priors.covariance)
    return Scale(priors)
