"""From a session's journal to its tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from conditions.columns import BLOCK_COLUMNS, COLUMNS, REQUIRED
from conditions.journal import Journal
from conditions.protocol import Protocol
from conditions.records import Event, Kind, Step, Trial
from conditions.stroop import lags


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


def typed_table(rows: list[dict], always: tuple[str, ...]) -> pd.DataFrame:
    """The columns that the rows use, in their usual order and types."""
    used = {*always, *(name for row in rows for name in row)}
    known = COLUMNS | BLOCK_COLUMNS
    return pd.DataFrame(
        {name: pd.array([row.get(name) for row in rows], known[name].dtype) for name in known if name in used}
    )


def read_session(journal: Journal) -> Session:
    start = journal.start
    who = {"participant": start.participant, "session": start.session, "group": start.group}
    who = {name: value for name, value in who.items() if value}  # these override the records, as corrected
    steps = journal.all(Step)
    rows: dict[int, dict] = {}
    if not start.protocol.revaluation:
        for trial in journal.all(Trial):
            if not trial.practice:
                rows[trial.trial] = {"trial": trial.trial, **trial.columns, **who}
        for step in steps:
            if step.trial:
                rows[step.trial] |= step.columns
    trials = typed_table(list(rows.values()), REQUIRED)
    if "load" in trials:
        # From the stretches as they turned out, since a pause cuts the lags around it.
        lag = lags(trials["load"].to_numpy(int), trials["stretch"].to_numpy(int))
        trials.insert(list(trials).index("load") + 1, "lag", pd.array(lag, "Int64"))
    blocks = [{**step.columns, **who} for step in steps if step.name == "block"]
    return Session(
        journal=journal,
        participant=start.participant,
        session=start.session,
        group=start.group,
        kind=start.kind,
        finished=journal.finished,
        protocol=start.protocol,
        trials=trials,
        blocks=typed_table(blocks, tuple(BLOCK_COLUMNS)),
    )


def event_table(journal: Journal) -> pd.DataFrame:
    """Every event of every trial, practice aside, with its measured and its planned time."""
    rows = [
        {"trial": trial.trial, **vars(event)}
        for trial in journal.all(Trial)
        if not trial.practice
        for event in trial.events
    ]
    times = ["onset", "duration", "planned_onset", "planned_duration"]
    names = [*times[:2], "trial", *(name for name in Event.model_fields if name not in times[:2])]
    events = pd.DataFrame(rows, columns=names).astype(dict.fromkeys(times, np.float64))
    return events.sort_values("onset", kind="stable", ignore_index=True)
