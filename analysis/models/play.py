"""Models that play the task."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Model, get_model
from analysis.models.compiled.kernel import play_trials
from analysis.models.compiled.steps import FOLLOWING, following_step, row_count
from analysis.models.levels import Split, find_levels, parameter_rows, recent_load
from analysis.models.model import RECENT_LOAD
from conditions.columns import DEFAULT_COMMON_PROBABILITY
from conditions.errors import UserError


def play(
    model: str | Model,
    parameters: pd.DataFrame,
    state2: np.ndarray,
    reward: np.ndarray,
    rng: np.random.Generator,
    columns: Mapping[str, Any] | None = None,
    common_probability: float = DEFAULT_COMMON_PROBABILITY,
    skipped: np.ndarray | None = None,
    split: Split = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Both choices, as 0 or 1 by [person, trial], on state2[person, trial, choice1] and
    reward[person, trial, state2, choice2].

    `parameters` has a row a person. `columns` are by [person, trial] too, for `load` and those in `split`.
    A skipped trial gets choices but teaches nothing.
    """
    model, columns = get_model(model), columns or {}
    shape = people, trials = state2.shape[:2]
    if (
        state2.shape != (*shape, 2)
        or reward.shape != (*shape, 2, 2)
        or (state2 >> 1).any()
        or (reward >> 1).any()
    ):
        raise UserError("state2 must be [person, trial, 2] and reward [person, trial, 2, 2], of 0s and 1s.")

    def flat(values: Any) -> np.ndarray:
        return np.broadcast_to(values, shape).ravel()

    used = (split or {}).values()
    by_trial = {name: flat(values) if name in used else values for name, values in columns.items()}
    if model.by_load:
        by_trial[RECENT_LOAD] = recent_load(flat(columns.get("load", 0)), flat(np.arange(trials) > 0))
    levels = find_levels(model, split, by_trial, people * trials)
    values = parameter_rows(model, levels.names, parameters, np.float64).T
    if len(values) != people:
        raise UserError(f"There are {len(values):,} rows of parameters for {people:,} people. Give one each.")

    skips = False if skipped is None else skipped
    contexts = levels.contexts.reshape(shape)
    return choose(model, values[:, levels.slots], contexts, common_probability, state2, reward, skips, rng)


def choose(
    model: Model,
    table: np.ndarray,
    contexts: np.ndarray,
    common: Any,
    state2: np.ndarray,
    reward: np.ndarray,
    skipped: Any,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """As `play`, unchecked, from table[person, context, parameter] and contexts[person, trial]."""
    step, shape = following_step(model), contexts.shape
    choices = np.empty((2, *shape), np.int8)
    play_trials(
        step.address,
        row_count(FOLLOWING),
        np.array(table, float, order="C"),
        np.array(contexts, order="C"),
        np.full(shape, common, float),
        np.array(state2, np.int8, order="C"),
        np.array(reward, np.int8, order="C"),
        np.full(shape, skipped, bool),
        rng.logistic(size=(*shape, 2)),
        choices,
    )
    return choices[0], choices[1]
