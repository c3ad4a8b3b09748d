"""Checks on what a public call is given, so that a mix-up gets a message and not a traceback."""

from collections.abc import Iterable
from numbers import Integral
from types import UnionType

import pandas as pd

from conditions.errors import UserError


def expect(value: object, kind: type | UnionType, argument: str, wanted: str) -> None:
    """Refuse a value of another kind. `wanted` says in words what the argument must be."""
    if not isinstance(value, kind):
        raise UserError(f"{argument} must be {wanted}, but is of the type {type(value).__name__}.")


def expect_trials(trials: object) -> None:
    wanted = "a trial table, such as analysis.read_trials(path) or analysis.select(data).trials"
    expect(trials, pd.DataFrame, "trials", wanted)


def expect_seed(seed: int) -> None:
    expect(seed, Integral, "seed", "a whole number")
    if seed < 0:
        raise UserError(f"The seed is {seed}. Take a whole number from 0 up.")


def as_names(given: Iterable[str] | str | None, argument: str) -> list[str]:
    """One name, several or none, as a list."""
    if given is None:
        return []
    if isinstance(given, str):
        return [given] if given else []
    expect(given, Iterable, argument, "a name or a list of names")
    names = list(given)
    for name in names:
        expect(name, str, f"Each of {argument}", "a name, in quotes")
    return names
