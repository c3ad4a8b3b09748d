"""Fitting one model by the paper's method."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.fitting import tables
from analysis.fitting.independent.averaging import posteriors_in_group
from analysis.fitting.independent.family import Family
from analysis.fitting.independent.group import GroupFit, fit_group
from analysis.fitting.posterior import INTERVAL, Posterior, Summariser, log_evidence
from analysis.fitting.result import FITTED, Fit, final_ess
from analysis.fitting.tables import EVERYONE, GROUP_COLUMNS, Difference, Differences
from analysis.models import Model
from analysis.models.distributions import Priors
from analysis.models.levels import Split, level_codes
from analysis.models.sequences import Encoded
from conditions.errors import UserError

GROUP_DRAWS = 4000


def fit_independent(
    data: Encoded,
    split: Split,
    groups_of_sessions: pd.Series | None,
    start: Priors | None,
    floors: Mapping[str, float],
    rng: np.random.Generator,
    threads: int | None,
) -> Fit:
    """With groups, each also gets its own distributions. A person's sessions share their parameters."""
    model = data.everyone.model
    people = data.people()
    family = Family(model, data.names, floors)
    members = {} if groups_of_sessions is None else find_members(data, groups_of_sessions)
    pooled = fit_group(family, people, family.coordinates(start) if start else family.centre, rng, threads)
    ess = final_ess(len(people))
    summarise = Summariser(model, data.levels, len(people), ess, rescaled=False)
    posteriors = posteriors_in_group(pooled, ess, summarise)
    pooled_evidence = [(posterior.log_evidence, posterior.variance) for posterior in posteriors]

    groups = {} if members else {EVERYONE: pooled}
    evidence = [] if members else pooled_evidence
    for label, places in members.items():
        group = fit_group(family, [people[place] for place in places], pooled.coordinates, rng, threads)
        group.sampler.move(group.priors)
        evidence += group.sampler.sweep(final_ess(len(places)), lambda x: log_evidence(x, x.weights))
        groups[label] = group

    means = {label: group_means(group, rng) for label, group in groups.items()}
    contrasts = between_groups(means, len(people))
    if data.levels.split:
        for label, group in groups.items():
            add_levels(
                contrasts, model, label, group_means(group, rng, paired=True), len(group.sampler.people)
            )
    information, trade_offs = diagnose(posteriors, pooled)
    k = sum(1 if common else 2 for common in family.common)
    total, variance = np.sum(evidence, axis=0)
    notes = list(second_solutions(groups))
    if members:
        pooled_ibic = -2 * sum(own for own, _ in pooled_evidence) + k * math.log(max(len(data.rows), 1))
        notes.append(
            f"The iBIC is with distributions for each group; with one set for all it is {pooled_ibic:,.1f}. "
            "Each person's estimates come from that one set, so the prior puts no difference into them."
        )
    return Fit(
        model=model,
        method="independent",
        split=split,
        keys=pd.DataFrame({"participant": data.participants}),
        names=summarise.names,
        scores=summarise.scorer.names,
        posteriors=posteriors,
        priors=pooled.priors,
        prior_source=FITTED,
        group_priors={label: groups[label].priors for label in members},
        group=group_table(groups, means),
        contrasts=contrasts,
        information=information,
        trade_offs=trade_offs,
        k=k * len(groups),
        trials=len(data.rows),
        log_evidence=float(total),
        evidence_variance=variance + sum(group.evidence_variance for group in groups.values()),
        peaked=pooled.converged and all(group.converged for group in groups.values()),
        notes=notes,
    )


def find_members(data: Encoded, groups_of_sessions: pd.Series) -> dict[str, np.ndarray]:
    """The places of each group's people."""
    by = str(groups_of_sessions.name)
    own = groups_of_sessions.groupby(data.session_keys["participant"], sort=False)
    counts = own.nunique()
    if (counts > 1).any():
        raise UserError(
            f"Participant {counts.idxmax()} has several values of {by}, and the paper's method gives a "
            "person one group. Leave out --independent."
        )
    if (counts == 0).any():
        raise UserError(f"Participant {counts.idxmin()} has no {by}. Give them one, or leave them out.")
    codes, labels = level_codes(own.first().array, by)
    return {label: np.flatnonzero(codes == code) for code, label in enumerate(labels)}


def group_means(group: GroupFit, rng: np.random.Generator, paired: bool = False) -> pd.DataFrame:
    """Posterior draws, with a column for each parameter."""
    family = group.family
    points, _ = group.plausible(GROUP_DRAWS // 2, rng, group.sandwich() if paired else group.covariance)
    means = {name: family.kinds[j]().from_line(points[:, j, 0]) for j, name in enumerate(family.names)}
    return pd.DataFrame({name: mean + family.floors.get(name, 0) for name, mean in means.items()})


def group_table(groups: dict[str, GroupFit], means: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each distribution's mean, with its interval, and its standard deviation."""
    rows = []
    for label, group in groups.items():
        for name, distribution in group.priors.items():
            mean, sd = distribution.moments()
            rows.append((label, name, mean, *np.quantile(means[label][name], INTERVAL), sd))
    return pd.DataFrame(rows, columns=GROUP_COLUMNS)


def between_groups(means: dict[str, pd.DataFrame], people: int) -> Differences:
    contrasts = Differences()
    for first, second in combinations(means, 2):
        for name, draws in (means[second] - means[first]).items():
            contrasts.add(Difference(name, f"{second} - {first}", "group", people, draws))
    return contrasts


def add_levels(contrasts: Differences, model: Model, group: str, means: pd.DataFrame, people: int) -> None:
    for first, second in combinations(means, 2):
        if model.base(first) == model.base(second):
            draws = means[second] - means[first]
            contrasts.add(Difference(model.base(first), f"{second} - {first}", "level", people, draws, group))


def diagnose(posteriors: list[Posterior], group: GroupFit) -> tuple[pd.Series, pd.DataFrame]:
    """As `tables.diagnose`, with the common parameters, and what trades off in the group's distributions."""
    names = list(group.family.names)
    varying = [name for name, common in zip(names, group.family.common, strict=True) if not common]
    of_people, within_people = tables.diagnose(varying, posteriors)
    information = pd.Series(1 - group.variances[:, 0] / group.family.sd[:, 0] ** 2, names).clip(lower=0)
    information[varying] = of_people

    pairs = tables.trade_off_table(names, group.correlations(), "the group")
    rivals = pairs[["first", "second"]].isin(group.rival[:2] if group.rival else ()).all(axis=1)
    return information, pd.concat([within_people, pairs[tables.strong(pairs) | rivals]], ignore_index=True)


def second_solutions(groups: dict[str, GroupFit]) -> Iterator[str]:
    for label, group in groups.items():
        if group.rival:
            rate, weight, lost = group.rival
            whose = f" in group {label}" if len(groups) > 1 else ""
            yield (
                f"Either {rate} or {weight} can carry the differences between people{whose}: a second "
                f"solution, with their roles exchanged, differs in iBIC by {2 * lost:+.1f}. Read them as one."
            )
