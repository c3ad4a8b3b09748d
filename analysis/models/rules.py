"""What a rule asks for, read from its arguments: parameters, and columns of the trial table."""

import inspect
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from conditions.errors import UserError

Rule = Callable[..., Any]
RANGES = {"beta": (0.0, 1.0), "gamma": (0.0, 1e6), "normal": (-1e6, 1e6)}  # of each family of parameters
NUMBERS = "column"  # what `parts.Column` is annotated with

USE_SIDES = "Take side1 or side2, which say where the options stood: see parts.key_pressed."
# Simulation and the scores change what happened on a trial, so no rule may read it from the table.
OUTCOMES = {
    "choice1": "A learning rule has it as t.a.",
    "state2": "A learning rule has it as t.s.",
    "choice2": "A learning rule has it as t.b.",
    "reward": "A learning rule has it as t.r.",
    "transition": "A learning rule has t.a and t.s, and the learner's belief in v.tilt.",
    "key1": USE_SIDES,
    "key2": USE_SIDES,
}


class Reading(NamedTuple):
    """A number that a rule takes from each trial: a column's value, or whether it has a certain level."""

    column: str
    level: str | None = None


def rule_name(rule: Rule) -> str:
    return getattr(rule, "__name__", repr(rule))


@cache
def annotations(rule: Rule) -> dict[str, Any]:
    """Each annotated argument's family, or how it is read from the trial table."""
    found = {}
    for name, argument in inspect.signature(rule, eval_str=True).parameters.items():
        if hasattr(argument.annotation, "__metadata__"):
            found[name] = argument.annotation.__metadata__[0]
    return found


@cache
def rule_parameters(rule: Rule) -> dict[str, str]:
    """Each parameter that the rule names, with the family that its annotation gives."""
    return {name: note for name, note in annotations(rule).items() if note in RANGES}


@cache
def rule_readings(rule: Rule) -> dict[str, Reading]:
    """Each argument that comes from the trial table."""
    readings = {}
    for name, note in annotations(rule).items():
        if isinstance(note, Reading):
            readings[name] = note
        elif note == NUMBERS:
            readings[name] = Reading(name)
    return readings


def check_rule(rule: Rule, role: str, leading: tuple[str, ...], model: str) -> None:
    """A rule begins with the `leading` arguments of its role, and annotates all the others."""
    pattern = f"def NAME({', '.join(leading)}, rate: parts.Rate)"
    if not callable(rule):
        raise UserError(f"{model}: its {role} rule is {rule!r}. Give a function, as in {pattern}.")
    place = f"{model}: the {role} rule {rule_name(rule)}"
    arguments = list(inspect.signature(rule).parameters.values())
    declared = rule_parameters(rule).keys() | rule_readings(rule).keys()
    first = [argument.name for argument in arguments[: len(leading)]]
    if len(first) < len(leading) or declared.intersection(first):
        raise UserError(f"{place} must take {' and '.join(leading)} first, as in {pattern}.")
    for argument in arguments[len(leading) :]:
        if argument.name not in declared and argument.default is argument.empty:
            raise UserError(
                f"{place} does not say what {argument.name} is. It is given {' and '.join(leading)}. "
                f"Write {argument.name}: parts.Rate (0 to 1), parts.Positive or parts.Real for a parameter, "
                "or parts.Column for a column of the trial table."
            )
    for reading in rule_readings(rule).values():
        if reading.column in OUTCOMES:
            raise UserError(
                f"{place} reads {reading.column}, which depends on the choices. {OUTCOMES[reading.column]}"
            )


def failure(rule: Rule, error: Exception) -> str:
    """What went wrong in a rule, and on which line of the rule's own file."""
    file = getattr(getattr(rule, "__code__", None), "co_filename", None)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f"the rule {rule_name(rule)}"
    if frames:
        place += f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
    if isinstance(error, UserError):
        return f"{place}: {error}"
    return f"{place} failed with {type(error).__name__}: {error}. Correct that line."


def not_a_number(model: str, when: str) -> UserError:
    return UserError(
        f"{model}'s log odds are not a number {when}. Look in its rules for 0 / 0, or for the log or root "
        "of something negative. Memory begins at 0, unless a `start` rule sets it."
    )
