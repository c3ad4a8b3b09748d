"""What every table of settings shares."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

Seconds = Annotated[float, Field(ge=0.01, le=60)]
Share = Annotated[float, Field(ge=0, le=1)]
LARGEST_SETTING = 10**9
AS_IN_THE_PAPER = " (As in the paper.)"


def setting(default: Any, description: str, *, paper: bool = False, **limits: Any) -> Any:
    """One setting of a table.

    description: its comment in protocol.toml.
    paper: the default is stated in a paper; the others are this project's choice.
    limits: pydantic's, such as ge=0 (at least) and le=1 (at most).
    """
    if paper:
        description += AS_IN_THE_PAPER
    return Field(default, description=description, **limits)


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
