"""Terms, and the weights of contrasts among them.

Terms are built from arrays. No name or level of a user's is ever parsed as a formula.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from conditions.errors import UserError

Terms = dict[str, np.ndarray]  # each has a value a row
Weights = dict[str, float]  # by term

MAX_LEVELS = 12
MAX_TERMS = 400


class NotEstimableError(UserError):
    """These data cannot support the analysis."""

    @property
    def reason(self) -> str:
        return f"{self.args[0][0].upper()}{self.args[0][1:]}."

    def __str__(self) -> str:
        return f"This analysis cannot be run: {self.args[0]}."


def check_size(terms: int) -> None:
    if terms > MAX_TERMS:
        raise NotEstimableError(f"it would have {terms:,} terms, and the limit is {MAX_TERMS}")


def joined(left: str, right: str) -> str:
    """The name of two terms' product."""
    if left == "intercept":
        return right
    if right == "intercept":
        return left
    return f"{left}:{right}"


def interact(left: Terms, right: Terms) -> Terms:
    return {joined(a, b): left[a] * right[b] for b in right for a in left}


def cross(left: Terms, right: Terms) -> Terms:
    return left | right | interact(left, right)


def with_intercept(terms: Terms) -> Terms:
    rows = len(next(iter(terms.values())))
    return {"intercept": np.ones(rows)} | terms


def indicator(values: pd.Series, level: object) -> np.ndarray:
    return (values.to_numpy() == level).astype(float)


def levels_of(values: pd.Series) -> list:
    levels = sorted(values.unique())
    if len(levels) > MAX_LEVELS:
        raise NotEstimableError(
            f"the column {values.name} has {len(levels)} categories ({levels[0]}, …, {levels[-1]}), and "
            f"the limit is {MAX_LEVELS}; if it is meant to be a number, mend the entries that are not"
        )
    return levels


def sum_coded(values: pd.Series, levels: list) -> tuple[Terms, str]:
    """A term for each level but the first, which is -1 in all; and that in words."""
    first, *others = levels
    is_first = indicator(values, first)
    if len(others) == 1:
        terms = {str(values.name): 1 - 2 * is_first}
        return terms, f"{values.name} was coded {first} = −1, {others[0]} = +1"
    terms = {f"{values.name}[{level}]": indicator(values, level) - is_first for level in others}
    return terms, f"{values.name} was sum-coded ({first} = −1, the level in brackets = +1)"


def sum_codes(levels: list, terms: Terms) -> dict[str, Weights]:
    """Each level's values on the terms that `sum_coded` made."""
    first, *others = levels
    codes: dict[str, Weights] = {first: dict.fromkeys(terms, -1)}
    for level, own in zip(others, terms, strict=True):
        codes[level] = {term: float(term == own) for term in terms}
    return codes


def differences(levels: dict[str, Weights], prefix: str = "") -> dict[str, Weights]:
    """Every later level minus every earlier one."""
    found = {}
    for earlier, later in combinations(levels, 2):
        terms = levels[earlier] | levels[later]
        weights = {term: levels[later].get(term, 0) - levels[earlier].get(term, 0) for term in terms}
        found[f"{prefix}{later} - {prefix}{earlier}"] = weights
    return found


def product(left: Weights, right: Weights) -> Weights:
    """The contrast of one contrast across another: a difference of differences."""
    return {joined(a, b): left[a] * right[b] for a in left for b in right}
