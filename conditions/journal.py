"""Finding and reading a study's journals.

Each run of the program writes a file of its own, so no file has two writers, and a line torn by a
power cut is always the last of its file. A session is its files in the order of their part numbers.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from conditions.errors import UserError
from conditions.records import JOURNAL_FORMAT, RECORD, End, Plan, Record, Start
from conditions.study import SessionId, Study

# The random token keeps two computers' files apart when their copies of a study are merged.
FILE_NAME = re.compile(
    r"sub-(?P<participant>[A-Za-z0-9]+)(_ses-(?P<session>[A-Za-z0-9]+))?"
    r"_(part-(?P<part>\d+)|note)_(?P<token>[0-9a-f]{8}).*\.jsonl"
)
R = TypeVar("R")


def parse_line(line: bytes, file: Path, number: int) -> Record:
    # Checked before parsing, since a newer record need not parse.
    version = re.match(rb'\{"format":(\d+)', line)
    if version and int(version[1]) > JOURNAL_FORMAT:
        raise UserError(f"{file} was written by a newer twostep. Update twostep to open it.")
    try:
        return RECORD.validate_json(line)
    except ValidationError as error:
        raise UserError(
            f"{file}, line {number} is damaged: {error.errors()[0]['msg']}. Restore the file from a backup."
        ) from None


def whole_lines(data: bytes) -> list[bytes]:
    *lines, last = data.split(b"\n")
    # A power cut can also leave zeros in the place of a block that was never written.
    if not last and lines and b"\0" in lines[-1]:
        lines.pop()
    return lines


def read_records(file: Path) -> list[Record]:
    return [parse_line(line, file, number) for number, line in enumerate(whole_lines(file.read_bytes()), 1)]


def has_begun(file: Path, lines: int) -> bool:
    """Whether the file's opening lines were written whole. If not, nothing was shown."""
    with file.open("rb") as opened:
        return len(whole_lines(b"".join(islice(opened, lines)))) == lines


@dataclass(frozen=True)
class Journal:
    """One session's files."""

    who: SessionId
    parts: dict[int, list[Path]]  # more than one file for a part is a clash
    notes: list[Path]
    read: Callable[[Path], list[Record]] = read_records  # whoever follows a session keeps what was parsed

    @cached_property
    def start(self) -> Start:
        """Read alone, as balancing needs no more."""
        if 1 not in self.parts:
            raise self.missing_part(1)
        file = self.parts[1][0]
        with file.open("rb") as opened:
            start = parse_line(opened.readline(), file, 1)
        if not isinstance(start, Start):
            raise UserError(f"{file} is not the start of a session. Give it its part number back.")
        return start.model_copy(update=self.who._asdict())  # so that renaming its files mends a wrong ID

    def missing_part(self, part: int) -> UserError:
        return UserError(
            f"Part {part} of the journal of {self.who} is missing from sourcedata. Wait for the folder "
            "to sync, or copy it from the computer that ran it."
        )

    @cached_property
    def records(self) -> list[Record]:
        for part in range(1, max(self.parts) + 1):
            if part not in self.parts:
                raise self.missing_part(part)
            if len(self.parts[part]) > 1:
                raise clash(self.who, self.parts[part])
        files = [self.parts[part][0] for part in sorted(self.parts)] + self.notes
        return [self.start, *[record for file in files for record in self.read(file)][1:]]

    def all(self, kind: type[R]) -> list[R]:
        return [record for record in self.records if isinstance(record, kind)]

    @property
    def plan(self) -> Plan:
        return self.all(Plan)[0]

    @property
    def finished(self) -> bool:
        return bool(self.all(End))


def clash(who: SessionId, files: list[Path]) -> UserError:
    return UserError(
        f"Two sessions were run as {who}: {' and '.join(map(str, files))}. Give one of them a new ID, by "
        "changing the ID in the names of its files and their folder; then run `twostep rebuild`."
    )


def find_journals(study: Study, folder: str = "*") -> dict[SessionId, Journal]:
    # A sync tool's second copy of a file has the same token; the longest copy holds all the others.
    files: dict[SessionId, dict[int, dict[str, Path]]] = defaultdict(lambda: defaultdict(dict))
    for file in sorted(
        study.sourcedata.glob(f"{folder}/*.jsonl"), key=lambda file: (file.stat().st_size, file)
    ):
        name = FILE_NAME.fullmatch(file.name)
        if name and has_begun(file, 2 if name["part"] == "1" else 1):
            who = SessionId(name["participant"], name["session"] or "")
            files[who][int(name["part"] or 0)][name["token"]] = file
    return {
        who: Journal(
            who,
            parts={part: sorted(copies.values()) for part, copies in parts.items() if part},
            notes=sorted(parts.get(0, {}).values()),
        )
        for who, parts in sorted(files.items())
        if any(parts)
    }


def readable_starts(journals: dict[SessionId, Journal]) -> list[Start]:
    """Oldest first. Another session's damaged or half-synced files must not hold up the next participant."""
    starts = []
    for journal in journals.values():
        with suppress(UserError):
            starts.append(journal.start)
    return sorted(starts, key=lambda start: (start.time, start.station))
