"""Whatever the user points at, as one data set."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.readers.formats import Layout
from analysis.readers.participants import match_rows, read_participants, without_bids_prefix
from analysis.readers.sources import Paths, find_sources, read_sources
from analysis.readers.trials import tidy, tidy_blocks
from analysis.readers.values import ORIGIN
from conditions.columns import BLOCK_COLUMNS, REQUIRED
from conditions.errors import UserError

if TYPE_CHECKING:
    from conditions.protocol import Protocol
    from conditions.study import SessionId


@dataclass
class Dataset:
    """Everyone's data, before any exclusion. `Dataset(trials)` wraps a table that is already in memory."""

    trials: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(REQUIRED)))
    blocks: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(BLOCK_COLUMNS)))
    participants: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["participant"]))
    protocol: "Protocol | None" = None
    protocols: "dict[SessionId, Protocol]" = field(default_factory=dict)  # each session's own
    unfinished: list[tuple[str, str]] = field(default_factory=list)  # participant, session ("" if none)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # what must be mended before anyone is excluded

    def __post_init__(self) -> None:
        """Give everyone with data a row among the participants, and their group in every table."""
        self.trials, self.blocks = tidy(self.trials), tidy_blocks(self.blocks)
        ids = pd.concat([table["participant"].drop_duplicates() for table in (self.trials, self.blocks)])
        people = self.participants.astype({"participant": "str"}).set_index("participant")
        people = people.reindex(pd.Index(ids, name="participant").unique().sort_values())
        for table in (self.trials, self.blocks):
            if "group" in table:
                people = _with_groups(people, table)
            elif "group" in people and people["group"].count() and len(table):
                table["group"] = table["participant"].map(people["group"]).astype("str")
        self.participants = people.reset_index()


def _with_groups(people: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    groups = table[["participant", "group"]].dropna().drop_duplicates().set_index("participant")["group"]
    if groups.empty or not groups.index.is_unique:  # someone took part in both
        return people
    if "group" not in people:
        return people.assign(group=groups)
    typed = people["group"].astype("str").reindex(groups.index)
    for person in groups.index[typed.notna() & (typed.str.lower() != groups.str.lower())][:1]:
        raise UserError(
            f"{person} is in group {groups[person]} in the data, but in {typed[person]} in the participants "
            "table. Mend that, or give the table's column another name."
        )
    return people.assign(group=groups.combine_first(people["group"].astype("str")))


def read_data(
    paths: Paths,
    participants: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | str | None = None,
    missing: Iterable[object] | str = (),
    rows: str | None = None,
) -> Dataset:
    """Study folders, tables and folders of tables. `columns` maps our names to theirs."""
    layout, notes = Layout(columns, missing, rows), list[str]()
    sources = find_sources(paths)
    tables: dict[str, list[pd.DataFrame]] = {"trials": [], "blocks": []}
    about: dict[str, Any] = {}
    enrolled: set[str] = set()
    if sources.studies:
        from analysis.readers.studies import read_studies

        studies = read_studies(sources.studies, notes)
        tables, about = studies.tables, {"protocol": studies.protocol, "unfinished": studies.unfinished}
        about["protocols"], enrolled = studies.protocols, studies.everyone
        sources.files += studies.files
        sources.participant_files += studies.participant_files
    for kind, table in read_sources(sources, layout, notes):
        tables[kind].append(table)
    data = {kind: pd.concat(parts, ignore_index=True) for kind, parts in tables.items() if parts}
    ids = sorted({person for table in data.values() for person in table["participant"].dropna().unique()})
    if not any(map(len, data.values())):
        raise UserError(" ".join([f"{sources} holds no trials. Check the name.", *notes]))
    chosen = Path(participants) if participants else None
    people, doubts = _read_people(sources.participant_files, chosen, ids, enrolled, layout, notes)
    return Dataset(participants=people, notes=notes, doubts=doubts, **data, **about)


def read_trials(paths: Paths, *args: Any, **options: Any) -> pd.DataFrame:
    """The trial table of `read_data`, before any exclusion. Its notes become warnings."""
    dataset = read_data(paths, *args, **options)
    if dataset.trials.empty:
        raise UserError(
            "This is revaluation data, which has blocks and no trials. Use read_data(...).blocks."
        )
    for note in dataset.notes:
        warnings.warn(note, stacklevel=2)
    return dataset.trials


def _read_people(
    found: list[Path],
    chosen: Path | None,
    ids: list[str],
    enrolled: set[str],
    layout: Layout,
    notes: list[str],
) -> tuple[pd.DataFrame, list[str]]:
    """The tables found with the data may lack people. One that the user chose may not, and overrides them."""
    people, doubts = pd.DataFrame(index=pd.Index([], dtype="str", name="participant")), []
    if chosen and chosen.resolve() not in map(Path.resolve, found):
        found = [*found, chosen]
    for path in found:
        table = read_participants(path, layout, notes)
        table["participant"] = without_bids_prefix(table["participant"], enrolled.union(ids))
        table = table[~table["participant"].isin(enrolled.difference(ids))]
        absent, unused, doubtful = match_rows(table, ids, path)
        if absent and path is chosen:
            raise UserError(f"{absent} Everyone in the data needs one, though its other cells may be empty.")
        notes += [absent] * bool(absent and len(table)) + unused
        doubts += doubtful
        table = table.drop(columns=list(ORIGIN)).set_index("participant")
        for name in table.columns.intersection(people.columns):
            if (table[name].dtype == "str") != (people[name].dtype == "str"):  # or text and numbers would mix
                table, people = table.astype({name: "str"}), people.astype({name: "str"})
        people = table.combine_first(people) if len(people) else table
    return people.reset_index(), doubts
