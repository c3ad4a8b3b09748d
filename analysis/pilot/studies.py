"""One simulated study of each kind, analysed by the calls that analyse real ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.fitting import Fit, fit
from analysis.models import Model, get_model
from analysis.models.distributions import Gamma
from analysis.models.priors import draw_parameters
from analysis.models.scores import SCORES, scores
from analysis.models.strength import Rescaling
from analysis.pilot.designs import Design
from analysis.pilot.effects import LOAD, Effect
from analysis.pilot.revaluation import block_study
from analysis.readers import Dataset
from analysis.regression import regress
from analysis.regression.designs import BY_COLUMN, NotEstimableError
from analysis.selection import Selection, select
from analysis.simulation import simulate
from analysis.symptoms import regress_score
from conditions.errors import UserError
from conditions.schedule import draw_schedule, stream

ALPHA = 0.05
BETWEEN_REGRESSIONS = {"group": "group", "covariate": "stay"}  # a condition's factor names its own
Test = tuple[str, float, float, bool]  # its name, the estimate, its standard error, whether it is significant


def fit_study(design: Design, trials: pd.DataFrame, model: str | Model, **options: Any) -> Fit:
    return fit(trials, model, independent=design.independent, **options)


def recovery_study(design: Design, n: int, seed: int, threads: int) -> pd.DataFrame:
    """A row a participant and measure, the scores first.

    `ideal` is the posterior mean under the generating distributions.
    """
    simulation = simulate(design.protocol, design.model, n, seed, design.priors)
    trials = simulation.trials
    floors = {}
    if design.independent:  # it finds the distributions, but among families that hold the generating ones
        floors = {name: x.shift for name, x in design.priors.items() if isinstance(x, Gamma) and x.shift}
    result = fit_study(design, trials, design.model, seed=seed, threads=threads, floors=floors)
    best = fit(trials, design.model, design.priors, seed=seed, threads=threads)

    model = get_model(design.model)
    rescaling = Rescaling(model, model.parameters)
    true = simulation.parameters.merge(scores(model, trials, simulation.parameters)).set_index("participant")
    ideal = best.participants.set_index("participant")
    true_rescaled = rescaling.to_fitted(true[list(rescaling.names)].to_numpy().T)
    ideal_rescaled = rescaling.to_fitted(best.draws.swapaxes(0, 1)[: len(rescaling.names)]).mean(axis=2)
    for row in rescaling.changed:
        true[rescaling.fitted_names[row]] = true_rescaled[row]
        ideal[rescaling.fitted_names[row]] = ideal_rescaled[row]

    estimates = result.participants.set_index("participant")
    return pd.concat(
        estimates[[name, f"{name}_low", f"{name}_high"]]
        .set_axis(["fitted", "low", "high"], axis=1)
        .assign(true=true[name], ideal=ideal[name], parameter=name, converged=result.converged)
        for name in result.measures
    ).reset_index()


def models_study(design: Design, n: int, seed: int, threads: int) -> pd.DataFrame:
    """A row a fitted model."""
    trials = simulate(design.protocol, design.model, n, seed, design.priors).trials
    fits = (fit_study(design, trials, model, seed=seed, threads=threads) for model in design.candidates)
    return pd.DataFrame(
        [(x.model.name, x.ibic, x.converged) for x in fits], columns=["fitted", "ibic", "converged"]
    )


def study_with_effect(design: Design, n: int, seed: int) -> Dataset:
    protocol = design.protocol
    model = get_model(design.model)
    effect = design.effect
    assert effect
    schedule = draw_schedule(protocol, seed, n)
    score = stream(seed, "covariate").standard_normal(n)
    dose = schedule.columns["group"][:, 0] == effect.level if effect.factor == "group" else score
    drawn = draw_parameters(design.priors, n, stream(seed, "agent parameters"))
    parameters = effect.apply(model, drawn, 1.0 if effect.within else dose)
    simulation = simulate(
        protocol, model, n, seed, parameters=parameters, split=effect.split(model), schedule=schedule
    )
    people = simulation.parameters[["participant"]].assign(covariate=score)
    return Dataset(simulation.trials, participants=people, protocol=protocol)


def planned_test(design: Design) -> tuple[str, str]:
    """The two things whose difference is the test of the effect. The second is empty for a single term."""
    effect = design.effect
    assert effect
    if effect.factor == "covariate":
        return effect.parameter if design.test == "fit" else "reward:transition:covariate", ""
    if design.test == "fit" and effect.within:
        return f"{effect.parameter}_{effect.level}", f"{effect.parameter}_{effect.reference}"
    if factor := design.protocol.factors.get(effect.factor):
        level = factor.levels[-1] if effect.factor == LOAD else effect.level  # a model may have renamed it
        if level in factor.contrasts:
            return factor.contrasts[level]
    return effect.level, effect.reference


def regression_name(design: Design) -> str:
    assert design.effect
    factor = design.effect.factor
    if factor in BETWEEN_REGRESSIONS:
        return BETWEEN_REGRESSIONS[factor]
    return design.protocol.factors[factor].regression or BY_COLUMN + factor


def regression_tests(design: Design, kept: Selection) -> list[Test]:
    """The regression's planned contrasts, and its other terms that hold the factor."""
    assert design.effect
    factor = design.effect.factor
    covariates = ["covariate"] if factor == "covariate" else []
    levels = design.protocol.own_factors.get(factor)
    result = regress(kept.trials, regression_name(design), kept.participants, covariates, levels=levels)
    rows = list(result.contrasts.itertuples(index=False))
    rows += [row for row in result.coefficients.itertuples(index=False) if factor in row.term.split(":")]
    return [(row[0], row.estimate, row.se, row.p < ALPHA) for row in rows if result.converged]


