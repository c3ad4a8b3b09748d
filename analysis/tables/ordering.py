"""The order of a column's labels, which decides the direction of every contrast among them."""

import re
from collections.abc import Iterable

import pandas as pd

UNNAMED_SESSION = "unnamed"  # a visit that was run without --session, by someone who came again

# Words that say when, from the earliest to the latest. Any other word or number comes at OTHER.
EVENT = "(test|treatment|training|intervention|scan|op)?"
OTHER = "other words"
TIMES = (
    UNNAMED_SESSION,
    "screening",
    "baseline",
    f"before|pre{EVENT}",
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    OTHER,
    f"after|post{EVENT}|retest",
    "follow|followup",
)


def ordered_levels(values: Iterable[object]) -> list[str]:
    """The distinct labels as text, in natural order: 2 before 10, and pre before post.

    Missing values are skipped. Labels with no number and no word for a time keep their plain
    order, so `control` comes before `patient`, and `dual` before `single`.
    """
    labels = {str(value) for value in pd.Series(list(values), dtype=object).dropna().unique()}
    return sorted(labels, key=lambda label: (natural_key(label), label))


def named_sessions(table: pd.DataFrame) -> pd.DataFrame:
    """The table, with a label for any session that has none."""
    if "session" not in table:
        return table
    return table.assign(session=table["session"].fillna(UNNAMED_SESSION))


def anyone_came_again(table: pd.DataFrame) -> bool:
    """Whether any participant has rows from two sessions."""
    if "session" not in table or table["session"].nunique(dropna=False) < 2:
        return False
    return not table[["participant", "session"]].drop_duplicates()["participant"].is_unique


def natural_key(label: str) -> list[tuple[int, str, float]]:
    """For each word or number in the label: when it comes, its letters and its value."""
    key = []
    for number, word in re.findall(r"(\d+(?:\.\d+)?)|([^\W\d_]+)", label):
        key.append((time_of(word), word, float(number or 0)))
    return key


def time_of(word: str) -> int:
    for place, pattern in enumerate(TIMES):
        if re.fullmatch(pattern, word, re.IGNORECASE):
            return place
    return TIMES.index(OTHER)
