"""One session's schedule as plain data, which the journal keeps and the trial flow reads."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from conditions.pictures import deck
from conditions.records import Plan, Planned
from conditions.schedule import draw_schedule, stream
from conditions.schema import Protocol

FRACTALS_PER_TASK = 6  # two first-stage pictures, and two in each second state


def draw_task(protocol: Protocol, seed: int, group: str, order: int, practice: bool) -> dict[str, Any]:
    """The practice or the main two-step task: its pictures' roles and its trials."""
    schedule = draw_schedule(protocol, seed, groups=[group], orders=[order], practice=practice)
    arrays = {"state2": schedule.state2, "reward": schedule.reward, "swapped": schedule.swapped}
    details = {name: values[0].tolist() for name, values in (arrays | schedule.details).items()}
    details["chances"] = np.round(np.array(details["chances"]), 4).tolist()
    columns = {name: values[0].tolist() for name, values in schedule.columns.items() if name != "lag"}
    roles = stream(seed, "practice roles" if practice else "roles")
    return {
        "fractals": (FRACTALS_PER_TASK * practice + roles.permutation(FRACTALS_PER_TASK)).tolist(),
        "colours": (2 * practice + roles.permutation(2)).tolist(),
        "crossed": int(schedule.crossed[0]),
        "trials": [
            {name: values[t] for name, values in details.items()}
            | {"columns": {name: values[t] for name, values in columns.items()}}
            for t in range(schedule.state2.shape[1])
        ],
    }


def draw_plan(
    protocol: Protocol, seed: int, group: str, order: int, pictures: Mapping[str, Sequence[str]]
) -> Plan:
    """`pictures` holds the names of each kind's pictures."""
    if protocol.revaluation and protocol.pictures:
        conditions = np.take(protocol.pictures.conditions, protocol.pictures.ordered(np.array(order)))
        practice, blocks = protocol.revaluation.draw_blocks(stream(seed, "revaluation"), conditions.tolist())
    else:
        practice = [draw_task(protocol, seed, group, order, True)] if protocol.practice_trials else []
        blocks = [draw_task(protocol, seed, group, order, False)]

    decks = {kind: deck(stream(seed, f"{kind} deck"), names) for kind, names in pictures.items()}
    trials: list[Planned] = [trial for block in practice + blocks for trial in block["trials"]]
    for columns in (trial["columns"] for trial in trials if decks):
        columns["picture_id"] = next(decks[columns["picture"]])
    return Plan(practice=practice, blocks=blocks)
