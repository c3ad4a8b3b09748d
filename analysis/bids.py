"""The BIDS files of a study, all of which derive from its journals."""

import csv
import io
import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from analysis.journals import Session, event_table, read_session
from analysis.output import table_text, write_text
from conditions.columns import BLOCK_COLUMNS, COLUMNS, EVENT_COLUMNS, Column
from conditions.errors import UserError
from conditions.files import read_text
from conditions.journal import Journal, find_journals, readable_starts
from conditions.protocol import Protocol
from conditions.records import End, Pause, Signed, Sitting, Start, Step
from conditions.study import Study

PARTICIPANT_COLUMNS = {
    "group": COLUMNS["group"],
    "kind": Column("str", "Whether a real participant, a pilot or a model played: real, pilot, simulated."),
}
README = """This is a data set of the two-step task, recorded with twostep.

Each sub-*/beh folder holds a session's trial table (_beh.tsv) and the measured time of every event
(_events.tsv). The .json beside a table describes its columns, and gives the protocol and the seed.
"""


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def described(names: Iterable[str], columns: dict[str, Column]) -> dict[str, Any]:
    return {
        name: {"Description": columns[name].description}
        | ({"Units": columns[name].units} if columns[name].units else {})
        for name in names
        if name in columns
    }


def without_paths(protocol: Protocol) -> Protocol:
    """Paths and device names can hold the name of a person or a computer."""
    settings = protocol.model_dump()
    settings["display"]["font"] = settings["sound"]["device"] = settings["analysis"]["priors"] = ""
    settings["walks"]["file"] = "walks.csv" if protocol.walks.values else ""
    if protocol.pictures:
        settings["pictures"]["folder"] = "stimuli"
    return Protocol.model_validate(settings)


def session_facts(session: Session, public: bool) -> dict[str, Any]:
    journal, start = session.journal, session.journal.start
    facts = {
        "TaskName": "twostep",
        "Kind": start.kind,
        "Finished": session.finished,
        "Seed": start.seed,
        "BlockOrder": start.order,
        "Bonus": next((end.bonus for end in journal.all(End)), None),
        "Answers": [
            step.model_dump(include={"name", "columns"}) for step in journal.all(Step) if step.columns
        ],
        "Pauses": len(journal.all(Pause)),
        "Versions": [sitting.versions for sitting in journal.all(Sitting)],
        "Hardware": [
            {name: value for name, value in sitting.hardware.items() if not (public and name == "speaker")}
            for sitting in journal.all(Sitting)
        ],
        "Protocol": (without_paths(start.protocol) if public else start.protocol).model_dump(mode="json"),
    }
    if not public:
        signature = {"record", "time", "station", "experimenter", "note"}
        facts["Log"] = [signed.model_dump(mode="json", include=signature) for signed in journal.all(Signed)]
    return facts


def write_session(study: Study, session: Session, public: bool = False) -> None:
    who = session.journal.who
    table = session.blocks if session.protocol.revaluation else session.trials
    events = event_table(session.journal)
    for suffix, rows, about in [
        ("beh", table, described(table, COLUMNS | BLOCK_COLUMNS) | session_facts(session, public)),
        ("events", events, described(events, EVENT_COLUMNS) | {"TaskName": "twostep"}),
    ]:
        if len(rows):
            write_text(study.bids_file(who, f"{suffix}.tsv"), table_text(rows, "\t", "n/a"))
            write_json(study.bids_file(who, f"{suffix}.json"), about)


def describe_dataset(study: Study, name: str) -> None:
    """Write what is not there yet. The lab may edit these files, so they are never written again."""
    description = {
        "Name": name,
        "BIDSVersion": "1.10.0",
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "twostep", "Version": version("twostep")}],
    }
    for file, text in {
        "dataset_description.json": json.dumps(description, indent=2, ensure_ascii=False) + "\n",
        "participants.json": json.dumps(described(PARTICIPANT_COLUMNS, PARTICIPANT_COLUMNS), indent=2) + "\n",
        "participants.tsv": "\t".join(["participant_id", *PARTICIPANT_COLUMNS]) + "\n",
        "README": README,
        ".bidsignore": "/*.toml\n/*.csv\n/*.html\n/private\n",
    }.items():
        if not (study.root / file).exists():
            write_text(study.root / file, text)


def list_participants(study: Study, starts: Iterable[Start]) -> None:
    """Add the missing rows to participants.tsv. Whatever is in it stays, since the lab may have typed it."""
    file = study.root / "participants.tsv"
    text = read_text(file).rstrip("\n") + "\n"
    table = csv.DictReader(io.StringIO(text), delimiter="\t")
    table.fieldnames = [name.strip().lower() for name in table.fieldnames or []]
    if "participant_id" not in table.fieldnames:
        raise UserError(
            f"{file} must have tabs between its cells, and participant_id in its first row. Mend it."
        )
    listed = {(row["participant_id"] or "").strip() for row in table}
    added = io.StringIO()
    writer = csv.DictWriter(
        added, table.fieldnames, "n/a", extrasaction="ignore", delimiter="\t", lineterminator="\n"
    )
    for start in starts:
        name = f"sub-{start.participant}"
        if name not in listed and any(study.root.glob(f"{name}/**/*.tsv")):
            listed.add(name)
            writer.writerow({"participant_id": name, "group": start.group or "n/a", "kind": start.kind})
    if added.tell():
        write_text(file, text + added.getvalue())


def write_tables(study: Study, journal: Journal) -> None:
    write_session(study, read_session(journal))
    starts = readable_starts(find_journals(study))
    # A file with two writers makes conflicts in a synced folder, so the study's first station keeps the list.
    if journal.start.station == starts[0].station:
        describe_dataset(study, study.root.resolve().name)
        list_participants(study, starts)
