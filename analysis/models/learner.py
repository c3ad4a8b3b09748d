"""How a model's rules are called on one trial, and in what order.

Likelihoods, scores, trial-wise values and simulation all come through here, once, when they are compiled.
"""

from collections.abc import Mapping
from typing import Any

from analysis.models.memory import Remembered, contents, shape_of
from analysis.models.model import Model
from analysis.models.parts import Trial, Value
from analysis.models.rules import Reading, Rule, failure, rule_name, rule_parameters, rule_readings
from conditions.errors import UserError


class Learner:
    """A model with its memory `v`, its parameters, and one trial's readings of the trial table."""

    def __init__(
        self, model: Model, v: Remembered, parameters: Mapping[str, Value], readings: Mapping[Reading, Value]
    ) -> None:
        self.model = model
        self.v = v
        self.parameters = parameters
        self.readings = readings

    def start(self) -> None:
        for rule in self.model.rules_for("start"):
            self.call(rule, self.v)

    def first_odds(self) -> Value:
        """The log odds of first choice 1 against 0."""
        terms = [self.ask(rule, self.v) for rule in self.model.rules_for("first_choice")]
        return self.finish(sum(terms))

    def second_odds(self, state: int) -> Value:
        terms = [self.ask(rule, self.v, state) for rule in self.model.rules_for("second_choice")]
        return self.finish(sum(terms))

    def finish(self, odds: Value) -> Value:
        for rule in self.model.rules_for("both_choices"):
            odds = self.ask(rule, odds)
        return odds

    def learn(self, t: Trial) -> tuple[Value, Value]:
        """Take in one complete trial, and return the two prediction errors."""
        v, model = self.v, self.model
        last_choice = t.a - t.u
        v.rep = last_choice
        v.n[t.a, t.s] += 1
        self.call(model.transitions, v, t)
        errors = self.call(model.values, v, t)
        for rule in model.rules_for("learning"):
            self.call(rule, v, t)

        if v.rep is not last_choice:
            raise UserError(
                f"{model.name}: a rule changes v.rep, which is set anew on every trial. Keep a trace in "
                'memory of your own, as in memory={"habit": ()}, or add extras.choice_trace.'
            )
        if not isinstance(errors, tuple | list) or len(errors) != 2 or not all(map(is_one_number, errors)):
            raise UserError(
                f"{model.name}: the values rule {rule_name(model.values)} must end by returning its "
                "prediction errors at the second state and at the outcome. If it has none, return 0, 0."
            )
        return errors[0], errors[1]

    def ask(self, rule: Rule, *leading: Any) -> Value:
        """Call a rule that gives one number and learns nothing."""
        before = contents(self.v)
        answer = self.call(rule, *leading)
        place = f"{self.model.name}: the rule {rule_name(rule)}"
        for (name, old), (_, new) in zip(before, contents(self.v), strict=True):
            if new is not old:
                raise UserError(f"{place} changes v.{name}. Only a learning rule may: move that line to one.")
        if not is_one_number(answer):
            raise UserError(
                f"{place} must return one number. For a choice, that is the log odds of option 1 against "
                "option 0, such as beta * (q[1] - q[0])."
            )
        return answer

    def call(self, rule: Rule, *leading: Any) -> Any:
        arguments = {name: self.readings[reading] for name, reading in rule_readings(rule).items()}
        for name in rule_parameters(rule):
            source = self.model.fixed.get(name, name)
            arguments[name] = self.parameters[source] if isinstance(source, str) else source
        try:
            return rule(*leading, **arguments)
        except Exception as error:  # whatever it is, the user's rule is where to look
            raise UserError(f"{self.model.name}: {failure(rule, error)}") from error


def is_one_number(value: Any) -> bool:
    return hasattr(value, "__float__") and shape_of(value) == ()
