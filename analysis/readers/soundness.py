"""Whether a table can be from a two-step task at all. A column that was misread gives numbers too."""

import numpy as np
import pandas as pd

from analysis.readers.trials import session_numbers
from analysis.readers.values import place
from conditions.columns import CHOICE_COLUMNS, DEFAULT_COMMON_PROBABILITY
from conditions.errors import UserError, listed

# How much likelier the table is under a coin's toss than under the task. A sound table reaches odds
# of 100,000 at most once in 100,000 times, whatever its size.
ODDS_TO_REFUSE = np.log(100_000)
ODDS_TO_NOTE = np.log(100)
LOWEST_SHARE = 0.56  # a lab's own task may have 0.6 for 0.7, which large tables would tell from it
FEWEST_TO_VARY = 100  # trials
FEWEST_TO_FILL = 10  # trials with a first choice
FEWEST_TO_DIFFER = 3  # people; one person may well press one key throughout
FEWEST_CONTRADICTIONS = 5
A_SIDE = (
    "choice1 may be the side or key that was pressed. It must name the picture, wherever that stood: "
    "give that column with --columns choice1=NAME, or work it out from the side and the pictures' places."
)


def check_two_step(trials: pd.DataFrame, source: str, notes: list[str]) -> None:
    """Refuse a table in our codes whose first choices cannot have led to its states."""
    _check_variation(trials, source)
    sessions = session_numbers(trials)
    crossed = np.abs(trials["choice1"].to_numpy(float) - trials["state2"].to_numpy(float))
    known = ~np.isnan(crossed)
    if not known.any():
        return
    expected = DEFAULT_COMMON_PROBABILITY
    if "common_probability" in trials:
        expected = np.clip(np.nan_to_num(trials["common_probability"].min(), nan=expected), 0.5, expected)
    count = np.bincount(sessions, known)
    straight = np.bincount(sessions, crossed == 0)
    odds = _odds_of_chance(straight, count, expected)
    unrelated = odds.sum() > ODDS_TO_NOTE and _pooled_share(straight, count) < LOWEST_SHARE
    share = np.maximum(straight, count - straight).sum() / count.sum()
    finding = (
        f"choice1 does not predict state2: it leads to its commoner state in {share:.0%} of "
        f"{count.sum():,.0f} trials, where about {expected:.0%} is expected"
    )
    if "transition" in trials and (known & trials["transition"].notna()).any():
        cause = f"{finding}, and transition contradicts them" if unrelated else ""
        _check_stated(trials, sessions, crossed, cause, source, notes)
        if _check_stated_share(trials["transition"], expected, source):
            return  # the table explains itself, even if the pictures swapped states between blocks
    if unrelated and odds.sum() > ODDS_TO_REFUSE:
        raise UserError(f"{source}: {finding}. {A_SIDE}")
    if odds.sum() > ODDS_TO_NOTE:
        notes.append(
            f"{source}: {finding}. If the task had a lower probability, give it in a column "
            f"common_probability. If not, {A_SIDE}"
        )
    elif (odds > ODDS_TO_REFUSE).any():
        people = trials["participant"][(odds > ODDS_TO_REFUSE)[sessions]].unique()
        notes.append(f"{source}: choice1 does not predict state2 for {listed(people, 30)}. Their {A_SIDE}")
    elif share == 1 and count.sum() >= FEWEST_TO_VARY and "common_probability" not in trials:
        notes.append(f"{source}: no transition is rare. Check that choice1 and state2 are the right columns.")


def _odds_of_chance(straight: np.ndarray, count: np.ndarray, expected: float) -> np.ndarray:
    """Log odds for each session, in which either picture may be the one that leads to state 1."""
    crossed = count - straight
    one_way = straight * np.log(expected) + crossed * np.log(1 - expected)
    other_way = crossed * np.log(expected) + straight * np.log(1 - expected)
    return count * np.log(0.5) - (np.logaddexp(one_way, other_way) - np.log(2))


def _pooled_share(straight: np.ndarray, count: np.ndarray) -> float:
    """The probability of the common transition, without the gain from taking each session's majority."""
    beyond_chance = np.sum((2 * straight - count) ** 2 - count)
    return 0.5 + np.sqrt(max(beyond_chance, 0) / max(np.sum(count * (count - 1)), 1)) / 2


def _check_variation(trials: pd.DataFrame, source: str) -> None:
    for name in CHOICE_COLUMNS:
        values = trials[name].to_numpy(float)
        if name != "choice1" and np.isnan(values).all() and trials["choice1"].count() >= FEWEST_TO_FILL:
            raise UserError(
                f"{source}: {name} is empty in every trial. "
                f"Check --missing, or name the right column with --columns {name}=NAME."
            )
        if len(values) < FEWEST_TO_VARY or np.fmin.reduce(values) < np.fmax.reduce(values):
            continue
        may_be_habit = name.startswith("choice") and trials["participant"].nunique() < FEWEST_TO_DIFFER
        if not may_be_habit:
            raise UserError(
                f"{source}: {name} never varies in {len(values):,} trials, so this is no two-step task. "
                f"Check --missing, or name the right column with --columns {name}=NAME."
            )


def _check_stated(
    trials: pd.DataFrame, sessions: np.ndarray, crossed: np.ndarray, cause: str, source: str, notes: list[str]
) -> None:
    """Each trial's transition says which picture commonly leads where. That cannot change trial by trial."""
    rows = np.flatnonzero(~np.isnan(crossed) & trials["transition"].notna().to_numpy())
    mapping = (crossed == 1) != (trials["transition"] == "rare").to_numpy()
    swapped = np.bincount(sessions[rows], mapping[rows])
    if not np.minimum(swapped, np.bincount(sessions[rows]) - swapped).any():
        return
    rows = rows[np.lexsort([trials["trial"].to_numpy(float)[rows], sessions[rows]])]
    changes = rows[1:][np.diff(mapping[rows]) & (np.diff(sessions[rows]) == 0)]
    where = f"{len(changes):,} times in {len(rows):,} trials (first at {place(trials, changes[0])})"
    if len(changes) < max(FEWEST_CONTRADICTIONS, len(rows) / 10):
        people = listed(trials["participant"].iloc[changes].unique(), 30)
        notes.append(
            f"{source}: by transition, a picture's common state changes within a session of {people}, "
            f"{where}. Check those rows."
        )
    elif cause:
        raise UserError(f"{source}: {cause} {where}. {A_SIDE}")
    else:
        raise UserError(
            f"{source}: transition contradicts choice1 and state2 {where}. {A_SIDE} "
            "If it does, and transition means something else, add --columns transition=none."
        )


def _check_stated_share(transition: pd.Series, expected: float, source: str) -> bool:
    """Whether common transitions are plainly the commoner. If rare ones are, the table is refused."""
    common = np.sum(transition == "common")
    rare = np.sum(transition == "rare")
    if (rare - common) * np.log(expected / (1 - expected)) > ODDS_TO_REFUSE and rare > 1.3 * common:
        raise UserError(
            f"{source}: transition was read as rare in {rare / (common + rare):.0%} of trials. "
            "Give the codes the other way round, with --columns transition=NAME:COMMON/RARE."
        )
    return bool(LOWEST_SHARE * (common + rare) <= common < common + rare)
