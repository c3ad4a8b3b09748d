"""Other people's codes into ours: misses, pictures, states, transitions, rewards and times."""

import numpy as np
import pandas as pd

from analysis.readers.layout import OURS, TableOptions
from analysis.readers.values import as_codes, as_numbers, as_text, count_codes, parse_numbers, place, refuse
from conditions.columns import CHOICE_COLUMNS, STAGE_COLUMNS
from conditions.errors import UserError, listed

MISSABLE = (*CHOICE_COLUMNS, "transition", "key1", "key2", "rt1", "rt2", "stroop_correct", "correct")
# What cannot have happened once a choice is missed, whatever the program wrote there.
AFTER_A_MISS = {
    "choice1": ("rt1", "state2", "transition", "choice2", "rt2", "reward"),
    "choice2": ("rt2", "reward"),
}
PICTURES = ("choice1", "state2", "choice2")  # which of the two is called 1 changes no result
PICTURE_CODES = (["0", "1"], ["2", "3"], ["3", "4"], ["-1", "1"], ["false", "true"])
YES = ("true", "yes", "y", "win", "won", "reward", "rewarded", "correct")
NO = ("false", "no", "n", "loss", "lose", "lost", "no reward", "unrewarded", "incorrect", "wrong")
TRANSITIONS = {"common": "common", "true": "common", "rare": "rare", "false": "rare", "uncommon": "rare"}
CLEAR_MAJORITY = 1.5  # in SDs of a coin's tosses; the rare code wins by so much in under 1% of tiny tables
FEWEST_FOR_BOTH_STATES = 8  # trials; fewer may all have reached one state
SLOWEST_MEDIAN_RT = 60  # seconds; past it, the unit is the millisecond


def recode(frame: pd.DataFrame, source: str, layout: TableOptions, remarks: list[str]) -> None:
    """Give each of our columns our codes, and work out state2 where the table only implies it."""
    is_hbayesdm = "level2_choice" in frame
    if is_hbayesdm:
        frame["choice2"] = frame.pop("level2_choice")
    coded = [name for name, column in OURS.items() if name in frame and column.levels]
    for name in coded:
        frame[name] = as_codes(frame[name])
    _empty_misses(frame, layout)
    implied_state = _state_from_picture(frame, is_hbayesdm, source, remarks)
    for name in coded:
        frame[name] = _decode(frame, name, layout, remarks)
    if implied_state is not None:
        frame["state2"] = implied_state
    elif "state2" not in frame and {"choice1", "transition"} <= set(frame):
        _state_from_transition(frame, remarks)
    for name, column in OURS.items():
        if name in frame and column.dtype == "str" and not column.levels and name != "participant":
            frame[name] = as_text(frame[name])
    for name in ("rt1", "rt2"):
        if name in frame:
            frame[name] = _seconds(frame, name, remarks)


def _empty_misses(frame: pd.DataFrame, layout: TableOptions) -> None:
    """Empty the cells that hold a code of --missing, and what follows a choice that does."""
    if not layout.missing:
        return
    answered = np.ones(len(frame), bool)
    for choice, later in AFTER_A_MISS.items():
        if choice in frame:
            missed = frame[choice].isin(set(layout.missing) - set(layout.codes.get(choice, ())))
            for name in frame.columns.intersection([choice, *later]):
                frame[name] = frame[name].mask(missed)
            answered &= frame[choice].notna().to_numpy()
    for name in frame.columns.intersection(MISSABLE).difference(list(AFTER_A_MISS)):
        cells = as_codes(frame[name])
        # A 0 that marks a missed choice is still a reward of 0, or the first of the states 0 and 1.
        meaningful = set(layout.codes.get(name) or (() if name in PICTURES else map(str, OURS[name].levels)))
        if name in ("state2", "transition", "reward") and answered.sum() >= FEWEST_FOR_BOTH_STATES:
            in_use = count_codes(cells[answered])
            meaningful |= set(in_use) if len(in_use) == 2 else set()
        frame[name] = frame[name].mask(cells.isin(set(layout.missing) - meaningful))


def _state_from_picture(
    frame: pd.DataFrame, is_hbayesdm: bool, source: str, remarks: list[str]
) -> np.ndarray | None:
    """Where choice2 numbers all four pictures and there is no state2, the first two are state 1's."""
    if "choice2" not in frame:
        return None
    cells = frame["choice2"]
    counts = count_codes(cells)
    pictures = list(counts)
    if is_hbayesdm:
        pictures = ["1", "2", "3", "4"]
        wrong = cells.notna() & ~cells.isin(pictures)
        problem = "It must be 1 to 4. Name a code for a miss with --missing."
        refuse(frame.rename(columns={"choice2": "level2_choice"}), wrong, "level2_choice", problem)
        if set(counts) <= {"1", "2"} and "transition" in frame:
            return None
        if set(counts) <= {"1", "2"} and sum(counts.values()) >= FEWEST_FOR_BOTH_STATES:
            if "state2" in frame:
                return None
            raise UserError(
                f"{source}: level2_choice is only 1 or 2, so it does not show the state, as 1 to 4 would. "
                "Name the state's column with --columns state2=NAME."
            )
    if "state2" in frame or len(pictures) != 4:
        if is_hbayesdm and len(counts) < 4:  # too few trials for _pictures_by_state
            within_state = cells.map({"1": "1", "2": "2", "3": "1", "4": "2"})
            frame["choice2"] = as_codes(within_state.astype("str"))
        return None
    if not is_hbayesdm:
        numbers = parse_numbers(pd.Series(pictures, dtype="str"))
        if np.isfinite(numbers).any() and (numbers.diff()[1:] != 1).any():
            return None  # one of them may be the code for a miss
        remarks.append(
            f"there is no state2, so choice2's {pictures[0]} and {pictures[1]} were read as state 1's "
            f"pictures, and {pictures[2]} and {pictures[3]} as state 2's."
        )
    position = _translate(cells, dict(zip(pictures, "0123", strict=True)), "float64").to_numpy()
    within_state = np.where(np.isnan(position), -1, position % 2).astype(int)
    frame["choice2"] = pd.Categorical.from_codes(within_state, pd.Index(["1", "2"], dtype="str"))
    return position // 2 + 1


