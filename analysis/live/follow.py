"""Reading files that another process is still appending to."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

from conditions.journal import Journal, find_journals
from conditions.journal_files import NOTE
from conditions.journal_lines import parse_line, whole_lines
from conditions.study import SessionId, Study

T = TypeVar("T")


class Tails(Generic[T]):
    """Each line is parsed once, when it is whole. No file is held open, so none is ever locked."""

    def __init__(self, parse: Callable[[bytes, Path, int], T]) -> None:
        self.parse = parse
        self.seen: dict[Path, tuple[int, list[T]]] = {}

    def read(self, file: Path) -> list[T]:
        offset, parsed = self.seen.get(file, (0, []))
        with file.open("rb") as opened:  # not stat: Windows and network shares cache an open file's size
            if opened.seek(0, 2) < offset:  # a sync tool has put an older copy back
                offset = 0
                parsed = []
            opened.seek(offset)
            lines = whole_lines(opened.read())
        parsed += [self.parse(line, file, number) for number, line in enumerate(lines, len(parsed) + 1)]
        consumed = sum(len(line) + 1 for line in lines)  # each with its line end
        self.seen[file] = (offset + consumed, parsed)
        return parsed


class Follower:
    def __init__(self, study: Study, who: SessionId) -> None:
        self.study = study
        self.who = who
        self.tails = Tails(parse_line)

    def poll(self) -> Journal | None:
        """The journal as it stands, without its notes. None until it has begun."""
        journal = find_journals(self.study, self.who.parts[0]).get(self.who)
        if not journal:
            return None
        return replace(
            journal, files=[file for file in journal.files if file.part != NOTE], read=self.tails.read
        )
