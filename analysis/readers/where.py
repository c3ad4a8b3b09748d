"""Conditions such as "age >= 18 and group == dual", read without running them as code."""

import operator
import re

import numpy as np
import pandas as pd

from analysis.readers.sheets import snake
from analysis.readers.values import parse_numbers
from conditions.errors import UserError, listed

OPERATORS = {"==": operator.eq, "=": operator.eq, "!=": operator.ne, "<=": operator.le, ">=": operator.ge}
OPERATORS |= {"<": operator.lt, ">": operator.gt}
COMPARISON = re.compile(
    r"""\s*([^<>=!"']+?)\s*([<>=!]=|[<>=])\s*(?:"([^"]*)"|'([^']*)'|([^<>=!"'|&]+?))(?:\s+(and|or)\s|\s*$)""",
    re.I,
)
Criterion = tuple[str, str, str]  # column, operator, value


def parse_where(where: str, option: str = "--where") -> list[list[Criterion]]:
    """Alternatives, each a list of comparisons that must all hold. Nothing in it is run as code."""
    clauses: list[list[Criterion]] = [[]]
    position = 0
    joiner = "and"
    while joiner:
        match = COMPARISON.match(where, position)
        if not match or re.search(r"^\(|\s(and|or)$", f"{match[1]} {match[5]}", re.I):
            raise UserError(
                f"{option} cannot read {where[position:]!r}. Write comparisons joined by 'and' or 'or', "
                'without brackets, such as "age >= 18 and group == dual".'
            )
        clauses[-1].append((snake(match[1]), match[2], match[3] or match[4] or match[5] or ""))
        position = match.end()
        joiner = (match[6] or "").lower()
        if joiner == "or":
            clauses.append([])
    return clauses


def evaluate_where(people: pd.DataFrame, clauses: list[list[Criterion]], notes: list[str]) -> np.ndarray:
    holds = [[_compare(people[name], sign, value) for name, sign, value in clause] for clause in clauses]
    inside = np.any([np.all(clause, axis=0) for clause in holds], axis=0)
    for name in dict.fromkeys(name for clause in clauses for name, _, _ in clause):
        if len(lacking := people["participant"][people[name].isna() & ~inside]):
            notes.append(f"--where left out {listed(lacking)}, who have no {name}.")
    return inside


def _compare(column: pd.Series, sign: str, value: str) -> np.ndarray:
    target: str | float = value
    if column.dtype.kind in "biuf":
        target = parse_numbers(pd.Series([value], dtype="str"))[0]
        if not np.isfinite(target):
            raise UserError(
                f"--where compares {column.name} with {value!r}, but it holds numbers. Give a number."
            )
    elif sign not in ("==", "=", "!="):
        raise UserError(f"--where cannot use {sign} on {column.name}, which holds text. Use == or !=.")
    elif not (column == value).any():
        values = sorted(column.dropna().unique())
        raise UserError(
            f"--where: nobody who is left has {column.name} {value!r}. There are: {listed(values)}."
        )
    return (OPERATORS[sign](column, target) & column.notna()).to_numpy(bool, na_value=False)
