"""What the user has said about their table, and what its header says."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from analysis.readers.sheets import GILLAN_HEADER, name_key, snake
from analysis.readers.values import spell
from analysis.readers.where import parse_where
from analysis.support.arguments import expect
from conditions.columns import BLOCK_COLUMNS, CHOICE_COLUMNS, COLUMNS, STAGE_COLUMNS
from conditions.errors import UserError, suggest

OURS = COLUMNS | BLOCK_COLUMNS
HBAYESDM = {"level1choice": "choice1", "level2choice": "level2_choice"}
# These stand in for a column that the table lacks. The first that it has is taken.
OTHER_NAMES = {
    "participant": ("participantid", "subjid", "subjectid", "subject", "id"),
    "trial": ("trialnumber", "trialnum", "trialnr", "trialno"),
}
NONE = "none"  # trial=none says that the table's column of that name is not what we mean by it


class TableOptions:
    """--columns, --missing and --rows."""

    def __init__(
        self,
        columns: Mapping[str, str] | str | None,
        missing: Iterable[object] | str,
        rows: str | None = None,
    ) -> None:
        expect(columns, Mapping | str | None, "columns", 'like {"choice1": "THEIR_NAME"}')
        expect(missing, Iterable, "missing", "a list of codes, such as [-1]")
        expect(rows, str | None, "rows", 'a condition in quotes, such as "phase == main"')
        if isinstance(columns, str):
            columns = dict(pair.partition("=")[::2] for pair in columns.split(",") if pair.strip())
        self.typed = {snake(ours): str(theirs).strip() for ours, theirs in (columns or {}).items()}
        self.theirs: dict[str, str] = {}  # our name, and the table's
        self.codes: dict[str, list[str]] = {}  # our name, and the table's codes for our two values
        for ours, theirs in self.typed.items():
            self._add(ours, theirs)
        if len({*map(name_key, self.theirs.values())}) < len(self.theirs):
            raise UserError("--columns gives one of your columns two meanings. Name each once.")
        self.by_stage = "stage" in self.theirs or "choice" in self.theirs
        if not self.by_stage and (stray := sorted(self.theirs.keys() & STAGE_COLUMNS)):
            raise UserError(
                f"--columns {stray[0]}= is for a table with a row a stage. "
                f"Add stage=NAME, or write {stray[0]}1= and {stray[0]}2=."
            )

        if "choice" in self.codes:
            self.codes |= dict.fromkeys(["choice1", "choice2"], self.codes["choice"])
        if "key" in self.codes:
            self.codes |= dict.fromkeys(["key1", "key2"], self.codes["key"])

        codes = missing.split(",") if isinstance(missing, str) else [str(code) for code in missing]
        self.missing = spell(pd.Series(codes, dtype="str")).dropna().tolist()
        self.rows = rows
        self.row_conditions = parse_where(rows, "--rows") if rows else []

        ours_here = OURS | STAGE_COLUMNS if self.by_stage else OURS
        self.names = {name_key(name): name for name in ours_here if name not in self.typed}
        self.names |= {key: name for key, name in HBAYESDM.items() if not self._replaces(name)}
        self.names |= {name_key(theirs): ours for ours, theirs in self.theirs.items()}
        self.known = {*self.names, *OTHER_NAMES["participant"], *OTHER_NAMES["trial"]}

    def _add(self, ours: str, theirs: str) -> None:
        column = (OURS | STAGE_COLUMNS).get(ours)
        if column is None:
            raise UserError(f"--columns cannot use {ours!r}. {suggest(ours, OURS | STAGE_COLUMNS)}")
        if not name_key(theirs):
            raise UserError(f"--columns cannot use {ours!r}. Write OURS=THEIRS.")
        coded = re.fullmatch(r"(.+):([^/]+)/([^/]+)", theirs)
        if coded and len(column.levels) == 2:
            self.theirs[ours] = coded[1]
            self.codes[ours] = spell(pd.Series([coded[2], coded[3]])).tolist()
        elif theirs.lower() != NONE:
            self.theirs[ours] = theirs

    def _replaces(self, hbayesdm_name: str) -> bool:
        return ("choice2" if hbayesdm_name == "level2_choice" else hbayesdm_name) in self.typed

    def rename(self, header: Sequence[str]) -> list[str]:
        """A column of theirs that bears one of our names, but was not chosen for it, steps aside."""
        displaced = {name_key(ours): f"original_{ours}" for ours in self.typed}
        if "choice2" in self.typed:
            displaced["level2choice"] = "original_level2_choice"
        keys = [name_key(name) for name in header]
        names = [
            self.names.get(key) or displaced.get(key) or snake(name)
            for key, name in zip(keys, header, strict=True)
        ]
        has_choices = bool({"choice1", "choice"}.intersection(names))
        for ours, others in OTHER_NAMES.items():
            if ours == "trial" and not has_choices:
                continue
            free = [key for key in others if key in keys and key not in self.names]
            if free and ours not in names and ours not in self.typed:
                names[keys.index(free[0])] = ours
        return names

    def kind(self, header: tuple[str, ...]) -> str:
        """ "trials", "blocks", or "" for any other table."""
        names = set(self.rename(header))
        if self.by_stage:
            return "trials" if {"stage", "choice"} <= names else ""
        if header == GILLAN_HEADER or len(names & {*CHOICE_COLUMNS, "level2_choice"}) > 1:
            return "trials"
        return "blocks" if {"condition", "correct"} <= names else ""
