"""Models that play the task."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Model, get_model
from analysis.models.compiled.kernel import play_trials
from analysis.models.compiled.steps import following_step
from analysis.models.levels import Split, find_levels, parameter_rows, recent_load
from analysis.models.model import RECENT_LOAD
from analysis.models.readings import readings_of_schedule
from analysis.models.rules import not_a_number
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
    """Both choices, as 0 or 1 by [person, trial].

    Args:
        model: A built-in model's name, or your own `Model`.
        parameters: A row a person.
        state2: [person, trial, choice1]: the state that each first choice would lead to.
        reward: [person, trial, state2, choice2]: what each second choice would pay.
        rng: The source of chance.
        columns: {name: [person, trial]}, for `load`, `stretch`, those in `split` and those the rules read.
        common_probability: The protocol's.
        skipped: [person, trial]: the trials that get choices, but teach nothing.
        split: {parameter: column}, for parameters that have a value for each level of a column.
    """
    model = get_model(model)
    columns = columns or {}
    shape = state2.shape[:2]
    people, trials = shape
    has_shapes = state2.shape == (*shape, 2) and reward.shape == (*shape, 2, 2)
    if not has_shapes or not all(((x == 0) | (x == 1)).all() for x in (state2, reward)):
        raise UserError("state2 must be [person, trial, 2] and reward [person, trial, 2, 2], of 0s and 1s.")

    def flat(values: Any) -> np.ndarray:
        return np.broadcast_to(values, shape).ravel()

    used = (split or {}).values()
    by_trial = {name: flat(values) if name in used else values for name, values in columns.items()}
    if model.by_load:
        same_stretch = np.diff(flat(columns.get("stretch", 1)), prepend=0) == 0
        follows = flat(np.arange(trials) > 0) & same_stretch
        by_trial[RECENT_LOAD] = recent_load(flat(columns.get("load", 0)), follows)
    levels = find_levels(model, split, by_trial, people * trials)
    values = parameter_rows(model, levels.names, parameters, np.float64).T
    if len(values) != people:
        raise UserError(f"There are {len(values):,} rows of parameters for {people:,} people. Give one each.")

    readings = readings_of_schedule(model, columns, shape)
    return choose(
        model,
        table=values[:, levels.slots],
        contexts=levels.contexts.reshape(shape),
        numbers=np.stack([np.full(shape, common_probability), *readings], axis=-1),
        state2=state2,
        reward=reward,
        skipped=False if skipped is None else skipped,
        rng=rng,
    )


def choose(
    model: Model,
    *,
    table: np.ndarray,
    contexts: np.ndarray,
    numbers: np.ndarray,
    state2: np.ndarray,
    reward: np.ndarray,
    skipped: Any,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """As `play`, unchecked, from table[person, context, parameter] and numbers[person, trial, number]."""
    step = following_step(model)
    shape = contexts.shape
    choices = np.empty((2, *shape), np.int8)
    all_numbers = play_trials(
        step.address,
        step.rows,
        np.array(table, float, order="C"),
        np.array(contexts, order="C"),
        np.ascontiguousarray(numbers, float),
        np.array(state2, np.int8, order="C"),
        np.array(reward, np.int8, order="C"),
        np.full(shape, skipped, bool),
        rng.logistic(size=(*shape, 2)),
        choices,
    )
    if not all_numbers:
        raise not_a_number(model.name, "for one of the simulated participants")
    return choices[0], choices[1]
