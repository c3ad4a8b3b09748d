"""Other people's names and codes into ours: any table, hBayesDM's, and Gillan's raw files."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from analysis.readers.scores import drop_item_answers
from analysis.readers.sheets import GILLAN_HEADER, Sheet, name_key, snake, stack
from analysis.readers.values import (
    FILE,
    NO_VALUE,
    ORIGIN,
    as_found,
    as_labels,
    as_numbers,
    as_text,
    by_distinct,
    parse_numbers,
    place,
    refuse,
)
from conditions.columns import BLOCK_COLUMNS, CHOICE_COLUMNS, COLUMNS, REQUIRED
from conditions.errors import UserError, listed, suggest

OURS = COLUMNS | BLOCK_COLUMNS
ID_NAMES = ("participantid", "subjid", "subjectid", "subject", "id")
HBAYESDM = {"level1choice": "choice1", "level2choice": "level2_choice"}
GILLAN_FIELDS = {1: "trial", 6: "key1", 7: "choice1", 8: "rt1", 9: "transition"}
GILLAN_FIELDS |= {10: "key2", 11: "choice2", 12: "state2", 13: "rt2", 14: "reward"}
MISSABLE = (*CHOICE_COLUMNS, "transition", "key1", "key2", "rt1", "rt2", "stroop_correct", "correct")
LABELS = ("session", "group", "condition")
PICTURES = ("choice1", "state2", "choice2")  # which of the two is called 1 changes no result
PICTURE_CODES = (["0", "1"], ["2", "3"], ["3", "4"], ["-1", "1"], ["false", "true"])
YES = ("true", "yes", "y", "win", "won", "reward", "rewarded", "correct")
NO = ("false", "no", "n", "loss", "lose", "lost", "no reward", "unrewarded", "incorrect", "wrong")
SLOWEST_MEDIAN_RT = 60  # seconds; past it, the unit is the millisecond


class Layout:
    """What the user has said about their table: --columns and --missing."""

    def __init__(
        self,
        columns: Mapping[str, str] | str | None,
        missing: Iterable[object] | str,
        rows: str | None = None,
    ) -> None:
        self.rows = rows
        if isinstance(columns, str):
            columns = dict(pair.partition("=")[::2] for pair in columns.split(",") if pair.strip())
        self.theirs: dict[str, str] = {}
        self.codes: dict[str, list[str]] = {}
        for typed, theirs in (columns or {}).items():
            ours = snake(typed)
            if ours not in OURS or not name_key(theirs):
                remedy = "Write OURS=THEIRS." if ours in OURS else suggest(ours, OURS)
                raise UserError(f"--columns cannot use {typed!r}. {remedy}")
            if len(OURS[ours].levels) == 2 and (coded := re.fullmatch(r"(.+):([^/]+)/([^/]+)", theirs)):
                theirs, self.codes[ours] = coded[1], _spelled(pd.Series(coded.groups()[1:])).tolist()
            self.theirs[ours] = theirs
        if len({*map(name_key, self.theirs.values())}) < len(self.theirs):
            raise UserError("--columns gives one of your columns two meanings. Name each once.")
        codes = missing.split(",") if isinstance(missing, str) else [str(code) for code in missing]
        self.missing = _spelled(pd.Series(codes, dtype="str")).dropna().tolist()
        self.names = {name_key(name): name for name in OURS if name not in self.theirs} | HBAYESDM
        self.names |= {name_key(theirs): ours for ours, theirs in self.theirs.items()}
        self.known = {*self.names, *ID_NAMES}

    def rename(self, header: Sequence[str]) -> list[str]:
        """A column of theirs that bears one of our names, but was not chosen for it, steps aside."""
        displaced = {name_key(ours): f"original_{ours}" for ours in self.theirs}
        keys = [name_key(name) for name in header]
        names = [
            self.names.get(key) or displaced.get(key) or snake(name)
            for key, name in zip(keys, header, strict=True)
        ]
        if "participant" not in names:
            for alias in [alias for alias in ID_NAMES if alias in keys][:1]:
                names[keys.index(alias)] = "participant"
        return names

    def kind(self, header: tuple[str, ...]) -> str:
        """ "trials", "blocks", or "" for any other table."""
        names = set(self.rename(header))
        if header == GILLAN_HEADER or len(names & {*CHOICE_COLUMNS, "level2_choice"}) > 1:
            return "trials"
        return "blocks" if {"condition", "correct"} <= names else ""


def read_table(sheets: Sequence[Sheet], layout: Layout, notes: list[str]) -> pd.DataFrame:
    """Sheets with one header, in our names and codes. They are read as one, so that all agree on codes."""
    for sheet in sheets:
        if sheet.short_row:
            raise UserError(
                f"{sheet.name}, row {sheet.short_row}: there are fewer cells than columns, as in a file "
                "that was cut short. Complete the row or remove it."
            )
    header = sheets[0].header
    source = sheets[0].name + (f" and {len(sheets) - 1:,} more" if len(sheets) > 1 else "")
    if header == GILLAN_HEADER:
        frame, layout = _gillan(stack(sheets, header)), Layout({}, ["-1"])
        layout.codes = {"state2": ["2", "3"]}
    else:
        frame = stack(sheets, layout.rename(header))
    if "participant" not in frame:
        frame["participant"] = frame[FILE].map({sheet.name: sheet.stem for sheet in sheets})
        if header != GILLAN_HEADER:
            notes.append(f"{source}: no column names the participant, so the file's name does.")
    frame["participant"] = as_text(frame["participant"], empty=[""])
    if len(frame) > 20 and frame["participant"].iloc[:21].is_unique and frame["participant"].is_unique:
        raise UserError(
            f"{source}: every row has another participant. Give their IDs with --columns participant=NAME."
        )
    if "level2_choice" in frame:
        _hbayesdm(frame, layout)
    needed = REQUIRED if layout.kind(header) == "trials" else tuple(BLOCK_COLUMNS)
    if absent := [name for name in dict.fromkeys([*needed, *layout.theirs]) if name not in frame]:
        raise UserError(
            f"{source} has no column {listed(layout.theirs.get(name, name) for name in absent)}. Its "
            f"columns are {listed(header, 30)}. Say which it is with --columns {absent[0]}=NAME."
        )
    frame = drop_item_answers(frame, notes)
    remarks: list[str] = []
    _recode(frame, layout, remarks)
    notes += [f"{source}: {remark}" for remark in remarks]
    for name in [name for name in LABELS if name in frame]:
        frame[name] = as_labels(frame, name, notes)
    for name in [name for name in frame if name not in OURS and name not in ORIGIN]:
        frame[name] = as_found(frame, name, notes)
    return frame


def _gillan(fields: pd.DataFrame) -> pd.DataFrame:
    frame = fields[list(ORIGIN)].assign(**{ours: fields[f"field_{n}"] for n, ours in GILLAN_FIELDS.items()})
    for stage in "12":
        missed = by_distinct(frame[f"key{stage}"], _spelled) == "-1"
        refuse(frame, frame[f"key{stage}"].str.strip() == "", f"key{stage}", "It must be left, right or -1.")
        frame[f"choice{stage}"] = frame[f"choice{stage}"].mask(missed, "-1")
        times = as_numbers(frame, f"rt{stage}")
        refuse(frame, times % 1 > 0, f"rt{stage}", "It must be whole milliseconds, such as 1160.")
        frame[f"rt{stage}"] = np.where(missed, np.nan, times / 1000)
    return frame


def _hbayesdm(frame: pd.DataFrame, layout: Layout) -> None:
    missed = by_distinct(frame["level2_choice"], _spelled).isin(layout.missing)
    frame["level2_choice"] = frame["level2_choice"].mask(missed)
    picture = as_numbers(frame, "level2_choice")
    wrong = ~np.isin(picture, [1, 2, 3, 4]) & ~np.isnan(picture)
    refuse(frame, wrong, "level2_choice", "It must be 1 to 4. Name a code for a miss with --missing.")
    del frame["level2_choice"]
    frame["state2"], frame["choice2"] = (picture + 1) // 2, (picture - 1) % 2 + 1
    if "trial" not in frame:
        people = [name for name in ("participant", "session") if name in frame]
        frame["trial"] = frame.groupby(people, dropna=False).cumcount() + 1


def _spelled(text: pd.Series) -> pd.Series:
    """One spelling for each code: lower case, 1 for 1.0, and NaN for none."""
    text = text.astype("str").str.strip().str.lower()
    numbers = parse_numbers(text)
    whole = np.isfinite(numbers) & (numbers == numbers.round()) & (numbers.abs() < 2**53)
    return text.mask(whole, numbers.where(whole, 0).astype(int).astype("str")).mask(text.isin(NO_VALUE))


def _recode(frame: pd.DataFrame, layout: Layout, remarks: list[str]) -> None:
    missed = {}
    for name, column in OURS.items():
        if name not in frame or name == "participant":
            continue
        # A 0 that marks a missed choice is still a reward of 0.
        codes = set(layout.missing if name in MISSABLE else ()) - set(layout.codes.get(name, ()))
        codes -= set() if name in PICTURES else {str(level) for level in column.levels}
        if column.levels:
            spelled = by_distinct(frame[name], _spelled)
            missed[name] = spelled.isin(codes)
            frame[name] = spelled.mask(missed[name]) if codes else spelled
            frame[name] = _decode(frame, name, layout, remarks)
        elif column.dtype == "str":
            frame[name] = as_text(frame[name])
        elif codes:
            frame[name] = frame[name].mask(by_distinct(frame[name], _spelled).isin(codes))
    for choice, after in (("choice1", ("rt1", "reward")), ("choice2", ("rt2", "reward"))):
        for name in [name for name in after if name in frame and choice in frame and layout.missing]:
            frame[name] = frame[name].mask(missed[choice])
    for name in [name for name in ("rt1", "rt2") if name in frame]:
        times = as_numbers(frame, name)
        frame[name] = np.where(times < 0, np.nan, times)
        for first in np.flatnonzero(times < 0)[:1]:  # browsers' clocks do jump
            remarks.append(
                f"{name} is negative in {np.sum(times < 0):,} of the rows, and was read as empty there "
                f"(first at {place(frame, first)})."
            )
        if frame[name].median() > SLOWEST_MEDIAN_RT:
            frame[name] /= 1000
            remarks.append(f"{name} was read as milliseconds.")
    if "trial" in layout.theirs and "trial" in frame and (trial := as_numbers(frame, "trial")).min() == 0:
        frame["trial"] = trial + 1
        remarks.append("trials are counted from 0, so 1 was added.")


def _decode(frame: pd.DataFrame, name: str, layout: Layout, remarks: list[str]) -> pd.Series:
    cells, levels = frame[name], [str(level) for level in OURS[name].levels]
    found = sorted(cells.dropna().unique())
    meaning = {level: level for level in levels}
    if name in layout.codes:
        meaning = dict(zip(layout.codes[name], levels, strict=True))
    elif set(found) <= set(levels):
        pass
    elif name == "transition":
        meaning |= {"true": "common", "false": "rare", "uncommon": "rare"}
    elif levels == ["0", "1"]:
        meaning |= dict.fromkeys(YES, "1") | dict.fromkeys(NO, "0")
    elif name in PICTURES and _is_pair(found):
        meaning = dict(zip(found, levels, strict=True))
        sides = " That holds only if the pictures never changed sides." if "left" in found else ""
        remarks.append(f"{name} has {found[0]} and {found[1]}, which were read as 1 and 2.{sides}")
    elif name == "choice2" and len(found) == 4 and "state2" in frame:
        pairs = [sorted(cells[frame["state2"] == state].dropna().unique()) for state in (1, 2)]
        if sorted(pairs[0] + pairs[1]) == found and len(pairs[0]) == 2:
            meaning = {code: level for pair in pairs for code, level in zip(pair, levels, strict=True)}
            remarks.append(
                f"choice2 has {listed(pairs[0])} in one state and {listed(pairs[1])} in the other."
            )
    remedy = (
        f"It must be {' or '.join(layout.codes.get(name, levels))}, or empty; the column has {listed(found)}."
    )
    if name in MISSABLE:
        remedy += " Name a code for a miss with --missing."
    if len(levels) == 2:
        remedy += f" Say which codes mean {' and '.join(levels)} with --columns {name}=NAME:CODE/CODE."
    if not set(found) <= set(meaning):
        refuse(frame, cells.notna() & ~cells.isin(list(meaning)), name, remedy)
    dtype = "str" if OURS[name].dtype == "str" else "float64"
    return by_distinct(cells, lambda codes: codes.map(meaning).astype(dtype))


def _is_pair(codes: list[str]) -> bool:
    """Two usual numbers, or two labels."""
    return codes in PICTURE_CODES or (len(codes) == 2 and np.isinf(parse_numbers(pd.Series(codes))).all())
