"""The further parts that the field uses. Any model can take them: `model.plus(extras.lapse, name="mine")`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analysis.models.parts import Column, Memory, Rate, Real, Trial, Value, key_pressed
from analysis.models.rules import Rule


@dataclass(frozen=True, kw_only=True)
class Extra:
    """Something that is added to a model. Give it only the rules that it needs.

    Args:
        first_choice: `rule(v, ...)`, which returns what is added to the first choice's log odds.
        second_choice: `rule(v, s, ...)`, the same for the second choice in state s.
        learning: `rule(v, t, ...)`, which runs on each trial after the model's own learning.
        both_choices: `rule(odds, ...)`, which takes either choice's summed log odds and returns new ones.
        memory: {name: shape} of what these rules remember.
    """

    first_choice: Rule | None = None
    second_choice: Rule | None = None
    learning: Rule | None = None
    both_choices: Rule | None = None
    memory: Mapping[str, Any] = field(default_factory=dict, hash=False)


# A choice trace: a running mean of past choices, with option 1 as +1 and option 0 as −1.


def learn_first_trace(v: Memory, t: Trial, trace_rate: Rate) -> None:
    v.trace1 += trace_rate * (2 * t.a - 1 - v.trace1)


def follow_first_trace(v: Memory, beta_trace1: Real) -> Value:
    return beta_trace1 * v.trace1


def learn_second_trace(v: Memory, t: Trial, trace_rate: Rate) -> None:
    """Each second state has its own, which changes only when that state is visited."""
    v.trace2[t.s] += trace_rate * (2 * t.b - 1 - v.trace2[t.s])


def follow_second_trace(v: Memory, s: int, beta_trace2: Real) -> Value:
    return beta_trace2 * v.trace2[s]


choice_trace = Extra(first_choice=follow_first_trace, learning=learn_first_trace, memory={"trace1": ()})
second_trace = Extra(second_choice=follow_second_trace, learning=learn_second_trace, memory={"trace2": (2,)})


# Repeating the choice that was last made in this second state, as `stick` does at the first stage.


def note_second_choice(v: Memory, t: Trial) -> None:
    v.rep2[t.s] = 2 * t.b - 1


def repeat_second_choice(v: Memory, s: int, stick2: Real) -> Value:
    return stick2 * v.rep2[s]


second_stick = Extra(second_choice=repeat_second_choice, learning=note_second_choice, memory={"rep2": (2,)})


# Inertia: whoever has been repeating their first choice goes on repeating, and whoever has not, switching.

INERTIA_RATE = 0.15  # so about the last seven trials count. Choices say too little to fit it for each person


def note_staying(v: Memory, t: Trial) -> None:
    """A running mean, with a stay as +1 and a switch as −1."""
    choice = 2 * t.a - 1
    v.staying += INERTIA_RATE * (choice * v.previous - v.staying)
    v.previous = choice


def keep_going(v: Memory, inertia: Real) -> Value:
    return inertia * v.staying * v.rep


inertia = Extra(first_choice=keep_going, learning=note_staying, memory={"staying": (), "previous": ()})


# Biases: for one of the two first pictures, and for the right-hand key at both stages.


def prefer_picture(v: Memory, bias: Real) -> Value:
    return bias


def prefer_right_first(v: Memory, side1: Column, right_bias: Real) -> Value:
    return right_bias * side1


def prefer_right_second(v: Memory, s: int, side2: Column, right_bias: Real) -> Value:
    return right_bias * side2


bias = Extra(first_choice=prefer_picture)
side_bias = Extra(first_choice=prefer_right_first, second_choice=prefer_right_second)


# Repeating a side or a key, whichever picture is there now.


def note_first_side(v: Memory, t: Trial, side1: Column) -> None:
    v.last_side = key_pressed(t.a, side1)


def repeat_first_side(v: Memory, side1: Column, side_stick: Real) -> Value:
    """The side of the last trial's first choice."""
    return side_stick * v.last_side * side1


def note_second_key(v: Memory, t: Trial, side2: Column) -> None:
    v.last_key = key_pressed(t.b, side2)


def repeat_last_key(v: Memory, side1: Column, key_stick: Real) -> Value:
    """The key that was pressed last, which is that of the last trial's second choice."""
    return key_stick * v.last_key * side1


side_repetition = Extra(first_choice=repeat_first_side, learning=note_first_side, memory={"last_side": ()})
key_repetition = Extra(first_choice=repeat_last_key, learning=note_second_key, memory={"last_key": ()})


# A lapse: on that share of choices, the learner tosses a coin.


def with_lapse(odds: Value, lapse: Rate) -> Value:
    """p becomes (1 − lapse)·p + lapse/2. It is worked out so that no 1 − p loses its digits."""
    against = np.exp(-abs(odds))  # the odds of the less likely option
    likelier = (1 - lapse / 2) + (lapse / 2) * against
    other = (1 - lapse / 2) * against + lapse / 2
    size = np.log(likelier / np.maximum(other, 1e-36))
    return np.where(odds < 0, -size, size)


lapse = Extra(both_choices=with_lapse)
