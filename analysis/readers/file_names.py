"""What the names of files say: that one is a tutorial, or that two are one person's."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from analysis.readers.sheets import Sheet
from conditions.errors import listed

PRACTICE_WORDS = {"tutorial", "tut", "practice", "practise", "prac", "training", "warmup", "demo"}
LONGEST_PRACTICE = 0.6  # of the task's length
MOST_FILES_EACH = 4


def _words(stem: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", stem.lower()))


def without_tutorials(sheets: Sequence[Sheet], notes: list[str]) -> list[Sheet]:
    """Leave out short files such as s1_tutorial.csv, where they stand beside the likes of s1_game.csv."""
    tasks = [sheet for sheet in sheets if not PRACTICE_WORDS.intersection(_words(sheet.stem))]
    if len(tasks) in (0, len(sheets)):
        return list(sheets)
    longest = LONGEST_PRACTICE * median(len(sheet.rows) for sheet in tasks)
    named_so = [sheet for sheet in sheets if PRACTICE_WORDS.intersection(_words(sheet.stem))]
    tutorials = [sheet for sheet in named_so if len(sheet.rows) <= longest]
    task_words = {word for sheet in tasks for word in _words(sheet.stem)}
    if not any(task_words.intersection(_words(sheet.stem)) for sheet in tutorials):
        return list(sheets)
    notes.append(
        f"Left out, since their names and lengths make them suspect of being practice: "
        f"{listed((sheet.name for sheet in tutorials), 30)}. To choose the files yourself, give a pattern "
        f"such as {_pattern(tasks[0])}. If they are no practice, rename them."
    )
    left_out = {sheet.name for sheet in tutorials}
    return [sheet for sheet in sheets if sheet.name not in left_out]


def note_namesakes(sheets: Sequence[Sheet], notes: list[str]) -> None:
    """Where files' names are the IDs, s1_day1 and s1_day2 would pass for two people."""
    by_person = defaultdict(list)
    for sheet in sheets:
        if parts := re.fullmatch(r"(.*?\d)[ _.-]+(.*[^\W\d_].*|\(\d\))", sheet.stem):
            by_person[parts[1]].append(sheet)
        else:
            by_person[sheet.stem].append(sheet)
    shared = [own for own in by_person.values() if 1 < len({sheet.stem for sheet in own}) <= MOST_FILES_EACH]
    if shared and len(by_person) > 1:  # or what they share is the name of the study
        notes.append(
            f"Suspect: {listed((' and '.join(sheet.stem for sheet in own) for own in shared), 5)} count as "
            "different people, but by their names may be one. If so, choose one file each with a pattern "
            f"such as {_pattern(shared[0][0])}, or give the tables participant and session columns."
        )


def _pattern(sheet: Sheet) -> str:
    """The file's name, with a * for all up to its first number."""
    path = Path(sheet.name)
    pattern = re.sub(r"^\D*\d+", "*", path.name)
    return f'"{path.parent / pattern}"'
