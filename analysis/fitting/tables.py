"""The tables of a fit."""

from itertools import combinations

import numpy as np
import pandas as pd

from analysis.fitting.group import GroupFit
from analysis.fitting.posterior import INTERVAL, Posterior
from analysis.models import Model
from analysis.models.distributions import Priors

EVERYONE = "everyone"
GROUP_DRAWS = 4000
UNDETERMINED = 0.25  # the data remove less than this share of the prior's variance
TRADE_OFF = 0.5  # a posterior correlation

# Posterior draws of a group's means, with a column for each parameter.
Means = dict[str, pd.DataFrame]


def participant_table(
    participants: list[str], names: tuple[str, ...], people: list[Posterior]
) -> pd.DataFrame:
    columns = {name: [getattr(person, name) for person in people] for name in ("log_evidence", "ess")}
    estimates = np.array([[x.mean, x.sd, x.low, x.high] for x in people]).transpose(2, 1, 0)
    for name, four in zip(names, estimates, strict=True):
        columns |= zip((name, f"{name}_sd", f"{name}_low", f"{name}_high"), four, strict=True)
    return pd.DataFrame({"participant": participants, **columns})


def group_means(group: GroupFit, rng: np.random.Generator, paired: bool = False) -> pd.DataFrame:
    family, covariance = group.family, group.sandwich() if paired else group.covariance
    points, _ = group.plausible(GROUP_DRAWS // 2, rng, covariance)
    means = {x: family.kinds[j]().from_line(points[:, j, 0]) for j, x in enumerate(family.names)}
    return pd.DataFrame({name: mean + family.floors.get(name, 0) for name, mean in means.items()})


def sample_means(draws: np.ndarray, names: tuple[str, ...], rng: np.random.Generator) -> pd.DataFrame:
    """Draws of the mean over these very people, from their draws[person, parameter, draw]."""
    total = sum(own[:, rng.integers(own.shape[1], size=GROUP_DRAWS)].astype(float) for own in draws)
    return pd.DataFrame(np.transpose(total) / len(draws), columns=list(names))


def group_table(priors: dict[str, Priors], means: Means) -> pd.DataFrame:
    """Each distribution's mean, with an interval if it was fitted, and its standard deviation."""
    rows = []
    for group, distributions in priors.items():
        for name, distribution in distributions.items():
            mean, sd = distribution.moments()
            interval = np.quantile(means[group][name], INTERVAL) if means else (np.nan, np.nan)
            rows.append((group, name, mean, *interval, sd))
    return pd.DataFrame(rows, columns=["group", "parameter", "mean", "low", "high", "sd"])


def difference_table(model: Model, between: Means, within: Means) -> pd.DataFrame:
    """Every difference between two groups' means, and between two levels of a parameter in each group."""
    contrasts = []
    for first, second in combinations(between, 2):
        for name, draws in (between[second] - between[first]).items():
            contrasts.append((name, f"{second} - {first}", "", draws))
    for group, means in within.items():
        for first, second in combinations(means, 2):
            if model.base(first) == model.base(second):
                contrasts.append(
                    (model.base(first), f"{second} - {first}", group, means[second] - means[first])
                )
    rows = [(*labels, x.median(), x.std(), *np.quantile(x, INTERVAL)) for *labels, x in contrasts]
    return pd.DataFrame(rows, columns=["parameter", "contrast", "group", "difference", "sd", "low", "high"])


def diagnose(
    varying: list[str], people: list[Posterior], group: GroupFit | None
) -> tuple[pd.Series, pd.DataFrame]:
    """The share of each parameter's prior variance that the data remove, and the pairs that trade off."""
    covariance = np.mean([person.z_covariance for person in people], axis=0)
    sd = np.sqrt(covariance.diagonal())
    information = dict(zip(varying, 1 - sd**2, strict=True))
    correlations = {"a person": (varying, covariance / np.outer(sd, sd))}
    if group:
        of_means = 1 - group.variances[:, 0] / group.family.sd[:, 0] ** 2
        information = dict(zip(group.family.names, of_means, strict=True)) | information  # for a common one
        correlations["the group"] = list(group.family.names), group.correlations()
    rivals = set(group.rival[:2]) if group and group.rival else None
    pairs = [
        (names[i], names[j], matrix[i, j], within)
        for within, (names, matrix) in correlations.items()
        for i, j in combinations(range(len(names)), 2)
        if abs(matrix[i, j]) >= TRADE_OFF or (within == "the group" and {names[i], names[j]} == rivals)
    ]
    trade_offs = pd.DataFrame(pairs, columns=["first", "second", "correlation", "within"])
    return pd.Series(information, dtype=float).clip(lower=0), trade_offs
