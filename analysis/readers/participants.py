"""The participants table: a row a person, with whatever the lab knows of them."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from analysis.readers.formats import Layout
from analysis.readers.scores import score_questionnaires
from analysis.readers.sheets import name_key, read_sheets, stack
from analysis.readers.values import NO_VALUE, ORIGIN, as_found, as_labels, as_text, place, refuse
from conditions.errors import UserError, listed

FREE_TEXT = ("exclude", "notes")
NOT_EXCLUDED = (*NO_VALUE, "0", "0.0", "no", "n", "false", "include", "included", "keep", "ok")


def read_participants(path: Path, layout: Layout, notes: list[str]) -> pd.DataFrame:
    """With questionnaires as totals, and each row's origin. Item answers go no further than this."""
    sheets = read_sheets(path, {*layout.known, *FREE_TEXT})
    their_id = layout.theirs.get("participant", "participant")
    named_so = any(name_key(their_id) == name_key(name) for sheet in sheets for name in sheet.header)
    layout = Layout({"participant": their_id} if named_so else {}, ())  # the rest of --columns is for trials
    sheets = [sheet for sheet in sheets if "participant" in layout.rename(sheet.header)]
    sheets = [sheet for sheet in sheets if not layout.kind(sheet.header)] or sheets
    if len(sheets) != 1:
        cause = f"has {len(sheets)} sheets" if sheets else "has no header"
        raise UserError(f"{path} {cause} with a participant column. It needs one, and a row a person.")
    frame = stack(sheets, layout.rename(sheets[0].header))
    frame["participant"] = as_text(frame["participant"], empty=[""])
    frame = score_questionnaires(frame, notes)
    refuse(frame, frame["participant"].isna(), "participant", "Fill it in, or remove the row.")
    refuse(frame, frame["participant"].duplicated(), "participant", "It has a row already. Make them one.")
    for name in frame.columns.difference([*ORIGIN, "participant"]):
        if frame[name].dtype == "str":
            read = as_labels if name == "group" else as_found
            frame[name] = as_text(frame[name]) if name in FREE_TEXT else read(frame, name, notes)
    if "exclude" in frame:
        frame["exclude"] = frame["exclude"].mask(frame["exclude"].str.lower().isin(NOT_EXCLUDED))
    return frame


def without_bids_prefix(typed: pd.Series, ids: set[str]) -> pd.Series:
    """BIDS writes participant 01 as sub-01."""
    bare = typed.str.removeprefix("sub-")
    return typed.mask(bare.isin(ids) & ~typed.isin(ids) & ~bare.isin(typed), bare)


def match_rows(table: pd.DataFrame, ids: Sequence[str], path: Path) -> tuple[str, list[str], list[str]]:
    """Messages: who has no row; which rows have no data; and which exclusions may have missed their mark."""
    lacking = pd.Index(ids).difference(table["participant"])
    alike = {_loosely(person): person for person in lacking}
    spare = table.reset_index(drop=True).loc[lambda rows: ~rows["participant"].isin(ids)]
    hints, doubts = [], []
    for position, typed in spare["participant"].items():
        if meant := alike.get(_loosely(typed)):
            hints.append(
                f"{place(table, position)} has {typed}, which is not {meant}. "
                f"If {meant} is meant, format the column as text and type it so."
            )
            if "exclude" in table and pd.notna(table["exclude"].iloc[position]):
                doubts.append(f"An exclusion by hand names nobody in the data. {hints[-1]}")
    absent = " ".join([f"{path} has no row for {listed(lacking)}.", *hints[:1]]) if len(lacking) else ""
    unused = [f"{path} has rows with no data: {listed(spare['participant'])}."] if len(spare) else []
    return absent, unused, doubts


def _loosely(person: str) -> str:
    """What a spreadsheet or a typist makes of an ID."""
    return name_key(person).removeprefix("sub").lstrip("0")
