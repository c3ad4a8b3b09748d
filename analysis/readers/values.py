"""Cells into text and numbers. Each distinct cell is read once, which is what makes large files quick."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from analysis.output import FORMULA
from conditions.errors import UserError

# While a table is read, these columns say where each row came from. No header can give such a name.
ORIGIN = FILE, ROW, SEMICOLONS = "_file", "_row", "_semicolons"

NO_TEXT = ("", "n/a", "N/A", "NA", "#N/A", "NaN", "nan", "<NA>")
NO_VALUE = ("", "n/a", "na", "n.a.", "#n/a", "nan", "<na>", "none", "null", ".", "-")
NUMBER = r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,2})?"
THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def place(frame: pd.DataFrame, position: int) -> str:
    if FILE in frame:
        return f"{frame[FILE].iloc[position]}, row {frame[ROW].iloc[position]}"
    return f"Row {position + 1} of the table"


def refuse(frame: pd.DataFrame, wrong: Any, column: str, problem: str) -> None:
    """Stop at the first wrong row, if there is one."""
    if wrong.any():
        first, count = int(np.argmax(wrong)), int(wrong.sum())
        cell = frame[column].iloc[first]
        shown = "empty" if pd.isna(cell) or not str(cell).strip() else repr(str(cell).strip()[:60])
        others = f" ({count:,} rows are like this)" if count > 1 else ""
        raise UserError(f"{place(frame, first)}: {column} is {shown}{others}. {problem}")


def listed(names: Iterable[Any], most: int = 10) -> str:
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def by_distinct(cells: pd.Series, read: Callable[[pd.Series], pd.Series]) -> pd.Series:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    values = read(pd.Series(distinct).astype("str").fillna("").str.strip())
    return pd.Series(values.array.take(codes), index=cells.index, copy=False)


def as_text(cells: pd.Series, empty: Collection[str] = NO_TEXT) -> pd.Series:
    """Without the apostrophe that keeps a spreadsheet from reading text as a formula or a number."""

    def read(text: pd.Series) -> pd.Series:
        guarded = text.str.match(f"'(?:{FORMULA}|[0-9]+$)")
        return text.mask(guarded, text.str[1:].str.strip()).mask(text.isin(empty))

    return by_distinct(cells, read)


def parse_numbers(text: pd.Series) -> pd.Series:
    """NaN for what is empty, and infinity for what is no number."""
    text = text.str.replace("\N{MINUS SIGN}", "-")
    valid = text.str.fullmatch(NUMBER).to_numpy()
    numbers = np.full(len(text), np.inf)
    numbers[valid] = text[valid].str.replace(",", ".").str.lstrip("+").astype("float64[pyarrow]")
    numbers[~valid] = np.where(text[~valid].str.lower().isin(NO_VALUE), np.nan, np.inf)
    return pd.Series(numbers)


def as_numbers(frame: pd.DataFrame, column: str, strict: bool = True) -> np.ndarray:
    """With a decimal point or comma. What is no number is refused, or infinite if not `strict`."""
    cells = frame[column]
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)

    def read(text: pd.Series) -> pd.Series:
        numbers = parse_numbers(text)
        commas = text[text.str.contains(",", regex=False) & np.isfinite(numbers)]
        if len(commas):
            points = text[text.str.contains(".", regex=False) & np.isfinite(numbers)]
            decimal = SEMICOLONS in frame and frame[SEMICOLONS].iloc[0]
            decimal = decimal or not commas.str.fullmatch(THOUSANDS).all()
            doubtful = points[points.str.fullmatch(THOUSANDS)] if decimal else commas
            if len(doubtful):
                problem = "That mark may be a decimal one or part the thousands. Write all numbers as 1234.5."
                refuse(frame, cells.astype("str").str.strip().isin(doubtful), column, problem)
        return numbers

    numbers = by_distinct(cells, read).to_numpy()
    if strict:
        refuse(frame, np.isinf(numbers), column, "It must be a number, or empty.")
    return numbers


def as_found(frame: pd.DataFrame, column: str, notes: list[str]) -> pd.Series:
    """A column of the user's own: numbers if every cell is one, else text."""
    numbers = as_numbers(frame, column, strict=False)
    words = np.isinf(numbers)
    if not words.any():
        whole = ~np.isnan(numbers).all() and not np.any((numbers % 1 > 0) | (np.abs(numbers) > 2**53))
        return pd.Series(as_integers(numbers) if whole else numbers, index=frame.index)
    if np.isfinite(numbers).sum() > words.sum():
        first = int(np.argmax(words))
        notes.append(f"{place(frame, first)}: {column} is no number, so the whole column is read as text.")
    return as_text(frame[column])


def as_integers(numbers: np.ndarray) -> pd.arrays.IntegerArray:
    empty = np.isnan(numbers)
    return pd.arrays.IntegerArray(np.where(empty, 0, numbers).astype(np.int64), empty)
