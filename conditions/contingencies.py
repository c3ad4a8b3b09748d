"""What a choice leads to in the two-step task. Sessions and simulations both ask it here."""

from dataclasses import dataclass

import numpy as np

ZeroOrOne = int | np.ndarray  # one, or one for each person and trial


def chosen(options: np.ndarray, choice: ZeroOrOne) -> np.ndarray:
    """Of the two options along the last axis, the one that each choice takes."""
    return np.where(choice, options[..., 1], options[..., 0])


@dataclass(frozen=True)
class Contingencies:
    """Of one trial or, with [person, trial] before each array's axes, of many.

    Choices, states and sides are 0 or 1, so `^` (exclusive or) exchanges the two where its other side is 1.
    """

    state2: np.ndarray  # [choice1]
    reward: np.ndarray  # [state2, choice2]
    swapped: np.ndarray  # [stage]: picture 0 stands on the right
    crossed: np.ndarray  # picture 0 commonly leads to state 1

    def picture_on(self, side: ZeroOrOne, stage: int) -> np.ndarray:
        """The choice that a key press on that side makes, at stage 1 or 2."""
        return np.asarray(side) ^ self.swapped[..., stage - 1]

    def side_of(self, choice: ZeroOrOne, stage: int) -> np.ndarray:
        return self.picture_on(choice, stage)  # an exchange undoes itself

    def state_after(self, choice1: ZeroOrOne) -> np.ndarray:
        return chosen(self.state2, choice1)

    def is_rare(self, choice1: ZeroOrOne) -> np.ndarray:
        common_state = np.asarray(choice1) ^ self.crossed
        return self.state_after(choice1) != common_state

    def reward_after(self, choice1: ZeroOrOne, choice2: ZeroOrOne) -> np.ndarray:
        in_state_0 = chosen(self.reward[..., 0, :], choice2)
        in_state_1 = chosen(self.reward[..., 1, :], choice2)
        return np.where(self.state_after(choice1), in_state_1, in_state_0)
