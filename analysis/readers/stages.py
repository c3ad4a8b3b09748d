"""A table with a row a stage, or a row a screen as jsPsych writes it, into one with a row a trial."""

import re

import numpy as np
import pandas as pd

from analysis.readers.layout import TableOptions
from analysis.readers.trials import session_numbers
from analysis.readers.values import FILE, ORIGIN, as_codes, as_numbers, count_codes, place, refuse
from conditions.errors import UserError, listed

ONE = re.compile(r"(?<!\d)0?1(?!\d)|first|(?<![a-z])one(?![a-z])")
TWO = re.compile(r"(?<!\d)0?2(?!\d)|second|(?<![a-z])two(?!.?(step|stage)[a-z_ -]|[a-z])")
FOR_EACH_STAGE = ("choice", "rt", "key")
OUTCOMES = ("state2", "transition", "reward")  # these may stand on a screen of their own


def join_stages(frame: pd.DataFrame, source: str, layout: TableOptions, remarks: list[str]) -> pd.DataFrame:
    """A trial runs from one first stage to the next. Its row is that of its first stage."""
    codes = as_codes(frame["stage"])
    first, second = layout.codes.get("stage") or _stage_codes(frame, codes, source, layout, remarks)
    stage = np.select([codes == first, codes == second], [1, 2], 0)
    if not {1, 2} <= set(np.unique(stage)):
        raise _unclear(source, codes, layout)
    if "trial" in frame:
        frame, stage = _by_trial_number(frame, stage, remarks)

    starts = stage == 1
    sessions = session_numbers(frame)
    files = frame[FILE].cat.codes.to_numpy()
    trial = np.cumsum(starts) - 1
    start = np.flatnonzero(starts)[trial]
    in_trial = (trial >= 0) & (sessions == sessions[start]) & (files == files[start])
    _refuse_strays(frame, stage, np.where(in_trial, trial, -1))

    def gather(name: str, rows: np.ndarray) -> pd.Series:
        """For each trial, the first filled cell among these rows."""
        filled = np.flatnonzero(rows & in_trial & as_codes(frame[name]).notna().to_numpy())
        trials, firsts = np.unique(trial[filled], return_index=True)
        cells = pd.Series(frame[name].array.take(filled[firsts]), index=trials)
        return cells.reindex(range(starts.sum()))

    joined = {name: frame[name][starts].reset_index(drop=True) for name in (*ORIGIN, "participant")}
    for name in frame.columns.difference([*joined, "stage", *FOR_EACH_STAGE], sort=False):
        if name in (*OUTCOMES, "trial"):
            # The first stage's row often holds a stand-in, such as a reward of 0, so it comes last.
            places = [gather(name, stage == number) for number in (2, 0, 1)]
            joined[name] = next((cells for cells in places if cells.notna().any()), places[0])
        elif (cells := gather(name, stage > 0)).notna().any() or name in layout.theirs:
            joined[name] = cells
    if "trial" in frame:  # a missed trial may have no row but its first
        joined["trial"] = gather("trial", stage == 1).fillna(joined["trial"])
    for name in frame.columns.intersection(FOR_EACH_STAGE):
        if name != "key" or name in layout.theirs:
            joined[f"{name}1"] = gather(name, stage == 1)
            joined[f"{name}2"] = gather(name, stage == 2)
    if others := np.sum(stage == 0):
        remarks.append(f"{others:,} rows are of neither stage, and were searched only for outcomes.")
    return pd.DataFrame(joined)


def _unclear(source: str, codes: pd.Series, layout: TableOptions) -> UserError:
    name = layout.theirs.get("stage", "stage")
    return UserError(
        f"{source}: {name} has {listed(count_codes(codes), 20) or 'no values'}. "
        f"Say which are the first and the second stage with --columns stage={name}:FIRST/SECOND."
    )


def _stage_codes(
    frame: pd.DataFrame, codes: pd.Series, source: str, layout: TableOptions, remarks: list[str]
) -> tuple[str, str]:
    """Among the rows that hold a choice: codes that say 1 and 2, or else the only two, in order."""
    found = list(codes[as_codes(frame["choice"]).notna()].dropna().unique())
    says_one = {code for code in found if ONE.search(code)}
    says_two = {code for code in found if TWO.search(code)}
    firsts = says_one - says_two
    seconds = says_two - says_one
    if len(firsts) == len(seconds) == 1:
        return firsts.pop(), seconds.pop()
    if len(found) != 2:
        raise _unclear(source, codes, layout)
    remarks.append(f"{found[0]} was read as the first stage, and {found[1]} as the second.")
    return found[0], found[1]


def _by_trial_number(
    frame: pd.DataFrame, stage: np.ndarray, remarks: list[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows may be in any order if the trial's number says where each belongs."""
    number = as_numbers(frame, "trial", strict=False)
    keys = pd.DataFrame({"session": session_numbers(frame), "trial": number, "stage": stage})
    staged = keys[stage > 0]
    if not np.isfinite(staged["trial"]).all():
        return frame, stage
    if not staged.duplicated(["session", "trial"]).any():
        remarks.append("the two stages never share a trial number, so that column counts screens.")
        return frame.rename(columns={"trial": "original_trial"}), stage
    if staged.duplicated().any() or not np.isfinite(number).all():
        return frame, stage
    order = np.lexsort([np.where(stage == 0, 3, stage), number, keys["session"]])
    return frame.take(order).reset_index(drop=True), stage[order]


def _refuse_strays(frame: pd.DataFrame, stage: np.ndarray, trial: np.ndarray) -> None:
    """Every second stage must follow a first stage of its own."""
    rows = np.flatnonzero(stage == 2)
    stray = (trial[rows] < 0) | (np.diff(trial[rows], prepend=-1) == 0)
    if "trial" in frame:
        number = as_numbers(frame, "trial", strict=False)
        stray |= np.abs(number[rows] - number[stage == 1][trial[rows]]) > 0
    if stray.any():
        raise UserError(
            f"{place(frame, rows[stray][0])}: this second stage follows no first stage of its own. "
            "If it is practice, leave it out with --rows."
        )
    # A column of states (1, then 2 or 3) would lose half of the second stages, as misses.
    chose = as_codes(frame["choice"]).notna().to_numpy()
    answered = np.isin(trial, trial[(stage == 1) & chose])
    instead = (stage == 0) & chose & answered & ~np.isin(trial, trial[rows])
    if len(np.unique(trial[instead])) > max(np.sum(stage == 1) / 5, 2):
        problem = "This row holds a choice where the second stage should be. Give that stage one code."
        refuse(frame, instead, "stage", problem)
