"""The rules that models are made of. Each is written once, for likelihood, simulation and trial-wise values.

A rule is plain arithmetic on `v`, what the learner remembers, and on the parameters that it names.
Everything in `v` starts a session at 0:

    v.q0[k]       first choice k's value, learned from the second state's value
    v.q1[k]       its value, learned from reward
    v.q2[s, b]    the value of choice b in second state s
    v.tilt[k]     T(state 1 | k) − ½. Centred, since float32 would lose a small change to ½
    v.n[k, s]     how often k has led to s
    v.rep         rep(1) − rep(0): which first choice was made last

A model declares anything more with `memory=`. Choices and states are 0 or 1. A rule may branch on `t` and
`s`, but not on a value, a parameter or a column: it runs on many parameter vectors at once. For those it has
np.where, as well as + − * / **, abs, and np.maximum, minimum, clip, sign, exp, log, sqrt and tanh.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from analysis.models.rules import NUMBERS, Reading

Memory = Any
Value = Any
# A parameter's annotation gives its range, and with that the family of its group distribution.
Rate = Annotated[Value, "beta"]
Positive = Annotated[Value, "gamma"]
Real = Annotated[Value, "normal"]
# An argument with this annotation is no parameter, but this trial's number in the column of its name.
# Beside the table's own columns, `side1` and `side2` are +1 where option 1 stands on the right, and else −1.
Column = Annotated[Value, NUMBERS]

MEMORY: dict[str, tuple[int, ...]] = {
    "q0": (2,),
    "q1": (2,),
    "q2": (2, 2),
    "tilt": (2,),
    "n": (2, 2),
    "rep": (),
}


class Trial(NamedTuple):
    a: int  # the first choice
    u: int  # the other one
    s: int  # the second state
    b: int  # the second choice
    r: int  # the reward
    c: Value  # the protocol's common probability


def level(column: str, value: str | float) -> Any:
    """An annotation, as in `threat: level("picture", "threat")`: 1 on trials with that value, and else 0."""
    return Annotated[Value, Reading(column, value if isinstance(value, str) else f"{value:g}")]


def key_pressed(choice: int, side: Value) -> Value:
    """+1 for the right-hand key and −1 for the left, from t.a and side1, or from t.b and side2."""
    return side if choice else -side


# Choice. Each returns the log odds of option 1 against option 0.


def model_based(v: Memory) -> Value:
    """Qmb(1) − Qmb(0), where Qmb(k) = Σ_s T(s|k) · max_b Q2(s, b)."""
    best = [np.maximum(v.q2[s, 0], v.q2[s, 1]) for s in (0, 1)]
    return (v.tilt[1] - v.tilt[0]) * (best[1] - best[0])


def weights(v: Memory, beta_mb: Positive, beta_mf0: Positive, beta_mf1: Positive, stick: Real) -> Value:
    return (
        beta_mb * model_based(v)
        + beta_mf0 * (v.q0[1] - v.q0[0])
        + beta_mf1 * (v.q1[1] - v.q1[0])
        + stick * v.rep
    )


def hybrid(v: Memory, w: Rate, beta1: Positive, stick: Real) -> Value:
    return beta1 * (w * model_based(v) + (1 - w) * (v.q1[1] - v.q1[0]) + stick * v.rep)


def softmax(v: Memory, s: int, beta2: Positive) -> Value:
    return beta2 * (v.q2[s, 1] - v.q2[s, 0])


# Value learning. Each returns its prediction errors at the second state and at the outcome, in rewards.


def decaying(v: Memory, t: Trial, alpha: Rate, decay: Rate) -> tuple[Value, Value]:
    """Q ← (1 − alpha)·Q + target for what was chosen, and Q ← (1 − decay)·Q for the rest.

    So values are scaled by 1/alpha. Sharp, Dolan and Eldar's D is 1 − decay.
    """
    seen = v.q2[t.s, t.b]
    state_error = seen - alpha * v.q0[t.a]
    reward_error = t.r - alpha * seen
    v.q0[t.a] += state_error
    v.q1[t.a] += t.r - alpha * v.q1[t.a]
    v.q0[t.u] -= decay * v.q0[t.u]
    v.q1[t.u] -= decay * v.q1[t.u]
    for option in np.ndindex(2, 2):
        v.q2[option] += reward_error if option == (t.s, t.b) else -decay * v.q2[option]
    return alpha * state_error, reward_error


def delta(v: Memory, t: Trial, alpha1: Rate, alpha2: Rate) -> tuple[Value, Value]:
    seen = v.q2[t.s, t.b]
    state_error = seen - v.q0[t.a]
    reward_error = t.r - seen
    v.q0[t.a] += alpha1 * state_error
    v.q1[t.a] += alpha1 * (t.r - v.q1[t.a])
    v.q2[t.s, t.b] += alpha2 * reward_error
    return state_error, reward_error


def gains_and_omissions(
    v: Memory, t: Trial, alpha_gain: Rate, alpha_omission: Rate, decay: Rate
) -> tuple[Value, Value]:
    """The delta rule, at one rate after a reward and another after none. What was not chosen decays."""
    rate = alpha_gain if t.r else alpha_omission
    errors = delta(v, t, rate, rate)
    v.q0[t.u] -= decay * v.q0[t.u]
    v.q1[t.u] -= decay * v.q1[t.u]
    for option in np.ndindex(2, 2):
        if option != (t.s, t.b):
            v.q2[option] -= decay * v.q2[option]
    return errors


def one_value(v: Memory, t: Trial, alpha1: Rate, alpha2: Rate, lam: Rate) -> tuple[Value, Value]:
    """One first-stage value, which moves towards the second state's value and then towards the reward."""
    seen = v.q2[t.s, t.b]
    state_error = seen - v.q1[t.a]
    reward_error = t.r - seen
    v.q1[t.a] += alpha1 * state_error
    v.q1[t.a] += alpha1 * lam * (t.r - v.q1[t.a])
    v.q2[t.s, t.b] += alpha2 * reward_error
    return state_error, reward_error


