"""A model on a participant's choices: their likelihood, and the values behind them trial by trial."""

import pickle
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Model, get_model
from analysis.models.compiled.kernel import follow_trials, score_trials
from analysis.models.compiled.steps import FOLLOWING, SCORING, following_step, row_count, scoring_step, unpack
from analysis.models.levels import Split, parameter_rows
from analysis.models.model import rule_parameters
from analysis.models.sequences import READ, Encoded, History, encode
from analysis.support.threads import thread_map
from conditions.errors import UserError

DRAWS_A_TASK = 1 << 14
LONG_SESSION, SLOW_RATE = 400, 0.003
ROWS = row_count(SCORING)


def score(history: History, draws: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """The log-likelihood of each of draws[parameter, draw], unchecked."""
    step, out = scoring_step(history.model, dtype is np.float64), np.empty(draws.shape[1])
    arrays = history.slots, history.events, history.starts, history.contexts, history.common
    score_trials(step.address, ROWS, *arrays, np.ascontiguousarray(draws, dtype), out)
    return out


def score_closely(history: History, draws: np.ndarray) -> np.ndarray:
    """Where values hardly decay through a long session, float32's rounding adds up. Those get float64."""
    model, out = history.model, score(history, draws)
    if np.diff(history.starts.nonzero()[0], append=len(history.events)).max(initial=0) > LONG_SESSION:
        places, slow = dict(zip(model.families, history.slots.T, strict=True)), np.zeros(len(out), bool)
        for name in rule_parameters(model.values):
            source = model.fixed.get(name, name)
            slow |= (draws[places[source]].min(axis=0) if isinstance(source, str) else source) < SLOW_RATE
        if slow.any():
            out[slow] = score(history, draws[:, slow], np.float64)
    return out


@lru_cache(maxsize=8)
def recently_encoded(model: Model, pickled: bytes, split: tuple[tuple[str, str], ...]) -> Encoded:
    """An optimiser asks about one table again and again, and checking it costs as much as 10,000 vectors."""
    trials = pickle.loads(pickled)
    return encode(model, trials if split else trials.filter(READ), dict(split))


def loglik(
    model: str | Model, trials: pd.DataFrame, draws: Any, split: Split = None, threads: int | None = None
) -> np.ndarray:
    """The log-likelihood of one participant's trials under each row of `draws`, a column a parameter."""
    model = get_model(model)
    data = recently_encoded(model, pickle.dumps(trials), tuple((split or {}).items()))
    if len(data.participants) > 1:
        raise UserError(
            f"loglik takes one participant's trials, and these are of {len(data.participants):,}. "
            'Call it for each of trials.groupby("participant").'
        )
    rows = parameter_rows(model, data.names, draws, np.float64 if len(trials) > LONG_SESSION else np.float32)
    scoring_step(model, False)  # compiled here once, not in every thread
    tasks = np.array_split(rows, 1 if threads == 1 else max(1, rows.shape[1] // DRAWS_A_TASK), axis=1)
    return np.concatenate(thread_map(lambda task: score_closely(data.everyone, task), tasks, threads))


def parameters_by_session(data: Encoded, parameters: Any) -> np.ndarray:
    """[session, parameter], from a row for each session or participant, or from one set for everyone."""
    values = parameter_rows(data.everyone.model, data.names, parameters, np.float64).T
    if "participant" not in parameters:
        if len(values) != 1:
            raise UserError(
                "Give one set of parameters, or a participant column that says whose each row is."
            )
        return values.repeat(len(data.session_rows), axis=0)

    keys = ["participant"]
    if "session" in parameters and "session" in data.table:
        keys.append("session")
    listed = row_labels(pd.DataFrame({key: np.ravel(parameters[key]) for key in keys}))
    wanted = row_labels(data.table[keys].iloc[data.session_rows])
    if not listed.is_unique:
        raise UserError(f"The parameters list {listed[listed.duplicated()][0]} twice. Keep one row.")
    places = listed.get_indexer(wanted)
    if (places < 0).any():
        raise UserError(f"The parameters have no row for {wanted[places.argmin()]}. Add one.")
    return values[places]


def row_labels(keys: pd.DataFrame) -> pd.Index:
    """Such as "07", or "07 (session post)"."""
    labels = keys["participant"].astype("str")
    if "session" in keys:
        labels += (" (session " + keys["session"].astype("str") + ")").fillna("")
    return pd.Index(labels)


def trialwise(model: str | Model, trials: pd.DataFrame, parameters: Any, split: Split = None) -> pd.DataFrame:
    """Values before each trial, the probabilities of its choices, and its prediction errors.

    `parameters` has a row for each participant or session, as in a fit's table,
    or is one set for everyone.
    There is a row for every trial, and an incomplete trial's is empty.
    """
    model = get_model(model)
    data = encode(model, trials, split)
    values = parameters_by_session(data, parameters)
    _, slots, events, starts, contexts, common, _ = data.everyone
    session = np.arange(len(values)).repeat(np.diff(data.session_bounds))
    by_trial = values[session[:, None], slots[contexts]]
    step, memory = following_step(model), np.empty((len(events), row_count(FOLLOWING)))
    follow_trials(step.address, events, starts, common, by_trial, memory)

    v, t = unpack(FOLLOWING, memory.T), np.arange(len(events))
    a, s, b = events >> 3, events >> 2 & 1, events >> 1 & 1
    best = v.q2.max(axis=1)
    by_first_choice = {
        "q_mb": (0.5 - v.tilt) * best[0] + (0.5 + v.tilt) * best[1],
        "q_mf0": v.q0,
        "q_mf1": v.q1,
    }
    columns = {
        "p_choice1": np.exp(-np.logaddexp(0, (1 - 2 * a) * v.first_odds)),
        "p_choice2": np.exp(-np.logaddexp(0, (1 - 2 * b) * v.second_odds[s, t])),
        "state_prediction_error": 0.5 - (2 * s - 1) * v.tilt[a, t],
        "value_prediction_error": v.errors[0],
        "reward_prediction_error": v.errors[1],
    }
    for name, q in by_first_choice.items():
        columns |= {f"{name}_chosen": q[a, t], f"{name}_other": q[1 - a, t]}
    columns |= {"q2_chosen": v.q2[s, b, t], "q2_other": v.q2[s, 1 - b, t]}
    keys = data.table[[name for name in ("participant", "session", "trial") if name in data.table]]
    return keys.join(pd.DataFrame(columns, index=keys.index[data.rows]))
