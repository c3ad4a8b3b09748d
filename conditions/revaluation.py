"""The one-step revaluation task (Sharp, Dolan and Eldar, Study 1): its settings and its schedule."""

from typing import Any, Self

import numpy as np
from pydantic import model_validator

from conditions.pictures import picture_kinds
from conditions.settings import Seconds, Settings, Share, setting

TRANSITIONS = np.array(["common", "rare", "other"])
FRACTALS_PER_BLOCK = 5  # two actions and three states
PRACTICE_BLOCKS = 3  # taken in turn until one is passed


class Revaluation(Settings):
    """The one-step task, in place of the two-step trials. Its blocks are those of [pictures]."""

    actions: int = setting(20, "Instructed actions in a block, half of each.", ge=2, le=1000, multiple_of=2)
    common: Share = setting(0.5, "The share of an action's common transition.", paper=True)
    rare: Share = setting(0.3, "That of its rare one; the third state takes the rest.", paper=True)
    practice: bool = setting(True, "Whether a practice block must be passed first.")
    practice_common: Share = setting(0.8, "The common share in practice; the rare one takes the rest.")
    outcome: Seconds = setting(1.0, "Seconds for the outcome state.")

    @model_validator(mode="after")
    def _whole_counts(self) -> Self:
        if not self.rare < self.common <= 1 - self.rare + 1e-9 or self.practice_common <= 0.5:
            raise ValueError(
                "revaluation.common must exceed revaluation.rare, the two must sum to at most 1, and "
                "revaluation.practice_common must exceed 0.5"
            )
        for key in ["common", "rare", *["practice_common"] * self.practice]:
            count = getattr(self, key) * self.actions / 2
            if abs(count - round(count)) > 1e-6:
                raise ValueError(
                    f"revaluation.{key} gives {count:g} of an action's {self.actions // 2} trials. "
                    "Change it or revaluation.actions, so that the count is whole"
                )
        return self

    def draw_block(
        self, rng: np.random.Generator, condition: str, fractals: list[int], practice: bool
    ) -> dict[str, Any]:
        """Action k commonly leads to state k, rarely to the other telling state, else to state 2."""
        each = self.actions // 2
        shares = (self.practice_common, 1 - self.practice_common) if practice else (self.common, self.rare)
        common, rare = (round(share * each) for share in shares)
        kind = np.tile(np.repeat([0, 1, 2], [common, rare, each - common - rare]), 2)
        action = np.repeat([0, 1], each)
        state = np.choose(kind, [action, 1 - action, 2])
        picture = picture_kinds(np.array([condition]), TRANSITIONS[kind])
        trials = [
            {
                "action": int(action[t]),
                "state": int(state[t]),
                "swapped": int(rng.integers(2)),
                "columns": {
                    "condition": condition,
                    "transition": str(TRANSITIONS[kind[t]]),
                    "picture": str(picture[t]),
                },
            }
            for t in rng.permutation(self.actions)
        ]
        queries = [{"state": int(state), "swapped": int(rng.integers(2))} for state in rng.permutation(2)]
        return {"condition": condition, "fractals": fractals, "trials": trials, "queries": queries}

    def draw_blocks(
        self, rng: np.random.Generator, conditions: list[str]
    ) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The practice blocks and the real ones, each with fractals of its own."""
        names = ["neutral"] * PRACTICE_BLOCKS + conditions
        sets = rng.permutation(len(names))
        blocks = [
            self.draw_block(
                rng,
                name,
                (sets[index] * FRACTALS_PER_BLOCK + rng.permutation(FRACTALS_PER_BLOCK)).tolist(),
                practice=index < PRACTICE_BLOCKS,
            )
            for index, name in enumerate(names)
        ]
        return blocks[: PRACTICE_BLOCKS * self.practice], blocks[PRACTICE_BLOCKS:]
