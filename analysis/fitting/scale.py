"""Parameters as z-scores within their group distributions.

On that scale every prior is N(0, 1), however skewed, so posteriors are nearly normal and have light tails.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from analysis.models.distributions import Fixed, Priors, Varying

REACH, CELLS_A_UNIT = 10, 64
GRID = np.linspace(-REACH, REACH, 2 * REACH * CELLS_A_UNIT + 1)
GRID_MASS = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()
NODES = np.linspace(-10.5, 10.5, 3001)  # sinh of these reaches the tails of a shape as small as 0.01
OFFSETS, LOG_SPACING = np.sinh(NODES), np.log(np.cosh(NODES))


class Axis(NamedTuple):
    """One distribution, tabulated at each z of GRID."""

    line: np.ndarray
    values: np.ndarray
    statistics: np.ndarray  # [2, z]: its sufficient statistics, whitened so that float32 will do
    basis: np.ndarray  # (whitened statistics, 1) -> (statistics, 1)


@lru_cache(maxsize=256)
def tabulate(prior: Varying) -> Axis:
    """Quantiles by integration, which unlike the inverse CDFs of libraries is quick and never underflows."""
    mode, width = prior.peak()
    y = mode + min(width, 1) * OFFSETS
    density = np.exp(np.einsum("s,sy->y", prior.natural(), prior.statistics(y)) + LOG_SPACING)
    density /= density.sum()
    below, above = density.cumsum() - density / 2, density[::-1].cumsum()[::-1] - density / 2
    z = np.sign(below - above) * -ndtri(np.clip(np.minimum(below, above), 1e-300, 0.5))
    line = np.interp(GRID, z, y)

    statistics = prior.statistics(line)[:2]
    mean = statistics @ GRID_MASS
    centred = statistics - mean[:, None]
    root = np.linalg.qr((centred * np.sqrt(GRID_MASS)).T).R.T
    basis = np.block([[root, mean[:, None]], [0, 0, 1]])
    return Axis(line, prior.from_line(line), np.linalg.inv(root) @ centred, basis)


class Scale:
    def __init__(self, priors: Priors) -> None:
        self.priors = priors
        self.varying = {name: prior for name, prior in priors.items() if not isinstance(prior, Fixed)}
        self.axes = [tabulate(prior) for prior in self.varying.values()]
        self.places = np.flatnonzero([name in self.varying for name in priors])
        self.constants = np.array([prior.moments()[0] for prior in priors.values()], np.float32)
        self.values = np.array([x.values for x in self.axes], np.float32).reshape(-1, len(GRID))
        self.statistics = np.array([x.statistics for x in self.axes], np.float32).reshape(-1, 2, len(GRID))
