"""Which rows of a table are trials, and which trial each is."""

import re

import numpy as np
import pandas as pd

from analysis.readers.codes import NO, YES
from analysis.readers.layout import OURS, TableOptions
from analysis.readers.sheets import name_key
from analysis.readers.trials import MAX_TRIAL, session_numbers, trial_order
from analysis.readers.values import FILE, ORIGIN, as_codes, as_numbers, count_codes, refuse
from conditions.columns import CHOICE_COLUMNS
from conditions.errors import UserError, listed

PRACTICE = re.compile(r"(?<![a-z])(is)?(prac(ti[cs]e)?|tutorial|training|warm_?up)(?![a-z])")
PERSON = r"(subj?|subject|participant|pp|ppt|person|prolific|worker)(p?id|n[or]|num.*|code)?|pid"
SCREEN_NAMES = ("trial_type", "trial_id", "task", "screen")  # where jsPsych studies say what a row is
MOST_PHASES = 10  # a column with more values marks no practice
SHORTEST_PART = 10  # rows, on average, of a session or a block
FEWEST_FOR_GAPS = 20  # trials; fewer may have gaps by chance


def is_jspsych(frame: pd.DataFrame) -> bool:
    return "time_elapsed" in frame or "internal_node_id" in frame


def own_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if name not in OURS and name not in ORIGIN]


def without_screens(frame: pd.DataFrame, remarks: list[str]) -> pd.DataFrame:
    """Without the rows of instructions and breaks. A missed trial has no choice either, and must stay."""
    blank = np.ones(len(frame), bool)
    for name in frame.columns.intersection([*CHOICE_COLUMNS, "level2_choice"]):
        frame[name] = as_codes(frame[name])
        blank &= frame[name].isna().to_numpy()
    if "trial" in frame:
        frame["trial"] = as_numbers(frame, "trial")
        screen = frame["trial"].isna().to_numpy(copy=True)
    else:
        screen = np.zeros(len(frame), bool)
        for name in [name for name in frame if name.endswith("_thisn")]:  # the loops of PsychoPy's Builder
            outside = as_codes(frame[name]).isna().to_numpy()
            if not outside[~blank].any():
                screen |= outside
    if is_jspsych(frame):
        for name in frame.columns.intersection(SCREEN_NAMES):
            kinds = as_codes(frame[name])
            screen |= ~kinds.isin(kinds[~blank].unique()).to_numpy()
    screen &= blank
    if "trial" not in frame and (missed := np.sum(blank & ~screen)):
        remarks.append(
            f"{missed:,} rows with no choice count as missed trials. If they are none, use --rows."
        )
    if not screen.any():
        return frame
    remarks.append(f"{screen.sum():,} rows with no trial, choice or reward were passed over.")
    kept = frame[~screen].reset_index(drop=True)
    unused = [name for name in own_columns(kept) if as_codes(kept[name]).isna().all()]
    return kept.drop(columns=unused)


def number_trials(frame: pd.DataFrame, source: str, layout: TableOptions, remarks: list[str]) -> None:
    """Make `trial` count from 1 in each session, or refuse."""
    sessions = session_numbers(frame)
    if "trial" not in frame:
        # Counted anew in each file, so that a second file of someone's is refused and not joined on.
        frame["trial"] = frame.groupby([sessions, frame[FILE].cat.codes.to_numpy()]).cumcount() + 1.0
        _question_the_count(frame, sessions, source, remarks)
    frame["trial"] = as_numbers(frame, "trial")
    problem = "Fill it in. If the row is no trial of the task, leave it out with --rows."
    refuse(frame, frame["trial"].isna(), "trial", problem)
    refuse(frame, frame["participant"].isna(), "participant", "Fill it in, or remove the row.")
    number = frame["trial"].to_numpy()
    if number.min() == 0:
        most_do = np.sum(number == 0) > (sessions.max() + 1) / 2
        problem = "Most sessions count from 1. To add 1 to every trial's number, add --columns trial=trial."
        refuse(frame, (number == 0) & (not most_do and "trial" not in layout.theirs), "trial", problem)
        frame["trial"] = number = number + 1
        remarks.append("trials are counted from 0, so 1 was added.")
    problem = f"It must be from 1 to {MAX_TRIAL:,}. Leave out any practice with --rows."
    refuse(frame, (number < 1) | (number > MAX_TRIAL), "trial", problem)
    refuse(frame, number != np.floor(number), "trial", "It must be a whole number.")
    order = trial_order(frame, sessions, number)
    steps = np.diff(number if order is None else number[order])
    if len(steps) - sessions.max() >= FEWEST_FOR_GAPS and not (steps == 1).any():
        raise UserError(
            f"{source}: no trial's number follows another's, so no trial has one before it. If the column "
            "counts screens, add --columns trial=none, and the rows will count in order."
        )


