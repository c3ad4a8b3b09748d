"""A trial table as the arrays that the kernel reads."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.models.levels import Split, find_levels, recent_load
from analysis.models.model import RECENT_LOAD, Model
from analysis.readers import tidy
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

    def take(self, trials: slice) -> "History":
        return History(self.model, self.slots, *(array[trials] for array in self[2:]))


@dataclass(frozen=True)
class Encoded:
    names: tuple[str, ...]  # a person's parameters, with the levels of those that are split
    table: pd.DataFrame  # the trials, tidy
    rows: np.ndarray  # the complete ones among them
    everyone: History
    participants: list[str]
    bounds: np.ndarray  # person i has everyone's trials bounds[i] to bounds[i + 1]

    def people(self) -> list[History]:
        return [self.everyone.take(slice(*ends)) for ends in pairwise(self.bounds)]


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
    names, slots, contexts = find_levels(model, split, columns, len(rows))

    common = numbers(table, "common_probability", DEFAULT_COMMON_PROBABILITY)[rows]
    everyone = History(
        model, slots, events[rows].astype(np.int64), changes(opens.cumsum()[rows]), contexts, common
    )
    bounds = np.searchsorted(person[rows], np.arange(len(participants) + 1))
    return Encoded(names, table, rows, everyone, list(participants), bounds)
