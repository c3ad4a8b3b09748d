"""--rows: keeping some rows of the user's tables, by the tables' own columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.readers.layout import TableOptions
from analysis.readers.sheets import Sheet, name_key
from analysis.readers.values import as_codes, count_codes, parse_numbers, spell
from analysis.readers.where import OPERATORS
from conditions.errors import UserError, listed


def keep_rows(sheets: Sequence[Sheet], layout: TableOptions, notes: list[str]) -> list[Sheet]:
    """The sheets that have rows which meet --rows, with only those."""
    if not layout.rows:
        return list(sheets)
    alternatives = [
        np.all([_compare(column_of(sheets, name), name, sign, value) for name, sign, value in all_of], axis=0)
        for all_of in layout.row_conditions
    ]
    kept = np.any(alternatives, axis=0)
    if not kept.any():
        raise UserError(f"--rows keeps no row of {listed(sheet.name for sheet in sheets)}. Check its values.")
    notes.append(f"--rows kept {kept.sum():,} of the tables' {len(kept):,} rows, those with {layout.rows}.")
    _name_the_lost(sheets, kept, layout, notes)
    ends = np.cumsum([len(sheet.rows) for sheet in sheets])
    return [
        replace(sheet, cells=sheet.cells.filter(own), rows=sheet.rows[own])
        for sheet, own in zip(sheets, np.split(kept, ends[:-1]), strict=True)
        if own.any()
    ]


def column_of(sheets: Sequence[Sheet], name: str) -> pd.Series:
    """One column of all the sheets, as codes."""
    chunks = []
    for sheet in sheets:
        keys = [name_key(own) for own in sheet.header]
        if name_key(name) not in keys:
            raise UserError(
                f"--rows names {name}, which {sheet.name} lacks. Its columns are {listed(sheet.header, 60)}."
            )
        chunks += sheet.cells.column(keys.index(name_key(name))).chunks
    return as_codes(pa.chunked_array(chunks, pa.large_string()).to_pandas())


def _compare(cells: pd.Series, name: str, sign: str, typed: str) -> np.ndarray:
    """An empty cell equals "" and nothing else, and is neither more nor less than a number."""
    value = spell(pd.Series([typed], dtype="str"))[0]
    codes = pd.Series(cells.cat.categories, dtype="str")
    numbers = parse_numbers(codes)
    target = parse_numbers(pd.Series([typed], dtype="str"))[0]
    found = listed(count_codes(cells))
    if sign in ("==", "=", "!="):
        equal = cells.isna() if pd.isna(value) else cells.isin(codes[codes == value])
        if np.isfinite(target):
            equal = cells.isin(codes[numbers == target])
        comparable = pd.isna(value) or (np.isfinite(target) and np.isfinite(numbers).any())
        if not equal.any() and not comparable:  # a slip of the pen must not keep the practice
            raise UserError(f"--rows: no row has {name} {typed!r}. The column has {found}.")
        return (~equal if sign == "!=" else equal).to_numpy()
    if not np.isfinite(target) or np.isinf(numbers).any():
        raise UserError(
            f"--rows cannot use {sign} on {name} and {typed!r}, as it needs numbers. The column has {found}."
        )
    return cells.isin(codes[OPERATORS[sign](numbers, target)]).to_numpy()


def _name_the_lost(sheets: Sequence[Sheet], kept: np.ndarray, layout: TableOptions, notes: list[str]) -> None:
    everyone: dict[str, None] = {}
    left: set[str] = set()
    start = 0
    for sheet in sheets:
        own = kept[start : start + len(sheet.rows)]
        start += len(sheet.rows)
        names = layout.rename(sheet.header)
        if "participant" in names:
            people = sheet.cells.column(names.index("participant"))
        else:
            people = pa.array([sheet.stem] * len(own))
        everyone |= dict.fromkeys(people.unique().to_pylist())
        left.update(people.filter(own).unique().to_pylist())
    if lost := [person for person in everyone if person.strip() and person not in left]:
        notes.append(f"--rows left out every row of {listed(lost, 30)}.")
