"""The one-step revaluation task (Sharp, Dolan and Eldar, Study 1): its settings and its schedule."""

from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import model_validator

from conditions.column import Cells
from conditions.pictures import picture_kind
from conditions.planned import Query, RevaluationBlock, RevaluationTrial
from conditions.settings import Seconds, Settings, Share, setting

if TYPE_CHECKING:
    from conditions.schema import Protocol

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
        keys = ["common", "rare", "practice_common"] if self.practice else ["common", "rare"]
        for key in keys:
            count = getattr(self, key) * self.actions / 2
            if abs(count - round(count)) > 1e-6:
                raise ValueError(
                    f"revaluation.{key} gives {count:g} of an action's {self.actions // 2} trials. "
                    "Change it or revaluation.actions, so that the count is whole"
                )
        return self

    def check_protocol(self, protocol: "Protocol") -> None:
        if [*protocol.built_in_conditions, *protocol.own_conditions] != ["pictures"]:
            raise ValueError(
                "[revaluation] needs [pictures], and cannot have [stroop], [tones] or a condition of your own"
            )

    def block_conditions(self, protocol: "Protocol", order: np.ndarray) -> np.ndarray:
        """The names of the blocks, along a further axis, for each of these block orders."""
        assert protocol.pictures
        return np.take(protocol.pictures.conditions, protocol.pictures.ordered(order))

    def transitions(self, practice: bool) -> list[str]:
        """Those of one action in one block, with exactly their frequencies."""
        each = self.actions // 2
        common = round(each * (self.practice_common if practice else self.common))
        rare = round(each * (1 - self.practice_common if practice else self.rare))
        return ["common"] * common + ["rare"] * rare + ["other"] * (each - common - rare)

    def draw_block(
        self, rng: np.random.Generator, condition: str, fractals: list[int], practice: bool
    ) -> RevaluationBlock:
        """Action k commonly leads to state k, rarely to the other telling state, else to state 2."""
        unshuffled = [(action, transition) for action in (0, 1) for transition in self.transitions(practice)]
        trials = []
        for index in rng.permutation(self.actions):
            action, transition = unshuffled[index]
            state = {"common": action, "rare": 1 - action, "other": 2}[transition]
            cells: Cells = {
                "condition": condition,
                "transition": transition,
                "picture": picture_kind(condition, transition),
            }
            swapped = int(rng.integers(2))
            trials.append(RevaluationTrial(action=action, state=state, swapped=swapped, columns=cells))
        queries = [Query(state=int(state), swapped=int(rng.integers(2))) for state in rng.permutation(2)]
        return RevaluationBlock(condition=condition, fractals=fractals, trials=trials, queries=queries)

    def draw_blocks(
        self, rng: np.random.Generator, conditions: list[str]
    ) -> tuple[list[RevaluationBlock], list[RevaluationBlock]]:
        """The practice blocks and the real ones, each with fractals of its own."""
        names = ["neutral"] * PRACTICE_BLOCKS + conditions
        fractal_sets = rng.permutation(len(names))
        blocks = []
        for index, name in enumerate(names):
            fractals = fractal_sets[index] * FRACTALS_PER_BLOCK + rng.permutation(FRACTALS_PER_BLOCK)
            blocks.append(self.draw_block(rng, name, fractals.tolist(), practice=index < PRACTICE_BLOCKS))
        # Practice is drawn even if it is not run, so that leaving it out changes no other block.
        practice = blocks[:PRACTICE_BLOCKS] if self.practice else []
        return practice, blocks[PRACTICE_BLOCKS:]
