"""Parameters as z-scores within their group distributions.

On that scale every prior is N(0, 1), however skewed, so posteriors are nearly normal and have light tails.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from analysis.models.distributions import Varying

REACH = 10  # the largest z-score
CELLS_A_UNIT = 64
GRID = np.linspace(-REACH, REACH, 2 * REACH * CELLS_A_UNIT + 1)
GRID_MASS = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()
NODES = np.linspace(-10.5, 10.5, 3001)  # sinh of these reaches the tails of a shape as small as 0.01
OFFSETS = np.sinh(NODES)
LOG_SPACING = np.log(np.cosh(NODES))


class Axis(NamedTuple):
    """One distribution, tabulated at each z of GRID."""

    line: np.ndarray  # the parameter on the real line: see distributions.py
    values: np.ndarray
    statistics: np.ndarray  # [2, z]: its sufficient statistics, whitened so that float32 will do
    basis: np.ndarray  # (whitened statistics, 1) -> (statistics, 1)
    log_ratio: np.ndarray  # of the prior's density to this one's; 0 unless this is a blend


@lru_cache(maxsize=256)
def tabulate(prior: Varying, blend: tuple[Varying, ...] = ()) -> Axis:
    """The prior, or an even blend of others of its family around it.

    Quantiles come by integration, which unlike the inverse CDFs of libraries is quick and never underflows.
    """
    mode, width = prior.peak()
    y = mode + min(width, 1) * OFFSETS
    logs = np.einsum("ps,sy->py", [x.natural() for x in (prior, *blend)], prior.statistics(y))
    drawn = np.log(np.exp(np.maximum(logs[1:], -300)).mean(axis=0)) if blend else logs[0]
    density = np.exp(drawn + LOG_SPACING)
    density /= density.sum()
    # Each z-score comes from the nearer tail, whose small mass keeps its digits.
    below = density.cumsum() - density / 2
    above = density[::-1].cumsum()[::-1] - density / 2
    tail = np.clip(np.minimum(below, above), 1e-300, 0.5)
    z = np.sign(below - above) * -ndtri(tail)
    line = np.interp(GRID, z, y)

    statistics = prior.statistics(line)[:2]
    mean = statistics @ GRID_MASS
    centred = statistics - mean[:, None]
    root = np.linalg.qr((centred * np.sqrt(GRID_MASS)).T).R.T
    basis = np.block([[root, mean[:, None]], [0, 0, 1]])
    whitened = np.linalg.inv(root) @ centred
    log_ratio = np.interp(line, y, logs[0] - drawn)
    return Axis(line, prior.from_line(line), whitened, basis, log_ratio)


def value_at(prior: Varying, z: np.ndarray) -> np.ndarray:
    """The value that is as far out in this distribution as z is in a standard normal one."""
    return np.interp(z, GRID, tabulate(prior).values)
