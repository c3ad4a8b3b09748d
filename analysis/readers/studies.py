"""Study folders: from their journals, or from their BIDS tables where a published copy has none."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from analysis.journals import read_sessions
from analysis.readers.designs import designs_of, differences
from analysis.readers.values import FILE, ROW
from conditions.errors import UserError, listed
from conditions.files import read_text
from conditions.protocol import Protocol, load_protocol
from conditions.records import KINDS
from conditions.study import SessionId, Study


class Run(NamedTuple):
    who: SessionId
    kind: str
    finished: bool
    protocol: Protocol
    data: pd.DataFrame | Path


@dataclass
class Studies:
    protocol: Protocol
    protocols: dict[SessionId, Protocol]
    tables: dict[str, list[pd.DataFrame]]  # "trials" and "blocks"
    files: list[Path]  # tables still to be read
    participant_files: list[Path]
    unfinished: list[tuple[str, str]]
    everyone: set[str]  # whatever the kind of their sessions


def read_studies(folders: Sequence[Path], notes: list[str]) -> Studies:
    protocols = [load_protocol(folder) for folder in folders]
    runs: list[Run] = []
    for folder, protocol in zip(folders, protocols, strict=True):
        runs += list(_journalled(folder)) or _published(folder, protocol)
        if protocol.analysis.rules != protocols[0].analysis.rules:
            notes.append(f"{folder} has other exclusion rules than {folders[0]}, whose rules are used.")
    if not runs:
        raise UserError(f"{listed(folders)} has no sessions yet. Run a participant with `twostep run`.")
    used = _of_one_kind(runs, notes)
    if unfinished := [run for run in used if not run.finished]:
        notes.append(f"Unfinished: {_names(unfinished)}.")
    tables: dict[str, list[pd.DataFrame]] = {"trials": [], "blocks": []}
    for run in used:
        if isinstance(run.data, pd.DataFrame) and len(run.data):
            tables["blocks" if run.protocol.revaluation else "trials"].append(run.data)
    by_session = {run.who: run.protocol for run in used}
    if len(designs := designs_of(by_session)) > 1:
        notes.append(differences(designs))
    typed = [(folder / "participants.tsv", Study(folder).private_participants) for folder in folders]
    return Studies(
        # The design is the one that was run, but the rules are those that protocol.toml holds now.
        protocol=designs[0].protocol.model_copy(update={"analysis": protocols[0].analysis}),
        protocols=by_session,
        tables=tables,
        files=[run.data for run in used if isinstance(run.data, Path)],
        participant_files=[file for files in typed for file in files if file.is_file()],
        unfinished=[(run.who.participant, run.who.session) for run in unfinished],
        everyone={run.who.participant for run in runs},
    )


def _journalled(folder: Path) -> Iterator[Run]:
    for session in read_sessions(folder):
        who = SessionId(session.participant, session.session)
        table = session.blocks if session.protocol.revaluation else session.trials
        table = table.assign(**{FILE: f"{folder} ({who})", ROW: range(1, len(table) + 1)})
        yield Run(who, session.kind, session.finished, session.protocol, table)


def _published(folder: Path, protocol: Protocol) -> Iterator[Run]:
    for file in sorted(folder.glob("sub-*/**/beh/sub-*_beh.tsv")):
        labels = dict(part.partition("-")[::2] for part in file.stem.split("_"))
        sidecar = file.with_suffix(".json")
        try:
            facts = {"Kind": "real", "Finished": True, "Protocol": protocol}
            facts |= json.loads(read_text(sidecar)) if sidecar.is_file() else {}
            kind, design = KINDS[KINDS.index(facts["Kind"])], Protocol.model_validate(facts["Protocol"])
        except (ValueError, TypeError) as error:
            raise UserError(f"{sidecar} is damaged. Copy or export it again.") from error
        yield Run(
            SessionId(labels["sub"], labels.get("ses", "")), kind, bool(facts["Finished"]), design, file
        )


def _names(runs: list[Run], most: int = 30) -> str:
    return listed((run.who.stem for run in runs), most)


def _of_one_kind(runs: list[Run], notes: list[str]) -> list[Run]:
    by_kind = {kind: alike for kind in KINDS if (alike := [run for run in runs if run.kind == kind])}
    used, *others = by_kind
    if used != "real":
        notes.append(f"These are {used} sessions: the study has no real ones.")
    for kind in others:
        notes.append(f"Left out, as {kind} and {used} sessions are never pooled: {_names(by_kind[kind])}.")
    return by_kind[used]