def _state_from_transition(frame: pd.DataFrame, remarks: list[str]) -> None:
    choice = frame["choice1"].to_numpy()
    state = np.where(frame["transition"] == "rare", 3 - choice, choice)
    frame["state2"] = np.where(frame["transition"].isna(), np.nan, state)
    remarks.append(
        "there is no state2, so it was worked out from choice1 and transition. "
        "That holds only if choice1 names the picture and not its side, which cannot be checked here."
    )


def _decode(frame: pd.DataFrame, name: str, layout: TableOptions, remarks: list[str]) -> pd.Series:
    cells = frame[name]
    levels = [str(level) for level in OURS[name].levels]
    found = list(count_codes(cells))
    meaning = {level: level for level in levels}
    if name in layout.codes:
        meaning = dict(zip(layout.codes[name], levels, strict=True))
    elif not set(found) <= set(levels):
        meaning = _usual_meaning(frame, name, found, remarks) or meaning
    if not set(found) <= set(meaning):
        allowed = " or ".join(layout.codes.get(name, levels))
        remedy = f"It must be {allowed}, or empty; the column has {listed(found)}."
        if name in MISSABLE:
            remedy += " Name a code for a miss with --missing."
        if len(levels) == 2:
            option = name[:-1] if layout.by_stage and name[:-1] in STAGE_COLUMNS else name
            remedy += f" Say which codes mean {' and '.join(levels)} with --columns {option}=NAME:CODE/CODE."
        if name not in CHOICE_COLUMNS:
            remedy += f" If the column means something else, add --columns {name}=none."
        refuse(frame, cells.notna() & ~cells.isin(list(meaning)), name, remedy)
    return _translate(cells, meaning, "str" if OURS[name].dtype == "str" else "float64")


def _translate(cells: pd.Series, meaning: dict[str, str], dtype: str) -> pd.Series:
    values = pd.Series([meaning.get(code) for code in cells.cat.categories], dtype="str").astype(dtype)
    return pd.Series(values.array.take(cells.cat.codes.to_numpy(), allow_fill=True), index=cells.index)


def _usual_meaning(frame: pd.DataFrame, name: str, found: list[str], remarks: list[str]) -> dict[str, str]:
    """What codes other than ours stand for. Empty where that is not plain."""
    if name == "transition":
        return TRANSITIONS if set(found) <= set(TRANSITIONS) else _commoner_is_common(frame, remarks)
    if OURS[name].levels == (0, 1):
        return {"0": "0", "1": "1"} | dict.fromkeys(YES, "1") | dict.fromkeys(NO, "0")
    if name in PICTURES and _is_pair(found):
        remark = f"{name} has {found[0]} and {found[1]}, which were read as 1 and 2."
        if "left" in found:
            remark += " That holds only if the pictures never changed sides."
        remarks.append(remark)
        return {found[0]: "1", found[1]: "2"}
    if name == "choice2" and len(found) == 4 and "state2" in frame:
        return _pictures_by_state(frame, found, remarks)
    return {}


def _commoner_is_common(frame: pd.DataFrame, remarks: list[str]) -> dict[str, str]:
    """`check_two_step` then holds this against choice1 and state2."""
    counts = count_codes(frame["transition"])
    if len(counts) != 2:
        return TRANSITIONS
    rare, common = sorted(counts, key=lambda code: counts[code])
    if counts[common] - counts[rare] < CLEAR_MAJORITY * np.sqrt(counts[common] + counts[rare]):
        return TRANSITIONS
    share = counts[common] / (counts[common] + counts[rare])
    remarks.append(f"transition is {common} in {share:.0%} of trials, so that is common and {rare} is rare.")
    return {common: "common", rare: "rare"}


def _pictures_by_state(frame: pd.DataFrame, found: list[str], remarks: list[str]) -> dict[str, str]:
    first, second = (list(count_codes(frame["choice2"][frame["state2"] == state])) for state in (1, 2))
    if sorted(first + second) != found or len(first) != 2:
        return {}
    remarks.append(f"choice2 has {listed(first)} in one state and {listed(second)} in the other.")
    return {first[0]: "1", first[1]: "2", second[0]: "1", second[1]: "2"}


def _is_pair(codes: list[str]) -> bool:
    """Two usual numbers, or two labels."""
    return codes in PICTURE_CODES or (len(codes) == 2 and np.isinf(parse_numbers(pd.Series(codes))).all())


def _seconds(frame: pd.DataFrame, name: str, remarks: list[str]) -> np.ndarray:
    times = as_numbers(frame, name)
    negative = times < 0  # browsers' clocks do jump
    if negative.any():
        remarks.append(
            f"{name} is negative in {negative.sum():,} of the rows, and was read as empty there "
            f"(first at {place(frame, int(negative.argmax()))})."
        )
        times = np.where(negative, np.nan, times)
    if np.sum(times > SLOWEST_MEDIAN_RT) > np.sum(times <= SLOWEST_MEDIAN_RT):
        remarks.append(f"{name} was read as milliseconds.")
        return times / 1000
    return times
