"""The blocks and trials of one session, as they were drawn before it began. The journal keeps them."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from conditions.column import Cells
from conditions.contingencies import Contingencies


class PlannedTrial(BaseModel):
    model_config = ConfigDict(extra="allow")

    columns: Cells  # its cells of the trial table

    @property
    def details(self) -> dict[str, Any]:
        """What else the conditions drew for it."""
        return self.model_extra or {}


class TwoStepTrial(PlannedTrial):
    """Its fields are those of `Contingencies`."""

    state2: list[int]
    reward: list[list[int]]
    swapped: list[int]


class TwoStepBlock(BaseModel):
    """The practice, or the main task."""

    fractals: list[int]  # the two first-stage pictures, then each second state's two
    colours: list[int]  # of the two second states
    crossed: int
    trials: list[TwoStepTrial]

    def contingencies(self, trial: TwoStepTrial) -> Contingencies:
        return Contingencies(
            state2=np.array(trial.state2),
            reward=np.array(trial.reward),
            swapped=np.array(trial.swapped),
            crossed=np.array(self.crossed),
        )


class RevaluationTrial(PlannedTrial):
    action: int  # the one that is instructed
    state: int  # where it leads
    swapped: int  # action 0 stands on the right


class Query(BaseModel):
    state: int  # the one that is now worth money
    swapped: int


class RevaluationBlock(BaseModel):
    condition: str
    fractals: list[int]  # the two actions, then the three states
    trials: list[RevaluationTrial]
    queries: list[Query]
