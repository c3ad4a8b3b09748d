"""Fitting one model to a group of people."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.fitting import tables
from analysis.fitting.averaging import posteriors_in_group
from analysis.fitting.family import Family
from analysis.fitting.group import fit_group
from analysis.fitting.notes import notes
from analysis.fitting.posterior import summarise
from analysis.fitting.sampler import Sampler
from analysis.fitting.tables import EVERYONE, UNDETERMINED
from analysis.models import Model, get_model
from analysis.models.distributions import Priors
from analysis.models.levels import Split, level_codes
from analysis.models.priors import PriorSource, load_priors
from analysis.models.sequences import Encoded, encode
from conditions.errors import UserError, suggest

LEAST_ESS = 20  # below that, not even the error of a person's evidence is known


@dataclass(repr=False)
class Fit:
    model: Model
    participants: pd.DataFrame  # as in participants.csv; always under `priors`
    priors: Priors  # everyone's group distributions
    prior_source: str  # in words
    group_priors: dict[str, Priors]  # with `by`, each group's own
    group: pd.DataFrame  # group, parameter, mean, low, high, sd
    differences: pd.DataFrame  # parameter, contrast, group, difference, sd, low, high
    information: pd.Series  # the share of each parameter's prior variance that the data remove
    trade_offs: pd.DataFrame  # first, second, correlation, within
    k: int
    log_evidence: float
    ibic: float
    ibic_se: float
    converged: bool
    draws: np.ndarray  # [person, parameter, draw], from each posterior
    split: Split
    notes: list[str] = field(default_factory=list)

    @property
    def undetermined(self) -> list[str]:
        return list(self.information.index[self.information < UNDETERMINED])

    def __repr__(self) -> str:
        head = f"{self.model.name}, {len(self.participants):,} participants"
        lines = f"{head}: iBIC {self.ibic:,.1f} ± {self.ibic_se:.1f}", self.group.to_string(index=False)
        return "\n".join([*lines, *self.notes])


def final_ess(people: int) -> float:
    """The effective draws wanted for each person."""
    return max(2000, 100_000 / people)


def find_groups(data: Encoded, by: str) -> dict[str, np.ndarray]:
    """The places of each group's people."""
    if by not in data.table:
        raise UserError(f"There is no column {by} to group by. {suggest(by, data.table)}")
    own = data.table.groupby("participant", sort=False)[by]
    counts = own.nunique()
    if (counts > 1).any():
        raise UserError(
            f"Participant {counts.idxmax()} has several values of {by}, so it cannot define groups. "
            f"To compare within people, split a parameter by it, as in --split beta_mb={by}."
        )
    if (counts == 0).any():
        raise UserError(f"Participant {counts.idxmin()} has no {by}. Give them one, or leave them out.")
    codes, labels = level_codes(own.first().array, by)
    if len(labels) < 2:
        raise UserError(f"Everyone has the same {by}, {labels[0]}, so there are no groups. Leave out --by.")
    return {label: np.flatnonzero(codes == code) for code, label in enumerate(labels)}


def fit(
    trials: pd.DataFrame,
    model: str | Model,
    priors: PriorSource = None,
    by: str | None = None,
    split: Split = None,
    seed: int = 0,
    threads: int | None = None,
    start: PriorSource = None,
    floors: Mapping[str, float] | None = None,
) -> Fit:
    """Fit the group distributions and each person's posterior.

    `priors` (a file, a mapping or "built-in") holds the group distributions fixed; `start` only starts there.
    `by` names a column whose groups each get their own distributions. `split` is {parameter: column}.
    `floors` gives positive parameters a known lowest value, which becomes their distribution's shift.
    """
    if seed < 0:
        raise UserError(f"The seed is {seed}. Give a whole number of 0 or more.")
    model, rng = get_model(model), np.random.default_rng(seed)
    data = encode(model, trials, split)
    people, family = data.people(), Family(model, data.names, floors or {})
    if not people:
        raise UserError("There are no trials to fit. Check the data, and who was excluded.")
    if by and priors is not None:
        raise UserError("--by fits each group's distributions, and --priors holds them fixed. Leave one out.")
    members = find_groups(data, by) if by else {}
    kept = int(np.clip(100_000 // len(people), 16, 4000))  # posterior draws for each person
    k = sum(1 if common else 2 for common in family.common)

    if priors is None:
        origin = family.centre if start is None else family.coordinates(load_priors(model, start, data.names))
        pooled = fit_group(family, people, origin, rng, threads)
        posteriors = posteriors_in_group(pooled, final_ess(len(people)), kept)
        distributions, source = pooled.priors, "fitted to these participants"
    else:
        pooled, distributions = None, load_priors(model, priors, data.names)
        sampler = Sampler(people, distributions, rng, threads)
        posteriors = sampler.sweep(final_ess(len(people)), lambda sample: summarise(sample, kept))
        source = "as given" if isinstance(priors, Mapping) else Path(priors).name
    draws = np.array([person.draws for person in posteriors])

    groups, scored = ({EVERYONE: pooled} if pooled else {}), posteriors
    if pooled and members:
        groups, scored = {}, []
        for label, places in members.items():
            groups[label] = fit_group(family, [people[i] for i in places], pooled.coordinates, rng, threads)
            groups[label].sampler.move(groups[label].priors)
            scored += groups[label].sampler.sweep(final_ess(len(places)), summarise)
    means = {label: tables.group_means(group, rng) for label, group in groups.items()}
    within = {}
    if len(data.names) > len(model.families):
        within = {label: tables.group_means(group, rng, paired=True) for label, group in groups.items()}
        within = within or {EVERYONE: tables.sample_means(draws, data.names, rng)}

    penalty = math.log(max(len(data.rows), 1))
    log_evidence, all_k = sum(x.log_evidence for x in scored), k * max(len(groups), 1)
    variance = sum(x.variance for x in scored) + sum(group.evidence_variance for group in groups.values())
    group_priors = {label: groups[label].priors for label in members}
    varying = [name for name, prior in distributions.items() if prior.family != "fixed"]
    information, trade_offs = tables.diagnose(varying, posteriors, pooled)
    peaked = all(group.converged for group in (pooled, *groups.values()) if group)
    result = Fit(
        model=model,
        participants=tables.participant_table(data.participants, data.names, posteriors),
        priors=distributions,
        prior_source=source,
        group_priors=group_priors,
        group=tables.group_table(group_priors or {EVERYONE: distributions}, means),
        differences=tables.difference_table(model, means, within),
        information=information,
        trade_offs=trade_offs,
        k=all_k,
        log_evidence=log_evidence,
        ibic=-2 * log_evidence + all_k * penalty,
        ibic_se=2 * math.sqrt(variance),
        converged=peaked and min(x.ess for x in posteriors + scored) >= LEAST_ESS,
        draws=draws,
        split=split,
    )
    result.notes = list(notes(result, data, groups))
    if members:
        common_ibic = -2 * sum(x.log_evidence for x in posteriors) + k * penalty
        result.notes.append(
            f"The iBIC is with distributions for each {by}; with one set for all it is {common_ibic:,.1f}. "
            "Each person's estimates come from that one set, so the prior puts no difference into them."
        )
    return result