def _question_the_count(frame: pd.DataFrame, sessions: np.ndarray, source: str, remarks: list[str]) -> None:
    """With no numbers to start again, two sessions or two people would pass for one."""
    names = changing_columns(frame, sessions)
    for name in names:
        if re.fullmatch(PERSON, name_key(name)):
            raise UserError(
                f"{source}: {name} changes within what was read as one participant's rows. "
                f"If it holds the IDs, add --columns participant={name}; if not, rename it."
            )
        remarks.append(
            f"{name} changes partway through rows that were read as one session of one person. "
            f"If it names the session, add --columns session={name}; if the person, participant={name}."
        )
    runs = sessions[np.diff(sessions, prepend=-1) != 0]
    returning = np.flatnonzero(np.bincount(runs) > 1)
    if not names and len(returning) and len(runs) * SHORTEST_PART <= len(frame):
        people = frame["participant"][np.isin(sessions, returning)].unique()
        remarks.append(
            f"the rows of {listed(people)} stand in more than one place, and were read as one session. "
            "If they took part again, add a session column."
        )


def changing_columns(frame: pd.DataFrame, sessions: np.ndarray) -> list[str]:
    """The user's own columns that cut sessions into a few long parts, as a visit or a block does."""
    order = np.argsort(sessions, kind="stable")  # everyone's first visit may stand before anyone's second
    sessions = sessions[order]
    same_session = np.diff(sessions) == 0
    names = []
    for name in own_columns(frame):
        values, distinct = pd.factorize(frame[name])
        values = values[order]
        changes = (np.diff(values) != 0) & same_session
        if not changes.any() or changes.sum() > len(frame) / SHORTEST_PART:
            continue
        if PRACTICE.search(" ".join([name, *map(str, distinct)]).lower()):
            continue
        parts = len(np.unique(sessions * (len(distinct) + 1) + values + 1))
        never_returns = parts == changes.sum() + np.sum(~same_session) + 1
        if never_returns:
            names.append(name)
    return names


def practice_condition(frame: pd.DataFrame) -> str:
    """What --rows would need to leave out rows that are marked as practice. Empty if none are."""
    for name in [*own_columns(frame), *frame.columns.intersection(["condition", "session"])]:
        if frame[name].dtype != "str" or frame[name].iloc[:1000].nunique() > MOST_PHASES:
            continue
        cells = as_codes(frame[name])
        found = list(count_codes(cells))
        marks = [code for code in found if PRACTICE.search(code)]
        if not marks and PRACTICE.search(name) and set(found) <= {"0", "1", *YES, *NO}:
            marks = [code for code in found if code in ("1", *YES)]
        if not marks or len(marks) > MOST_PHASES or cells.isin(marks).mean() >= 0.5:
            continue
        others = [code for code in found if code not in marks]
        if len(others) == 1 and cells.notna().all():
            return f"{name} == {others[0]}"
        return " and ".join(f"{name} != {mark}" for mark in marks)
    return ""


def counted_in_order(frame: pd.DataFrame) -> str:
    """The remark for a table with no trial column."""
    remark = "there is no trial column, so each session's rows count in order."
    counters = [name for name in own_columns(frame) if re.search(r"trials?_?(n|count|$)|thisn$", name)]
    counters = [name for name in counters if not PRACTICE.search(name) and name != "original_trial"]
    if counters:
        remark += f" If {listed(counters, 3)} numbers the trials, add --columns trial=NAME."
    return remark
