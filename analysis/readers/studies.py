"""Study folders: from their journals, or from their BIDS tables where a published copy has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.journals import Session, read_sessions
from analysis.readers.values import FILE, ROW, listed
from conditions.errors import UserError
from conditions.protocol import Protocol, design_differences, load_protocol
from conditions.study import SessionId, Study

KINDS = ("real", "pilot", "simulated")  # the first that a study has is used alone


@dataclass
class Studies:
    protocol: Protocol
    tables: dict[str, list[pd.DataFrame]]  # "trials" and "blocks"
    unfinished: list[tuple[str, str]]
    set_aside: set[str]  # the participants of sessions of another kind
    files: list[Path]  # tables still to be read
    participant_files: list[Path]


def read_studies(folders: Sequence[Path], notes: list[str]) -> Studies:
    sessions: list[tuple[Path, Session]] = []
    designs: list[tuple[str, Protocol]] = []
    files, participant_files, protocols = [], [], [load_protocol(folder) for folder in folders]
    for folder, protocol in zip(folders, protocols, strict=True):
        own = read_sessions(folder)
        sessions += [(folder, session) for session in own]
        if not own:
            files += sorted(folder.glob("sub-*/**/beh/*_beh.tsv"))
            participant_files += folder.glob("participants.tsv")
            designs.append((str(folder), protocol))
        participant_files += filter(Path.is_file, [Study(folder).private_participants])
        if protocol.analysis.rules != protocols[0].analysis.rules:
            notes.append(f"{folder} has other exclusion rules than {folders[0]}, whose rules are used.")
    if not sessions and not files:
        raise UserError(f"{listed(folders)} has no sessions yet. Run a participant with `twostep run`.")
    kind = _kind_to_use([session for _, session in sessions], bool(files), notes)
    used = [(folder, session) for folder, session in sessions if session.kind == kind]
    unfinished = [(session.participant, session.session) for _, session in used if not session.finished]
    if unfinished:
        notes.append(f"Unfinished: {_names([session for _, session in used if not session.finished])}.")
    tables: dict[str, list[pd.DataFrame]] = {"trials": [], "blocks": []}
    for folder, session in used:
        for name, table in (("trials", session.trials), ("blocks", session.blocks)):
            if len(table):
                origin = {FILE: f"{folder} ({_names([session])})", ROW: range(1, len(table) + 1)}
                tables[name].append(table.assign(**origin))
    designs += [(_names([session]), session.protocol) for _, session in used]
    # The design is the one that was run, but the rules are those that protocol.toml holds now.
    protocol = _main_design(designs, notes).model_copy(update={"analysis": protocols[0].analysis})
    set_aside = {session.participant for _, session in sessions if session.kind != kind}
    return Studies(protocol, tables, unfinished, set_aside, files, participant_files)


def _names(sessions: list[Session]) -> str:
    return listed((SessionId(session.participant, session.session).stem for session in sessions), 30)


def _kind_to_use(sessions: list[Session], published: bool, notes: list[str]) -> str:
    by_kind = {kind: [session for session in sessions if session.kind == kind] for kind in KINDS}
    used = next(kind for kind in KINDS if by_kind[kind] or published)
    if used != "real":
        notes.append(f"These are {used} sessions: the study has no real ones.")
    for kind, others in by_kind.items():
        if others and kind != used:
            notes.append(f"Left out, as {kind} sessions are never pooled with {used} ones: {_names(others)}.")
    return used


def _main_design(designs: list[tuple[str, Protocol]], notes: list[str]) -> Protocol:
    """The one that most sessions had."""
    alike: list[tuple[Protocol, list[str]]] = []
    for name, protocol in designs:
        for known, names in alike:
            if known == protocol or not design_differences(known, protocol):
                names.append(name)
                break
        else:
            alike.append((protocol, [name]))
    (main, majority), *others = sorted(alike, key=lambda design: -len(design[1]))
    for protocol, names in others:
        notes.append(
            f"Sessions were run with different protocols: {listed(names)} differed from {listed(majority, 3)} "
            f"in {listed(design_differences(main, protocol))}. They are pooled, and the methods describe the "
            "latter. To keep them apart, use --where or the exclude column of the participants table."
        )
    return main
