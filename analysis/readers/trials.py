"""What makes a table a trial table: its types, its order and its checks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from analysis.readers.values import ORIGIN, as_integers, as_numbers, as_text, place, refuse
from conditions.columns import BLOCK_COLUMNS, COLUMNS, DEFAULT_COMMON_PROBABILITY, REQUIRED, Column
from conditions.errors import UserError, listed

MAX_TRIAL = 100_000
MAX_COUNT = 10**9


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with the dtypes of COLUMNS, checked, in order of participant, session and trial."""
    trials = _typed(frame, COLUMNS, REQUIRED, filled=("participant", "trial"))
    number = trials["trial"].to_numpy(np.int64)
    refuse(frame, (number < 1) | (number > MAX_TRIAL), "trial", f"It must be from 1 to {MAX_TRIAL:,}.")
    if "common_probability" in trials:
        common = trials["common_probability"].to_numpy(float, na_value=DEFAULT_COMMON_PROBABILITY)
        refuse(frame, (common < 0.5) | (common > 1), "common_probability", "It must be from 0.5 to 1.")
        trials["common_probability"] = common
    key = _ranks(trials["participant"])
    if "session" in trials:
        session = _ranks(trials["session"]) + 1
        key = key * (session.max(initial=0) + 1) + session
    key = key * (MAX_TRIAL + 1) + number
    if not (np.diff(key) > 0).all():
        order = np.argsort(key, kind="stable")
        for repeat in np.flatnonzero(np.diff(key[order]) == 0)[:1]:
            first, second = order[repeat : repeat + 2]
            raise UserError(
                f"{place(frame, second)}: trial {number[second]} of participant "
                f"{trials['participant'].iloc[second]} is repeated (first at {place(frame, first)}). "
                "Remove one, or tell them apart by a session column or another ID."
            )
        trials = trials.take(order)
    return trials.reset_index(drop=True)


def tidy_blocks(frame: pd.DataFrame) -> pd.DataFrame:
    """The same for revaluation data, whose blocks keep their order within a participant."""
    blocks = _typed(frame, COLUMNS | BLOCK_COLUMNS, tuple(BLOCK_COLUMNS), filled=("participant", "condition"))
    problem = "This participant has it twice. Remove one, or tell them apart by a block or session column."
    keys = [name for name in ("participant", "session", "block", "condition") if name in blocks]
    refuse(frame, blocks.duplicated(keys), "condition", problem)
    blocks = blocks[[*BLOCK_COLUMNS, *(name for name in blocks if name not in BLOCK_COLUMNS)]]
    return blocks.sort_values("participant", kind="stable", ignore_index=True)


def _ranks(text: pd.Series) -> np.ndarray:
    return pd.factorize(text, sort=True)[0].astype(np.int64)


def _typed(
    frame: pd.DataFrame, columns: Mapping[str, Column], required: tuple[str, ...], filled: tuple[str, ...]
) -> pd.DataFrame:
    if absent := [name for name in required if name not in frame]:
        raise UserError(f"The table has no column {listed(absent)}. It needs {listed(required)}.")
    typed = {name: _column(frame, name, column) for name, column in columns.items() if name in frame}
    for name in filled:
        refuse(frame, typed[name].isna(), name, "Fill it in, or remove the row.")
    others = {name: frame[name].array for name in frame if name not in typed and name not in ORIGIN}
    return pd.DataFrame(typed | others, copy=True)


def _column(frame: pd.DataFrame, name: str, column: Column) -> pd.api.extensions.ExtensionArray:
    cells = frame[name]
    allowed = f"It must be {' or '.join(map(str, column.levels))}, or empty."
    if column.dtype == "str":
        if cells.dtype != "str":
            cells = as_text(cells.convert_dtypes(), empty=[""])  # an ID of 7.0 is 7
        if column.levels and not {*cells.dropna().unique()} <= {*column.levels}:
            refuse(frame, cells.notna() & ~cells.isin(column.levels), name, allowed)
        return cells.array
    numbers = as_numbers(frame, name)
    if column.dtype == "float64":
        return pd.arrays.NumpyExtensionArray(numbers)
    if column.levels:
        low, high = int(column.levels[0]), int(column.levels[-1])
    else:
        low, high, allowed = 0, MAX_COUNT, f"It must be from 0 to {MAX_COUNT:,}, or empty."
    refuse(frame, (numbers < low) | (numbers > high), name, allowed)
    if cells.dtype == "Int64":
        return cells.array
    refuse(frame, numbers > np.floor(numbers), name, "It must be a whole number.")
    return as_integers(numbers)
