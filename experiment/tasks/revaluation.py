"""The revaluation task: blocks of instructed actions, each followed by two queries."""

from functools import partial
from itertools import count
from typing import Any

from conditions.columns import SIDES
from conditions.records import Planned
from experiment.engine.flow import Columns, Flow
from experiment.engine.phases import Phase, Question
from stimuli import scenes
from stimuli.fractals import Fractal
from stimuli.sprites import Coin, Scene


def actions(block: Planned, swapped: int, marked: int | None = None, **place: Any) -> Scene:
    return scenes.pair(block["fractals"][:2][:: -1 if swapped else 1], marked=marked, **place)


def run_trial(flow: Flow, block: Planned, trial: Planned, number: int, practice: bool) -> None:
    settings, side = flow.protocol.revaluation, trial["action"] ^ trial["swapped"]
    assert settings
    outcome = Fractal(block["fractals"][2 + trial["state"]], 0.4).at()
    phases = [
        # No deadline, since a missed action would spoil the block's exact frequencies.
        Phase(
            "action",
            None,
            lambda _: actions(block, trial["swapped"], side),
            asks="key1",
            only=side,
            after_answer=0,
            value=str(trial["action"] + 1),
        ),
        Phase("outcome", settings.outcome, lambda _: outcome, value=str(trial["state"] + 1)),
    ]
    flow.trial(number, practice, trial, phases, lambda shown: {"rt1": shown.rts.get("key1")})


def ask_query(flow: Flow, block: Planned, query: Planned, practice: bool) -> Columns:
    prize = Fractal(block["fractals"][2 + query["state"]], 0.2).at(-0.08, 0.1) + Coin(0.11).at(0.11, 0.1)
    scene = prize + actions(block, query["swapped"], y=-0.2, scale=0.8)
    best = query["state"] ^ query["swapped"]  # action k commonly leads to state k
    question = Question("quiz" if practice else "query", best)
    side = flow.choose(scenes.page(flow.words("revaluation.query"), scene), question)
    return {"key": SIDES[side], "correct": int(side == best)}


def run_block(flow: Flow, block: Planned, index: int, practice: bool, opening: str) -> int:
    """Returns how many of its queries were answered correctly."""
    trials, step = block["trials"], "practice query" if practice else "query"
    first = index * len(trials)
    while (done := flow.progress.done[practice]) < first + len(trials):
        if done == first or flow.progress.just_cut:
            flow.announce(flow.words("resumed") if done > first else opening)
        run_trial(flow, block, trials[done - first], done + 1, practice)
    if (step, 2 * index + 1) not in flow.progress.steps:
        flow.tell(flow.words("revaluation.before_queries"))
    return sum(
        flow.once(step, partial(ask_query, flow, block, query, practice), 2 * index + place)["correct"] == 1
        for place, query in enumerate(block["queries"])
    )


def instructions(flow: Flow) -> list[Scene]:
    block = {"fractals": scenes.EXAMPLE_FRACTALS}
    outcomes = tuple(
        Fractal(scenes.EXAMPLE_FRACTALS[2 + k], 0.26).at(0.32 * (k - 1), -0.1)[0] for k in range(3)
    )
    illustrations = {
        "welcome": (),
        "action": actions(block, 0, marked=0, y=-0.1),
        "outcomes": outcomes,
        "queries": outcomes[0].sprite.at(-0.1, -0.1) + Coin().at(0.17, -0.1),
    }
    length = len(flow.plan.blocks[0]["trials"])
    return [
        scenes.page(flow.words(f"revaluation.{name}", actions=length), scene)
        for name, scene in illustrations.items()
    ]


def run_revaluation(flow: Flow) -> None:
    words, plan = flow.words, flow.plan
    if flow.protocol.instructions:
        pages = instructions(flow)
        flow.once("instructions", lambda: flow.instruct(pages))
        flow.once("quiz", lambda: flow.quiz(["revaluation"], pages))
    for attempt in count() if plan.practice else []:
        opening = words("revaluation.practice_again" if attempt else "revaluation.practice")
        if run_block(flow, plan.practice[attempt % len(plan.practice)], attempt, True, opening) == 2:
            break
    right = 0
    for index, block in enumerate(plan.blocks):
        opening = words("revaluation.block", block=index + 1, blocks=len(plan.blocks))
        answers = run_block(flow, block, index, False, opening)
        flow.once("block", {"condition": block["condition"], "correct": int(answers == 2)}.copy, index)
        right += answers
    flow.end(right, "revaluation.goodbye")
