"""The numbers that a model's rules take from each trial."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.models.levels import label_of
from analysis.models.model import Model
from analysis.models.rules import Reading
from conditions.columns import COLUMNS
from conditions.errors import UserError, suggest

# Where option 1 stood is worked out from the key that was pressed, and the option that it chose.
SIDES = {"side1": ("key1", "choice1"), "side2": ("key2", "choice2")}


def columns_read(model: Model) -> list[str]:
    """The columns of a trial table that the model's rules need."""
    names: list[str] = []
    for reading in model.readings:
        names += SIDES.get(reading.column, [reading.column])
    return list(dict.fromkeys(names))


def readings_of_table(model: Model, table: pd.DataFrame, rows: np.ndarray) -> list[np.ndarray]:
    """An array for each of the model's readings, on these rows of a tidy trial table."""
    if not len(rows):
        return [np.zeros(0) for _ in model.readings]
    for name in columns_read(model):
        if name not in table:
            raise UserError(
                f"{model.name} reads the column {name}, which these trials lack. Add it, or take a model "
                f"that does not read it. {suggest(name, [str(column) for column in table])}"
            )
    arrays = []
    for reading in model.readings:
        if reading.column in SIDES:
            source, choice = SIDES[reading.column]
            key = table[source].iloc[rows].map({"left": -1.0, "right": 1.0}).to_numpy(float)
            numbers = key * np.where(table[choice].iloc[rows] == 2, 1, -1)
        else:
            source = reading.column
            numbers = as_numbers(model, reading, table[source].iloc[rows])
        if not np.isfinite(numbers).all():
            row = table.iloc[rows[np.isfinite(numbers).argmin()]]
            raise UserError(
                f"{model.name} reads {source}, which has no value on trial {row['trial']} of participant "
                f"{row['participant']}. Fill it in on every complete trial."
            )
        arrays.append(numbers)
    return arrays


def readings_of_schedule(
    model: Model, columns: Mapping[str, Any], shape: tuple[int, ...]
) -> list[np.ndarray]:
    """The same for trials that are yet to be played, as arrays by [person, trial]."""
    columns = {"trial": np.arange(1, shape[1] + 1), **columns}
    arrays = []
    for reading in model.readings:
        if reading.column not in columns:
            raise UserError(
                f"{model.name} reads {reading.column}, which this protocol does not plan, so it cannot be "
                f"simulated here. Take a protocol that has it. This one has {', '.join(columns)}."
            )
        planned = columns[reading.column]
        cells = pd.Series(np.broadcast_to(planned, shape).ravel())
        cells = cells.mask(np.broadcast_to(np.ma.getmaskarray(planned), shape).ravel())
        numbers = as_numbers(model, reading, cells)
        if not np.isfinite(numbers).all():
            raise UserError(
                f"{model.name} reads {reading.column}, which is empty on some trials. Read one of its "
                f'levels, as in parts.level("{reading.column}", 1).'
            )
        arrays.append(numbers.reshape(shape))
    return arrays


def as_numbers(model: Model, reading: Reading, cells: pd.Series) -> np.ndarray:
    if reading.level is not None:
        known = (
            [label_of(level) for level in COLUMNS[reading.column].levels] if reading.column in COLUMNS else []
        )
        if known and reading.level not in [*known, "none"]:
            raise UserError(
                f"{model.name}: {reading.column} is never {reading.level}. {suggest(reading.level, known)}"
            )
        codes, levels = pd.factorize(cells, use_na_sentinel=False)
        return np.array([label_of(level) == reading.level for level in levels], float)[codes]
    numbers = pd.to_numeric(cells, errors="coerce")
    words = cells[numbers.isna() & cells.notna()]
    if len(words):
        raise UserError(
            f"{model.name} reads {reading.column} as a number, and it holds {words.iloc[0]!r}. Annotate the "
            f'argument with parts.level("{reading.column}", "{words.iloc[0]}"), which gives 1 or 0.'
        )
    return numbers.to_numpy(float, na_value=np.nan)
