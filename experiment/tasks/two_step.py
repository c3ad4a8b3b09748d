"""The two-step task: one trial's phases, and the session around the trials."""

from collections.abc import Sequence

from conditions.column import Cells
from conditions.columns import SIDES
from conditions.planned import TwoStepBlock, TwoStepTrial
from experiment.engine.flow import Flow, Turn
from experiment.engine.phases import Answers, Phase, Question, Shown
from stimuli import scenes
from stimuli.fractals import Fractal
from stimuli.sprites import Cross, Scene, Text
from stimuli.words import Words

QUIZ = ("questions.transitions", "questions.chances", "questions.sides")
EXAMPLE = TwoStepBlock(fractals=list(scenes.EXAMPLE_FRACTALS), colours=[2, 3], crossed=0, trials=[])


def room(
    block: TwoStepBlock, state: int, swapped: int = 0, marked: int | None = None, **place: float
) -> Scene:
    """A second state: its two pictures, on its colour."""
    first = 2 + 2 * state
    fractals = scenes.in_order(block.fractals[first : first + 2], swapped)
    return scenes.pair(fractals, scenes.STATE_COLOURS[block.colours[state]], marked, **place)


class TrialScreens:
    """What one trial shows and records, for the sides that have been taken."""

    def __init__(self, flow: Flow, block: TwoStepBlock, planned: TwoStepTrial) -> None:
        self.flow = flow
        self.block = block
        self.swapped = planned.swapped
        self.task = block.contingencies(planned)

    def choice(self, answers: Answers, stage: int) -> int:
        return int(self.task.picture_on(answers[f"key{stage}"], stage))

    def state(self, answers: Answers) -> int:
        return int(self.task.state_after(self.choice(answers, 1)))

    def reward(self, answers: Answers) -> int:
        return int(self.task.reward_after(self.choice(answers, 1), self.choice(answers, 2)))

    def first_stage(self, answers: Answers) -> Scene:
        fractals = scenes.in_order(self.block.fractals[:2], self.swapped[0])
        return scenes.pair(fractals, marked=answers.get("key1"))

    def second_stage(self, answers: Answers) -> Scene:
        taken = Fractal(self.block.fractals[self.choice(answers, 1)], 0.16).at(0, 0.32)
        return taken + room(self.block, self.state(answers), self.swapped[1], answers.get("key2"))

    def outcome(self, answers: Answers) -> Scene:
        zero = self.flow.words("no_reward")
        return self.second_stage(answers) + scenes.outcome(self.reward(answers) == 1, zero)

    def phases(self) -> list[Phase]:
        timing = self.flow.protocol.timing
        window = timing.response_window
        hold = timing.chosen if timing.end_on_response else None
        return [
            Phase("stage1", window, self.first_stage, asks="key1", after_answer=hold),
            Phase("stage2", window, self.second_stage, asks="key2", needs="key1", after_answer=hold),
            Phase("outcome", timing.outcome, self.outcome, needs="key2"),
        ]

    def results(self, shown: Shown) -> Cells:
        answers = shown.answers
        cells: Cells = {"common_probability": self.flow.protocol.common_probability, "transition": None}
        for stage in (1, 2):
            key = f"key{stage}"
            answered = key in answers
            cells[f"choice{stage}"] = self.choice(answers, stage) + 1 if answered else None
            cells[key] = SIDES[answers[key]] if answered else None
            cells[f"rt{stage}"] = shown.rts.get(key)
        if shown.saw("stage2"):
            cells["state2"] = self.state(answers) + 1
            cells["transition"] = "rare" if self.task.is_rare(self.choice(answers, 1)) else "common"
        if shown.saw("outcome"):
            cells["reward"] = self.reward(answers)
        return cells


def instructions(words: Words) -> Sequence[Scene]:
    first = EXAMPLE.fractals[:2]
    rooms = room(EXAMPLE, 0, x=-0.3, y=-0.24, scale=0.55) + room(EXAMPLE, 1, x=0.3, y=-0.24, scale=0.55)
    arrows = Text("↙", size=0.07).at(-0.2, -0.08) + Text("↘", size=0.07).at(0.2, -0.08)
    results = scenes.outcome(True, "", -0.18, -0.1) + scenes.outcome(False, words("no_reward"), 0.18, -0.1)
    illustrations = {
        "welcome": (),
        "first_stage": scenes.pair(first, y=-0.1),
        "transitions": scenes.pair(first, y=0.055, scale=0.45) + arrows + rooms,
        "second_stage": room(EXAMPLE, 0, marked=1, y=-0.1),
        "outcome": results,
        "deadline": Cross().at(0, -0.1),
    }
    return [scenes.page(words(f"instructions.{name}"), scene) for name, scene in illustrations.items()]


def run_trials(flow: Flow, block: TwoStepBlock, practice: bool) -> None:
    """From wherever the session stands."""
    trials = block.trials
    while True:
        done = flow.progress.done[practice]
        if done:
            for procedure in flow.procedures:
                procedure.after_trial(done, practice)
        if done == len(trials):
            return
        if done == 0:
            flow.announce(flow.words("practice" if practice else "ready"))
        elif flow.progress.just_cut:
            flow.announce(flow.words("resumed"))
        elif trials[done].columns["stretch"] != trials[done - 1].columns["stretch"]:
            flow.announce(flow.words("rest", done=done, total=len(trials)))
        screens = TrialScreens(flow, block, trials[done])
        flow.run_trial(Turn(done + 1, practice, trials[done]), screens.phases(), screens.results)


def ask_transitions(flow: Flow, block: TwoStepBlock) -> Cells:
    """Whether the participant knows which picture usually led to the first state."""
    flow.tell(flow.words("last_question"))
    pictures = room(block, 0, y=0.1, scale=0.5) + scenes.pair(block.fractals[:2], y=-0.2, scale=0.8)
    side = flow.choose(scenes.page(flow.words("which_led"), pictures), Question("quiz", block.crossed))
    return {"correct": int(side == block.crossed)}


def run_two_step(flow: Flow) -> None:
    pages = instructions(flow.words)
    main_block = flow.plan.blocks[0]
    assert isinstance(main_block, TwoStepBlock)
    if flow.protocol.instructions:
        flow.once("instructions", lambda: flow.instruct(pages))
    for practice_block in flow.plan.practice:
        assert isinstance(practice_block, TwoStepBlock)
        run_trials(flow, practice_block, practice=True)
    if flow.protocol.instructions:
        flow.once("quiz", lambda: flow.quiz(QUIZ, pages))
    run_trials(flow, main_block, practice=False)
    flow.once("transitions", lambda: ask_transitions(flow, main_block))
    flow.end("goodbye")
