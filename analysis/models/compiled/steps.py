"""What a model does on one trial, compiled for each of the sixteen things that a trial can be."""

import math
from collections.abc import Callable, Mapping
from copy import copy
from functools import lru_cache, partial
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np

from analysis.models.compiled.kernel import WIDTH
from analysis.models.compiled.simd import Step, exp2
from analysis.models.model import Model
from analysis.models.parts import MEMORY, Memory, Trial, Value

Layout = Mapping[str, tuple[int, ...]]
EVENTS = list(product((0, 1), repeat=4))  # a trial's event is 8·choice1 + 4·state2 + 2·choice2 + reward

# Memory for the likelihood, which is exp(−surprise) / (1 + excess).
SCORING: Layout = {"surprise": (), "excess": (), "against": (2,), **MEMORY}
# Memory for following one learner.
FOLLOWING: Layout = {"first_odds": (), "second_odds": (2,), "errors": (2,), **MEMORY}
# Memory for the two scores. `probed` stands where the kernel expects it.
PROBING: Layout = {"probed": (2,), **MEMORY}


def row_count(layout: Layout) -> int:
    return sum(math.prod(shape) for shape in layout.values())


def unpack(layout: Layout, rows: np.ndarray) -> Memory:
    """Name the rows."""
    pieces = np.split(rows, np.cumsum([math.prod(shape) for shape in layout.values()])[:-1])
    shaped = (x.reshape(shape + rows.shape[1:])[()] for x, shape in zip(pieces, layout.values(), strict=True))
    return SimpleNamespace(**dict(zip(layout, shaped, strict=True)))


def score_and_learn(model: Model, v: Memory, parameters: Mapping[str, Value], t: Trial) -> None:
    first, second = model.first_odds(v, parameters), model.second_odds(v, parameters, t.s)
    v.against[:] = -first if t.a else first, -second if t.b else second
    model.learn(v, parameters, t)


def tally(model: Model, v: Memory, parameters: Mapping[str, Value], t: Trial) -> None:
    """With x the log odds against a choice, −log p = max(x, 0) + log(1 + exp(−|x|)). The log can wait.

    It is a pass of its own because the processor overlaps short chains of arithmetic, but not long ones.
    """
    for x in v.against:
        v.surprise += np.maximum(x, 0)
        small = exp2(abs(x) * -math.log2(math.e))
        v.excess += small * v.excess + small


def learn(model: Model, v: Memory, parameters: Mapping[str, Value], t: Trial) -> None:
    v.errors[0], v.errors[1] = model.learn(v, parameters, t)


def forecast(model: Model, v: Memory, parameters: Mapping[str, Value], t: Trial) -> None:
    v.first_odds = model.first_odds(v, parameters)
    for state in (0, 1):
        v.second_odds[state] = model.second_odds(v, parameters, state)


def learn_only(model: Model, v: Memory, parameters: Mapping[str, Value], t: Trial) -> None:
    model.learn(v, parameters, t)


def probe(model: Model, v: Memory, parameters: Mapping[str, Value], t: Trial) -> None:
    """What each state and reward after the first choice t.a would do to the odds of making it again.

    It takes state t.a for the common one. Where the other is, the kernel turns the first result's sign.
    """
    reward_effect = {}
    for state in (0, 1):
        chance_of_1 = 1 / (1 + np.exp(-model.second_odds(v, parameters, state)))
        by_choice = []
        for choice in (0, 1):
            paid, unpaid = (
                odds_of_staying(model, v, parameters, t._replace(s=state, b=choice, r=reward))
                for reward in (1, 0)
            )
            by_choice.append(paid - unpaid)
        reward_effect[state] = by_choice[0] + chance_of_1 * (by_choice[1] - by_choice[0])
    v.probed[0] = (reward_effect[t.a] - reward_effect[t.u]) / 4
    v.probed[1] = (reward_effect[t.a] + reward_effect[t.u]) / 4


def odds_of_staying(model: Model, v: Memory, parameters: Mapping[str, Value], t: Trial) -> Value:
    """The log odds with which a copy of the learner, having learnt this trial, repeats its first choice."""
    twin = SimpleNamespace(**{name: copy(value) for name, value in vars(v).items()})
    model.learn(twin, parameters, t)
    odds = model.first_odds(twin, parameters)
    return odds if t.a else -odds


def compile_step(
    model: Model, layout: Layout, actions: list[tuple[Callable, tuple]], lanes: int, double: bool
) -> Step:
    def case(action: Callable, event: tuple, rows: list, parameters: list, common: Value) -> list[Any]:
        a, s, b, r = event
        v = unpack(layout, np.fromiter(rows, object))
        action(model, v, dict(zip(model.families, parameters, strict=True)), Trial(a, 1 - a, s, b, r, common))
        return [x for name in layout for x in (getattr(v, name).flat if layout[name] else [getattr(v, name)])]

    cases = [partial(case, *action) for action in actions]
    return Step(cases, row_count(layout), len(model.families), lanes, double)


# A step's code is freed with it, so whoever runs one holds on to it.
@lru_cache(maxsize=64)
def scoring_step(model: Model, double: bool) -> Step:
    """For many parameter vectors at once. The case after the events is the tally."""
    cases = [*((score_and_learn, event) for event in EVENTS), (tally, EVENTS[0])]
    return compile_step(model, SCORING, cases, WIDTH, double)


@lru_cache(maxsize=64)
def following_step(model: Model) -> Step:
    """For one parameter vector. The case after the events is the forecast."""
    return compile_step(
        model, FOLLOWING, [*((learn, event) for event in EVENTS), (forecast, EVENTS[0])], 1, True
    )


@lru_cache(maxsize=64)
def probing_step(model: Model, double: bool) -> Step:
    """For many parameter vectors at once. The cases after the events probe first choice 0, and 1."""
    cases = [*((learn_only, event) for event in EVENTS), (probe, (0, 0, 0, 0)), (probe, (1, 0, 0, 0))]
    return compile_step(model, PROBING, cases, WIDTH, double)
