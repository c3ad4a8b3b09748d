"""Fitting one model to a group of people, by the method that the options call for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from analysis.fitting.fixed import fit_fixed
from analysis.fitting.independent.method import fit_independent
from analysis.fitting.joint.method import fit_jointly
from analysis.fitting.notes import general_notes
from analysis.fitting.result import Fit
from analysis.fitting.study_terms import StudyTerms, for_each_session, groups_of_sessions
from analysis.models import Model, get_model
from analysis.models.levels import Split
from analysis.models.priors import PriorSource, load_independent_priors, load_priors
from analysis.models.sequences import encode
from conditions.errors import UserError

THREAD_POOLS = ThreadpoolController()


def own_split(model: Model, split: Split) -> Split:
    """A split may name `strength`, as the results do, for the weight behind it."""
    if not split or "strength" in model.families:
        return split
    return {"beta_mb" if name == "strength" else name: column for name, column in split.items()}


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
    *,
    participants: pd.DataFrame | None = None,
    covariates: Sequence[str] | str = (),
    questionnaires: Sequence[str] = (),
    independent: bool = False,
) -> Fit:
    """Fit one model of the whole study: each person's scores and parameters, and the effect of each term.

    Where people have several sessions, each has its own parameters, and the session is a term.

    Args:
        trials: A trial table.
        model: A built-in model's name, or your own `Model`.
        priors: A priors file, a mapping or "built-in", to hold the group distributions fixed.
        by: The column of the trials, or of `participants`, that has the groups to compare.
        split: {parameter: column}, to give a parameter a value for each level of a trial column.
        seed: The same seed gives the same numbers.
        threads: How many cores to use. By default, all.
        start: Group distributions from which the paper's method starts. It implies `independent`.
        floors: {parameter: its known lowest value}, for positive parameters. It implies `independent`.
        participants: A table with a row a participant, for the next two.
        covariates: Its columns that are terms of the fit. Every other test is adjusted for them.
        questionnaires: Its columns that are each tested in a fit of their own, beside the other terms.
        independent: Use the paper's method: independent distributions, and each group fitted apart.
    """
    if seed < 0:
        raise UserError(f"The seed is {seed}. Give a whole number of 0 or more.")
    model = get_model(model)
    rng = np.random.default_rng(seed)
    split = own_split(model, split)
    data = encode(model, trials, split)
    if not data.participants:
        raise UserError("There are no trials to fit. Check the data, and who was excluded.")
    if by and priors is not None:
        raise UserError("--by fits each group's distributions, and --priors holds them fixed. Leave one out.")
    groups = groups_of_sessions(data, by, participants) if by else None
    covariate_values = for_each_session(data, participants, covariates)
    totals = for_each_session(data, participants, [x for x in questionnaires if x not in covariate_values])
    # With one value for everyone of every parameter, there is nothing to correlate.
    independent = independent or start is not None or bool(floors) or set(model.common) == set(model.families)

    with THREAD_POOLS.limit(limits=1, user_api="blas"):  # its threads only slow matrices this small
        if priors is not None:
            given = load_priors(model, priors, data.names, independent=independent)
            source = "as given" if isinstance(priors, Mapping) else Path(priors).name
            result = fit_fixed(data, split, given, source, rng, threads)
        elif independent:
            origin = None if start is None else load_independent_priors(model, start, data.names)
            result = fit_independent(data, split, groups, origin, floors or {}, rng, threads)
        else:
            study = StudyTerms(data, groups, covariate_values)
            terms = study.main()
            alone = [study.with_questionnaire(column) for _, column in totals.items()]
            result = fit_jointly(data, split, terms, [own for own in alone if own], rng, threads)
            result.notes += study.notes
    result.notes = [*general_notes(result, data, list(covariate_values)), *result.notes]
    return result
