"""Exclusions by hand, under whatever heading and in whichever file the lab typed them."""

import re
from pathlib import Path

import pandas as pd

from analysis.readers.values import NO_VALUE, as_text
from analysis.support.results_folder import EARLIER, MARKER, written_files
from conditions.journal_files import real_name
from conditions.study import Study

HEADING = re.compile(r"(reason_(for_)?)?exclu(de|ded|sions?)(_?reasons?)?")
LIKE_A_HEADING = re.compile(r"exclu(?!siv)|ausschlu|ausgeschl|withdr[ae]wn?(?!al)")
# Spreadsheets write FALSE in their own language, and people write "no" in theirs.
FALSE = ("false", "falsch", "faux", "falso", "onwaar", "falsk", "falskt", "usann", "epätosi", "fałsz", "ложь")
NO = ("no", "n", "f", "nein", "non", "nee", "nej", "nei", "não", "nao", "nie", "ne", "ei", "нет")
KEEP = ("include", "included", "keep", "ok", "not excluded", "no exclusion", "kein", "keine", "keiner")
NOUGHT_OR_DASH = r"0+([.,]0+)?|[-–—−/_. ]+"
TABLE_SUFFIXES = (".tsv", ".csv", ".xlsx")


def reasons(cells: pd.Series) -> pd.Series:
    """Empty for those who are kept."""
    text = as_text(cells)
    plain = text.str.lower()
    says_no = plain.isin(NO_VALUE) | plain.str.rstrip(".!").isin([*FALSE, *NO, *KEEP])
    return text.mask(says_no | plain.str.fullmatch(NOUGHT_OR_DASH, na=False))


def with_exclude_column(table: pd.DataFrame) -> pd.DataFrame:
    """With the reasons in `exclude`, also where they stand under `excluded` or `exclusion reason`."""
    headings = [name for name in table if HEADING.fullmatch(name)]
    if not headings:
        return table
    exclude = reasons(table[headings[0]])
    for name in headings[1:]:
        exclude = reasons(table[name]).combine_first(exclude)
    return table.assign(exclude=exclude)


def possible_exclusions(table: pd.DataFrame) -> dict[str, pd.Series]:
    """For each column that may be meant to exclude, the IDs that it marks."""
    headings = [name for name in table if LIKE_A_HEADING.search(name)]
    return {name: table["participant"][reasons(table[name]).notna()].dropna() for name in headings}


def participant_tables(study: Study) -> list[Path]:
    """Those that are read. A filled cell in a later one overrides an earlier one."""
    tables = []
    for folder in (study.root, study.private_participants.parent):
        named = [file for file in folder.glob("*") if file.stem.lower() == "participants" and file.is_file()]
        for suffix in TABLE_SUFFIXES:
            tables += [file for file in named if file.suffix.lower() == suffix]
    return tables


def other_tables(study: Study) -> list[Path]:
    """Where else the lab may have typed an exclusion, such as in a sync service's conflicted copy."""
    files = [*study.root.glob("*"), *study.private_participants.parent.rglob("*")]
    known = set(participant_tables(study))
    for folder in (file.parent for file in files if file.name == MARKER):  # twostep's own results
        known |= {folder / name for name in written_files(folder)}
        known |= set((folder / EARLIER).rglob("*"))
    return [file for file in sorted(files) if file.is_file() and file not in known and may_be_one(file)]


def is_named_as_one(file: Path) -> bool:
    return "participants" in file.name.lower()


def may_be_one(file: Path) -> bool:
    name = Path(real_name(file.name))
    if name.name.startswith((".", "~")):  # the lock files of open spreadsheets
        return False
    other_kinds = (".xls", ".xlsm", ".ods", ".numbers", ".txt", ".gsheet") if is_named_as_one(file) else ()
    return name.suffix.lower() in (*TABLE_SUFFIXES, *other_kinds)