def trace(v: Memory, t: Trial, alpha1: Rate, alpha2: Rate, lam: Rate) -> tuple[Value, Value]:
    """SARSA(λ), as in Daw et al. (2011)."""
    seen = v.q2[t.s, t.b]
    state_error = seen - v.q1[t.a]
    reward_error = t.r - seen
    v.q1[t.a] += alpha1 * (state_error + lam * reward_error)
    v.q2[t.s, t.b] += alpha2 * reward_error
    return state_error, reward_error


# Transition learning. v.n already counts this trial.


def incremental(v: Memory, t: Trial, gamma: Rate) -> None:
    """T(s|a) += gamma · (1 − T(s|a)), and the other state gets the rest."""
    v.tilt[t.a] += gamma * (t.s - 0.5 - v.tilt[t.a])


def forgetting(v: Memory, t: Trial, gamma: Rate) -> None:
    """The ISTL update: incremental, and T(·|u) += gamma · (½ − T(·|u)) for the choice not made."""
    incremental(v, t, gamma)
    v.tilt[t.u] -= gamma * v.tilt[t.u]


def counterfactual(v: Memory, t: Trial, gamma: Rate) -> None:
    """Incremental, and the choice not made learns that it led to the other state."""
    incremental(v, t, gamma)
    incremental(v, t._replace(a=t.u, u=t.a, s=1 - t.s), gamma)


def dynamic(v: Memory, t: Trial, epsilon: Positive, omega: Rate) -> None:
    """Incremental, at a rate that falls to omega as the choice is repeated."""
    incremental(v, t, omega + (1 - omega) / (epsilon + v.n[t.a, 0] + v.n[t.a, 1]))


def straight_and_crossed(v: Memory) -> tuple[Value, Value]:
    return v.n[0, 0] + v.n[1, 1], v.n[0, 1] + v.n[1, 0]


def counting(v: Memory, t: Trial) -> None:
    """T(k|k) is c if straight transitions have been the more frequent, 1 − c if the less, and ½ on a tie."""
    straight, crossed = straight_and_crossed(v)
    v.tilt[1] = np.sign(straight - crossed) * (t.c - 0.5)
    v.tilt[0] = -v.tilt[1]


def two_matrices(v: Memory, t: Trial, kappa: Positive) -> None:
    """T(k|k) = p·c + (1 − p)·(1 − c), where p = (kappa/2 + straight) / (kappa + straight + crossed)."""
    straight, crossed = straight_and_crossed(v)
    v.tilt[1] = (straight - crossed) / (kappa + straight + crossed) * (t.c - 0.5)
    v.tilt[0] = -v.tilt[1]


def beta_bernoulli(v: Memory, t: Trial) -> None:
    """T(s|k) = (1 + n(k, s)) / (2 + n(k, 0) + n(k, 1))."""
    v.tilt[t.a] = 0.5 * (v.n[t.a, 1] - v.n[t.a, 0]) / (2 + v.n[t.a, 0] + v.n[t.a, 1])
