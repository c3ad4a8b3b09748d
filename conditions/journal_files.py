"""Finding every journal file under a study, wherever it lies, and applying the lab's corrections.

A file's name says whose it is and which part. It is in place if it lies in sourcedata/sub-ID/.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from conditions.errors import UserError
from conditions.journal_lines import first_record, whole_lines
from conditions.records import Correction, Signed, Start
from conditions.study import SessionId, Study

LABELS = r"sub-(?P<participant>[A-Za-z0-9]+)(_ses-(?P<session>[A-Za-z0-9]+))?"
# The random token keeps two computers' files apart when their copies of a study are merged.
FILE_NAME = re.compile(LABELS + r"_(part-(?P<part>\d+)|note)_(?P<token>[0-9a-f]{8}).*\.jsonl")
TOKEN = re.compile(r"_([0-9a-f]{8})")
NOTE = 0  # in place of a part's number


@dataclass
class JournalFile:
    path: Path
    who: SessionId | None  # None if neither its name nor its first line says
    part: int | None  # likewise
    token: str
    in_place: bool
    used: bool = True  # unless a correction says otherwise
    corrections: list[Correction] = field(default_factory=list)

    @property
    def is_placeholder(self) -> bool:
        """Whether it only stands for a file that is in the cloud."""
        return self.path.suffix == ".icloud"

    @cached_property
    def has_begun(self) -> bool:
        """Whether its opening lines are whole. If they never were, nothing was shown."""
        needed = 2 if self.part == 1 else 1
        with suppress(OSError), self.path.open("rb") as opened:
            return self.is_placeholder or len(whole_lines(b"".join(islice(opened, needed)))) == needed
        return True  # reading it will name the cause

    @cached_property
    def opening(self) -> Signed | None:
        """Its first record, if that can be read."""
        with suppress(UserError, OSError):
            if isinstance(record := first_record(self.path), Signed):
                return record
        return None

    def lines(self) -> list[bytes]:
        return [] if self.is_placeholder else whole_lines(self.path.read_bytes())

    def holds(self, other: "JournalFile") -> bool:
        """Whether the other is a copy of this file, or of its beginning."""
        theirs = other.lines()
        return self.lines()[: len(theirs)] == theirs


@dataclass
class FoundFiles:
    journals: list[JournalFile] = field(default_factory=list)
    corrections: dict[Path, Correction] = field(default_factory=dict)
    damaged_corrections: list[Path] = field(default_factory=list)
    others: list[tuple[str, list[str]]] = field(default_factory=list)  # each folder, with its other files


def walk(study: Study, top: Path) -> Iterator[tuple[str, list[str]]]:
    """Each folder with the names of its files. Links and hidden folders count only in sourcedata."""
    sourcedata = f"{study.sourcedata}{os.sep}"
    linked = set()
    waiting = [str(top)]
    while waiting:
        folder = waiting.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            if f"{Path(folder)}{os.sep}".startswith(sourcedata):
                raise
            continue
        yield folder, [entry.name for entry in entries if not entry.is_dir()]
        for inner in (entry for entry in reversed(entries) if entry.is_dir()):
            if inner.name.startswith(".") or inner.is_symlink():
                target = os.path.realpath(inner)
                if target in linked or not f"{Path(inner)}{os.sep}".startswith(sourcedata):
                    continue
                linked.add(target)
            waiting.append(inner.path)


def real_name(name: str) -> str:
    """iCloud keeps .NAME.icloud in the place of a file that is not on this computer."""
    return name[1:].removesuffix(".icloud") if name.startswith(".") and name.endswith(".icloud") else name


def identify(study: Study, path: Path) -> JournalFile | None:
    """None if it is no journal file."""
    name = real_name(path.name)
    if named := FILE_NAME.fullmatch(name):
        who = SessionId(named["participant"], named["session"] or "")
        folder = path.parent
        in_place = folder.name.lower() == who.parts[0].lower() and folder.parent == study.sourcedata
        return JournalFile(path, who, int(named["part"] or NOTE), named["token"], in_place)
    token = TOKEN.search(name)
    file = JournalFile(path, None, None, token[1] if token else name, in_place=False)
    with suppress(OSError), path.open("rb") as opened:
        begins_like_one = re.match(rb'\{"format":\d+,"time":', opened.read(20))
        if not (begins_like_one or (token and name.startswith("sub-") and ".jsonl" in name)):
            return None
    if isinstance(file.opening, Start):
        file.who = SessionId(file.opening.participant, file.opening.session)
        file.part = 1
    return file


def may_be_a_journal(name: str, in_sourcedata: bool) -> bool:
    """A lab's other recordings are not opened, as that could fetch them all from the cloud."""
    if name.startswith(("._", "live_")):  # macOS's companion files, and the live model's
        return False
    return ".jsonl" in name or (in_sourcedata and Path(name).suffix.lower() in ("", ".json", ".txt", ".bak"))


def sort_files(study: Study, folders: Iterable[tuple[str, list[str]]], found: FoundFiles) -> None:
    for folder, names in folders:
        in_sourcedata = study.sourcedata.name in folder
        others = []
        for name in names:
            file = identify(study, Path(folder, name)) if may_be_a_journal(name, in_sourcedata) else None
            if file and file.part is None and isinstance(file.opening, Correction):
                found.corrections[file.path] = file.opening
            elif real_name(name).startswith("correction_") and ".jsonl" in name:
                found.damaged_corrections.append(Path(folder, name))
            elif file:
                found.journals.append(file)
            else:
                others.append(name)
        found.others.append((folder, others))


def apply_corrections(found: FoundFiles) -> None:
    by_token: dict[str, list[JournalFile]] = {}
    for file in found.journals:
        by_token.setdefault(file.token, []).append(file)
    for copies in by_token.values():  # a copy under an odd name is whatever its original is
        original = next((file for file in copies if file.in_place), None)
        for file in copies:
            if original and file.who is None:
                file.who = original.who
                file.part = original.part
    distinct = {correction.model_dump_json(): correction for correction in found.corrections.values()}
    for correction in sorted(distinct.values(), key=lambda correction: correction.time):
        for file in (file for token in correction.tokens for file in by_token.get(token, [])):
            file.corrections.append(correction)
            if correction.participant is not None:
                file.who = SessionId(correction.participant, correction.session or "")
            if correction.use is not None:
                file.used = correction.use


def find_files(study: Study, folder: str | None = None) -> FoundFiles:
    """All of them or, far more quickly, those in place for one folder of sourcedata, such as sub-01."""
    found = FoundFiles()
    if folder is None:
        sort_files(study, walk(study, study.root), found)
    else:
        sort_files(study, walk(study, study.corrections), found)
        folders = {folder}
        for correction in found.corrections.values():
            if f"sub-{correction.participant}" == folder:
                folders.update(correction.folders)
        for name in sorted(folders):
            sort_files(study, walk(study, study.sourcedata / name), found)
    apply_corrections(found)
    return found
