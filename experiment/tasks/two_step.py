"""The two-step task: one trial's phases, and the session around the trials."""

from dataclasses import dataclass

from conditions.columns import SIDES
from conditions.records import Planned
from experiment.engine.flow import Columns, Flow
from experiment.engine.phases import Answers, Phase, Question, Shown
from stimuli import scenes
from stimuli.fractals import Fractal
from stimuli.sprites import Scene, Text
from stimuli.words import Words

QUIZ = ("transitions", "chances", "sides")
EXAMPLE = {"fractals": scenes.EXAMPLE_FRACTALS, "colours": [2, 3]}


def room(task: Planned, state: int, swapped: int = 0, marked: int | None = None, **place: float) -> Scene:
    fractals = task["fractals"][2 + 2 * state : 4 + 2 * state]
    colour = scenes.STATE_COLOURS[task["colours"][state]]
    return scenes.pair(fractals[:: -1 if swapped else 1], colour, marked, **place)


@dataclass(frozen=True)
class TwoStepTrial:
    """Looks up in the schedule what the sides taken lead to."""

    flow: Flow
    task: Planned
    plan: Planned

    def choice(self, answers: Answers, stage: int) -> int:
        return answers[f"key{stage}"] ^ self.plan["swapped"][stage - 1]

    def state(self, answers: Answers) -> int:
        return self.plan["state2"][self.choice(answers, 1)]

    def reward(self, answers: Answers) -> int:
        return self.plan["reward"][self.state(answers)][self.choice(answers, 2)]

    def first_stage(self, answers: Answers) -> Scene:
        fractals = self.task["fractals"][:2][:: -1 if self.plan["swapped"][0] else 1]
        return scenes.pair(fractals, marked=answers.get("key1"))

    def second_stage(self, answers: Answers) -> Scene:
        taken = Fractal(self.task["fractals"][self.choice(answers, 1)], 0.16).at(0, 0.32)
        return taken + room(self.task, self.state(answers), self.plan["swapped"][1], answers.get("key2"))

    def outcome(self, answers: Answers) -> Scene:
        zero = self.flow.words("no_reward")
        return self.second_stage(answers) + scenes.outcome(bool(self.reward(answers)), zero)

    def phases(self) -> list[Phase]:
        timing = self.flow.protocol.timing
        window, hold = timing.response_window, timing.chosen if timing.end_on_response else None
        return [
            Phase("stage1", window, self.first_stage, asks="key1", after_answer=hold),
            Phase("stage2", window, self.second_stage, asks="key2", needs="key1", after_answer=hold),
            Phase("outcome", timing.outcome, self.outcome, needs="key2"),
        ]

    def results(self, shown: Shown) -> Columns:
        answers = shown.answers
        columns: Columns = {"common_probability": self.flow.protocol.common_probability, "transition": None}
        for stage in (1, 2):
            key, answered = f"key{stage}", f"key{stage}" in answers
            columns[f"choice{stage}"] = self.choice(answers, stage) + 1 if answered else None
            columns[key] = SIDES[answers[key]] if answered else None
            columns[f"rt{stage}"] = shown.rts.get(key)
        if shown.saw("stage2"):
            rare = self.choice(answers, 1) ^ self.state(answers) ^ self.task["crossed"]
            columns |= {"state2": self.state(answers) + 1, "transition": "rare" if rare else "common"}
        if shown.saw("outcome"):
            columns["reward"] = self.reward(answers)
        return columns


def instructions(words: Words) -> list[Scene]:
    first = scenes.EXAMPLE_FRACTALS[:2]
    rooms = room(EXAMPLE, 0, x=-0.3, y=-0.24, scale=0.55) + room(EXAMPLE, 1, x=0.3, y=-0.24, scale=0.55)
    arrows = Text("↙", size=0.07).at(-0.2, -0.08) + Text("↘", size=0.07).at(0.2, -0.08)
    results = scenes.outcome(True, "", -0.18, -0.1) + scenes.outcome(False, words("no_reward"), 0.18, -0.1)
    illustrations = {
        "welcome": (),
        "first_stage": scenes.pair(first, y=-0.1),
        "transitions": scenes.pair(first, y=0.055, scale=0.45) + arrows + rooms,
        "second_stage": room(EXAMPLE, 0, marked=1, y=-0.1),
        "outcome": results,
        "deadline": scenes.MISS[0].sprite.at(0, -0.1),
    }
    return [scenes.page(words(f"instructions.{name}"), scene) for name, scene in illustrations.items()]


def run_trials(flow: Flow, task: Planned, practice: bool) -> None:
    trials, words = task["trials"], flow.words
    opening = words("practice" if practice else "ready")
    while True:
        done = flow.progress.done[practice]
        for part in flow.parts if done else []:
            part.after_trial(done, practice)
        if done == len(trials):
            return
        if not done or flow.progress.just_cut:
            flow.announce(words("resumed") if done else opening)
        elif trials[done]["columns"]["stretch"] != trials[done - 1]["columns"]["stretch"]:
            flow.announce(words("rest", done=done, total=len(trials)))
        trial = TwoStepTrial(flow, task, trials[done])
        flow.trial(done + 1, practice, trial.plan, trial.phases(), trial.results)


def ask_transitions(flow: Flow, task: Planned) -> Columns:
    """Whether the participant knows which picture usually led to the first state."""
    flow.tell(flow.words("last_question"))
    pictures = room(task, 0, y=0.1, scale=0.5) + scenes.pair(task["fractals"][:2], y=-0.2, scale=0.8)
    side = flow.choose(scenes.page(flow.words("which_led"), pictures), Question("quiz", task["crossed"]))
    return {"correct": int(side == task["crossed"])}


def run_two_step(flow: Flow) -> None:
    pages, task = instructions(flow.words), flow.plan.blocks[0]
    if flow.protocol.instructions:
        flow.once("instructions", lambda: flow.instruct(pages))
    for practice in flow.plan.practice:
        run_trials(flow, practice, practice=True)
    if flow.protocol.instructions:
        flow.once("quiz", lambda: flow.quiz(QUIZ, pages))
    run_trials(flow, task, practice=False)
    flow.once("transitions", lambda: ask_transitions(flow, task))
    flow.end(flow.progress.rewards, "goodbye")
