"""A trial table as the arrays that the kernel reads."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.models.levels import Levels, Split, find_levels, recent_load
from analysis.models.model import RECENT_LOAD, Model
from analysis.readers import tidy
from analysis.tables.pairs import were_common
from conditions.columns import CHOICE_COLUMNS, DEFAULT_COMMON_PROBABILITY, REQUIRED

READ = (*REQUIRED, "session", "load", "common_probability")  # unless a parameter is split


class History(NamedTuple):
    """Complete trials in the order played, ready for one model."""

    model: Model
    slots: np.ndarray  # [context, parameter of the rules] -> place among a person's parameters
    events: np.ndarray  # int64: 8·choice1 + 4·state2 + 2·choice2 + reward, each 0 or 1
    starts: np.ndarray  # bool: the first complete trial of a session
    contexts: np.ndarray  # int64: the row of `slots` that applies
    common: np.ndarray  # float64: the common probability
    crossed: np.ndarray  # bool: whether each first choice commonly leads to the other number's state

    def take(self, trials: slice) -> "History":
        return History(self.model, self.slots, *(array[trials] for array in self[2:]))


@dataclass(frozen=True)
class Encoded:
    levels: Levels
    table: pd.DataFrame  # the trials, tidy
    rows: np.ndarray  # the complete ones among them
    everyone: History
    participants: list[str]
    bounds: np.ndarray  # person i has everyone's trials bounds[i] to bounds[i + 1]
    session_rows: np.ndarray  # the first row of each session in the table

    @property
    def names(self) -> tuple[str, ...]:
        """A person's parameters, with the levels of those that are split."""
        return self.levels.names

    @cached_property
    def session_bounds(self) -> np.ndarray:
        """As `bounds`, for each session."""
        return np.searchsorted(self.rows, np.append(self.session_rows, len(self.table)))

    @cached_property
    def session_keys(self) -> pd.DataFrame:
        """A row a session: `participant`, and `session` if anyone has more than one."""
        first_rows = self.table.iloc[self.session_rows].reset_index(drop=True)
        if len(self.session_rows) == len(self.participants):
            return first_rows[["participant"]]
        return first_rows[["participant", "session"]]

    def people(self) -> list[History]:
        return [self.everyone.take(slice(*ends)) for ends in pairwise(self.bounds)]

    def sessions(self) -> list[History]:
        return [self.everyone.take(slice(*ends)) for ends in pairwise(self.session_bounds)]


def numbers(table: pd.DataFrame, column: str, empty: float) -> np.ndarray:
    return table[column].to_numpy(float, na_value=empty) if column in table else np.full(len(table), empty)


def changes(codes: np.ndarray) -> np.ndarray:
    return np.diff(codes, prepend=-2) != 0


def encode(model: Model, trials: pd.DataFrame, split: Split = None) -> Encoded:
    table = tidy(trials)
    person, participants = pd.factorize(table["participant"])
    opens = changes(person) | ("session" in table and changes(pd.factorize(table["session"])[0]))
    a, s, b, r = (numbers(table, column, np.nan) for column in CHOICE_COLUMNS)
    events = 8 * (a - 1) + 4 * (s - 1) + 2 * (b - 1) + r
    rows = np.flatnonzero(~np.isnan(events))

    columns = {name: table[name].array[rows] for name in table} if split else {}
    if model.by_load:
        follows = ~opens & (np.diff(numbers(table, "trial", np.nan), prepend=np.nan) == 1)
        columns[RECENT_LOAD] = recent_load(numbers(table, "load", 0.0), follows)[rows]
    levels = find_levels(model, split, columns, len(rows))

    common = numbers(table, "common_probability", DEFAULT_COMMON_PROBABILITY)[rows]
    session = (opens.cumsum() - 1)[rows]
    went_across = (a != s)[rows]
    stated = table["transition"].array[rows] if "transition" in table else None
    crossed = went_across == were_common(went_across, session, stated)
    everyone = History(
        model, levels.slots, events[rows].astype(np.int64), changes(session), levels.contexts, common, crossed
    )
    bounds = np.searchsorted(person[rows], np.arange(len(participants) + 1))
    return Encoded(levels, table, rows, everyone, list(participants), bounds, np.flatnonzero(opens))