def tested_name(effect: Effect, result: Fit) -> str:
    """What the fit reports for the changed parameter: `strength` for `beta_mb` or an undetermined rate."""
    model = result.model
    reported = set(result.differences["parameter"])
    rescaling = Rescaling(model, model.families)
    candidates = [effect.parameter, f"{effect.parameter}_free", rescaling.renamed.get(effect.parameter, "")]
    if effect.parameter in rescaling.rates:
        candidates += rescaling.renamed.values()
    return next((name for name in candidates if name in reported), effect.parameter)


def fit_tests(design: Design, kept: Selection, seed: int, threads: int) -> list[Test]:
    """What `analyse` says of the changed parameter, and of the two scores."""
    model = get_model(design.model)
    effect = design.effect
    assert effect
    terms: dict[str, Any] = {
        "split": effect.split(model),
        "by": "group" if effect.factor == "group" else None,
    }
    if effect.factor == "covariate" and not design.independent:
        terms |= {"participants": kept.participants, "covariates": ["covariate"]}
    result = fit_study(design, kept.trials, model, seed=seed, threads=threads, **terms)
    if not result.converged:
        return []
    if effect.factor == "covariate" and design.independent:
        name = f"{effect.parameter}_free" if effect.parameter in model.by_load else effect.parameter
        score = kept.participants.set_index("participant")["covariate"]
        row = regress_score(score, result.participants.set_index("participant")[[name]]).iloc[0]
        return [(effect.parameter, row["estimate"], row["se"], row["p"] < ALPHA)]

    tested = tested_name(effect, result)
    rows = result.differences
    rows = rows[rows["term"] == ("level" if effect.within else effect.factor)]
    tests = []
    for row in rows[rows["parameter"].isin([tested, *SCORES])].itertuples():
        if row.parameter != tested:
            name = row.contrast if effect.within else f"{row.parameter}: {row.contrast}"
        elif effect.within:
            name = row.contrast.replace(f"{tested}_", f"{effect.parameter}_")
        else:
            name = effect.parameter if effect.factor == "covariate" else row.contrast
        tests.append((name, row.difference, row.sd, row.p < ALPHA))
    return tests


def power_study(design: Design, n: int, seed: int, threads: int) -> pd.DataFrame:
    """A row a test, the planned one first. Where the analysis fails, that one has no estimate."""
    if design.block_effect:
        return block_study(design.protocol, design.block_effect, n, seed)
    kept = select(study_with_effect(design, n, seed))
    if design.analysed:
        fitted, effect = design.analysed
        design = replace(design, model=fitted, effect=effect)
    failure = "The fit did not converge."
    try:
        tests = (
            fit_tests(design, kept, seed, threads) if design.test == "fit" else regression_tests(design, kept)
        )
    except UserError as error:  # a fit refuses data from which a group, or everyone, was excluded
        if design.test != "fit" and not isinstance(error, NotEstimableError):
            raise
        tests = []
        failure = str(error)
    first, second = planned_test(design)
    planned = f"{first} - {second}" if second else first
    rows = {planned: (np.nan, np.nan, False)}
    for name, estimate, se, detected in tests:
        flipped = name == f"{second} - {first}"
        rows[planned if flipped else name] = (-estimate if flipped else estimate, se, bool(detected))
    return pd.DataFrame(
        [(name, name == planned, *row, len(kept.participants)) for name, row in rows.items()],
        columns=["test", "planned", "estimate", "se", "detected", "kept"],
    ).assign(failure="" if tests else failure)


STUDIES = {"recovery": recovery_study, "models": models_study, "power": power_study}
