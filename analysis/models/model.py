"""A model: its rules, what they remember and read, and what becomes of their parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

from analysis.models import parts
from analysis.models.extras import Extra
from analysis.models.memory import checked_shapes
from analysis.models.rules import RANGES, Reading, Rule, check_rule, rule_parameters, rule_readings
from conditions.errors import UserError, suggest

RECENT_LOAD = "recent load"  # a column that is derived: "load" if this trial or the last had load, or "free"
SUMMARIES = ("sd", "low", "high")  # a fit's table has NAME_sd, NAME_low and NAME_high beside each NAME
TABLE_COLUMNS = ("participant", "session", "group", "log_evidence", "ess", "model_based", "model_free")
# What each kind of rule is given, before its parameters.
LEADING = {
    "values": ("v", "t"),
    "transitions": ("v", "t"),
    "first_choice": ("v",),
    "second_choice": ("v", "s"),
    "learning": ("v", "t"),
    "both_choices": ("odds",),
    "start": ("v",),
    "trialwise": ("v", "t"),
}


@dataclass(frozen=True)
class Model:
    """A learner. parts.py says how rules are written, and docs/cookbook.md has examples.

    Args:
        name: What reports and folders call it.
        first_choice: `rule(v, ...)`, which returns the log odds of first choice 1 against 0.
        values: `rule(v, t, ...)`, which learns values and returns its two prediction errors.
        transitions: `rule(v, t, ...)`, which learns the transitions.
        fixed: {parameter: a number, or the parameter that it is tied to}.
        common: Parameters that are fitted as one value for the whole group.
        by_load: Parameters that each become NAME_load and NAME_free.
        second_choice: `rule(v, s, ...)`, which returns the log odds of choice 1 against 0 in state s.
        memory: {name: shape} of what the rules remember, beyond the built-in memory.
        start: `rule(v, ...)`, which sets whatever should not begin a session at 0.
        extras: Further parts, such as those of extras.py. `plus` adds them to a model that you have.
        trialwise: {column: `rule(v, t, ...)`}, for `analysis.trialwise`. Each sees `v` before the trial.
    """

    name: str
    first_choice: Rule
    values: Rule
    transitions: Rule
    fixed: Mapping[str, float | str] = field(default_factory=dict, hash=False)
    common: tuple[str, ...] = ()
    by_load: tuple[str, ...] = ()
    second_choice: Rule = parts.softmax
    _: KW_ONLY
    memory: Mapping[str, Any] = field(default_factory=dict, hash=False)
    start: Rule | None = None
    extras: tuple[Extra, ...] = ()
    trialwise: Mapping[str, Rule] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip("."):
            raise UserError(f'A model begins with its name, as in Model("mine", ...), not {self.name!r}.')
        for option in "common", "by_load", "extras":
            given = getattr(self, option)
            # A list would do for the user, but a model must be hashable.
            object.__setattr__(self, option, tuple(given) if isinstance(given, list | tuple) else (given,))
        self._check_rules()
        self._check_fixed()
        self._check_parameters()

    def _check_rules(self) -> None:
        for extra in self.extras:
            if not isinstance(extra, Extra):
                raise UserError(f"{self.name}: {extra!r} is no Extra. Write Extra(first_choice=RULE).")
        if not isinstance(self.trialwise, Mapping):
            raise UserError(f'{self.name}: trialwise must name its rules, as in {{"surprise": RULE}}.')
        for role, rule in self.rules():
            check_rule(rule, role, LEADING[role], self.name)
        _ = self.shapes  # working them out checks them

    def _check_fixed(self) -> None:
        named = self._named
        for name, value in self.fixed.items():
            if name not in named:
                raise UserError(f"{self.name} has no parameter {name} to fix. {suggest(name, named)}")
            low, high = RANGES[named[name]]
            if isinstance(value, str):
                if value in self.fixed or named.get(value, named[name]) != named[name]:
                    raise UserError(
                        f"{self.name}: {name} can only be tied to a free parameter of the same range."
                    )
            elif not low <= value <= high:
                raise UserError(
                    f"{self.name}: {name} cannot be {value}. Fix it between {low:g} and {high:g}."
                )

    def _check_parameters(self) -> None:
        if not self.families:
            raise UserError(f"{self.name} has no free parameter. Leave one free.")
        for name in (*self.common, *self.by_load):
            if name not in self.families:
                raise UserError(f"{self.name} has no parameter {name}. {suggest(name, self.families)}")
        taken = {*TABLE_COLUMNS, *(f"{name}_{ending}" for name in self.families for ending in SUMMARIES)}
        for name in self.families:
            if name in taken:
                raise UserError(f"{self.name}: a fit's table has its own {name}. Rename that parameter.")

    def pickle_as(self, *call: Any) -> None:
        """Have this very model travel to other processes as a function and its arguments, which remake it."""
        vars(self)["_remade_by"] = call[0], call[1:]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return vars(self).get("_remade_by") or super().__reduce_ex__(protocol)

    def rules(self) -> Iterator[tuple[str, Rule]]:
        """Every rule, after its role."""
        for role in "values", "transitions", "first_choice", "second_choice":
            yield role, getattr(self, role)
        for extra in self.extras:
            for role in "learning", "first_choice", "second_choice", "both_choices":
                if getattr(extra, role) is not None:
                    yield role, getattr(extra, role)
        if self.start is not None:
            yield "start", self.start
        for rule in self.trialwise.values():
            yield "trialwise", rule

    def rules_for(self, role: str) -> list[Rule]:
        return [rule for own_role, rule in self.rules() if own_role == role]

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of everything in `v`."""
        shapes: dict[str, tuple[int, ...]] = dict(parts.MEMORY)
        for memory in (*(extra.memory for extra in self.extras), self.memory):
            shapes |= checked_shapes(memory, shapes, self.name)
        return shapes

    @cached_property
    def readings(self) -> tuple[Reading, ...]:
        """What the rules take from the trial table."""
        every = [reading for _, rule in self.rules() for reading in rule_readings(rule).values()]
        return tuple(dict.fromkeys(every))

    @cached_property
    def _named(self) -> dict[str, str]:
        """Every parameter of the rules, with its family. Rules that use one name share that parameter."""
        named: dict[str, str] = {}
        for role, rule in self.rules():
            for name, family in rule_parameters(rule).items():
                if role == "trialwise" and name not in named:
                    raise UserError(
                        f"{self.name}: only a trialwise rule has {name}, so choices cannot tell its value. "
                        f"{suggest(name, named)}"
                    )
                if named.setdefault(name, family) != family:
                    raise UserError(
                        f"{self.name}: two rules give {name} different ranges. Annotate it alike in both, "
                        "or rename one."
                    )
        return named

    @cached_property
    def families(self) -> dict[str, str]:
        """The parameters that are free on any one trial, each with the family of its group distribution."""
        families = {}
        for name, family in self._named.items():
            source = self.fixed.get(name, name)
            if isinstance(source, str):
                families[source] = family
        return families

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """What is fitted for each person."""
        names = []
        for name in self.families:
            names += [f"{name}_load", f"{name}_free"] if name in self.by_load else [name]
        return tuple(names)

    def base(self, parameter: str) -> str:
        """The parameter that this is a level of, or itself: `gamma` for `gamma_threat`."""
        bases = [name for name in self.families if f"{parameter}_".startswith(f"{name}_")]
        if not bases:
            raise UserError(
                f"{self.name} has no parameter {parameter}. {suggest(parameter, self.parameters)}"
            )
        return max(bases, key=len)

    def plus(self, *extras: Extra, name: str) -> "Model":
        """This model with further parts: `plus(extras.choice_trace, extras.lapse, name="mine")`.

        Args:
            extras: Parts from extras.py, or your own `Extra`.
            name: The new model's name.
        """
        return replace(self, name=name, extras=(*self.extras, *extras))

    def fix(self, **values: float | str) -> "Model":
        """This model with parameters held at a number, or tied to another: `fix(stick=0, decay="alpha")`."""
        for target in values.values():
            if isinstance(target, str) and target not in self.families:
                raise UserError(
                    f"{self.name} has no parameter {target} to tie to. {suggest(target, self.families)}"
                )
        fixed = {**self.fixed, **values}
        # Whatever was tied to one of these parameters goes where it goes.
        for name, target in self.fixed.items():
            if isinstance(target, str) and target in values:
                fixed[name] = values[target]
                if target not in self._named:  # it was only a name for the tie
                    fixed.pop(target, None)
        return replace(
            self,
            name="-".join([self.name, *(f"{name}={value}" for name, value in values.items())]),
            fixed=fixed,
            common=tuple(name for name in self.common if name not in values),
            by_load=tuple(name for name in self.by_load if name not in values),
        )
