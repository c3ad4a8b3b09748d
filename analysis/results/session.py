"""What one session shows: its exclusion rules, its fit and its timing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.fitting import Fit, fit
from analysis.models.priors import BUILT_IN, draw_parameters
from analysis.models.scores import Scorer
from analysis.models.sequences import encode
from analysis.models.strength import Rescaling
from analysis.readers.journals import Session, event_table
from analysis.selection.exclusions import apply_exclusions
from analysis.selection.verdicts import Verdict
from analysis.tables.pairs import stay_table
from conditions.records import Trial
from conditions.schema import Analysis
from conditions.study import Study

POPULATION = 10_000


@dataclass
class SessionResults:
    session: Session
    settings: Analysis
    verdict: Verdict
    timing: pd.DataFrame
    late_frames: pd.DataFrame  # the trials that had any
    dropouts: int  # trials in which the sound ran dry
    exclusions: pd.DataFrame | None = None  # this and the rest only where there are two-step trials
    stay: pd.DataFrame | None = None
    fit: Fit | None = None
    population: pd.DataFrame | None = None  # people drawn from the priors, with their scores on these trials
    fit_failure: str = ""


def timing_table(events: pd.DataFrame) -> pd.DataFrame:
    """For each kind of event, how the measured times stand to the planned ones, in ms."""
    planned = events.dropna(subset="planned_onset")
    times = 1000 * planned[["duration", "planned_duration"]].assign(
        error=(planned["onset"] - planned["planned_onset"]).abs()
    )
    return (
        times.groupby(planned["event"], sort=False)
        .agg(
            count=("error", "size"),
            planned_ms=("planned_duration", "median"),
            shortest_ms=("duration", "min"),
            longest_ms=("duration", "max"),
            median_onset_error_ms=("error", "median"),
            worst_onset_error_ms=("error", "max"),
        )
        .round(2)
        .reset_index()
    )


def population(fitted: Fit, trials: pd.DataFrame) -> pd.DataFrame:
    data = encode(fitted.model, trials)
    drawn = draw_parameters(fitted.priors, POPULATION, np.random.default_rng(0))
    values = drawn.to_numpy().T
    rescaling = Rescaling(fitted.model, data.names)
    scorer = Scorer(fitted.model, data.levels)
    columns = dict(zip(rescaling.fitted_names, rescaling.to_fitted(values), strict=True))
    columns |= zip(scorer.names, scorer(data.everyone, values), strict=True)
    return drawn.assign(**columns)


def analyse_session(study: Study, session: Session, settings: Analysis, verdict: Verdict) -> SessionResults:
    events, trials = event_table(session.journal), session.trials
    late = [(x.trial, x.columns.get("late_frames")) for x in session.journal.all(Trial) if not x.practice]
    results = SessionResults(
        session,
        settings,
        verdict,
        timing_table(events),
        pd.DataFrame([row for row in late if row[1]], columns=["trial", "late_frames"]),
        int((events["event"] == "sound_dropout").sum()),
    )
    if len(trials):
        if verdict.values is not None and verdict.rules == settings.rules:
            results.exclusions = verdict.values
        else:  # for the experimenter's eye only, as with a pilot
            results.exclusions = apply_exclusions(trials, settings.rules)
        results.stay = stay_table(trials)
        try:
            priors = study.priors_file(settings.priors) or BUILT_IN
            results.fit = fit(trials, settings.model, priors, seed=session.journal.start.seed)
            results.population = population(results.fit, trials)
        except Exception as error:  # the rest of the report is still wanted
            results.fit_failure = f"{type(error).__name__}: {error}"
    return results
