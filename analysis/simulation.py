"""Simulated participants: a model's choices on the protocol's schedule, with times, misses and errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Model, get_model
from analysis.models.play import play
from analysis.models.priors import PriorSource, draw_parameters, load_priors
from conditions.columns import COLUMNS, SIDES
from conditions.errors import UserError
from conditions.protocol import Protocol
from conditions.schedule import Schedule, draw_schedule, stream

MOST_ROWS = 20_000_000
RT_LOG_SD = 0.35
LATEST_RESPONSE = 0.8  # of the window, so that only a miss is a miss


@dataclass(frozen=True)
class Simulation:
    trials: pd.DataFrame  # in revaluation, a row a block
    parameters: pd.DataFrame  # the truth, a row a participant


def column(name: str, values: Any, empty: Any = False, labels: Sequence[str] | None = None) -> Any:
    """A [person, trial] array as a column of the trial table. With `labels`, the values index them."""
    values = np.asarray(values)
    empty = np.broadcast_to(empty, values.shape).ravel()
    values = values.ravel()
    if labels is not None:
        return pd.array(labels, "str").take(np.where(empty, -1, values), allow_fill=True)
    if COLUMNS[name].dtype == "str":
        # Such values come in long runs, and converting each one is slow.
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        runs = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(values)))
        return column(name, runs, empty, values[starts].tolist())
    if COLUMNS[name].dtype == "float64":
        return np.where(empty, np.nan, values)
    if values.dtype.kind == "f":
        empty, values = empty | np.isnan(values), np.nan_to_num(values)
    return pd.arrays.IntegerArray(values.astype(np.int64), empty.copy())


def side_tasks(protocol: Protocol, schedule: Schedule, seed: int) -> dict[str, Any]:
    """Answers to Stroop probes, and counts of tones."""
    answers, planned = {}, schedule.columns
    if protocol.stroop:
        right = stream(seed, "agent stroop").random(planned["load"].shape) >= protocol.agent.stroop_error
        answers["stroop_correct"] = column("stroop_correct", right, planned["load"] == 0)
    if protocol.tones:
        starts = np.array([0, *protocol.tones.block_starts(protocol.trials)])
        heard = np.add.reduceat(planned["tones_high"], starts, axis=1)
        error = stream(seed, "agent counts").normal(0, protocol.agent.count_error, heard.shape)
        reported = np.full(planned["tones_high"].shape, np.nan)
        reported[:, [*(starts[1:] - 1), -1]] = np.maximum(0, np.rint(heard + error))
        answers["tones_reported"] = column("tones_reported", reported, ~schedule.details["counts_tones"])
    return answers


def simulate_blocks(protocol: Protocol, names: list[str], seed: int) -> pd.DataFrame:
    assert protocol.pictures
    order = protocol.pictures.ordered(np.arange(len(names)) % protocol.orders)
    right = stream(seed, "agent queries").random((*order.shape, 2)) >= protocol.agent.query_error
    return pd.DataFrame(
        {
            "participant": column("participant", np.indices(order.shape)[0], labels=names),
            "condition": column("condition", order, labels=protocol.pictures.conditions),
            "correct": pd.array(right.all(axis=2).ravel(), "Int64"),
        }
    )


def simulate(
    protocol: Protocol,
    model: str | Model,
    n: int,
    seed: int = 0,
    priors: PriorSource = None,
    parameters: pd.DataFrame | None = None,
    split: Mapping[str, str] | None = None,
    schedule: Schedule | None = None,
) -> Simulation:
    """`n` participants, with `parameters` (a row each) or else drawn from `priors` (default: built in)."""
    if not 1 <= n <= MOST_ROWS // protocol.trials:
        raise UserError(
            f"{n:,} participants cannot be simulated. Take 1 to {MOST_ROWS // protocol.trials:,}."
        )
    model = get_model(model)
    names = [f"s{number:0{max(3, len(str(n)))}}" for number in range(1, n + 1)]
    truth = pd.DataFrame({"participant": pd.array(names, "str")})
    if protocol.revaluation:
        return Simulation(simulate_blocks(protocol, names, seed), truth)
    if parameters is None:
        parameters = draw_parameters(load_priors(model, priors), n, stream(seed, "agent parameters"))
    schedule = schedule or draw_schedule(protocol, seed, n)
    if protocol.groups:
        truth["group"] = schedule.columns["group"][:, 0]

    person, trial = np.indices(schedule.state2.shape[:2])
    missed = stream(seed, "agent misses").random((2, *trial.shape), np.float32) < protocol.agent.miss_rate
    missed1, missed2 = missed[0], missed[0] | missed[1]
    choice1, choice2 = play(
        model,
        parameters,
        schedule.state2,
        schedule.reward,
        stream(seed, "agent choices"),
        columns=schedule.columns,
        common_probability=protocol.common_probability,
        skipped=missed2,
        split=split,
    )
    state2 = schedule.state2[person, trial, choice1]
    noise = stream(seed, "agent times").standard_normal(missed.shape, np.float32)
    latest = LATEST_RESPONSE * protocol.timing.response_window
    rt = np.minimum(protocol.agent.rt * np.exp(RT_LOG_SD * noise), latest, dtype=float).round(4)
    rare = choice1 ^ state2 ^ schedule.crossed[:, None]
    table = {
        "participant": column("participant", person, labels=names),
        "trial": column("trial", trial + 1),
        "choice1": column("choice1", choice1 + 1, missed1),
        "state2": column("state2", state2 + 1, missed1),
        "choice2": column("choice2", choice2 + 1, missed2),
        "reward": column("reward", schedule.reward[person, trial, state2, choice2], missed2),
        "common_probability": protocol.common_probability,
        "transition": column("transition", rare, missed1, ["common", "rare"]),
        "key1": column("key1", choice1 ^ schedule.swapped[..., 0], missed1, SIDES),
        "key2": column("key2", choice2 ^ schedule.swapped[..., 1], missed2, SIDES),
        "rt1": column("rt1", rt[0], missed1),
        "rt2": column("rt2", rt[1], missed2),
        **{name: column(name, x, missed1 & (name == "picture")) for name, x in schedule.columns.items()},
        **side_tasks(protocol, schedule, seed),
    }
    trials = pd.DataFrame({name: table[name] for name in COLUMNS if name in table}, copy=False)
    given = parameters.drop(columns=list(truth), errors="ignore").reset_index(drop=True)
    return Simulation(trials, truth.join(given))
