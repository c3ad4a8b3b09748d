"""`twostep choose`: which of a session's clashing files counts. The others stay on the disk, out of use."""

from analysis.study_files.bids import retire
from conditions.account import Account
from conditions.errors import UserError, listed, suggest
from conditions.journal import check_joins, describe_file, longest, once_only
from conditions.journal_files import JournalFile
from conditions.journal_lines import read_records
from conditions.records import End, Record, Start
from conditions.study import Study
from experiment.mending.correct import goes_with
from experiment.mending.recording import bring_into_line, record, write_part
from experiment.session.preparation import Request
from experiment.session.sitting import running_alone

Part = tuple[JournalFile, list[Record]]


def choose(request: Request, keep: str) -> None:
    """Use the whole of the file with the token `keep`, and of the others whatever joins up with it."""
    study = Study(request.study)
    who = request.who
    account = Account(study)
    entry = account.entry(who)
    copies: dict[str, list[JournalFile]] = {}
    for file in account.files.get(who, []):
        if file.in_place and file.part and file.has_begun:
            copies.setdefault(file.token, []).append(file)
    files = {token: longest(alike) for token, alike in copies.items()}
    if keep not in files:
        remedy = suggest(keep, files) if files else entry.cause
        raise UserError(f"No part of the journal of {who} has the token {keep}. {remedy}")
    kept = files[keep]
    if entry.is_sound and kept.used:
        raise UserError(
            f"Nothing clashes in the journal of {who}, and {keep} is in use. Nothing was changed."
        )

    parts = joined_around(kept, list(files.values()))
    shortened = [(file, records) for file, records in parts if len(records) < len(file.lines())]
    whole = [file for file, records in parts if len(records) == len(file.lines())]
    dropped = [file for file in files.values() if file.used and file not in whole]
    with running_alone(request):
        for file, records in shortened:
            write_part(study, who, file.part or 1, records)
        if dropped:
            what = f"Part {kept.part} ({keep}) was chosen over {listed(file.token for file in dropped)}."
            record(account, request, what, dropped, use=False)
        if restored := [file for file in whole if not file.used]:
            what = f"{listed(file.token for file in restored)} was taken back into use."
            record(account, request, what, restored, use=True)
        if entry.tables:
            retire(entry.tables, who)
    request.say(f"Kept: {describe_file(kept)}")
    for file in dropped:
        extent = "Used only up to that" if any(file is cut for cut, _ in shortened) else "No longer used"
        request.say(f"{extent}: {describe_file(file)}")
    bring_into_line(request, {who.participant})


def joined_around(kept: JournalFile, files: list[JournalFile]) -> list[Part]:
    """The earlier parts up to where `kept` begins, then it, then the later parts that follow on."""
    number = kept.part or 1
    firsts = [file for file in files if file.part == 1 and file.used and goes_with(kept, file, files)]
    first = kept if number == 1 else next(iter(firsts), None)
    if not first or not isinstance(start := first.opening, Start):
        raise UserError(f"The first part of the session of {kept.path} is not in use. Choose that first.")
    own = [file for file in files if file.part != 1 and goes_with(file, first, files)]
    own.sort(key=lambda file: (file.part, not file.used))

    records = read_records(kept.path)
    claimed = {once_only(start, one) for one in records} - {None}
    parts: list[Part] = []
    for file in [first, *own]:
        if file.used and (file.part or 1) < number:
            earlier = read_records(file.path)
            clashing = (
                n for n, one in enumerate(earlier) if once_only(start, one) in claimed or isinstance(one, End)
            )
            parts.append((file, earlier[: next(clashing, None)]))
    parts.append((kept, records))
    for file in own:
        if (file.part or 1) > (parts[-1][0].part or 1):
            longer = [*parts, (file, read_records(file.path))]
            try:
                check_joins(start, longer)
            except UserError:
                continue
            parts = longer
    return parts
