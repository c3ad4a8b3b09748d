"""A lab's own condition: a cue says whether this trial's coin is worth one or several.

twostep init my-study --condition examples/stakes.py
"""

from typing import ClassVar

import numpy as np

from conditions.column import Column
from conditions.condition import Condition, Drawn, Outline
from conditions.planned import PlannedTrial
from conditions.settings import Seconds, Share, setting
from experiment.engine.phases import Phase
from experiment.engine.procedure import Procedure
from stimuli import scenes
from stimuli.sprites import Coin, Scene, Text


class Stakes(Condition):
    """A cue before each trial, which multiplies the bonus for its coin."""

    multiplier: int = setting(5, "How many times the usual bonus a coin pays at high stakes.", ge=2)
    share: Share = setting(0.5, "The share of trials with high stakes.")
    cue: Seconds = setting(1.5, "Seconds for the cue.")

    columns: ClassVar = {"stakes": Column("str", "The stakes that were cued.", ("low", "high"), factor=True)}
    events: ClassVar = ("stakes_cue",)
    words: ClassVar = {
        "task": "Each round starts with a sign. After × {multiplier}, a coin adds {multiplier} times as "
        "much to your bonus as after × 1.",
        "question": ["Does the sign change your chance of a coin?", "No, only what it pays", "Yes"],
    }

    def draw(self, rng: np.random.Generator, outline: Outline) -> Drawn:
        # Everyone gets exactly the same number of high stakes, in an order of their own.
        is_high = np.arange(outline.trials) < round(self.share * outline.trials)
        is_high = rng.permuted(np.tile(is_high, (outline.people, 1)), axis=1)
        return Drawn(
            columns={"stakes": np.where(is_high, "high", "low")},
            bonus_factor=np.where(is_high, self.multiplier, 1),
        )

    def screen_durations(self) -> dict[str, float]:
        return {"cue": self.cue}

    def methods_text(self) -> str:
        return (
            f"A {self.cue:g} s cue before each trial announced its stakes: on {self.share:.0%} of the "
            f"trials, in random order, a reward paid {self.multiplier} times the usual bonus."
        )


def sign(times: int, x: float = 0, y: float = 0) -> Scene:
    return Coin().at(x - 0.11, y) + Text(f"× {times}", size=0.1).at(x + 0.11, y)


class StakesProcedure(Procedure[Stakes]):
    def pages(self) -> list[Scene]:
        multiplier = self.settings.multiplier
        both_signs = sign(1, -0.3, -0.1) + sign(multiplier, 0.3, -0.1)
        return [scenes.page(self.text("task", multiplier=multiplier), both_signs)]

    def phases(self, trial: PlannedTrial, phases: list[Phase]) -> list[Phase]:
        stakes = str(trial.columns["stakes"])
        times = self.settings.multiplier if stakes == "high" else 1
        cue = Phase("stakes_cue", self.settings.cue, sign(times), value=stakes)
        return [cue, *phases]
