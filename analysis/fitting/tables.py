"""The tables of a fit."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from analysis.fitting.posterior import INTERVAL, Posterior

EVERYONE = "everyone"
UNDETERMINED = 0.25  # the data remove less than this share of the prior's variance
TRADE_OFF = 0.5  # a posterior correlation
ROUNDING = 1e-6  # a difference that never passes this is none
GROUP_COLUMNS = ["group", "parameter", "mean", "low", "high", "sd"]
# Where draws are read, as normal deviates. The interval's ends are among them, so it agrees with p.
DEVIATES = np.sort([*np.linspace(-2.5, 2.5, 21), *ndtri(INTERVAL)])


def participant_table(keys: pd.DataFrame, names: list[str], people: list[Posterior]) -> pd.DataFrame:
    columns = {name: [getattr(person, name) for person in people] for name in ("log_evidence", "ess")}
    estimates = np.array([[x.mean, x.sd, x.low, x.high] for x in people]).transpose(2, 1, 0)
    for name, four in zip(names, estimates, strict=True):
        columns |= zip((name, f"{name}_sd", f"{name}_low", f"{name}_high"), four, strict=True)
    return keys.join(pd.DataFrame(columns))


def two_sided_p(draws: np.ndarray) -> float:
    """Twice the posterior probability that a difference has the other sign.

    Under about 0.01 too few draws lie beyond 0 to count, so the tail is continued as a normal one.
    """
    if not draws.any():
        return 1.0
    quantiles = np.quantile(draws if np.median(draws) >= 0 else -draws, ndtr(DEVIATES))
    median, lowest = np.interp(0, DEVIATES, quantiles), quantiles[0]
    if lowest <= 0:
        deviate = np.interp(0, quantiles, DEVIATES)
    else:
        deviate = DEVIATES[0] * median / max(median - lowest, 1e-300)
    return float(2 * ndtr(deviate))


class Difference(NamedTuple):
    parameter: str  # or a score
    contrast: str
    term: str  # the kind of contrast: "group", "session", "level", "group x level", "covariate", ...
    n: int  # participants
    draws: np.ndarray
    group: str = ""  # within which two levels are compared

    @property
    def label(self) -> str:
        return self.contrast if self.group in ("", EVERYONE) else f"{self.contrast} in {self.group}"


@dataclass
class Differences:
    rows: list[Difference] = field(default_factory=list)

    def add(self, row: Difference) -> None:
        draws = np.asarray(row.draws, float)
        if np.isnan(draws).any():  # nobody has a trial, and so a score
            return
        self.rows.append(row._replace(draws=draws if np.abs(draws).max() > ROUNDING else 0 * draws))

    def table(self) -> pd.DataFrame:
        rows = []
        for row in self.rows:
            low, median, high = np.quantile(row.draws, [INTERVAL[0], 0.5, INTERVAL[1]])
            numbers = median, row.draws.std(), low, high, two_sided_p(row.draws)
            rows.append((row.parameter, row.contrast, row.group, *numbers, row.term, row.n))
        columns = ["parameter", "contrast", "group", "difference", "sd", "low", "high", "p", "term", "n"]
        return pd.DataFrame(rows, columns=columns)


def mean_z_covariance(people: list[Posterior]) -> np.ndarray:
    return np.mean([person.z_covariance for person in people], axis=0)


def correlations_of(covariance: np.ndarray) -> np.ndarray:
    sd = np.sqrt(covariance.diagonal())
    return covariance / np.outer(sd, sd)


def trade_off_table(names: list[str], correlations: np.ndarray, within: str) -> pd.DataFrame:
    """Every pair, for the caller to keep those that are `strong`."""
    pairs = combinations(range(len(names)), 2)
    rows = [(names[i], names[j], correlations[i, j], within) for i, j in pairs]
    return pd.DataFrame(rows, columns=["first", "second", "correlation", "within"])


def strong(trade_offs: pd.DataFrame) -> pd.Series:
    return trade_offs["correlation"].abs() >= TRADE_OFF


def diagnose(
    varying: list[str], people: list[Posterior], prior: np.ndarray | None = None
) -> tuple[pd.Series, pd.DataFrame]:
    """The share of each parameter's prior variance that the data remove, and the pairs that trade off.

    `prior` is the covariance of z under the priors, unless z is standard normal. Its correlations are
    taken out, since what a parameter borrows from the others does not show that the data determine it.
    """
    covariance = mean_z_covariance(people)
    if prior is not None:
        sd = np.sqrt(prior.diagonal())
        from_data = (np.linalg.inv(covariance) - np.linalg.inv(prior)) * np.outer(sd, sd)
        amounts, directions = np.linalg.eigh(from_data)
        covariance = directions / (1 + np.maximum(amounts, 0)) @ directions.T
    information = pd.Series(1 - covariance.diagonal(), varying, float).clip(lower=0)
    pairs = trade_off_table(varying, correlations_of(covariance), "a person")
    return information, pairs[strong(pairs)].reset_index(drop=True)
