"""The effect that a power analysis puts into its participants, such as "beta_mb x0.5 by group"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.models import Model
from analysis.models.model import RANGES
from conditions.errors import UserError, suggest
from conditions.protocol import Protocol

SYNTAX = re.compile(
    r"\s*(\w+)\s*([-+*×]|(?<=\s)x)\s*(\d{1,6}\.?\d{0,12}|\.\d{1,12})\s+by\s+(\w+)(?:\s*=\s*(\S.*?))?\s*"
)
LESSON = """Write --effect "PARAMETER CHANGE by FACTOR", in quotes. The parameter may be a score:
  "model_based x0.5 by group"               the mean score halved in the last group
  "beta_mb x0.5 by group=patients"          halved in that group
  "w -0.2 by load"                          lower by 0.2 under Stroop load
  "gamma x2 by picture=threat"              doubled on trials with that kind of picture
  "beta_mb x0.5 by condition=rare-threat"   halved in that block of pictures
  "beta_mb x0.8 by covariate"               for each SD of a score in which participants differ
A change adds (+0.2, -0.2) or multiplies (x0.5). With +0 you get the rate of false positives."""
NEEDS = {
    "group": "two or more groups. Add them to the protocol, or try --set \"groups=['control','patients']\"",
    "load": "Stroop load. Add [stroop] to the protocol, or try --set stroop=true",
    "picture": "a neutral block of pictures, and another. Add [pictures], or try --set pictures=true",
}


# The parameters that weigh each score's values. A hybrid has only w, and weighs model-free values by 1 - w.
SCORE_WEIGHTS = {"model_based": ("beta_mb",), "model_free": ("beta_mf0", "beta_mf1")}


@dataclass(frozen=True)
class Effect:
    parameter: str  # or a score
    weights: tuple[str, ...]  # the parameters that are changed: that one, or the score's weights
    multiplies: bool
    size: float
    factor: str
    level: str  # where they are changed
    reference: str  # what that is compared with
    mean_scores: tuple[float, float] | None = (
        None  # before and after, once a score's `size` is on its weights
    )

    @property
    def within(self) -> bool:
        """Whether each participant has both values."""
        return self.factor not in ("group", "covariate")

    def split(self, model: Model) -> dict[str, str] | None:
        if not self.within:
            return None
        return {name: self.factor for name in self.weights if name not in model.by_load} or None

    def changed(self, model: Model, values: pd.Series, dose: np.ndarray | float) -> pd.Series:
        """One parameter's values after `dose` times the change, kept within its range."""
        if not self.multiplies:
            moved = values + self.size * dose
        elif (self.parameter, values.name) == ("model_free", "w"):
            moved = 1 - (1 - values) * self.size**dose
        else:
            moved = values * self.size**dose
        return moved.clip(*RANGES[model.families[str(values.name)]])

    def apply(self, model: Model, drawn: pd.DataFrame, dose: np.ndarray | float) -> pd.DataFrame:
        """Parameters with this effect and no other: a model's own levels of load start out equal."""
        plain = without_load(model, drawn)
        ending = f"_{self.level}" if self.within else ""
        return plain.assign(
            **{name + ending: self.changed(model, plain[name], dose) for name in self.weights}
        )


def without_load(model: Model, drawn: pd.DataFrame) -> pd.DataFrame:
    return drawn.rename(columns={f"{name}_free": name for name in model.by_load})[list(model.families)]


def weights_of(name: str, model: Model) -> tuple[str, ...]:
    """The parameters through which a parameter or a score is changed. None, if the model has none."""
    if name in model.families:
        return (name,)
    own = tuple(weight for weight in SCORE_WEIGHTS.get(name, ()) if weight in model.families)
    if not own and name in SCORE_WEIGHTS and "w" in model.families:
        return ("w",)
    return own


def read_effect(text: str, protocol: Protocol, model: Model) -> Effect:
    def refusal(problem: str) -> UserError:
        return UserError(f"--effect {text!r}: {problem}")

    if not (match := SYNTAX.fullmatch(text)):
        raise refusal(f"this cannot be read. {LESSON}")
    parameter, sign, number, factor, level = match.groups()
    multiplies, size = sign not in "+-", float(number) * (-1 if sign == "-" else 1)
    if not (weights := weights_of(parameter, model)):
        if parameter in SCORE_WEIGHTS:
            raise refusal(f"{model.name} has no usual weight for {parameter}. Name one of its parameters.")
        known = [*SCORE_WEIGHTS, *model.families]
        raise refusal(f"{model.name} has no parameter {parameter}. {suggest(parameter, known)}")
    by_load = weights[0] in model.by_load
    if not multiplies and model.families.get(parameter) == "beta" and abs(size) > 1:
        raise refusal(f"{parameter} lies between 0 and 1. Take a change of at most 1, or a factor, as x0.5.")
    if factor == "covariate" and multiplies and size == 0:
        raise refusal("a factor for each SD must be above 0. Take one such as x0.8.")

    blocks = protocol.pictures.conditions if protocol.pictures else []
    blocks = blocks if "neutral" in blocks else []
    loads = ["free", "load"] if by_load else ["0", "1"]
    choices: dict[str, Sequence[str]] = {  # the first of each is the usual reference
        "group": protocol.groups,
        "load": loads if protocol.stroop else [],
        "picture": sorted({name.split("-")[-1] for name in blocks}),
        "condition": sorted(set(blocks), key=lambda name: (name != "neutral", name)),
        "covariate": ["0", "1"],
    }
    if factor not in choices:
        raise refusal(f"there is no factor {factor}. {suggest(factor, choices)} {LESSON}")
    if len(levels := choices[factor]) < 2:
        raise refusal(f"an effect by {factor} needs {NEEDS.get(factor, NEEDS['picture'])}.")
    if level and factor in ("load", "covariate"):
        raise refusal(f'{factor} has no levels to choose from. End with "by {factor}".')
    if not level and factor in ("picture", "condition") and len(levels) > 2:
        raise refusal(f"say which, as {' or '.join(f'{factor}={name}' for name in levels[1:])}.")
    allowed = levels if factor == "group" else levels[1:]
    if (level := level or levels[-1]) not in allowed:
        raise refusal(f"the change cannot be put in {factor} {level}. {suggest(level, allowed)}")
    effect = Effect(
        parameter, weights, multiplies, size, factor, level, next(x for x in levels if x != level)
    )
    if by_load and effect.within and factor != "load":
        raise refusal(f"{model.name}'s {weights[0]} already differs by load. Take another, as --model daw.")
    return effect
