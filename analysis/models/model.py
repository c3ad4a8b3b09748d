"""A model: three parts, and what becomes of their parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, get_type_hints

from analysis.models import parts
from analysis.models.parts import Memory, Trial, Value
from conditions.errors import UserError, suggest

Rule = Callable[..., Any]
RANGES = {"beta": (0.0, 1.0), "gamma": (0.0, 1e6), "normal": (-1e6, 1e6)}
RECENT_LOAD = "recent load"  # a column that is derived: "load" if this trial or the last had load, or "free"


@cache
def rule_parameters(rule: Rule) -> dict[str, str]:
    """Each parameter that the rule names, with the family that its annotation gives."""
    hints = get_type_hints(rule, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")}


@dataclass(frozen=True)
class Model:
    name: str
    first_choice: Rule
    values: Rule
    transitions: Rule
    fixed: Mapping[str, float | str] = field(default_factory=dict, hash=False)  # to a number or a parameter
    common: tuple[str, ...] = ()  # fitted as one value for the whole group
    by_load: tuple[str, ...] = ()  # each becomes NAME_load and NAME_free
    second_choice: Rule = parts.softmax

    def __post_init__(self) -> None:
        named = self._named
        for name, value in self.fixed.items():
            if name not in named:
                raise UserError(f"{self.name} has no parameter {name} to fix. {suggest(name, named)}")
            low, high = RANGES[named[name]]
            if isinstance(value, str) and (
                value in self.fixed or named.get(value, named[name]) != named[name]
            ):
                raise UserError(
                    f"{self.name}: {name} can only be tied to a free parameter of the same range."
                )
            if not isinstance(value, str) and not low <= value <= high:
                raise UserError(
                    f"{self.name}: {name} cannot be {value}. Fix it between {low:g} and {high:g}."
                )
        if not self.families:
            raise UserError(f"{self.name} has no free parameter. Leave one free.")
        for name in (*self.common, *self.by_load):
            if name not in self.families:
                raise UserError(f"{self.name} has no parameter {name}. {suggest(name, self.families)}")

    @cached_property
    def _named(self) -> dict[str, str]:
        rules = self.values, self.transitions, self.first_choice, self.second_choice
        return {name: family for rule in rules for name, family in rule_parameters(rule).items()}

    @cached_property
    def families(self) -> dict[str, str]:
        """The parameters that are free on any one trial, each with the family of its group distribution."""
        renamed = ((self.fixed.get(name, name), family) for name, family in self._named.items())
        return {name: family for name, family in renamed if isinstance(name, str)}

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """What is fitted for each person."""
        endings = {name: ("_load", "_free") if name in self.by_load else ("",) for name in self.families}
        return tuple(name + ending for name in endings for ending in endings[name])

    def base(self, parameter: str) -> str:
        """The parameter that this is a level of, or itself: `gamma` for `gamma_threat`."""
        bases = [name for name in self.families if f"{parameter}_".startswith(f"{name}_")]
        if not bases:
            raise UserError(
                f"{self.name} has no parameter {parameter}. {suggest(parameter, self.parameters)}"
            )
        return max(bases, key=len)

    def fix(self, **values: float | str) -> "Model":
        """This model with parameters held at a number, or tied to another: `fix(stick=0, decay="alpha")`."""
        for target in values.values():
            if isinstance(target, str) and target not in self.families:
                raise UserError(
                    f"{self.name} has no parameter {target} to tie to. {suggest(target, self.families)}"
                )
        tied = {name: value for name, value in self.fixed.items() if value in values}
        fixed = {**self.fixed, **values, **{name: values[str(to)] for name, to in tied.items()}}
        return replace(
            self,
            name="-".join([self.name, *(f"{name}={value}" for name, value in values.items())]),
            fixed={
                name: to for name, to in fixed.items() if name not in tied.values() or name in self._named
            },
            common=tuple(name for name in self.common if name not in values),
            by_load=tuple(name for name in self.by_load if name not in values),
        )

    def _apply(self, rule: Rule, parameters: Mapping[str, Value], *arguments: Any) -> Any:
        sources = {name: self.fixed.get(name, name) for name in rule_parameters(rule)}
        return rule(*arguments, **{k: parameters[x] if isinstance(x, str) else x for k, x in sources.items()})

    def first_odds(self, v: Memory, parameters: Mapping[str, Value]) -> Value:
        return self._apply(self.first_choice, parameters, v)

    def second_odds(self, v: Memory, parameters: Mapping[str, Value], state: int) -> Value:
        return self._apply(self.second_choice, parameters, v, state)

    def learn(self, v: Memory, parameters: Mapping[str, Value], t: Trial) -> tuple[Value, Value]:
        """Take in one complete trial, and return the two prediction errors."""
        v.rep = t.a - t.u
        v.n[t.a, t.s] += 1
        self._apply(self.transitions, parameters, v, t)
        return self._apply(self.values, parameters, v, t)
