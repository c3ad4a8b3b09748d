"""`twostep salvage`: a new journal file from what is left of a damaged or lost one.

It is made from the sound lines of the old files or, where that has more trials, from the session's tables.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from analysis.study_files.bids import retire
from conditions.account import Account
from conditions.columns import COLUMNS, EVENT_COLUMNS, Column
from conditions.errors import UserError
from conditions.journal import Journal, count_rows, once_only
from conditions.journal_lines import Damage, parse_line, whole_lines
from conditions.plan import draw_plan
from conditions.records import Begin, Cell, End, Event, Plan, Record, Resume, Start, Step, Trial
from conditions.saved_tables import SavedTables
from conditions.study import SessionId, Study
from experiment.engine.progress import Progress
from experiment.mending.recording import bring_into_line, record, write_part
from experiment.session.preparation import Request
from experiment.session.sitting import running_alone
from stimuli.picture_sets import choose_pictures

NOT_IN_A_RECORD = ("participant", "session", "trial", "lag")
TIMES = dict.fromkeys(["onset", "duration"], EVENT_COLUMNS["planned_onset"])
TYPES = {"str": str, "Int64": int, "float64": float}


def salvage(request: Request) -> None:
    study, who = Study(request.study), request.who
    account = Account(study)
    entry = account.entry(who)
    if not entry.can_be_salvaged:
        raise UserError(f"There is nothing to salvage. {entry.cause or f'The journal of {who} is sound.'}")
    sound = sound_records(entry.journal) if entry.journal else []
    sources = {"the sound lines of its journal": sound} if has_opening(sound) else {}
    if entry.tables and (from_tables := records_from(entry.tables, who, sound)):
        sources["its tables"] = from_tables
    if not sources:
        raise UserError(
            f"Neither the first two lines of the journal of {who} nor its tables can be read, so "
            "nothing can be saved. Restore them from a backup, or exclude the participant by hand."
        )
    source = max(sources, key=lambda name: rows_in(sources[name]))
    records = without_gaps(sources[source])
    saved, lost = rows_in(sources[source]), rows_in(records) - rows_in(sources[source])
    unit = "blocks" if any(isinstance(one, Step) and one.name == "block" for one in records) else "trials"
    what = f"The session was salvaged from {source}: {saved} {unit} were saved, and {lost} marked as lost."
    with running_alone(request):
        write_part(study, who, 1, records)
        old = [file for file in account.files.get(who, []) if file.part and file.in_place]
        if old:
            record(account, request, what, old, use=False)
        else:  # only the new file can tie the record to the session
            record(account, request, what, Account(study).files[who])
        if entry.tables:
            retire(entry.tables, who)
    request.say(what)
    bring_into_line(request, {who.participant})


def has_opening(records: list[Record]) -> bool:
    return [type(one) for one in records[:2]] == [Start, Plan]


def rows_in(records: list[Record]) -> int:
    assert isinstance(records[0], Start)
    return count_rows(records[0], records)


def sound_records(journal: Journal) -> list[Record]:
    records: list[Record] = []
    for file in journal.sittings:
        opening, start = file.opening, journal.sittings[0].opening
        if records and isinstance(opening, Start):
            continue  # another session's file
        if (
            isinstance(opening, Resume)
            and isinstance(start, Start)
            and opening.began not in (None, start.time)
        ):
            continue
        for number, line in enumerate(file.lines(), 1):
            with suppress(Damage):
                records.append(parse_line(line, file.path, number))
    return records


def without_gaps(records: list[Record]) -> list[Record]:
    """Each lost trial gets a record as interrupted, so that it is no miss and joins no pair."""
    start, plan, *rest = records
    assert isinstance(start, Start) and isinstance(plan, Plan)
    is_revaluation = bool(start.protocol.revaluation)
    progress = Progress(repeats_broken=is_revaluation)
    planned = [trial for block in plan.blocks for trial in block["trials"]]
    whole: list[Record] = [start, plan]
    seen: set[Hashable] = set()

    def add(one: Record) -> None:
        key = once_only(start, one)
        if key is None or key not in seen:
            seen.add(key)
            progress.add(one)
            whole.append(one)

    def fill_up_to(last: int, practice: bool) -> None:
        for number in range(progress.done[practice] + 1, last + 1):
            columns: dict[str, Cell] = {}
            if not is_revaluation:  # where an interrupted trial would be shown again
                columns = {} if practice else progress.as_planned(planned[number - 1])
                columns |= {"common_probability": start.protocol.common_probability, "interrupted": 1}
            add(Trial(trial=number, practice=practice, columns=columns))

    for one in rest:
        if isinstance(one, Start | Plan) or isinstance(whole[-1], End):
            continue
        if isinstance(one, Begin | Trial):
            fill_up_to(one.trial - 1, one.practice)
        elif isinstance(one, Step) and one.trial:
            fill_up_to(one.trial, practice=False)
        elif isinstance(one, End):
            fill_up_to(len(planned), practice=False)
            for index, block in enumerate(plan.blocks if is_revaluation else []):
                add(
                    Step(
                        name="block", index=index, columns={"condition": block["condition"], "correct": None}
                    )
                )
        add(one)
    return whole


def table_rows(file: Path, columns: dict[str, Column]) -> Iterator[dict[str, Any]]:
    lines = whole_lines(file.read_bytes()) if file.is_file() else []
    for row in csv.DictReader((line.decode("utf-8-sig") for line in lines), delimiter="\t"):
        yield {
            name: None if cell == "n/a" else TYPES[columns[name].dtype](cell)
            for name, cell in row.items()
            if name in columns
        }


def records_from(tables: SavedTables, who: SessionId, sound: list[Record]) -> list[Record]:
    """The journal that would give these tables; nothing if they cannot be read, or are another session's."""
    facts = tables.facts
    try:
        rows = list(table_rows(tables.file(), COLUMNS))
        events = defaultdict(list)
        for event in table_rows(tables.file("events.tsv"), EVENT_COLUMNS | TIMES):
            events[event.pop("trial")].append(Event(**event))
        start = Start(
            **facts["Log"][0],
            **who._asdict(),
            versions=facts["Versions"][0],
            hardware=facts["Hardware"][0],
            kind=facts["Kind"],
            agent=facts["Protocol"]["analysis"]["model"] if facts["Kind"] == "simulated" else "",
            group=rows[0].get("group") or "",
            order=facts["BlockOrder"],
            seed=facts["Seed"],
            protocol=facts["Protocol"],
        )
        indices: Counter[str] = Counter()
        steps = []
        for answer in facts["Answers"]:
            steps.append(Step(**answer, index=indices[answer["name"]]))
            indices[answer["name"]] += 1
        if start.protocol.revaluation:
            rows = [{"trial": number} for number in sorted(events)]
        trials = [
            Trial(
                trial=row["trial"],
                practice=False,
                columns={name: cell for name, cell in row.items() if name not in NOT_IN_A_RECORD},
                events=events[row["trial"]],
            )
            for row in rows
        ]
    except (LookupError, TypeError, ValueError):
        return []
    if sound and isinstance(sound[0], Start):
        if sound[0].time != start.time:
            return []
        start = sound[0]
    plan = next((one for one in sound if isinstance(one, Plan)), None) or plan_again(tables, start)
    records: list[Record] = [start, plan, *sorted(trials, key=lambda trial: trial.trial), *steps]
    if facts["Finished"]:
        won = [trial.columns.get("reward") for trial in trials]
        won += [step.columns["correct"] for step in steps if step.name == "query"]
        records.append(End(rewards=won.count(1), bonus=facts["Bonus"]))
    return records


def plan_again(tables: SavedTables, start: Start) -> Plan:
    """The seed gives the schedule. Pictures matter only if the session is to go on."""
    pictures = {}
    if start.protocol.pictures and not tables.facts["Finished"]:
        pictures = choose_pictures(tables.study.root, start.protocol.pictures, start.kind == "simulated")
    return draw_plan(start.protocol, start.seed, start.group, start.order, pictures)
