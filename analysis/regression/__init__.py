"""The papers' mixed-effects regressions, with their planned contrasts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from analysis.regression.designs import DESIGNS, Design, NotEstimableError, stay
from analysis.regression.inference import coefficient_tests, contrast_tests
from analysis.regression.mixed import fit_linear, fit_logistic
from conditions.errors import UserError, suggest

FEW_PARTICIPANTS = 20
MAX_COVARIATES = 30
SEPARATED = 10  # log odds this far from 0, a chance of 1 in 22,000, are on their way to infinity
THREAD_POOLS = ThreadpoolController()


@dataclass
class Regression:
    name: str
    formula: str
    coefficients: pd.DataFrame  # term, estimate, se, z, p
    contrasts: pd.DataFrame  # contrast, estimate, se, t, df, p; and lme4's wald_se, wald_p
    random_effects: pd.DataFrame  # their covariance, by term
    singular: bool
    converged: bool
    deviance: float  # of the single trials; for `rt`, the REML criterion
    participants: int
    observations: int
    coding: list[str]
    dropped: list[str]  # terms of the formula that the others determine
    notes: list[str]


def regress(
    trials: pd.DataFrame,
    name: str = "stay",
    participants: pd.DataFrame | None = None,
    covariates: Sequence[str] | str = (),
) -> Regression:
    """Fit the regression `stay`, `lag`, `second-stage`, `rt`, `group` or `images` to a trial table.

    `covariates`, for `stay`, are columns of `participants`, a table with a row a participant.
    Data that cannot support the regression raises NotEstimableError, a UserError.
    """
    design = make_design(trials, name, participants, covariates)
    with THREAD_POOLS.limit(limits=1, user_api="blas"):  # threads only slow matrices this small
        return fit_design(name, design)


def fit_design(name: str, design: Design) -> Regression:
    person, people = pd.factorize(design.rows["participant"])
    if len(people) < 2:
        raise NotEstimableError("it needs two or more participants")
    terms = estimable_terms(design)
    fixed = np.column_stack([design.fixed[term] for term in terms])
    random = [term for term in design.random if term in terms]
    notes = design.notes
    if dropped := [term for term in design.fixed if term not in terms]:
        notes.append(f"Dropped, as constant or determined by the other terms: {', '.join(dropped)}.")
    if "rt" in design.rows:
        observations = len(person)
        if observations <= len(people) * len(terms):
            raise NotEstimableError("it has fewer trials with a lag than random effects")
        fit = fit_linear(fixed, design.rows["rt"].to_numpy(), person)
    else:
        observations = int(design.rows["pairs"].sum())
        if len(terms) >= len(person):
            raise NotEstimableError(f"{len(people)} participants are too few for its {len(terms)} terms")
        fit = fit_logistic(*grid(design.rows, person, fixed, [terms.index(term) for term in random]))
        if np.abs(fixed @ fit.estimates).max() > SEPARATED:
            raise NotEstimableError("after some kind of trial, people always stay or always switch")
    if len(people) < FEW_PARTICIPANTS:
        notes.append(f"With only {len(people)} participants, its p values are only a rough guide.")
    weights = np.array([[row.get(term, 0) for term in terms] for row in design.contrasts.values()])
    return Regression(
        name=name,
        formula=design.formula,
        coefficients=coefficient_tests(terms, fit),
        contrasts=contrast_tests(list(design.contrasts), weights.reshape(-1, len(terms)), fit),
        random_effects=pd.DataFrame(fit.spread, random, random),
        singular=fit.rank < len(random),
        converged=fit.converged,
        deviance=fit.deviance,
        participants=len(people),
        observations=observations,
        coding=design.coding,
        dropped=dropped,
        notes=notes,
    )


def make_design(
    trials: pd.DataFrame, name: str, participants: pd.DataFrame | None, covariates: Sequence[str] | str
) -> Design:
    if name not in DESIGNS:
        raise UserError(f"There is no regression named {name}. {suggest(name, DESIGNS)}")
    if not len(covariates):
        return DESIGNS[name](trials)
    if name != "stay":
        raise UserError(f"Only the stay regression takes covariates. Run {name} without them.")
    return stay(trials, covariate_table(participants, covariates))


def covariate_table(participants: pd.DataFrame | None, covariates: Sequence[str] | str) -> pd.DataFrame:
    names = [covariates] if isinstance(covariates, str) else list(dict.fromkeys(covariates))
    if participants is None or "participant" not in participants or participants.shape[1] < 2:
        raise UserError(
            f"The covariate {names[0]} needs a participants table, with a column named participant and "
            "one for each covariate. Give it with --participants, or as participants= in Python."
        )
    table = participants.astype({"participant": "str"}).set_index("participant")
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()][0]
        raise UserError(f"The participants table has several rows for {twice}. Keep one.")
    if len(names) > MAX_COVARIATES:
        raise UserError(f"{len(names)} covariates were named, and the limit is {MAX_COVARIATES}.")
    for name in names:
        if name not in table:
            raise UserError(f"The participants table has no column {name}. {suggest(name, table.columns)}")
    return table[names].replace([np.inf, -np.inf], np.nan)


def estimable_terms(design: Design) -> list[str]:
    """Like lme4, drop a term that those before it determine; but only if no hypothesis rests on it."""
    columns = np.array(list(design.fixed.values()))
    remainder = columns @ columns.T
    sizes = remainder.diagonal().copy()
    kept = []
    for index, term in enumerate(design.fixed):
        if remainder[index, index] > 1e-9 * sizes[index]:
            remainder -= np.outer(remainder[index], remainder[index] / remainder[index, index])
            kept.append(term)
        elif term not in design.nuisance:
            raise NotEstimableError(f"some kind of trial never occurs, so {term} cannot be estimated")
    return kept


def grid(
    rows: pd.DataFrame, person: np.ndarray, fixed: np.ndarray, random: list[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Lay the rows out by cell and person, so that a cell has the same random terms for everyone."""
    people = person.max() + 1
    kind = np.zeros(len(person), int)
    for column in random:
        kind = pd.factorize(3 * kind + fixed[:, column].astype(int))[0]  # each is -1, 0 or 1
    repeat = pd.Series(kind).groupby(kind * people + person).cumcount().to_numpy()
    cell, cells = pd.factorize(repeat * len(kind) + kind)

    def laid_out(values: np.ndarray) -> np.ndarray:
        table = np.zeros((len(cells), people, *values.shape[1:]))
        table[cell, person] = values
        return table

    shared = np.empty((len(cells), len(random)))
    shared[cell] = fixed[:, random]
    return laid_out(fixed), shared, laid_out(rows["stays"].to_numpy()), laid_out(rows["pairs"].to_numpy())
