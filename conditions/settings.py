"""What every table of settings shares, and what a condition must provide to join the trial."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

Seconds = Annotated[float, Field(ge=0.01, le=60)]
Share = Annotated[float, Field(ge=0, le=1)]
Arrays = dict[str, np.ndarray]
LARGEST_SETTING = 10**9
AS_IN_THE_PAPER = " (As in the paper.)"


def setting(default: Any, description: str, paper: bool = False, **limits: Any) -> Any:
    """`paper` marks a default that a paper states; the others are this project's choice."""
    return Field(default, description=description + AS_IN_THE_PAPER * paper, **limits)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_switch_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in (int, float):
            raise ValueError("it should be a number")
        return value

    @field_validator("*")
    @classmethod
    def _within_reason(cls, value: Any) -> Any:
        if isinstance(value, int | float) and abs(value) > LARGEST_SETTING:
            raise ValueError(f"it should be at most {LARGEST_SETTING:,}")
        return value


@dataclass(frozen=True)
class Layout:
    """What is settled before a condition draws its share of the schedule."""

    rare: np.ndarray  # [person, trial]
    stretch: np.ndarray  # [trial]
    group: np.ndarray  # [person]
    order: np.ndarray  # [person]: which of the counterbalanced block orders
    response_window: float
    practice: bool


@dataclass(frozen=True)
class Drawn:
    """A condition's share of the schedule. Every array starts [person, trial]."""

    columns: Arrays  # for the trial table
    details: Arrays = field(default_factory=dict)  # for the trial flow alone


class Addition(Settings):
    """A condition: something added to the two-step trial, independent of the other additions."""

    def block_starts(self, trials: int) -> list[int]:
        """The trials, counted from 0, before which it needs a break."""
        return []

    def draw(self, rng: np.random.Generator, layout: Layout) -> Drawn:
        raise NotImplementedError
