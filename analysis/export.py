"""A copy of a study that is safe to publish. It is made anew from the journals, so nothing slips in."""

import json
from pathlib import Path

from analysis.bids import describe_dataset, list_participants, without_paths, write_json, write_session
from analysis.journals import read_sessions
from analysis.output import write_text
from conditions.errors import UserError
from conditions.files import read_text
from conditions.protocol import load_protocol, protocol_text
from conditions.records import KINDS
from conditions.study import Study


def export(study: Path | str, out: Path | str) -> list[str]:
    """Returns what was left out, in words."""
    source, copy = Study(Path(study)), Study(Path(out))
    rules = load_protocol(study).analysis
    if copy.root.exists() and any(copy.root.iterdir()):
        raise UserError(f"{out} is not empty. Name a new folder, so that nothing old is published with it.")
    sessions = read_sessions(study)
    finished = [session for session in sessions if session.finished]
    if not finished:
        raise UserError(f"{study} has no finished session to export.")
    kind = min((session.kind for session in finished), key=KINDS.index)
    kept = [session for session in finished if session.kind == kind]

    protocol = without_paths(kept[-1].protocol.model_copy(update={"analysis": rules}))
    write_text(copy.protocol_file, protocol_text(protocol))
    if protocol.walks.values:
        rows = (",".join(map(str, row)) + "\n" for row in protocol.walks.values)
        write_text(copy.root / protocol.walks.file, "".join(rows))
    words = kept[-1].journal.plan.words.items()
    write_text(
        copy.words_file, "".join(f"{key} = {json.dumps(text, ensure_ascii=False)}\n" for key, text in words)
    )
    description = source.root / "dataset_description.json"
    if description.exists():  # with the authors and the licence, if the lab has added them
        try:
            write_json(copy.root / description.name, json.loads(read_text(description)))
        except json.JSONDecodeError as error:
            raise UserError(f"{description} is not valid JSON: {error}. Mend it.") from error
    describe_dataset(copy, protocol.name)
    for session in kept:
        write_session(copy, session, public=True)
    list_participants(copy, [session.journal.start for session in kept])
    return [
        f"Left out {session.journal.who}: {session.kind if session.finished else 'unfinished'}."
        for session in sessions
        if not session.finished or session.kind != kind
    ]
