"""From a session's journal to its tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conditions.column import Cells, Column
from conditions.columns import BLOCK_COLUMNS, COLUMNS, REQUIRED
from conditions.journal import Journal
from conditions.protocol import Protocol
from conditions.records import Kind, Milestone, TrialResult


@dataclass(frozen=True)
class Session:
    journal: Journal
    participant: str
    session: str
    group: str
    kind: Kind
    finished: bool
    protocol: Protocol
    trials: pd.DataFrame  # without practice; empty in revaluation
    blocks: pd.DataFrame  # revaluation only


def typed_table(rows: list[Cells], known: dict[str, Column], always: tuple[str, ...]) -> pd.DataFrame:
    """The columns that the rows use, in their usual order and types. Any that nothing declared come last."""
    used = {*always, *(name for row in rows for name in row)}
    table = {}
    for name in known:
        if name in used:
            table[name] = pd.array([row.get(name) for row in rows], known[name].dtype)
    for name in sorted(used - known.keys()):
        cells = [row.get(name) for row in rows]
        is_text = any(isinstance(cell, str) for cell in cells)
        table[name] = pd.array(cells, "str" if is_text else "float64")
    return pd.DataFrame(table)


def trial_table(journal: Journal, who: Cells) -> pd.DataFrame:
    protocol = journal.start.protocol
    if protocol.revaluation:
        return typed_table([], protocol.columns, REQUIRED)
    rows: dict[int, Cells] = {}
    for result in journal.all(TrialResult):
        if not result.practice:
            rows[result.trial] = {"trial": result.trial, **result.columns, **who}
    for milestone in journal.all(Milestone):
        if milestone.trial:
            rows[milestone.trial] |= milestone.columns
    table = typed_table(list(rows.values()), protocol.columns, REQUIRED)
    if not rows:
        return table
    order = list(protocol.columns)
    for name, values in protocol.recomputed(table).items():
        table = table.drop(columns=name, errors="ignore")  # a salvaged journal has it from the old table
        place = sum(earlier in table for earlier in order[: order.index(name)])
        table.insert(place, name, pd.array(values, protocol.columns[name].dtype))
    return table


def read_session(journal: Journal) -> Session:
    start = journal.start
    labels = {"participant": start.participant, "session": start.session, "group": start.group}
    who: Cells = {name: label for name, label in labels.items() if label}  # as corrected, over the records'
    blocks = [milestone.columns | who for milestone in journal.all(Milestone) if milestone.name == "block"]
    return Session(
        journal=journal,
        participant=start.participant,
        session=start.session,
        group=start.group,
        kind=start.kind,
        finished=journal.finished,
        protocol=start.protocol,
        trials=trial_table(journal, who),
        blocks=typed_table(blocks, COLUMNS | BLOCK_COLUMNS, tuple(BLOCK_COLUMNS)),
    )


def event_table(journal: Journal) -> pd.DataFrame:
    """Every event of every trial, practice aside, with its measured and its planned time."""
    rows = [
        {"trial": trial.trial, **vars(event)}
        for trial in journal.all(TrialResult)
        if not trial.practice
        for event in trial.events
    ]
    names = ["onset", "duration", "trial", "event", "planned_onset", "planned_duration", "value"]
    times = ["onset", "duration", "planned_onset", "planned_duration"]
    events = pd.DataFrame(rows, columns=names).astype(dict.fromkeys(times, np.float64))
    return events.sort_values("onset", kind="stable", ignore_index=True)
